/* Preloaded into the CLI, to count its work in ways that do not depend on the machine's speed. It
 * appends lines to the file $JOBMEM_SPY: "open NAME" for each dump, and at the end "strcmp COUNT"
 * and "peak KIB". While the file $JOBMEM_SPY_HANG exists, opening a dump waits. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int log_fd = -1;
static long comparison_count;

__attribute__((constructor)) static void begin(void)
{
    log_fd = open(getenv("JOBMEM_SPY") ?: "", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
}

__attribute__((destructor)) static void end(void)
{
    char status[8192] = "";
    int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    const char *peak = read(fd, status, sizeof status - 1) > 0 ? strstr(status, "VmHWM:") : NULL;
    dprintf(log_fd, "strcmp %ld\npeak %ld\n", comparison_count,
            peak ? strtol(peak + strlen("VmHWM:"), NULL, 10) : -1);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

int strcmp(const char *a, const char *b)
{
    comparison_count++;
    for (; *a && *a == *b; a++)
        b++;
    return (unsigned char)*a - (unsigned char)*b;
}

int openat(int dir_fd, const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    if (strstr(path, ".json") || strstr(path, ".snapshot")) {
        dprintf(log_fd, "open %s\n", path);
        while (access(getenv("JOBMEM_SPY_HANG") ?: "", F_OK) == 0)
            usleep(10000);
    }
    return ((__typeof__(&openat))dlsym(RTLD_NEXT, "openat"))(dir_fd, path, flags, mode);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
