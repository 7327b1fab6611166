/* Where two runs of the same work went different ways. */
#pragma once

#include "lib/record/record.h"

struct parting {
    int64_t after_ms;     /* from each run's own start; UNKNOWN if they did not part */
    int64_t shared_bytes; /* what the smaller run held then; UNKNOWN if they differed at once */
    bool smaller_ended;   /* it was over by then */
};

/* Whether both peaks are known and within a tenth, or 8 MiB, of each other. */
bool peaks_alike(const struct record *a, const struct record *b);

/* The one program of the larger run that held more at the peak than it ever can have in the
 * smaller, by two thirds of the runs' difference or more. NULL if there is no such one. */
const struct program *parting_program(const struct record *larger, const struct record *smaller);

/* The moment from which the larger run stayed above the smaller until its peak. Runs seldom keep
 * step, so earlier differences that closed again do not count. Both need their curves. */
struct parting parting_find(const struct record *larger, const struct record *smaller);
