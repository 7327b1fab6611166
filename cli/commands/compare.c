/* jobmem compare: two runs side by side, and where they parted. */
#include <inttypes.h>

#include "cli/commands.h"
#include "cli/render/job_table.h"
#include "cli/render/plot.h"
#include "cli/render/story.h"
#include "cli/render/terminal.h"
#include "cli/source.h"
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
    struct row *row = allocated(LIST_ADD(rows));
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

static void print_sides(const struct record *pair)
{
    static const char *const facts[][2] = {
        {"Job", "JOBID"},       {"Name", "NAME"},       {"Node", "HOST"},      {"Start", "START"},
        {"Elapsed", "ELAPSED"}, {"Outcome", "OUTCOME"}, {"Verdict", "VERDICT"}};
    const struct record *a = &pair[0], *b = &pair[1];
    AUTO_LIST row_list rows = {0};
    struct table_options options = {.inset = true};
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        const struct column *column = table_choose(&job_table, facts[i][1]).columns[0];
        struct row *row = add_row(&rows, facts[i][0], "");
        for (size_t side = 0; side < 2; side++)
            TEXT_SET(row->sides[side], column_text(column, &options, &pair[side]).text);
    }
    add_sizes(&rows, "Requested", "", a->requested_bytes, b->requested_bytes);
    add_sizes(&rows, "Limit", "", a->limit_bytes, b->limit_bytes);
    add_sizes(&rows, "Peak needed", "", a->peak_needed_bytes, b->peak_needed_bytes);
    add_sizes(&rows, "  /dev/shm, tmpfs", "", a->peak_shmem_bytes, b->peak_shmem_bytes);
    add_sizes(&rows, "  swapped out", "", a->peak_swap_bytes, b->peak_swap_bytes);
    add_sizes(&rows, "Mean needed", "", a->mean_needed_bytes, b->mean_needed_bytes);
    add_sizes(&rows, "Peak cache", "", a->peak_cache_bytes, b->peak_cache_bytes);
    for (const struct record *side = pair; side < pair + 2; side++)
        for (size_t i = 0; i < side->steps.count && i < MOST_PARTS; i++)
            add_part(&rows, pair, "Step ", side->steps.items[i].name, step_peak_bytes);
    for (const struct record *side = pair; side < pair + 2; side++)
        for (size_t i = 0; i < side->processes.count && i < MOST_PARTS; i++)
            add_part(&rows, pair, "Process ", side->processes.items[i].command, command_peak_bytes);
    table_print(stdout, &table, &options, rows.items, rows.count);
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
    tell_parting(&line, parting, low_letter);
    for (size_t side = 0; side < 2; side++)
        if (pair[side].oom_kill_count > 0)
            phrase_add(&line, " %c had an OOM kill, so its peak is only a floor.", "AB"[side]);
        else if (record_is_starved(&pair[side]))
            phrase_add(&line, " %c was starved, so its peak is only a floor.", "AB"[side]);
    print_wrapped(stdout, "", line.text);
}

static void print_plots(const struct record *pair)
{
    int64_t top_bytes = max_of(plot_top_bytes(&pair[0]), plot_top_bytes(&pair[1]));
    int64_t span_ms = max_of(plot_span_ms(&pair[0]), plot_span_ms(&pair[1]));
    for (size_t side = 0; side < 2; side++) {
        struct plot plot = plot_draw_scaled(&pair[side], PLOT_ROWS, PAGE_COLUMNS,
                                            terminal_unicode(), top_bytes, span_ms);
        if (plot.rows)
            printf("\n  %c\n", "AB"[side]);
        plot_print(stdout, &plot, terminal_colour(stdout));
        plot_free(&plot);
    }
}

static void print_json(struct execution *const *runs, const struct parting *parting)
{
    int64_t a = execution_worst(runs[0])->peak_needed_bytes;
    int64_t b = execution_worst(runs[1])->peak_needed_bytes;
    print_json_line(
        stdout,
        json_pack("{so so so so}", "a", execution_to_json(runs[0], FIELDS_LISTS), "b",
                  execution_to_json(runs[1], FIELDS_LISTS), "peak_difference_bytes",
                  known(a) && known(b) ? json_integer(b - a) : json_null(), "parted_after_ms",
                  known(parting->after_ms) ? json_integer(parting->after_ms) : json_null()));
}

static int run_compare(int argc, char **argv)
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
        runs[0] = &source.given.items[1];
        runs[1] = &source.given.items[0];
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
        print_json(runs, &parting);
        return EXIT_OK;
    }
    print_headline(pair, larger, &parting);
    putchar('\n');
    print_sides(pair);
    print_plots(pair);
    return EXIT_OK;
}

const struct command compare_command = {
    .name = "compare",
    .summary = "two runs side by side, and where they parted",
    .help = "Usage: jobmem compare [OPTION]... A B\n"
            "Put two jobs side by side, on the same scales. Each is an id, an alias or a\n"
            "dump file. --run applies to A.\n\n"
            "  -b, --bytes         exact sizes\n"
            "      --json          both records, their difference and when they "
            "parted\n" SOURCE_OPTIONS_HELP "\n"
            "Examples:\n"
            "  jobmem compare 4711 4790\n"
            "  jobmem compare --run 1 4711 4711\n",
    .short_options = "b" SOURCE_SHORT_OPTIONS,
    .long_options = (const struct option[]){{"bytes", no_argument, NULL, 'b'},
                                            {"json", no_argument, NULL, OPTION_JSON},
                                            SOURCE_LONG_OPTIONS,
                                            {0}},
    .run = run_compare,
};
