/* Tables. One list of columns feeds the aligned text, the '|' form, JSON, HTML, sorting and help.
 * A row is any struct. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "cli/command.h"

enum column_kind {
    COLUMN_TEXT,
    COLUMN_LONG_TEXT, /* cut short when the terminal is too narrow */
    COLUMN_NUMBER,
    COLUMN_DECIMAL, /* its number comes from decimal_of() */
    COLUMN_SIZE,
    COLUMN_RATE, /* bytes per minute, with a sign */
    COLUMN_PERCENT,
    COLUMN_DURATION,
    COLUMN_MOMENT,
};

/* An unknown value is UNKNOWN, or empty text. */
struct cell {
    int64_t number;
    char text[NAME_SIZE];
    bool is_floor; /* of a size or duration, which then gets a plus sign */
};

struct column {
    const char *name; /* the heading */
    const char *key;  /* in JSON */
    enum column_kind kind;
    const char *help;
    size_t offset;                                    /* of an int64_t or a string in the row, */
    void (*fill)(const void *row, struct cell *cell); /* unless this works it out */
    const char *alias;                                /* what sacct calls it */
};

/* A column that shows a member of the row, under the member's name in JSON. */
#define COLUMN_OF(type, member, heading, column_kind)                                              \
    .name = (heading), .key = #member, .kind = (column_kind), .offset = offsetof(type, member)

struct table {
    const struct column *columns;
    size_t column_count;
    size_t row_bytes;
    const char *default_columns;         /* "NAME,NAME"; NULL for all */
    json_t *(*to_json)(const void *row); /* optional: a row for --json without -o */
};

#define TABLE_OF(type, list)                                                                       \
    .columns = (list), .column_count = COUNT_OF(list), .row_bytes = sizeof(type)

/* Zeroed, these are the defaults. */
struct table_options {
    const char *columns; /* "NAME,NAME", or "+NAME" to add to the defaults */
    const char *sort;    /* "NAME,-NAME": rising, or with '-' falling */
    bool json, bytes, no_headings, parsable;
    bool closing_bar; /* with `parsable`: a line ends with the separator too */
    char unit;        /* one of KMGTP for all sizes */
    bool inset;       /* part of a report: indented, and fitted to the page */
};

/* For the options of a command that prints a table. */
enum { OPTION_SORT = FIRST_LONG_OPTION + 200, OPTION_UNITS };
#define TABLE_SHORT_OPTIONS "o:bnPp"
// clang-format off
#define TABLE_LONG_OPTIONS \
    {"output", required_argument, NULL, 'o'}, \
    {"format", required_argument, NULL, 'o'}, \
    {"sort", required_argument, NULL, OPTION_SORT}, \
    {"json", no_argument, NULL, OPTION_JSON}, \
    {"bytes", no_argument, NULL, 'b'}, \
    {"units", required_argument, NULL, OPTION_UNITS}, \
    {"noheadings", no_argument, NULL, 'n'}, \
    {"noheader", no_argument, NULL, 'n'}, \
    {"parsable2", no_argument, NULL, 'P'}
// clang-format on
#define TABLE_OPTIONS_HELP                                                                         \
    "  -o, --output COLS   these columns; +COLS adds to the usual ones\n"                          \
    "      --sort COLS     sort by these columns; -COL puts the largest first\n"                   \
    "      --json          one JSON object per line\n"                                             \
    "  -b, --bytes         exact sizes\n"                                                          \
    "      --units U       all sizes in K, M, G, T or P\n"                                         \
    "  -n, --noheadings    no heading line\n"                                                      \
    "  -P, --parsable2     columns separated by '|'\n"                                             \
    "  -p                  the same, with a '|' at the end of each line\n"

/* Takes a result of command_next_option(), with optarg, and says whether it was a table's. A column
 * that `table` lacks is a usage error. */
bool table_take_option(const struct table *table, struct table_options *options, int option);

/* Sorts the rows in place. Equal rows keep their order, and unknown values come last. */
void table_sort(const struct table *table, const char *keys, void *rows, size_t count);

/* Sorts the rows if the options say so, and prints them. */
void table_print(FILE *out, const struct table *table, const struct table_options *options,
                 void *rows, size_t count);

/* Lists the columns for --help. */
void table_print_help(const struct table *table);

enum { TABLE_MAX_COLUMNS = 64 };

struct column_choice {
    const struct column *columns[TABLE_MAX_COLUMNS];
    bool falling[TABLE_MAX_COLUMNS];
    size_t count;
};

/* The columns that -o with `names` shows; the defaults for NULL. */
struct column_choice table_choose(const struct table *table, const char *names);

json_t *table_row_to_json(const struct column_choice *choice, const void *row);

/* A COLUMN_DECIMAL's number is in millionths. */
enum { DECIMAL_UNIT = 1000000 };
int64_t decimal_of(double value);

/* "12.3", or "<0.1" for what would pass for nothing. */
struct label decimal_text(double value);

struct cell column_read(const struct column *column, const void *row);

/* The cell with its text filled in, as the table shows it. */
struct cell column_text(const struct column *column, const struct table_options *options,
                        const void *row);

static inline bool column_is_text(const struct column *column)
{
    return column->kind == COLUMN_TEXT || column->kind == COLUMN_LONG_TEXT;
}
