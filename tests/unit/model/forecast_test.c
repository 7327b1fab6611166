/* The forecast against curves of known shape. With FORECAST_FIGURES set in the environment, the
 * tests print the figures of docs/method.md. */
#include "lib/model/forecast.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/unit/test.h"

#define LIMIT_BYTES (16 * GIB)

enum { WITHIN_S = 300, HOUR_S = 3600 };

/* The share of the limit that is held at a second. `length_s` sets the pace. */
typedef double curve(int64_t second, int64_t length_s, uint64_t *seed);

static double line(int64_t second, int64_t length_s, double from, double to)
{
    return from + (to - from) * (double)second / (double)length_s;
}

static double steady(int64_t second, int64_t length_s, uint64_t *seed)
{
    (void)seed;
    return line(second, length_s, 0.1, 1);
}

static double in_20_steps(int64_t second, int64_t length_s, uint64_t *seed)
{
    return steady(second - second % (length_s / 20), length_s, seed);
}

static double tooth(int64_t second, int64_t period_s)
{
    return line(second % period_s + 1, period_s, 0, 1);
}

static double in_20_teeth(int64_t second, int64_t length_s, uint64_t *seed)
{
    (void)seed;
    return line(second, length_s, 0.1, 0.8) + 0.2 * tooth(second, length_s / 20);
}

static double noise(uint64_t *seed)
{
    return (double)test_random(seed, 0, 1000) / 1000;
}

static double noisy(int64_t second, int64_t length_s, uint64_t *seed)
{
    return line(second, length_s, 0.1, 0.9) + 0.1 * noise(seed);
}

static double quickening(int64_t second, int64_t length_s, uint64_t *seed)
{
    (void)seed;
    return 0.1 + 0.9 * pow(line(second, length_s, 0, 1), 2);
}

static double after_a_stage(int64_t second, int64_t length_s, uint64_t *seed)
{
    return second < HOUR_S ? 0.6 : steady(second - HOUR_S, length_s, seed);
}

struct alarm {
    int64_t first_s; /* at which the limit was first expected within WITHIN_S; or UNKNOWN */
    int64_t last_s, end_s;
};

/* Plays a curve until it reaches the limit, or `most_s`. */
static struct alarm play(curve *share_at, int64_t length_s, int64_t most_s)
{
    struct forecast forecast = {0};
    struct alarm alarm = {UNKNOWN, UNKNOWN, 0};
    uint64_t seed = 1;
    for (; alarm.end_s < most_s; alarm.end_s++) {
        double share = share_at(alarm.end_s, length_s, &seed);
        if (share >= 1)
            break;
        forecast_tick(&forecast, (int64_t)(share * LIMIT_BYTES), alarm.end_s * SECOND_MS,
                      SECOND_MS);
        int64_t left_ms = forecast_left_ms(&forecast, LIMIT_BYTES);
        if (known(left_ms) && left_ms <= WITHIN_S * SECOND_MS) {
            alarm.first_s = min_known(alarm.first_s, alarm.end_s);
            alarm.last_s = alarm.end_s;
        }
    }
    return alarm;
}

/* The notice is at most twice what was asked for, and at least this for each length. */
static void check_leak(const char *name, curve *share_at, const int64_t *least_notice_s)
{
    static const int64_t lengths_s[] = {20, 60, 600, 3600};
    for (size_t i = 0; i < COUNT_OF(lengths_s); i++) {
        struct alarm alarm = play(share_at, lengths_s[i], DAY_MS / SECOND_MS);
        int notice_s = known(alarm.first_s) ? (int)(alarm.end_s - alarm.first_s) : 0;
        if (getenv("FORECAST_FIGURES"))
            dprintf(1, "%s, %d s: %d s of notice\n", name, (int)lengths_s[i], notice_s);
        ck_assert_msg(notice_s >= least_notice_s[i] && notice_s <= 2 * WITHIN_S,
                      "%s, %d s: %d s of notice", name, (int)lengths_s[i], notice_s);
    }
}

TEST(a_leak_of_any_shape_and_pace_is_foretold)
{
    static const int64_t in_full[] = {5, 27, 290, 290};
    check_leak("steady", steady, in_full);
    check_leak("steps", in_20_steps, in_full);
    check_leak("teeth", in_20_teeth, in_full);
    check_leak("noisy", noisy, in_full);
    check_leak("quickening", quickening, (const int64_t[]){2, 15, 170, 270});
    check_leak("after a stage", after_a_stage, (const int64_t[]){1, 8, 120, 290});
}

static double loaded_share;

static double loading(int64_t second, int64_t length_s, uint64_t *seed)
{
    (void)seed;
    return line(min_of(second, length_s), length_s, 0, loaded_share);
}

/* The highest percentage of the limit that can be loaded in this time with no alarm. */
static int64_t most_loaded_percent(int64_t length_s)
{
    int64_t percent = 0;
    for (int64_t step = 64; step; step /= 2) {
        loaded_share = (double)(percent + step) / 100;
        if (loaded_share < 1 && !known(play(loading, length_s, 2 * length_s).first_s))
            percent += step;
    }
    if (getenv("FORECAST_FIGURES"))
        dprintf(1, "loading for %lld s: quiet up to %lld%%\n", (long long)length_s,
                (long long)percent);
    return percent;
}

