/* The best few of any number of executions, in memory that does not grow with that number. */
#pragma once

#include "cli/dumps/execution.h"

/* Set the first four, and zero the rest. */
struct shortlist {
    size_t most; /* SIZE_MAX for all */
    /* Reorders a list that is newest first, so that the best lead. NULL if the newest are. */
    void (*rank)(execution_list *executions, const void *context);
    const void *context;
    struct shortlist *next; /* is offered those that fall out, or NULL */

    execution_list kept;
    size_t offered_count;
    bool was_full;
};

/* An execution_visitor, whose context is the list. */
void shortlist_offer(struct execution *execution, void *context);

/* The last that was known to make the list, or NULL if there is room. */
const struct execution *shortlist_last(const struct shortlist *list);

/* Hands over the best, best first. */
execution_list shortlist_finish(struct shortlist *list);
