#include "lib/model/trace.h"

bool trace_differs(int64_t bytes, int64_t other_bytes)
{
    int64_t low = min_of(bytes, other_bytes), high = max_of(bytes, other_bytes);
    return known(bytes) != known(other_bytes) || high - low > max_of(512 * KIB, low / 200);
}

int trace_init(struct trace *trace, size_t capacity)
{
    *trace = (struct trace){.top_needed_bytes = UNKNOWN, .top_total_bytes = UNKNOWN};
    point_init(&trace->last);
    point_init(&trace->crest);
    return ring_init(&trace->ring, capacity);
}

static bool is_new_peak(const struct trace *trace, const struct point *point)
{
    return point->needed_bytes > trace->top_needed_bytes ||
           point->total_bytes > trace->top_total_bytes;
}

static bool leaves_deadband(const struct point *point, const struct point *last)
{
    return last->inferred || point->limit_bytes != last->limit_bytes ||
           trace_differs(point->needed_bytes, last->needed_bytes) ||
           trace_differs(point->total_bytes, last->total_bytes) ||
           trace_differs(point->peak_total_bytes, last->peak_total_bytes) ||
           trace_differs(point->cache_bytes, last->cache_bytes) ||
           trace_differs(point->shmem_bytes, last->shmem_bytes) ||
           trace_differs(point->swap_bytes, last->swap_bytes) ||
           trace_differs(point->rss_bytes, last->rss_bytes);
}

static void keep(struct trace *trace, const struct point *point)
{
    int64_t time_ms = max_of(point->time_ms, trace->last.time_ms + 1);
    trace->last = *point;
    trace->last.time_ms = time_ms;
    trace->top_needed_bytes = max_of(trace->top_needed_bytes, point->needed_bytes);
    trace->top_total_bytes = max_of(trace->top_total_bytes, point->total_bytes);
    ring_push(&trace->ring, &trace->last);
}

/* Keeps the crest if it stands above the points on both sides of it. */
static void settle_crest(struct trace *trace, const struct point *next)
{
    const struct point *crest = &trace->crest;
    int64_t around = max_of(trace->last.needed_bytes, next->needed_bytes);
    bool top_needed = crest->needed_bytes > max_of(trace->top_needed_bytes, around);
    bool top_total = crest->total_bytes > max_of(trace->top_total_bytes, next->total_bytes);
    if (known(crest->time_ms) &&
        (top_needed || top_total ||
         (crest->needed_bytes > around && trace_differs(crest->needed_bytes, around))))
        keep(trace, crest);
    trace->crest.time_ms = UNKNOWN;
}

void trace_add_quick(struct trace *trace, const struct point *point)
{
    if (!known(trace->crest.time_ms) || point->needed_bytes > trace->crest.needed_bytes ||
        (point->needed_bytes == trace->crest.needed_bytes &&
         point->total_bytes > trace->crest.total_bytes))
        trace->crest = *point;
    if (trace->last.inferred)
        trace_add_always(trace, point);
}

void trace_add_tick(struct trace *trace, const struct point *point)
{
    settle_crest(trace, point);
    if (is_new_peak(trace, point) || leaves_deadband(point, &trace->last))
        keep(trace, point);
}

void trace_add_always(struct trace *trace, const struct point *point)
{
    settle_crest(trace, point);
    keep(trace, point);
}
