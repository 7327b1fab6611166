/* The last few minutes of needed memory, and the trend in them. */
#pragma once

#include <stddef.h>

#include "lib/base/number.h"

enum { GROWTH_SLOTS = 48 };

/* Zeroed at first. The slots are evenly spaced; the spacing doubles as a job ages, up to about five
 * seconds, and then the oldest slot drops out. */
struct growth {
    int64_t needed_bytes[GROWTH_SLOTS];
    size_t count;
    int64_t stride_ms, last_ms;
};

struct trend {
    int64_t bytes_per_min; /* whole KiB; UNKNOWN with too few slots */
    bool steady;           /* rising, close to a straight line, and still at it */
};

void growth_add(struct growth *growth, int64_t time_ms, int64_t needed_bytes, int64_t interval_ms);
struct trend growth_trend(const struct growth *growth);
