#include "cli/own_limit.h"

#include <fcntl.h>

#include "lib/base/cleanup.h"
#include "lib/kernel/cgroup.h"

struct own_limit own_limit_read(const char *sysroot)
{
    struct own_limit own = {.cgroup_bytes = UNKNOWN};
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc", sysroot);
    AUTO_CLOSE int proc_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    proc_read_meminfo(proc_fd, &own.node);

    struct cgroup_mount mount;
    snprintf(path, sizeof path, "%s" DEFAULT_CGROUP_MOUNT, sysroot);
    if (cgroup_mount_open(&mount, path) == 0 &&
        proc_read_own_cgroup(proc_fd, path, sizeof path) > 0)
        own.cgroup_bytes = cgroup_read_effective_limit(&mount, path);
    cgroup_mount_close(&mount);
    return own;
}
