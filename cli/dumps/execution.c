#include "cli/dumps/execution.h"

#include <string.h>
#include <unistd.h>

#include "cli/base/numbers.h"
#include "cli/command.h"
#include "cli/dumps/snapshot.h"
#include "lib/advice/evidence.h"
#include "lib/advice/gpus.h"
#include "lib/base/text.h"
#include "lib/record/record_json.h"
#include "lib/sched/scheduler.h"

void execution_add_node(struct execution *execution, const struct dump *dump)
{
    const struct record *record = &dump->record;
    if (!execution->nodes.count)
        execution->start_ms = record->start_ms;
    *MUST_ADD(&execution->nodes) = *dump;
    execution->end_ms = max_of(execution->end_ms, record_last_seen_ms(record));
    execution->node_count =
        max_of(max_of(execution->node_count, record->node_count), (int64_t)execution->nodes.count);
}

struct execution execution_of_record(struct record *record)
{
    struct execution execution = {0};
    execution_add_node(&execution, &(struct dump){.record = *record});
    record_init(record);
    return execution;
}

static int compare_newest_first(const void *left, const void *right)
{
    const struct execution *a = left, *b = right;
    return compare_numbers(b->start_ms, a->start_ms)
               ?: strverscmp(execution_worst(b)->job_id, execution_worst(a)->job_id);
}

void executions_sort_newest_first(execution_list *executions)
{
    LIST_SORT(executions, compare_newest_first);
}

void execution_free(struct execution *execution)
{
    if (execution->borrowed)
        return;
    dump_list_free(&execution->nodes);
    json_decref(execution->unfamiliar);
    execution->unfamiliar = NULL;
}

void execution_list_free(execution_list *executions)
{
    LIST_EACH (execution, executions)
        execution_free(execution);
    list_free(executions);
}

bool execution_is_own(const struct execution *execution)
{
    uid_t own = geteuid();
    return own != 0 && execution_worst(execution)->uid == own;
}

void execution_refs_prefer_own(execution_refs *refs)
{
    size_t count = 0;
    LIST_EACH (ref, refs)
        if (execution_is_own(*ref))
            refs->items[count++] = *ref;
    refs->count = count ?: refs->count;
}

static int compare_jobs(const void *left, const void *right)
{
    return records_compare_jobs(execution_worst(*(struct execution *const *)left),
                                execution_worst(*(struct execution *const *)right));
}

void execution_refs_sort_by_job(execution_refs *refs)
{
    LIST_SORT(refs, compare_jobs);
}

void execution_refs_check_array(const execution_refs *refs, const char *array_id,
                                int64_t seen_count)
{
    /* One lost dump must not leave a large array without advice. */
    enum { TASKS_PER_MISSING_ONE = 20 };
    AUTO_LIST execution_refs tasks = {0};
    LIST_EACH (ref, refs)
        if (text_equal(execution_worst(*ref)->array_job_id, array_id))
            *MUST_ADD(&tasks) = *ref;
    execution_refs_sort_by_job(&tasks);
    int64_t count = 0, size = UNKNOWN;
    LIST_EACH (task, &tasks) {
        count += task == tasks.items || compare_jobs(task - 1, task) != 0;
        size = max_of(size, execution_worst(*task)->array_size);
    }
    count = max_of(count, seen_count);
    LIST_EACH (task, &tasks)
        (*task)->tasks_missing = size > 0 ? size - count > size / TASKS_PER_MISSING_ONE
                                          : count == 1 && scheduler_is_task(execution_worst(*task));
}

enum id_match execution_match_id(const struct execution *execution, const char *id)
{
    enum id_match best = ID_NO_MATCH;
    LIST_EACH (node, &execution->nodes) {
        enum id_match match = record_match_id(&node->record, id);
        best = match > best ? match : best;
    }
    return best;
}

const struct record *execution_ending(const struct execution *execution)
{
    const struct record *ending = execution_worst(execution);
    LIST_EACH (node, &execution->nodes)
        if (record_tells_ending(&node->record, ending))
            ending = &node->record;
    return ending;
}

bool execution_is_running(const struct execution *execution)
{
    const struct record *ending = execution_ending(execution), *worst = execution_worst(execution);
    return (ending->state == STATE_RUNNING && !record_is_overdue(ending)) ||
           (worst->state == STATE_RUNNING && !record_is_overdue(worst));
}

bool execution_times_in_doubt(const struct execution *execution)
{
    const struct record *ending = execution_ending(execution);
    if (execution->nodes.count == 1 || execution_is_running(execution) ||
        (record_ran_script(ending) && !record_was_never_seen(ending)))
        return false;
    LIST_EACH (node, &execution->nodes)
        if (record_was_never_seen(&node->record))
            return true;
    return false;
}

