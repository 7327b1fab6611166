/* The answer, in a sentence: what became of the job, and what it needed. */
#include <inttypes.h>
#include <signal.h>

#include "cli/dumps/snapshot.h"
#include "cli/story/parts.h"

enum { SIGNAL_BASE = 128 };

struct label exit_phrase(int64_t exit_code)
{
    bool signalled = exit_code > SIGNAL_BASE && exit_code < SIGNAL_BASE + NSIG;
    struct label label;
    snprintf(label.text, sizeof label.text, "%s %" PRId64, signalled ? "signal" : "status",
             signalled ? exit_code - SIGNAL_BASE : exit_code);
    return label;
}

bool peak_is_inferred(const struct record *record)
{
    return known(record->peak_needed_min_bytes) &&
           record->peak_needed_bytes > percent_of(record->peak_needed_min_bytes, 105);
}

static void add_host(struct phrase *line, const struct execution *execution,
                     const struct record *record)
{
    if (execution->nodes.count > 1)
        phrase_add(line, " on %s", record->host);
}

static void add_after(struct phrase *line, const struct execution *execution, int64_t time_ms)
{
    /* A job that was never sampled may have begun later than its record does. */
    bool bound = execution_worst(execution)->sample_count == 0 ||
                 (time_ms == execution->end_ms && record_ended_unseen(execution_ending(execution)));
    if (time_ms > execution->start_ms && !execution_times_in_doubt(execution))
        phrase_add(line, " after %s%s", bound ? "at most " : "",
                   duration_text(time_ms - execution->start_ms).text);
}

static void tell_kill(struct phrase *line, const struct execution *execution,
                      const struct advice *advice)
{
    struct advice own = advice_for(execution_worst(execution));
    if (!verdict_is_kill(own.verdict))
        own = *advice;
    const struct record *record = own.record, *ending = advice->ending;
    const struct oom_kill *kill = advice_deciding_kill(&own);
    if (own.verdict != VERDICT_OOM_LIMIT)
        phrase_add(line, " lost %s to the OOM killer",
                   record->oom_kill_count > 1 ? "processes" : "a process");
    else if (record->end_cause == END_MEMORY_POLLING && !kill &&
             record->exit_code == SIGNAL_BASE + SIGKILL)
        phrase_add(line,
                   " was killed, most likely by the scheduler, while over its memory request");
    else if (record->end_cause == END_MEMORY_POLLING ||
             (kill && kill->source == KILL_FROM_SCHEDULER))
        phrase_add(line, " was stopped by the scheduler for going over its memory request");
    else if (kill && kill->scope == SCOPE_INNER)
        phrase_add(line, " ran out of a memory limit that it had set inside itself");
    else if (kill && kill_hit_smaller_step(record, kill))
        phrase_add(line, " ran out of the memory limit of its step %s", kill->step);
    else
        phrase_add(line, " ran out of its own memory limit");
    add_host(line, execution, record);
    if (kill)
        add_after(line, execution, kill->time_ms);
    else if (record->end_cause == END_MEMORY_POLLING)
        add_after(line, execution, execution->end_ms);

    if (own.verdict == VERDICT_OOM_NODE)
        phrase_add(line, ": the node ran out of memory, not the job's own limit");
    else if (own.verdict == VERDICT_OOM_NUMA)
        phrase_add(line, ": the NUMA memory that it was bound to ran out, not the node's or its "
                         "own limit");
    else if (own.verdict == VERDICT_OOM_UNKNOWN)
        phrase_add(line, "; whose limit it was is unknown");
    phrase_add(line, ".");
    if (ending->state == STATE_RUNNING)
        phrase_add(line, known(ending->snapshot_ms) ? " It was still running when last heard of."
                                                    : " It is still running.");
    else if (record_outcome(ending) == OUTCOME_COMPLETED)
        phrase_add(line, " It still exited with status 0, so check its results.");
    else if (ending->outcome == OUTCOME_NONE && ending->exit_code == 0)
        phrase_add(line, " It may still have exited with status 0, so check its results.");
}

