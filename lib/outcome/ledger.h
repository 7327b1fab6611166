/* What the exit records say of one run: how its script ended, or its tasks where it has no script,
 * and whether its main program died. lineage.h fills it, and outcome.h draws the conclusions. */
#pragma once

#include "lib/outcome/casualties.h"

/* A zeroed one is empty, and not whole. Its fields are for this folder alone. */
struct ledger {
    bool whole; /* no exit since the run began can have been missed */
    struct casualties casualties;

    struct {
        int32_t pid; /* 0 while none is known */
        bool of_root;
        int64_t first_offer_ms;
        struct process_exit exit; /* its pid is 0 until it has ended */
    } script;
    bool has_script_step; /* so it has a script, even if that was never seen */

    struct process_exit task; /* of the step that ended last: its first failure, or else any */
    int64_t last_task_end_ms;
};

/* The scheduler has started this process. Of several, the ledger picks the script. */
void ledger_offer_script(struct ledger *ledger, int32_t pid, int64_t uid, int64_t now_ms);

void ledger_take_exit(struct ledger *ledger, const struct process_exit *exit);
void ledger_take_task_exit(struct ledger *ledger, const struct process_exit *exit);

/* Puts an earlier piece of the same run before this one. */
void ledger_prepend(struct ledger *ledger, const struct ledger *earlier);
