#include "cli/node/stack.h"

#include "cli/render/phrase.h"

/* The memory outside jobs looks the same however many jobs are drawn. */
enum { OUTSIDE_STYLE = 4 };

static bool has_listed_gap(const struct node_past *past, const struct node_span *span)
{
    LIST_EACH (gap, &past->memory.gaps)
        if (gap->start_ms < span->end_ms && gap->end_ms > span->start_ms)
            return true;
    return false;
}

static void add_marks(struct stack *stack, const struct node_past *past)
{
    LIST_EACH (gap, &past->memory.gaps)
        stack_add_gap(stack, gap->start_ms, gap->end_ms);
    size_t index = 0;
    LIST_EACH (span, &past->memory.spans) {
        /* Only the longest gaps are listed. */
        if (span->unobserved_ms && !has_listed_gap(past, span))
            stack_add_gap(stack, span->start_ms,
                          known(span->time_ms) ? span->start_ms : span->end_ms);
        if (index < past->events.span_kill_counts.count &&
            past->events.span_kill_counts.items[index++] > 0)
            stack_add_kill(stack, (span->start_ms + span->end_ms) / 2);
    }
}

struct stack node_past_stack(const struct node_past *past)
{
    struct stack stack = {.start_ms = past->window.since_ms,
                          .span_ms = past->window.until_ms - past->window.since_ms,
                          .end_ms = past->window.until_ms,
                          .total_name = "in use",
                          .limit_name = "installed",
                          .room_name = "lowest available"};
    if (!node_past_lowest(past))
        return stack;
    stack_curve *jobs[PAST_MAX_JOBS] = {0};
    for (size_t i = 0; i < past->jobs.count; i++) {
        struct phrase name = {0};
        phrase_add(&name, "job %s", record_label(&past->jobs.items[i]));
        phrase_name(&name, &past->jobs.items[i]);
        jobs[i] = stack_add_layer(&stack, name.text);
    }
    stack_curve *others = stack_add_rest(&stack, "other jobs");
    stack_curve *outside = stack_add_layer(&stack, "outside any job");
    for (size_t i = OUTSIDE_STYLE; i < past->jobs.count; i++)
        stack.layers[i].style++;
    stack.layers[stack.layer_count - 1].style = OUTSIDE_STYLE;
    stack_curve *undivided = stack_add_rest(&stack, "jobs and the rest");

    LIST_EACH (span, &past->memory.spans) {
        struct span_shares shares = node_past_shares(past, span);
        /* The start of a span that is partly a gap may lie in the gap. */
        int64_t time_ms =
            span->unobserved_ms && known(span->time_ms) ? span->time_ms : span->start_ms;
        for (size_t i = 0; i < past->jobs.count; i++)
            stack_add_point(jobs[i], time_ms, shares.job_bytes[i]);
        stack_add_point(others, time_ms, shares.other_jobs_bytes);
        stack_add_point(outside, time_ms, shares.outside_bytes);
        stack_add_point(undivided, time_ms,
                        known(shares.outside_bytes) ? UNKNOWN : shares.used_bytes);
        stack_add_point(&stack.limit, time_ms, span->total_bytes);
        stack.top_bytes = max_of(stack.top_bytes, span->total_bytes);
    }
    add_marks(&stack, past);
    return stack;
}
