/* jobmem advise: one request for one job or for many runs of the same work. */
#include <inttypes.h>

#include "cli/base/moment.h"
#include "cli/base/numbers.h"
#include "cli/commands.h"
#include "cli/render/terminal.h"
#include "cli/source/find.h"
#include "cli/source/list.h"
#include "cli/source/missing.h"
#include "cli/source/run_sample.h"
#include "cli/source/tasks.h"
#include "cli/story/advice.h"
#include "cli/story/job.h"
#include "cli/story/survey.h"

enum { MOST_RUNS_LISTED = 8 };

static void print_text(struct survey *survey, const struct execution *first, const char *array_id)
{
    bool several = survey->runs.count > 1;
    AUTO_STORY struct story story =
        several ? survey_tell(survey, array_id) : story_tell(first, NULL);
    if (several) {
        story_print_evidence(stdout, &story, terminal_colour(stdout));
        struct detail detail = survey_detail(survey, MOST_RUNS_LISTED);
        detail_print(stdout, &detail, sizes_exact());
        if (detail.count < survey->runs.count)
            printf("  and %zu more\n", survey->runs.count - detail.count);
    } else {
        print_wrapped(stdout, "", story.headline.text);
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

/* Appends the job, or those of an array's tasks that pass the filter. True for an array. */
static bool gather_job(struct source *source, struct job_filter filter, const char *id,
                       execution_refs *runs)
{
    struct execution *found = source_try_find(source, id);
    AUTO_LIST execution_refs tasks = {0};
    source_find_tasks(source, id, found, &tasks);
    if (!found && !tasks.count)
        source_fail_missing(source, id);
    /* A run that went on from a checkpoint did only the last of the job's work. */
    for (struct execution *run = tasks.count ? NULL : found; run;
         run = source->run_number ? NULL : run->earlier)
        *MUST_ADD(runs) = run;
    /* --name, --comment and -j add runs to the jobs that are named; the other filters narrow an
     * array. */
    filter.name_pattern = filter.comment_pattern = NULL;
    filter.ids.count = 0;
    LIST_EACH (task, &tasks)
        if (filter_passes(&filter, *task))
            *MUST_ADD(runs) = *task;
    return tasks.count;
}

static void gather_list(struct source *source, struct job_filter filter, execution_refs *runs)
{
    size_t most = filter.most;
    filter.most += most != 0;
    AUTO_LIST execution_refs found = {0};
    bool prefers_own = !source->paths.count && !filter.uids.count, is_sample = false;
    if (most || filter.ids.count)
        source_list(source, &filter, &found);
    else
        is_sample = run_sample_gather(source, &filter, prefers_own, &found);
    if (most && found.count > most) {
        complain("only the newest %zu run%s counted; older ones may have needed more", most,
                 most == 1 ? " is" : "s are");
        found.count = most;
    }
    if (prefers_own)
        execution_refs_prefer_own(&found);
    LIST_EACH (id, &filter.ids)
        execution_refs_check_array(&found, *id, UNKNOWN);
    /* Under a name only the newest array is checked, or one that was cancelled would count for
     * ever. */
    const struct record *newest = found.count ? execution_worst(*found.items) : NULL;
    if (filter_names_work(&filter) && newest && newest->array_size > 0)
        execution_refs_check_array(&found, newest->array_job_id,
                                   is_sample ? run_sample_count_tasks(source, &filter, newest)
                                             : UNKNOWN);
    LIST_EACH (run, &found)
        *MUST_ADD(runs) = *run;
}

static int compare_newest_first(const void *left, const void *right)
{
    const struct execution *a = *(struct execution *const *)left;
    const struct execution *b = *(struct execution *const *)right;
    return compare_numbers(b->start_ms, a->start_ms)
               ?: records_compare_jobs(execution_worst(a), execution_worst(b));
}

/* A run that was named twice is no more evidence for it. */
static void drop_repeats(execution_refs *runs)
{
    LIST_SORT(runs, compare_newest_first);
    size_t count = 0;
    LIST_EACH (run, runs) {
        const struct execution *last = count ? runs->items[count - 1] : NULL;
        if (!last || last->start_ms != (*run)->start_ms ||
            !records_of_one_job(execution_worst(last), execution_worst(*run)))
            runs->items[count++] = *run;
    }
    runs->count = count;
}

static int run(int argc, char **argv)
{
    AUTO_SOURCE struct source source = source_new(false);
    AUTO_FILTER struct job_filter filter = JOB_FILTER_NONE;
    bool json = false, quiet = false, filtered = false;
    for (int option; (option = command_next_option(argc, argv)) != -1;) {
        if (filter_take_option(&filter, option))
            filtered = true;
        else
            source_take_option(&source, option);
        json |= option == OPTION_JSON;
        quiet |= option == 'q';
        if (option == 'b')
            sizes_set_exact(true);
    }
    if (json && quiet)
        fail_usage("choose --json or --quiet");
    filter_finish(&filter);
    filter.ended_too = filter.for_advice = true;
    if (filter.uids.count == 1)
        source.uid = *filter.uids.items;

    AUTO_LIST execution_refs runs = {0};
    bool listed = filter_names_work(&filter) || filter.ids.count ||
                  (optind == argc && (filtered || source.paths.count));
    const char *array_id = NULL;
    for (int i = optind; i < argc; i++)
        if (gather_job(&source, filter, argv[i], &runs) && argc - optind == 1 && !listed)
            array_id = argv[i];
    if (listed)
        gather_list(&source, filter, &runs);
    else if (optind == argc)
        gather_job(&source, filter, NULL, &runs);
    if (!runs.count && filter_names_work(&filter))
        fail(EXIT_NO_JOB, "no job that you may see has a %s like '%s' and fits the options",
             filter.name_pattern ? "name" : "comment",
             filter.name_pattern ?: filter.comment_pattern);
    if (!runs.count)
        fail(EXIT_NO_JOB, "no job that you may see fits the options");

    drop_repeats(&runs);
    AUTO_SURVEY struct survey survey = survey_of(&runs);
    if (quiet)
        return print_quietly(&survey.advice);
    if (json)
        print_json_line(stdout, survey_to_json(&survey));
    else
        print_text(&survey, *runs.items, array_id);
    return EXIT_OK;
}

const struct command advise_command = {
    .name = "advise",
    .summary = "what to ask for, from one job or many runs",
    .help = "Usage: jobmem advise [OPTION]... [JOB]...\n"
            "Suggest one request that suits all of these jobs, and show the spread of their\n"
            "peaks. An array's id means all its tasks. Without JOB the filters choose the\n"
            "runs; without those too, it is the job that the command runs in.\n\n"
            "  -q, --quiet         only the MiB per node; fails if there is no honest answer\n"
            "      --json          the verdict, the request, one for a retry, and the spread\n"
            "  -b, --bytes         exact sizes\n"
            "  -a, --all           every job\n"
            "      --limit N       only the newest N\n" FILTER_OPTIONS_HELP SOURCE_LIST_HELP
            "      --run N         only the Nth run of a requeued job\n"
            "\nT is like " MOMENT_FORMS ".\n\n"
            "Examples:\n"
            "  jobmem advise --name 'align-*' -S now-7d\n"
            "  sbatch --mem=\"$(jobmem advise --quiet 4711)\" job.sh\n",
    .short_options = "qb" FILTER_SHORT_OPTIONS,
    .long_options = (const struct option[]){{"quiet", no_argument, NULL, 'q'},
                                            {"json", no_argument, NULL, OPTION_JSON},
                                            {"bytes", no_argument, NULL, 'b'},
                                            FILTER_LONG_OPTIONS,
                                            SOURCE_LONG_OPTIONS,
                                            OLD_ABBREVIATION("f", required_argument, OPTION_FROM),
                                            OLD_ABBREVIATION("j", no_argument, OPTION_JSON),
                                            OLD_ABBREVIATION("n", required_argument, OPTION_NAME),
                                            {0}},
    .run = run,
};
