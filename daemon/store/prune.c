/* Retention. Curves are thinned with age and go first when space is short; a run's record goes
 * last, and one with a kill outlasts the others. Thinning keeps the peaks and the minutes before a
 * kill. */
#include <stdlib.h>

#include "daemon/store/database.h"
#include "lib/base/clock.h"
#include "lib/model/curve.h"
#include "lib/record/series.h"

enum {
    RUNS_PER_ROUND = 16,
    TIME_PER_CALL_MS = 50,
    CHORES_EVERY_MS = 30000,
    FILL_PERCENT = 90,
    PEAK_POINTS = 4,
    SQUEEZED_POINTS = 256,

    /* An hour after its end a run keeps a point for each 4 s that it ran, within these bounds. */
    MS_PER_AGED_POINT = 4000,
    FEWEST_AGED_POINTS = 250,
    MOST_AGED_POINTS = 2000,
    /* One in which several programs moved keeps fewer, so that its series have no more rows than
     * it would have had points. It keeps at least one part in so many. */
    AGED_PARTS = 6,
};

typedef LIST_OF(int64_t) id_list;

static int compare_points(const void *a, const void *b)
{
    const struct point *first = a, *second = b;
    return (first->time_ms > second->time_ms) - (first->time_ms < second->time_ms);
}

/* The last point always stays, so the rows from `until_ms` on still follow from these. */
static void thin_series(struct store *store, int64_t run_id, int64_t until_ms,
                        const point_list *curve)
{
    AUTO_SERIES series_list series = {0};
    stored_series_load(store, run_id, UNKNOWN, until_ms - 1, &series);
    series_follow(&series, curve);
    series_thin_gpus(&series, curve->count);
    DATABASE_RUN(store, "DELETE FROM series WHERE run = ? AND time_ms < ?", "ii", run_id, until_ms);
    stored_series_insert(store, run_id, &series);
}

void prune_thin(struct store *store, int64_t run_id, int64_t until_ms, size_t most)
{
    until_ms = max_of(until_ms, 0);
    int64_t count = DATABASE_RUN(store, "SELECT count(*) FROM points WHERE run = ? AND time_ms < ?",
                                 "ii", run_id, until_ms);
    struct store_found found = {0};
    if (count <= (int64_t)most || !stored_run_load(store, run_id, &found)) {
        store_found_free(&found);
        return;
    }
    point_list loose = {0}, kept = {0};
    stored_points_load(store, run_id, UNKNOWN, count, &loose);
    size_t loose_count = 0;
    LIST_EACH (point, &loose) {
        struct point *protected =
            curve_precedes_kill(found.records.items, point->time_ms) ? LIST_ADD(&kept) : NULL;
        *(protected ? protected : &loose.items[loose_count++]) = *point;
    }
    loose.count = loose_count;

    /* Written anew, because deleting the others would leave half-empty pages. */
    if (loose.count > most && curve_thin(&loose, most, found.records.items) == 0) {
        DATABASE_RUN(store, "DELETE FROM points WHERE run = ? AND time_ms < ?", "ii", run_id,
                     until_ms);
        LIST_EACH (point, &kept) {
            struct point *copy = LIST_ADD(&loose);
            if (copy)
                *copy = *point;
        }
        LIST_SORT(&loose, compare_points);
        stored_points_insert(store, run_id, &loose);
        thin_series(store, run_id, until_ms, &loose);
    }
    list_free(&loose);
    list_free(&kept);
    store_found_free(&found);
}

static id_list collect_ids(struct store *store, sqlite3_stmt *statement)
{
    id_list ids = {0};
    while (database_step(store, statement)) {
        int64_t *id = LIST_ADD(&ids);
        if (id)
            *id = database_number(statement, 0);
    }
    return ids;
}

/* The runs in a stage that ended longest ago, and before `before_ms`. */
static id_list oldest_runs(struct store *store, enum curve_stage stage, int64_t before_ms,
                           bool spare_kills)
{
    return collect_ids(store,
                       database_bind(store,
                                     "SELECT id FROM runs INDEXED BY runs_by_stage"
                                     "  WHERE stage = ? AND end_ms < ? AND (kills = 0 OR NOT ?)"
                                     "  ORDER BY end_ms LIMIT ?",
                                     "iiii", (int64_t)stage, max_of(before_ms, 0),
                                     (int64_t)spare_kills, (int64_t)RUNS_PER_ROUND));
}

/* Each of the following does one round of its work, and says whether there was any. */

