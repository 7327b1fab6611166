#include "cli/render/csv.h"

#include <inttypes.h>
#include <string.h>

#include "cli/render/terminal.h"
#include "lib/advice/gpus.h"
#include "lib/advice/holders.h"
#include "lib/base/text.h"
#include "lib/record/series.h"

static bool has_column(const struct series *series)
{
    return series->kind == SERIES_PROGRAM && *series->key;
}

/* The prefix keeps a label from starting a formula, or passing for another column. A spreadsheet
 * that splits at semicolons would still start a cell after one, so a formula there is quoted. */
static void print_heading(FILE *out, const char *prefix, const char *key)
{
    char label[LABEL_SIZE];
    TEXT_SET(label, key);
    terminal_adapt(label);
    fprintf(out, ",\"%s:", prefix);
    for (const char *at = label; *at; at++) {
        fputc(*at, out);
        char next = at[1 + strspn(at + 1, " \"")];
        if (*at == '"')
            fputc('"', out);
        else if (*at == ';' && next && strchr("=+-@", next))
            fputc('\'', out);
    }
    fputc('"', out);
}

static void print_number(FILE *out, const char *separator, int64_t value)
{
    fputs(separator, out);
    if (known(value))
        fprintf(out, "%" PRId64, value);
}

static void print_programs(FILE *out, const struct record *record, const struct point *point)
{
    LIST_EACH (series, &record->series)
        if (has_column(series))
            print_number(out, ",", series_at(series, point->time_ms));
    const struct series *others = series_find(&record->series, SERIES_PROGRAM, SERIES_OTHERS);
    print_number(out, ",", series_at(others, point->time_ms));
    print_number(out, ",", record_remainder_at(record, point));
}

static void print_row(FILE *out, const struct record *record, const struct point *point,
                      struct csv_options options)
{
    EACH_FIELD (field, &point_shape) {
        const void *value = (const char *)point + field->offset;
        const char *separator = field == point_shape.fields ? "" : ",";
        if (field->kind == FIELD_FLAG)
            fprintf(out, "%s%s", separator, *(const bool *)value ? "true" : "false");
        else
            print_number(out, separator, *(const int64_t *)value);
    }
    if (options.programs)
        print_programs(out, record, point);
    LIST_EACH (gpu, &record->gpus)
        if (options.gpus)
            print_number(out, ",", record_gpu_held_at(record, gpu, point->time_ms));
    fputc('\n', out);
}

/* The first time after `after_ms` at which some GPU has a point. */
static int64_t next_gpu_time_ms(const struct record *record, int64_t after_ms)
{
    int64_t next_ms = INT64_MAX;
    LIST_EACH (series, &record->series)
        if (series->kind == SERIES_GPU)
            next_ms = min_of(next_ms, series_next_ms(series, after_ms));
    return next_ms;
}

/* A GPU moves while the curve stands still, and its peak may lie between two of the curve's points.
 * `held` is the latest sample, which is still what the host holds. */
static void print_gpu_rows(FILE *out, const struct record *record, struct point held,
                           int64_t after_ms, int64_t before_ms, struct csv_options options)
{
    while ((after_ms = next_gpu_time_ms(record, after_ms)) < before_ms) {
        held.time_ms = after_ms;
        print_row(out, record, &held, options);
    }
}

void csv_print_curve(FILE *out, const struct record *record, struct csv_options options)
{
    EACH_FIELD (field, &point_shape)
        fprintf(out, "%s%s", field == point_shape.fields ? "" : ",", field->name);
    LIST_EACH (series, &record->series)
        if (options.programs && has_column(series))
            print_heading(out, "program", series->key);
    fputs(options.programs ? ",other_programs_bytes,remainder_bytes" : "", out);
    LIST_EACH (gpu, &record->gpus)
        if (options.gpus)
            print_heading(out, "gpu", gpu->uuid);
    fputc('\n', out);

    struct point held;
    point_init(&held);
    int64_t printed_ms = UNKNOWN;
    LIST_EACH (point, &record->curve) {
        if (options.gpus)
            print_gpu_rows(out, record, held, printed_ms, point->time_ms, options);
        print_row(out, record, point, options);
        printed_ms = point->time_ms;
        held = point->inferred ? held : *point;
    }
    if (options.gpus)
        print_gpu_rows(out, record, held, printed_ms, INT64_MAX, options);
}
