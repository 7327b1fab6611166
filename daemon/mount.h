/* Where the memory controller is mounted. */
#pragma once

#include "lib/kernel/cgroup.h"

/* libcgroup finds one that is not under /sys/fs/cgroup. It is asked only then, because its tables
 * take nearly 1 MiB for good, and never with a `sysroot`, which it cannot see. */
int mount_find(struct cgroup_mount *mount, const char *sysroot);
