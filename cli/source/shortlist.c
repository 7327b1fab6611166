#include "cli/source/shortlist.h"

#include "cli/command.h"

static void trim(struct shortlist *list)
{
    executions_sort_newest_first(&list->kept);
    if (list->rank)
        list->rank(&list->kept, list->context);
    list->was_full = list->kept.count >= list->most;
    while (list->kept.count > list->most) {
        struct execution *fallen = &list->kept.items[--list->kept.count];
        if (list->next)
            shortlist_offer(fallen, list->next);
        execution_free(fallen);
    }
}

void shortlist_offer(struct execution *execution, void *context)
{
    /* So many gather past the end before the list is sorted again. */
    enum { LEAST_SLACK = 128, SLACK_PART = 8 };
    struct shortlist *list = context;
    *MUST_ADD(&list->kept) = *execution;
    *execution = (struct execution){0};
    list->offered_count++;
    size_t count = list->kept.count;
    if (count >= list->most &&
        (!list->was_full || count - list->most >= LEAST_SLACK + list->most / SLACK_PART))
        trim(list);
}

const struct execution *shortlist_last(const struct shortlist *list)
{
    return list->was_full ? &list->kept.items[list->most - 1] : NULL;
}

execution_list shortlist_finish(struct shortlist *list)
{
    trim(list);
    execution_list best = list->kept;
    list->kept = (execution_list){0};
    list->was_full = false;
    return best;
}
