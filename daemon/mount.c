#include "daemon/mount.h"

#include "lib/base/cleanup.h"

#if WITH_LIBCGROUP
#include <libcgroup.h>
#endif

int mount_find(struct cgroup_mount *mount, const char *sysroot)
{
#if WITH_LIBCGROUP
    AUTO_FREE char *found = NULL;
    if (!sysroot && cgroup_init() == 0 && cgroup_get_subsys_mount_point("memory", &found) == 0)
        return cgroup_mount_open(mount, found);
#endif
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s" DEFAULT_CGROUP_MOUNT, sysroot ? sysroot : "");
    return cgroup_mount_open(mount, path);
}
