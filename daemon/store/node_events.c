/* The node's kills and shortages: writing, reading and pruning them. */
#include "daemon/store/database.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/record/record_json.h"

/* Each kind has a cap of its own, so that a flood of one pushes out no other. */
enum event_kind { EVENT_SHORTAGE, EVENT_NODE_KILL, EVENT_OTHER_KILL, EVENT_KIND_COUNT };

enum {
    MOST_OF_A_KIND = 2000,
    /* Under a small max_size, the events take at most about a tenth of it. */
    MAX_SIZE_PER_EVENT = 32 << 10,
    MOST_RECORDS_READ = 1000,
    RECORDS_TIME_MS = 400,
};

static void write_event(struct store *store, enum event_kind kind, int64_t time_ms, int64_t serial,
                        const struct shape *shape, const void *event)
{
    AUTO_JSON json_t *json = fields_to_json(shape, event, FIELDS_SPARSE);
    AUTO_FREE char *text = database_allocated(store, json_dumps(json, JSON_COMPACT));
    DATABASE_RUN(store,
                 "INSERT OR REPLACE INTO node_events (kind, time_ms, serial, event)"
                 "  VALUES (?, ?, ?, ?)",
                 "iiis", (int64_t)kind, time_ms, serial, text);
}

static bool delete_until(struct store *store, enum event_kind kind, int64_t until_ms)
{
    DATABASE_RUN(store, "DELETE FROM node_events WHERE kind = ? AND time_ms <= ?", "ii",
                 (int64_t)kind, until_ms);
    bool any = !store->failure && sqlite3_changes(store->db) > 0;
    if (any && kind != EVENT_SHORTAGE)
        meta_raise_mark(store, MARK_KILLS_CUT, until_ms);
    return any;
}

static void keep_within_cap(struct store *store, enum event_kind kind)
{
    int64_t most = min_of(store->health.max_bytes / MAX_SIZE_PER_EVENT, MOST_OF_A_KIND);
    int64_t until_ms = DATABASE_RUN(
        store,
        "SELECT time_ms FROM node_events WHERE kind = ? ORDER BY time_ms DESC LIMIT 1 OFFSET ?",
        "ii", (int64_t)kind, most);
    if (known(until_ms))
        delete_until(store, kind, until_ms);
}

void node_events_write(struct store *store, const struct node_news *news)
{
    LIST_EACH (kill, &news->kills)
        write_event(store, kill->cause == CAUSE_NODE ? EVENT_NODE_KILL : EVENT_OTHER_KILL,
                    kill->time_ms, or_zero(kill->log_sequence), &node_kill_shape, kill);
    LIST_EACH (shortage, &news->shortages)
        write_event(store, EVENT_SHORTAGE, shortage->time_ms, 0, &shortage_shape, shortage);
    if (!news->kills.count && !news->shortages.count)
        return;
    meta_raise_mark(store, MARK_KILLS_CUT, news->lost_until_ms);
    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
        keep_within_cap(store, kind);
}

bool node_events_expire(struct store *store, int64_t before_ms)
{
    bool any = false;
    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
        any |= delete_until(store, kind, max_of(before_ms - 1, 0));
    return any;
}

static bool read_event(sqlite3_stmt *row, const struct shape *shape, void *event)
{
    AUTO_JSON json_t *json = database_json(row, 1);
    struct error error;
    fields_init(shape, event);
    return json && fields_from_json(shape, event, json, &error) == 0;
}

static void tally_kills(struct store *store, struct node_tally *tally)
{
    sqlite3_stmt *row = database_bind(store,
                                      "SELECT time_ms, event FROM node_events"
                                      "  WHERE kind IN (?, ?) AND time_ms >= ? AND time_ms < ?",
                                      "iiii", (int64_t)EVENT_NODE_KILL, (int64_t)EVENT_OTHER_KILL,
                                      tally->window.since_ms, tally->window.until_ms);
    while (database_step(store, row)) {
        struct node_kill kill;
        if (read_event(row, &node_kill_shape, &kill))
            node_tally_add_kill(tally, &kill);
        else
            node_tally_doubt(tally, database_number(row, 0));
    }
}

/* Only the latest are listed, so only they are read. */
static void tally_shortages(struct store *store, struct node_tally *tally)
{
    int64_t since_ms = tally->window.since_ms, until_ms = tally->window.until_ms;
    int64_t count = DATABASE_RUN(
        store, "SELECT count(*) FROM node_events WHERE kind = ? AND time_ms >= ? AND time_ms < ?",
        "iii", (int64_t)EVENT_SHORTAGE, since_ms, until_ms);
    int64_t skipped_count = max_of(count - NODE_MAX_SHORTAGES, 0);
    sqlite3_stmt *row = database_bind(
        store,
        "SELECT time_ms, event FROM node_events WHERE kind = ? AND time_ms >= ? AND time_ms < ?"
        "  ORDER BY time_ms LIMIT -1 OFFSET ?",
        "iiii", (int64_t)EVENT_SHORTAGE, since_ms, until_ms, skipped_count);
    node_tally_skip_shortages(tally, skipped_count);
    while (database_step(store, row)) {
        struct shortage shortage;
        if (read_event(row, &shortage_shape, &shortage))
            node_tally_add_shortage(tally, &shortage);
        else
            node_tally_skip_shortages(tally, 1);
        fields_free(&shortage_shape, &shortage);
    }
}

/* The latest first, for as long as is cheap. Runs that have not ended are in memory. */
static void tally_records(struct store *store, struct node_tally *tally)
{
    int64_t deadline_ms = clock_steady_ms() + RECORDS_TIME_MS;
    sqlite3_stmt *row = database_bind(
        store,
        "SELECT id, end_ms FROM runs INDEXED BY runs_by_stage"
        "  WHERE stage IN (0, 1, 2) AND end_ms >= ? AND kills > 0 AND start_ms < ?"
        "  ORDER BY end_ms DESC LIMIT ?",
        "iii", tally->window.since_ms, tally->window.until_ms, (int64_t)MOST_RECORDS_READ + 1);
    for (int count = 0; database_step(store, row); count++) {
        struct store_found found = {0};
        if (count < MOST_RECORDS_READ && clock_steady_ms() < deadline_ms &&
            stored_run_load(store, database_number(row, 0), &found))
            node_tally_add_record(tally, found.records.items);
        else
            node_tally_doubt(tally, database_number(row, 1));
        store_found_free(&found);
    }
}

int store_read_node_events(struct store *store, const struct node_window *window,
                           struct node_tally_view view, struct store_found *found)
{
    struct node_tally *tally = &found->tally;
    node_tally_init(tally, window, view);
    database_begin(store, QUERY_MS);
    tally_kills(store, tally);
    if (view.admin)
        tally_shortages(store, tally);
    tally_records(store, tally);
    node_tally_doubt(
        tally, max_of(meta_mark_ms(store, MARK_KILLS_CUT), meta_mark_ms(store, MARK_RECORDS_CUT)));
    return database_end_read(store);
}
