/* Running SQL, and noting the first failure. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/store/database.h"
#include "lib/base/text.h"

void database_fail(struct store *store, int code, const char *reason)
{
    if (store->failure)
        return;
    /* SQLite 3.26 has no code of its own for a header that is overwritten with 0xff. */
    store->failure = text_equal(reason, "unsupported file format") ? SQLITE_NOTADB : code & 0xff;
    error_set(&store->reason, 0, "%s", reason);
}

void *database_allocated(struct store *store, void *item)
{
    if (!item)
        database_fail(store, SQLITE_NOMEM, "out of memory");
    return item;
}

void database_check(struct store *store, int code)
{
    if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE)
        database_fail(store, code, sqlite3_errmsg(store->db));
}

sqlite3_stmt *database_prepare(struct store *store, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    if (!store->failure)
        database_check(store, sqlite3_prepare_v2(store->db, sql, -1, &statement, NULL));
    return statement;
}

static sqlite3_stmt *prepare_with_fields(struct store *store, const struct shape *shape,
                                         const char *sql)
{
    sqlite3_str *names = sqlite3_str_new(NULL), *marks = sqlite3_str_new(NULL);
    for (size_t i = 0; i < shape->field_count; i++) {
        sqlite3_str_appendf(names, "%s%s", i ? ", " : "", shape->fields[i].name);
        sqlite3_str_appendall(marks, i ? ", ?" : "?");
    }
    char *text = sqlite3_mprintf(sql, sqlite3_str_value(names), sqlite3_str_value(marks));
    sqlite3_stmt *statement = text ? database_prepare(store, text) : NULL;
    sqlite3_free(sqlite3_str_finish(names));
    sqlite3_free(sqlite3_str_finish(marks));
    sqlite3_free(text);
    return statement;
}

static sqlite3_stmt *keep_statement(struct store *store, const struct shape *shape, const char *sql)
{
    LIST_EACH (kept, &store->statements)
        if (kept->sql == sql)
            return kept->statement;
    sqlite3_stmt *statement =
        shape ? prepare_with_fields(store, shape, sql) : database_prepare(store, sql);
    struct kept_statement *kept =
        database_allocated(store, statement ? LIST_ADD(&store->statements) : NULL);
    if (!kept) {
        sqlite3_finalize(statement);
        return NULL;
    }
    *kept = (struct kept_statement){sql, statement};
    return statement;
}

static void bind_number(sqlite3_stmt *statement, int index, int64_t number)
{
    if (known(number))
        sqlite3_bind_int64(statement, index, number);
    else
        sqlite3_bind_null(statement, index);
}

sqlite3_stmt *database_bind_shape(struct store *store, const struct shape *shape, const char *sql,
                                  const char *types, ...)
{
    sqlite3_stmt *statement = store->failure ? NULL : keep_statement(store, shape, sql);
    if (!statement)
        return NULL;
    sqlite3_reset(statement);
    va_list arguments;
    va_start(arguments, types);
    for (int i = 0; types[i]; i++) {
        if (types[i] == 's')
            sqlite3_bind_text(statement, i + 1, va_arg(arguments, const char *), -1, SQLITE_STATIC);
        else
            bind_number(statement, i + 1, va_arg(arguments, int64_t));
    }
    va_end(arguments);
    return statement;
}

sqlite3_stmt *database_bind_fields(sqlite3_stmt *statement, const struct shape *shape,
                                   const void *object)
{
    int index = sqlite3_bind_parameter_count(statement) - (int)shape->field_count + 1;
    for (size_t i = 0; statement && i < shape->field_count; i++, index++) {
        const struct field *field = &shape->fields[i];
        const void *value = (const char *)object + field->offset;
        if (field->kind == FIELD_TEXT)
            sqlite3_bind_text(statement, index, value, -1, SQLITE_STATIC);
        else if (field->kind == FIELD_FLAG)
            bind_number(statement, index, *(const bool *)value);
        else if (field->kind == FIELD_NUMBER)
            bind_number(statement, index, *(const int64_t *)value);
        else
            abort(); /* a kind that has no column: the first test of such a field ends here */
    }
    return statement;
}

void database_read_fields(sqlite3_stmt *statement, const struct shape *shape, void *object)
{
    for (int i = 0; i < (int)shape->field_count; i++) {
        const struct field *field = &shape->fields[i];
        void *value = (char *)object + field->offset;
        if (field->kind == FIELD_TEXT)
            text_clean(value, field->size, (const char *)sqlite3_column_text(statement, i) ?: "",
                       SIZE_MAX);
        else if (field->kind == FIELD_FLAG)
            *(bool *)value = sqlite3_column_int(statement, i);
        else
            *(int64_t *)value = database_number(statement, i);
    }
}

bool database_step(struct store *store, sqlite3_stmt *statement)
{
    int code = statement && !store->failure ? sqlite3_step(statement) : SQLITE_DONE;
    database_check(store, code);
    /* A statement left open would hold a read transaction, and the WAL would grow for ever. */
    if (code != SQLITE_ROW)
        sqlite3_reset(statement);
    return code == SQLITE_ROW;
}

int64_t database_number(sqlite3_stmt *statement, int column)
{
    /* SQLite would read damage, such as a text, as 0. */
    bool whole = sqlite3_column_type(statement, column) == SQLITE_INTEGER;
    int64_t number = sqlite3_column_int64(statement, column);
    return whole && number >= 0 && number <= NUMBER_MAX ? number : UNKNOWN;
}

json_t *database_json(sqlite3_stmt *statement, int column)
{
    const char *text = (const char *)sqlite3_column_text(statement, column);
    return text ? json_loads(text, 0, NULL) : NULL;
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
