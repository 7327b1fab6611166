/* Decides how a run ended: outcome, end_cause, exit_code, died_command and died_exit_code.
 *
 * The kernel and the scheduler's hook each testify, in any order and as often as they like, and the
 * graver word stands. So a status of 0 never hides a signal, and a hook that comes when only the
 * stored record is left can still be heard. */
#pragma once

#include "lib/outcome/ledger.h"
#include "lib/record/record.h"

struct hook_word {
    int64_t exit_code;
    enum outcome outcome;     /* where the hook knows more than a status; else OUTCOME_NONE */
    enum end_cause end_cause; /* likewise */
    bool zero_proves_nothing; /* its scheduler also gives 0 for a job that it has cut short */
};

/* When the sum of the processes' RSS was last above the request. A zeroed one says never. */
struct overdraft {
    int64_t since_ms, until_ms;
};

/* Call it after each listing of a running job, with the time on the record's clock. */
void overdraft_note(struct overdraft *overdraft, const struct record *record, int64_t now_ms);

/* Each takes the record of a run that has ended, and leaves it with an outcome. `released_ms` is
 * the Unix time at which the job is known to have given up the node, or UNKNOWN. */
void outcome_take_ledger(struct record *record, const struct ledger *ledger, int64_t released_ms);
void outcome_take_hook(struct record *record, const struct hook_word *word);
void outcome_take_overdraft(struct record *record, const struct overdraft *overdraft);

/* The run has come back to life. */
void outcome_clear(struct record *record);
