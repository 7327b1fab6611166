#include "lib/model/forecast.h"

#include <math.h>

enum {
    SCALE_SHIFT = 2,
    /* A window has four parts: one to start from, and three rises. Two may be a job's stages. */
    PARTS = 4,
    FEWEST_PART_SLOTS = 2,
    /* After a longer pause, too much of what follows would rest on samples that were made up. */
    MOST_MISSED_TICKS = 16,
    /* Less, over a whole window, is noise in the counters. */
    LEAST_RISE_BYTES = MIB,
};

struct part {
    struct crest top;
    float lowest_bytes;
};

/* The slots `first` to `last` of a scale, numbered from the first tick. */
struct window {
    const struct forecast *forecast;
    int scale;
    int64_t first, last, part_slots;
    struct part parts[PARTS];
};

static int64_t slot_of(int64_t tick, int scale)
{
    return tick >> (SCALE_SHIFT * scale);
}

static int64_t first_tick_of(int64_t slot, int scale)
{
    return slot << (SCALE_SHIFT * scale);
}

static int64_t latest_tick(const struct forecast *forecast)
{
    return (int64_t)forecast->tick_count - 1;
}

static struct crest crest_at(const struct forecast *forecast, int scale, int64_t slot)
{
    return forecast->slots[scale][(uint64_t)slot % FORECAST_SLOTS];
}

static void append(struct forecast *forecast, float bytes)
{
    uint32_t tick = forecast->tick_count++;
    for (int scale = 0; scale < FORECAST_SCALES; scale++) {
        int64_t slot = slot_of(tick, scale);
        struct crest *crest = &forecast->slots[scale][(uint64_t)slot % FORECAST_SLOTS];
        if (tick == first_tick_of(slot, scale) || bytes > crest->bytes)
            *crest = (struct crest){bytes, tick};
    }
}

/* Says whether each part tops the one before. The first may have begun before the job did. */
static bool split_rising(struct window *window)
{
    int64_t part_slots = window->part_slots;
    struct part *parts = window->parts;
    for (int i = PARTS - 1; i >= 0; i--) {
        int64_t last = window->last - (PARTS - 1 - i) * part_slots;
        parts[i] = (struct part){{-1, 0}, INFINITY};
        for (int64_t slot = max_of(last - part_slots + 1, 0); slot <= last; slot++) {
            struct crest crest = crest_at(window->forecast, window->scale, slot);
            if (crest.bytes > parts[i].top.bytes)
                parts[i].top = crest;
            /* The latest slot may have yet to see its crest. */
            if (slot < window->last && crest.bytes < parts[i].lowest_bytes)
                parts[i].lowest_bytes = crest.bytes;
        }
        if (i < PARTS - 1 && parts[i].top.bytes >= parts[i + 1].top.bytes)
            return false;
    }
    return true;
}

/* A jump, or a ramp that has ended, rises in one part and hardly in another. Noise can have rising
 * crests by chance, but then its troughs stay where they were. */
static bool rises_evenly(const struct part *parts)
{
    double rise_bytes = parts[PARTS - 1].top.bytes - parts[0].top.bytes;
    bool even = rise_bytes > LEAST_RISE_BYTES &&
                parts[PARTS - 1].lowest_bytes - parts[1].lowest_bytes >= rise_bytes / (PARTS - 1);
    for (int i = 1; i < PARTS; i++)
        even = even &&
               parts[i].top.bytes - parts[i - 1].top.bytes >= rise_bytes / (PARTS - 1) / 2 &&
               parts[i].lowest_bytes >= parts[i - 1].lowest_bytes;
    return even;
}

/* Whether the wait for a new high is no longer than the earlier waits were, give or take. That
 * tells the tread of a step from a ramp that has levelled off. */
static bool is_still_at_it(const struct window *window)
{
    const struct forecast *forecast = window->forecast;
    /* A slot of a line adds at least a 24th of the rise. Much less than that is only a creep. */
    float creep_bytes = (window->parts[PARTS - 1].top.bytes - window->parts[0].top.bytes) / 64;
    struct crest high = crest_at(forecast, window->scale, window->first);
    int64_t longest = 0;
    for (int64_t slot = window->first + 1; slot <= window->last; slot++) {
        struct crest crest = crest_at(forecast, window->scale, slot);
        if (crest.bytes <= high.bytes + creep_bytes)
            continue;
        longest = max_of(longest, first_tick_of(slot, window->scale) - high.tick);
        high = crest;
    }
    int64_t length = latest_tick(forecast) - first_tick_of(window->first, window->scale);
    return latest_tick(forecast) - high.tick <= longest + longest / 2 + length / 32;
}

/* The most that was held before the window, as far back as the next scale remembers. */
static double held_before_bytes(const struct window *window)
{
    const struct forecast *forecast = window->forecast;
    int64_t start = first_tick_of(window->first, window->scale);
    float bytes = 0;
    for (int scale = window->scale; scale <= window->scale + 1 && scale < FORECAST_SCALES; scale++)
        for (int64_t slot = max_of(slot_of(latest_tick(forecast), scale) - FORECAST_SLOTS + 1, 0);
             slot < slot_of(start, scale); slot++)
            if (crest_at(forecast, scale, slot).bytes > bytes)
                bytes = crest_at(forecast, scale, slot).bytes;
    return bytes;
}

