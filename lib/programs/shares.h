/* Divides what a job needs among its processes, so that a page counts once.
 *
 * A process's status counts every page that it maps, and the cgroup counts each page once. The
 * difference is what is shared, and it is taken from those that can be sharing. So no page tables
 * are walked. */
#pragma once

#include <stddef.h>

#include "lib/kernel/cgroup.h"

/* What a process's status says. No size is UNKNOWN. */
struct holding {
    const char *label;     /* of its program */
    int64_t private_bytes; /* anonymous and swapped out */
    int64_t shmem_bytes, file_bytes;
    int64_t forked_bytes; /* of the first: what it may still have from a parent of its own kind, */
    int64_t parent_bytes; /* and what its parent has, whatever that runs */
    int64_t still_shared_bytes; /* of what it was forked with: shared whatever the sums say */
    bool is_schedulers;         /* it brought its pages along, and they are charged elsewhere */

    int64_t share_bytes;    /* the result, */
    int64_t shared_bytes;   /* how much of `private_bytes` it leaves out, */
    int64_t doubtful_bytes; /* and how much of that may be its own all the same */
};

/* Sets each share, and returns the shared memory that no process maps. The shares, that and the
 * kernel's memory add up to no more than the parts do. */
int64_t shares_divide(struct holding *holdings, size_t count, const struct memory_parts *parts);

/* `bytes` times `part` over `whole`, rounded down; 0 if `whole` is. */
int64_t shares_scale(int64_t bytes, int64_t part, int64_t whole);
