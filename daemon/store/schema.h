/* The tables, and how a file of any earlier format comes to have them. The functions return an
 * SQLite code. After a failure the caller reads sqlite3_errmsg(), and then rolls back. */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

#include "lib/record/fields.h"

enum { STORE_FORMAT = 2 };

/* Step N takes format N to N + 1. An empty file has format 0, so a new file is built by the same
 * steps as an old one. A step that has been released never changes. */
extern const char *const schema_steps[STORE_FORMAT];

/* Runs the steps from format `from` up to `to`, each in a transaction of its own. */
int schema_migrate(sqlite3 *db, const char *const *steps, int64_t from, int64_t to);

/* Adds a column for each field that the table lacks, so that a new series needs no step. */
int schema_add_columns(sqlite3 *db, const char *table, const struct shape *shape);
