#include "lib/record/node_history.h"

#include <errno.h>
#include <string.h>

#include "lib/base/text.h"

static const struct field span_fields[] = {
    NUMBER_FIELD(struct node_span, start_ms),      NUMBER_FIELD(struct node_span, end_ms),
    NUMBER_FIELD(struct node_span, unobserved_ms), NUMBER_FIELD(struct node_span, time_ms),
    NUMBER_FIELD(struct node_span, total_bytes),   NUMBER_FIELD(struct node_span, available_bytes),
    NUMBER_FIELD(struct node_span, jobs_bytes),
};
const struct shape node_span_shape = SHAPE(struct node_span, span_fields);

static const struct field run_size_fields[] = {
    NUMBER_FIELD(struct run_size, run_id),
    NUMBER_FIELD(struct run_size, bytes),
};
static const struct shape run_size_shape = SHAPE(struct run_size, run_size_fields);

static const struct field spans_fields[] = {
    LIST_FIELD(struct node_spans, spans, node_span_shape, NODE_MAX_SPANS, FIELDS_SUMMARY),
    LIST_FIELD(struct node_spans, gaps, gap_shape, NODE_MAX_GAPS, FIELDS_SUMMARY),
    LIST_FIELD(struct node_spans, largest, run_size_shape, NODE_MAX_LARGEST, FIELDS_SUMMARY),
    NUMBER_FIELD(struct node_spans, thinned_until_ms),
};
const struct shape node_spans_shape = SHAPE(struct node_spans, spans_fields);

const char *const victim_place_names[] = {
    [VICTIM_UNPLACED] = "unknown", [VICTIM_IN_JOB] = "job", [VICTIM_OUTSIDE] = "outside"};
const char *const kill_cause_names[] = {[CAUSE_UNKNOWN] = "unknown",
                                        [CAUSE_NODE] = "node",
                                        [CAUSE_NUMA] = "numa",
                                        [CAUSE_LIMIT] = "limit"};

static const struct field kill_fields[] = {
    NUMBER_FIELD(struct node_kill, time_ms),
    CHOICE_FIELD(struct node_kill, place, victim_place_names),
    CHOICE_FIELD(struct node_kill, cause, kill_cause_names),
    NUMBER_FIELD(struct node_kill, pid),
    NUMBER_FIELD(struct node_kill, uid),
    NUMBER_FIELD(struct node_kill, rss_bytes),
    TEXT_FIELD(struct node_kill, command),
    TEXT_FIELD(struct node_kill, cgroup),
    TEXT_FIELD(struct node_kill, limit_cgroup),
    TEXT_FIELD(struct node_kill, job_id),
    NUMBER_FIELD(struct node_kill, log_sequence),
};
const struct shape node_kill_shape = SHAPE(struct node_kill, kill_fields);

static const char *const holder_kinds[] = {
    [HOLDER_OTHER] = "other",   [HOLDER_CGROUP] = "cgroup",         [HOLDER_SHMEM] = "shmem",
    [HOLDER_KERNEL] = "kernel", [HOLDER_HUGE_PAGES] = "huge_pages",
};

static const struct field holder_fields[] = {
    CHOICE_FIELD(struct holder, kind, holder_kinds),
    TEXT_FIELD(struct holder, cgroup),
    NUMBER_FIELD(struct holder, held_bytes),
    NUMBER_FIELD(struct holder, shmem_bytes),
    NUMBER_FIELD(struct holder, kernel_bytes),
    TEXT_FIELD(struct holder, command),
    NUMBER_FIELD(struct holder, uid),
    NUMBER_FIELD(struct holder, process_count),
    NUMBER_FIELD(struct holder, pid),
    NUMBER_FIELD(struct holder, command_bytes),
};
static const struct shape holder_shape = SHAPE(struct holder, holder_fields);

static const struct field shortage_fields[] = {
    NUMBER_FIELD(struct shortage, time_ms),
    NUMBER_FIELD(struct shortage, total_bytes),
    NUMBER_FIELD(struct shortage, available_bytes),
    NUMBER_FIELD(struct shortage, jobs_bytes),
    NUMBER_FIELD(struct shortage, found_bytes),
    FLAG_FIELD(struct shortage, partial),
    LIST_FIELD(struct shortage, holders, holder_shape, NODE_MAX_HOLDERS, FIELDS_SUMMARY),
};
const struct shape shortage_shape = SHAPE(struct shortage, shortage_fields);

static const struct field events_fields[] = {
    FLAG_FIELD(struct node_events, admin),
    FLAG_FIELD(struct node_events, kernel_log),
    NUMBER_FIELD(struct node_events, job_kill_count),
    NUMBER_FIELD(struct node_events, outside_kill_count),
    NUMBER_FIELD(struct node_events, unplaced_kill_count),
    NUMBER_FIELD(struct node_events, undated_kill_count),
    NUMBER_FIELD(struct node_events, last_node_kill_ms),
    NUMBER_FIELD(struct node_events, incomplete_until_ms),
    LIST_FIELD(struct node_events, span_kill_counts, number_shape, NODE_MAX_SPANS, FIELDS_SUMMARY),
    LIST_FIELD(struct node_events, oom_kills, node_kill_shape, NODE_MAX_KILLS, FIELDS_SUMMARY),
    NUMBER_FIELD(struct node_events, shortage_count),
    LIST_FIELD(struct node_events, shortages, shortage_shape, NODE_MAX_SHORTAGES, FIELDS_SUMMARY),
};
const struct shape node_events_shape = SHAPE(struct node_events, events_fields);

