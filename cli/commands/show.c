/* jobmem show: one job's story, plot and details. */
#include "cli/commands.h"
#include "cli/render/details.h"
#include "cli/render/html.h"
#include "cli/render/plot.h"
#include "cli/render/terminal.h"
#include "cli/source.h"
#include "cli/survey.h"
#include "lib/record/record_json.h"

enum { OPTION_HTML = FIRST_LONG_OPTION, PLOT_ROWS = 10, MOST_TASKS_LISTED = 10 };

static const size_t most_rows[DETAIL_COUNT] = {
    [DETAIL_NODES] = 16, [DETAIL_STEPS] = 10, [DETAIL_PROCESSES] = 5};

/* The daemon names the jobs beside the victim to those who may see them. */
static bool fetch_node_at_kill(struct source *source, const struct execution *execution,
                               struct node_state *node)
{
    LIST_EACH (kill, &execution_worst(execution)->oom_kills)
        if (kill->scope == SCOPE_NODE && kill->time_ms > 0 && !execution->nodes.items->path)
            return client_get_node(source_client(source), kill->time_ms - 1, node) == EXIT_OK;
    return false;
}

static void print_details(const struct execution *execution, bool all)
{
    struct details details = details_of(execution);
    for (size_t i = 0; i < DETAIL_COUNT; i++) {
        const struct detail *detail = &details.tables[i];
        size_t count = all || detail->count < most_rows[i] ? detail->count : most_rows[i];
        if (!count)
            continue;
        detail_print(stdout, detail, count, sizes_exact());
        if (count < detail->count)
            printf("  and %zu more (--all lists them)\n", detail->count - count);
    }
    details_free(&details);
}

static void print_report(const struct execution *execution, const struct story *story, bool all)
{
    bool colour = terminal_colour(stdout);
    story_print_evidence(stdout, story, colour);
    struct plot plot =
        plot_draw(execution_worst(execution), PLOT_ROWS, PAGE_COLUMNS, terminal_unicode());
    if (plot.rows)
        putchar('\n');
    plot_print(stdout, &plot, colour);
    plot_free(&plot);
    print_details(execution, all);
    putchar('\n');
    print_wrapped(stdout, "", story->advice.text);
}

/* Scripts that know nothing of arrays still get one task's record. */
static void print_array_json(const execution_refs *tasks, const struct execution *found)
{
    AUTO_SURVEY struct survey survey = survey_of(tasks);
    LIST_EACH (task, tasks)
        if (!found && records_of_one_job(execution_worst(*task), survey.advice.record))
            found = *task;
    json_t *summary = json_pack("{ss sI}", "array_job_id", execution_worst(found)->array_job_id,
                                "task_count", (json_int_t)tasks->count);
    AUTO_JSON json_t *advice = survey_to_json(&survey);
    json_object_update(summary, advice);
    json_t *json = execution_to_json(found, FIELDS_LISTS);
    json_object_set_new(json, "array", summary);
    print_json_line(stdout, json);
}

static void print_array(const execution_refs *tasks, const char *id, bool html, bool all)
{
    AUTO_SURVEY struct survey survey = survey_of(tasks);
    AUTO_STORY struct story story = survey_tell(&survey, id);
    struct detail detail = survey_detail(&survey, html || all ? SIZE_MAX : MOST_TASKS_LISTED);
    detail.title = "Tasks";
    detail.columns = "JOBID,ELAPSED,PEAK,REQUESTED,OUTCOME,VERDICT,HOST";
    if (html) {
        html_print_summary(stdout, &story, &detail);
        return;
    }
    story_print_evidence(stdout, &story, terminal_colour(stdout));
    detail_print(stdout, &detail, detail.count, sizes_exact());
    if (detail.count < tasks->count)
        printf("  and %zu more (--all lists them)\n", tasks->count - detail.count);
    putchar('\n');
    print_wrapped(stdout, "", story.advice.text);
}

static int run_show(int argc, char **argv)
{
    AUTO_SOURCE struct source source = source_new(true);
    bool json = false, html = false, all = false, bytes = false;
    for (int option; (option = command_next_option(argc, argv)) != -1;) {
        source_take_option(&source, option);
        json |= option == OPTION_JSON;
        html |= option == OPTION_HTML;
        all |= option == 'a';
        bytes |= option == 'b';
    }
    if (argc - optind > 1)
        fail_usage("show takes one job; 'jobmem jobs -j A,B' lists several");
    if (json && html)
        fail_usage("choose --json or --html");
    sizes_set_exact(bytes);

    source.with_curves = !json;
    const char *id = argv[optind];
    struct execution *execution = source_try_find(&source, id);
    AUTO_LIST execution_refs tasks = {0};
    source_find_tasks(&source, id, execution, &tasks);
    if (!execution && !tasks.count)
        source_fail_missing(&source, id);
    if (tasks.count == 1)
        execution = *tasks.items;
    if (tasks.count && json) {
        print_array_json(&tasks, execution);
        return EXIT_OK;
    }
    if (tasks.count > 1) {
        print_array(&tasks, id, html, all);
        return EXIT_OK;
    }
    if (json) {
        print_json_line(stdout, execution_to_json(execution, FIELDS_LISTS));
        return EXIT_OK;
    }
    /* The story stands without the curve. */
    bool answers = source_load_curve(&source, execution) != EXIT_NO_DAEMON;
    struct node_state node = {0};
    bool has_node = answers && fetch_node_at_kill(&source, execution, &node);
    AUTO_STORY struct story story = story_tell(execution, has_node ? &node : NULL);
    fields_free(&node_state_shape, &node);
    if (html)
        html_print_page(stdout, execution, &story);
    else
        print_report(execution, &story, all);
    return EXIT_OK;
}

const struct command show_command = {
    .name = "show",
    .summary = "what a job needed, why it was killed, and what to ask for",
    .help = "Usage: jobmem show [OPTION]... [JOB]\n"
            "Explain one job. JOB is an id, an alias such as 812_3, or a dump file. Inside a\n"
            "job it defaults to that job. An array's id gives a summary of its tasks.\n\n"
            "  -a, --all           list every node, step, process or task\n"
            "  -b, --bytes         exact sizes\n"
            "      --json          the record, without its curve\n"
            "      --html          one self-contained page\n" SOURCE_OPTIONS_HELP "\n"
            "Examples:\n"
            "  jobmem show 4711\n"
            "  jobmem show 4711 --html >4711.html\n"
            "  clush -w wn-[1-8] jobmem dump 4711 | jobmem show --from -\n",
    .short_options = "ab" SOURCE_SHORT_OPTIONS,
    .long_options = (const struct option[]){{"all", no_argument, NULL, 'a'},
                                            {"bytes", no_argument, NULL, 'b'},
                                            {"json", no_argument, NULL, OPTION_JSON},
                                            {"html", no_argument, NULL, OPTION_HTML},
                                            SOURCE_LONG_OPTIONS,
                                            {0}},
    .run = run_show,
};