static bool delete_runs(struct store *store, id_list ids)
{
    LIST_EACH (id, &ids) {
        DATABASE_RUN(store, "DELETE FROM points WHERE run = ?", "i", *id);
        DATABASE_RUN(store, "DELETE FROM series WHERE run = ?", "i", *id);
        DATABASE_RUN(store, "DELETE FROM names WHERE run = ?", "i", *id);
        DATABASE_RUN(store, "DELETE FROM runs WHERE id = ?", "i", *id);
    }
    bool any = ids.count;
    list_free(&ids);
    return any;
}

static void thin_aged(struct store *store, int64_t run_id)
{
    int64_t duration_ms =
        DATABASE_RUN(store, "SELECT end_ms - start_ms FROM runs WHERE id = ?", "i", run_id);
    int64_t most =
        min_of(max_of(duration_ms / MS_PER_AGED_POINT, FEWEST_AGED_POINTS), MOST_AGED_POINTS);
    prune_thin(store, run_id, NUMBER_MAX, (size_t)most);
    int64_t rows = DATABASE_RUN(store, "SELECT count(*) FROM series WHERE run = ?", "i", run_id);
    if (rows > most)
        prune_thin(store, run_id, NUMBER_MAX,
                   (size_t)max_of(most * most / rows, most / AGED_PARTS));
}

static bool advance_curves(struct store *store, enum curve_stage from, enum curve_stage to,
                           int64_t before_ms)
{
    id_list ids = oldest_runs(store, from, before_ms, false);
    LIST_EACH (id, &ids) {
        if (to == CURVE_THINNED)
            thin_aged(store, *id);
        else
            prune_thin(store, *id, NUMBER_MAX, PEAK_POINTS);
        DATABASE_RUN(store, "UPDATE runs SET stage = ? WHERE id = ?", "ii", (int64_t)to, *id);
    }
    bool any = ids.count;
    list_free(&ids);
    return any;
}

static bool drop_curves(struct store *store, int64_t before_ms)
{
    return advance_curves(store, CURVE_THINNED, CURVE_PEAKS_ONLY, before_ms) ||
           advance_curves(store, CURVE_FRESH, CURVE_PEAKS_ONLY, before_ms);
}

static bool delete_node_points(struct store *store, int64_t before_ms)
{
    DATABASE_RUN(
        store,
        "DELETE FROM node_points WHERE time_ms IN"
        "  (SELECT time_ms FROM node_points WHERE time_ms < ? ORDER BY time_ms LIMIT 2000)",
        "i", max_of(before_ms, 0));
    return !store->failure && sqlite3_changes(store->db) > 0;
}

static bool squeeze_running_curves(struct store *store, int64_t now_ms)
{
    int64_t until_ms = max_of(now_ms - CURVE_KILL_WINDOW_MS, 0);
    id_list ids = collect_ids(
        store,
        database_bind(store,
                      "SELECT id FROM runs INDEXED BY runs_to_resume WHERE resume IS NOT NULL"
                      "  AND (SELECT count(*) FROM points WHERE run = id AND time_ms < ?) > ?"
                      "  ORDER BY kills > 0 LIMIT ?",
                      "iii", until_ms, (int64_t)2 * SQUEEZED_POINTS, (int64_t)RUNS_PER_ROUND));
    if (!ids.count)
        return false;
    int changes = sqlite3_total_changes(store->db);
    LIST_EACH (id, &ids)
        prune_thin(store, *id, until_ms, SQUEEZED_POINTS);
    list_free(&ids);
    return sqlite3_total_changes(store->db) != changes;
}

static bool drop_old_detail(struct store *store, int64_t now_ms)
{
    return node_points_thin(store, now_ms - 7 * DAY_MS) || drop_curves(store, now_ms - HOUR_MS) ||
           node_points_thin(store, now_ms - HOUR_MS);
}

static bool drop_fresh_detail(struct store *store, int64_t now_ms)
{
    return drop_curves(store, NUMBER_MAX) || squeeze_running_curves(store, now_ms);
}

/* Whether the runs with a kill that have outlived all others are the greater part of the history.
 * Sparing them any further would leave no room for today's jobs. Neither count goes past theirs. */
static bool kills_crowd_out(struct store *store, int64_t before_ms)
{
    int64_t edge_ms =
        DATABASE_RUN(store,
                     "SELECT end_ms FROM runs INDEXED BY runs_by_stage"
                     "  WHERE stage = ? AND end_ms < ? AND kills = 0 ORDER BY end_ms LIMIT 1",
                     "ii", (int64_t)CURVE_PEAKS_ONLY, before_ms);
    edge_ms = known(edge_ms) ? edge_ms : before_ms;
    int64_t spared = DATABASE_RUN(
        store, "SELECT count(*) FROM runs INDEXED BY runs_by_stage WHERE stage = ? AND end_ms < ?",
        "ii", (int64_t)CURVE_PEAKS_ONLY, edge_ms);
    return spared > DATABASE_RUN(store,
                                 "SELECT count(*) FROM (SELECT 1 FROM runs INDEXED BY runs_by_stage"
                                 "  WHERE stage IN (0, 1, 2) AND end_ms >= ? LIMIT ?)",
                                 "ii", edge_ms, spared);
}

