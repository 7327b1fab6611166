/* The states of sacct's --state, as far as a record tells them. A set of them is a bit mask. */
#pragma once

#include "lib/record/record.h"

enum {
    IS_RUNNING = 1 << 0,
    IS_ENDED = 1 << 1,
    IS_COMPLETED = 1 << 2,
    IS_FAILED = 1 << 3,
    IS_TIMEOUT = 1 << 4,
    IS_CANCELLED = 1 << 5,
    IS_NODE_FAIL = 1 << 6,
    IS_OUT_OF_MEMORY = 1 << 7,
    IS_UNKNOWN = 1 << 8,
};

/* The states in an option's list, which it splits in place; a usage error for any other word. */
unsigned states_option(char *text);

/* Of a record that speaks for a whole job. */
unsigned states_of(const struct record *whole);
