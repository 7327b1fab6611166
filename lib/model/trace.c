#include "lib/model/trace.h"

bool trace_differs(int64_t bytes, int64_t other_bytes)
{
    int64_t low = min_of(bytes, other_bytes), high = max_of(bytes, other_bytes);
    return known(bytes) != known(other_bytes) || high - low > max_of(512 * KIB, low / 200);
}

int trace_init(struct trace *trace, size_t capacity)
{
    point_init(&trace->last);
    trace->crest = trace->top = trace->last;
    return ring_init(&trace->ring, capacity);
}

void trace_free(struct trace *trace)
{
    ring_free(&trace->ring);
    splits_free(&trace->splits);
}

static bool is_worth_keeping(const struct trace *trace, const struct point *point)
{
    bool worth = trace->last.inferred;
    EACH_FIELD (series, &point_shape) {
        if (series->thin == THIN_IGNORED)
            continue;
        int64_t value = field_number_of(series, point),
                last = field_number_of(series, &trace->last);
        worth |= series->thin == THIN_EXACT ? value != last : trace_differs(value, last);
        worth |= series->thin == THIN_PEAKS && value > field_number_of(series, &trace->top);
    }
    return worth;
}

static void keep(struct trace *trace, const struct point *point, const struct split *split)
{
    int64_t time_ms = max_of(point->time_ms, trace->last.time_ms + 1);
    trace->last = *point;
    trace->last.time_ms = time_ms;
    EACH_FIELD (series, &point_shape)
        if (series->thin == THIN_PEAKS)
            *(int64_t *)((char *)&trace->top + series->offset) =
                max_of(field_number_of(series, &trace->top), field_number_of(series, point));
    splits_add(&trace->splits, split, &trace->last);
    int64_t lost_ms = ring_push(&trace->ring, &trace->last);
    if (known(lost_ms))
        splits_drop(&trace->splits, lost_ms);
}

/* Keeps the crest if it is a new peak, or its need stands above the points on both sides of it. */
static void settle_crest(struct trace *trace, const struct point *next)
{
    const struct point *crest = &trace->crest;
    if (!known(crest->time_ms))
        return;
    int64_t around = max_of(trace->last.needed_bytes, next->needed_bytes);
    bool stands_out = crest->needed_bytes > around && trace_differs(crest->needed_bytes, around);
    EACH_FIELD (series, &point_shape)
        stands_out |= series->thin == THIN_PEAKS &&
                      field_number_of(series, crest) > max_of(field_number_of(series, &trace->top),
                                                              field_number_of(series, next));
    if (stands_out)
        keep(trace, crest, &trace->crest_split);
    trace->crest.time_ms = UNKNOWN;
}

void trace_add_quick(struct trace *trace, const struct point *point, const struct split *split)
{
    if (!known(trace->crest.time_ms) || point->needed_bytes > trace->crest.needed_bytes ||
        (point->needed_bytes == trace->crest.needed_bytes &&
         point->total_bytes > trace->crest.total_bytes)) {
        trace->crest = *point;
        trace->crest_split = *split;
    }
    if (trace->last.inferred)
        trace_add_always(trace, point, split);
}

void trace_add_tick(struct trace *trace, const struct point *point, const struct split *split)
{
    settle_crest(trace, point);
    if (is_worth_keeping(trace, point) || splits_have_moved(&trace->splits, split))
        keep(trace, point, split);
}

void trace_add_always(struct trace *trace, const struct point *point, const struct split *split)
{
    settle_crest(trace, point);
    keep(trace, point, split);
}

void trace_amend(struct trace *trace, const struct split *split)
{
    if (trace->crest_split.moment == split->moment)
        trace->crest_split = *split;
    splits_amend(&trace->splits, split);
}

void trace_release(struct trace *trace, int64_t time_ms)
{
    ring_release(&trace->ring, time_ms);
    splits_release(&trace->splits, time_ms);
}
