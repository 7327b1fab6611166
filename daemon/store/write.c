/* Writing a batch, and keeping within the size cap. */
#include <fcntl.h>

#include "daemon/store/database.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/model/curve.h"
#include "lib/record/record_json.h"
#include "lib/record/series.h"

enum { RUNNING_CURVE_POINTS = 4096, RESERVE_RETRY_MS = 2000 };

static void add_name(struct store *store, int64_t run_id, const char *name, enum id_match rank)
{
    if (*name)
        DATABASE_RUN(store, "INSERT OR IGNORE INTO names (name, run, rank) VALUES (?, ?, ?)", "sii",
                     name, run_id, (int64_t)rank);
}

static void write_row(struct store *store, int64_t run_id, const struct run_row *row)
{
    uint64_t duration_ms = (uint64_t)max_of(row->end_ms - row->start_ms, 1);
    int64_t span = known(row->end_ms) ? 64 - __builtin_clzll(duration_ms) : UNKNOWN;
    DATABASE_RUN(store,
                 "INSERT OR REPLACE INTO runs (id, scheduler, job_id, uid, start_ms, end_ms, span,"
                 "  kills, stage, resume, record, left_behind)"
                 "  VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0, ?, ?, ?)",
                 "issiiiiissi", run_id, row->scheduler, row->job_id, row->uid, row->start_ms,
                 row->end_ms, span, row->kill_count, row->resume, row->record,
                 (int64_t)row->left_behind);

    DATABASE_RUN(store, "DELETE FROM names WHERE run = ?", "i", run_id);
    add_name(store, run_id, row->job_id, ID_EXACT);
    LIST_EACH (alias, &row->aliases)
        add_name(store, run_id, alias->text, ID_ALIAS);
    add_name(store, run_id, row->array_job_id, ID_ARRAY);
}

void stored_points_insert(struct store *store, int64_t run_id, const point_list *points)
{
    sqlite3_stmt *insert = database_bind_shape(
        store, &point_shape, "INSERT OR REPLACE INTO points (run, %s) VALUES (?, %s)", "i", run_id);
    LIST_EACH (point, points)
        database_finish(store, database_bind_fields(insert, &point_shape, point));
}

/* The times pass through negative values, since no two rows may share one on the way. */
static void shift_points(struct store *store, int64_t run_id, int64_t shift_ms)
{
    DATABASE_RUN(store, "UPDATE points SET time_ms = -1 - time_ms WHERE run = ?", "i", run_id);
    DATABASE_RUN(store, "UPDATE points SET time_ms = -1 - time_ms + ? - ? WHERE run = ?", "iii",
                 max_of(shift_ms, 0), max_of(-shift_ms, 0), run_id);
    DATABASE_RUN(store, "UPDATE series SET time_ms = -1 - time_ms WHERE run = ?", "i", run_id);
    DATABASE_RUN(store, "UPDATE series SET time_ms = -1 - time_ms + ? - ? WHERE run = ?", "iii",
                 max_of(shift_ms, 0), max_of(-shift_ms, 0), run_id);
}

int64_t database_wal_allowance_bytes(const struct store *store)
{
    return min_of(store->health.max_bytes / 8, 4 * MIB);
}

int64_t database_most_pages(const struct store *store)
{
    return (store->health.max_bytes - 3 * database_wal_allowance_bytes(store)) / store->page_bytes;
}

/* On a full disk the file stops growing while the WAL still has room. If the two filled the disk,
 * no checkpoint could finish, and nothing could be deleted to make room. */
static void apply_size_cap(struct store *store)
{
    if (store->failure || store->applied_max_bytes == store->health.max_bytes)
        return;
    int64_t wal_bytes = database_wal_allowance_bytes(store),
            most_pages = database_most_pages(store);
    if (store->reserve_for_bytes && store->reserve_for_bytes != store->health.max_bytes)
        store->reserve_steady_ms = store->reserve_for_bytes = 0;
    if (store->disk_full)
        most_pages = min_of(most_pages, DATABASE_RUN(store, "PRAGMA page_count", "") +
                                            wal_bytes / 4 / store->page_bytes);
    database_pragma(store, "max_page_count", most_pages);
    database_pragma(store, "wal_autocheckpoint",
                    store->disk_full ? 1 : wal_bytes / 2 / store->page_bytes);
    database_pragma(store, "journal_size_limit", wal_bytes);
    store->applied_max_bytes = store->failure ? UNKNOWN : store->health.max_bytes;
}

