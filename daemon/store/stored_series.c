/* The keyed series of a run, a row for each point. */
#include "lib/record/series.h"

#include "daemon/store/database.h"
#include "lib/base/text.h"

/* The columns are kind, key, time and value. A row that is damaged is passed over. */
static void add_rows(struct store *store, sqlite3_stmt *statement, series_list *series)
{
    while (database_step(store, statement)) {
        struct series_point point = {database_number(statement, 2), database_number(statement, 3)};
        char key[LABEL_SIZE];
        TEXT_SET(key, (const char *)sqlite3_column_text(statement, 1) ?: "");
        int64_t kind = database_number(statement, 0);
        bool sound = kind == SERIES_GPU || (kind == SERIES_PROGRAM && known(point.bytes));
        if (sound && known(point.time_ms) &&
            series_add(series, (enum series_kind)kind, key, point) < 0)
            database_fail(store, SQLITE_NOMEM, "out of memory");
    }
}

void stored_series_load(struct store *store, int64_t run_id, int64_t after_ms, int64_t until_ms,
                        series_list *series)
{
    add_rows(store,
             database_bind(store,
                           "SELECT kind, key, time_ms, bytes FROM series"
                           "  WHERE run = ? AND time_ms BETWEEN ? AND ? ORDER BY time_ms",
                           "iii", run_id, after_ms + 1, until_ms),
             series);
}

void stored_series_load_last(struct store *store, int64_t run_id, series_list *series)
{
    add_rows(store,
             database_bind(store,
                           "SELECT kind, key, max(time_ms), bytes FROM series WHERE run = ?"
                           "  GROUP BY kind, key HAVING bytes > 0",
                           "i", run_id),
             series);
}

void stored_series_insert(struct store *store, int64_t run_id, const series_list *series)
{
    struct row {
        struct series_point point;
        const struct series *series;
    };
    AUTO_LIST LIST_OF(struct row) rows = {0};
    LIST_EACH (each, series)
        LIST_EACH (point, &each->points) {
            struct row *row = database_allocated(store, LIST_ADD(&rows));
            if (row)
                *row = (struct row){*point, each};
        }
    /* Rows that come in the order of the table fill its pages better. */
    LIST_SORT(&rows, series_point_compare);
    LIST_EACH (row, &rows)
        DATABASE_RUN(store,
                     "INSERT OR REPLACE INTO series (run, time_ms, kind, key, bytes)"
                     "  VALUES (?, ?, ?, ?, ?)",
                     "iiisi", run_id, row->point.time_ms, (int64_t)row->series->kind,
                     row->series->key, row->point.bytes);
}
