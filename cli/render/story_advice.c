/* What to do next, and why. */
#include <inttypes.h>

#include "cli/render/story.h"
#include "lib/base/text.h"
#include "lib/sched/scheduler.h"

static void tell_request(struct phrase *line, const struct advice *advice)
{
    const struct record *record = advice->record;
    struct label request = scheduler_format_request(record, advice->request_bytes);
    if (advice->request_bytes == record_allowance_bytes(record))
        phrase_add(line, "Keep asking for %s", request.text);
    else
        phrase_add(line, "%s ask for %s",
                   text_equal(record->scheduler, "run") ? "As a job," : "Next time", request.text);
    if (record->request_count > 1)
        phrase_add(line, " (%s per node)", size_phrase(advice->request_bytes).text);
    if (advice->capped)
        phrase_add(line, ", which is all that the node can give");
}

static void tell_step(struct phrase *line, const struct advice *advice)
{
    const struct record *record = advice->record;
    struct record step = *record;
    step.request_form = REQUEST_PER_NODE;
    phrase_add(line, "Next time give step %s more: %s%s. ", advice->step_kill->step,
               text_equal(record->scheduler, "slurm") ? "srun " : "",
               scheduler_format_request(&step, advice->step_request_bytes).text);
    struct label request = scheduler_format_request(record, advice->request_bytes);
    if (advice->request_bytes <= record_allowance_bytes(record))
        phrase_add(line, "The job's %s has room for that.", request.text);
    else
        phrase_add(line, "To make room, ask for %s for the job.", request.text);
    phrase_add(line, " The step's true need is unknown: its peak is only a floor.");
}

static void tell_hold(struct phrase *line, const struct advice *advice)
{
    static const char *const reasons[] = {
        [HOLD_NONE] = "Nothing was measured",
        [HOLD_DOUBT] = "That also covers a higher peak that could not be ruled out",
        [HOLD_RUNNING] = "The job is still running, and its peak may be yet to come",
        [HOLD_BARELY_SEEN] = "Too little of the job was seen to size it",
        [HOLD_CUT_SHORT] = "The kill may have come before the job's peak",
        [HOLD_OTHER_NODES] = "Not all of the job's nodes are in view, and another may need more",
        [HOLD_REFAULTS] = "It kept rereading files that its cache had lost; less would slow it",
    };
    bool measured = known(advice->record->peak_needed_bytes);
    phrase_add(line, " %s.", reasons[measured ? advice->hold : HOLD_NONE]);
}

static void tell_node_kill(struct phrase *line, const struct advice *advice)
{
    const struct record *record = advice->record;
    if (record->requested_bytes > 0 && record->peak_needed_bytes > record->requested_bytes) {
        tell_request(line, advice);
        phrase_add(line, ". The job held more than it asked for, so the scheduler put too much "
                         "on the node. Its peak is only a floor.");
    } else if (known(record_allowance_bytes(record))) {
        phrase_add(line, "Asking for more would not have helped: the job kept to its share. Run "
                         "it again as it is, and tell an admin that the node ran out.");
    } else {
        phrase_add(line, "The job reserved no memory, and its true need is unknown. Request at "
                         "least what it held, and tell an admin that the node ran out.");
    }
}

static void tell_peak(struct phrase *line, const struct advice *advice)
{
    const struct record *record = advice->record;
    int64_t allowance_bytes = record_allowance_bytes(record);
    if (advice->sizing == SIZING_OK && advice->request_bytes < allowance_bytes)
        phrase_add(line, "The request was about right. ");
    tell_request(line, advice);
    if (advice->request_bytes == allowance_bytes || advice->capped)
        phrase_add(line, ".");
    else
        phrase_add(line, ": the peak%s plus %" PRId64 "%%, rounded up.",
                   record->state == STATE_RUNNING ? " so far" : "", record->rules.margin_percent);
    if (advice->sizing == SIZING_OVERSIZED && allowance_bytes > advice->request_bytes)
        phrase_add(line, " That frees %s%s, and smaller jobs start sooner.",
                   size_phrase(allowance_bytes - advice->request_bytes).text,
                   record->node_count > 1 ? " on each node" : "");
    else if (advice->sizing == SIZING_OVER_REQUEST)
        phrase_add(line, " A job above its request can be removed, or run the node out of memory.");
}

static void tell_basis(struct phrase *line, const struct advice *advice)
{
    const struct record *record = advice->record;
    switch (advice->basis) {
    case BASIS_NOTHING:
        phrase_add(line, "No request can be suggested.");
        tell_hold(line, advice);
        break;
    case BASIS_PEAK:
        tell_peak(line, advice);
        break;
    case BASIS_HELD:
        tell_request(line, advice);
        phrase_add(line, ".");
        tell_hold(line, advice);
        break;
    case BASIS_LIMIT_KILL:
        if (advice->verdict == VERDICT_OOM_UNKNOWN)
            phrase_add(line, "The job was close to its limit, which is the likely cause. ");
        tell_request(line, advice);
        phrase_add(line, ". The true need is unknown: %s.",
                   record->growth_bytes_per_min > 0
                       ? "the job was still growing, so its peak is only a floor"
                       : "the peak before a kill is only a floor");
        break;
    case BASIS_STEP_KILL:
        tell_step(line, advice);
        break;
    case BASIS_NODE_TOO_SMALL:
        phrase_add(line,
                   "This node cannot give more than %s. Next time use a larger node, or spread the "
                   "work over more nodes.",
                   size_phrase(min_known(record->node_cap_bytes, record->node_total_bytes)).text);
        break;
    }
}

void phrase_advice(struct phrase *phrase, const struct advice *advice)
{
    const struct record *record = advice->record;
    if (advice->verdict == VERDICT_OOM_NODE && advice->basis <= BASIS_HELD &&
        record->oom_kill_count > 0)
        tell_node_kill(phrase, advice);
    else
        tell_basis(phrase, advice);
    if (record_shmem_heavy(record))
        phrase_add(phrase, " Files in /dev/shm and tmpfs count as the job's memory until they are "
                           "deleted; keeping them on a disk would lower its need.");
}
