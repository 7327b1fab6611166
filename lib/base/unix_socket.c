#include "lib/base/unix_socket.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "lib/base/cleanup.h"

/* SOMAXCONN is only 128 before glibc 2.31, and the ranks of a job ask all at once. */
enum { BACKLOG = 4096 };

static int open_socket(const char *path, int type, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address->sun_path)
        return -ENAMETOOLONG;
    memcpy(address->sun_path, path, strlen(path));
    int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
    return fd < 0 ? -errno : fd;
}

int unix_socket_connect(const char *path, int type, int64_t timeout_ms)
{
    struct sockaddr_un address;
    AUTO_CLOSE int fd = open_socket(path, type, &address);
    if (fd < 0)
        return fd;
    struct timeval timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000};
    if (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) < 0 ||
        connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return -errno;
    return take_fd(&fd);
}

int unix_socket_listen(const char *path)
{
    struct stat old;
    if (lstat(path, &old) == 0) {
        if (!S_ISSOCK(old.st_mode))
            return -ENOTSOCK;
        AUTO_CLOSE int probe = unix_socket_connect(path, SOCK_STREAM | SOCK_NONBLOCK, 0);
        if (probe != -ECONNREFUSED)
            return -EADDRINUSE;
        unlink(path);
    }
    struct sockaddr_un address;
    AUTO_CLOSE int fd = open_socket(path, SOCK_STREAM | SOCK_NONBLOCK, &address);
    if (fd < 0)
        return fd;
    if (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || chmod(path, 0666) < 0 ||
        listen(fd, BACKLOG) < 0)
        return -errno;
    return take_fd(&fd);
}