static double pace_between(const struct part *from, const struct part *to)
{
    return (double)(to->top.bytes - from->top.bytes) / (to->top.tick - from->top.tick);
}

/* A pace that falls from part to part is taken to go on falling by the same factor. */
static double still_to_come_bytes(const struct part *parts)
{
    double first = pace_between(&parts[0], &parts[1]), second = pace_between(&parts[1], &parts[2]),
           third = pace_between(&parts[2], &parts[3]);
    if (third >= second || second >= first)
        return INFINITY;
    double factor = sqrt(third / first);
    return (parts[3].top.bytes - parts[2].top.bytes) * factor / (1 - factor);
}

/* Moves a window, which has only its forecast at first, on to the next that rises, from the
 * shortest to the longest. */
static bool next_rising(struct window *window)
{
    for (; window->scale < FORECAST_SCALES; window->scale++, window->part_slots = 0) {
        window->last = slot_of(latest_tick(window->forecast), window->scale);
        int64_t most = min_of(FORECAST_SLOTS / PARTS, window->last / (PARTS - 1));
        while ((window->part_slots = max_of(window->part_slots + 1, FEWEST_PART_SLOTS)) <= most) {
            window->first = max_of(window->last - PARTS * window->part_slots + 1, 0);
            if (split_rising(window) && rises_evenly(window->parts))
                return true;
        }
    }
    return false;
}

/* How far ahead growth is believed that has lasted this long: as far again, so that a job which
 * loads its data from nothing is left alone up to half of its limit. Most ramps of a few seconds
 * are such loading, and are believed less. Few that go on for many minutes are. */
static double horizon_ticks(double lasted, int64_t interval_ms)
{
    enum { BRIEF_SECONDS = 30, LONG_SECONDS = 180 };
    /* A site that samples more often than each second gets its answers sooner by as much. */
    double seconds = lasted * (double)max_of(interval_ms, SECOND_MS) / SECOND_MS;
    return lasted * fmax(fmin(seconds / BRIEF_SECONDS, 1), seconds / LONG_SECONDS);
}

/* The ticks to the limit by this window, if they are believed and fewer than `soonest`; else that.
 */
static double foretell(const struct window *window, int64_t limit_bytes, double soonest)
{
    const struct part *parts = window->parts, *end = &parts[PARTS - 1];
    int64_t now = latest_tick(window->forecast), interval_ms = window->forecast->interval_ms;
    double pace = fmin(pace_between(parts, end), pace_between(end - 1, end));
    double room_bytes = fmax((double)limit_bytes - end->top.bytes, 0), ticks = room_bytes / pace;
    double left = fmax(ticks - (double)(now - end->top.tick), 0);
    double length = (double)(now - first_tick_of(window->first, window->scale));
    if (left >= soonest || ticks > horizon_ticks(length, interval_ms) ||
        room_bytes > still_to_come_bytes(parts) || !is_still_at_it(window))
        return soonest;
    /* The flank of a saw-tooth is a fine line, but it only goes back to where the job has been. */
    double beyond = (end->top.bytes - held_before_bytes(window)) / pace;
    return beyond > 0 && ticks <= horizon_ticks(beyond, interval_ms) ? left : soonest;
}

void forecast_see(struct forecast *forecast, int64_t bytes)
{
    forecast->highest_bytes = max_of(forecast->highest_bytes, bytes);
}

void forecast_tick(struct forecast *forecast, int64_t bytes, int64_t now_ms, int64_t interval_ms)
{
    int64_t missed = (now_ms - forecast->last_ms + interval_ms / 2) / interval_ms - 1;
    forecast_see(forecast, bytes);
    if (interval_ms != forecast->interval_ms || missed > MOST_MISSED_TICKS) {
        *forecast = (struct forecast){.interval_ms = interval_ms, .highest_bytes = bytes};
        missed = 0;
    }
    /* A look can be called for twice within one interval. */
    if (missed < 0)
        return;
    float before = forecast->tick_count ? crest_at(forecast, 0, latest_tick(forecast)).bytes : 0;
    float now = (float)forecast->highest_bytes;
    for (int64_t i = 1; i <= missed; i++)
        append(forecast, before + (now - before) * (float)i / (float)(missed + 1));
    append(forecast, now);
    forecast->last_ms = now_ms;
    forecast->highest_bytes = 0;
    /* Growth begins with a rise, so a job that holds still costs no search. */
    forecast->growing =
        (forecast->growing || now > before) && next_rising(&(struct window){.forecast = forecast});
}

int64_t forecast_left_ms(const struct forecast *forecast, int64_t limit_bytes)
{
    if (!forecast->growing || !known(limit_bytes))
        return UNKNOWN;
    double soonest = INFINITY;
    for (struct window window = {.forecast = forecast}; next_rising(&window);)
        soonest = foretell(&window, limit_bytes, soonest);
    double left_ms = soonest * (double)forecast->interval_ms;
    return left_ms < (double)NUMBER_MAX ? (int64_t)left_ms : UNKNOWN;
}

void forecast_shift(struct forecast *forecast, int64_t shift_ms)
{
    forecast->last_ms += shift_ms;
}
