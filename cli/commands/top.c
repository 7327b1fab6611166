/* jobmem top: the running jobs, live (cli/top/) or as one table. */
#include "cli/base/user.h"
#include "cli/commands.h"
#include "cli/render/gpu_columns.h"
#include "cli/render/job_table.h"
#include "cli/top/view.h"
#include "lib/base/units.h"

enum { OPTION_ONCE = FIRST_LONG_OPTION, LEAST_DELAY_MS = 100 };

static void print_once(const struct table *table, struct table_options options, struct scene *scene)
{
    record_list *rows = &scene->jobs;
    table_sort(table, options.sort, rows->items, rows->count);
    options.sort = NULL;
    /* The sum is for people. A script would take it for a job. */
    bool for_people = !options.json && !options.parsable && !options.no_headings;
    struct record others;
    if (scene_others(scene, &others) && for_people)
        *MUST_ADD(rows) = others;
    if (for_people && !options.columns && records_use_gpus(rows->items, rows->count))
        options.columns =
            "JOBID,USER,NEEDED,CACHE,PEAK,LIMIT,USE%,TO_LIMIT,KILLS,GPU_HELD,GPU_PEAK,NAME";
    table_print(stdout, table, &options, rows->items, rows->count);
}

static int64_t delay_option(const char *text)
{
    int64_t delay_ms = duration_parse(text);
    if (delay_ms < LEAST_DELAY_MS || delay_ms > HOUR_MS)
        fail_usage("--delay takes a time from 100ms to 1h, not '%s'", text);
    return delay_ms;
}

static int run(int argc, char **argv)
{
    struct table table = job_table;
    table.default_columns = "JOBID,USER,NEEDED,CACHE,PEAK,LIMIT,USE%,TO_LIMIT,KILLS,NAME";
    struct table_options options = {.sort = "-NEEDED,JOBID"};
    struct view view = {.query.uid = UNKNOWN};
    int64_t delay_ms = SECOND_MS;
    bool live = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    for (int option; (option = command_next_option(argc, argv)) != -1;) {
        if (option == 'd')
            delay_ms = delay_option(optarg);
        else if (option == 'u')
            view.query.uid = user_option("--user", optarg);
        else if (!table_take_option(&table, &options, option) || option != OPTION_SORT)
            live = false;
    }
    if (optind < argc)
        fail_usage("unexpected argument '%s'; for one job, try 'jobmem show %s'", argv[optind],
                   argv[optind]);
    struct column_choice order = table_choose(&table, options.sort + (*options.sort == '+'));
    view.sort = order.columns[0];
    view.falling = order.falling[0];
    view.query.recent = live;

    AUTO_CLIENT struct client client = client_new(command_socket());
    int status = scene_fetch(&view.scene, &client, &view.query);
    if (status != EXIT_OK)
        complain("%s", client.error.text);
    else if (!live || !view_run(&view, &client, delay_ms))
        print_once(&table, options, &view.scene);
    scene_free(&view.scene);
    return status;
}

const struct command top_command = {
    .name = "top",
    .summary = "a live view of the jobs on this node",
    .help = "Usage: jobmem top [OPTION]...\n"
            "Show the running jobs, largest first; '?' lists the keys. Away from a\n"
            "terminal, or with an option that shapes the table, it prints one table.\n\n"
            "      --once          print one table and exit\n"
            "  -d, --delay TIME    between updates (default: 1s)\n"
            "  -u, --user USER     only this user's jobs\n" TABLE_OPTIONS_HELP "\n"
            "Example:\n"
            "  jobmem top --once --sort -PEAK -o +GROWTH\n",
    .short_options = "d:u:" TABLE_SHORT_OPTIONS,
    .long_options = (const struct option[]){{"once", no_argument, NULL, OPTION_ONCE},
                                            {"delay", required_argument, NULL, 'd'},
                                            {"user", required_argument, NULL, 'u'},
                                            TABLE_LONG_OPTIONS,
                                            {0}},
    .print_more_help = job_table_print_help,
    .run = run,
};
