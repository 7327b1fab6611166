#include "cli/story/advice.h"

#include <inttypes.h>

#include "cli/story/parts.h"
#include "lib/base/text.h"
#include "lib/record/record_json.h"
#include "lib/sched/scheduler.h"

static struct label request_text(const struct advice *advice, int64_t bytes)
{
    return scheduler_format_request(advice->record, bytes);
}

static void tell_request(struct phrase *line, const struct advice *advice)
{
    const struct record *record = advice->record;
    struct label request = request_text(advice, advice->request_bytes);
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

static void tell_part(struct phrase *line, const struct advice *advice)
{
    const struct record *record = advice->record;
    bool inner = advice->part_kill->scope == SCOPE_INNER;
    if (inner) {
        phrase_add(line, "The job set that limit itself, as a container or a pilot does, so a "
                         "larger request alone will not help. Next time raise that limit");
        if (known(advice->part_request_bytes))
            phrase_add(line, " to %s", size_phrase(advice->part_request_bytes).text);
        phrase_add(line, ". ");
    } else {
        struct record step = *record;
        step.request_form = REQUEST_PER_NODE;
        phrase_add(line, "Next time give step %s more: %s%s. ", advice->part_kill->step,
                   text_equal(record->scheduler, "slurm") ? "srun " : "",
                   scheduler_format_request(&step, advice->part_request_bytes).text);
    }
    struct label request = request_text(advice, advice->request_bytes);
    if (advice->request_bytes > record_allowance_bytes(record))
        phrase_add(line, "To make room, ask for %s for the job.", request.text);
    else if (known(advice->part_request_bytes))
        phrase_add(line, "The job's %s has room for that.", request.text);
    else
        phrase_add(line, "Keep asking for %s for the job.", request.text);
    phrase_add(line, " The %strue need is unknown: its peak is only a floor.",
               inner ? "" : "step's ");
}

static const struct runtime {
    const char *name, *title, *flag;
} runtimes[] = {
    {"jvm", "Java", "-Xmx"},
    {"dotnet", ".NET", "DOTNET_GCHeapHardLimit"},
    {"node", "Node.js", "--max-old-space-size"},
    {"julia", "Julia", "--heap-size-hint"},
};

static struct runtime runtime_of(const struct record *record)
{
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (text_equal(runtimes[i].name, record->runtime))
            return runtimes[i];
    return (struct runtime){record->runtime, record->runtime, "its own option"};
}

/* A runtime whose heap is full fails, and is not killed. */
static void tell_full_heap(struct phrase *line, const struct record *record)
{
    struct runtime runtime = runtime_of(record);
    if (known(record->runtime_heap_bytes))
        phrase_add(line, " If %s ran out of its heap of %s, raise %s, and the request with it.",
                   runtime.title, size_phrase(record->runtime_heap_bytes).text, runtime.flag);
    else
        phrase_add(line,
                   " If %s ran out of heap, give it more with %s: left alone, it sizes its heap "
                   "from the job's limit.",
                   runtime.title, runtime.flag);
}

static void tell_no_addresses(struct phrase *line, const struct record *record)
{
    phrase_add(line,
               " If it was refused memory, the cause is its limit on address space, which also "
               "counts what is reserved and never used: %s.",
               record_address_follows_request(record)
                   ? "raise ulimit -v, or the request if the site sets that limit from it"
                   : "raise ulimit -v");
}

static void tell_newer(struct phrase *line, const struct record *record)
{
    static const char *const keys[] = {"outcome", "verdict", "sizing"};
    phrase_add(line, " A newer jobmem judged this job");
    bool told = false;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *word = record_unfamiliar_value(record, keys[i]);
        if (word)
            phrase_add(line, "%s%s %.32s", told ? ", " : " (", keys[i], word);
        told |= word != NULL;
    }
    phrase_add(line, "%s; upgrade this one to learn more.", told ? ")" : "");
}

