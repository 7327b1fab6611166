/* A job's points on their way to the store. They leave only once they are committed. */
#pragma once

#include "lib/record/record.h"

struct ring {
    struct point *points;
    size_t capacity, first, count;
    size_t most; /* it grows to this as needed: most jobs hold still, and need few */
    int64_t lost_count;
};

int ring_init(struct ring *ring, size_t most);
void ring_free(struct ring *ring);

/* Index 0 is the oldest. */
struct point *ring_at(const struct ring *ring, size_t index);

/* A full ring gives up the point that says least, never its highest needed or total. Returns
 * the time of that point, or UNKNOWN. */
int64_t ring_push(struct ring *ring, const struct point *point);

/* Drops the points up to and including `time_ms`. */
void ring_release(struct ring *ring, int64_t time_ms);

/* Appends the points that are later than both `after_ms` and the end of `curve`. */
int ring_copy(const struct ring *ring, int64_t after_ms, point_list *curve);
