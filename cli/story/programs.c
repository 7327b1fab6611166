/* Who held the peak, who was growing, and which program to look at. */
#include <inttypes.h>
#include <string.h>

#include "cli/base/numbers.h"
#include "cli/command.h"
#include "cli/story/parts.h"
#include "lib/advice/holders.h"
#include "lib/record/series.h"

#define TMPFS_NAME "files in /dev/shm and tmpfs"

struct share {
    const char *name;
    const struct program *program; /* NULL if the line says no more of it than its size */
    int64_t bytes;
};

typedef LIST_OF(struct share) share_list;

static void add_share(share_list *shares, const char *name, const struct program *program,
                      int64_t bytes)
{
    *MUST_ADD(shares) = (struct share){name, program, bytes};
}

static int compare_largest_first(const void *left, const void *right)
{
    const struct share *a = left, *b = right;
    return a->bytes != b->bytes ? compare_numbers(b->bytes, a->bytes) : strcmp(a->name, b->name);
}

/* Names the largest, and sums up the rest, so that the line adds up to `whole_bytes`. */
static void tell_shares(struct phrase *line, const struct record *record, share_list *shares,
                        int64_t whole_bytes)
{
    LIST_SORT(shares, compare_largest_first);
    int64_t rest_bytes = whole_bytes;
    for (size_t i = 0; i < shares->count && i < MOST_HOLDERS_NAMED; i++) {
        const struct share *share = &shares->items[i];
        if (!record_share_matters(record, share->bytes))
            break;
        const struct program *program = share->program;
        bool is_floor = program && program_is_floor(program) &&
                        record_share_matters(record, record->at_peak_unattributed_bytes);
        phrase_add(line, "%s%s %s%s", i ? "; " : "", share->name, is_floor ? "at least " : "",
                   size_phrase(share->bytes).text);
        if (program && program->process_count > 1)
            phrase_add(line, " in up to %" PRId64 " processes", program->process_count);
        rest_bytes -= share->bytes;
    }
    if (rest_bytes > (sizes_exact() ? 0 : whole_bytes / 200))
        phrase_add(line, "%s %s", rest_bytes < whole_bytes ? "; the rest" : "many small programs,",
                   size_phrase(rest_bytes).text);
}

bool story_tells_holders(const struct record *record)
{
    return record->peak_needed_bytes > 0 &&
           (record_has_programs(record) ||
            record_share_matters(record, record->at_peak_tmpfs_bytes));
}

void story_add_holders(struct story *story, const struct record *record)
{
    if (!story_tells_holders(record))
        return;
    struct phrase *line = story_add_fact(story, "Held by");
    int64_t peak_bytes = record->peak_needed_bytes;
    if (!record_share_matters(record, peak_bytes - or_zero(record->at_peak_unattributed_bytes))) {
        phrase_add(line, "not known: no program was seen to hold the peak");
        return;
    }
    AUTO_LIST share_list shares = {0};
    LIST_EACH (program, &record->programs)
        add_share(&shares, program->label, program, program->at_peak_bytes);
    add_share(&shares, TMPFS_NAME, NULL, record->at_peak_tmpfs_bytes);
    add_share(&shares, "the kernel", NULL, record->at_peak_kernel_bytes);
    add_share(&shares, "no known holder", NULL, record->at_peak_unattributed_bytes);
    tell_shares(line, record, &shares, peak_bytes);
}

void phrase_holders_before(struct phrase *line, const struct record *record, int64_t time_ms)
{
    const struct point *crest = record_crest_before(record, time_ms);
    if (!crest || !record->series.count)
        return;
    AUTO_LIST share_list shares = {0};
    bool differs = false;
    LIST_EACH (series, &record->series) {
        if (series->kind != SERIES_PROGRAM || !*series->key)
            continue;
        const struct program *program = record_find_program(record, series->key);
        int64_t bytes = series_at(series, crest->time_ms);
        differs |= imaxabs(bytes - (program ? or_zero(program->at_peak_bytes) : 0)) >
                   record->peak_needed_bytes / 4;
        add_share(&shares, series->key, NULL, bytes);
    }
    /* As a rule the kill came at the peak, whose holders have a line of their own. */
    if (!differs)
        return;
    LIST_SORT(&shares, compare_largest_first);
    for (size_t i = 0; i < shares.count && i < MOST_HOLDERS_NAMED; i++)
        if (record_share_matters(record, shares.items[i].bytes))
            phrase_add(line, "%s%s %s",
                       i             ? ", "
                       : *line->text ? "; largest: "
                                     : "largest: ",
                       shares.items[i].name, size_phrase(shares.items[i].bytes).text);
}

void story_add_growers(struct story *story, const struct record *record, int64_t time_ms)
{
    struct growers growers = record_growers(record, time_ms);
    struct phrase *line = growers.count ? story_add_fact(story, "Growing") : NULL;
    for (size_t i = 0; i < growers.count; i++) {
        const struct grower *grower = &growers.items[i];
        phrase_add(line, "%s%s, from %s to %s in %s%s", i ? "; " : "", grower->label ?: TMPFS_NAME,
                   size_phrase(grower->from_bytes).text, size_phrase(grower->to_bytes).text,
                   growers.stopped_ms ? "" : "the last ", duration_text(grower->duration_ms).text);
    }
    if (line && growers.stopped_ms)
        phrase_add(line, "; then the job stood still for %s",
                   duration_text(growers.stopped_ms).text);
}

void phrase_tuning(struct phrase *line, const struct advice *advice)
{
    const struct record *record = advice->record;
    const struct program *largest = record_main_program(record);
    /* In the other cases the peak is not what the request rests on. */
    bool peak_decides = advice->basis == BASIS_PEAK || advice->basis == BASIS_LIMIT_KILL ||
                        advice->basis == BASIS_NODE_TOO_SMALL ||
                        (advice->basis == BASIS_ROOM && advice->need.room == ROOM_OVERLAP);
    if (!largest || !peak_decides || largest->at_peak_bytes < TRIFLE_BYTES)
        return;
    const struct program *next = NULL;
    LIST_EACH (program, &record->programs)
        if (program != largest && program->peak_bytes > record->peak_needed_bytes / 4 &&
            (!next || program->peak_bytes > next->peak_bytes))
            next = program;
    /* One that was killed may only have been the first to load. */
    if (record->oom_kill_count > 0)
        next = NULL;
    if (program_spread(largest) == HELD_BY_MANY)
        phrase_add(line, " To need less, try fewer processes of %s at once", largest->label);
    else if (program_spread(largest) == HELD_BY_ONE)
        phrase_add(line, " To need less, start with %s, of which one process alone held %s",
                   largest->label, size_phrase(largest->peak_process_bytes).text);
    else if (next)
        phrase_add(line, " To need less, start with %s", largest->label);
    else
        return;
    if (next)
        phrase_add(line, "; the next largest is %s, with %s%s", next->label,
                   program_is_floor(next) ? "at least " : "", size_phrase(next->peak_bytes).text);
    phrase_add(line, ".");
}
