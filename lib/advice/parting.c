#include "lib/advice/parting.h"

#include "lib/advice/evidence.h"
#include "lib/advice/holders.h"
#include "lib/model/curve.h"

bool peaks_alike(const struct record *a, const struct record *b)
{
    int64_t high = max_of(a->peak_needed_bytes, b->peak_needed_bytes);
    int64_t low = min_of(a->peak_needed_bytes, b->peak_needed_bytes);
    return known(low) && high - low <= max_of(high / 10, 8 * MIB);
}

/* The most that a program of this label can have held, at the job's peak or at any other time. */
static int64_t most_held_bytes(const struct record *record, const char *label)
{
    const struct program *program = record_find_program(record, label);
    int64_t unknown_bytes = or_zero(record->at_peak_unattributed_bytes);
    if (program)
        return max_of(max_of(program->peak_bytes, program->peak_max_bytes),
                      or_zero(program->at_peak_bytes) + unknown_bytes);
    bool cut = record->program_count > (int64_t)record->programs.count;
    return unknown_bytes +
           (cut ? or_zero(record->programs.items[record->programs.count - 1].peak_bytes) : 0);
}

const struct program *parting_program(const struct record *larger, const struct record *smaller)
{
    if (!record_has_programs(smaller) || !known(smaller->peak_needed_bytes) ||
        peaks_alike(larger, smaller) || record_unobserved(smaller))
        return NULL;
    int64_t least_bytes = (larger->peak_needed_bytes - smaller->peak_needed_bytes) / 3 * 2;
    const struct program *found = NULL;
    LIST_EACH (program, &larger->programs) {
        if (program->at_peak_bytes - most_held_bytes(smaller, program->label) < least_bytes)
            continue;
        if (found)
            return NULL;
        found = program;
    }
    return found;
}

/* A run that is over is held at its peak: freeing its memory at the end is not parting. */
static int64_t held_bytes(const struct record *record, int64_t after_ms)
{
    if (after_ms >= record_duration_ms(record))
        return record->peak_needed_bytes;
    const struct point *point = curve_at(&record->curve, record->start_ms + after_ms);
    return or_zero((point ? point : record->curve.items)->needed_bytes);
}

struct parting parting_find(const struct record *larger, const struct record *smaller)
{
    struct parting parting = {UNKNOWN, UNKNOWN, false};
    if (!larger->curve.count || !smaller->curve.count || !known(smaller->peak_needed_bytes) ||
        peaks_alike(larger, smaller))
        return parting;

    const struct point *first = larger->curve.items, *peak = first;
    LIST_EACH (point, &larger->curve)
        if (point->needed_bytes > peak->needed_bytes)
            peak = point;
    int64_t noise_bytes = (larger->peak_needed_bytes - smaller->peak_needed_bytes) / 20;
    const struct point *apart = peak;
    while (apart > first &&
           apart[-1].needed_bytes >
               held_bytes(smaller, apart[-1].time_ms - larger->start_ms) + noise_bytes)
        apart--;

    parting.after_ms = apart == first ? 0 : max_of(apart->time_ms - larger->start_ms, 0);
    parting.shared_bytes = apart == first ? UNKNOWN : held_bytes(smaller, parting.after_ms);
    parting.smaller_ended = parting.after_ms > record_duration_ms(smaller);
    return parting;
}
