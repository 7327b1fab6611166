#include "lib/outcome/outcome.h"

#include <signal.h>
#include <sys/wait.h>

#include "lib/base/exit_code.h"
#include "lib/base/text.h"

static int gravity(enum outcome outcome)
{
    static const int gravities[] = {
        [OUTCOME_NONE] = 0,   [OUTCOME_UNKNOWN] = 1,     [OUTCOME_COMPLETED] = 2,
        [OUTCOME_FAILED] = 3, [OUTCOME_INTERRUPTED] = 4, [OUTCOME_TIMEOUT] = 5,
    };
    return gravities[outcome];
}

static void testify(struct record *record, enum outcome outcome, int64_t exit_code)
{
    if (gravity(outcome) > gravity(record->outcome))
        record->outcome = outcome;
    if (record->exit_code <= 0)
        record->exit_code = max_of(record->exit_code, exit_code);
}

/* A shell whose child was signalled before itself can get as far as passing that status on. */
static enum outcome outcome_of_code(int64_t exit_code)
{
    if (!known(exit_code))
        return OUTCOME_UNKNOWN;
    if (exit_code == EXIT_CODE_SIGNALLED + SIGTERM)
        return OUTCOME_INTERRUPTED;
    return exit_code ? OUTCOME_FAILED : OUTCOME_COMPLETED;
}

static enum outcome outcome_of_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? OUTCOME_INTERRUPTED
                                    : outcome_of_code(exit_code_of_status(wait_status));
}

/* Slurm looks for overdue jobs every 30 s, and gives each 30 s more to die. A job that runs on far
 * longer has had its limit raised. The controller's clock may be a little ahead of the node's. */
static bool is_at_time_limit(const struct record *record, int64_t end_ms)
{
    int64_t late_ms = end_ms - record->planned_end_ms;
    return known(record->planned_end_ms) && late_ms >= -2 * SECOND_MS && late_ms <= 5 * MINUTE_MS;
}

/* A job can ask to be warned of its limit, or watch the clock, and leave its work half done with a
 * status of 0. */
static bool is_near_time_limit(const struct record *record, int64_t end_ms)
{
    return end_ms <= record->planned_end_ms && record_time_is_nearly_up(record, end_ms);
}

/* An allocation that is refused leaves no trace, so any failure under such a limit may be one. A
 * limit that is above all of the node's memory is the least likely of causes. */
static bool may_be_address_limit(const struct record *record)
{
    int64_t exit_code = *record->died_command ? record->died_exit_code : record->exit_code;
    return exit_code > 0 && !exit_code_is_stop(exit_code) && known(record->address_limit_bytes) &&
           (!known(record->node_total_bytes) ||
            record->address_limit_bytes < record->node_total_bytes);
}

static void name_limit(struct record *record)
{
    bool is_open = record->end_cause == END_CAUSE_UNKNOWN || record->end_cause == END_ADDRESS_LIMIT;
    if (!is_open)
        return;
    if (record->outcome == OUTCOME_TIMEOUT)
        record->end_cause = END_TIME_LIMIT;
    else if (record->oom_kill_count <= 0 && may_be_address_limit(record))
        record->end_cause = END_ADDRESS_LIMIT;
    else
        record->end_cause = END_CAUSE_UNKNOWN;
}

/* The exit that speaks for the run, or NULL. In a user's job none of root's does. */
static const struct process_exit *find_spokesman(const struct record *record,
                                                 const struct ledger *ledger)
{
    const struct process_exit *exit =
        ledger->has_script_step ? &ledger->script.exit : &ledger->task;
    return exit->pid && (exit->uid == 0) == (record->uid == 0) ? exit : NULL;
}

/* Tasks that end well do not say that their job did: whoever started them may have had more in
 * mind. They do if the job gave up the node at once, which takes its scheduler a few seconds. */
