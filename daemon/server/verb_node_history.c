/* "node_spans" and "node_events": the node's memory, kills and shortages over a window of time. */
#include "daemon/node_log.h"
#include "daemon/node_watch.h"
#include "daemon/server/answer.h"
#include "lib/base/clock.h"
#include "lib/model/curve.h"

static struct node_window window_of(const struct request *request)
{
    return (struct node_window){request->filter.since_ms, request->filter.until_ms,
                                known(request->span_count) ? request->span_count : 1};
}

static int64_t visible_uid(const struct caller *caller)
{
    return caller->sees_all ? UNKNOWN : caller->uid;
}

static json_t *check_window(struct answer *answer)
{
    struct node_window window = window_of(&answer->request);
    int64_t length_ms = window.until_ms - window.since_ms;
    if (!known(window.since_ms) || length_ms <= 0 || length_ms > NODE_MAX_WINDOW_DAYS * DAY_MS)
        return reply_error("bad_request", "until_ms must follow since_ms by at most %d days",
                           NODE_MAX_WINDOW_DAYS);
    if (window.span_count < 1 || window.span_count > min_of(NODE_MAX_SPANS, length_ms))
        return reply_error("bad_request",
                           "span_count must be from 1 to %d, and leave each span a millisecond",
                           NODE_MAX_SPANS);
    if (answer->request.after_ms >= window.span_count)
        return reply_error("bad_request", "after must be the 'next' of an earlier reply");
    return NULL;
}

static json_t *start_spans(struct answer *answer)
{
    json_t *refusal = check_window(answer);
    if (!refusal && answer->request.filter.until_ms > clock_wall_ms() + SECOND_MS)
        return reply_error("no_data", "that time is in the future");
    return refusal;
}

static int search_spans(struct store *store, const struct answer *answer, struct store_found *found)
{
    struct node_window window = window_of(&answer->request);
    return store_read_node_spans(store, &window, or_zero(answer->request.after_ms),
                                 visible_uid(&answer->caller), found);
}

/* The store lacks the latest points of a run that is in memory, and all of a new one. */
static void offer_run(struct node_spans *result, struct run *run)
{
    const struct record *record = run_record(run);
    AUTO_LIST point_list curve = {0};
    sampler_copy_curve(run_sampler(run), UNKNOWN, &curve);
    LIST_EACH (span, &result->spans) {
        const struct point *point = known(span->time_ms) ? curve_at(&curve, span->time_ms) : NULL;
        if (point && (!known(record->end_ms) || span->time_ms < record->end_ms))
            node_spans_offer_run(result, record->run_id, point_resident_bytes(point));
    }
}

static int compare_oldest_first(const void *a, const void *b)
{
    int64_t first = ((const struct node_point *)a)->time_ms,
            second = ((const struct node_point *)b)->time_ms;
    return (first > second) - (first < second);
}

static json_t *join_spans(struct answer *answer)
{
    if (answer->store_result < 0)
        return reply_store_failed(answer);
    struct fold *fold = &answer->stored.fold;
    AUTO_LIST node_point_list unsaved = {0};
    if (node_log_copy_unsaved(answer->parts->node_log, &unsaved) < 0)
        return reply_ok(NULL);
    LIST_SORT(&unsaved, compare_oldest_first);
    LIST_EACH (point, &unsaved)
        fold_add(fold, point);
    fold_finish(fold);
    RUNS_EACH (run, answer->parts->runs)
        if (!run_is_unsettled(run) && caller_sees(&answer->caller, run_record(run)))
            offer_run(&fold->result, run);

    int64_t next = fold->first_index + (int64_t)fold->result.spans.count;
    return reply_ok(json_pack("{so ss so}", "node_spans",
                              fields_to_json(&node_spans_shape, &fold->result, FIELDS_SUMMARY),
                              "host", answer->parts->host->name, "next",
                              next < fold->window.span_count ? json_integer(next) : json_null()));
}

const struct verb_handler node_spans_handler = {start_spans, search_spans, join_spans};

static int search_events(struct store *store, const struct answer *answer,
                         struct store_found *found)
{
    struct node_window window = window_of(&answer->request);
    struct node_tally_view view = {visible_uid(&answer->caller), answer->caller.is_admin};
    return store_read_node_events(store, &window, view, found);
}

static json_t *join_events(struct answer *answer)
{
    if (answer->store_result < 0)
        return reply_store_failed(answer);
    const struct parts *parts = answer->parts;
    struct node_tally *tally = &answer->stored.tally;
    const struct node_news *unsaved = node_watch_unsaved(parts->node_watch);
    LIST_EACH (kill, &unsaved->kills)
        node_tally_add_kill(tally, kill);
    LIST_EACH (shortage, &unsaved->shortages)
        node_tally_add_shortage(tally, shortage);
    node_tally_doubt(tally, unsaved->lost_until_ms);
    RUNS_EACH (run, parts->runs)
        if (!run_is_unsettled(run))
            node_tally_add_record(tally, sampler_summarize(run_sampler(run)));
    /* Until then, the runs of an earlier daemon and the log's old lines are not in memory. */
    if (!runs_are_loaded(parts->runs) || runs_log(parts->runs) == LOG_AWAITED)
        node_tally_doubt(tally, clock_wall_ms());
    tally->result.kernel_log = runs_log(parts->runs) != LOG_ABSENT;
    if (!tally->result.kernel_log && !tally->result.outside_kill_count)
        tally->result.outside_kill_count = UNKNOWN;
    return reply_ok(tally->failed ? NULL
                                  : json_pack("{so}", "node_events",
                                              fields_to_json(&node_events_shape, &tally->result,
                                                             FIELDS_SUMMARY)));
}

const struct verb_handler node_events_handler = {check_window, search_events, join_events};
