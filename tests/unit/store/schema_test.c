#include "daemon/store/schema.h"

#include "tests/unit/test.h"

static sqlite3 *db;

static void open_at_format_1(void)
{
    ck_assert_int_eq(sqlite3_open(":memory:", &db), SQLITE_OK);
    ck_assert_int_eq(schema_migrate(db, schema_steps, 0, 1), SQLITE_OK);
    ck_assert_int_eq(sqlite3_exec(db, "INSERT INTO points VALUES (1, 1000)", NULL, NULL, NULL), 0);
}

/* The first column of the first row, or -1 if the query fails. */
static int number(const char *sql)
{
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(db, sql, -1, &statement, NULL);
    int value = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int(statement, 0) : -1;
    sqlite3_finalize(statement);
    return value;
}

TEST(only_the_steps_that_a_file_lacks_are_run_and_in_order)
{
    const char *steps[] = {"not run", "UPDATE points SET time_ms = time_ms + 1",
                           "UPDATE points SET time_ms = time_ms * 2"};
    open_at_format_1();
    ck_assert_int_eq(schema_migrate(db, steps, 1, 3), SQLITE_OK);
    ck_assert_int_eq(number("SELECT time_ms FROM points"), 2002);
    ck_assert_int_eq(number("PRAGMA user_version"), 3);
    sqlite3_close(db);
}

TEST(a_step_that_fails_leaves_the_format_before_it_whole)
{
    const char *steps[] = {"not run", "UPDATE points SET time_ms = 5",
                           "DELETE FROM points; DELETE FROM missing", "DROP TABLE points"};
    open_at_format_1();
    ck_assert_int_eq(schema_migrate(db, steps, 1, 4), SQLITE_ERROR);
    sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
    ck_assert_int_eq(number("SELECT time_ms FROM points"), 5);
    ck_assert_int_eq(number("PRAGMA user_version"), 2);
    sqlite3_close(db);
}

TEST(a_new_series_gets_a_column_that_is_null_in_old_rows)
{
    struct later_point {
        int64_t time_ms, gpu_bytes;
    };
    const struct field fields[] = {NUMBER_FIELD(struct later_point, time_ms),
                                   NUMBER_FIELD(struct later_point, gpu_bytes)};
    const struct shape shape = SHAPE(struct later_point, fields);
    open_at_format_1();
    for (int start = 0; start < 2; start++)
        ck_assert_int_eq(schema_add_columns(db, "points", &shape), SQLITE_OK);
    ck_assert_int_eq(number("SELECT time_ms FROM points WHERE gpu_bytes IS NULL"), 1000);
    sqlite3_close(db);
}
