#include "daemon/systemd.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"

static bool variable_is(const char *name, const char *value)
{
    const char *actual = getenv(name);
    return actual && text_equal(actual, value);
}

int systemd_passed_socket(void)
{
    enum { FIRST_PASSED_FD = 3 };
    char pid[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    bool passed = variable_is("LISTEN_PID", pid) && variable_is("LISTEN_FDS", "1");
    return passed && fcntl(FIRST_PASSED_FD, F_SETFD, FD_CLOEXEC) == 0 ? FIRST_PASSED_FD : -ENOENT;
}

/* A path that begins with @ is in the abstract namespace. */
static int send_datagram(const char *path, const char *text, int flags)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(path);
    if (length > sizeof address.sun_path)
        return -ENAMETOOLONG;
    memcpy(address.sun_path, path, length);
    if (*path == '@')
        *address.sun_path = '\0';
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    socklen_t address_bytes = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
    if (fd < 0 || sendto(fd, text, strlen(text), flags | MSG_NOSIGNAL, (struct sockaddr *)&address,
                         address_bytes) < 0)
        return -errno;
    return 0;
}

bool systemd_notify(const char *state)
{
    const char *path = getenv("NOTIFY_SOCKET");
    return !path || !*path || send_datagram(path, state, MSG_DONTWAIT) == 0;
}

bool systemd_stderr_is_journal(void)
{
    struct stat status;
    char stream[64];
    if (fstat(STDERR_FILENO, &status) < 0)
        return false;
    snprintf(stream, sizeof stream, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return variable_is("JOURNAL_STREAM", stream);
}

int systemd_journal_send(const char *lines)
{
    return send_datagram("/run/systemd/journal/socket", lines, 0);
}
