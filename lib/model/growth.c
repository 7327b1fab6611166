#include "lib/model/growth.h"

#include <string.h>

enum { MIN_SLOTS = 4, MIN_STEADY_SLOTS = 8, LONGEST_STRIDE_MS = 5000 };

static void append(struct growth *growth, int64_t needed_bytes)
{
    int64_t *slots = growth->needed_bytes;
    growth->last_ms += growth->stride_ms;
    if (growth->count == GROWTH_SLOTS && growth->stride_ms < LONGEST_STRIDE_MS) {
        for (size_t i = 0; i < GROWTH_SLOTS / 2; i++)
            slots[i] = slots[2 * i];
        growth->count = GROWTH_SLOTS / 2;
        growth->stride_ms *= 2;
    } else if (growth->count == GROWTH_SLOTS) {
        memmove(slots, slots + 1, --growth->count * sizeof *slots);
    }
    slots[growth->count++] = needed_bytes;
}

void growth_add(struct growth *growth, int64_t time_ms, int64_t needed_bytes, int64_t interval_ms)
{
    bool interrupted = time_ms - growth->last_ms > 3 * growth->stride_ms;
    if (!growth->count || interrupted)
        *growth = (struct growth){.stride_ms = interval_ms, .last_ms = time_ms - interval_ms};
    while (time_ms + interval_ms / 2 >= growth->last_ms + growth->stride_ms &&
           time_ms > growth->last_ms)
        append(growth, needed_bytes);
}

/* The least-squares slope for each slot. `fit` is the share of the variance that it explains. */
static double slope_of(const int64_t *slots, size_t count, double *fit)
{
    double mean = 0, middle = (double)(count - 1) / 2, xx = 0, xy = 0, yy = 0;
    for (size_t i = 0; i < count; i++)
        mean += (double)slots[i] / (double)count;
    for (size_t i = 0; i < count; i++) {
        double x = (double)i - middle, y = (double)slots[i] - mean;
        xx += x * x;
        xy += x * y;
        yy += y * y;
    }
    *fit = yy > 0 ? xy * xy / (xx * yy) : 0;
    return xy / xx;
}

static struct trend trend_of(const struct growth *growth, size_t count)
{
    const int64_t *slots = growth->needed_bytes + growth->count - count;
    double fit, unused, slope = slope_of(slots, count, &fit);
    size_t recent_count = count / 4 < 3 ? 3 : count / 4;
    double recent = slope_of(slots + count - recent_count, recent_count, &unused);
    double kib_per_min = slope * MINUTE_MS / (double)growth->stride_ms / KIB;
    double most_kib = (double)NUMBER_MAX / KIB;
    if (kib_per_min > most_kib || kib_per_min < -most_kib)
        return (struct trend){UNKNOWN, false};
    return (struct trend){
        .bytes_per_min = (int64_t)kib_per_min * KIB,
        .steady = count >= MIN_STEADY_SLOTS && slope * (double)count > MIB && fit >= 0.9 &&
                  recent > slope / 2 && recent < slope * 2,
    };
}

struct trend growth_trend(const struct growth *growth)
{
    if (growth->count < MIN_SLOTS)
        return (struct trend){UNKNOWN, false};
    /* Most jobs start with a jump. If the whole window is no line, its later half may be. */
    struct trend whole = trend_of(growth, growth->count);
    return whole.steady || growth->count < (size_t)2 * MIN_SLOTS
               ? whole
               : trend_of(growth, growth->count / 2);
}
