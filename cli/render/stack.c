#include "cli/render/stack.h"

#include <stdio.h>
#include <stdlib.h>

#include "cli/command.h"

/* A limit further above the layers than this would flatten them, and is left out. */
enum { MOST_LIMIT_RATIO = 4 };

static stack_curve *add_layer(struct stack *stack, const char *name, int style, int style_count)
{
    int end_style = style + style_count;
    for (int i = 0; i < stack->layer_count; i++)
        style += stack->layers[i].style == style;
    if (style >= end_style)
        return NULL;
    struct layer *layer = &stack->layers[stack->layer_count++];
    snprintf(layer->name, sizeof layer->name, "%s", name);
    layer->style = style;
    return &layer->curve;
}

stack_curve *stack_add_layer(struct stack *stack, const char *name)
{
    return add_layer(stack, name, 0, STACK_MAX_NAMED);
}

stack_curve *stack_add_rest(struct stack *stack, const char *name)
{
    return add_layer(stack, name, STACK_MAX_NAMED, STACK_MAX_RESTS);
}

void stack_add_point(stack_curve *curve, int64_t time_ms, int64_t bytes)
{
    *MUST_ADD(curve) = (struct stack_point){time_ms, bytes};
}

void stack_add_gap(struct stack *stack, int64_t start_ms, int64_t end_ms)
{
    *MUST_ADD(&stack->gaps) = (struct stack_gap){start_ms, end_ms};
}

void stack_add_kill(struct stack *stack, int64_t time_ms)
{
    if (known(time_ms))
        *MUST_ADD(&stack->kill_times_ms) = time_ms;
}

void stack_free(struct stack *stack)
{
    for (int i = 0; i < stack->layer_count; i++)
        list_free(&stack->layers[i].curve);
    list_free(&stack->cache);
    list_free(&stack->limit);
    list_free(&stack->spikes);
    list_free(&stack->gaps);
    list_free(&stack->kill_times_ms);
    stack->layer_count = 0;
}

const char *stack_total_name(const struct stack *stack)
{
    return stack->total_name ?: "needed";
}

const char *stack_limit_name(const struct stack *stack)
{
    return stack->limit_name ?: "limit";
}

/* Walks through the moments at which any curve changes. */
struct walk {
    size_t layers_passed[STACK_MAX_LAYERS], cache_passed, limit_passed;
    int64_t time_ms, next_ms; /* next_ms is INT64_MAX at the last moment */
};

static int64_t advance(struct walk *walk, const stack_curve *curve, size_t *passed)
{
    while (*passed < curve->count && curve->items[*passed].time_ms <= walk->time_ms)
        ++*passed;
    if (*passed < curve->count)
        walk->next_ms = min_of(walk->next_ms, curve->items[*passed].time_ms);
    return *passed ? curve->items[*passed - 1].bytes : UNKNOWN;
}

static struct slice next_moment(const struct stack *stack, struct walk *walk)
{
    walk->time_ms = walk->next_ms;
    walk->next_ms = INT64_MAX;
    struct slice moment = {.total_bytes = UNKNOWN};
    for (int i = 0; i < stack->layer_count; i++) {
        moment.layer_bytes[i] = advance(walk, &stack->layers[i].curve, &walk->layers_passed[i]);
        if (known(moment.layer_bytes[i]))
            moment.total_bytes = or_zero(moment.total_bytes) + moment.layer_bytes[i];
    }
    int64_t cache_bytes = or_zero(advance(walk, &stack->cache, &walk->cache_passed));
    moment.with_cache_bytes =
        known(moment.total_bytes) ? moment.total_bytes + cache_bytes : UNKNOWN;
    moment.limit_bytes = advance(walk, &stack->limit, &walk->limit_passed);
    return moment;
}

