#include "lib/programs/rises.h"

#include "lib/kernel/page.h"
#include "lib/model/peak.h"

enum { MOST_RISES = 8 };

void rises_free(struct rises *rises)
{
    list_free(&rises->list);
}

static struct last_rise *smallest_below(const struct rises *rises, int64_t bytes)
{
    struct last_rise *smallest = NULL;
    LIST_EACH (rise, &rises->list)
        if (rise->bytes < (smallest ? smallest->bytes : bytes))
            smallest = rise;
    return smallest;
}

void rises_add(struct rises *rises, const struct last_rise *rise, bool was_swept)
{
    if (rise->bytes <= peak_slack_bytes(rise->base_bytes))
        return;
    struct last_rise *place = rises->list.count < MOST_RISES ? LIST_ADD(&rises->list)
                                                             : smallest_below(rises, rise->bytes);
    if (!place)
        return;
    *place = *rise;
    place->from = was_swept ? rises->latest : rises->earlier;
}

void rises_take_sweep(struct rises *rises, const struct memory_parts *parts)
{
    rises->earlier = rises->latest;
    rises->latest = *parts;
    for (size_t i = rises->list.count; i--;) {
        if (rises->list.items[i].is_overdue)
            LIST_REMOVE(&rises->list, i);
        else
            rises->list.items[i].is_overdue = true;
    }
    if (!rises->list.count)
        list_free(&rises->list);
}

/* The job's faults may be another process's, so its own must be enough too. Huge pages take next to
 * none, and are believed if the job's small faults are too few to hide a mapping among them. */
static int64_t proven_bytes(const struct rises *rises, const struct last_rise *rise)
{
    struct reading from = {.parts = rise->from}, to = {.parts = rises->latest};
    int64_t page_count = rise->bytes / page_sizes().base_bytes;
    if (!peak_faults_cover(&from, &to, rise->bytes))
        return 0;
    if (rise->fault_count >= page_count / 2)
        return min_of(rise->fault_count, page_count) * page_sizes().base_bytes;
    return to.parts.faults - from.parts.faults < page_count / 2 ? rise->bytes : 0;
}

bool rises_next_proven(struct rises *rises, struct last_rise *proven)
{
    for (size_t i = 0; i < rises->list.count; i++) {
        int64_t bytes = proven_bytes(rises, &rises->list.items[i]);
        if (!bytes)
            continue;
        *proven = rises->list.items[i];
        proven->bytes = bytes;
        LIST_REMOVE(&rises->list, i);
        return true;
    }
    return false;
}
