#include "cli/dumps/merge.h"

#include <string.h>
#include <unistd.h>

#include "cli/base/numbers.h"
#include "cli/command.h"
#include "cli/dumps/snapshot.h"
#include "lib/advice/evidence.h"
#include "lib/advice/gpus.h"
#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/record/record_json.h"
#include "lib/sched/scheduler.h"

/* How long after the others a node may start and still be part of their execution. A node that
 * holds no step has no cgroup, so where the restart count ties it to them it can be very late.
 * Otherwise this only allows for clocks that differ. */
#define LATE_NODE_MS (7 * DAY_MS)
#define CLOCK_SKEW_MS (5 * SECOND_MS)

/* Executions with one id and owner run side by side only on different clusters. */
enum { MOST_OVERLAPPING = 16 };

/* By job and start. Copies of one run end up side by side, the best first. */
static int compare_dumps(const void *left, const void *right)
{
    const struct dump *x = left, *y = right;
    const struct record *a = &x->record, *b = &y->record;
    return records_compare_jobs(a, b) ?: compare_numbers(a->start_ms, b->start_ms) ?: strcmp(a->host, b->host) ?: compare_numbers(a->state, b->state) ?: compare_numbers(record_last_seen_ms(b), record_last_seen_ms(a)) ?: compare_numbers(y->curve_bytes, x->curve_bytes);
}

static int compare_worst_first(const void *left, const void *right)
{
    return records_compare_worst_first(&((const struct dump *)left)->record,
                                       &((const struct dump *)right)->record);
}

/* What a node that joins an execution must agree with, so that it need not be held against each of
 * thousands. All nodes with a cluster have the same, and so have all with a restart count. */
struct gathering {
    size_t with_cluster, with_restarts; /* the index of such a node, if there is one */
    json_t *hosts;                      /* a set; NULL until a second node joins */
};

static bool belongs(const struct execution *execution, const struct gathering *gathering,
                    const struct record *record)
{
    const struct record *counting = &execution->nodes.items[gathering->with_restarts].record;
    if (json_object_get(gathering->hosts, record->host) ||
        !records_could_be_peers(counting, record) ||
        !records_could_be_peers(&execution->nodes.items[gathering->with_cluster].record, record))
        return false;
    bool expected = records_count_restarts(counting, record) &&
                    execution->node_count > (int64_t)execution->nodes.count;
    return record->start_ms <= execution->end_ms + (expected ? LATE_NODE_MS : CLOCK_SKEW_MS);
}

/* Notes the node that has just joined others. */
static void gather(const struct execution *execution, struct gathering *gathering)
{
    size_t last = execution->nodes.count - 1;
    const struct record *record = &execution->nodes.items[last].record;
    if (!gathering->hosts) {
        gathering->hosts = allocated(json_object());
        json_object_set_new_nocheck(gathering->hosts, execution->nodes.items->record.host,
                                    json_null());
    }
    if (json_object_set_new_nocheck(gathering->hosts, record->host, json_null()) < 0)
        fail_out_of_memory();
    gathering->with_cluster = *record->cluster ? last : gathering->with_cluster;
    gathering->with_restarts = known(record->restart_count) ? last : gathering->with_restarts;
}

static void add_node(struct execution *execution, const struct dump *dump)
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
    add_node(&execution, &(struct dump){.record = *record});
    record_init(record);
    return execution;
}

/* A node joins the latest of a job's executions, or an earlier one that was still running. Returns
 * the index, which is `count` if it joins none. */
static size_t find_home(const struct execution *executions, const struct gathering *gatherings,
                        size_t count, const struct record *record)
{
    for (size_t i = count; i && count - i < MOST_OVERLAPPING; i--)
        if ((i == count || record->start_ms <= executions[i - 1].end_ms) &&
            belongs(&executions[i - 1], &gatherings[i - 1], record))
            return i - 1;
    return count;
}

/* The worst node's unfamiliar fields, with a later release's words for the whole job: the outcome
 * of the node that ran the script, and a verdict or sizing from any node. */
