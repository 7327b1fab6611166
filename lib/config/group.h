/* A setting that names a group. */
#pragma once

#include <stdint.h>

/* The id of the group with this name or number, or UNKNOWN. A name can wait on the name service. */
int64_t group_find_gid(const char *name);
