#include "lib/model/ring.h"

#include <errno.h>
#include <stdlib.h>

enum { MIN_CAPACITY = 2 };

int ring_init(struct ring *ring, size_t most)
{
    *ring = (struct ring){.points = calloc(MIN_CAPACITY, sizeof *ring->points), .most = most};
    ring->capacity = ring->points ? MIN_CAPACITY : 0;
    return ring->points ? 0 : -ENOMEM;
}

void ring_free(struct ring *ring)
{
    free(ring->points);
    *ring = (struct ring){.lost_count = ring->lost_count};
}

struct point *ring_at(const struct ring *ring, size_t index)
{
    return &ring->points[(ring->first + index) % ring->capacity];
}

/* The point whose loss changes the area under the curve least, and lowers no peak. */
static size_t least_telling(const struct ring *ring)
{
    size_t tops[POINT_MAX_PEAK_SERIES] = {0}, top_count = 0, least = 1;
    EACH_FIELD (series, &point_shape) {
        if (series->thin != THIN_PEAKS)
            continue;
        size_t *top = &tops[top_count++];
        for (size_t i = 1; i < ring->count; i++)
            if (field_number_of(series, ring_at(ring, i)) >
                field_number_of(series, ring_at(ring, *top)))
                *top = i;
    }
    double least_area = -1;
    for (size_t i = 1; i + 1 < ring->count; i++) {
        const struct point *before = ring_at(ring, i - 1), *point = ring_at(ring, i);
        double area = (double)(llabs(point->needed_bytes - before->needed_bytes) + 1) *
                      (double)(ring_at(ring, i + 1)->time_ms - before->time_ms);
        bool is_top = false;
        for (size_t series = 0; series < top_count; series++)
            is_top |= tops[series] == i;
        if (!is_top && (least_area < 0 || area < least_area)) {
            least = i;
            least_area = area;
        }
    }
    return least;
}

static void grow(struct ring *ring)
{
    size_t capacity = 2 * ring->capacity < ring->most ? 2 * ring->capacity : ring->most;
    struct point *points = calloc(capacity, sizeof *points);
    if (!points)
        return;
    for (size_t i = 0; i < ring->count; i++)
        points[i] = *ring_at(ring, i);
    free(ring->points);
    ring->points = points;
    ring->capacity = capacity;
    ring->first = 0;
}

int64_t ring_push(struct ring *ring, const struct point *point)
{
    if (!ring->capacity)
        return point->time_ms;
    int64_t lost_ms = UNKNOWN;
    if (ring->count == ring->capacity && ring->capacity < ring->most)
        grow(ring);
    if (ring->count == ring->capacity) {
        size_t lost = least_telling(ring);
        lost_ms = ring_at(ring, lost)->time_ms;
        for (size_t i = lost; i + 1 < ring->count; i++)
            *ring_at(ring, i) = *ring_at(ring, i + 1);
        ring->count--;
        ring->lost_count++;
    }
    *ring_at(ring, ring->count++) = *point;
    return lost_ms;
}

void ring_release(struct ring *ring, int64_t time_ms)
{
    while (ring->count && ring_at(ring, 0)->time_ms <= time_ms) {
        ring->first = (ring->first + 1) % ring->capacity;
        ring->count--;
    }
}

int ring_copy(const struct ring *ring, int64_t after_ms, point_list *curve)
{
    if (curve->count)
        after_ms = max_of(after_ms, curve->items[curve->count - 1].time_ms);
    for (size_t i = 0; i < ring->count; i++) {
        if (ring_at(ring, i)->time_ms <= after_ms)
            continue;
        struct point *point = LIST_ADD(curve);
        if (!point)
            return -ENOMEM;
        *point = *ring_at(ring, i);
    }
    return 0;
}
