/* jobmem node: the node's memory and who holds it, now, at a past moment or over time. */

#include "cli/base/moment.h"
#include "cli/base/user.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/dumps/snapshot.h"
#include "cli/node/gpus.h"
#include "cli/node/leftovers.h"
#include "cli/node/saved_file.h"
#include "cli/node/stack.h"
#include "cli/node/state.h"
#include "cli/node/story.h"
#include "cli/render/html.h"
#include "cli/render/plot.h"
#include "cli/render/story.h"
#include "cli/render/terminal.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

enum { OPTION_AT = FIRST_LONG_OPTION, OPTION_HTML, OPTION_HOST, PLOT_ROWS = 14 };

static void fill_user(const void *row, struct cell *cell)
{
    TEXT_SET(cell->text, user_text(((const struct node_job *)row)->uid).text);
}

static const struct column columns[] = {
    {COLUMN_OF(struct node_job, job_id, "JOBID", COLUMN_TEXT), .help = "the job's id"},
    {.name = "USER", .key = "user", .kind = COLUMN_TEXT, .fill = fill_user, .help = "its owner"},
    {COLUMN_OF(struct node_job, scheduler, "SCHEDULER", COLUMN_TEXT), .help = "its scheduler"},
    {COLUMN_OF(struct node_job, needed_bytes, "NEEDED", COLUMN_SIZE),
     .help = "memory that cannot be dropped"},
    {COLUMN_OF(struct node_job, cache_bytes, "CACHE", COLUMN_SIZE),
     .help = "file pages that can be dropped"},
    {COLUMN_OF(struct node_job, requested_bytes, "REQUESTED", COLUMN_SIZE),
     .help = "what it asked for"},
    {COLUMN_OF(struct node_job, limit_bytes, "LIMIT", COLUMN_SIZE), .help = "its hard limit"},
    {COLUMN_OF(struct node_job, name, "NAME", COLUMN_LONG_TEXT), .help = "its name"},
};
static const struct table table = {
    TABLE_OF(struct node_job, columns),
    .default_columns = "JOBID,USER,NEEDED,CACHE,REQUESTED,LIMIT,NAME",
};

static bool wants_only_table(const struct table_options *options)
{
    return options->json || options->parsable || options->no_headings;
}

/* The jobs and the GPUs, as part of a report. */
static void print_tables(const struct node_state *node, struct table_options *options)
{
    options->inset = !options->columns && !options->bytes;
    if (node->jobs.count) {
        putchar('\n');
        table_print(stdout, &table, options, node->jobs.items, node->jobs.count);
    }
    node_print_gpus(stdout, node, options->bytes);
}

static void print_overview(struct client *client, const struct node_state *node, bool past)
{
    AUTO_STORY struct story story = {0};
    story_add_node_state(&story, node, past);
    if (!past)
        story_add_node_leftovers(&story, client, node);
    story_add_node_trouble(&story, client, node, past);
    story_print_evidence(stdout, &story, terminal_colour(stdout));
}

static void print_past(const struct node_past *past, const struct story *story, bool html)
{
    AUTO_STACK struct stack stack = node_past_stack(past);
    if (html) {
        html_print_node_page(stdout, past->host, story, &stack);
        return;
    }
    story_print_evidence(stdout, story, terminal_colour(stdout));
    plot_print_stack(stdout, &stack, PLOT_ROWS, NULL);
}

static int run_past(int64_t since_ms, int64_t until_ms, bool json, bool html)
{
    if (json && html)
        fail_usage("choose --json or --html");
    int64_t now_ms = clock_wall_ms();
    if (since_ms >= now_ms)
        fail_usage("%s is not in the past; give the date too",
                   moment_text(since_ms, MOMENT_FULL).text);
    until_ms = min_known(until_ms, now_ms);
    since_ms = known(since_ms) ? since_ms : max_of(until_ms - DAY_MS, 0);
    if (since_ms >= until_ms)
        fail_usage("--starttime must be before --endtime");
    if (until_ms - since_ms > NODE_MAX_WINDOW_DAYS * DAY_MS)
        fail_usage("node draws at most %d days; give a later --starttime", NODE_MAX_WINDOW_DAYS);

    AUTO_CLIENT struct client client = client_new(command_socket());
    struct node_past past;
    struct node_cause cause = {0};
    int status = node_past_fetch(&client, since_ms, until_ms, &past);
    if (status != EXIT_OK && client_met_old_daemon(&client)) {
        complain(
            "the daemon is of an earlier release, and cannot tell the node's past: restart it");
    } else if (status != EXIT_OK) {
        complain("%s", client.error.text);
    } else if (json) {
        print_json_line(stdout, node_past_to_json(&past));
    } else {
        node_cause_fetch(&client, past.events.admin ? node_past_worst_ms(&past) : UNKNOWN, &cause);
        AUTO_STORY struct story story = node_story_tell(&past, &cause);
        print_past(&past, &story, html);
    }
    node_cause_free(&cause);
    node_past_free(&past);
    return status;
}

static void print_saved(struct node_saved *saved, int64_t earlier_ms, struct table_options *options)
{
    const struct node_state *node = &saved->node;
    AUTO_STORY struct story state = {0}, before = node_story_tell(&saved->past, &saved->cause);
    story_add_node_state(&state, node, true);
    story_add_snapshot_age(&state, saved, earlier_ms);
    story_print_evidence(stdout, &state, terminal_colour(stdout));
    print_tables(node, options);
    putchar('\n');
    print_past(&saved->past, &before, false);
}