int64_t node_window_edge_ms(const struct node_window *window, int64_t index)
{
    /* Rounding up makes this the inverse of node_window_index(). */
    int64_t length_ms = window->until_ms - window->since_ms;
    return window->since_ms + (length_ms * index + window->span_count - 1) / window->span_count;
}

int64_t node_window_index(const struct node_window *window, int64_t time_ms)
{
    return (time_ms - window->since_ms) * window->span_count /
           (window->until_ms - window->since_ms);
}

bool node_is_short(int64_t total_bytes, int64_t available_bytes)
{
    return known(available_bytes) && available_bytes < percent_of(total_bytes, NODE_SHORT_PERCENT);
}

int64_t node_outside_bytes(int64_t total_bytes, int64_t available_bytes, int64_t jobs_bytes)
{
    return known(total_bytes) && known(available_bytes) && known(jobs_bytes)
               ? max_of(total_bytes - available_bytes - jobs_bytes, 0)
               : UNKNOWN;
}

int64_t point_resident_bytes(const struct point *point)
{
    return known(point->needed_bytes) ? max_of(point->needed_bytes - or_zero(point->swap_bytes), 0)
                                      : UNKNOWN;
}

void node_spans_add_gap(struct node_spans *spans, int64_t start_ms, int64_t end_ms)
{
    struct gap *last = spans->gaps.count ? &spans->gaps.items[spans->gaps.count - 1] : NULL;
    if (last && last->end_ms >= start_ms) {
        last->end_ms = end_ms;
        return;
    }
    if (last && spans->gaps.count >= NODE_MAX_GAPS) {
        const struct gap *shortest = last;
        LIST_EACH (gap, &spans->gaps)
            if (gap->end_ms - gap->start_ms < shortest->end_ms - shortest->start_ms)
                shortest = gap;
        LIST_REMOVE(&spans->gaps, (size_t)(shortest - spans->gaps.items));
    }
    struct gap *gap = LIST_ADD(&spans->gaps);
    if (gap)
        *gap = (struct gap){start_ms, end_ms};
}

static int compare_largest_first(const void *a, const void *b)
{
    const struct run_size *first = a, *second = b;
    return order_of(second->bytes, first->bytes) ?: order_of(first->run_id, second->run_id);
}

void node_spans_offer_run(struct node_spans *spans, int64_t run_id, int64_t bytes)
{
    bool full = spans->largest.count >= NODE_MAX_LARGEST;
    struct run_size *place = full ? &spans->largest.items[spans->largest.count - 1] : NULL;
    LIST_EACH (run, &spans->largest)
        if (run->run_id == run_id)
            place = run;
    if (bytes <= (place ? place->bytes : 0) || (!place && !(place = LIST_ADD(&spans->largest))))
        return;
    *place = (struct run_size){run_id, bytes};
    LIST_SORT(&spans->largest, compare_largest_first);
}

int shortage_copy(struct shortage *copy, const struct shortage *shortage)
{
    *copy = *shortage;
    memset(&copy->holders, 0, sizeof copy->holders);
    LIST_EACH (holder, &shortage->holders) {
        struct holder *place = LIST_ADD(&copy->holders);
        if (!place)
            return -ENOMEM;
        *place = *holder;
    }
    return 0;
}

int node_news_copy(struct node_news *copy, const struct node_news *news)
{
    *copy = (struct node_news){.lost_until_ms = news->lost_until_ms};
    LIST_EACH (kill, &news->kills) {
        struct node_kill *place = LIST_ADD(&copy->kills);
        if (!place)
            return -ENOMEM;
        *place = *kill;
    }
    LIST_EACH (shortage, &news->shortages) {
        struct shortage *place = LIST_ADD(&copy->shortages);
        if (!place || shortage_copy(place, shortage) < 0)
            return -ENOMEM;
    }
    return 0;
}

void node_news_free(struct node_news *news)
{
    LIST_EACH (shortage, &news->shortages)
        list_free(&shortage->holders);
    list_free(&news->shortages);
    list_free(&news->kills);
}

enum kill_cause kill_cause_of(const struct record *record, const struct oom_kill *kill)
{
    if (kill->scope == SCOPE_UNKNOWN || kill->scope == SCOPE_NUMA)
        return kill->scope == SCOPE_NUMA ? CAUSE_NUMA : CAUSE_UNKNOWN;
    /* The node's scope with a limit is the cap on all jobs. */
    if (kill->scope != SCOPE_NODE || known(kill->limit_bytes))
        return CAUSE_LIMIT;
    /* A job's counters do not tell that cap from a full node. */
    bool may_be_cap = kill->source == KILL_FROM_COUNTERS && known(record->node_cap_bytes) &&
                      record->node_cap_bytes < record->node_total_bytes &&
                      !node_is_short(record->node_total_bytes, kill->node_available_bytes);
    return may_be_cap ? CAUSE_UNKNOWN : CAUSE_NODE;
}

const char *cgroup_unit(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

int64_t cgroup_slice_uid(const char *path)
{
    const char *cursor = text_after(path, "user.slice/user-");
    int64_t uid = cursor ? text_take_number(&cursor) : UNKNOWN;
    return known(uid) && text_after(cursor, ".slice") ? uid : UNKNOWN;
}
