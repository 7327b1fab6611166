/* What a job would have needed if the processes that ran together had peaked together.
 *
 * Each set of processes that was seen at one time is a company. When a process reaches a new peak,
 * the rise goes to every company that it has been in. A parent is in none: it mostly waits for its
 * children, so its peak and theirs come in turn by design. */
#pragma once

#include "lib/model/members.h"

enum { OVERLAP_COMPANIES = 8 };

/* Zeroed at first. */
struct overlap {
    struct runner_list {
        struct runner *items; /* by pid */
        size_t count, capacity;
    } runners;
    struct company {
        int64_t formed;     /* the number of the sweep that found its newest member */
        int64_t rest_bytes; /* what the job held besides; below 0 where they share pages */
        int64_t peaks_bytes, largest_bytes;
    } companies[OVERLAP_COMPANIES];
    int64_t sweep, rest_bytes; /* the latest sweep, and the rest that it found */
};

void overlap_free(struct overlap *overlap);

/* Takes the processes after a whole sweep, with what the job needed then and its peak so far.
 * Returns the highest figure of any company; UNKNOWN if none had two processes of any size. */
int64_t overlap_observe(struct overlap *overlap, const struct members *members, bool roots_job,
                        int64_t needed_bytes, int64_t peak_bytes);
