/* The inside of a tally, for tally*.c alone. */
#pragma once

#include "lib/programs/accounts.h"

struct tally {
    struct accounts accounts;
    int64_t tmpfs_bytes[MOMENTS], kernel_bytes[MOMENTS];
    int64_t total_bytes[MOMENTS];
    int64_t mapped_shmem_bytes;
    int64_t interval_ms, crest_ms;
    int64_t moment_count, latest_moment, crest_moment; /* numbers, as in struct split */
    bool just_swept;                                   /* since the latest sample */
    bool crest_was_swept, crest_is_peak;
    bool crest_is_inferred; /* no sample saw it */
    bool has_account;       /* some process has been counted, so the record can tell of programs */
    bool news;
    int64_t earlier_program_count; /* of earlier pieces of the run */
};

/* The processes are read a moment after the job, and each counts a little that the other misses. */
static inline int64_t tally_noise_bytes(int64_t bytes)
{
    return max_of(4 * MIB, bytes / 10);
}

/* Makes the moment add up to no more than `total_bytes`. */
void tally_fit(struct tally *tally, enum moment moment, int64_t total_bytes);

int64_t tally_unattributed_bytes(const struct tally *tally, enum moment moment);
