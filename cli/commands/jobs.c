/* jobmem jobs: a table of jobs, with the options that sacct's users know. */
#include <string.h>

#include "cli/base/moment.h"
#include "cli/commands.h"
#include "cli/render/gpu_columns.h"
#include "cli/render/job_table.h"
#include "cli/source/list.h"
#include "cli/source/missing.h"
#include "cli/source/shortlist.h"
#include "cli/source/slurm_id.h"

enum { DEFAULT_LIMIT = 100 };
enum { OPTION_ALL_USERS = FIRST_LONG_OPTION };

static const char long_columns[] = "JOBID,USER,HOST,NODES,STATE,OUTCOME,EXIT,START,END,ELAPSED,"
                                   "MEAN,PEAK,REQUESTED,LIMIT,KILLS,VERDICT,SIZING,SUGGESTED,NAME";

/* Scripts get the columns and ids that they always have. */
static bool is_for_people(const struct table_options *options)
{
    return !options->parsable && !options->json;
}

static struct record row_of(const struct execution *execution, const struct table_options *options)
{
    struct record row = execution_record(execution);
    if (is_for_people(options) && (!options->columns || *options->columns == '+'))
        job_table_use_label(&row);
    return row;
}

static void rank_by_columns(execution_list *executions, const void *context)
{
    const struct table_options *options = context;
    struct ranked {
        struct record row;
        struct execution execution;
    };
    AUTO_LIST LIST_OF(struct ranked) rows = {0};
    LIST_EACH (execution, executions)
        *MUST_ADD(&rows) = (struct ranked){row_of(execution, options), *execution};
    struct table table = job_table;
    table.row_bytes = sizeof(struct ranked);
    table_sort(&table, options->sort, rows.items, rows.count);
    for (size_t i = 0; i < rows.count; i++)
        executions->items[i] = rows.items[i].execution;
}

/* Ranks all the jobs that pass, and keeps the first. Returns how many there were. */
static size_t gather_first(struct source *source, const struct job_filter *filter,
                           const struct table_options *options, execution_refs *found)
{
    struct shortlist first = {.most = DEFAULT_LIMIT, .rank = rank_by_columns, .context = options};
    source_each(source, filter, shortlist_offer, &first);
    source_adopt(source, shortlist_finish(&first), found);
    return first.offered_count;
}

static void print_rows(const execution_refs *found, struct table_options *options, bool is_long,
                       size_t most)
{
    bool for_people = is_for_people(options);
    struct table table = job_table;
    if (is_long)
        table.default_columns = long_columns;
    else if (for_people)
        table.default_columns = "JOBID,USER,STATE,OUTCOME,ELAPSED,PEAK,LIMIT,VERDICT,NAME";

    AUTO_LIST record_list rows = {0};
    LIST_EACH (execution, found)
        *MUST_ADD(&rows) = row_of(*execution, options);
    if (options->sort)
        table_sort(&table, options->sort, rows.items, rows.count);
    options->sort = NULL;
    size_t count = rows.count < most ? rows.count : most;
    size_t snapshot_count = 0;
    for (size_t i = 0; i < count; i++)
        snapshot_count += known(rows.items[i].snapshot_ms);
    char columns[128];
    snprintf(columns, sizeof columns,
             "JOBID,USER,STATE,%sOUTCOME,ELAPSED,PEAK,LIMIT,VERDICT,%sNAME",
             snapshot_count ? "AGE," : "",
             records_use_gpus(rows.items, count) ? "GPU_PEAK,GPU_SIZE," : "");
    bool fitted = for_people && !is_long && !options->columns && !options->no_headings;
    if (fitted)
        table.default_columns = columns;
    table_print(stdout, &table, options, rows.items, count);
    if (snapshot_count && !fitted && !options->json)
        complain("%zu of these rows %s from a snapshot; the column AGE says how old",
                 snapshot_count, snapshot_count == 1 ? "is" : "are");
}

/* With --limit or ids, all that was asked for is listed. */
static void list_asked(struct source *source, struct job_filter *filter,
                       struct table_options *options, bool is_long, execution_refs *found)
{
    size_t limit = filter->most;
    filter->all_running = !limit;
    /* One more shows whether the sorting has missed any. */
    filter->most += limit && options->sort;
    source_list(source, filter, found);
    bool missed_some = limit && found->count > limit;
    if (missed_some)
        found->count = limit;
    print_rows(found, options, is_long, SIZE_MAX);
    if (missed_some)
        complain("only the newest %zu were sorted; without --limit all are", limit);
}

/* Whether the list is of anything but the jobs that run on this node, which are never cut. */
static bool is_history(const struct source *source, const struct job_filter *filter)
{
    return filter->ended_too || source->paths.count || source->daemon_gone;
}

/* Otherwise a list is cut at DEFAULT_LIMIT, and a sorted one only after sorting. */
static void list_first(struct source *source, struct job_filter *filter,
                       struct table_options *options, bool is_long, execution_refs *found)
{
    bool sorted = options->sort;
    filter->all_running = true;
    /* One more shows whether the list is cut. */
    filter->most = sorted ? 0 : DEFAULT_LIMIT + 1;
    size_t count = sorted ? gather_first(source, filter, options, found) : 0;
    if (!sorted || (!is_history(source, filter) && count > found->count)) {
        found->count = 0;
        source_list(source, filter, found);
        count = found->count;
    }
    bool cut = is_history(source, filter) && count > DEFAULT_LIMIT;
    print_rows(found, options, is_long, cut ? DEFAULT_LIMIT : SIZE_MAX);
    if (cut && sorted)
        complain("these are the first %d of %zu; --limit %zu lists all", DEFAULT_LIMIT, count,
                 count);
    else if (cut)
        complain("these are the newest %d; --limit N lists more", DEFAULT_LIMIT);
}

