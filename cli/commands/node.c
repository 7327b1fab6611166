/* jobmem node: the node's memory and who holds it, now or at a past moment. */
#include <inttypes.h>

#include "cli/client.h"
#include "cli/commands.h"
#include "cli/moment.h"
#include "cli/render/job_table.h"
#include "cli/render/story.h"
#include "cli/render/terminal.h"
#include "cli/user.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

enum { OPTION_AT = FIRST_LONG_OPTION };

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

static struct phrase *add_sum(struct story *story, const char *label, int64_t bytes,
                              const struct node_state *node)
{
    struct phrase *line = story_add_fact(story, label);
    phrase_add(line, "%s", size_phrase(bytes).text);
    int64_t percent = share_percent(bytes, min_known(node->cap_bytes, node->total_bytes));
    if (known(percent))
        phrase_add(line, " (%" PRId64 "%% of the %s)", percent,
                   known(node->cap_bytes) && node->cap_bytes < node->total_bytes ? "cap" : "node");
    return line;
}

static void tell_sums(struct story *story, const struct node_state *node)
{
    add_sum(story, "Requested", node->requested_bytes, node);
    struct phrase *limits = add_sum(story, "Limits", node->limit_bytes, node);
    if (node->unlimited_job_count > 0)
        phrase_add(limits, "; %" PRId64 " job%s without one", node->unlimited_job_count,
                   plural(node->unlimited_job_count, "s"));
    phrase_add(add_sum(story, "Needed", node->needed_bytes, node), ", beside %s of cache",
               size_phrase(node->cache_bytes).text);
    if (node->other_job_count > 0)
        phrase_add(story_add_fact(story, "Others"),
                   "%s of that is needed by %" PRId64 " job%s of other users, who requested %s",
                   size_phrase(node->other_needed_bytes).text, node->other_job_count,
                   plural(node->other_job_count, "s"),
                   size_phrase(node->other_requested_bytes).text);
}

static void print_overview(const struct node_state *node, bool past)
{
    AUTO_STORY struct story story = {0};
    phrase_add(&story.headline, "%s %s %s available of %s installed",
               *node->host ? node->host : "The node", past ? "had" : "has",
               size_phrase(node->available_bytes).text, size_phrase(node->total_bytes).text);
    if (past)
        phrase_add(&story.headline, " at %s", moment_text(node->time_ms, MOMENT_FULL).text);
    phrase_add(&story.headline, ".");

    phrase_add(story_add_fact(&story, "Jobs"), "%" PRId64, or_zero(node->job_count));
    if (known(node->cap_bytes))
        phrase_add(story_add_fact(&story, "Cap"), "%s, shared by all jobs",
                   size_phrase(node->cap_bytes).text);
    if (node->job_count > 0)
        tell_sums(&story, node);
    if (node->swap_total_bytes > 0)
        phrase_add(story_add_fact(&story, "Swap"), "%s free of %s",
                   size_phrase(node->swap_free_bytes).text,
                   size_phrase(node->swap_total_bytes).text);
    story_print_evidence(stdout, &story, terminal_colour(stdout));
}

static int run_node(int argc, char **argv)
{
    struct table_options options = {0};
    int64_t at_ms = UNKNOWN;
    for (int option; (option = command_next_option(argc, argv)) != -1;)
        if (!table_take_option(&table, &options, option))
            at_ms = moment_option("--at", optarg);
    if (optind < argc)
        fail_usage("node describes the node that it runs on, and takes no '%s'", argv[optind]);
    if (at_ms > clock_wall_ms() + SECOND_MS)
        fail_usage("%s is in the future; give the date too", moment_text(at_ms, MOMENT_FULL).text);
    sizes_set_exact(options.bytes);

    AUTO_CLIENT struct client client = client_new(command_socket());
    struct node_state node;
    int status = client_get_node(&client, at_ms, &node);
    bool table_only = options.json || options.parsable || options.no_headings;
    if (status != EXIT_OK) {
        complain("%s", client.error.text);
    } else if (known(at_ms) && !known(node.available_bytes) && node.job_count <= 0) {
        if (options.json && !options.columns)
            print_json_line(stdout, fields_to_json(&node_state_shape, &node, FIELDS_SUMMARY));
        complain("%s was not observed at %s: the node was down, or the daemon was stopped or "
                 "stalled",
                 *node.host ? node.host : "the node", moment_text(at_ms, MOMENT_FULL).text);
        status = EXIT_FAILED;
    } else if (options.json && !options.columns) {
        if (options.sort)
            table_sort(&table, options.sort, node.jobs.items, node.jobs.count);
        print_json_line(stdout, fields_to_json(&node_state_shape, &node, FIELDS_SUMMARY));
    } else {
        options.inset = !table_only && !options.columns && !options.bytes;
        if (!table_only)
            print_overview(&node, known(at_ms));
        if (!table_only && node.jobs.count)
            putchar('\n');
        if (table_only || node.jobs.count)
            table_print(stdout, &table, &options, node.jobs.items, node.jobs.count);
    }
    fields_free(&node_state_shape, &node);
    return status;
}

static void print_columns(void)
{
    table_print_help(&table);
}

const struct command node_command = {
    .name = "node",
    .summary = "the node's memory and who holds it, now or earlier",
    .help = "Usage: jobmem node [OPTION]...\n"
            "Show the node's memory, the sums of its jobs' requests, limits and needs, and\n"
            "the largest jobs that you may see. -n and -P print only the table.\n\n"
            "      --at T          at a past moment\n" TABLE_OPTIONS_HELP
            "\nT is like " MOMENT_FORMS ".\n\n"
            "Example:\n"
            "  jobmem node --at 12:38:40\n",
    .short_options = TABLE_SHORT_OPTIONS,
    .long_options = (const struct option[]){{"at", required_argument, NULL, OPTION_AT},
                                            TABLE_LONG_OPTIONS,
                                            {0}},
    .print_more_help = print_columns,
    .run = run_node,
};
