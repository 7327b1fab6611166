#include "cli/render/job_stack.h"

#include "lib/advice/holders.h"
#include "lib/base/text.h"
#include "lib/record/series.h"

/* A layer: a program's series, or with none the files in tmpfs. */
struct holder {
    const struct series *series;
    int64_t arrived_ms;
    stack_curve *curve;
};

struct holders {
    struct holder items[STACK_MAX_NAMED];
    size_t count;
};

/* In the order in which they arrived, so that a newcomer does not lift the others, and two runs of
 * the same work get the same patterns. */
static void insert(struct holders *holders, const struct series *series)
{
    int64_t least_bytes = series_peak_bytes(series) / 10;
    const struct series_point *first = series->points.items;
    while (first->bytes < least_bytes)
        first++;
    size_t place = holders->count++;
    for (; place && holders->items[place - 1].arrived_ms > first->time_ms; place--)
        holders->items[place] = holders->items[place - 1];
    holders->items[place] = (struct holder){series, first->time_ms, NULL};
}

static struct holders choose_holders(const struct record *record)
{
    struct holders holders = {0};
    LIST_EACH (series, &record->series)
        if (series->kind == SERIES_PROGRAM && *series->key && holders.count < STACK_MAX_NAMED - 1 &&
            record_share_matters(record, series_peak_bytes(series)))
            insert(&holders, series);
    if (holders.count && record_share_matters(record, record->at_peak_tmpfs_bytes))
        holders.items[holders.count++].series = NULL;
    if (holders.count < 2)
        holders.count = 0;
    return holders;
}

/* No holder gets more than is left, so the layers add up to the job even in a damaged record. */
static void add_holders(const struct holders *holders, stack_curve *rest,
                        const struct record *record, const struct point *point)
{
    int64_t left_bytes = point->needed_bytes;
    for (size_t i = 0; i < holders->count; i++) {
        const struct holder *holder = &holders->items[i];
        int64_t bytes = min_of(holder->series ? series_at(holder->series, point->time_ms)
                                              : record_tmpfs_at(record, point),
                               left_bytes);
        stack_add_point(holder->curve, point->time_ms, bytes);
        left_bytes -= or_zero(bytes);
    }
    stack_add_point(rest, point->time_ms, left_bytes);
}

struct stack job_stack(const struct record *record)
{
    struct stack stack = {
        .start_ms = record->start_ms,
        .span_ms = max_of(record_duration_ms(record), 1),
        .end_ms = max_of(record->end_ms, record->last_sample_ms),
    };
    if (!record->curve.count)
        return stack;
    struct holders holders = choose_holders(record);
    for (struct holder *holder = holders.items; holder < holders.items + holders.count; holder++)
        holder->curve =
            stack_add_layer(&stack, holder->series ? holder->series->key : "/dev/shm, tmpfs");
    stack_curve *rest =
        holders.count ? stack_add_rest(&stack, "the rest") : stack_add_layer(&stack, "needed");
    LIST_EACH (point, &record->curve) {
        stack.span_ms = max_of(stack.span_ms, point->time_ms - record->start_ms);
        if (point->inferred) {
            stack_add_point(&stack.spikes, point->time_ms, point->needed_bytes);
            continue;
        }
        add_holders(&holders, rest, record, point);
        stack_add_point(&stack.cache, point->time_ms, point->cache_bytes);
        stack_add_point(&stack.limit, point->time_ms, point->limit_bytes);
    }
    LIST_EACH (gap, &record->gaps)
        stack_add_gap(&stack, gap->start_ms, gap->end_ms);
    LIST_EACH (kill, &record->oom_kills)
        stack_add_kill(&stack, kill->time_ms);
    return stack;
}

static const struct layer *find_named(const struct stack *stack, const char *name)
{
    for (const struct layer *layer = stack->layers; layer < stack->layers + stack->layer_count;
         layer++)
        if (layer->style < STACK_MAX_NAMED && text_equal(layer->name, name))
            return layer;
    return NULL;
}

static int first_style_not_in(unsigned styles)
{
    return __builtin_ctz(~styles);
}

void job_stack_match(struct stack *stack, const struct stack *model)
{
    if (stack->layer_count < 2 || model->layer_count < 2)
        return;
    unsigned models = 0, own = 0;
    for (int i = 0; i < model->layer_count; i++) {
        models |= 1U << model->layers[i].style;
        if (find_named(stack, model->layers[i].name))
            own |= 1U << model->layers[i].style;
    }
    for (struct layer *layer = stack->layers; layer < stack->layers + stack->layer_count; layer++) {
        const struct layer *same = find_named(model, layer->name);
        if (layer->style >= STACK_MAX_NAMED)
            continue;
        int unused = first_style_not_in(own | models);
        layer->style = same                       ? same->style
                       : unused < STACK_MAX_NAMED ? unused
                                                  : first_style_not_in(own);
        own |= 1U << layer->style;
    }
}
