/* The ended runs whose dump has yet to arrive. The daemon never looks at the shared storage: a run
 * is owed a dump from its end until `jobmem epilog` says that it has one, so a hook that is missing
 * or hangs counts as one that fails does. A zeroed ledger is empty. */
#pragma once

#include "lib/config/config.h"

/* Past this, expired runs and those with a dump are forgotten, and then new ones go uncounted. */
enum { OWED_MAX_RUNS = 2048 };

struct owed {
    LIST_OF(struct owed_run) runs; /* oldest first */
};

struct owed_sum {
    int64_t count;
    int64_t failed_count;  /* the part of that for which an attempt is known to have failed */
    int64_t oldest_end_ms; /* UNKNOWN if there is none */
};

void owed_free(struct owed *owed);

/* Takes a record whenever it has changed, whether it has ended or runs again. */
void owed_note(struct owed *owed, const struct config *config, const struct record *record);

/* Takes the result of an attempt. With `saved`, nothing more is owed for the run. */
void owed_take_result(struct owed *owed, const struct record *record, bool saved);

/* Leaves out the runs that are past their retention, which no catch-up writes any more. */
struct owed_sum owed_sum(const struct owed *owed, const struct config *config, int64_t now_ms);
