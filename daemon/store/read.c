/* The queries. Each walks an index from a known place, so its time does not grow with the history.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "daemon/store/database.h"
#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/record/record_json.h"

enum { QUERY_MS = 1000, MOST_CANDIDATES = 32, MOST_ALIVE = 8192 };

/* Finds the runs that started before ?1 and were still alive then. */
#define ALIVE_AT_1                                                                                 \
    "(WITH RECURSIVE s(bits) AS (SELECT 1 UNION ALL SELECT bits + 1 FROM s WHERE bits < 42)"       \
    "  SELECT bits FROM s) CROSS JOIN runs INDEXED BY runs_by_span"                                \
    "  WHERE span = bits AND start_ms >= ?1 - (1 << bits) AND start_ms < ?1 AND end_ms >= ?1"

typedef LIST_OF(struct run_key) key_list;

/* With the database set aside or out of reach, there is simply nothing to find. */
static int end_read(struct store *store)
{
    int result = database_end(store);
    return result == 0 || !store->db ? 0 : result == -ETIMEDOUT ? result : -EIO;
}

static json_t *json_column(sqlite3_stmt *statement, int column)
{
    const char *text = (const char *)sqlite3_column_text(statement, column);
    return text ? json_loads(text, 0, NULL) : NULL;
}

static bool add_record(sqlite3_stmt *statement, record_list *records)
{
    AUTO_JSON json_t *json = json_column(statement, 0);
    struct record *record = LIST_ADD(records);
    struct error ignored;
    if (record && record_from_json(record, json, &ignored) == 0)
        return true;
    records->count -= record != NULL;
    return false;
}

bool runs_load(struct store *store, int64_t run_id, record_list *records)
{
    bool found = false;
    sqlite3_stmt *statement =
        database_bind(store, "SELECT record FROM runs WHERE id = ?", "i", run_id);
    while (database_step(store, statement))
        found = add_record(statement, records);
    return found;
}

static void add_points(struct store *store, sqlite3_stmt *statement, point_list *curve)
{
    while (database_step(store, statement)) {
        struct point *point = LIST_ADD(curve);
        if (!point) {
            database_fail(store, SQLITE_NOMEM, "out of memory");
            continue;
        }
        int64_t *columns[] = {&point->time_ms,          &point->needed_bytes, &point->total_bytes,
                              &point->peak_total_bytes, &point->cache_bytes,  &point->shmem_bytes,
                              &point->swap_bytes,       &point->rss_bytes,    &point->limit_bytes};
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            *columns[i] = database_number(statement, (int)i);
        point->inferred = sqlite3_column_int(statement, (int)COUNT_OF(columns));
    }
}

void points_load(struct store *store, int64_t run_id, int64_t after_ms, int64_t most,
                 point_list *curve)
{
    add_points(store,
               database_bind(store,
                             "SELECT " POINT_COLUMNS " FROM points WHERE run = ? AND time_ms >= ?"
                             "  ORDER BY time_ms LIMIT ?",
                             "iii", run_id, after_ms + 1, most),
               curve);
}

void store_read_meta(struct store *store, struct store_meta *meta)
{
    *meta = (struct store_meta){.log_sequence = UNKNOWN};
    const struct {
        const char *name;
        int64_t *value;
    } numbers[] = {
        {"alive_steady_ms", &meta->alive_steady_ms},
        {"log_sequence", &meta->log_sequence},
        {"last_run_id", &meta->last_run_id},
        {"job_total", &meta->job_total},
        {"oom_kill_total", &meta->oom_kill_total},
        {"oom_limit_kill_total", &meta->oom_limit_kill_total},
        {"oom_node_kill_total", &meta->oom_node_kill_total},
    };
    if (!database_begin(store, UNKNOWN))
        return;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i].value =
            max_of(*numbers[i].value, DATABASE_RUN(store, "SELECT value FROM meta WHERE name = ?",
                                                   "s", numbers[i].name));
    sqlite3_stmt *statement =
        database_bind(store, "SELECT coalesce(value, '') FROM meta WHERE name = 'boot_id'", "");
    while (database_step(store, statement))
        TEXT_SET(meta->boot_id, (const char *)sqlite3_column_text(statement, 0));
    database_end(store);
}

