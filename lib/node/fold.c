#include "lib/node/fold.h"

#include <errno.h>

int fold_init(struct fold *fold, const struct node_window *window, int64_t first_index)
{
    *fold = (struct fold){.window = *window,
                          .first_index = first_index,
                          .result.thinned_until_ms = UNKNOWN,
                          .held = {.time_ms = UNKNOWN, .total_bytes = UNKNOWN}};
    for (int64_t i = first_index; i < window->span_count; i++) {
        struct node_span *span = LIST_ADD(&fold->result.spans);
        if (!span)
            return -ENOMEM;
        fields_init(&node_span_shape, span);
        span->start_ms = node_window_edge_ms(window, i);
        span->end_ms = node_window_edge_ms(window, i + 1);
        span->unobserved_ms = 0;
    }
    return 0;
}

void fold_free(struct fold *fold)
{
    fields_free(&node_spans_shape, &fold->result);
}

static int64_t fold_end_ms(const struct fold *fold)
{
    return node_window_edge_ms(&fold->window,
                               fold->first_index + (int64_t)fold->result.spans.count);
}

/* Gives a stretch of time to `point`, or with NULL to a gap. */
static void cover(struct fold *fold, const struct node_point *point, int64_t from_ms, int64_t to_ms)
{
    struct node_span *spans = fold->result.spans.items;
    size_t count = fold->result.spans.count;
    if (!count)
        return;
    from_ms = max_of(from_ms, spans[0].start_ms);
    to_ms = min_of(to_ms, spans[count - 1].end_ms);
    if (from_ms >= to_ms)
        return;
    if (!point)
        node_spans_add_gap(&fold->result, from_ms, to_ms);
    struct node_span *span = &spans[node_window_index(&fold->window, from_ms) - fold->first_index];
    for (; span < spans + count && span->start_ms < to_ms; span++) {
        int64_t start_ms = max_of(from_ms, span->start_ms);
        if (!point) {
            span->unobserved_ms += min_of(to_ms, span->end_ms) - start_ms;
        } else if (!known(span->time_ms) || point->available_bytes < span->available_bytes) {
            span->time_ms = start_ms;
            span->total_bytes = point->total_bytes;
            span->available_bytes = point->available_bytes;
            span->jobs_bytes = point->jobs_bytes;
        }
    }
}

static void hold_until(struct fold *fold, int64_t time_ms)
{
    const struct node_point *held = &fold->held;
    bool observed = known(held->total_bytes) && known(held->available_bytes);
    int64_t seen_until_ms = min_of(time_ms, held->time_ms + (observed ? NODE_POINT_LIFE_MS : 0));
    cover(fold, held, held->time_ms, seen_until_ms);
    cover(fold, NULL, seen_until_ms, time_ms);
}

void fold_add(struct fold *fold, const struct node_point *point)
{
    if (point->time_ms <= fold->held.time_ms)
        return;
    hold_until(fold, point->time_ms);
    fold->held = *point;
}

void fold_cut(struct fold *fold, size_t count)
{
    fold->result.spans.count = count;
    int64_t end_ms = fold_end_ms(fold);
    size_t gap_count = 0;
    LIST_EACH (gap, &fold->result.gaps) {
        gap->end_ms = min_of(gap->end_ms, end_ms);
        gap_count += gap->start_ms < end_ms;
    }
    fold->result.gaps.count = gap_count;
}

void fold_finish(struct fold *fold)
{
    fold_add(fold, &(struct node_point){.time_ms = fold_end_ms(fold), .total_bytes = UNKNOWN});
}
