#include "cli/render/gpu_stack.h"

#include "cli/base/numbers.h"
#include "cli/command.h"
#include "lib/advice/gpus.h"
#include "lib/record/series.h"

/* A stack's point does not hold across a gap, so the curve begins anew after each. */
static void add_curve(struct stack *stack, const struct record *record, const struct gpu *gpu,
                      const struct series *series)
{
    AUTO_LIST number_list times_ms = {0};
    *MUST_ADD(&times_ms) = stack->start_ms;
    LIST_EACH (point, &series->points)
        *MUST_ADD(&times_ms) = point->time_ms;
    LIST_EACH (gap, &record->gaps)
        if (gap->end_ms <= record->last_sample_ms)
            *MUST_ADD(&times_ms) = gap->end_ms;
    LIST_SORT(&times_ms, compare_rising);

    stack_curve *curve = stack_add_layer(stack, "held");
    LIST_EACH (time_ms, &times_ms) {
        int64_t bytes = record_gpu_held_at(record, gpu, *time_ms);
        if (!known(bytes))
            continue;
        stack_add_point(curve, *time_ms, bytes);
        if (gpu->total_bytes > 0)
            stack_add_point(&stack->limit, *time_ms, gpu->total_bytes);
    }
}

struct stack gpu_stack(const struct record *record, const struct gpu *gpu)
{
    struct stack stack = {
        .start_ms = record->start_ms,
        .span_ms = max_of(record_duration_ms(record), 1),
        .end_ms = max_of(record->end_ms, record->last_sample_ms),
        .total_name = "held",
        .limit_name = gpu_is_slice(gpu) ? "slice" : "card",
    };
    const struct series *series = series_find(&record->series, SERIES_GPU, gpu->uuid);
    if (!series || !series->points.count || !known(gpu->peak_held_bytes))
        return stack;
    add_curve(&stack, record, gpu, series);
    const struct series_point *last = &series->points.items[series->points.count - 1];
    LIST_EACH (point, &series->points)
        if (!known(point->bytes))
            stack_add_gap(&stack, point->time_ms, point < last ? point[1].time_ms : stack.end_ms);
    LIST_EACH (gap, &record->gaps)
        stack_add_gap(&stack, gap->start_ms, gap->end_ms);
    return stack;
}

struct phrase gpu_stack_title(const struct record *record, const struct gpu *gpu, bool name_host)
{
    struct phrase title = {0};
    phrase_add(&title, "GPU memory on %s", gpu_title(gpu));
    if (*gpu->name && record->gpus.count > 1)
        phrase_add(&title, " (%s)", gpu->uuid);
    if (name_host)
        phrase_add(&title, " in %s", record->host);
    return title;
}
