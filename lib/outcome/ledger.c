#include "lib/outcome/ledger.h"

#include "lib/base/number.h"

/* The script is the first process that the scheduler starts, but may not be the first that is heard
 * of. Within this time the lower pid is the older; later on, pids may have wrapped. */
#define SETTLE_MS (5 * SECOND_MS)

void ledger_offer_script(struct ledger *ledger, int32_t pid, int64_t uid, int64_t now_ms)
{
    __auto_type script = &ledger->script;
    bool of_root = uid == 0;
    if (pid == script->pid) {
        script->of_root = of_root;
        return;
    }
    /* Root's processes in a user's job are the scheduler's: a prologue, or the script's parent. */
    bool outranks = !script->pid || (script->of_root && !of_root);
    bool is_older = of_root == script->of_root && pid < script->pid &&
                    now_ms - script->first_offer_ms < SETTLE_MS;
    if (!outranks && !is_older)
        return;
    if (outranks)
        script->first_offer_ms = now_ms;
    script->pid = pid;
    script->of_root = of_root;
    script->exit.pid = 0;
}

void ledger_take_exit(struct ledger *ledger, const struct process_exit *exit)
{
    if (exit->pid == ledger->script.pid && !ledger->script.exit.pid) {
        ledger->script.exit = *exit;
        casualties_note_peak(&ledger->casualties, exit->peak_rss_bytes, UNKNOWN);
    } else {
        casualties_add(&ledger->casualties, exit);
    }
}

void ledger_take_task_exit(struct ledger *ledger, const struct process_exit *exit)
{
    struct process_exit *kept = &ledger->task;
    if (exit->uid == 0 && kept->pid && kept->uid != 0)
        return;
    casualties_add(&ledger->casualties, exit);
    /* The tasks of one step have one parent. */
    if (!kept->pid || !kept->status || kept->parent_pid != exit->parent_pid ||
        kept->uid != exit->uid)
        *kept = *exit;
    ledger->last_task_end_ms = exit->end_ms;
}

void ledger_prepend(struct ledger *ledger, const struct ledger *earlier)
{
    struct casualties later = ledger->casualties;
    ledger->casualties = earlier->casualties;
    casualties_merge(&ledger->casualties, &later);
    ledger->whole &= earlier->whole;
    ledger->has_script_step |= earlier->has_script_step;
    if (earlier->script.pid && !ledger->script.pid)
        ledger->script = earlier->script;
    if (!ledger->task.pid) {
        ledger->task = earlier->task;
        ledger->last_task_end_ms = earlier->last_task_end_ms;
    }
}