static int run_saved(const char *host, int64_t at_ms, struct table_options *options, bool html)
{
    if (options->json && html)
        fail_usage("choose --json or --html");
    struct node_saved saved;
    int64_t earlier_ms = node_saved_load(host, at_ms, &saved);
    if (html) {
        AUTO_STORY struct story story = node_story_tell(&saved.past, &saved.cause);
        story_add_snapshot_age(&story, &saved, earlier_ms);
        print_past(&saved.past, &story, true);
    } else if (options->json && !options->columns) {
        print_json_line(stdout, node_saved_to_json(&saved));
    } else if (wants_only_table(options)) {
        table_print(stdout, &table, options, saved.node.jobs.items, saved.node.jobs.count);
        complain("this is a snapshot from %s ago",
                 duration_text(snapshot_age_ms(saved.snapshot_ms)).text);
    } else {
        print_saved(&saved, earlier_ms, options);
    }
    node_saved_free(&saved);
    return EXIT_OK;
}

static void print_moment(struct client *client, struct node_state *node, bool past,
                         struct table_options *options)
{
    if (options->json && !options->columns) {
        if (options->sort)
            table_sort(&table, options->sort, node->jobs.items, node->jobs.count);
        json_t *json = allocated(fields_to_json(&node_state_shape, node, FIELDS_SUMMARY));
        node_json_add_leftovers(json, client, node);
        print_json_line(stdout, json);
    } else if (wants_only_table(options)) {
        table_print(stdout, &table, options, node->jobs.items, node->jobs.count);
    } else {
        print_overview(client, node, past);
        print_tables(node, options);
    }
}

static int run_moment(int64_t at_ms, struct table_options *options)
{
    AUTO_CLIENT struct client client = client_new(command_socket());
    struct node_state node;
    int status = client_get_node(&client, at_ms, &node);
    if (status != EXIT_OK) {
        complain("%s", client.error.text);
        if (status == EXIT_NO_DAEMON && known(command_config()->snapshot_interval_ms))
            complain("--host NAME reads a node's snapshot, and needs no daemon");
    } else if (known(at_ms) && !known(node.available_bytes) && node.job_count <= 0) {
        if (options->json && !options->columns)
            print_json_line(stdout, fields_to_json(&node_state_shape, &node, FIELDS_SUMMARY));
        complain("%s was not observed at %s: the node was down, or the daemon was stopped or "
                 "stalled",
                 *node.host ? node.host : "the node", moment_text(at_ms, MOMENT_FULL).text);
        status = EXIT_FAILED;
    } else {
        print_moment(&client, &node, known(at_ms), options);
    }
    fields_free(&node_state_shape, &node);
    return status;
}

static int run(int argc, char **argv)
{
    struct table_options options = {0};
    int64_t at_ms = UNKNOWN, since_ms = UNKNOWN, until_ms = UNKNOWN;
    const char *host = NULL;
    bool html = false;
    for (int option; (option = command_next_option(argc, argv)) != -1;)
        if (option == 'S')
            since_ms = moment_option("--starttime", optarg);
        else if (option == 'E')
            until_ms = moment_end_option("--endtime", optarg);
        else if (option == OPTION_HTML)
            html = true;
        else if (option == OPTION_HOST)
            host = optarg;
        else if (!table_take_option(&table, &options, option))
            at_ms = moment_option("--at", optarg);
    if (optind < argc)
        fail_usage("node takes no '%s'; for another node than this one, give --host", argv[optind]);
    if (at_ms > clock_wall_ms() + SECOND_MS)
        fail_usage("%s is in the future; give the date too", moment_text(at_ms, MOMENT_FULL).text);
    sizes_set_exact(options.bytes);
    if (host && (known(since_ms) || known(until_ms)))
        fail_usage("a snapshot has a time of its own: with --host, give --at and not -S or -E");
    if (host)
        return run_saved(host, at_ms, &options, html);
    if (known(since_ms) || known(until_ms) || html) {
        if (known(at_ms))
            fail_usage("--at is one moment, and does not go with -S, -E or --html");
        if (options.columns || options.sort || options.parsable || options.no_headings)
            fail_usage("the node over time is no table; scripts can use --json");
        return run_past(since_ms, until_ms, options.json, html);
    }

    return run_moment(at_ms, &options);
}

static void print_columns(void)
{
    table_print_help(&table);
}

const struct command node_command = {
    .name = "node",
    .summary = "the node's memory and who holds it, now or over time",
    .help = "Usage: jobmem node [OPTION]...\n"
            "Show the node's memory, the sums of its jobs' requests, limits and needs, and\n"
            "the largest jobs that you may see. -n and -P print only the table. With -S,\n"
            "-E or --html, draw the node over time, with its kills and gaps.\n\n"
            "      --at T          at a past moment\n"
            "  -S, --starttime T   from T; by default a day before the end\n"
            "  -E, --endtime T     until T; by default now\n"
            "      --host NAME     that node's snapshot in dump_dir; for admins\n"
            "      --html          one self-contained page\n" TABLE_OPTIONS_HELP
            "\nT is like " MOMENT_FORMS ".\n\n"
            "Examples:\n"
            "  jobmem node --at 12:38:40\n"
            "  jobmem node -S 12:30 -E 12:45\n",
    .short_options = "S:E:" TABLE_SHORT_OPTIONS,
    .long_options = (const struct option[]){{"at", required_argument, NULL, OPTION_AT},
                                            {"starttime", required_argument, NULL, 'S'},
                                            {"endtime", required_argument, NULL, 'E'},
                                            {"html", no_argument, NULL, OPTION_HTML},
                                            {"host", required_argument, NULL, OPTION_HOST},
                                            TABLE_LONG_OPTIONS,
                                            OLD_ABBREVIATION("h", no_argument, 'h'),
                                            {0}},
    .print_more_help = print_columns,
    .run = run,
};
