/* The queries. Each walks an index from a known place, so its time does not grow with the history.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "daemon/log.h"
#include "daemon/store/database.h"
#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/record/record_json.h"

enum { MOST_CANDIDATES = 32, MOST_ALIVE = 8192, MOST_DAMAGED = 4096 };

typedef LIST_OF(struct run_key) key_list;

int database_end_read(struct store *store)
{
    int result = database_end(store);
    database_set_health(store, false);
    return result == -ENOSPC ? -EIO : result;
}

static void note_damaged(struct store *store, const struct record *record, const char *reason)
{
    LIST_EACH (id, &store->damaged_ids)
        if (*id == record->run_id)
            return;
    int64_t *id = store->damaged_ids.count < MOST_DAMAGED ? LIST_ADD(&store->damaged_ids) : NULL;
    if (!id)
        return;
    *id = record->run_id;
    log_print(LOG_WARNING,
              "the record of %s job %s (run %lld) in %s is damaged, and is skipped: %s",
              record->scheduler, record->job_id, (long long)*id, store->path, reason);
}

bool stored_run_load(struct store *store, int64_t run_id, struct store_found *found)
{
    bool whole = false;
    sqlite3_stmt *row = database_bind(
        store, "SELECT record, start_ms, uid, scheduler, job_id FROM runs WHERE id = ?", "i",
        run_id);
    while (database_step(store, row)) {
        AUTO_JSON json_t *json = database_json(row, 0);
        struct record record;
        struct error error;
        whole = record_from_json(&record, json, &error) == 0;
        /* Pages are turned by these two columns, so a record must not contradict them. */
        record.run_id = run_id;
        record.start_ms = database_number(row, 1);
        if (!whole) {
            record.uid = database_number(row, 2);
            TEXT_SET(record.scheduler, (const char *)sqlite3_column_text(row, 3) ?: "");
            TEXT_SET(record.job_id, (const char *)sqlite3_column_text(row, 4) ?: "");
            note_damaged(store, &record, json ? error.text : "it is not JSON");
        }
        record_list *list = whole ? &found->records : &found->damaged;
        struct record *place = database_allocated(store, LIST_ADD(list));
        if (place)
            *place = record;
        else
            record_free(&record);
    }
    return whole && !store->failure;
}

void store_found_free(struct store_found *found)
{
    record_list_free(&found->records);
    record_list_free(&found->damaged);
    fold_free(&found->fold);
    node_tally_free(&found->tally);
}

static void add_points(struct store *store, sqlite3_stmt *statement, point_list *curve)
{
    while (database_step(store, statement)) {
        struct point *point = database_allocated(store, LIST_ADD(curve));
        if (point)
            database_read_fields(statement, &point_shape, point);
    }
}

void stored_points_load(struct store *store, int64_t run_id, int64_t after_ms, int64_t most,
                        point_list *curve)
{
    add_points(store,
               database_bind_shape(store, &point_shape,
                                   "SELECT %s FROM points WHERE run = ? AND time_ms BETWEEN ? AND ?"
                                   "  ORDER BY time_ms LIMIT ?",
                                   "iiii", run_id, after_ms + 1, (int64_t)NUMBER_MAX, most),
               curve);
}

int store_check(struct store *store)
{
    database_begin(store, QUERY_MS);
    DATABASE_RUN(store, "SELECT max(id) FROM runs", "");
    return database_end_read(store);
}

static int read_past(struct store *store, struct store_past *past, struct store_found *found)
{
    store_past_free(past);
    store_found_free(found);
    database_begin(store, UNKNOWN);
    meta_read(store, &past->meta);
    sqlite3_stmt *row = database_bind(
        store, "SELECT id, resume FROM runs INDEXED BY runs_to_resume WHERE resume IS NOT NULL",
        "");
    while (database_step(store, row)) {
        struct resumable_run *run = stored_run_load(store, database_number(row, 0), found)
                                        ? database_allocated(store, LIST_ADD(&past->runs))
                                        : NULL;
        if (!run)
            continue;
        *run = (struct resumable_run){found->records.items[--found->records.count],
                                      database_json(row, 1)};
        stored_series_load_last(store, run->record.run_id, &run->record.series);
    }
    return database_end_read(store);
}

