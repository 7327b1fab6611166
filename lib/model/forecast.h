/* Foretells when memory that keeps growing will reach a limit.
 *
 * A job dies at a crest, so this follows the crests, and at several scales of time: a leak in steps
 * or saw-teeth is a line only to a window that holds several of them. While it lasts, the loading
 * of data looks just like a leak, so growth is foretold only about as far as it has been seen. */
#pragma once

#include "lib/base/number.h"

enum { FORECAST_SCALES = 6, FORECAST_SLOTS = 32 };

/* The most that was held in a slot, and the tick at which it first was. The types keep it small. */
struct crest {
    float bytes;
    uint32_t tick;
};

/* Zeroed at first. The first scale has a slot for each tick, and each next one is four times as
 * coarse. The fields are for forecast.c alone. */
struct forecast {
    struct crest slots[FORECAST_SCALES][FORECAST_SLOTS];
    uint32_t tick_count;
    int64_t interval_ms, last_ms;
    int64_t highest_bytes; /* since the latest tick */
    bool growing;          /* the latest tick found growth, whatever its distance to a limit */
};

/* Takes a sample between two ticks, which counts for the next. */
void forecast_see(struct forecast *forecast, int64_t bytes);

/* Takes the sample of a tick. Another interval, or a long pause, makes it start over. */
void forecast_tick(struct forecast *forecast, int64_t bytes, int64_t now_ms, int64_t interval_ms);

/* The time from the latest tick until the limit is reached; UNKNOWN if that is not expected. */
int64_t forecast_left_ms(const struct forecast *forecast, int64_t limit_bytes);

void forecast_shift(struct forecast *forecast, int64_t shift_ms);