struct advice execution_advice(const struct execution *execution)
{
    struct in_view in_view = {.all_nodes = execution->node_count == (int64_t)execution->nodes.count,
                              .tasks_missing = execution->tasks_missing};
    const struct record *ending = execution_ending(execution);
    struct advice whole = advice_for_node(execution_worst(execution), ending, in_view);
    for (size_t i = 1; i < execution->nodes.count; i++) {
        struct advice node = advice_for_node(&execution->nodes.items[i].record, ending, in_view);
        advice_add_node(&whole, &node);
    }
    return whole;
}

int64_t execution_left_behind_bytes(const struct execution *execution)
{
    int64_t bytes = 0, seen_count = 0;
    LIST_EACH (node, &execution->nodes) {
        bytes = min_of(bytes + or_zero(node->record.left_behind_bytes), NUMBER_MAX);
        seen_count += known(node->record.left_behind_bytes);
    }
    return bytes || seen_count >= execution->node_count ? bytes : UNKNOWN;
}

/* The worst node for host memory need not be the one that held most on a GPU, or have one. A node
 * with no figure may have held most, so it comes first. */
static void take_gpus(struct record *whole, const struct execution *execution)
{
    LIST_EACH (node, &execution->nodes) {
        const struct record *record = &node->record;
        int64_t bytes = record_gpu_peak_bytes(record), most_bytes = record_gpu_peak_bytes(whole);
        if (record->gpus.count &&
            (!whole->gpus.count || (known(most_bytes) && (!known(bytes) || bytes > most_bytes))))
            whole->gpus = record->gpus;
        whole->gpu_unobserved_ms = max_of(whole->gpu_unobserved_ms, record->gpu_unobserved_ms);
    }
}

/* The worst node's record, with the outcome, judgement and leftovers of the whole. */
static struct record judged_record(const struct execution *execution)
{
    struct record record = *execution_worst(execution);
    const struct record *ending = execution_ending(execution);
    record.outcome = record_outcome(ending);
    record.exit_code = ending->exit_code;
    record.end_cause = ending->end_cause ?: record.end_cause;
    if (execution->nodes.count > 1)
        record.left_behind_bytes = execution_left_behind_bytes(execution);
    record.unfamiliar = execution->unfamiliar ?: record.unfamiliar;

    /* The daemon has just judged its own records, and had their lists. A dump may be older than
     * today's rules, and so is a daemon that gives an ended run no outcome. */
    bool has_no_outcome = ending->state == STATE_ENDED && ending->outcome == OUTCOME_NONE;
    bool outdated =
        (execution->nodes.items->path || has_no_outcome) && !record_lost_its_kills(&record);
    if (execution->nodes.count > 1 || outdated || execution->tasks_missing) {
        struct advice advice = execution_advice(execution);
        record.verdict = advice.verdict;
        record.sizing = advice.sizing;
        record.suggested_request_bytes = advice.request_bytes;
    }
    return record;
}

struct record execution_record(const struct execution *execution)
{
    struct record record = judged_record(execution);
    take_gpus(&record, execution);
    if (execution->nodes.count == 1)
        return record;
    /* The worst node may have run one short step of a long job, or have missed it. */
    record.start_ms = execution->start_ms;
    record.end_ms = known(record.end_ms) ? execution->end_ms : UNKNOWN;
    record.times_are_merged = true;
    record.times_in_doubt = execution_times_in_doubt(execution);
    /* Only the loss of the script's node hides the job's end. */
    const struct record *ending = execution_ending(execution);
    if (record.end_cause == END_NODE_DOWN)
        record.last_sample_ms =
            ending->end_cause == END_NODE_DOWN ? ending->last_sample_ms : execution->end_ms;
    return record;
}

json_t *execution_to_json(const struct execution *execution, unsigned groups)
{
    /* A reader takes this for the worst node's dump, and the series beside it are that node's. So
     * it keeps that node's times and GPUs. */
    struct record whole = judged_record(execution);
    json_t *json = allocated(record_to_json(&whole, groups));
    if (execution->nodes.count > 1) {
        json_t *nodes = allocated(json_array());
        LIST_EACH (node, &execution->nodes)
            json_array_append_new(
                nodes, allocated(record_to_json(&node->record, groups & ~(unsigned)FIELDS_CURVE)));
        json_object_set_new(json, "nodes", nodes);
    }
    return json;
}
