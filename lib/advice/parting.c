#include "lib/advice/parting.h"

#include "lib/model/curve.h"

bool peaks_alike(const struct record *a, const struct record *b)
{
    int64_t high = max_of(a->peak_needed_bytes, b->peak_needed_bytes);
    int64_t low = min_of(a->peak_needed_bytes, b->peak_needed_bytes);
    return known(low) && high - low <= max_of(high / 10, 8 * MIB);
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
