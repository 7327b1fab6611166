/* jobmem compare: two runs side by side, and where they parted. */
#include <inttypes.h>

#include "cli/base/numbers.h"
#include "cli/commands.h"
#include "cli/render/gpu_columns.h"
#include "cli/render/gpu_stack.h"
#include "cli/render/job_stack.h"
#include "cli/render/job_table.h"
#include "cli/render/phrase.h"
#include "cli/render/plot.h"
#include "cli/render/terminal.h"
#include "cli/source/find.h"
#include "lib/advice/gpus.h"
#include "lib/advice/holders.h"
#include "lib/advice/parting.h"
#include "lib/base/text.h"
#include "lib/record/record_json.h"

enum { PLOT_ROWS = 8, MOST_PARTS = 5 };

struct row {
    char label[ID_SIZE], sides[2][NAME_SIZE], change[WORD_SIZE];
};

typedef LIST_OF(struct row) row_list;

static const struct column columns[] = {
    {COLUMN_OF(struct row, label, "", COLUMN_LONG_TEXT)},
    {COLUMN_OF(struct row, sides[0], "A", COLUMN_LONG_TEXT)},
    {COLUMN_OF(struct row, sides[1], "B", COLUMN_LONG_TEXT)},
    {COLUMN_OF(struct row, change, "B - A", COLUMN_TEXT)},
};
static const struct table table = {TABLE_OF(struct row, columns)};

static struct row *add_row(row_list *rows, const char *kind, const char *name)
{
    struct row *row = MUST_ADD(rows);
    snprintf(row->label, sizeof row->label, "%s%s", kind, name);
    TEXT_SET(row->change, " ");
    return row;
}

static void add_sizes(row_list *rows, const char *kind, const char *name, int64_t a, int64_t b)
{
    if (a <= 0 && b <= 0)
        return;
    struct row *row = add_row(rows, kind, name);
    TEXT_SET(row->sides[0], size_phrase(a).text);
    TEXT_SET(row->sides[1], size_phrase(b).text);
    if (known(a) && known(b) && a != b)
        snprintf(row->change, sizeof row->change, "%c%s", b > a ? '+' : '-',
                 size_phrase(imaxabs(b - a)).text);
}

static int64_t step_peak_bytes(const struct record *record, const char *name)
{
    LIST_EACH (step, &record->steps)
        if (text_equal(step->name, name))
            return step->peak_needed_bytes;
    return UNKNOWN;
}

/* Of the largest process with this command. */
static int64_t command_peak_bytes(const struct record *record, const char *command)
{
    LIST_EACH (process, &record->processes)
        if (text_equal(process->command, command))
            return process->peak_rss_bytes;
    return UNKNOWN;
}

static int64_t program_peak_bytes(const struct record *record, const char *label)
{
    const struct program *program = record_find_program(record, label);
    return program && !program_is_floor(program) ? program->peak_bytes : UNKNOWN;
}

static void add_part(row_list *rows, const struct record *pair, const char *kind, const char *name,
                     int64_t (*peak_bytes)(const struct record *, const char *))
{
    LIST_EACH (row, rows) {
        const char *listed = text_after(row->label, kind);
        if (listed && text_equal(listed, name))
            return;
    }
    add_sizes(rows, kind, name, peak_bytes(&pair[0], name), peak_bytes(&pair[1], name));
}

/* Programs where both runs have them, and otherwise processes. */
static void add_holders(row_list *rows, const struct record *pair)
{
    bool programs = record_has_programs(&pair[0]) && record_has_programs(&pair[1]);
    for (const struct record *side = pair; side < pair + 2; side++) {
        for (size_t i = 0; programs && i < side->programs.count && i < MOST_PARTS; i++)
            if (record_share_matters(side, side->programs.items[i].peak_bytes))
                add_part(rows, pair, "Program ", side->programs.items[i].label, program_peak_bytes);
        for (size_t i = 0; !programs && i < side->processes.count && i < MOST_PARTS; i++)
            add_part(rows, pair, "Process ", side->processes.items[i].command, command_peak_bytes);
    }
}

/* Whether a step or a program that matters may have been left out. */
static bool has_more_parts(const struct record *record)
{
    return record->steps.count > MOST_PARTS ||
           (record->programs.count > MOST_PARTS &&
            record_share_matters(record, record->programs.items[MOST_PARTS].peak_bytes));
}

static int64_t number_of(const char *column, const struct record *record)
{
    return column_read(job_column(column), record).number;
}

static void add_fact(row_list *rows, const struct record *pair, const char *label, const char *name)
{
    const struct column *column = job_column(name);
    struct row *row = add_row(rows, label, "");
    for (size_t side = 0; side < 2; side++)
        TEXT_SET(row->sides[side],
                 column_text(column, &(struct table_options){0}, &pair[side]).text);
}

