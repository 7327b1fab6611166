#include "lib/node/pressure.h"

#include <stdlib.h>

enum {
    /* A hog can cross the last tenth of the node between two samples, so a fall that would leave
     * nothing within this time counts too. */
    FALL_MS = 5000,
    /* While it stays short, the holders are told anew when this much has changed outside jobs, */
    CHANGE_PERCENT = 2,
    /* and otherwise this often. */
    REPEAT_MS = 10 * 60 * 1000,
    /* However the node behaves, a burst is followed by one census a minute. Kills have an allowance
     * of their own, which a node that hovers at the threshold cannot use up. */
    COST_MS = 60 * 1000,
    SAMPLE_BURST = 10,
    KILL_BURST = 5,
};

static bool can_afford(int64_t *paid_until_ms, int64_t burst, int64_t now_ms)
{
    int64_t next_ms = max_of(*paid_until_ms, now_ms) + COST_MS;
    if (next_ms > now_ms + burst * COST_MS)
        return false;
    *paid_until_ms = next_ms;
    return true;
}

static int64_t outside_bytes(const struct node_point *point)
{
    return node_outside_bytes(point->total_bytes, point->available_bytes, point->jobs_bytes);
}

/* Jobs that start together take memory fast too, and are no reason to look outside them. */
static bool is_falling(const struct pressure *pressure, const struct node_point *point,
                       int64_t now_ms)
{
    if (pressure->last.total_bytes <= 0 || !known(pressure->last.available_bytes))
        return false;
    int64_t fall_bytes = min_of(pressure->last.available_bytes - point->available_bytes,
                                outside_bytes(point) - outside_bytes(&pressure->last));
    int64_t elapsed_ms = min_of(max_of(now_ms - pressure->last_ms, 1), FALL_MS);
    return fall_bytes > percent_of(point->total_bytes, CHANGE_PERCENT) &&
           fall_bytes / elapsed_ms >= point->available_bytes / FALL_MS;
}

/* A steady leak changes by the same step again and again, and must not use up the allowance before
 * the end. So after the first census, the next waits until half of what was left has gone. */
static bool has_changed(const struct pressure *pressure, const struct node_point *point)
{
    int64_t change_bytes = llabs(outside_bytes(point) - pressure->census_outside_bytes);
    return change_bytes > max_of(percent_of(point->total_bytes, CHANGE_PERCENT),
                                 pressure->census_available_bytes / 2);
}

bool pressure_take_sample(struct pressure *pressure, const struct node_point *point, int64_t now_ms)
{
    pressure->is_short = known(point->total_bytes) && known(point->available_bytes) &&
                         (node_is_short(point->total_bytes, point->available_bytes) ||
                          is_falling(pressure, point, now_ms));
    pressure->last = *point;
    pressure->last_ms = now_ms;
    pressure->has_census &= pressure->is_short;
    bool due = pressure->is_short && (!pressure->has_census || has_changed(pressure, point) ||
                                      now_ms - pressure->census_ms >= REPEAT_MS);
    if (!pressure->follows_kill &&
        !(due && can_afford(&pressure->paid_until_ms, SAMPLE_BURST, now_ms)))
        return false;
    pressure->follows_kill = false;
    pressure->has_census = true;
    pressure->census_ms = now_ms;
    pressure->census_available_bytes = point->available_bytes;
    pressure->census_outside_bytes = outside_bytes(point);
    return true;
}

bool pressure_take_kill(struct pressure *pressure, int64_t now_ms)
{
    if (pressure->follows_kill)
        return false;
    pressure->follows_kill = can_afford(&pressure->kills_paid_until_ms, KILL_BURST, now_ms);
    return pressure->follows_kill;
}

bool pressure_is_high(const struct pressure *pressure)
{
    return pressure->is_short || pressure->follows_kill;
}