/* Says which of the named jobs are not in the list, and which were named by a step. */
static void tell_of_ids(const struct source *source, const struct job_filter *filter,
                        const execution_refs *found)
{
    char missing[256] = "";
    LIST_EACH (id, &filter->ids) {
        bool whole = false, covered = false;
        LIST_EACH (execution, found) {
            whole |= execution_match_id(*execution, *id) != ID_NO_MATCH;
            covered |= slurm_id_covers(*id, *execution);
        }
        size_t used = strlen(missing);
        if (!whole && covered)
            slurm_id_tell_of_step(*id);
        else if (!whole)
            snprintf(missing + used, sizeof missing - used, "%s%s", used ? ", " : "", *id);
    }
    /* Another filter or --limit may have left it out, and then it is not missing. */
    if (*missing && filter_has_only_ids(filter))
        source_tell_missing(source, missing, false);
}

/* The daemon knows only its own node, which may be a login node. Scripts that poll an idle node
 * for its running jobs are told nothing. */
static void tell_of_empty_node(const struct job_filter *filter, const struct table_options *options)
{
    bool on_terminal = isatty(STDOUT_FILENO), history = filter->ended_too;
    bool is_polled = !on_terminal && !history && (!is_for_people(options) || options->no_headings);
    bool is_told_by_id = filter->ids.count && filter_has_only_ids(filter);
    bool has_others = source_dump_dir() && !is_polled && !is_told_by_id;
    if (!history && (on_terminal || has_others))
        complain("no job that you may see is running here; --all lists ended ones too");
    if (has_others || filter->nodes.count)
        complain("only this node's jobs were looked at; --from %s reads those of others",
                 source_dump_dir() ?: "PATH");
}

static int run(int argc, char **argv)
{
    AUTO_SOURCE struct source source = source_new(false);
    AUTO_FILTER struct job_filter filter = JOB_FILTER_NONE;
    struct table_options options = {0};
    bool is_long = false;
    /* -X and --allusers ask for what is done anyway. */
    for (int option; (option = command_next_option(argc, argv)) != -1;)
        if (option == 'l')
            is_long = true;
        else if (!filter_take_option(&filter, option) &&
                 !table_take_option(&job_table, &options, option))
            source_take_option(&source, option);
    for (; optind < argc; optind++)
        filter_add_ids(&filter, argv[optind]);
    filter_finish(&filter);

    AUTO_LIST execution_refs found = {0};
    if (filter.most || filter.ids.count)
        list_asked(&source, &filter, &options, is_long, &found);
    else
        list_first(&source, &filter, &options, is_long, &found);
    if (!found.count && !source.paths.count && !source.daemon_gone)
        tell_of_empty_node(&filter, &options);
    tell_of_ids(&source, &filter, &found);
    return EXIT_OK;
}

const struct command jobs_command = {
    .name = "jobs",
    .summary = "list jobs, newest first",
    .help = "Usage: jobmem jobs [OPTION]... [JOB]...\n"
            "List the jobs that run on this node, or those in dumps, newest first.\n\n"
            "  -a, --all           ended jobs too; filters but -u, --name and -s R imply it\n"
            "      --limit N       only the newest N, picked before --sort\n" FILTER_OPTIONS_HELP
                SOURCE_LIST_HELP TABLE_OPTIONS_HELP "  -l, --long          more columns\n"
            "  -X, --allocations   accepted as in sacct; a row is always a whole job\n"
            "\nT is like " MOMENT_FORMS ".\n\n"
            "Examples:\n"
            "  jobmem jobs --all --sort -peak -o +requested,suggested\n"
            "  jobmem jobs -S yesterday -nP -o jobid,verdict\n",
    .short_options = "lX" FILTER_SHORT_OPTIONS TABLE_SHORT_OPTIONS,
    .long_options = (const struct option[]){{"long", no_argument, NULL, 'l'},
                                            {"allocations", no_argument, NULL, 'X'},
                                            {"allusers", no_argument, NULL, OPTION_ALL_USERS},
                                            {"noconvert", no_argument, NULL, 'b'},
                                            FILTER_LONG_OPTIONS,
                                            SOURCE_LIST_OPTIONS,
                                            TABLE_LONG_OPTIONS,
                                            OLD_ABBREVIATION("a", no_argument, 'a'),
                                            OLD_ABBREVIATION("al", no_argument, 'a'),
                                            OLD_ABBREVIATION("l", required_argument, OPTION_LIMIT),
                                            OLD_ABBREVIATION("no", no_argument, 'n'),
                                            OLD_ABBREVIATION("p", no_argument, 'P'),
                                            OLD_ABBREVIATION("pa", no_argument, 'P'),
                                            OLD_ABBREVIATION("par", no_argument, 'P'),
                                            {0}},
    .print_more_help = job_table_print_help,
    .run = run,
};