static void add_gpus(row_list *rows, const struct record *pair)
{
    static const char *const sizes[][2] = {{"GPU size", "GPU_SIZE"}, {"GPU peak held", "GPU_PEAK"}};
    if (!records_use_gpus(pair, 2))
        return;
    add_fact(rows, pair, "GPU", "GPU_NAME");
    if (pair[0].gpus.count > 1 || pair[1].gpus.count > 1)
        add_fact(rows, pair, "GPUs on a node", "GPUS");
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        add_sizes(rows, sizes[i][0], "", number_of(sizes[i][1], &pair[0]),
                  number_of(sizes[i][1], &pair[1]));
}

static void print_sides(const struct record *pair)
{
    static const char *const facts[][2] = {
        {"Job", "JOBID"},       {"Name", "NAME"},       {"Node", "HOST"},      {"Start", "START"},
        {"Elapsed", "ELAPSED"}, {"Outcome", "OUTCOME"}, {"Verdict", "VERDICT"}};
    const struct record *a = &pair[0], *b = &pair[1];
    AUTO_LIST row_list rows = {0};
    struct table_options options = {.inset = true};
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        add_fact(&rows, pair, facts[i][0], facts[i][1]);
    add_sizes(&rows, "Requested", "", a->requested_bytes, b->requested_bytes);
    add_sizes(&rows, "Limit", "", a->limit_bytes, b->limit_bytes);
    add_sizes(&rows, "Peak needed", "", a->peak_needed_bytes, b->peak_needed_bytes);
    add_sizes(&rows, "  /dev/shm, tmpfs", "", a->peak_shmem_bytes, b->peak_shmem_bytes);
    add_sizes(&rows, "  swapped out", "", a->peak_swap_bytes, b->peak_swap_bytes);
    add_sizes(&rows, "Mean needed", "", a->mean_needed_bytes, b->mean_needed_bytes);
    add_sizes(&rows, "Peak cache", "", a->peak_cache_bytes, b->peak_cache_bytes);
    for (const struct record *side = pair; side < pair + 2; side++)
        LIST_EACH (step, &side->steps)
            if (record_step_is_among(side, step, MOST_PARTS))
                add_part(&rows, pair, "Step ", step->name, step_peak_bytes);
    add_holders(&rows, pair);
    add_gpus(&rows, pair);
    table_print(stdout, &table, &options, rows.items, rows.count);
    if (has_more_parts(a) || has_more_parts(b))
        print_wrapped(stdout, "  ", "and smaller ones ('jobmem show --all' lists them)");
}

static void tell_peak(struct phrase *line, const char *before, const struct program *program)
{
    phrase_add(line, "%s %s%s", before, program_is_floor(program) ? "at least " : "",
               size_phrase(program->peak_bytes).text);
}

static void tell_program(struct phrase *line, const struct record *high, const struct record *low,
                         char low_letter)
{
    const struct program *program = parting_program(high, low);
    if (!program)
        return;
    const struct program *other = record_find_program(low, program->label);
    bool has_more =
        other && known(other->process_count) && program->process_count > other->process_count;
    phrase_add(line, " The program that made the difference is %s", program->label);
    tell_peak(line, ":", program);
    if (has_more)
        phrase_add(line, " in %" PRId64 " processes", program->process_count);
    if (other)
        tell_peak(line, " against", other);
    else
        phrase_add(line, "; %c does not list it", low_letter);
    if (has_more)
        phrase_add(line, " in %" PRId64, other->process_count);
    phrase_add(line, ".");
}

static void tell_parting(struct phrase *line, const struct parting *parting, char smaller_letter)
{
    if (!known(parting->after_ms))
        return;
    if (!known(parting->shared_bytes))
        phrase_add(line, " They differed from the start.");
    else if (parting->smaller_ended)
        phrase_add(line, " They parted after %s, when %c had already ended.",
                   duration_text(parting->after_ms).text, smaller_letter);
    else
        phrase_add(line, " They parted after %s, at about %s.",
                   duration_text(parting->after_ms).text, size_phrase(parting->shared_bytes).text);
}

static void print_headline(const struct record *pair, size_t larger, const struct parting *parting)
{
    const struct record *high = &pair[larger], *low = &pair[1 - larger];
    char high_letter = "AB"[larger], low_letter = "BA"[larger];
    struct phrase line = {0};
    if (!known(low->peak_needed_bytes))
        phrase_add(&line, "Job %s (%c) was not measured, so the peaks cannot be compared.",
                   record_label(low), low_letter);
    else if (peaks_alike(high, low))
        phrase_add(&line, "Jobs %s (A) and %s (B) needed about the same: %s and %s.",
                   record_label(&pair[0]), record_label(&pair[1]),
                   size_phrase(pair[0].peak_needed_bytes).text,
                   size_phrase(pair[1].peak_needed_bytes).text);
    else
        phrase_add(&line, "Job %s (%c) needed %s more than job %s (%c): %s against %s.",
                   record_label(high), high_letter,
                   size_phrase(high->peak_needed_bytes - low->peak_needed_bytes).text,
                   record_label(low), low_letter, size_phrase(high->peak_needed_bytes).text,
                   size_phrase(low->peak_needed_bytes).text);
    tell_program(&line, high, low, low_letter);
    tell_parting(&line, parting, low_letter);
    for (size_t side = 0; side < 2; side++)
        if (pair[side].oom_kill_count > 0)
            phrase_add(&line, " %c had an OOM kill, so its peak is only a floor.", "AB"[side]);
        else if (record_is_starved(&pair[side]))
            phrase_add(&line, " %c was starved, so its peak is only a floor.", "AB"[side]);
    int64_t a_bytes = number_of("GPU_PEAK", &pair[0]);
    int64_t b_bytes = number_of("GPU_PEAK", &pair[1]);
    if (known(a_bytes) && known(b_bytes))
        phrase_add(&line, " On one GPU, A held up to %s and B %s.", size_phrase(a_bytes).text,
                   size_phrase(b_bytes).text);
    print_wrapped(stdout, "", line.text);
}

