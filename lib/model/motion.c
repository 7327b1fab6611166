#include "lib/model/motion.h"

#include "lib/model/peak.h"

/* A small move may be the start of a large one, until it has led nowhere for this long. */
enum { WAVERING_MS = 10000 };

void motion_note_move(struct motion *motion, const struct reading *reading, int64_t now_ms)
{
    int64_t needed_bytes = reading_needed_bytes(reading);
    if (now_ms - motion->moved_ms >= WAVERING_MS ||
        peak_stands_apart(reading->total_bytes, motion->total_bytes) ||
        peak_stands_apart(needed_bytes, motion->needed_bytes) ||
        peak_stands_apart(reading->kernel_peak_bytes, motion->kernel_peak_bytes))
        *motion = (struct motion){.stirred_ms = now_ms,
                                  .total_bytes = reading->total_bytes,
                                  .needed_bytes = needed_bytes,
                                  .kernel_peak_bytes = reading->kernel_peak_bytes};
    motion->moved_ms = now_ms;
}

void motion_note_spike(struct motion *motion, int64_t now_ms)
{
    motion->moved_ms = motion->stirred_ms = now_ms;
}

/* One change tends to follow another, and the parts lag behind them. */
bool motion_is_moving(const struct motion *motion, int64_t now_ms)
{
    return now_ms - motion->moved_ms < CGROUP_STAT_LAG_MS;
}

bool motion_only_wavers(const struct motion *motion, int64_t now_ms)
{
    return now_ms - motion->stirred_ms >= WAVERING_MS;
}

void motion_shift(struct motion *motion, int64_t shift_ms)
{
    motion->moved_ms += shift_ms;
    motion->stirred_ms += shift_ms;
}
