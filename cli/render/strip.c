#include "cli/render/strip.h"

#include <stdlib.h>

#include "cli/command.h"

struct ruler {
    int64_t start_ms, span_ms;
    int count;
};

static int slice_at(const struct ruler *ruler, int64_t time_ms)
{
    double place = (double)(time_ms - ruler->start_ms) / (double)ruler->span_ms * ruler->count;
    return place < 0 ? 0 : place >= ruler->count ? ruler->count - 1 : (int)place;
}

/* A point holds until the next, but not into a gap; an inferred one is only an instant. */
static int64_t held_until_ms(const struct record *record, const struct point *point)
{
    bool last = point == record->curve.items + record->curve.count - 1;
    int64_t until_ms = last ? max_of(record->end_ms, record->last_sample_ms) : point[1].time_ms - 1;
    LIST_EACH (gap, &record->gaps)
        if (gap->end_ms > point->time_ms)
            until_ms = min_of(until_ms, gap->start_ms);
    return max_of(until_ms, point->time_ms);
}

static void add_sample(struct slice *slice, const struct point *point)
{
    int64_t stacked_bytes = known(point->needed_bytes) && known(point->cache_bytes)
                                ? point->needed_bytes + point->cache_bytes
                                : point->needed_bytes;
    slice->needed_bytes = max_of(slice->needed_bytes, point->needed_bytes);
    slice->stacked_bytes = max_of(slice->stacked_bytes, stacked_bytes);
    slice->limit_bytes = point->limit_bytes;
    slice->gap = false;
}

struct slice *strip_cut(const struct record *record, int count, int64_t span_ms)
{
    struct ruler ruler = {record->start_ms, max_of(span_ms, 1), count};
    struct slice *slices = allocated(calloc((size_t)count, sizeof *slices));
    for (int i = 0; i < count; i++)
        slices[i] = (struct slice){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, false, false};
    LIST_EACH (gap, &record->gaps)
        for (int i = slice_at(&ruler, gap->start_ms); i <= slice_at(&ruler, gap->end_ms); i++)
            slices[i].gap = true;

    const struct point *sample = NULL;
    LIST_EACH (point, &record->curve) {
        int first = slice_at(&ruler, point->time_ms);
        if (point->inferred)
            slices[first].inferred_bytes =
                max_of(slices[first].inferred_bytes, point->needed_bytes);
        else
            sample = point;
        int last = slice_at(&ruler, held_until_ms(record, point));
        for (int i = first; sample && i <= last; i++)
            add_sample(&slices[i], sample);
    }
    LIST_EACH (kill, &record->oom_kills)
        if (known(kill->time_ms))
            slices[slice_at(&ruler, kill->time_ms)].kill = true;
    return slices;
}
