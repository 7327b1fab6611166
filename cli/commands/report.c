/* jobmem report: jobs added up by user, account, partition, name, node or day. */
#include <string.h>

#include "cli/base/moment.h"
#include "cli/commands.h"
#include "cli/dumps/skipped.h"
#include "cli/render/terminal.h"
#include "cli/report/group_table.h"
#include "cli/report/page.h"
#include "cli/report/words.h"
#include "cli/source/list.h"
#include "lib/base/clock.h"

enum { OPTION_BY = FIRST_LONG_OPTION, OPTION_HTML };

static enum group_key key_option(const char *text)
{
    for (unsigned by = 0; by < GROUP_KEY_COUNT; by++)
        if (!strcasecmp(text, group_key_name(by)))
            return by;
    fail_usage("--by takes user, account, partition, name, host or day, not '%s'", text);
}

/* A page is read far from standard error, so it gets these too. */
static void note(struct phrase *notes, const char *text)
{
    complain("%s", text);
    phrase_add(notes, "%s%s", *notes->text ? "; " : "", text);
}

static void note_what_dumps_lack(struct phrase *notes)
{
    const struct config *config = command_config();
    int problem = source_dump_dir_problem();
    if (problem) {
        struct phrase text = {0};
        phrase_add(&text, "the dumps in %s cannot be read: %s", source_dump_dir(),
                   strerror(problem));
        note(notes, text.text);
    } else if (config->dump_keep != DUMP_KEEP_ALL || config->dump_min_duration_ms > 0) {
        note(notes, "this site keeps dumps of only some jobs, so kills look more common than "
                    "they are");
    }
}

/* The runs with a kill are the last to go, so a history that was cut has too many of them. */
static void note_what_the_store_lacks(struct source *source, const struct job_filter *filter,
                                      struct phrase *notes)
{
    int64_t kept_since_ms = clock_wall_ms() - command_config()->retention_ms;
    if (known(filter->since_ms) && filter->since_ms < kept_since_ms - HOUR_MS) {
        struct phrase text = {0};
        phrase_add(&text, "retention leaves this node only the jobs that ended after %s",
                   moment_text(kept_since_ms, MOMENT_FULL).text);
        note(notes, text.text);
    }
    struct daemon_status status;
    if (client_get_status(source_client(source), &status) == EXIT_OK &&
        known(status.store_cut_until_ms) && status.store_cut_until_ms >= filter->since_ms) {
        struct phrase text = {0};
        phrase_add(
            &text,
            "to fit max_size, this node has forgotten jobs that ended up to %s, those with a "
            "kill last; until then kills look more common than they are",
            moment_text(status.store_cut_until_ms, MOMENT_FULL).text);
        note(notes, text.text);
    }
    fields_free(&daemon_status_shape, &status);
}

static void add_to_groups(struct execution *execution, void *groups)
{
    groups_add(groups, execution);
}

static void gather_newest(struct source *source, struct job_filter filter, struct groups *groups,
                          struct phrase *notes)
{
    /* One more shows whether --limit leaves any out. */
    size_t most = filter.most++;
    AUTO_LIST execution_refs found = {0};
    source_list(source, &filter, &found);
    if (found.count > most) {
        note(notes, "--limit leaves out older jobs");
        found.count = most;
    }
    LIST_EACH (execution, &found)
        groups_add(groups, *execution);
}

static void gather(struct source *source, struct job_filter filter, struct groups *groups,
                   struct phrase *notes)
{
    filter.ended_too = filter.for_advice = true;
    if (filter.most)
        gather_newest(source, filter, groups, notes);
    else
        source_each(source, &filter, add_to_groups, groups);
    if (dumps_were_left_out())
        note(notes, "some dumps could not be read, so the sums may lack jobs");
    if (source->paths.count)
        return;
    if (source_dump_dir())
        note_what_dumps_lack(notes);
    if (!source->daemon_gone && (!source_dump_dir() || source_dump_dir_problem()))
        note_what_the_store_lacks(source, &filter, notes);
}

static void print_json(const struct groups *groups, const char *columns)
{
    /* With all 17 digits, a tenth would end in noise. */
    enum { DIGITS = 15 };
    struct column_choice choice = table_choose(group_table(groups->by), columns ?: "all");
    LIST_EACH (group, &groups->list) {
        AUTO_JSON json_t *json = table_row_to_json(&choice, group);
        struct phrase advice = group_advice(group, groups->by);
        if (!columns)
            json_object_set_new(json, "advice",
                                *advice.text ? json_string(advice.text) : json_null());
        json_dumpf(json, stdout, json_line_flags() | JSON_REAL_PRECISION(DIGITS));
        putchar('\n');
    }
}

static void print_advice(const struct groups *groups)
{
    LIST_EACH (group, &groups->list) {
        struct phrase advice = group_advice(group, groups->by);
        if (!*advice.text)
            continue;
        struct phrase title = group_title(group, groups->by);
        terminal_adapt(title.text);
        printf("\n%s\n", title.text);
        print_wrapped(stdout, "  ", advice.text);
    }
}

