/* Where the memory controller is mounted. */
#pragma once

#include "lib/kernel/cgroup.h"

/* Asks libcgroup, unless the build is without it or `sysroot` is given: it can only see the live
 * system. Otherwise it is /sys/fs/cgroup. */
int mount_find(struct cgroup_mount *mount, const char *sysroot);
