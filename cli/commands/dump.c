/* jobmem dump: a record with its curve, as JSON or CSV. */
#include "cli/commands.h"
#include "cli/render/csv.h"
#include "cli/render/terminal.h"
#include "cli/source/find.h"
#include "lib/model/curve.h"
#include "lib/record/record_json.h"

enum { OPTION_CSV = FIRST_LONG_OPTION, OPTION_POINTS, OPTION_PROGRAMS, OPTION_GPUS };

/* Adds what a later release had in this point. `next` moves along the points that had any. */
static void restore_point(json_t *json, const struct record *record, int64_t time_ms, size_t *next)
{
    for (json_t *parts; (parts = json_array_get(record->unfamiliar_points, *next)); ++*next) {
        int64_t parts_ms = (int64_t)json_number_value(json_object_get(parts, "time_ms"));
        if (parts_ms == time_ms)
            json_object_update_missing(json, parts);
        if (parts_ms >= time_ms)
            return;
    }
}

/* Point by point: as one JSON value, a week's curve would take a gigabyte. */
static void print_json(const struct execution *execution)
{
    AUTO_JSON json_t *summary = execution_to_json(execution, FIELDS_LISTS);
    putchar('{');
    json_dumpf(summary, stdout, json_line_flags() | JSON_EMBED);
    fputs(",\"curve\":[", stdout);
    const point_list *curve = &execution_worst(execution)->curve;
    size_t next = 0;
    LIST_EACH (point, curve) {
        AUTO_JSON json_t *json = allocated(fields_to_json(&point_shape, point, FIELDS_SUMMARY));
        restore_point(json, execution_worst(execution), point->time_ms, &next);
        if (point != curve->items)
            putchar(',');
        json_dumpf(json, stdout, JSON_COMPACT);
    }
    struct record series = {.series = execution_worst(execution)->series,
                            .unfamiliar = execution_worst(execution)->unfamiliar};
    AUTO_JSON json_t *rest = allocated(record_to_json(&series, FIELDS_CURVE));
    fputs("],\"series\":", stdout);
    json_dumpf(json_object_get(rest, "series"), stdout, json_line_flags());
    puts("}");
}

static bool has_series(const struct record *record, enum series_kind kind)
{
    LIST_EACH (series, &record->series)
        if (series->kind == kind)
            return true;
    return false;
}

static int run(int argc, char **argv)
{
    AUTO_SOURCE struct source source = source_new(true);
    bool csv = false, json = false, programs = false, gpus = false;
    size_t most_points = SIZE_MAX;
    for (int option; (option = command_next_option(argc, argv)) != -1;) {
        source_take_option(&source, option);
        csv |= option == OPTION_CSV;
        programs |= option == OPTION_PROGRAMS;
        gpus |= option == OPTION_GPUS;
        json |= option == OPTION_JSON;
        if (option == OPTION_POINTS)
            most_points = (size_t)command_number("--points", optarg, 1, INT32_MAX);
    }
    if (argc - optind > 1)
        fail_usage("dump takes one job");
    if (csv && json)
        fail_usage("choose --json or --csv");
    if (programs && !csv)
        fail_usage("--programs goes with --csv; the JSON has the programs as it is");
    if (gpus && !csv)
        fail_usage("--gpus goes with --csv; the JSON has the GPUs as it is");

    struct execution *execution = source_find(&source, argv[optind]);
    struct record *record = execution_worst(execution);
    int status = source_load_curve(&source, execution);
    if (status != EXIT_OK)
        return status;
    if (programs && !has_series(record, SERIES_PROGRAM))
        fail(EXIT_FAILED, "the record of job %s has no curves of programs", record_label(record));
    if (gpus && !has_series(record, SERIES_GPU))
        fail(EXIT_FAILED, "the record of job %s on %s has no curves of GPUs", record_label(record),
             record->host);
    if (curve_thin_record(record, most_points) < 0)
        fail_out_of_memory();
    if (csv)
        csv_print_curve(stdout, record, (struct csv_options){.programs = programs, .gpus = gpus});
    else
        print_json(execution);
    return EXIT_OK;
}

const struct command dump_command = {
    .name = "dump",
    .summary = "a job's record with its curve, as JSON or CSV",
    .help =
        "Usage: jobmem dump [OPTION]... [JOB]\n"
        "Print a job's record and curve as one line of JSON; see jobmem-record(5).\n"
        "Inside a job, JOB defaults to that job.\n\n"
        "      --csv           only the curve, as CSV\n"
        "      --programs      with --csv: add a column for each program\n"
        "      --gpus          with --csv: add a column for each GPU, and its rows\n"
        "      --points N      thin the curve to N points, keeping its peaks\n" SOURCE_OPTIONS_HELP
        "\n"
        "Example:\n"
        "  jobmem dump 4711 --points 2000 >4711.json\n",
    .short_options = SOURCE_SHORT_OPTIONS,
    .long_options = (const struct option[]){{"csv", no_argument, NULL, OPTION_CSV},
                                            {"json", no_argument, NULL, OPTION_JSON},
                                            {"programs", no_argument, NULL, OPTION_PROGRAMS},
                                            {"gpus", no_argument, NULL, OPTION_GPUS},
                                            {"points", required_argument, NULL, OPTION_POINTS},
                                            SOURCE_LONG_OPTIONS,
                                            OLD_ABBREVIATION("p", required_argument, OPTION_POINTS),
                                            {0}},
    .run = run,
};
