/* Whether a job is held up by its limit, and for how long it has waited for memory.
 *
 * Reaching the limit proves nothing, since cache fills any limit. A job suffers if it waits there,
 * and for a reason that more memory would remove. docs/method.md gives the rules. */
#pragma once

#include "lib/model/source.h"

/* Zeroed at first. */
struct strain {
    bool begun;
    int64_t began_ms, window_ms;     /* the first reading, and the start of the present window */
    struct memory_parts first_parts; /* at those two times */
    struct memory_parts parts;
    struct strain_counters counters;       /* as last read */
    int64_t lost_ms[STARVED_SWAPPING + 1]; /* by cause */
    enum starvation verdict;
};

/* Why the parts were read. */
enum strain_occasion {
    STRAIN_MOVED,   /* the job's memory changed */
    STRAIN_ROUTINE, /* a full read */
    STRAIN_LAST,    /* this may be the last chance */
};

/* Takes a reading with fresh parts. It reads the source's counters if the job may be under strain,
 * and then updates the reading's limit_hits and the record's stall_ms and starvation. Says whether
 * the starvation changed. */
bool strain_observe(struct strain *strain, struct source *source, struct reading *reading,
                    enum strain_occasion occasion, int64_t now_ms, struct record *record);

void strain_shift(struct strain *strain, int64_t shift_ms);
