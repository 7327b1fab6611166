/* "node": the node and its jobs, now or at a past moment. */
#include "daemon/inputs/gpus.h"
#include "daemon/node_log.h"
#include "daemon/server/answer.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/model/curve.h"

static void add_to(int64_t *sum, int64_t value)
{
    if (known(value))
        *sum = min_of(or_zero(*sum) + value, NUMBER_MAX);
}

static void add_job(const struct answer *answer, struct node_state *node,
                    const struct record *record, const struct point *point)
{
    node->job_count++;
    node->unlimited_job_count += !known(point->limit_bytes);
    add_to(&node->needed_bytes, point->needed_bytes);
    add_to(&node->cache_bytes, point->cache_bytes);
    add_to(&node->limit_bytes, point->limit_bytes);
    add_to(&node->requested_bytes, record->requested_bytes);
    if (!caller_sees(&answer->caller, record)) {
        node->other_job_count++;
        add_to(&node->other_needed_bytes, point->needed_bytes);
        add_to(&node->other_cache_bytes, point->cache_bytes);
        add_to(&node->other_limit_bytes, point->limit_bytes);
        add_to(&node->other_requested_bytes, record->requested_bytes);
        return;
    }
    struct node_job *job = LIST_ADD(&node->jobs);
    if (!job)
        return;
    *job = (struct node_job){.uid = record->uid,
                             .needed_bytes = point->needed_bytes,
                             .cache_bytes = point->cache_bytes,
                             .limit_bytes = point->limit_bytes,
                             .requested_bytes = record->requested_bytes};
    TEXT_SET(job->scheduler, record->scheduler);
    TEXT_SET(job->job_id, record->job_id);
    TEXT_SET(job->name, record->name);
}

static struct node_state new_state(const struct answer *answer, const struct node_point *point,
                                   int64_t time_ms)
{
    struct node_state node;
    fields_init(&node_state_shape, &node);
    TEXT_SET(node.host, answer->parts->host->name);
    node.time_ms = time_ms;
    node.total_bytes = point->total_bytes;
    node.available_bytes = point->available_bytes;
    node.swap_total_bytes = point->swap_total_bytes;
    node.swap_free_bytes = point->swap_free_bytes;
    node.cap_bytes = point->cap_bytes;
    node.job_count = node.unlimited_job_count = node.other_job_count = 0;
    return node;
}

static int compare_largest_first(const void *a, const void *b)
{
    int64_t first = ((const struct node_job *)a)->needed_bytes,
            second = ((const struct node_job *)b)->needed_bytes;
    return (first < second) - (first > second);
}

static json_t *reply_with(struct node_state *node)
{
    if (!node->job_count)
        node->needed_bytes = node->cache_bytes = node->limit_bytes = node->requested_bytes = 0;
    if (!node->other_job_count)
        node->other_needed_bytes = node->other_cache_bytes = node->other_limit_bytes =
            node->other_requested_bytes = 0;
    LIST_SORT(&node->jobs, compare_largest_first);
    if (node->jobs.count > PROTOCOL_MAX_NODE_JOBS)
        node->jobs.count = PROTOCOL_MAX_NODE_JOBS;
    json_t *json = fields_to_json(&node_state_shape, node, FIELDS_SUMMARY);
    fields_free(&node_state_shape, node);
    return reply_ok(json_pack("{so}", "node", json));
}

static json_t *start(struct answer *answer)
{
    const struct parts *parts = answer->parts;
    int64_t at_ms = answer->request.at_ms;
    if (at_ms > clock_wall_ms() + SECOND_MS)
        return reply_error("no_data", "that time is in the future");
    if (known(at_ms))
        return NULL;
    /* A node with no jobs is sampled seldom. */
    if (!places_running_count(parts->places))
        node_log_sample(parts->node_log, UNKNOWN, 0);
    const struct node_point *latest = node_log_latest(parts->node_log);
    struct node_state node = new_state(answer, latest, latest->time_ms);
    gpus_describe_node(parts->gpus, &node);
    int64_t shmem_bytes = proc_read_shmem_bytes(parts->host->proc_fd), jobs_shmem_bytes = 0;
    RUNS_EACH (run, answer->parts->runs)
        if (run_is_sampled(run)) {
            struct point point = sampler_point(run_sampler(run), node.time_ms);
            add_job(answer, &node, run_record(run), &point);
            add_to(&jobs_shmem_bytes, point.shmem_bytes);
        }
    if (known(shmem_bytes))
        node.outside_shmem_bytes = max_of(shmem_bytes - jobs_shmem_bytes, 0);
    return reply_with(&node);
}

static int search(struct store *store, const struct answer *answer, struct store_found *found)
{
    return store_read_moment(store, answer->request.at_ms, found);
}

static void add_job_at(const struct answer *answer, struct node_state *node,
                       const struct record *record, const point_list *curve)
{
    int64_t at_ms = answer->request.at_ms;
    if (record->start_ms > at_ms || (known(record->end_ms) && record->end_ms <= at_ms))
        return;
    const struct point *point = curve_at(curve, at_ms);
    LIST_EACH (gap, &record->gaps)
        if (at_ms > gap->start_ms && at_ms < gap->end_ms)
            point = NULL;
    struct point unknown;
    point_init(&unknown);
    unknown.limit_bytes = record->limit_bytes;
    add_job(answer, node, record, point ? point : &unknown);
}

static json_t *join(struct answer *answer)
{
    if (answer->store_result < 0)
        return reply_store_failed(answer);
    const struct parts *parts = answer->parts;
    int64_t at_ms = answer->request.at_ms;
    struct node_point point = answer->stored.node;
    LIST_EACH (queued, node_log_unsaved(parts->node_log))
        if (queued->time_ms <= at_ms && queued->time_ms > point.time_ms)
            point = *queued;
    if (!known(point.time_ms) || !known(point.total_bytes) ||
        at_ms - point.time_ms > NODE_POINT_LIFE_MS)
        return reply_error("no_data",
                           "%s was not observed at that time, or its history has expired",
                           answer->parts->host->name);

    struct node_state node = new_state(answer, &point, at_ms);
    LIST_EACH (record, &answer->stored.records) {
        struct run *run = runs_find(answer->parts->runs, record->run_id);
        if (run)
            sampler_copy_curve(run_sampler(run), UNKNOWN, &record->curve);
        add_job_at(answer, &node, run ? run_record(run) : record, &record->curve);
    }
    RUNS_EACH (run, answer->parts->runs) {
        bool stored = run_is_unsettled(run);
        LIST_EACH (record, &answer->stored.records)
            stored |= record->run_id == run_record(run)->run_id;
        point_list curve = {0};
        if (!stored && sampler_copy_curve(run_sampler(run), UNKNOWN, &curve) == 0)
            add_job_at(answer, &node, run_record(run), &curve);
        list_free(&curve);
    }
    return reply_add_skipped(reply_with(&node), answer, NULL);
}

const struct verb_handler node_handler = {start, search, join};