/* Notes how far the history has been cut, for `jobmem doctor`. */
static bool cut_records(struct store *store, int64_t before_ms)
{
    before_ms = max_of(before_ms, 0);
    id_list ids =
        oldest_runs(store, CURVE_PEAKS_ONLY, before_ms, !kills_crowd_out(store, before_ms));
    if (ids.count)
        meta_raise_mark(store, MARK_RECORDS_CUT,
                        DATABASE_RUN(store, "SELECT end_ms FROM runs WHERE id = ?", "i",
                                     ids.items[ids.count - 1]));
    return delete_runs(store, ids);
}

/* Records of more than a day ago go before the curves of the last hour. Otherwise a store that has
 * filled up with records would never again keep a curve. */
static bool shrink(struct store *store, int64_t now_ms)
{
    return drop_old_detail(store, now_ms) || cut_records(store, now_ms - DAY_MS) ||
           delete_node_points(store, now_ms - DAY_MS) || drop_fresh_detail(store, now_ms) ||
           cut_records(store, NUMBER_MAX);
}

static bool age(struct store *store, const struct store_batch *batch)
{
    int64_t expired_ms = batch->now_ms - batch->retention_ms;
    for (enum curve_stage stage = CURVE_FRESH; stage <= CURVE_PEAKS_ONLY; stage++)
        if (delete_runs(store, oldest_runs(store, stage, expired_ms, false)))
            return true;
    return delete_node_points(store, expired_ms) || node_events_expire(store, expired_ms) ||
           advance_curves(store, CURVE_FRESH, CURVE_THINNED, batch->now_ms - HOUR_MS);
}

static bool do_round(struct store *store, const struct store_batch *batch, bool with_age)
{
    int64_t most_pages = database_most_pages(store);
    int64_t pages = DATABASE_RUN(store, "PRAGMA page_count", "");
    int64_t free_pages = DATABASE_RUN(store, "PRAGMA freelist_count", "");
    bool crowded = pages - free_pages > percent_of(most_pages, FILL_PERCENT);
    if (pages > most_pages && free_pages > 0) {
        /* max_size has been lowered. max_page_count cannot go below the file's size. */
        DATABASE_RUN(store, "PRAGMA incremental_vacuum(64)", "");
        store->applied_max_bytes = UNKNOWN;
        return true;
    }
    if (pages >= most_pages) {
        /* Even thinning can take a page. The next write puts the cap back. */
        database_pragma(store, "max_page_count", pages + 2 * (int64_t)RUNS_PER_ROUND);
        store->applied_max_bytes = UNKNOWN;
    }
    if (!crowded && !with_age)
        return false;
    DATABASE_RUN(store, "BEGIN IMMEDIATE", "");
    bool any = (with_age && age(store, batch)) || (crowded && shrink(store, batch->now_ms));
    DATABASE_RUN(store, "COMMIT", "");
    return any;
}

void prune_routinely(struct store *store, const struct store_batch *batch)
{
    int64_t start_ms = clock_steady_ms();
    bool with_age =
        store->health.has_chores || llabs(batch->now_ms - store->chores_ms) >= CHORES_EVERY_MS;
    if (with_age)
        store->chores_ms = batch->now_ms;
    database_begin(store, UNKNOWN);
    bool more = !store->failure;
    while (more && clock_steady_ms() - start_ms < TIME_PER_CALL_MS)
        more = do_round(store, batch, with_age) && !store->failure;
    int64_t cut_until_ms = meta_mark_ms(store, MARK_RECORDS_CUT);
    store->health.cut_until_ms =
        cut_until_ms > max_of(batch->now_ms - batch->retention_ms, 0) ? cut_until_ms : UNKNOWN;
    store->health.has_chores = database_end(store) == 0 && more;
}

void prune_for_room(struct store *store, const struct store_batch *batch)
{
    database_begin(store, UNKNOWN);
    DATABASE_RUN(store, "BEGIN IMMEDIATE", "");
    if (!drop_old_detail(store, batch->now_ms))
        drop_fresh_detail(store, batch->now_ms);
    DATABASE_RUN(store, "COMMIT", "");
    database_end(store);
}
