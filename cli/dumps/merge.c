#include "cli/dumps/merge.h"

#include <string.h>

#include "cli/base/numbers.h"
#include "cli/command.h"
#include "lib/advice/evidence.h"
#include "lib/base/cleanup.h"
#include "lib/base/text.h"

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
    int order = records_compare_jobs(a, b);
    order = order ?: compare_numbers(a->start_ms, b->start_ms);
    order = order ?: strcmp(a->host, b->host);
    order = order ?: compare_numbers(a->state, b->state);
    order = order ?: compare_numbers(record_last_seen_ms(b), record_last_seen_ms(a));
    return order ?: compare_numbers(y->curve_bytes, x->curve_bytes);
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

/* A node that never saw the job has only the start of its outage, which may be long before. */
static void settle_start(struct execution *execution)
{
    if (execution_times_in_doubt(execution))
        return;
    execution->start_ms = execution_ending(execution)->start_ms;
    LIST_EACH (node, &execution->nodes)
        if (!record_was_never_seen(&node->record))
            execution->start_ms = min_of(execution->start_ms, node->record.start_ms);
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
            execution_add_node(MUST_ADD(executions), &dumps[i]);
            made++;
        } else {
            execution_add_node(&executions->items[first + home], &dumps[i]);
            gather(&executions->items[first + home], &gatherings[home]);
        }
    }
    for (size_t i = 0; i < made; i++) {
        struct execution *execution = &executions->items[first + i];
        json_decref(gatherings[i].hosts);
        LIST_SORT(&execution->nodes, compare_worst_first);
        if (execution->nodes.count > 1) {
            execution->unfamiliar = merge_unfamiliar(execution);
            settle_start(execution);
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
