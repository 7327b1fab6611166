/* What a request must have room for, and the arithmetic that turns that into a figure. */
#pragma once

#include "lib/record/record.h"

/* What there must be room for, beyond the peak. */
enum room {
    ROOM_PEAK,
    ROOM_FILES,    /* that it maps, or that it borrows */
    ROOM_REREAD,   /* files that it seems to read again and again */
    ROOM_OVERLAP,  /* its processes could peak together */
    ROOM_HEAP,     /* its runtime was told that it may take more */
    ROOM_DOUBT,    /* a higher peak that could not be ruled out */
    ROOM_RESIDENT, /* a scheduler that polls adds up resident sets */
};

/* All are UNKNOWN for a run with no peak. */
struct need {
    int64_t peak_bytes;
    int64_t firm_bytes; /* what another run can be killed for: enough to raise a request */
    int64_t room_bytes; /* with all that is only in doubt: enough to keep one */
    enum room room;     /* the largest part of what room_bytes adds */
};

struct need need_of(const struct record *record);

/* One that covers both. */
struct need need_join(const struct need *a, const struct need *b);

/* The resident sets added up, as a scheduler that polls counts them. */
int64_t need_resident_bytes(const struct record *record);

/* The margin after `run_count` finished runs with such peaks. */
int64_t margin_for_runs(size_t run_count, int64_t median_bytes, int64_t highest_bytes);

/* The least margin that the site has set, or 0. */
int64_t margin_of_site(const struct record *record);

/* The CPUs or GPUs that the user's figure is multiplied by. */
int64_t request_shares(const struct record *record);

/* Rounds up so that the figure which the user types is a round one. */
int64_t request_round(int64_t bytes, int64_t shares);

/* The largest round request that the node can give; UNKNOWN if its size is. */
int64_t request_largest(const struct record *record);
