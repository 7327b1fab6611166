#include "cli/render/table.h"

#include <libsmartcols/libsmartcols.h>
#include <string.h>

#include "cli/render/terminal.h"
#include "lib/base/cleanup.h"

static const char inset[] = "  ";

static const void *row_at(const struct table *table, const void *rows, size_t index)
{
    return (const char *)rows + index * table->row_bytes;
}

static json_t *number_to_json(const struct column *column, int64_t number)
{
    return column->kind == COLUMN_DECIMAL ? json_real((double)number / DECIMAL_UNIT)
                                          : json_integer(number);
}

json_t *table_row_to_json(const struct column_choice *choice, const void *row)
{
    json_t *object = allocated(json_object());
    for (size_t i = 0; i < choice->count; i++) {
        struct cell cell = column_read(choice->columns[i], row);
        json_object_set_new(object, choice->columns[i]->key,
                            *cell.text           ? json_string(cell.text)
                            : known(cell.number) ? number_to_json(choice->columns[i], cell.number)
                                                 : json_null());
    }
    return object;
}

/* A job's name must not split its line, open a quotation or start a spreadsheet's formula. */
static void print_parsable_text(FILE *out, const char *text)
{
    if (strchr("=+-@\"", *text) && text[1])
        fputc('\'', out);
    for (; *text; text++)
        fputc(*text == '|' ? '?' : *text, out);
}

static void print_parsable(FILE *out, const struct column_choice *choice,
                           const struct table_options *options, const void *row)
{
    for (size_t i = 0; i < choice->count; i++) {
        const struct column *column = choice->columns[i];
        struct cell cell = row ? column_text(column, options, row) : (struct cell){0};
        terminal_adapt(cell.text);
        if (row && column_is_text(column))
            print_parsable_text(out, cell.text);
        else
            fputs(row ? cell.text : column->name, out);
        if (i + 1 < choice->count || options->closing_bar)
            fputc('|', out);
    }
    fputc('\n', out);
}

static struct libscols_table *new_layout(const struct column_choice *choice,
                                         const struct table_options *options)
{
    struct libscols_table *layout = allocated(scols_new_table());
    scols_table_enable_noheadings(layout, options->no_headings);
    scols_table_set_column_separator(layout, "  ");
    if (options->inset) {
        scols_table_set_termforce(layout, SCOLS_TERMFORCE_ALWAYS);
        scols_table_set_termwidth(layout, (size_t)page_columns() - strlen(inset));
    }
    for (size_t i = 0; i < choice->count; i++) {
        enum column_kind kind = choice->columns[i]->kind;
        int flags = kind == COLUMN_LONG_TEXT                       ? SCOLS_FL_TRUNC
                    : kind == COLUMN_TEXT || kind == COLUMN_MOMENT ? 0
                                                                   : SCOLS_FL_RIGHT;
        allocated(scols_table_new_column(layout, choice->columns[i]->name, 0, flags));
    }
    return layout;
}

static void print_aligned(FILE *out, const struct table *table, const struct column_choice *choice,
                          const struct table_options *options, const void *rows, size_t count)
{
    struct libscols_table *layout = new_layout(choice, options);
    for (size_t row = 0; row < count; row++) {
        struct libscols_line *line = allocated(scols_table_new_line(layout, NULL));
        for (size_t i = 0; i < choice->count; i++) {
            struct cell cell = column_text(choice->columns[i], options, row_at(table, rows, row));
            terminal_adapt(cell.text);
            scols_line_set_data(line, i, cell.text);
        }
    }
    AUTO_FREE char *text = NULL;
    scols_print_table_to_string(layout, &text);
    scols_unref_table(layout);
    char *rest = NULL;
    for (char *line = strtok_r(allocated(text), "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest)) {
        size_t length = strlen(line);
        while (length > 0 && line[length - 1] == ' ')
            length--;
        fprintf(out, "%s%.*s\n", options->inset ? inset : "", (int)length, line);
    }
}

void table_print(FILE *out, const struct table *table, const struct table_options *options,
                 void *rows, size_t count)
{
    struct column_choice choice = table_choose(table, options->columns);
    if (options->sort)
        table_sort(table, options->sort, rows, count);
    if (options->json) {
        for (size_t i = 0; i < count; i++)
            print_json_line(out, table->to_json && !options->columns
                                     ? table->to_json(row_at(table, rows, i))
                                     : table_row_to_json(&choice, row_at(table, rows, i)));
    } else if (options->parsable) {
        if (!options->no_headings)
            print_parsable(out, &choice, options, NULL);
        for (size_t i = 0; i < count; i++)
            print_parsable(out, &choice, options, row_at(table, rows, i));
    } else if (count) {
        print_aligned(out, table, &choice, options, rows, count);
    } else if (!options->no_headings) {
        /* libsmartcols prints nothing for an empty table, which would look like a failure. */
        for (size_t i = 0; i < choice.count; i++)
            fprintf(out, "%s%s", choice.columns[i]->name, i + 1 < choice.count ? "  " : "\n");
    }
}

void table_print_help(const struct table *table)
{
    puts("\nColumns:");
    for (size_t i = 0; i < table->column_count; i++)
        printf("  %-11s %s\n", table->columns[i].name, table->columns[i].help);
}