int store_read_past(struct store *store, struct store_past *past)
{
    struct store_found found = {0};
    int64_t anew_count = store->health.anew_count;
    int result = read_past(store, past, &found);
    if (result < 0 && store->health.anew_count != anew_count)
        result = read_past(store, past, &found);

    /* Nothing else will end a damaged run, and until it has ended it is neither listed nor pruned.
     */
    if (result == 0) {
        LIST_EACH (run, &found.damaged)
            DATABASE_RUN(
                store,
                "UPDATE runs SET end_ms = coalesce(end_ms, start_ms), span = coalesce(span, 1),"
                "  resume = NULL WHERE id = ?",
                "i", run->run_id);
        database_end(store);
    }
    store_found_free(&found);
    return result;
}

void store_past_free(struct store_past *past)
{
    LIST_EACH (run, &past->runs) {
        record_free(&run->record);
        json_decref(run->resume);
    }
    list_free(&past->runs);
}

int run_key_compare(const void *a, const void *b)
{
    const struct run_key *first = a, *second = b;
    if (first->start_ms != second->start_ms)
        return first->start_ms > second->start_ms ? -1 : 1;
    return (first->run_id < second->run_id) - (first->run_id > second->run_id);
}

static void add_keys(struct store *store, sqlite3_stmt *statement, key_list *keys)
{
    while (database_step(store, statement)) {
        struct run_key *key = database_allocated(store, LIST_ADD(keys));
        if (key)
            *key = (struct run_key){database_number(statement, 0), database_number(statement, 1)};
    }
}

static void load_keys(struct store *store, key_list *keys, size_t most, struct store_found *found)
{
    LIST_SORT(keys, run_key_compare);
    for (size_t i = 0; i < keys->count && found->records.count + found->damaged.count < most; i++)
        if (i == 0 || keys->items[i].run_id != keys->items[i - 1].run_id)
            stored_run_load(store, keys->items[i].run_id, found);
    list_free(keys);
}

/* ?1 is since, ?2 and ?3 the last start and id to return, ?4 a uid, ?5 a scheduler, ?6 the count.
 */
#define FILTERED                                                                                   \
    " AND start_ms <= ?2 AND (start_ms < ?2 OR id < ?3) AND (?4 IS NULL OR uid = ?4)"              \
    " AND (?5 = '' OR scheduler = ?5) ORDER BY start_ms DESC, id DESC LIMIT ?6"

static void find_keys(struct store *store, const struct run_filter *filter, int64_t uid,
                      int64_t most, key_list *keys)
{
    struct run_key last = {known(filter->until_ms) ? filter->until_ms : NUMBER_MAX, NUMBER_MAX};
    if (known(filter->after.start_ms) && run_key_compare(&filter->after, &last) > 0)
        last = filter->after;
    int64_t since_ms = or_zero(filter->since_ms);
#define FIND(sql, types, ...)                                                                      \
    add_keys(store,                                                                                \
             database_bind(store, sql, "iiiisi" types, since_ms, last.start_ms, last.run_id, uid,  \
                           filter->scheduler, most, __VA_ARGS__),                                  \
             keys)

    LIST_EACH (id, &filter->ids)
        FIND("SELECT start_ms, id FROM names CROSS JOIN runs ON id = run"
             "  WHERE name = ?7 AND end_ms >= ?1 AND (?8 = 0 OR left_behind = 1)" FILTERED,
             "si", id->text, (int64_t)filter->left_behind);
    if (filter->ids.count)
        return;
    if (filter->left_behind) {
        FIND("SELECT start_ms, id FROM runs INDEXED BY runs_that_left"
             "  WHERE left_behind = 1 AND end_ms >= ?1" FILTERED,
             "", NULL);
        return;
    }
    size_t before = keys->count;
    if (known(uid))
        FIND("SELECT start_ms, id FROM runs INDEXED BY runs_by_uid"
             "  WHERE uid = ?4 AND start_ms >= ?1 AND end_ms IS NOT NULL" FILTERED,
             "", NULL);
    else
        FIND("SELECT start_ms, id FROM runs INDEXED BY runs_by_start"
             "  WHERE start_ms >= ?1 AND end_ms IS NOT NULL" FILTERED,
             "", NULL);
    if (since_ms > 0 && (int64_t)(keys->count - before) < most)
        FIND("SELECT start_ms, id FROM " ALIVE_AT_1 FILTERED, "", NULL);
#undef FIND
}

