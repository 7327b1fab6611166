/* Keeps the status files of a job's processes open: opening one costs as much as reading it. */
#pragma once

#include "lib/base/list.h"
#include "lib/kernel/proc.h"

struct kept_status {
    int32_t pid;
    int fd;
    bool used;
};

/* Zeroed at first. */
struct status_cache {
    LIST_OF(struct kept_status) kept;
    size_t next; /* where a search begins, since the processes are read in the same order */
};

/* As proc_read_status(). A descriptor is kept only if it is below `keep_below_fd`. */
int status_cache_read(struct status_cache *cache, int proc_fd, int keep_below_fd, int64_t pid,
                      struct process_status *status);

/* Closes the files that were not read since the last call. */
void status_cache_expire(struct status_cache *cache);

void status_cache_free(struct status_cache *cache);
