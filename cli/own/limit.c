#include "cli/own/limit.h"

#include <fcntl.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/kernel/cgroup.h"

/* The kernel gives its first cgroup namespace a fixed number. */
#define HOST_NAMESPACE "cgroup:[4026531835]"

static bool in_cgroup_namespace(int proc_fd)
{
    char name[64] = "";
    return readlinkat(proc_fd, "self/ns/cgroup", name, sizeof name - 1) > 0 &&
           !text_equal(name, HOST_NAMESPACE);
}

/* The true root of v2 cannot be limited, and has no such file. */
static bool is_subtree(const struct cgroup_mount *mount)
{
    return faccessat(mount->fd, "memory.max", F_OK, 0) == 0;
}

struct own_limit own_limit_read(const char *sysroot)
{
    struct own_limit own = {.cgroup_bytes = UNKNOWN, .partly_hidden = true};
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/proc", sysroot);
    AUTO_CLOSE int proc_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    proc_read_meminfo(proc_fd, &own.node);

    struct cgroup_mount mount;
    snprintf(path, sizeof path, "%s" DEFAULT_CGROUP_MOUNT, sysroot);
    if (cgroup_mount_open(&mount, path) == 0 &&
        proc_read_own_cgroup(proc_fd, path, sizeof path) > 0) {
        own.cgroup_bytes = cgroup_read_effective_limit(&mount, path);
        own.partly_hidden = in_cgroup_namespace(proc_fd) || is_subtree(&mount);
    }
    cgroup_mount_close(&mount);
    return own;
}
