/* jobmem advise: one request for one job or for many runs of the same work. */
#include <inttypes.h>

#include "cli/commands.h"
#include "cli/moment.h"
#include "cli/render/job_table.h"
#include "cli/render/story.h"
#include "cli/render/terminal.h"
#include "cli/source.h"
#include "cli/spread.h"
#include "lib/record/record_json.h"
#include "lib/sched/scheduler.h"

enum { OPTION_NAME = FIRST_LONG_OPTION, OPTION_LIMIT, DEFAULT_LIMIT = 1000, MOST_RUNS_LISTED = 8 };

struct survey {
    struct advice advice;
    struct spread peaks; /* of each run's hungriest node */
    record_list rows;    /* borrowed, with that peak */
    int64_t limit_kill_count, node_kill_count, running_count;
};

static void survey_add(struct survey *survey, const struct execution *execution)
{
    struct advice advice = execution_advice(execution);
    if (survey->rows.count)
        advice_add_run(&survey->advice, &advice);
    else
        survey->advice = advice;

    struct record *row = allocated(LIST_ADD(&survey->rows));
    *row = execution_record(execution);
    LIST_EACH (node, &execution->nodes)
        row->peak_needed_bytes = max_of(row->peak_needed_bytes, node->record.peak_needed_bytes);
    spread_add(&survey->peaks, row->peak_needed_bytes);
    survey->limit_kill_count += advice.verdict == VERDICT_OOM_LIMIT;
    survey->node_kill_count += advice.verdict == VERDICT_OOM_NODE;
    survey->running_count += row->state == STATE_RUNNING;
}

static json_t *number_or_null(int64_t number)
{
    return known(number) ? json_integer(number) : json_null();
}

static void print_json(struct survey *survey)
{
    const struct advice *advice = &survey->advice;
    bool answered = known(advice->request_bytes);
    struct phrase words = {0};
    phrase_advice(&words, advice);
    json_t *ids = json_array();
    LIST_EACH (row, &survey->rows)
        json_array_append_new(ids, json_string(row->job_id));

    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"verdict", json_string(verdict_name(advice->verdict))},
        {"sizing", json_string(sizing_name(advice->sizing))},
        {"suggested_request_bytes", number_or_null(advice->request_bytes)},
        {"suggested_request",
         answered
             ? json_string(scheduler_format_request(advice->record, advice->request_bytes).text)
             : json_null()},
        {"suggested_step_bytes", number_or_null(advice->step_request_bytes)},
        {"advice", json_string(words.text)},
        {"job_id", json_string(advice->record->job_id)},
        {"run_count", json_integer((json_int_t)survey->rows.count)},
        {"measured_count", json_integer((json_int_t)survey->peaks.count)},
        {"oom_limit_count", json_integer(survey->limit_kill_count)},
        {"oom_node_count", json_integer(survey->node_kill_count)},
        {"lowest_peak_bytes", number_or_null(spread_at(&survey->peaks, 0))},
        {"median_peak_bytes", number_or_null(spread_at(&survey->peaks, 50))},
        {"p95_peak_bytes", number_or_null(spread_at(&survey->peaks, 95))},
        {"highest_peak_bytes", number_or_null(spread_at(&survey->peaks, 100))},
        {"job_ids", ids},
    };
    json_t *json = json_object();
    for (size_t i = 0; i < COUNT_OF(members); i++)
        json_object_set_new(json, members[i].key, members[i].value);
    print_json_line(stdout, json);
}

static void add_count(struct story *story, const char *label, int64_t count, const char *what)
{
    if (count)
        phrase_add(story_add_fact(story, label), "%" PRId64 " run%s %s", count, plural(count, "s"),
                   what);
}

static void print_spread(struct survey *survey)
{
    AUTO_STORY struct story story = {0};
    struct spread *peaks = &survey->peaks;
    if (peaks->count) {
        phrase_add(&story.headline, "%zu runs needed from %s to %s.", survey->rows.count,
                   size_phrase(spread_at(peaks, 0)).text, size_phrase(spread_at(peaks, 100)).text);
        phrase_add(story_add_fact(&story, "Peaks"), "half stayed within %s, and 95%% within %s",
                   size_phrase(spread_at(peaks, 50)).text, size_phrase(spread_at(peaks, 95)).text);
    } else {
        phrase_add(&story.headline, "None of %zu runs was measured.", survey->rows.count);
    }
    add_count(&story, "Killed", survey->limit_kill_count,
              "at a limit, where the peak is only a floor");
    add_count(&story, "Killed", survey->node_kill_count, "because a node ran out");
    add_count(&story, "Running", survey->running_count, "with the peak so far");
    add_count(&story, "Unknown", (int64_t)(survey->rows.count - peaks->count),
              "left out, unmeasured");
    story_print_evidence(stdout, &story, terminal_colour(stdout));

    size_t count = survey->rows.count, listed = count < MOST_RUNS_LISTED ? count : MOST_RUNS_LISTED;
    struct table_options options = {.columns = "JOBID,ELAPSED,PEAK,REQUESTED,VERDICT,NAME",
                                    .inset = true,
                                    .bytes = sizes_exact()};
    table_sort(&job_table, "-PEAK", survey->rows.items, count);
    putchar('\n');
    table_print(stdout, &job_table, &options, survey->rows.items, listed);
    if (listed < count)
        printf("  and %zu smaller\n", count - listed);
}

