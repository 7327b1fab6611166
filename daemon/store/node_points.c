/* The node's points: writing them, reading them span by span, and thinning them. */
#include "daemon/store/database.h"
#include "lib/base/clock.h"

enum { PAGE_MS = 150, STRETCHES_PER_ROUND = 8 };

static const struct field node_point_fields[] = {
    NUMBER_FIELD(struct node_point, time_ms),
    NUMBER_FIELD(struct node_point, total_bytes),
    NUMBER_FIELD(struct node_point, available_bytes),
    NUMBER_FIELD(struct node_point, swap_total_bytes),
    NUMBER_FIELD(struct node_point, swap_free_bytes),
    NUMBER_FIELD(struct node_point, cap_bytes),
    NUMBER_FIELD(struct node_point, jobs_bytes),
};
const struct shape node_point_shape = SHAPE(struct node_point, node_point_fields);

void node_points_write(struct store *store, const node_point_list *points)
{
    sqlite3_stmt *insert = database_bind_shape(
        store, &node_point_shape, "INSERT OR REPLACE INTO node_points (%s) VALUES (%s)", "");
    LIST_EACH (point, points)
        database_finish(store, database_bind_fields(insert, &node_point_shape, point));
}

/* Offers the jobs that ran at a span's moment as the largest. A point of an older release has no
 * sum of the jobs, and gets it from their curves if all of them are still whole enough. */
static void read_jobs(struct store *store, int64_t uid, struct node_span *span,
                      struct node_spans *result)
{
    int64_t at_ms = known(span->time_ms) ? span->time_ms : span->start_ms, sum_bytes = 0;
    bool wants_sum = known(span->time_ms) && !known(span->jobs_bytes);
    sqlite3_stmt *row = database_bind(
        store,
        "SELECT id, uid, stage, (SELECT needed_bytes - coalesce(min(swap_bytes, needed_bytes), 0)"
        "  FROM points WHERE run = id AND time_ms < ?1 ORDER BY time_ms DESC LIMIT 1)"
        "  FROM (SELECT id, uid, stage FROM " ALIVE_AT_1 " UNION ALL"
        "    SELECT id, uid, stage FROM runs INDEXED BY runs_by_span"
        "    WHERE span IS NULL AND start_ms < ?1)"
        "  WHERE ?2 IS NULL OR uid = ?2",
        "ii", at_ms + 1, wants_sum ? UNKNOWN : uid);
    while (database_step(store, row)) {
        int64_t bytes =
            database_number(row, 2) == CURVE_PEAKS_ONLY ? UNKNOWN : database_number(row, 3);
        wants_sum &= known(bytes);
        sum_bytes = min_of(sum_bytes + bytes, NUMBER_MAX);
        if (!known(uid) || database_number(row, 1) == uid)
            node_spans_offer_run(result, database_number(row, 0), bytes);
    }
    if (wants_sum)
        span->jobs_bytes = sum_bytes;
}

int store_read_node_spans(struct store *store, const struct node_window *window,
                          int64_t first_index, int64_t uid, struct store_found *found)
{
    struct fold *fold = &found->fold;
    int64_t deadline_ms = clock_steady_ms() + PAGE_MS;
    database_begin(store, QUERY_MS);
    if (fold_init(fold, window, first_index) < 0)
        database_fail(store, SQLITE_NOMEM, "out of memory");
    int64_t thinned_until_ms = meta_mark_ms(store, MARK_NODE_THINNED);
    fold->result.thinned_until_ms =
        thinned_until_ms > window->since_ms ? thinned_until_ms : UNKNOWN;
    sqlite3_stmt *row =
        database_bind(store,
                      "SELECT time_ms, total_bytes, available_bytes, jobs_bytes FROM node_points"
                      "  WHERE time_ms >= coalesce((SELECT max(time_ms) FROM node_points"
                      "    WHERE time_ms <= ?), 0) ORDER BY time_ms",
                      "i", node_window_edge_ms(window, first_index));
    bool more = true;
    size_t count = 0;
    int64_t read_until_ms = UNKNOWN;
    LIST_EACH (span, &fold->result.spans) {
        while (more && read_until_ms < span->end_ms && (more = database_step(store, row))) {
            read_until_ms = database_number(row, 0);
            fold_add(fold, &(struct node_point){.time_ms = read_until_ms,
                                                .total_bytes = database_number(row, 1),
                                                .available_bytes = database_number(row, 2),
                                                .jobs_bytes = database_number(row, 3)});
        }
        /* Past the last point that is stored, the daemon's memory may yet show the span observed.
         */
        if (known(span->time_ms) || (!more && span->start_ms < read_until_ms + NODE_POINT_LIFE_MS))
            read_jobs(store, uid, span, &fold->result);
        count++;
        if (store->failure || clock_steady_ms() >= deadline_ms)
            break;
    }
    sqlite3_reset(row);
    fold_cut(fold, count);
    return database_end_read(store);
}

/* The lowest point stays. So do the first, the last and those at the edges of a gap, by which time
 * that was observed is told from time that was not. */
static void thin_stretch(struct store *store, int64_t start_ms)
{
    DATABASE_RUN(
        store,
        "WITH s AS (SELECT time_ms AS t, available_bytes AS a, total_bytes IS NULL AS gap"
        "  FROM node_points WHERE time_ms >= ?1 AND time_ms < ?2)"
        "DELETE FROM node_points WHERE time_ms >= ?1 AND time_ms < ?2 AND time_ms NOT IN ("
        "  SELECT min(t) FROM s UNION SELECT max(t) FROM s UNION SELECT t FROM s WHERE gap"
        "  UNION SELECT coalesce((SELECT min(time_ms) FROM node_points WHERE time_ms > t), 0)"
        "    FROM s WHERE gap"
        "  UNION SELECT t FROM (SELECT t FROM s WHERE a IS NOT NULL ORDER BY a, t LIMIT 1))",
        "ii", start_ms, start_ms + NODE_THINNED_MS);
}

bool node_points_thin(struct store *store, int64_t before_ms)
{
    int64_t from_ms = or_zero(meta_mark_ms(store, MARK_NODE_THINNED)), until_ms = from_ms;
    for (int i = 0; i < STRETCHES_PER_ROUND; i++) {
        int64_t start_ms = DATABASE_RUN(
            store, "SELECT min(time_ms) FROM node_points WHERE time_ms >= ?", "i", until_ms);
        if (!known(start_ms) || start_ms + NODE_THINNED_MS > before_ms)
            break;
        start_ms -= start_ms % NODE_THINNED_MS;
        thin_stretch(store, start_ms);
        until_ms = start_ms + NODE_THINNED_MS;
    }
    if (until_ms == from_ms)
        return false;
    meta_raise_mark(store, MARK_NODE_THINNED, until_ms);
    return !store->failure;
}