static void print_text(const struct groups *groups, const struct table_options *options)
{
    bool in_words =
        groups->list.count && !options->parsable && !options->no_headings && !options->columns;
    if (in_words) {
        AUTO_STORY struct story story = report_story(groups);
        story_print_evidence(stdout, &story, terminal_colour(stdout));
        putchar('\n');
    }
    table_print(stdout, group_table(groups->by), options, groups->list.items, groups->list.count);
    if (in_words) {
        putchar('\n');
        print_wrapped(stdout, "", report_legend);
        print_advice(groups);
    }
}

static int run(int argc, char **argv)
{
    AUTO_SOURCE struct source source = source_new(false);
    AUTO_FILTER struct job_filter filter = JOB_FILTER_NONE;
    AUTO_GROUPS struct groups groups = {.by = BY_USER};
    struct table_options options = {0};
    const char *sort = NULL;
    bool html = false;
    /* Reading the options cuts their lists apart. */
    struct phrase command = {"jobmem"};
    for (int i = 0; i < argc; i++)
        phrase_add(&command, " %s", argv[i]);
    for (int option; (option = command_next_option(argc, argv)) != -1;) {
        /* The columns are checked below, since --by names the first and may come later. */
        if (option == 'o')
            options.columns = optarg;
        else if (option == OPTION_SORT)
            sort = optarg;
        else if (option == OPTION_BY)
            groups.by = key_option(optarg);
        else if (option == OPTION_HTML)
            html = true;
        else if (!filter_take_option(&filter, option) &&
                 !table_take_option(group_table(groups.by), &options, option))
            source_take_option(&source, option);
    }
    for (; optind < argc; optind++)
        filter_add_ids(&filter, argv[optind]);
    filter_finish(&filter);
    if (html + options.json + options.parsable > 1)
        fail_usage("choose one of --html, --json and -P");
    const struct table *table = group_table(groups.by);
    table_choose(table, options.columns);
    table_choose(table, sort);
    if (filter.uids.count == 1)
        source.uid = *filter.uids.items;

    struct phrase notes = {0};
    gather(&source, filter, &groups, &notes);
    if (!groups.list.count && html)
        fail(EXIT_NO_JOB, "no job that you may see fits the options");
    if (!groups.list.count)
        complain("no job that you may see fits the options");
    table_sort(table, group_table_order(groups.by), groups.list.items, groups.list.count);
    if (sort)
        table_sort(table, sort, groups.list.items, groups.list.count);

    if (html)
        report_print_page(stdout, &groups, options.columns, notes.text, command.text);
    else if (options.json)
        print_json(&groups, options.columns);
    else
        print_text(&groups, &options);
    return EXIT_OK;
}

const struct command report_command = {
    .name = "report",
    .summary = "who leaves memory unused, who is killed, and what to tell each",
    .help = "Usage: jobmem report [--by KEY] [OPTION]... [JOB]...\n"
            "Add up all the jobs that you may see, running or ended, and say what to tell\n"
            "each group. KEY is user, account, partition, name, host or day.\n\n"
            "      --by KEY        what to group by; the default is user\n"
            "  -a, --all           every job, as is the default\n"
            "      --limit N       only the newest N jobs\n" FILTER_OPTIONS_HELP SOURCE_LIST_HELP
            "  -o, --output COLS   only a table, of these columns; +COLS adds to the usual\n"
            "      --sort COLS     sort by these columns; -COL puts the largest first\n"
            "  -n, --noheadings    only the table's rows\n"
            "  -P, --parsable2     only the table, with columns separated by '|'\n"
            "  -p                  the same, with a '|' at the end of each line\n"
            "      --json          one JSON object for each group\n"
            "      --html          one self-contained page\n"
            "\nT is like " MOMENT_FORMS ".\n\n"
            "Examples:\n"
            "  jobmem report --by account -S now-30d --html >accounts.html\n"
            "  jobmem report --by name -u alice --sort -killed\n",
    .short_options = FILTER_SHORT_OPTIONS "o:nPp",
    .long_options = (const struct option[]){{"by", required_argument, NULL, OPTION_BY},
                                            {"html", no_argument, NULL, OPTION_HTML},
                                            {"output", required_argument, NULL, 'o'},
                                            {"format", required_argument, NULL, 'o'},
                                            {"sort", required_argument, NULL, OPTION_SORT},
                                            {"json", no_argument, NULL, OPTION_JSON},
                                            {"noheadings", no_argument, NULL, 'n'},
                                            {"noheader", no_argument, NULL, 'n'},
                                            {"parsable2", no_argument, NULL, 'P'},
                                            FILTER_LONG_OPTIONS,
                                            SOURCE_LIST_OPTIONS,
                                            {0}},
    .print_more_help = group_table_print_help,
    .run = run,
};