static json_t *merge_unfamiliar(const struct execution *execution)
{
    json_t *merged = allocated(json_object());
    json_object_update(merged, execution_worst(execution)->unfamiliar);
    json_object_del(merged, "outcome");
    json_object_set(merged, "outcome",
                    json_object_get(execution_ending(execution)->unfamiliar, "outcome"));
    /* A kill that this release understands stays the answer. */
    if (execution_worst(execution)->oom_kill_count > 0)
        return merged;
    static const char *const keys[] = {"verdict", "sizing"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        LIST_EACH (node, &execution->nodes)
            if (!json_object_get(merged, keys[i]))
                json_object_set(merged, keys[i], json_object_get(node->record.unfamiliar, keys[i]));
    return merged;
}

/* A node that went down closes its record when it is back, which may be days after the job. Where
 * the job's end was seen, such a node counts only as far as it was sampled. */
static void settle_end(struct execution *execution)
{
    const struct record *ending = execution_ending(execution);
    if (ending->state != STATE_ENDED || ending->sample_count == 0 || record_ended_unseen(ending))
        return;
    execution->end_ms = record_last_seen_ms(ending);
    LIST_EACH (node, &execution->nodes) {
        const struct record *record = &node->record;
        bool late = record->sample_count == 0 || record_ended_unseen(record);
        execution->end_ms =
            max_of(execution->end_ms, late ? record->last_sample_ms : record_last_seen_ms(record));
    }
}

/* Merges the dumps of one job, which are in order of start. */
static void merge_job(struct dump *dumps, size_t count, execution_list *executions)
{
    size_t first = executions->count, made = 0;
    AUTO_FREE struct gathering *gatherings = allocated(calloc(count, sizeof *gatherings));
    for (size_t i = 0, kept = 0; i < count; i++) {
        const struct record *record = &dumps[i].record, *previous = &dumps[kept].record;
        if (i && record->start_ms == previous->start_ms &&
            text_equal(record->host, previous->host)) {
            dump_free(&dumps[i]);
            continue;
        }
        kept = i;
        size_t home = made ? find_home(executions->items + first, gatherings, made, record) : 0;
        if (home == made) {
            add_node(MUST_ADD(executions), &dumps[i]);
            made++;
        } else {
            add_node(&executions->items[first + home], &dumps[i]);
            gather(&executions->items[first + home], &gatherings[home]);
        }
    }
    for (size_t i = 0; i < made; i++) {
        struct execution *execution = &executions->items[first + i];
        json_decref(gatherings[i].hosts);
        LIST_SORT(&execution->nodes, compare_worst_first);
        if (execution->nodes.count > 1) {
            execution->unfamiliar = merge_unfamiliar(execution);
            settle_end(execution);
        }
    }
}

void executions_merge(dump_list *dumps, execution_list *executions)
{
    LIST_SORT(dumps, compare_dumps);
    for (size_t from = 0, to = 0; from < dumps->count; from = to) {
        to++;
        while (to < dumps->count &&
               records_compare_jobs(&dumps->items[from].record, &dumps->items[to].record) == 0)
            to++;
        merge_job(dumps->items + from, to - from, executions);
    }
    list_free(dumps);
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

void execution_refs_prefer_own(execution_refs *refs)
{
    size_t count = 0;
    uid_t own = geteuid();
    LIST_EACH (ref, refs)
        if (own != 0 && execution_worst(*ref)->uid == own)
            refs->items[count++] = *ref;
    refs->count = count ?: refs->count;
}

static int compare_jobs(const void *left, const void *right)
{
    return records_compare_jobs(execution_worst(*(struct execution *const *)left),
                                execution_worst(*(struct execution *const *)right));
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
    LIST_SORT(&tasks, compare_jobs);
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

struct record execution_record(const struct execution *execution)
{
    struct record record = *execution_worst(execution);
    const struct record *ending = execution_ending(execution);
    record.outcome = record_outcome(ending);
    record.exit_code = ending->exit_code;
    record.end_cause = ending->end_cause ?: record.end_cause;
    if (execution->nodes.count > 1) {
        record.left_behind_bytes = execution_left_behind_bytes(execution);
        /* The worst node may have run one short step of a long job. */
        record.start_ms = execution->start_ms;
        record.end_ms = known(record.end_ms) ? execution->end_ms : UNKNOWN;
        /* Only the loss of the script's node hides the job's end. */
        if (record.end_cause == END_NODE_DOWN)
            record.last_sample_ms =
                ending->end_cause == END_NODE_DOWN ? ending->last_sample_ms : execution->end_ms;
    }
    take_gpus(&record, execution);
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

json_t *execution_to_json(const struct execution *execution, unsigned groups)
{
    struct record whole = execution_record(execution);
    /* A reader takes this for the worst node's dump, and the series beside it are that node's. */
    whole.start_ms = execution_worst(execution)->start_ms;
    whole.end_ms = execution_worst(execution)->end_ms;
    whole.last_sample_ms = execution_worst(execution)->last_sample_ms;
    whole.gpus = execution_worst(execution)->gpus;
    whole.gpu_unobserved_ms = execution_worst(execution)->gpu_unobserved_ms;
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
