/* jobmem jobs: a table of jobs, with the options that sacct's users know. */
#include <string.h>

#include "cli/commands.h"
#include "cli/moment.h"
#include "cli/render/job_table.h"
#include "cli/source.h"
#include "cli/user.h"

enum { OPTION_LIMIT = FIRST_LONG_OPTION, OPTION_NAME, DEFAULT_LIMIT = 100 };

/* Splits `text` in place. */
static void add_ids(struct job_filter *filter, char *text)
{
    size_t before = filter->ids.count;
    char *rest = NULL;
    for (char *id = strtok_r(text, ", \t\r\n", &rest); id; id = strtok_r(NULL, ", \t\r\n", &rest))
        *(const char **)allocated(LIST_ADD(&filter->ids)) = id;
    if (filter->ids.count == before || filter->ids.count > PROTOCOL_MAX_FILTER_ITEMS)
        fail_usage("-j takes 1 to %d job ids", PROTOCOL_MAX_FILTER_ITEMS);
}

static void add_users(struct job_filter *filter, char *text)
{
    size_t before = filter->uids.count;
    char *rest = NULL;
    for (char *user = strtok_r(text, ", ", &rest); user; user = strtok_r(NULL, ", ", &rest))
        *(int64_t *)allocated(LIST_ADD(&filter->uids)) = user_option("--user", user);
    if (filter->uids.count == before || filter->uids.count > PROTOCOL_MAX_FILTER_ITEMS)
        fail_usage("-u takes 1 to %d users", PROTOCOL_MAX_FILTER_ITEMS);
}

static bool take_filter_option(struct job_filter *filter, int option)
{
    if (option == 'a')
        filter->ended_too = true;
    else if (option == 'j')
        add_ids(filter, optarg);
    else if (option == 'u')
        add_users(filter, optarg);
    else if (option == 'S')
        filter->since_ms = moment_option("--starttime", optarg);
    else if (option == 'E')
        filter->until_ms = moment_option("--endtime", optarg);
    else if (option == OPTION_NAME)
        filter->name_pattern = optarg;
    else if (option == OPTION_LIMIT)
        filter->most = (size_t)command_number("--limit", optarg, 1, INT32_MAX);
    else
        return false;
    return true;
}

static int run_jobs(int argc, char **argv)
{
    AUTO_SOURCE struct source source = source_new(false);
    struct table_options options = {0};
    struct job_filter filter = {.since_ms = UNKNOWN, .until_ms = UNKNOWN};
    for (int option; (option = command_next_option(argc, argv)) != -1;)
        if (!take_filter_option(&filter, option) &&
            !table_take_option(&job_table, &options, option))
            source_take_option(&source, option);
    for (; optind < argc; optind++)
        add_ids(&filter, argv[optind]);
    if (known(filter.until_ms) && filter.since_ms > filter.until_ms)
        fail_usage("--starttime is after --endtime");

    filter.ended_too |= filter.ids.count || known(filter.since_ms) || known(filter.until_ms);
    filter.all_running = !filter.most;
    filter.most = filter.most ? filter.most : DEFAULT_LIMIT;

    AUTO_LIST execution_refs found = {0};
    source_list(&source, &filter, &found);
    AUTO_LIST record_list rows = {0};
    LIST_EACH (execution, &found)
        *(struct record *)allocated(LIST_ADD(&rows)) = execution_record(*execution);
    table_print(stdout, &job_table, &options, rows.items, rows.count);

    bool history = filter.ended_too || source.paths.count || source.daemon_gone;
    if (isatty(STDOUT_FILENO) && history && filter.all_running && rows.count == filter.most)
        complain("these are the newest %d; --limit N lists more", DEFAULT_LIMIT);
    else if (isatty(STDOUT_FILENO) && !rows.count && !history)
        complain("no job that you may see is running here; --all lists ended ones too");
    list_free(&filter.ids);
    list_free(&filter.uids);
    return EXIT_OK;
}

const struct command jobs_command = {
    .name = "jobs",
    .summary = "list jobs, newest first",
    .help =
        "Usage: jobmem jobs [OPTION]... [JOB]...\n"
        "List the jobs that run on this node, or those in dumps, newest first.\n\n"
        "  -a, --all           ended jobs too; -j, -S and -E imply it\n"
        "      --limit N       the newest N (100 with --all), picked before --sort\n"
        "  -j, --jobs IDS      these jobs; an array's id lists its tasks\n"
        "  -u, --user USERS    these users' jobs\n"
        "      --name PATTERN  jobs with such a name, as in 'align-*'\n"
        "  -S, --starttime T   jobs that ran at or after T\n"
        "  -E, --endtime T     jobs that ran at or before T\n" SOURCE_LIST_HELP TABLE_OPTIONS_HELP
        "\nT is like " MOMENT_FORMS ".\n\n"
        "Examples:\n"
        "  jobmem jobs --all --sort -peak -o +requested,suggested\n"
        "  jobmem jobs -S yesterday -nP -o jobid,verdict\n",
    .short_options = "aj:u:S:E:" TABLE_SHORT_OPTIONS,
    .long_options = (const struct option[]){{"all", no_argument, NULL, 'a'},
                                            {"limit", required_argument, NULL, OPTION_LIMIT},
                                            {"jobs", required_argument, NULL, 'j'},
                                            {"name", required_argument, NULL, OPTION_NAME},
                                            {"starttime", required_argument, NULL, 'S'},
                                            {"endtime", required_argument, NULL, 'E'},
                                            SOURCE_LIST_OPTIONS,
                                            TABLE_LONG_OPTIONS,
                                            {0}},
    .print_more_help = job_table_print_help,
    .run = run_jobs,
};