static void tell_hold(struct phrase *line, const struct advice *advice)
{
    static const char *const reasons[HOLD_COUNT + 1] = {
        [HOLD_KILLED] = "The kill may have come before the job's peak",
        [HOLD_NODE_DOWN] = "A node went down under it, perhaps before the job's peak",
        [HOLD_TIME_LIMIT] = "Give it more time: it may not have reached its peak",
        [HOLD_FAILED] = "A run that failed may have stopped short of its peak",
        [HOLD_INTERRUPTED] = "A run that was cut short may not have reached its peak",
        [HOLD_PROGRAM_DIED] = "Its main program may have died before its peak",
        [HOLD_RUNNING] = "The job is still running, and its peak may be yet to come",
        [HOLD_ADDRESSES] = "The request also limits its address space, which can be far larger",
        [HOLD_REFAULTS] = "It kept rereading files that its cache had lost; less would slow it",
        [HOLD_STALLED] = "It often waited for memory; less would slow it",
        [HOLD_OTHER_NODES] = "Not all of the job's nodes have figures, and another may need more",
        [HOLD_OTHER_TASKS] = "Not all of the array's tasks are in view, and another may need more",
        [HOLD_UNOBSERVED] = "Part of the job was not observed, and it may have needed more then",
        [HOLD_BARELY_SEEN] = "Too little of the job was seen to size it",
        [HOLD_KILLS_UNSEEN] = "It may have lost a process unseen, before its peak",
        [HOLD_OUTCOME] = "Whether it finished its work is not known",
        [HOLD_COUNT] = "Nothing was measured",
    };
    const struct record *record = advice->record;
    bool measured = known(advice->need.peak_bytes) || advice->basis == BASIS_HELD;
    enum hold hold = measured ? holds_first(advice->holds) : HOLD_COUNT;
    struct runtime runtime = runtime_of(record);
    if (hold == HOLD_NEWER)
        tell_newer(line, record);
    else if (hold == HOLD_RUNNING &&
             (known(record->snapshot_ms) || known(advice->ending->snapshot_ms)))
        phrase_add(line, " Its peak may come after this snapshot.");
    else if (hold == HOLD_NO_ADDRESSES)
        tell_no_addresses(line, advice->ending);
    else if (hold == HOLD_RUNTIME && *record->runtime)
        phrase_add(line,
                   " %s sizes its heap from the job's limit, so the heap would shrink with the "
                   "request. To ask for less, first set the heap with %s.",
                   runtime.title, runtime.flag);
    else if (reasons[hold])
        phrase_add(line, " %s.", reasons[hold]);

    if ((hold == HOLD_FAILED || hold == HOLD_PROGRAM_DIED) && *record->runtime)
        tell_full_heap(line, record);
    if (!known(advice->fitting_bytes) || advice->fitting_bytes == advice->request_bytes)
        return;
    /* As a size and not as an option, which would invite copying. */
    struct label fitting = size_phrase(advice->fitting_bytes);
    if (advice->holds == HOLD_BIT(HOLD_OUTCOME))
        phrase_add(line, " If it did, %s would fit.", fitting.text);
    else if (advice->holds == HOLD_BIT(HOLD_ADDRESSES) &&
             text_equal(record->scheduler, "gridengine"))
        phrase_add(line, " With m_mem_free or h_rss in place of h_vmem, %s would fit.",
                   fitting.text);
}

