/* Choosing, reading and sorting the columns of a table. table.c prints them. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "cli/base/moment.h"
#include "cli/base/numbers.h"
#include "cli/render/table.h"
#include "lib/base/cleanup.h"
#include "lib/base/text.h"

static const char unit_letters[] = "KMGTP";

static const struct column *find_column(const struct table *table, const char *name)
{
    for (const struct column *column = table->columns;
         column < table->columns + table->column_count; column++)
        if (!strcasecmp(name, column->name) || !strcasecmp(name, column->key) ||
            (column->alias && !strcasecmp(name, column->alias)))
            return column;
    fail_usage("unknown column '%s'", name);
}

static void add_columns(const struct table *table, const char *names, struct column_choice *choice)
{
    AUTO_FREE char *copy = allocated(strdup(names));
    size_t before = choice->count;
    char *rest = NULL;
    for (char *name = strtok_r(copy, ", +", &rest); name; name = strtok_r(NULL, ", +", &rest)) {
        if (choice->count == TABLE_MAX_COLUMNS)
            fail_usage("a table has at most %d columns", TABLE_MAX_COLUMNS);
        /* sacct's "JobName%30" sets a width, which we find ourselves. */
        char *width = strchr(name, '%');
        if (width && width[1])
            *width = '\0';
        choice->falling[choice->count] = *name == '-';
        choice->columns[choice->count++] = find_column(table, name + (*name == '-'));
    }
    if (choice->count == before)
        fail_usage("'%s' names no column", names);
}

struct column_choice table_choose(const struct table *table, const char *names)
{
    struct column_choice choice = {0};
    bool all = names && !strcasecmp(names, "all"), usual = !names || *names == '+';
    if (all || (usual && !table->default_columns))
        for (; choice.count < table->column_count; choice.count++)
            choice.columns[choice.count] = &table->columns[choice.count];
    else if (usual)
        add_columns(table, table->default_columns, &choice);
    if (names && !all)
        add_columns(table, names, &choice);
    return choice;
}

static char unit_option(const char *text)
{
    char letter = (char)toupper((unsigned char)*text);
    if (!letter || !strchr(unit_letters, letter) ||
        (text[1] && strcasecmp(text + 1, "B") != 0 && strcasecmp(text + 1, "iB") != 0))
        fail_usage("--units takes K, M, G, T or P, not '%s'", text);
    return letter;
}

bool table_take_option(const struct table *table, struct table_options *options, int option)
{
    if (option == 'o' || option == OPTION_SORT)
        table_choose(table, optarg);
    if (option == 'o')
        options->columns = optarg;
    else if (option == OPTION_SORT)
        options->sort = optarg;
    else if (option == OPTION_UNITS)
        options->unit = unit_option(optarg);
    else if (option == OPTION_JSON)
        options->json = true;
    else if (option == 'b')
        options->bytes = true;
    else if (option == 'n')
        options->no_headings = true;
    else if (option == 'P' || option == 'p')
        options->parsable = true;
    else
        return false;
    if (option == 'P' || option == 'p')
        options->closing_bar = option == 'p';
    return true;
}

struct cell column_read(const struct column *column, const void *row)
{
    struct cell cell = {.number = UNKNOWN};
    const void *member = (const char *)row + column->offset;
    if (column->fill)
        column->fill(row, &cell);
    else if (column_is_text(column))
        TEXT_SET(cell.text, member);
    else
        cell.number = *(const int64_t *)member;
    return cell;
}

static struct label size_label(const struct table_options *options, int64_t bytes)
{
    struct label label = size_text(bytes);
    if (options->bytes) {
        snprintf(label.text, sizeof label.text, "%" PRId64, bytes);
    } else if (options->unit) {
        int64_t unit_bytes = KIB << (10 * (strchr(unit_letters, options->unit) - unit_letters));
        snprintf(label.text, sizeof label.text, "%.2f%c", (double)bytes / (double)unit_bytes,
                 options->unit);
    }
    return label;
}

int64_t decimal_of(double value)
{
    const double most = 1e18;
    double number = value * DECIMAL_UNIT + 0.5;
    return (int64_t)(number < most ? number : most);
}

struct label decimal_text(double value)
{
    struct label label = {"<0.1"};
    if (value <= 0 || value >= 0.05)
        snprintf(label.text, sizeof label.text, "%.1f", value);
    return label;
}

struct cell column_text(const struct column *column, const struct table_options *options,
                        const void *row)
{
    struct cell cell = column_read(column, row);
    int64_t number = cell.number;
    if (!*cell.text && !known(number))
        TEXT_SET(cell.text, "-");
    else if (column->kind == COLUMN_SIZE)
        snprintf(cell.text, sizeof cell.text, "%s%s", size_label(options, number).text,
                 cell.is_floor ? "+" : "");
    else if (column->kind == COLUMN_DECIMAL && options->parsable)
        snprintf(cell.text, sizeof cell.text, "%.6f", (double)number / DECIMAL_UNIT);
    else if (column->kind == COLUMN_DECIMAL)
        TEXT_SET(cell.text, decimal_text((double)number / DECIMAL_UNIT).text);
    else if (column->kind == COLUMN_RATE)
        snprintf(cell.text, sizeof cell.text, "%s%s%s", number < 0 ? "-" : "",
                 size_label(options, imaxabs(number)).text, options->bytes ? "" : "/min");
    else if (column->kind == COLUMN_DURATION)
        snprintf(cell.text, sizeof cell.text, "%s%s", duration_text(number).text,
                 cell.is_floor && !options->parsable ? "+" : "");
    else if (column->kind == COLUMN_MOMENT)
        TEXT_SET(cell.text, moment_text(number, "%Y-%m-%dT%H:%M:%S").text);
    else if (!column_is_text(column))
        snprintf(cell.text, sizeof cell.text, "%" PRId64 "%s", number,
                 column->kind == COLUMN_PERCENT ? "%" : "");
    return cell;
}

/* The arguments point at pointers to rows, so that a tie can keep the rows' order. */
static int compare_rows(const void *left, const void *right, void *context)
{
    const struct column_choice *keys = context;
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    for (size_t i = 0; i < keys->count; i++) {
        struct cell x = column_read(keys->columns[i], a), y = column_read(keys->columns[i], b);
        bool x_known = *x.text || known(x.number), y_known = *y.text || known(y.number);
        if (x_known != y_known)
            return y_known - x_known;
        int order = column_is_text(keys->columns[i]) ? strverscmp(x.text, y.text)
                                                     : compare_numbers(x.number, y.number);
        if (order)
            return keys->falling[i] ? -order : order;
    }
    return (a > b) - (a < b);
}

void table_sort(const struct table *table, const char *keys, void *rows, size_t count)
{
    if (count < 2)
        return;
    struct column_choice choice = {0};
    add_columns(table, keys, &choice);
    AUTO_FREE char *copy = allocated(calloc(count, table->row_bytes));
    AUTO_FREE char **order = allocated(calloc(count, sizeof *order));
    memcpy(copy, rows, count * table->row_bytes);
    for (size_t i = 0; i < count; i++)
        order[i] = copy + i * table->row_bytes;
    qsort_r(order, count, sizeof *order, compare_rows, &choice);
    for (size_t i = 0; i < count; i++)
        memcpy((char *)rows + i * table->row_bytes, order[i], table->row_bytes);
}