static bool ended_with_its_tasks(const struct ledger *ledger, int64_t released_ms)
{
    return known(released_ms) && released_ms - ledger->last_task_end_ms <= 10 * SECOND_MS;
}

void outcome_take_ledger(struct record *record, const struct ledger *ledger, int64_t released_ms)
{
    const struct process_exit *died = casualties_main(&ledger->casualties);
    if (died) {
        TEXT_SET(record->died_command, *died->command ? died->command : "?");
        record->died_exit_code = exit_code_of_status(died->status);
    }

    if (ledger->whole)
        record->read_bytes =
            min_of(ledger->casualties.read_bytes + ledger->script.exit.read_bytes, NUMBER_MAX);

    const struct process_exit *exit = find_spokesman(record, ledger);
    enum outcome outcome = exit ? outcome_of_status(exit->status) : OUTCOME_UNKNOWN;
    int64_t exit_code = exit ? exit_code_of_status(exit->status) : UNKNOWN;
    if (outcome == OUTCOME_COMPLETED && !ledger->has_script_step &&
        !ended_with_its_tasks(ledger, released_ms)) {
        outcome = OUTCOME_UNKNOWN;
        exit_code = UNKNOWN;
    } else if (exit && is_at_time_limit(record, exit->end_ms)) {
        outcome = OUTCOME_TIMEOUT;
    } else if (outcome == OUTCOME_COMPLETED &&
               (!ledger->whole || is_near_time_limit(record, exit->end_ms))) {
        outcome = OUTCOME_UNKNOWN;
    }
    testify(record, outcome, exit_code);
    name_limit(record);
}

void outcome_take_hook(struct record *record, const struct hook_word *word)
{
    enum outcome outcome = word->outcome ? word->outcome : outcome_of_code(word->exit_code);
    if (outcome == OUTCOME_COMPLETED && word->zero_proves_nothing)
        outcome = OUTCOME_UNKNOWN;
    if (outcome == OUTCOME_INTERRUPTED && is_at_time_limit(record, record->end_ms))
        outcome = OUTCOME_TIMEOUT;
    testify(record, outcome, word->exit_code);
    if (word->end_cause)
        record->end_cause = word->end_cause;
    name_limit(record);
}

/* The processes of a job that holds still are listed this seldom. */
static int64_t listing_pause_ms(const struct record *record)
{
    return 12 * max_of(record->interval_ms, SECOND_MS);
}

void overdraft_note(struct overdraft *overdraft, const struct record *record, int64_t now_ms)
{
    if (!known(record->requested_bytes) || record->rss_bytes <= record->requested_bytes)
        return;
    if (!overdraft->until_ms || now_ms - overdraft->until_ms > listing_pause_ms(record))
        overdraft->since_ms = now_ms;
    overdraft->until_ms = now_ms;
}

/* A scheduler that polls adds up RSS, and sends SIGKILL where a cancellation sends SIGTERM. It
 * polls every half minute or so, and only where no cgroup holds the job to its request. */
void outcome_take_overdraft(struct record *record, const struct overdraft *overdraft)
{
    bool killed = record->exit_code == EXIT_CODE_SIGNALLED + SIGKILL &&
                  record->oom_kill_count <= 0 && record->outcome != OUTCOME_TIMEOUT;
    bool unenforced = !known(record->limit_bytes) || record->limit_bytes > record->requested_bytes;
    if (killed && unenforced && record->end_cause == END_CAUSE_UNKNOWN && overdraft->until_ms &&
        record->end_ms - overdraft->until_ms <= listing_pause_ms(record) &&
        overdraft->until_ms - overdraft->since_ms <= 5 * MINUTE_MS)
        record->end_cause = END_MEMORY_POLLING;
}

void outcome_clear(struct record *record)
{
    record->outcome = OUTCOME_NONE;
    record->end_cause = END_CAUSE_UNKNOWN;
    record->exit_code = UNKNOWN;
}
