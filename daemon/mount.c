#include "daemon/mount.h"

#include "lib/base/cleanup.h"

#if WITH_LIBCGROUP
#include <libcgroup.h>
#endif

int mount_find(struct cgroup_mount *mount, const char *sysroot)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s" DEFAULT_CGROUP_MOUNT, sysroot ? sysroot : "");
    int result = cgroup_mount_open(mount, path);
#if WITH_LIBCGROUP
    AUTO_FREE char *found = NULL;
    if (result < 0 && !sysroot && cgroup_init() == 0 &&
        cgroup_get_subsys_mount_point("memory", &found) == 0)
        result = cgroup_mount_open(mount, found);
#endif
    return result;
}
