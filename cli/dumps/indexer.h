/* Writing one user's index. */
#pragma once

#include "cli/dumps/directory.h"

struct index_counts {
    int64_t folder_count, read_count;
};

/* Replaces the index, and reads only the folders that have changed since the last. Call it with the
 * user's identity. It adds to `counts`, and returns 0 or a negative errno. */
int indexer_update(const struct dump_user *user, struct index_counts *counts);