static struct stack fullest_gpu_stack(const struct execution *run)
{
    const struct record *record = execution_worst(run);
    const struct gpu *gpu = record_fullest_gpu(record);
    return gpu ? gpu_stack(record, gpu) : (struct stack){0};
}

/* Frees the two stacks. */
static void print_plots(struct stack *stacks, const char *subject)
{
    job_stack_match(&stacks[1], &stacks[0]);
    int64_t top_bytes = max_of(stack_top_bytes(&stacks[0]), stack_top_bytes(&stacks[1]));
    int64_t span_ms = max_of(stacks[0].span_ms, stacks[1].span_ms);
    for (size_t side = 0; side < 2; side++) {
        stacks[side].top_bytes = top_bytes;
        stacks[side].span_ms = span_ms;
        struct phrase title = {0};
        phrase_add(&title, "%c%s", "AB"[side], subject);
        plot_print_stack(stdout, &stacks[side], PLOT_ROWS, title.text);
        stack_free(&stacks[side]);
    }
}

static void print_json(struct execution *const *runs, const struct parting *parting,
                       const struct program *program)
{
    int64_t a = execution_worst(runs[0])->peak_needed_bytes;
    int64_t b = execution_worst(runs[1])->peak_needed_bytes;
    print_json_line(
        stdout, json_pack("{so so so so ss?}", "a", execution_to_json(runs[0], FIELDS_LISTS), "b",
                          execution_to_json(runs[1], FIELDS_LISTS), "peak_difference_bytes",
                          known(a) && known(b) ? json_integer(b - a) : json_null(),
                          "parted_after_ms", number_or_null(parting->after_ms), "differing_program",
                          program ? program->label : NULL));
}

static int run(int argc, char **argv)
{
    AUTO_SOURCE struct source source = source_new(true);
    bool json = false;
    for (int option; (option = command_next_option(argc, argv)) != -1;) {
        source_take_option(&source, option);
        json |= option == OPTION_JSON;
        if (option == 'b')
            sizes_set_exact(true);
    }
    struct execution *runs[2];
    if (argc - optind == 2) {
        runs[0] = source_find(&source, argv[optind]);
        source.run_number = 0;
        runs[1] = source_find(&source, argv[optind + 1]);
    } else if (argc == optind && source.paths.count && source_given(&source)->count == 2) {
        runs[0] = &source_given(&source)->items[1];
        runs[1] = &source_given(&source)->items[0];
    } else {
        fail_usage("compare takes two jobs");
    }

    for (size_t side = 0; side < 2; side++) {
        int status = source_load_curve(&source, runs[side]);
        if (status == EXIT_NO_DAEMON)
            return status;
    }
    struct record pair[] = {execution_record(runs[0]), execution_record(runs[1])};
    size_t larger = pair[1].peak_needed_bytes > pair[0].peak_needed_bytes;
    struct parting parting = parting_find(&pair[larger], &pair[1 - larger]);
    if (json) {
        print_json(runs, &parting, parting_program(&pair[larger], &pair[1 - larger]));
        return EXIT_OK;
    }
    print_headline(pair, larger, &parting);
    putchar('\n');
    print_sides(pair);
    print_plots((struct stack[]){job_stack(&pair[0]), job_stack(&pair[1])}, "");
    print_plots((struct stack[]){fullest_gpu_stack(runs[0]), fullest_gpu_stack(runs[1])},
                ", GPU memory");
    return EXIT_OK;
}

const struct command compare_command = {
    .name = "compare",
    .summary = "two runs side by side, and where they parted",
    .help = "Usage: jobmem compare [OPTION]... A B\n"
            "Put two jobs side by side, on the same scales. Each is an id, an alias or a\n"
            "dump file. --run applies to A.\n\n"
            "  -b, --bytes         exact sizes\n"
            "      --json          both records, and how they differ\n" SOURCE_OPTIONS_HELP "\n"
            "Examples:\n"
            "  jobmem compare 4711 4790\n"
            "  jobmem compare --run 1 4711 4711\n",
    .short_options = "b" SOURCE_SHORT_OPTIONS,
    .long_options = (const struct option[]){{"bytes", no_argument, NULL, 'b'},
                                            {"json", no_argument, NULL, OPTION_JSON},
                                            SOURCE_LONG_OPTIONS,
                                            {0}},
    .run = run,
};
