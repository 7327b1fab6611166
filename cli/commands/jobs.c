/* jobmem jobs: a table of jobs, with the options that sacct's users know. */
#include "cli/commands.h"
#include "cli/moment.h"
#include "cli/render/job_table.h"
#include "cli/source.h"

enum { DEFAULT_LIMIT = 100 };

static void print_rows(const execution_refs *found, struct table_options *options, size_t most)
{
    /* Scripts get the columns and ids that they always have. */
    bool for_people = !options->parsable && !options->json;
    bool usual_columns = !options->columns || *options->columns == '+';
    struct table table = job_table;
    if (for_people)
        table.default_columns = "JOBID,USER,STATE,OUTCOME,ELAPSED,PEAK,LIMIT,VERDICT,NAME";

    AUTO_LIST record_list rows = {0};
    LIST_EACH (execution, found) {
        struct record *row = allocated(LIST_ADD(&rows));
        *row = execution_record(*execution);
        if (for_people && usual_columns)
            job_table_use_label(row);
    }
    if (options->sort)
        table_sort(&table, options->sort, rows.items, rows.count);
    options->sort = NULL;
    table_print(stdout, &table, options, rows.items, rows.count < most ? rows.count : most);
}

static int run_jobs(int argc, char **argv)
{
    AUTO_SOURCE struct source source = source_new(false);
    AUTO_FILTER struct job_filter filter = JOB_FILTER_NONE;
    struct table_options options = {0};
    for (int option; (option = command_next_option(argc, argv)) != -1;)
        if (!filter_take_option(&filter, option) &&
            !table_take_option(&job_table, &options, option))
            source_take_option(&source, option);
    for (; optind < argc; optind++)
        filter_add_ids(&filter, argv[optind]);
    filter_finish(&filter);

    /* Jobs that were named are all listed. Otherwise one more shows whether the list is cut, and a
     * sorted one is cut only after sorting. */
    bool limited = !filter.most && !filter.ids.count, sorted = options.sort;
    filter.all_running = !filter.most;
    if (limited && !sorted)
        filter.most = DEFAULT_LIMIT + 1;
    AUTO_LIST execution_refs found = {0};
    source_list(&source, &filter, &found);

    bool history = filter.ended_too || source.paths.count || source.daemon_gone;
    bool cut = limited && history && found.count > DEFAULT_LIMIT;
    print_rows(&found, &options, cut ? DEFAULT_LIMIT : SIZE_MAX);
    if (cut && sorted)
        complain("these are the first %d of %zu; --limit %zu lists all", DEFAULT_LIMIT, found.count,
                 found.count);
    else if (cut)
        complain("these are the newest %d; --limit N lists more", DEFAULT_LIMIT);
    else if (isatty(STDOUT_FILENO) && !found.count && !history)
        complain("no job that you may see is running here; --all lists ended ones too");
    return EXIT_OK;
}

const struct command jobs_command = {
    .name = "jobs",
    .summary = "list jobs, newest first",
    .help = "Usage: jobmem jobs [OPTION]... [JOB]...\n"
            "List the jobs that run on this node, or those in dumps, newest first.\n\n"
            "  -a, --all           ended jobs too; every filter but -u and --name implies it\n"
            "      --limit N       only the newest N, picked before --sort\n" FILTER_OPTIONS_HELP
                SOURCE_LIST_HELP TABLE_OPTIONS_HELP "\nT is like " MOMENT_FORMS ".\n\n"
            "Examples:\n"
            "  jobmem jobs --all --sort -peak -o +requested,suggested\n"
            "  jobmem jobs -S yesterday -nP -o jobid,verdict\n",
    .short_options = FILTER_SHORT_OPTIONS TABLE_SHORT_OPTIONS,
    .long_options =
        (const struct option[]){FILTER_LONG_OPTIONS, SOURCE_LIST_OPTIONS, TABLE_LONG_OPTIONS, {0}},
    .print_more_help = job_table_print_help,
    .run = run_jobs,
};
