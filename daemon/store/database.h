/* The connection, for the store's own files. A failed statement is remembered, and makes all that
 * follow it do nothing, so callers check once, at the end. */
#pragma once

#include <limits.h>
#include <sqlite3.h>

#include "daemon/store/store.h"

/* Space that is held back and given up when the disk fills, since even deleting takes some. */
#define RESERVE_NAME "reserve"

enum { QUERY_MS = 1000 };

/* Finds the runs that started before ?1 and were still alive then. */
#define ALIVE_AT_1                                                                                 \
    "(WITH RECURSIVE s(bits) AS (SELECT 1 UNION ALL SELECT bits + 1 FROM s WHERE bits < 42)"       \
    "  SELECT bits FROM s) CROSS JOIN runs INDEXED BY runs_by_span"                                \
    "  WHERE span = bits AND start_ms >= ?1 - (1 << bits) AND start_ms < ?1 AND end_ms >= ?1"

/* How far a run's curve has been thinned. */
enum curve_stage { CURVE_FRESH, CURVE_THINNED, CURVE_PEAKS_ONLY };

extern const struct shape node_point_shape;

struct kept_statement {
    const char *sql;
    sqlite3_stmt *statement;
};

struct store {
    sqlite3 *db; /* NULL while it cannot be opened */
    int dir_fd;
    char directory[PATH_MAX], path[PATH_MAX];
    int64_t file_inode, wal_inode; /* of the files last opened; UNKNOWN before that */
    LIST_OF(int64_t) damaged_ids;  /* the runs that have been logged as damaged */
    LIST_OF(struct kept_statement) statements;
    int failure; /* an SQLite code */
    struct error reason;
    int64_t deadline_steady_ms; /* of a query; UNKNOWN for a write */
    int64_t page_bytes, applied_max_bytes;
    int64_t chores_ms, reserve_steady_ms;
    int64_t reserve_for_bytes; /* the cap that the reserve was sized for; 0 without one */
    bool disk_full;
    struct store_health health;
};

/* Starts a piece of work, opening the database if it is closed. If it cannot be, the work has
 * failed. */
void database_begin(struct store *store, int64_t timeout_ms);

/* Ends it: rolls back and deals with a failure. Returns 0, -ETIMEDOUT, -ENOSPC or -EIO. */
int database_end(struct store *store);

/* The same for a query, which also sets the health. Returns 0, -ETIMEDOUT or -EIO. */
int database_end_read(struct store *store);

/* Sets the health from the work that has just ended. */
void database_set_health(struct store *store, bool after_write);

/* Prepares `sql`, a string literal, once, and binds one argument for each letter of `types`: i for
 * an int64_t, with UNKNOWN as NULL, and s for a string. NULL after a failure.
 *
 * With a `shape`, the first %s in `sql` stands for the names of its fields, and the second for a
 * parameter for each, which database_bind_fields() fills. */
sqlite3_stmt *database_bind_shape(struct store *store, const struct shape *shape, const char *sql,
                                  const char *types, ...);
#define database_bind(store, ...) database_bind_shape((store), NULL, __VA_ARGS__)

/* The fields of `object` go to the statement's last parameters, and come from its first columns. */
sqlite3_stmt *database_bind_fields(sqlite3_stmt *statement, const struct shape *shape,
                                   const void *object);
void database_read_fields(sqlite3_stmt *statement, const struct shape *shape, void *object);

/* Whether there is another row. A statement must be stepped until there is not. */
bool database_step(struct store *store, sqlite3_stmt *statement);

/* Runs a statement to its end, and returns the first column of its last row or UNKNOWN. */
int64_t database_finish(struct store *store, sqlite3_stmt *statement);
#define DATABASE_RUN(store, ...) database_finish((store), database_bind((store), __VA_ARGS__))

/* For a statement that is built at run time. The caller finalizes it. */
sqlite3_stmt *database_prepare(struct store *store, const char *sql);
void database_pragma(struct store *store, const char *name, int64_t value);

int64_t database_number(sqlite3_stmt *statement, int column);
json_t *database_json(sqlite3_stmt *statement, int column); /* NULL if it is none */
void database_check(struct store *store, int code);
void database_fail(struct store *store, int code, const char *reason);

/* Returns `item`, and fails the work if that is NULL. */
void *database_allocated(struct store *store, void *item);

/* The size cap is shared out: one allowance for the reserve, two for the WAL, which overshoots its
 * checkpoint by a transaction, and the rest for the pages of the file. */
int64_t database_wal_allowance_bytes(const struct store *store);
int64_t database_most_pages(const struct store *store);

void meta_read(struct store *store, struct store_meta *meta);
void meta_write(struct store *store, const struct store_meta *meta);

/* Times up to which something may be missing. Each is UNKNOWN at first, and only ever rises. */
enum meta_mark { MARK_RECORDS_CUT, MARK_KILLS_CUT, MARK_NODE_THINNED };
int64_t meta_mark_ms(struct store *store, enum meta_mark mark);
void meta_raise_mark(struct store *store, enum meta_mark mark, int64_t until_ms);

/* Appends a run with no curve. False if it is missing or damaged. */
bool stored_run_load(struct store *store, int64_t run_id, struct store_found *found);
void stored_points_load(struct store *store, int64_t run_id, int64_t after_ms, int64_t most,
                        point_list *curve);
void stored_points_insert(struct store *store, int64_t run_id, const point_list *points);

/* The points of a run's series after `after_ms` and up to `until_ms`; or only the last point of
 * each series that is not at 0. */
void stored_series_load(struct store *store, int64_t run_id, int64_t after_ms, int64_t until_ms,
                        series_list *series);
void stored_series_load_last(struct store *store, int64_t run_id, series_list *series);
void stored_series_insert(struct store *store, int64_t run_id, const series_list *series);

/* Each of these two does one round of its work, and says whether there was any. */
bool node_events_expire(struct store *store, int64_t before_ms);
bool node_points_thin(struct store *store, int64_t before_ms);

void node_events_write(struct store *store, const struct node_news *news);
void node_points_write(struct store *store, const node_point_list *points);

/* Thins a run's points before `until_ms`, but for those that precede a kill, to about `most`. */
void prune_thin(struct store *store, int64_t run_id, int64_t until_ms, size_t most);

/* Each runs its own transactions. The first removes what is too old or too much, for a bounded
 * time; the second gives up some curves so that a write that did not fit may. */
void prune_routinely(struct store *store, const struct store_batch *batch);
void prune_for_room(struct store *store, const struct store_batch *batch);
