#include "cli/dumps/merge.h"

#include <string.h>

#include "cli/command.h"
#include "lib/base/text.h"
#include "lib/record/record_json.h"

/* How long after the others a node may start and still be part of their execution. A node that
 * holds no step has no cgroup, so where the restart count ties it to them it can be very late.
 * Otherwise this only allows for clocks that differ. */
#define LATE_NODE_MS (7 * DAY_MS)
#define CLOCK_SKEW_MS (5 * SECOND_MS)

/* Executions with one id and owner run side by side only on different clusters. */
enum { MOST_OVERLAPPING = 16 };

static int compare_numbers(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int64_t last_seen_ms(const struct record *record)
{
    return record->start_ms + or_zero(record_duration_ms(record));
}

static int compare_jobs(const struct record *a, const struct record *b)
{
    int order = strcmp(a->job_id, b->job_id);
    order = order ? order : strcmp(a->scheduler, b->scheduler);
    return order ? order : compare_numbers(a->uid, b->uid);
}

bool records_of_one_job(const struct record *a, const struct record *b)
{
    return compare_jobs(a, b) == 0 &&
           (!*a->cluster || !*b->cluster || text_equal(a->cluster, b->cluster));
}

/* By job and start. Copies of one run end up side by side, the best first. */
static int compare_dumps(const void *left, const void *right)
{
    const struct dump *x = left, *y = right;
    const struct record *a = &x->record, *b = &y->record;
    int order = compare_jobs(a, b);
    order = order ? order : compare_numbers(a->start_ms, b->start_ms);
    order = order ? order : strcmp(a->host, b->host);
    order = order ? order : compare_numbers(a->state, b->state);
    order = order ? order : compare_numbers(last_seen_ms(b), last_seen_ms(a));
    return order ? order : compare_numbers(y->curve_bytes, x->curve_bytes);
}

static int64_t first_kill_ms(const struct record *record)
{
    if (record->oom_kills.count && known(record->oom_kills.items->time_ms))
        return record->oom_kills.items->time_ms;
    return record->oom_kills.count || record->oom_kill_count > 0 ? NUMBER_MAX : INT64_MAX;
}

static double pressure(const struct record *record)
{
    int64_t room_bytes =
        known(record->limit_bytes) ? record->limit_bytes : record->node_total_bytes;
    return (double)record->peak_needed_bytes / (double)(room_bytes > 0 ? room_bytes : NUMBER_MAX);
}

static int compare_records(const struct record *a, const struct record *b)
{
    int order = compare_numbers(first_kill_ms(a), first_kill_ms(b));
    order = order ? order : (pressure(a) < pressure(b)) - (pressure(a) > pressure(b));
    return order ? order : strverscmp(a->host, b->host);
}

static int compare_worst_first(const void *left, const void *right)
{
    return compare_records(&((const struct dump *)left)->record,
                           &((const struct dump *)right)->record);
}

static bool both_count_restarts(const struct record *a, const struct record *b)
{
    return known(a->restart_count) && known(b->restart_count);
}

/* Whether nothing but their times could keep these two from being nodes of one execution. */
static bool could_be_peers(const struct record *a, const struct record *b)
{
    return a->node_count != 1 && b->node_count != 1 && !text_equal(a->scheduler, "run") &&
           !text_equal(a->host, b->host) && records_of_one_job(a, b) &&
           (!both_count_restarts(a, b) || a->restart_count == b->restart_count);
}

bool record_outranks(const struct record *a, const struct record *b)
{
    return could_be_peers(a, b) && a->start_ms < last_seen_ms(b) && b->start_ms < last_seen_ms(a) &&
           compare_records(a, b) < 0;
}

static bool belongs(const struct execution *execution, const struct record *record)
{
    bool counted = false;
    LIST_EACH (node, &execution->nodes) {
        if (!could_be_peers(&node->record, record))
            return false;
        counted |= both_count_restarts(&node->record, record);
    }
    bool expected = counted && execution->node_count > (int64_t)execution->nodes.count;
    return record->start_ms <= execution->end_ms + (expected ? LATE_NODE_MS : CLOCK_SKEW_MS);
}

static void add_node(struct execution *execution, const struct dump *dump)
{
    const struct record *record = &dump->record;
    if (!execution->nodes.count)
        execution->start_ms = record->start_ms;
    *(struct dump *)allocated(LIST_ADD(&execution->nodes)) = *dump;
    execution->end_ms = max_of(execution->end_ms, last_seen_ms(record));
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

/* A node joins the latest execution from `first` on, or an earlier one that was still running. */
static struct execution *find_home(const execution_list *executions, size_t first,
                                   const struct record *record)
{
    size_t count = executions->count;
    for (size_t i = count; executions->items && i > first && count - i < MOST_OVERLAPPING; i--) {
        struct execution *candidate = &executions->items[i - 1];
        if ((i == count || record->start_ms <= candidate->end_ms) && belongs(candidate, record))
            return candidate;
    }
    return NULL;
}

/* Merges the dumps of one job, which are in order of start. */
static void merge_job(struct dump *dumps, size_t count, execution_list *executions)
{
    size_t first = executions->count;
    for (size_t i = 0, kept = 0; i < count; i++) {
        const struct record *record = &dumps[i].record, *previous = &dumps[kept].record;
        if (i && record->start_ms == previous->start_ms &&
            text_equal(record->host, previous->host)) {
            dump_free(&dumps[i]);
            continue;
        }
        kept = i;
        struct execution *home = find_home(executions, first, record);
        add_node(home ? home : allocated(LIST_ADD(executions)), &dumps[i]);
    }
    for (size_t i = first; i < executions->count; i++)
        LIST_SORT(&executions->items[i].nodes, compare_worst_first);
}

void executions_merge(dump_list *dumps, execution_list *executions)
{
    LIST_SORT(dumps, compare_dumps);
    for (size_t from = 0, to = 0; from < dumps->count; from = to) {
        while (to < dumps->count &&
               compare_jobs(&dumps->items[from].record, &dumps->items[to].record) == 0)
            to++;
        merge_job(dumps->items + from, to - from, executions);
    }
    list_free(dumps);
}

static int compare_newest_first(const void *left, const void *right)
{
    const struct execution *a = left, *b = right;
    int order = compare_numbers(b->start_ms, a->start_ms);
    return order ? order : strverscmp(execution_worst(b)->job_id, execution_worst(a)->job_id);
}

void executions_sort_newest_first(execution_list *executions)
{
    LIST_SORT(executions, compare_newest_first);
}

void execution_free(struct execution *execution)
{
    dump_list_free(&execution->nodes);
}

void execution_list_free(execution_list *executions)
{
    LIST_EACH (execution, executions)
        execution_free(execution);
    list_free(executions);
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

struct advice execution_advice(const struct execution *execution)
{
    bool all_nodes = execution->node_count == (int64_t)execution->nodes.count;
    struct advice whole = advice_for(execution_worst(execution), all_nodes);
    for (size_t i = 1; i < execution->nodes.count; i++) {
        struct advice node = advice_for(&execution->nodes.items[i].record, all_nodes);
        advice_add_node(&whole, &node);
    }
    return whole;
}

struct record execution_record(const struct execution *execution)
{
    struct record record = *execution_worst(execution);
    if (execution->nodes.count > 1) {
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