int store_find_ended(struct store *store, const struct run_filter *filter, size_t most,
                     struct store_found *found)
{
    database_begin(store, QUERY_MS);
    key_list keys = {0};
    if (!filter->uids.count)
        find_keys(store, filter, UNKNOWN, (int64_t)most, &keys);
    LIST_EACH (uid, &filter->uids)
        find_keys(store, filter, *uid, (int64_t)most, &keys);
    load_keys(store, &keys, most, found);
    return database_end_read(store);
}

int store_find_named(struct store *store, const char *id, const char *scheduler, int64_t uid,
                     struct store_found *found)
{
    database_begin(store, QUERY_MS);
    key_list keys = {0};
    add_keys(
        store,
        database_bind(store,
                      "SELECT start_ms, max(id) FROM names CROSS JOIN runs ON id = run"
                      "  WHERE name = ?1 AND rank >= ?2 AND (?3 IS NULL OR uid = ?3)"
                      "  AND (?4 = '' OR scheduler = ?4)"
                      "  GROUP BY rank, scheduler, uid ORDER BY rank DESC, max(id) DESC LIMIT ?5",
                      "siisi", id, (int64_t)ID_ALIAS, uid, scheduler, (int64_t)MOST_CANDIDATES),
        &keys);
    /* Later jobs may have inherited the alias from this one. */
    add_keys(store,
             database_bind(store,
                           "SELECT start_ms, id FROM names CROSS JOIN runs ON id = run"
                           "  WHERE name = ?1 AND rank = ?2 AND (?3 IS NULL OR uid = ?3)"
                           "  AND (?4 = '' OR scheduler = ?4)"
                           "  ORDER BY CAST(job_id AS INTEGER), id DESC LIMIT 1",
                           "siis", id, (int64_t)ID_ALIAS, uid, scheduler),
             &keys);
    load_keys(store, &keys, MOST_CANDIDATES + 1, found);
    return database_end_read(store);
}

int store_read_run(struct store *store, int64_t run_id, int64_t after_ms, size_t most_points,
                   struct store_found *found)
{
    database_begin(store, QUERY_MS);
    if (!stored_run_load(store, run_id, found))
        return database_end_read(store);
    struct record *record = &found->records.items[found->records.count - 1];
    stored_points_load(store, run_id, after_ms, (int64_t)most_points, &record->curve);
    if (record->curve.count)
        stored_series_load(store, run_id, after_ms,
                           record->curve.items[record->curve.count - 1].time_ms, &record->series);
    return database_end_read(store);
}

int store_read_moment(struct store *store, int64_t at_ms, struct store_found *found)
{
    fields_init(&node_point_shape, &found->node);
    database_begin(store, QUERY_MS);
    sqlite3_stmt *row = database_bind_shape(
        store, &node_point_shape,
        "SELECT %s FROM node_points WHERE time_ms <= ? ORDER BY time_ms DESC LIMIT 1", "i", at_ms);
    while (database_step(store, row))
        database_read_fields(row, &node_point_shape, &found->node);
    if (at_ms < meta_mark_ms(store, MARK_NODE_THINNED))
        found->node.time_ms = UNKNOWN;

    key_list keys = {0};
    add_keys(store,
             database_bind(store,
                           "SELECT start_ms, id FROM " ALIVE_AT_1 " UNION ALL"
                           "  SELECT start_ms, id FROM runs INDEXED BY runs_by_span"
                           "  WHERE span IS NULL AND start_ms < ?1 LIMIT ?2",
                           "ii", at_ms + 1, (int64_t)MOST_ALIVE),
             &keys);
    load_keys(store, &keys, MOST_ALIVE, found);
    LIST_EACH (record, &found->records)
        add_points(store,
                   database_bind_shape(store, &point_shape,
                                       "SELECT %s FROM points WHERE run = ? AND time_ms <= ?"
                                       "  ORDER BY time_ms DESC LIMIT 1",
                                       "ii", record->run_id, at_ms),
                   &record->curve);
    return database_end_read(store);
}
