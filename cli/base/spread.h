/* The spread of a set of sizes, such as the peaks of many nodes or runs. */
#pragma once

#include "lib/base/list.h"
#include "lib/base/number.h"

/* A list: zeroed it is empty, and list_free() frees it. */
struct spread {
    int64_t *items;
    size_t count, capacity;
};

/* Leaves UNKNOWN out. */
void spread_add(struct spread *spread, int64_t bytes);

/* The percentile by nearest rank, so always a value that was added; UNKNOWN if none was. */
int64_t spread_at(struct spread *spread, size_t percentile);