static void print_text(struct survey *survey, const struct execution *first)
{
    AUTO_STORY struct story story = story_tell(first, NULL);
    if (survey->rows.count == 1) {
        print_wrapped(stdout, "", story.headline.text);
    } else {
        print_spread(survey);
        story.advice = (struct phrase){0};
        phrase_add(&story.advice, "Job %s sets the size. ", survey->advice.record->job_id);
        phrase_advice(&story.advice, &survey->advice);
    }
    putchar('\n');
    print_wrapped(stdout, "", story.advice.text);
}

static int print_quietly(const struct advice *advice)
{
    if (known(advice->request_bytes)) {
        printf("%" PRId64 "\n", (advice->request_bytes + MIB - 1) / MIB);
        return EXIT_OK;
    }
    struct phrase words = {0};
    phrase_advice(&words, advice);
    complain("%s", words.text);
    return EXIT_FAILED;
}

/* An id that is no job's may be an array's. */
static void gather_job(struct source *source, struct job_filter filter, const char *id,
                       execution_refs *runs)
{
    size_t before = runs->count;
    struct execution *found = source_try_find(source, id);
    filter.name_pattern = NULL;
    filter.ids.items = &id;
    filter.ids.count = 1;
    if (found)
        *(struct execution **)allocated(LIST_ADD(runs)) = found;
    else
        source_list(source, &filter, runs);
    if (runs->count == before)
        source_fail_missing(source, id);
}

/* Other users may call quite different work by the same name. */
static void prefer_own(execution_refs *refs)
{
    size_t count = 0;
    LIST_EACH (ref, refs)
        if (geteuid() != 0 && execution_worst(*ref)->uid == geteuid())
            refs->items[count++] = *ref;
    refs->count = count ? count : refs->count;
}

static bool is_repeat(const execution_refs *runs, size_t index)
{
    const struct execution *run = runs->items[index];
    for (size_t i = 0; i < index; i++)
        if (runs->items[i]->start_ms == run->start_ms &&
            records_of_one_job(execution_worst(runs->items[i]), execution_worst(run)))
            return true;
    return false;
}

static int run_advise(int argc, char **argv)
{
    AUTO_SOURCE struct source source = source_new(false);
    struct job_filter filter = {.since_ms = UNKNOWN,
                                .until_ms = UNKNOWN,
                                .ended_too = true,
                                .for_advice = true,
                                .most = DEFAULT_LIMIT};
    bool json = false, quiet = false;
    for (int option; (option = command_next_option(argc, argv)) != -1;) {
        source_take_option(&source, option);
        json |= option == OPTION_JSON;
        quiet |= option == 'q';
        if (option == 'b')
            sizes_set_exact(true);
        else if (option == 'S')
            filter.since_ms = moment_option("--starttime", optarg);
        else if (option == OPTION_NAME)
            filter.name_pattern = optarg;
        else if (option == OPTION_LIMIT)
            filter.most = (size_t)command_number("--limit", optarg, 1, 10000);
    }
    if (json && quiet)
        fail_usage("choose --json or --quiet");

    AUTO_LIST execution_refs runs = {0};
    for (int i = optind; i < argc; i++)
        gather_job(&source, filter, argv[i], &runs);
    if (filter.name_pattern || (optind == argc && source.paths.count))
        source_list(&source, &filter, &runs);
    else if (optind == argc)
        gather_job(&source, filter, NULL, &runs);
    if (optind == argc && !source.paths.count)
        prefer_own(&runs);
    if (!runs.count)
        fail(EXIT_NO_JOB, "no job that you may see has a name like '%s' and fits the options",
             filter.name_pattern ? filter.name_pattern : "*");

    struct survey survey = {0};
    for (size_t i = 0; i < runs.count; i++)
        if (!is_repeat(&runs, i))
            survey_add(&survey, runs.items[i]);
    int status = EXIT_OK;
    if (quiet)
        status = print_quietly(&survey.advice);
    else if (json)
        print_json(&survey);
    else
        print_text(&survey, *runs.items);
    list_free(&survey.peaks);
    list_free(&survey.rows);
    return status;
}

const struct command advise_command = {
    .name = "advise",
    .summary = "what to ask for, from one job or many runs",
    .help = "Usage: jobmem advise [OPTION]... [JOB]...\n"
            "Suggest one request that suits all of these jobs, and show the spread of their\n"
            "peaks. Inside a job, JOB defaults to that job.\n\n"
            "      --name PATTERN  the runs with such a name, as in 'align-*'\n"
            "      --limit N       of those, the newest N (1000)\n"
            "  -S, --starttime T   of those, the ones that ran at or after T\n"
            "  -q, --quiet         only the MiB per node; fails if there is no honest answer\n"
            "      --json          the verdict, the request and the spread\n"
            "  -b, --bytes         exact sizes\n" SOURCE_OPTIONS_HELP "\n"
            "Examples:\n"
            "  jobmem advise --name 'align-*' -S now-7d\n"
            "  sbatch --mem=\"$(jobmem advise --quiet 4711)\" job.sh\n",
    .short_options = "qbS:" SOURCE_SHORT_OPTIONS,
    .long_options = (const struct option[]){{"name", required_argument, NULL, OPTION_NAME},
                                            {"limit", required_argument, NULL, OPTION_LIMIT},
                                            {"starttime", required_argument, NULL, 'S'},
                                            {"quiet", no_argument, NULL, 'q'},
                                            {"json", no_argument, NULL, OPTION_JSON},
                                            {"bytes", no_argument, NULL, 'b'},
                                            SOURCE_LONG_OPTIONS,
                                            {0}},
    .run = run_advise,
};
