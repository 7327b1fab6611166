#include "lib/node/node_tally.h"

#include "lib/base/text.h"

static void *added(struct node_tally *tally, void *item)
{
    tally->failed |= !item;
    return item;
}

void node_tally_init(struct node_tally *tally, const struct node_window *window,
                     struct node_tally_view view)
{
    *tally = (struct node_tally){.window = *window,
                                 .view = view,
                                 .result = {.admin = view.admin,
                                            .last_node_kill_ms = UNKNOWN,
                                            .incomplete_until_ms = UNKNOWN,
                                            .shortage_count = view.admin ? 0 : UNKNOWN}};
    for (int64_t i = 0; i < window->span_count; i++)
        added(tally, LIST_ADD(&tally->result.span_kill_counts));
}

void node_tally_free(struct node_tally *tally)
{
    fields_free(&node_events_shape, &tally->result);
    list_free(&tally->run_ids);
}

static bool is_within(const struct node_tally *tally, int64_t time_ms)
{
    return time_ms >= tally->window.since_ms && time_ms < tally->window.until_ms;
}

/* A service that dies at its own limit all day must not hide the one time that the node ran out. */
static bool matters_less(const struct node_kill *a, const struct node_kill *b)
{
    if ((a->cause == CAUSE_NODE) != (b->cause == CAUSE_NODE))
        return b->cause == CAUSE_NODE;
    return a->time_ms < b->time_ms;
}

static bool is_before(const struct node_kill *a, const struct node_kill *b)
{
    return a->time_ms != b->time_ms ? a->time_ms < b->time_ms : a->log_sequence < b->log_sequence;
}

static void list_kill(struct node_tally *tally, const struct node_kill *kill)
{
    struct node_events *events = &tally->result;
    if (events->oom_kills.count == NODE_MAX_KILLS) {
        const struct node_kill *least = kill;
        LIST_EACH (listed, &events->oom_kills)
            least = matters_less(listed, least) ? listed : least;
        if (least == kill)
            return;
        LIST_REMOVE(&events->oom_kills, (size_t)(least - events->oom_kills.items));
    }
    struct node_kill *place = added(tally, LIST_ADD(&events->oom_kills));
    for (; place && place > events->oom_kills.items && is_before(kill, place - 1); place--)
        *place = place[-1];
    if (place)
        *place = *kill;
}

static void count_kill(struct node_tally *tally, const struct node_kill *kill, bool visible)
{
    struct node_events *events = &tally->result;
    if (!is_within(tally, kill->time_ms) || tally->failed)
        return;
    events->job_kill_count += kill->place == VICTIM_IN_JOB;
    events->outside_kill_count += kill->place == VICTIM_OUTSIDE;
    events->unplaced_kill_count += kill->place == VICTIM_UNPLACED;
    events->span_kill_counts.items[node_window_index(&tally->window, kill->time_ms)]++;
    if (kill->cause == CAUSE_NODE)
        events->last_node_kill_ms = max_of(events->last_node_kill_ms, kill->time_ms);
    if (visible)
        list_kill(tally, kill);
}

void node_tally_add_kill(struct node_tally *tally, const struct node_kill *kill)
{
    count_kill(tally, kill, tally->view.admin);
}

static bool is_first_time(struct node_tally *tally, int64_t run_id)
{
    LIST_EACH (id, &tally->run_ids)
        if (*id == run_id)
            return false;
    int64_t *id = added(tally, LIST_ADD(&tally->run_ids));
    if (id)
        *id = run_id;
    return id;
}

void node_tally_add_record(struct node_tally *tally, const struct record *record)
{
    if (record->oom_kill_count <= 0 || !is_first_time(tally, record->run_id))
        return;
    int64_t undated_count = record->oom_kill_count;
    LIST_EACH (kill, &record->oom_kills) {
        struct node_kill told = {.time_ms = kill->time_ms,
                                 .place = VICTIM_IN_JOB,
                                 .cause = kill_cause_of(record, kill),
                                 .pid = kill->pid,
                                 .uid = record->uid,
                                 .rss_bytes = kill->rss_bytes,
                                 .log_sequence = UNKNOWN};
        TEXT_SET(told.command, kill->command);
        TEXT_SET(told.job_id, record->job_id);
        count_kill(tally, &told, !known(tally->view.uid) || record->uid == tally->view.uid);
        undated_count -= known(kill->time_ms);
    }
    int64_t end_ms = record->start_ms + or_zero(record_duration_ms(record));
    if (undated_count <= 0 || record->start_ms >= tally->window.until_ms ||
        end_ms < tally->window.since_ms)
        return;
    int64_t *count = is_within(tally, record->start_ms) && is_within(tally, end_ms)
                         ? &tally->result.job_kill_count
                         : &tally->result.undated_kill_count;
    *count = min_of(*count + undated_count, NUMBER_MAX);
}

void node_tally_add_shortage(struct node_tally *tally, const struct shortage *shortage)
{
    struct node_events *events = &tally->result;
    if (!tally->view.admin || !is_within(tally, shortage->time_ms))
        return;
    events->shortage_count++;
    if (events->shortages.count == NODE_MAX_SHORTAGES) {
        list_free(&events->shortages.items->holders);
        LIST_REMOVE(&events->shortages, 0);
    }
    struct shortage *copy = added(tally, LIST_ADD(&events->shortages));
    tally->failed |= copy && shortage_copy(copy, shortage) < 0;
}

void node_tally_doubt(struct node_tally *tally, int64_t until_ms)
{
    if (until_ms >= tally->window.since_ms)
        tally->result.incomplete_until_ms =
            max_of(tally->result.incomplete_until_ms, min_of(until_ms, tally->window.until_ms));
}

void node_tally_skip_shortages(struct node_tally *tally, int64_t count)
{
    tally->result.shortage_count += tally->view.admin ? count : 0;
}
