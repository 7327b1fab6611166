/* The warning that a job is near its limit or heading for it, as the daemon logs it and as a waiter
 * gets it. docs/protocol.md describes its fields. */
#pragma once

#include "lib/record/record.h"

/* The name that `jobmem wait` gives its process, by which it is told from the job's own work. */
#define WAITER_COMMAND "jobmem-wait"

/* Either is enough, and either may be UNKNOWN. */
struct warning_rule {
    int64_t above_percent, within_ms;
};

/* The rule of the log, and of a waiter that states none. */
struct warning_rule warning_default_rule(const struct advice_rules *rules);

enum warning_event {
    WARNING_NONE,
    WARNING_ABOVE,
    WARNING_WITHIN,
    WARNING_ENDED, /* these two end a wait with no warning */
    WARNING_ALONE, /* nothing is left of the job but its waiters and the shells around them */
};

enum warning_bound { BOUND_UNKNOWN, BOUND_JOB, BOUND_STEP, BOUND_REQUEST, BOUND_NODE };

struct warning {
    enum warning_event event;
    enum warning_bound bound;
    char step[WORD_SIZE];
    int64_t limit_bytes;
    int64_t used_bytes; /* what is needed and not in swap, since that is what a limit holds */
    int64_t time_to_limit_ms;
};

extern const struct shape warning_shape;

const char *warning_event_name(enum warning_event event);
const char *warning_bound_name(enum warning_bound bound);

struct warning_text {
    char text[256];
};

/* What follows the job's name in a sentence: "needs 900.0 MiB, 90% of its limit (1.0 GiB)". */
struct warning_text warning_describe(const struct warning *warning);
