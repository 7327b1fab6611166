/* Memory over time, as named layers that lie on one another: a job by program, or a node by job.
 * plot.h draws a stack in a terminal, and html_stack.h on a page. */
#pragma once

#include "cli/base/numbers.h"
#include "lib/base/list.h"
#include "lib/base/number.h"

/* No more than these can be told apart, so the caller sums the others into a rest. */
enum { STACK_MAX_NAMED = 8, STACK_MAX_RESTS = 2 };
enum { STACK_MAX_LAYERS = STACK_MAX_NAMED + STACK_MAX_RESTS, STACK_NAME_SIZE = 256 };

struct stack_point {
    int64_t time_ms, bytes;
};

/* In rising time. Each point holds until the next; UNKNOWN says that there is nothing. */
typedef LIST_OF(struct stack_point) stack_curve;

struct layer {
    char name[STACK_NAME_SIZE];
    int style; /* below STACK_MAX_NAMED for a named layer, and from there on for a rest */
    stack_curve curve;
};

struct stack_gap {
    int64_t start_ms, end_ms;
};

/* Begin with a zeroed one, and set the first two lines. All else may be left out. */
struct stack {
    int64_t start_ms, span_ms; /* the axis of time */
    int64_t end_ms;            /* the last points hold until then */

    int64_t top_bytes;      /* the top of the scale; 0 fits it to the layers */
    const char *total_name; /* of the layers' sum; "needed" if NULL */
    const char *limit_name; /* "limit" if NULL */
    const char *room_name;  /* of what is left under the limit, if that is worth telling */

    struct layer layers[STACK_MAX_LAYERS]; /* from the bottom up */
    int layer_count;
    stack_curve cache;  /* lies on top of the layers, and is no part of their sum */
    stack_curve limit;  /* a line */
    stack_curve spikes; /* instants at which the sum is inferred to have been higher */
    LIST_OF(struct stack_gap) gaps;
    number_list kill_times_ms;
};

/* Each puts a layer on top, and returns its curve, or NULL if there is no room for another of its
 * kind. A rest is a sum such as "other jobs", and is drawn more faintly. `name` is clean text. */
stack_curve *stack_add_layer(struct stack *stack, const char *name);
stack_curve *stack_add_rest(struct stack *stack, const char *name);

void stack_add_point(stack_curve *curve, int64_t time_ms, int64_t bytes);
void stack_add_gap(struct stack *stack, int64_t start_ms, int64_t end_ms);
void stack_add_kill(struct stack *stack, int64_t time_ms);

void stack_free(struct stack *stack);
#define AUTO_STACK __attribute__((cleanup(stack_free)))

/* top_bytes, or the scale that fits: up to the limit, unless that would flatten the layers. */
int64_t stack_top_bytes(const struct stack *stack);

const char *stack_total_name(const struct stack *stack);
const char *stack_limit_name(const struct stack *stack);

/* An equal share of the span. It shows the moment at which the layers' sum was highest: so no peak
 * is lost, and layers that peaked at different times are not added up. Where nothing was observed,
 * the sizes are UNKNOWN. */
struct slice {
    int64_t layer_bytes[STACK_MAX_LAYERS];
    int64_t total_bytes;      /* their sum */
    int64_t with_cache_bytes; /* the most that the sum and the cache came to */
    int64_t spike_bytes, limit_bytes;
    bool gap, kill;
    bool brief_gap; /* a gap begins here that has no slice to itself */
};

/* `count` slices that cover the span. The caller frees them. */
struct slice *stack_cut(const struct stack *stack, int count);