TEST(loading_data_is_left_alone_up_to_about_half_of_the_limit)
{
    ck_assert_int_ge(most_loaded_percent(5), 95);
    ck_assert_int_ge(most_loaded_percent(10), 74);
    ck_assert_int_ge(most_loaded_percent(30), 49);
    ck_assert_int_ge(most_loaded_percent(120), 49);
    ck_assert_int_ge(most_loaded_percent(240), 43);
    ck_assert_int_ge(most_loaded_percent(1200), 75);
}

static double loading_then_creeping(int64_t second, int64_t length_s, uint64_t *seed)
{
    return loading(second, length_s, seed) + (double)second * 1e-7 + 1e-4 * noise(seed);
}

TEST(a_ramp_that_has_levelled_off_is_soon_forgotten)
{
    loaded_share = 0.95;
    for (int64_t length_s = 10; length_s < 1500; length_s += length_s / 2) {
        ck_assert_int_le(play(loading, length_s, 3 * length_s).last_s, length_s * 105 / 100 + 2);
        ck_assert_int_le(play(loading_then_creeping, length_s, 3 * length_s).last_s,
                         length_s * 120 / 100 + 2);
    }
}

static double saturating(int64_t second, int64_t length_s, uint64_t *seed)
{
    (void)seed;
    return 0.8 * (1 - exp(-(double)second / (double)length_s));
}

TEST(growth_that_slows_towards_a_level_below_the_limit_is_no_cause)
{
    for (int64_t length_s = 5; length_s < 2000; length_s *= 2)
        ck_assert_int_eq(play(saturating, length_s, 8 * length_s).first_s, UNKNOWN);
}

static double level_teeth(int64_t second, int64_t period_s, uint64_t *seed)
{
    return 0.2 + 0.6 * tooth(second, period_s) + 0.01 * noise(seed);
}

TEST(only_the_first_of_level_teeth_can_mislead)
{
    for (int64_t period_s = 3; period_s < 700; period_s += period_s * 2 / 3)
        ck_assert_int_le(play(level_teeth, period_s, 20 * period_s).last_s, period_s * 11 / 10 + 2);
}

static double level_noise(int64_t second, int64_t percent, uint64_t *seed)
{
    (void)second;
    return 0.8 - (double)percent / 100 * noise(seed);
}

TEST(hours_of_noise_are_no_growth)
{
    ck_assert_int_eq(play(level_noise, 5, 5 * HOUR_S).first_s, UNKNOWN);
    ck_assert_int_eq(play(level_noise, 30, 5 * HOUR_S).first_s, UNKNOWN);
}

static double two_jumps(int64_t second, int64_t stage_s, uint64_t *seed)
{
    (void)seed;
    return 0.3 * (double)min_of(second / stage_s + 1, 3);
}

TEST(three_stages_are_no_leak)
{
    for (int64_t stage_s = 2; stage_s < 1000; stage_s += stage_s / 2)
        ck_assert_int_eq(play(two_jumps, stage_s, 6 * stage_s).first_s, UNKNOWN);
}

/* A minute at 1 MiB a second, which ends at 60 MiB. */
static struct forecast after_a_minute(void)
{
    struct forecast forecast = {0};
    for (int64_t second = 1; second <= 60; second++)
        forecast_tick(&forecast, second * MIB, second * SECOND_MS, SECOND_MS);
    return forecast;
}

TEST(growth_is_foretold_no_further_than_it_has_lasted)
{
    struct forecast forecast = after_a_minute();
    ck_assert_int_eq(forecast_left_ms(&forecast, 119 * MIB), 59 * SECOND_MS);
    ck_assert_int_eq(forecast_left_ms(&forecast, 120 * MIB), UNKNOWN);
    ck_assert_int_eq(forecast_left_ms(&forecast, 50 * MIB), 0);
    ck_assert_int_eq(forecast_left_ms(&forecast, UNKNOWN), UNKNOWN);
}

TEST(a_short_pause_or_a_step_of_the_clock_is_bridged_and_a_long_pause_is_not)
{
    struct forecast forecast = after_a_minute();
    forecast_tick(&forecast, 70 * MIB, 70 * SECOND_MS, SECOND_MS);
    ck_assert_int_eq(forecast_left_ms(&forecast, 120 * MIB), 50 * SECOND_MS);
    forecast_shift(&forecast, HOUR_MS);
    forecast_tick(&forecast, 71 * MIB, HOUR_MS + 71 * SECOND_MS, SECOND_MS);
    ck_assert_int_eq(forecast_left_ms(&forecast, 120 * MIB), 49 * SECOND_MS);
    forecast_tick(&forecast, 100 * MIB, HOUR_MS + 100 * SECOND_MS, SECOND_MS);
    ck_assert_int_eq(forecast_left_ms(&forecast, 120 * MIB), UNKNOWN);
}

TEST(crests_between_ticks_count)
{
    struct forecast forecast = {0};
    for (int64_t second = 1; second <= 60; second++) {
        forecast_see(&forecast, second * MIB);
        forecast_tick(&forecast, MIB, second * SECOND_MS, SECOND_MS);
    }
    ck_assert_int_eq(forecast_left_ms(&forecast, 70 * MIB), 10 * SECOND_MS);
}
