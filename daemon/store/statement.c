/* Running SQL, and noting the first failure. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "daemon/store/database.h"

void database_fail(struct store *store, int code, const char *reason)
{
    if (store->failure)
        return;
    store->failure = code & 0xff;
    error_set(&store->reason, 0, "%s", reason);
}

static void check(struct store *store, int code)
{
    if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE)
        database_fail(store, code, sqlite3_errmsg(store->db));
}

sqlite3_stmt *database_prepare(struct store *store, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    if (!store->failure)
        check(store, sqlite3_prepare_v2(store->db, sql, -1, &statement, NULL));
    return statement;
}

static sqlite3_stmt *keep_statement(struct store *store, const char *sql)
{
    LIST_EACH (kept, &store->statements)
        if (kept->sql == sql)
            return kept->statement;
    sqlite3_stmt *statement = database_prepare(store, sql);
    struct kept_statement *kept = statement ? LIST_ADD(&store->statements) : NULL;
    if (!kept) {
        sqlite3_finalize(statement);
        database_fail(store, SQLITE_NOMEM, "out of memory");
        return NULL;
    }
    *kept = (struct kept_statement){sql, statement};
    return statement;
}

sqlite3_stmt *database_bind(struct store *store, const char *sql, const char *types, ...)
{
    sqlite3_stmt *statement = store->failure ? NULL : keep_statement(store, sql);
    if (!statement)
        return NULL;
    sqlite3_reset(statement);
    va_list arguments;
    va_start(arguments, types);
    for (int i = 0; types[i]; i++) {
        if (types[i] == 's') {
            sqlite3_bind_text(statement, i + 1, va_arg(arguments, const char *), -1, SQLITE_STATIC);
            continue;
        }
        int64_t number = va_arg(arguments, int64_t);
        if (known(number))
            sqlite3_bind_int64(statement, i + 1, number);
        else
            sqlite3_bind_null(statement, i + 1);
    }
    va_end(arguments);
    return statement;
}

bool database_step(struct store *store, sqlite3_stmt *statement)
{
    int code = statement && !store->failure ? sqlite3_step(statement) : SQLITE_DONE;
    check(store, code);
    /* A statement left open would hold a read transaction, and the WAL would grow for ever. */
    if (code != SQLITE_ROW)
        sqlite3_reset(statement);
    return code == SQLITE_ROW;
}

int64_t database_number(sqlite3_stmt *statement, int column)
{
    int64_t number = sqlite3_column_int64(statement, column);
    bool valid = sqlite3_column_type(statement, column) != SQLITE_NULL && number >= 0 &&
                 number <= NUMBER_MAX;
    return valid ? number : UNKNOWN;
}

int64_t database_finish(struct store *store, sqlite3_stmt *statement)
{
    int64_t number = UNKNOWN;
    while (database_step(store, statement))
        number = database_number(statement, 0);
    return number;
}

void database_pragma(struct store *store, const char *name, int64_t value)
{
    char sql[96];
    snprintf(sql, sizeof sql, "PRAGMA %s = %lld", name, (long long)value);
    sqlite3_stmt *statement = database_prepare(store, sql);
    database_finish(store, statement);
    sqlite3_finalize(statement);
}