int store_read_resumable(struct store *store, store_resume_visitor *visit, void *context)
{
    if (!database_begin(store, UNKNOWN))
        return 0;
    sqlite3_stmt *statement = database_bind(
        store, "SELECT record, resume FROM runs INDEXED BY runs_to_resume WHERE resume IS NOT NULL",
        "");
    while (database_step(store, statement)) {
        record_list one = {0};
        AUTO_JSON json_t *resume = json_column(statement, 1);
        if (add_record(statement, &one))
            visit(context, one.items, resume);
        record_list_free(&one);
    }
    return end_read(store);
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
        struct run_key *key = LIST_ADD(keys);
        if (key)
            *key = (struct run_key){database_number(statement, 0), database_number(statement, 1)};
    }
}

static void load_keys(struct store *store, key_list *keys, size_t most, record_list *records)
{
    LIST_SORT(keys, run_key_compare);
    for (size_t i = 0; i < keys->count && records->count < most; i++)
        if (i == 0 || keys->items[i].run_id != keys->items[i - 1].run_id)
            runs_load(store, keys->items[i].run_id, records);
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
             "  WHERE name = ?7 AND end_ms >= ?1" FILTERED,
             "s", id->text);
    if (filter->ids.count)
        return;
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
                     record_list *records)
{
    if (!database_begin(store, QUERY_MS))
        return 0;
    key_list keys = {0};
    if (!filter->uids.count)
        find_keys(store, filter, UNKNOWN, (int64_t)most, &keys);
    LIST_EACH (uid, &filter->uids)
        find_keys(store, filter, *uid, (int64_t)most, &keys);
    load_keys(store, &keys, most, records);
    return end_read(store);
}

int store_find_named(struct store *store, const char *id, const char *scheduler, int64_t uid,
                     record_list *records)
{
    if (!database_begin(store, QUERY_MS))
        return 0;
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
    load_keys(store, &keys, MOST_CANDIDATES, records);
    return end_read(store);
}

int store_read_run(struct store *store, int64_t run_id, int64_t after_ms, size_t most_points,
                   record_list *records)
{
    if (!database_begin(store, QUERY_MS))
        return 0;
    if (runs_load(store, run_id, records))
        points_load(store, run_id, after_ms, (int64_t)most_points,
                    &records->items[records->count - 1].curve);
    return end_read(store);
}

int store_read_moment(struct store *store, int64_t at_ms, struct node_point *node,
                      record_list *records)
{
    node->time_ms = UNKNOWN;
    if (!database_begin(store, QUERY_MS))
        return 0;
    sqlite3_stmt *row = database_bind(
        store, "SELECT * FROM node_points WHERE time_ms <= ? ORDER BY time_ms DESC LIMIT 1", "i",
        at_ms);
    while (database_step(store, row))
        *node = (struct node_point){database_number(row, 0), database_number(row, 1),
                                    database_number(row, 2), database_number(row, 3),
                                    database_number(row, 4), database_number(row, 5)};

    key_list keys = {0};
    add_keys(store,
             database_bind(store,
                           "SELECT start_ms, id FROM " ALIVE_AT_1 " UNION ALL"
                           "  SELECT start_ms, id FROM runs INDEXED BY runs_by_span"
                           "  WHERE span IS NULL AND start_ms < ?1 LIMIT ?2",
                           "ii", at_ms + 1, (int64_t)MOST_ALIVE),
             &keys);
    load_keys(store, &keys, MOST_ALIVE, records);
    LIST_EACH (record, records)
        add_points(store,
                   database_bind(store,
                                 "SELECT " POINT_COLUMNS
                                 " FROM points WHERE run = ? AND time_ms <= ?"
                                 "  ORDER BY time_ms DESC LIMIT 1",
                                 "ii", record->run_id, at_ms),
                   &record->curve);
    return end_read(store);
}
