/* How much memory the calling process may use. It needs no daemon. */
#pragma once

#include "lib/kernel/proc.h"

struct own_limit {
    int64_t cgroup_bytes; /* the tightest on its cgroup and those above; UNKNOWN if there is none */
    bool partly_hidden;   /* there may be cgroups above that cannot be seen, as in a container */
    struct meminfo node;
};

/* `sysroot` is "" for the live system. */
struct own_limit own_limit_read(const char *sysroot);
