#include "daemon/store/schema.h"

#include <stdio.h>

/* `span` is the number of bits in a run's duration: it bounds how long before a given moment a run
 * that was alive then can have started. */
const char *const schema_steps[] = {
    "CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID;"
    "CREATE TABLE runs (id INTEGER PRIMARY KEY, scheduler TEXT, job_id TEXT, uid INTEGER,"
    "  start_ms INTEGER NOT NULL, end_ms INTEGER, span INTEGER, kills INTEGER,"
    "  stage INTEGER NOT NULL, resume TEXT, record TEXT NOT NULL);"
    "CREATE INDEX runs_by_start ON runs (start_ms);"
    "CREATE INDEX runs_by_uid ON runs (uid, start_ms);"
    "CREATE INDEX runs_by_span ON runs (span, start_ms, end_ms);"
    "CREATE INDEX runs_by_stage ON runs (stage, end_ms, kills);"
    "CREATE INDEX runs_to_resume ON runs (id) WHERE resume IS NOT NULL;"
    "CREATE TABLE names (name TEXT, run INTEGER, rank INTEGER NOT NULL,"
    "  PRIMARY KEY (name, run)) WITHOUT ROWID;"
    "CREATE INDEX names_by_run ON names (run);"
    "CREATE TABLE points (run INTEGER, time_ms, PRIMARY KEY (run, time_ms)) WITHOUT ROWID;"
    "CREATE TABLE node_points (time_ms INTEGER PRIMARY KEY);",

    /* `kind` is an enum series_kind. The key of the sum of all others is empty. */
    "CREATE TABLE series (run INTEGER, time_ms INTEGER, kind INTEGER, key TEXT, bytes INTEGER,"
    "  PRIMARY KEY (run, time_ms, kind, key)) WITHOUT ROWID;"
    "ALTER TABLE runs ADD COLUMN left_behind INTEGER;"
    "CREATE INDEX runs_that_left ON runs (start_ms, end_ms) WHERE left_behind = 1;"
    /* Format 1 kept no kills outside jobs, so for its time "none" would be untrue. */
    "CREATE TABLE node_events (kind INTEGER, time_ms INTEGER, serial INTEGER, event TEXT NOT NULL,"
    "  PRIMARY KEY (kind, time_ms, serial));"
    "INSERT INTO meta (name, value) SELECT 'kills_cut_until_ms', max(coalesce(max(time_ms), 0),"
    "  coalesce((SELECT value FROM meta WHERE name = 'alive_ms'), 0)) FROM node_points;",
};

int schema_migrate(sqlite3 *db, const char *const *steps, int64_t from, int64_t to)
{
    /* auto_vacuum must come before the first table and before WAL, or it silently stays off. */
    int code =
        from ? SQLITE_OK : sqlite3_exec(db, "PRAGMA auto_vacuum = INCREMENTAL", NULL, NULL, NULL);
    for (int64_t format = from; format < to && code == SQLITE_OK; format++) {
        char *sql = sqlite3_mprintf("BEGIN IMMEDIATE; %s; PRAGMA user_version = %d; COMMIT",
                                    steps[format], (int)format + 1);
        code = sql ? sqlite3_exec(db, sql, NULL, NULL, NULL) : SQLITE_NOMEM;
        sqlite3_free(sql);
    }
    return code;
}

int schema_add_columns(sqlite3 *db, const char *table, const struct shape *shape)
{
    int code = SQLITE_OK;
    for (size_t i = 0; i < shape->field_count && code == SQLITE_OK; i++) {
        const char *name = shape->fields[i].name;
        char sql[256];
        snprintf(sql, sizeof sql, "SELECT %s FROM %s LIMIT 0", name, table);
        code = sqlite3_exec(db, sql, NULL, NULL, NULL);
        snprintf(sql, sizeof sql, "ALTER TABLE %s ADD COLUMN %s", table, name);
        if (code == SQLITE_ERROR)
            code = sqlite3_exec(db, sql, NULL, NULL, NULL);
    }
    return code;
}
