#include "cli/base/replace_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "lib/base/cleanup.h"
#include "lib/base/number.h"

/* There is no fsync: behind a job's own writes it can take seconds. */
static int fill(int fd, const char *text, int64_t modified_ms)
{
    if (dprintf(fd, "%s", text) < 0)
        return -errno;
    struct timespec modified = {modified_ms / 1000, modified_ms % 1000 * 1000000};
    if (known(modified_ms) && futimens(fd, (struct timespec[]){modified, modified}) < 0)
        return -errno;
    return 0;
}

int replace_file(int dir_fd, const char *name, const char *text, mode_t mode, int64_t modified_ms)
{
    /* Not the pid: writers on several nodes share a directory. */
    uint64_t tag;
    if (getrandom(&tag, sizeof tag, 0) < 0)
        return -errno;
    char temporary[32];
    snprintf(temporary, sizeof temporary, ".%016" PRIx64 ".tmp", tag);

    AUTO_CLOSE int fd = openat(dir_fd, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return -errno;
    int result = fill(fd, text, modified_ms);
    /* NFS may report a full disk only on close. */
    if (result == 0 && (close(take_fd(&fd)) < 0 || renameat(dir_fd, temporary, dir_fd, name) < 0))
        result = -errno;
    if (result < 0)
        unlinkat(dir_fd, temporary, 0);
    return result;
}
