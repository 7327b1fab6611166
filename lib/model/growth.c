#include "lib/model/growth.h"

#include <string.h>

enum {
    MIN_SLOTS = 4,            /* a slope through fewer says little */
    LONGEST_STRIDE_MS = 5000, /* keeps the window to a few minutes, so the trend is a recent one */
    MOST_MISSED_STRIDES = 3,  /* a longer pause starts over, since its slots would be made up */
};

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
    bool interrupted = time_ms - growth->last_ms > MOST_MISSED_STRIDES * growth->stride_ms;
    if (!growth->count || interrupted)
        *growth = (struct growth){.stride_ms = interval_ms, .last_ms = time_ms - interval_ms};
    /* A tick that comes up to half an interval early still fills its slot. */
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

/* The rate of the whole window speaks for the present only if it passes all of these. */
enum {
    MIN_STEADY_SLOTS = 8,  /* a few slots line up by chance */
    MIN_RISE_BYTES = MIB,  /* over the whole window; less is noise in the counters */
    RECENT_PARTS = 4,      /* the last part of the window shows whether it is still at it, */
    MIN_RECENT_SLOTS = 3,  /* if it has enough slots for a slope, */
    RECENT_PACE_FACTOR = 2 /* by a pace within this factor of the whole window's */
};
static const double MIN_FIT = 0.9; /* a single jump fits a line to about 0.75 */

/* The trend in the last `count` slots. */
static struct trend trend_of(const struct growth *growth, size_t count)
{
    const int64_t *slots = growth->needed_bytes + growth->count - count;
    double fit, unused, slope = slope_of(slots, count, &fit);
    size_t recent_count = (size_t)max_of((int64_t)count / RECENT_PARTS, MIN_RECENT_SLOTS);
    double recent = slope_of(slots + count - recent_count, recent_count, &unused);
    double kib_per_min = slope * MINUTE_MS / (double)growth->stride_ms / KIB;
    double most_kib = (double)NUMBER_MAX / KIB;
    if (kib_per_min > most_kib || kib_per_min < -most_kib)
        return (struct trend){UNKNOWN, false};
    return (struct trend){
        .bytes_per_min = (int64_t)kib_per_min * KIB,
        .steady = count >= MIN_STEADY_SLOTS && slope * (double)count > MIN_RISE_BYTES &&
                  fit >= MIN_FIT && recent > slope / RECENT_PACE_FACTOR &&
                  recent < slope * RECENT_PACE_FACTOR,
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