static int write_batch(struct store *store, const struct store_batch *batch, bool with_curves)
{
    database_begin(store, UNKNOWN);
    apply_size_cap(store);
    DATABASE_RUN(store, "BEGIN IMMEDIATE", "");
    LIST_EACH (run, &batch->runs) {
        if (run->row)
            write_row(store, run->run_id, run->row);
        if (!with_curves)
            continue;
        if (run->shift_ms)
            shift_points(store, run->run_id, run->shift_ms);
        stored_points_insert(store, run->run_id, &run->points);
        stored_series_insert(store, run->run_id, &run->series);
        /* A kill could come at any moment, so the last minutes stay whole. */
        if (run->thin && run->points.count)
            prune_thin(store, run->run_id, run->points.items[0].time_ms - CURVE_KILL_WINDOW_MS,
                       RUNNING_CURVE_POINTS);
    }
    if (with_curves)
        node_points_write(store, &batch->node_points);
    node_events_write(store, &batch->node_news);
    meta_write(store, &batch->meta);
    DATABASE_RUN(store, "COMMIT", "");
    return database_end(store);
}

static void set_disk_full(struct store *store, bool full)
{
    if (store->disk_full != full)
        store->applied_max_bytes = UNKNOWN;
    store->disk_full = full;
    store->reserve_for_bytes = full ? 0 : store->health.max_bytes;
    store->reserve_steady_ms = clock_steady_ms() + RESERVE_RETRY_MS;
    if (full)
        unlinkat(store->dir_fd, RESERVE_NAME, 0);
}

/* Being able to take the reserve is also the sign that a full disk has room again. Twice its size
 * is asked for, so that it never takes the last of the disk. */
static void hold_reserve(struct store *store)
{
    if (store->reserve_for_bytes || clock_steady_ms() < store->reserve_steady_ms)
        return;
    AUTO_CLOSE int fd = openat(store->dir_fd, RESERVE_NAME, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    int64_t bytes = database_wal_allowance_bytes(store);
    set_disk_full(store,
                  fd < 0 || posix_fallocate(fd, 0, 2 * bytes) != 0 || ftruncate(fd, bytes) < 0);
}

/* Someone else's open query keeps the WAL from being reused. Says whether it is within bounds. */
static bool shrink_wal(struct store *store, bool always)
{
    if (!always && store_health(store).bytes <= store->health.max_bytes)
        return true;
    database_begin(store, UNKNOWN);
    bool blocked =
        DATABASE_RUN(store,
                     always ? "PRAGMA wal_checkpoint(RESTART)" : "PRAGMA wal_checkpoint(TRUNCATE)",
                     "") > 0;
    database_end(store);
    return !blocked;
}

enum store_outcome store_write(struct store *store, const struct store_batch *batch)
{
    struct store_health *health = &store->health;
    int64_t set_aside_count = health->set_aside_count;
    health->max_bytes = known(batch->max_size_bytes) ? batch->max_size_bytes
                        : health->on_tmpfs           ? 32 * MIB
                                                     : 512 * MIB;
    if (!shrink_wal(store, false)) {
        database_fail(store, SQLITE_BUSY,
                      "another program holds the database open, and it is at max_size");
        database_set_health(store, true);
        return STORE_WROTE_NOTHING;
    }

    hold_reserve(store);
    int result = write_batch(store, batch, true);
    if (result == -ENOSPC && !store->disk_full) {
        set_disk_full(store, true);
        shrink_wal(store, true);
        result = write_batch(store, batch, true);
    }
    if (result == -ENOSPC) {
        prune_for_room(store, batch);
        shrink_wal(store, true);
    }
    if (result == -ENOSPC || health->set_aside_count != set_aside_count)
        result = write_batch(store, batch, true);

    database_set_health(store, true);
    enum store_outcome outcome = result == 0 ? STORE_WROTE_ALL : STORE_WROTE_NOTHING;
    if (result == -ENOSPC && write_batch(store, batch, false) == 0)
        outcome = STORE_WROTE_RECORDS;
    if (result == 0 || result == -ENOSPC)
        prune_routinely(store, batch);
    return outcome;
}

void store_batch_free(struct store_batch *batch)
{
    LIST_EACH (run, &batch->runs) {
        run_row_free(run->row);
        list_free(&run->points);
        series_list_free(&run->series);
    }
    list_free(&batch->runs);
    list_free(&batch->node_points);
    node_news_free(&batch->node_news);
}
