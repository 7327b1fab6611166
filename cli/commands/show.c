/* jobmem show: one job's story, plot and details. */
#include "cli/commands.h"
#include "cli/node/story.h"
#include "cli/render/details.h"
#include "cli/render/gpu_stack.h"
#include "cli/render/html.h"
#include "cli/render/job_stack.h"
#include "cli/render/plot.h"
#include "cli/render/terminal.h"
#include "cli/source/find.h"
#include "cli/source/missing.h"
#include "cli/source/tasks.h"
#include "cli/story/job.h"
#include "cli/story/survey.h"
#include "lib/advice/gpus.h"
#include "lib/record/record_json.h"

enum { OPTION_HTML = FIRST_LONG_OPTION, PLOT_ROWS = 10, GPU_PLOT_ROWS = 8, MOST_TASKS_LISTED = 10 };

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
    struct details details = details_of(execution, all ? DETAILS_ALL : DETAILS_BRIEF);
    for (size_t i = 0; i < DETAIL_COUNT; i++)
        detail_print(stdout, &details.tables[i], sizes_exact());
    details_free(&details);
}

static void print_gpu_plot(const struct execution *execution, const struct gpu *gpu)
{
    const struct record *record = execution_worst(execution);
    AUTO_STACK struct stack stack = gpu_stack(record, gpu);
    struct phrase title = gpu_stack_title(record, gpu, execution->nodes.count > 1);
    plot_print_stack(stdout, &stack, GPU_PLOT_ROWS, title.text);
}

static void print_report(const struct execution *execution, const struct story *story, bool all)
{
    story_print_evidence(stdout, story, terminal_colour(stdout));
    AUTO_STACK struct stack stack = job_stack(execution_worst(execution));
    plot_print_stack(stdout, &stack, PLOT_ROWS, NULL);
    LIST_EACH (gpu, &execution_worst(execution)->gpus)
        if (all || gpu == record_fullest_gpu(execution_worst(execution)))
            print_gpu_plot(execution, gpu);
    print_details(execution, all);
    putchar('\n');
    print_wrapped(stdout, "", story->advice.text);
}

/* What filled the node is in no record: the daemon tells it to an admin. */
static void tell_cause(struct story *story, struct source *source,
                       const struct execution *execution)
{
    const struct record *record = execution_worst(execution);
    LIST_EACH (kill, &record->oom_kills) {
        if (kill_cause_of(record, kill) != CAUSE_NODE || !known(kill->time_ms) ||
            execution->nodes.items->path)
            continue;
        struct node_cause cause;
        node_cause_fetch(source_client(source), kill->time_ms, &cause);
        story_insert_cause(story, &cause, record->node_total_bytes);
        node_cause_free(&cause);
        return;
    }
}

static void print_job(struct source *source, struct execution *execution, bool html, bool all)
{
    /* The story stands without the curve. */
    bool answers = source_load_curve(source, execution) != EXIT_NO_DAEMON;
    struct node_state node = {0};
    bool has_node = answers && fetch_node_at_kill(source, execution, &node);
    AUTO_STORY struct story story = story_tell(execution, has_node ? &node : NULL);
    fields_free(&node_state_shape, &node);
    if (answers)
        tell_cause(&story, source, execution);
    if (html)
        html_print_page(stdout, execution, &story);
    else
        print_report(execution, &story, all);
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
    if (survey.gpus.gpu_count)
        detail.columns = "JOBID,ELAPSED,PEAK,REQUESTED,GPU_PEAK,OUTCOME,VERDICT,HOST";
    if (html) {
        html_print_summary(stdout, &story, &detail);
        return;
    }
    story_print_evidence(stdout, &story, terminal_colour(stdout));
    detail.hidden_count = tasks->count - detail.count;
    detail_print(stdout, &detail, sizes_exact());
    putchar('\n');
    print_wrapped(stdout, "", story.advice.text);
}

static int run(int argc, char **argv)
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
    if (tasks.count && json)
        print_array_json(&tasks, execution);
    else if (tasks.count > 1)
        print_array(&tasks, id, html, all);
    else if (json)
        print_json_line(stdout, execution_to_json(execution, FIELDS_LISTS));
    else
        print_job(&source, execution, html, all);
    return EXIT_OK;
}

const struct command show_command = {
    .name = "show",
    .summary = "what a job needed, why it was killed, and what to ask for",
    .help = "Usage: jobmem show [OPTION]... [JOB]\n"
            "Explain one job. JOB is an id, an alias such as 812_3, or a dump file. Inside a\n"
            "job it defaults to that job. An array's id gives a summary of its tasks.\n\n"
            "  -a, --all           list every node, step, program, process or task\n"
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
    .run = run,
};