static void tell_outside_kill(struct phrase *line, const struct advice *advice)
{
    const struct record *record = advice->record;
    if (advice->verdict == VERDICT_OOM_NUMA) {
        phrase_add(line, "Asking for more would not have helped. Loosen the memory binding, as in "
                         "numactl --preferred for --membind or srun --mem-bind=none, or spread "
                         "the job over more NUMA nodes.");
        if (known(advice->request_bytes)) {
            phrase_add(line, " ");
            tell_request(line, advice);
            phrase_add(line, ".");
        }
    } else if (record->requested_bytes > 0 && record->peak_needed_bytes > record->requested_bytes) {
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

static void tell_room(struct phrase *line, const struct advice *advice, const char *lead)
{
    static const char *const rooms[] = {
        [ROOM_PEAK] = "the peak",
        [ROOM_FILES] = "the files and shared memory that it maps",
        [ROOM_REREAD] = "the files that it seems to read again and again",
        [ROOM_OVERLAP] = "its processes to peak together",
        [ROOM_DOUBT] = "a higher peak that could not be ruled out",
        [ROOM_RESIDENT] = "its resident sets added up, as the scheduler may count them",
    };
    const struct record *record = advice->record;
    struct runtime runtime = runtime_of(record);
    if (advice->need.room == ROOM_HEAP)
        phrase_add(line, "%s the heap of %s that %s may fill; %s changes that.", lead,
                   size_phrase(record->runtime_heap_bytes).text, runtime.title, runtime.flag);
    else
        phrase_add(line, "%s %s.", lead, rooms[advice->need.room]);
}

/* Whether the request is the smallest that is ever suggested, and half of it would have done. */
static bool is_at_floor(const struct advice *advice)
{
    return advice->request_bytes == request_round(0, request_shares(advice->record)) &&
           percent_of(advice->need.peak_bytes, 100 + advice->margin_percent) <
               advice->request_bytes / 2;
}

static void tell_peak(struct phrase *line, const struct advice *advice)
{
    const struct record *record = advice->record;
    int64_t allowance_bytes = record_allowance_bytes(record);
    if (advice->sizing == SIZING_OK && advice->request_bytes < allowance_bytes)
        phrase_add(line, "The request was about right. ");
    tell_request(line, advice);
    bool kept = advice->request_bytes == allowance_bytes;
    if (advice->basis == BASIS_ROOM && !kept && !advice->capped)
        tell_room(line, advice, ", which leaves room for");
    else if (kept && part_is_notable(advice->need.room_bytes - advice->need.peak_bytes,
                                     advice->need.peak_bytes))
        tell_room(line, advice, ": it needs room for");
    else if (kept || advice->capped)
        phrase_add(line, ".");
    else if (is_at_floor(advice))
        phrase_add(line, ": with less, a job may not start.");
    else
        phrase_add(line, ": the %speak%s plus %" PRId64 "%%, rounded up.",
                   advice->finished_count > 1 ? "highest " : "",
                   record->state == STATE_RUNNING ? " so far" : "", advice->margin_percent);
    if (advice->sizing == SIZING_OVERSIZED && allowance_bytes > advice->request_bytes)
        phrase_add(line, " That frees %s%s, and smaller jobs start sooner.",
                   size_phrase(allowance_bytes - advice->request_bytes).text,
                   record->node_count > 1 ? " on each node" : "");
    else if (advice->sizing == SIZING_OVER_REQUEST)
        phrase_add(line, " A job above its request can be removed, or run the node out of memory.");

    /* A run that stopped early can show that its request is too low, but not what is enough. */
    enum hold hold = holds_first(advice->holds);
    if (advice->holds && !holds_lasting(HOLD_BIT(hold)) && hold != HOLD_RUNNING &&
        hold != HOLD_OUTCOME)
        tell_hold(line, advice);
}

static void tell_limit_kill(struct phrase *line, const struct advice *advice)
{
    const struct record *record = advice->record;
    if (advice->verdict == VERDICT_OOM_UNKNOWN)
        phrase_add(line, "The job was close to its limit, which is the likely cause. ");
    tell_request(line, advice);
    if (record->end_cause == END_MEMORY_POLLING)
        phrase_add(line, ". The scheduler measures memory itself, and may count shared pages once "
                         "for each process.");
    else
        phrase_add(line, ". The true need is unknown: %s.",
                   record->growth_bytes_per_min > 0
                       ? "the job was still growing, so its peak is only a floor"
                   : known(record->peak_needed_bytes) ? "the peak before a kill is only a floor"
                                                      : "it was more than the limit");
    if (record->runtime_heap_bytes > record_allowance_bytes(record) / 2)
        phrase_add(line, " %s may fill a heap of %s, and needs room beside it; %s changes that.",
                   runtime_of(record).title, size_phrase(record->runtime_heap_bytes).text,
                   runtime_of(record).flag);
    LIST_EACH (kill, &record->oom_kills) {
        if (!kill_was_dirty(record, kill))
            continue;
        phrase_add(line, " It wrote faster than the storage took the data, which counts against "
                         "the limit until then: syncing as it writes, or direct I/O, would lower "
                         "its need.");
        break;
    }
}

static void tell_starved(struct phrase *line, const struct advice *advice)
{
    static const char *const reasons[] = {
        [STARVED_NOT] = "its limit held it back",
        [STARVED_THRASHING] = "its files never fitted",
        [STARVED_THROTTLED] = "it was throttled, so its peak is only a floor",
        [STARVED_SWAPPING] = "it swapped against its limit, so its peak may have been yet to come",
    };
    tell_request(line, advice);
    if (advice->record->starvation == STARVED_SWAPPING &&
        record_outcome(advice->ending) == OUTCOME_COMPLETED)
        phrase_add(line, ", so that it need not swap.");
    else
        phrase_add(line, ". The true need is unknown: %s.", reasons[advice->record->starvation]);
}

static void tell_basis(struct phrase *line, const struct advice *advice)
{
    switch (advice->basis) {
    case BASIS_NOTHING:
        phrase_add(line, "No request can be suggested.");
        tell_hold(line, advice);
        break;
    case BASIS_PEAK:
    case BASIS_ROOM:
        tell_peak(line, advice);
        break;
    case BASIS_HELD:
    case BASIS_NEWER:
        tell_request(line, advice);
        phrase_add(line, ".");
        tell_hold(line, advice);
        break;
    case BASIS_GROWING:
        phrase_add(line, "Unless it stops growing, it will be killed: save its work if you can. ");
        tell_request(line, advice);
        phrase_add(line, ", or look for a leak. The true need is unknown.");
        break;
    case BASIS_STARVED:
        tell_starved(line, advice);
        break;
    case BASIS_LIMIT_KILL:
        tell_limit_kill(line, advice);
        break;
    case BASIS_UNREAD_LIMIT:
        phrase_add(line, "Ask for more than it had. Its limit was not seen, so no figure can be "
                         "suggested.");
        break;
    case BASIS_PART_KILL:
        tell_part(line, advice);
        break;
    case BASIS_EARLIER:
        phrase_add(line,
                   "Go back to %s. It needed more than any run that finished, and how much more "
                   "is unknown.",
                   request_text(advice, advice->request_bytes).text);
        break;
    case BASIS_NODE_TOO_SMALL:
        phrase_add(line,
                   "This node cannot give more than %s. Next time use a larger node, or spread the "
                   "work over more nodes.",
                   size_phrase(record_node_bytes(advice->record)).text);
        break;
    }
}

void phrase_advice(struct phrase *phrase, const struct advice *advice)
{
    const struct record *record = advice->record;
    bool from_need = advice->basis == BASIS_NOTHING || advice->basis == BASIS_PEAK ||
                     advice->basis == BASIS_ROOM || advice->basis == BASIS_HELD;
    if (from_need && verdict_is_outside(advice->verdict) && record->oom_kill_count > 0 &&
        holds_first(advice->holds) == HOLD_KILLED)
        tell_outside_kill(phrase, advice);
    else
        tell_basis(phrase, advice);
    if (record_shmem_heavy(record))
        phrase_add(phrase, " Files in /dev/shm and tmpfs count as the job's memory until they are "
                           "deleted; keeping them on a disk would lower its need.");
}
