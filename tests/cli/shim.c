/* Preloaded into the daemon, to cause the faults that a test may not cause for real. Each is on
 * while a file of that name is in the directory $JOBMEM_SHIM:
 *
 *   clock       the wall clock is off by the number of seconds in it
 *   peer        every client has the uid and gid in it
 *   hpcadmin    there is a group of that name, with the gid in it
 *   no_names    the look-up of a group waits, as on a name service that hangs
 *   no_reader   the reader helper is slow to start
 *   nfs         every file system is NFS
 *   no_watches  inotify has no watches left
 *   disk_full   the files in ../state can together grow to the number of bytes in it
 *   read_only   no file can be written
 *   frozen      a write waits, as on a frozen file system
 *   die         SIGKILL in the middle of the Nth write, N being the number in it
 */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static bool fault(const char *name, long *number)
{
    char path[PATH_MAX], text[32] = "";
    int saved = errno;
    snprintf(path, sizeof path, "%s/%s", getenv("JOBMEM_SHIM"), name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && number && read(fd, text, sizeof text - 1) > 0)
        *number = strtol(text, NULL, 10);
    if (fd >= 0)
        close(fd);
    errno = saved;
    return fd >= 0;
}

static bool lacks_space(int fd, off64_t end)
{
    long capacity = 0;
    struct stat file;
    if (!fault("disk_full", &capacity) || fstat(fd, &file) < 0 || end <= file.st_size)
        return false;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/../state", getenv("JOBMEM_SHIM"));
    off64_t wanted = end - file.st_size;
    DIR *state = opendir(path);
    for (struct dirent *entry; state && (entry = readdir(state));)
        if (fstatat(dirfd(state), entry->d_name, &file, 0) == 0 && S_ISREG(file.st_mode))
            wanted += file.st_size;
    if (state)
        closedir(state);
    return wanted > capacity;
}

__attribute__((constructor)) static void hold_up_the_reader(int argc, char **argv)
{
    while (argc > 1 && strcmp(argv[1], "--reader") == 0 && fault("no_reader", NULL))
        usleep(10000);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

int clock_gettime(clockid_t clock, struct timespec *now)
{
    long seconds = 0;
    int result = REAL(clock_gettime)(clock, now);
    if (clock == CLOCK_REALTIME && fault("clock", &seconds))
        now->tv_sec += seconds;
    return result;
}

int fstatfs(int fd, struct statfs *system)
{
    int result = REAL(fstatfs)(fd, system);
    if (fault("nfs", NULL))
        system->f_type = NFS_SUPER_MAGIC;
    return result;
}

int inotify_add_watch(int fd, const char *path, uint32_t mask)
{
    if (!fault("no_watches", NULL))
        return REAL(inotify_add_watch)(fd, path, mask);
    errno = ENOSPC;
    return -1;
}

int posix_fallocate(int fd, off_t offset, off_t bytes)
{
    return lacks_space(fd, offset + bytes) ? ENOSPC : REAL(posix_fallocate)(fd, offset, bytes);
}

/* SQLite writes with this, unless it was built as below. */
ssize_t pwrite64(int fd, const void *data, size_t bytes, off64_t offset)
{
    static long writes;
    long fatal = 0;
    while (fault("frozen", NULL))
        usleep(10000);
    if (fault("die", &fatal) && ++writes >= fatal) {
        ssize_t written = REAL(pwrite64)(fd, data, bytes / 2, offset);
        raise(SIGKILL);
        return written;
    }
    errno = fault("read_only", NULL)                   ? EROFS
            : lacks_space(fd, offset + (off64_t)bytes) ? ENOSPC
                                                       : 0;
    return errno ? -1 : REAL(pwrite64)(fd, data, bytes, offset);
}

/* conda-forge's SQLite 3.26 seeks and writes. */
ssize_t write(int fd, const void *data, size_t bytes)
{
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof path - 1) < 0 || !strstr(path, "/jobmem.db"))
        return REAL(write)(fd, data, bytes);
    ssize_t written = pwrite64(fd, data, bytes, lseek64(fd, 0, SEEK_CUR));
    if (written > 0)
        lseek64(fd, written, SEEK_CUR);
    return written;
}

int getsockopt(int fd, int level, int name, void *value, socklen_t *length)
{
    long id = 0;
    int result = REAL(getsockopt)(fd, level, name, value, length);
    if (result == 0 && level == SOL_SOCKET && name == SO_PEERCRED && fault("peer", &id))
        *(struct ucred *)value = (struct ucred){.uid = (uid_t)id, .gid = (gid_t)id};
    return result;
}

struct group *getgrnam(const char *name)
{
    static struct group group;
    long id = 0;
    while (fault("no_names", NULL))
        usleep(10000);
    if (strcmp(name, "hpcadmin") != 0)
        return REAL(getgrnam)(name);
    bool exists = fault(name, &id);
    group.gr_gid = (gid_t)id;
    return exists ? &group : NULL;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