int64_t stack_top_bytes(const struct stack *stack)
{
    if (stack->top_bytes > 0)
        return stack->top_bytes;
    int64_t top_bytes = MIB, limit_bytes = UNKNOWN;
    for (struct walk walk = {.next_ms = INT64_MIN}; walk.next_ms != INT64_MAX;)
        top_bytes = max_of(top_bytes, next_moment(stack, &walk).with_cache_bytes);
    LIST_EACH (spike, &stack->spikes)
        top_bytes = max_of(top_bytes, spike->bytes);
    LIST_EACH (point, &stack->limit)
        if (point->bytes <= top_bytes * MOST_LIMIT_RATIO)
            limit_bytes = max_of(limit_bytes, point->bytes);
    /* The parts are read one after another, and can add up to a hair more than the limit. */
    return top_bytes <= percent_of(limit_bytes, 102) ? limit_bytes : top_bytes;
}

static int slice_at(const struct stack *stack, int count, int64_t time_ms)
{
    double place =
        ((double)time_ms - (double)stack->start_ms) / (double)max_of(stack->span_ms, 1) * count;
    return place < 0 ? 0 : place >= count ? count - 1 : (int)place;
}

/* A moment holds until the next, but not into a gap. */
static int64_t held_until_ms(const struct stack *stack, const struct walk *walk)
{
    int64_t until_ms = walk->next_ms == INT64_MAX ? stack->end_ms : walk->next_ms - 1;
    LIST_EACH (gap, &stack->gaps)
        if (gap->end_ms > walk->time_ms)
            until_ms = min_of(until_ms, gap->start_ms);
    return max_of(until_ms, walk->time_ms);
}

static void add_moment(struct slice *slice, const struct slice *moment)
{
    slice->limit_bytes = moment->limit_bytes;
    if (!known(moment->total_bytes))
        return;
    if (moment->total_bytes > slice->total_bytes) {
        slice->total_bytes = moment->total_bytes;
        for (int i = 0; i < STACK_MAX_LAYERS; i++)
            slice->layer_bytes[i] = or_zero(moment->layer_bytes[i]);
    }
    slice->with_cache_bytes = max_of(slice->with_cache_bytes, moment->with_cache_bytes);
    slice->gap = false;
}

static void mark_if_brief(const struct stack *stack, const struct stack_gap *gap,
                          struct slice *slices, int count)
{
    int first = slice_at(stack, count, gap->start_ms), last = slice_at(stack, count, gap->end_ms);
    for (int i = first; i <= last; i++)
        if (slices[i].gap && !slices[i].kill)
            return;
    slices[first].brief_gap = true;
}

struct slice *stack_cut(const struct stack *stack, int count)
{
    struct slice *slices = allocated(calloc((size_t)count, sizeof *slices));
    for (struct slice *slice = slices; slice < slices + count; slice++)
        slice->total_bytes = slice->with_cache_bytes = slice->spike_bytes = slice->limit_bytes =
            UNKNOWN;
    LIST_EACH (gap, &stack->gaps)
        for (int i = slice_at(stack, count, gap->start_ms),
                 last = slice_at(stack, count, gap->end_ms);
             i <= last; i++)
            slices[i].gap = true;

    for (struct walk walk = {.next_ms = INT64_MIN}; walk.next_ms != INT64_MAX;) {
        struct slice moment = next_moment(stack, &walk);
        int last = slice_at(stack, count, held_until_ms(stack, &walk));
        for (int i = slice_at(stack, count, walk.time_ms); i <= last; i++)
            add_moment(&slices[i], &moment);
    }
    LIST_EACH (spike, &stack->spikes) {
        struct slice *slice = &slices[slice_at(stack, count, spike->time_ms)];
        slice->spike_bytes = max_of(slice->spike_bytes, spike->bytes);
    }
    LIST_EACH (time_ms, &stack->kill_times_ms)
        slices[slice_at(stack, count, *time_ms)].kill = true;
    LIST_EACH (gap, &stack->gaps)
        mark_if_brief(stack, gap, slices, count);
    return slices;
}
