/* Keeps the status files of a job's first few processes open: opening one costs as much as reading
 * it. */
#pragma once

#include "lib/kernel/proc.h"

enum { STATUS_CACHE_SIZE = 8 };

/* Zeroed at first. */
struct status_cache {
    struct kept_status {
        int32_t pid; /* 0 in a free slot */
        int fd;
        bool used;
    } slots[STATUS_CACHE_SIZE];
};

/* As proc_read_status(). A descriptor is kept only if it is below `keep_below_fd`. */
int status_cache_read(struct status_cache *cache, int proc_fd, int keep_below_fd, int64_t pid,
                      struct process_status *status);

/* Closes the files that were not read since the last call; so two calls in a row close all. */
void status_cache_expire(struct status_cache *cache);
