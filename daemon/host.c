#include "daemon/host.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>

#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/kernel/proc.h"

#if WITH_LIBCGROUP
#include <libcgroup.h>
#endif

enum { MAX_FDS = 65536 };

/* libcgroup finds a mount that is not under /sys/fs/cgroup. It is asked only then, because its
 * tables take nearly 1 MiB for good, and never with a `sysroot`, which it cannot see. */
static void find_mount(struct cgroup_mount *mount, const char *sysroot)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s" DEFAULT_CGROUP_MOUNT, sysroot ? sysroot : "");
    if (cgroup_mount_open(mount, path) == 0 || sysroot)
        return;
#if WITH_LIBCGROUP
    AUTO_FREE char *found = NULL;
    if (cgroup_init() == 0 && cgroup_get_subsys_mount_point("memory", &found) == 0)
        cgroup_mount_open(mount, found);
#endif
}

static int raise_fd_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max < MAX_FDS ? limit.rlim_max : MAX_FDS;
    setrlimit(RLIMIT_NOFILE, &limit);
    return (int)limit.rlim_cur;
}

int host_open(struct host *host, const char *sysroot, struct error *error)
{
    *host = (struct host){.fd_limit = raise_fd_limit(),
                          .started_ms = clock_wall_ms(),
                          .started_steady_ms = clock_steady_ms()};
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc", sysroot ? sysroot : "");
    host->proc_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (host->proc_fd < 0)
        return error_set(error, -errno, "%s: %s", path, strerror(errno));
    proc_read_line(host->proc_fd, "sys/kernel/random/boot_id", host->boot_id, sizeof host->boot_id);
    proc_read_line(host->proc_fd, "sys/kernel/hostname", host->name, sizeof host->name);
    if (!*host->name)
        gethostname(host->name, sizeof host->name - 1);
    find_mount(&host->mount, sysroot);
    return 0;
}

void host_close(struct host *host)
{
    cgroup_mount_close(&host->mount);
    close_fd(&host->proc_fd);
}