/* Says nothing, and returns false, unless the job is known to have ended before its work did. */
static bool tell_early_end(struct phrase *line, const struct execution *execution,
                           const struct record *ending)
{
    enum outcome outcome = record_outcome(ending);
    if (record_is_overdue(ending)) {
        phrase_add(line, " was running when last heard of, %s ago",
                   duration_text(snapshot_age_ms(ending->snapshot_ms)).text);
        return true;
    }
    if (ending->end_cause == END_NODE_DOWN) {
        phrase_add(line, " was running when its node went down");
        if (ending->last_sample_ms > execution->start_ms && !execution_times_in_doubt(execution))
            phrase_add(line, ", and was last seen");
        add_after(line, execution, ending->last_sample_ms);
        return true;
    }
    if (outcome == OUTCOME_TIMEOUT || ending->end_cause == END_TIME_LIMIT)
        phrase_add(line, " hit its time limit");
    else if (outcome == OUTCOME_INTERRUPTED)
        phrase_add(line, " was cut short");
    else if (outcome == OUTCOME_FAILED && ending->exit_code > 0)
        phrase_add(line, " failed with status %" PRId64, ending->exit_code);
    else if (outcome == OUTCOME_FAILED)
        phrase_add(line, " failed");
    else if (*ending->died_command && ending->state == STATE_ENDED)
        phrase_add(line, " ended");
    else
        return false;
    add_after(line, execution, execution->end_ms);
    if (ending->end_cause == END_ADDRESS_LIMIT)
        phrase_add(line, ", under a limit on its address space");
    else if (*ending->died_command && ending->end_cause != END_TIME_LIMIT &&
             (outcome == OUTCOME_COMPLETED || outcome == OUTCOME_UNKNOWN))
        phrase_add(line, ", but its main program %s had died", ending->died_command);
    return true;
}

static void tell_starving(struct phrase *line, const struct execution *execution,
                          const struct advice *advice)
{
    if (tell_early_end(line, execution, advice->ending)) {
        phrase_add(line, ", starved of memory");
    } else if (advice->ending->state == STATE_RUNNING) {
        phrase_add(line, " is starved of memory");
    } else {
        phrase_add(line,
                   record_outcome(advice->ending) == OUTCOME_COMPLETED ? " finished" : " ended");
        add_after(line, execution, execution->end_ms);
        phrase_add(line, ", starved of memory");
    }
    add_host(line, execution, advice->record);
    phrase_add(line, ".");
}

static void tell_growing(struct phrase *line, const struct execution *execution,
                         const struct record *record)
{
    phrase_add(line, " is heading for its memory limit");
    add_host(line, execution, record);
    phrase_add(line, ": at this rate it reaches the limit in %s.",
               duration_text(record->time_to_limit_ms).text);
}

static void tell_need(struct phrase *line, const struct execution *execution, bool ended_early)
{
    const struct record *record = execution_worst(execution);
    bool running = execution_is_running(execution);
    if (!known(record->peak_needed_bytes)) {
        phrase_add(line, running       ? " has not been sampled yet."
                         : ended_early ? ". It was never sampled."
                                       : " ended without being sampled.");
        return;
    }
    bool unbounded = !known(record->peak_needed_max_bytes) ||
                     record->peak_needed_max_bytes > percent_of(record->peak_needed_bytes, 200);
    bool glimpsed = record_barely_seen(record) && unbounded;
    if (glimpsed && record->peak_needed_bytes == 0 && !running) {
        phrase_add(line, "%s was over too soon to be measured.", ended_early ? ". It" : "");
        return;
    }
    const char *hedge = glimpsed || record_unobserved(record) ? "at least "
                        : peak_is_inferred(record)            ? "about "
                                                              : "";
    phrase_add(line, "%s %s%s",
               ended_early ? ". Until then it needed"
               : running   ? " has so far needed"
                           : " needed",
               hedge, size_phrase(record->peak_needed_bytes).text);
    add_host(line, execution, record);

    if (record->requested_bytes > 0 && record->peak_needed_bytes > record->requested_bytes)
        phrase_add(line, ", more than the %s it asked for",
                   size_phrase(record->requested_bytes).text);
    else if (record_is_tight(record))
        phrase_add(line, ", close to its limit of %s", size_phrase(record->limit_bytes).text);
    else if (known(record->requested_bytes))
        phrase_add(line, " of the %s it asked for", size_phrase(record->requested_bytes).text);
    else if (known(record_allowance_bytes(record)))
        phrase_add(line, " of its %s limit", size_phrase(record->limit_bytes).text);
    phrase_add(line, ".");
}

void phrase_headline(struct phrase *line, const struct execution *execution,
                     const struct advice *advice)
{
    const struct record *record = execution_worst(execution);
    phrase_job(line, record);
    if (execution->nodes.count == 1 && *record->host)
        phrase_add(line, " on %s", record->host);
    if (verdict_is_kill(advice->verdict))
        tell_kill(line, execution, advice);
    else if (advice->sizing == SIZING_STARVED)
        tell_starving(line, execution, advice);
    else if (advice->growing && !record_is_overdue(advice->record))
        tell_growing(line, execution, advice->record);
    else
        tell_need(line, execution, tell_early_end(line, execution, advice->ending));
}
