#include "lib/model/growth.h"
#include "tests/unit/test.h"

/* A line of one slot a second. Every other slot is raised by `zigzag_bytes`, and the last
 * `late_slots` rise by `late_step_bytes` each. */
struct line {
    int64_t slots, step_bytes, zigzag_bytes, late_slots, late_step_bytes;
};

static struct trend trend_in(struct line line)
{
    struct growth growth = {0};
    int64_t bytes = GIB;
    for (int64_t i = 0; i < line.slots; i++) {
        bytes += i < line.slots - line.late_slots ? line.step_bytes : line.late_step_bytes;
        growth_add(&growth, i * SECOND_MS, bytes + i % 2 * line.zigzag_bytes, SECOND_MS);
    }
    return growth_trend(&growth);
}

TEST(a_rate_takes_four_slots_and_steady_growth_eight)
{
    ck_assert_int_eq(trend_in((struct line){.slots = 3, MIB}).bytes_per_min, UNKNOWN);
    ck_assert_int_eq(trend_in((struct line){.slots = 4, MIB}).bytes_per_min, 60 * MIB);
    ck_assert(!trend_in((struct line){.slots = 7, MIB}).steady);
    ck_assert(trend_in((struct line){.slots = 8, MIB}).steady);
}

TEST(steady_growth_rises_by_more_than_1_mib)
{
    ck_assert(!trend_in((struct line){.slots = 8, 127 * KIB}).steady);
    ck_assert(trend_in((struct line){.slots = 8, 129 * KIB}).steady);
    ck_assert(!trend_in((struct line){.slots = 8, -MIB}).steady);
}

TEST(steady_growth_is_close_to_a_line)
{
    /* A line explains 90.3% of the first zigzag and 89.1% of the second. */
    ck_assert(trend_in((struct line){.slots = 9, 10 * MIB, 17 * MIB}).steady);
    ck_assert(!trend_in((struct line){.slots = 9, 10 * MIB, 18 * MIB + MIB / 5}).steady);
}

static bool stays_steady_at(int64_t late_step_mib)
{
    return trend_in((struct line){12, 100 * MIB, 0, 2, late_step_mib * MIB}).steady;
}

TEST(steady_growth_keeps_its_pace_within_a_factor_of_two)
{
    ck_assert(!stays_steady_at(46));
    ck_assert(stays_steady_at(48));
    ck_assert(stays_steady_at(220));
    ck_assert(!stays_steady_at(228));
}

TEST(growth_after_a_first_jump_is_judged_by_its_later_half)
{
    struct trend trend = trend_in((struct line){16, GIB, 0, 14, MIB});
    ck_assert(trend.steady);
    ck_assert_int_eq(trend.bytes_per_min, 60 * MIB);
}

TEST(a_pause_of_more_than_three_slots_starts_over)
{
    struct growth growth = {0};
    growth_add(&growth, 1000, MIB, SECOND_MS);
    growth_add(&growth, 4000, MIB, SECOND_MS);
    ck_assert_uint_eq(growth.count, 4);
    growth_add(&growth, 7001, MIB, SECOND_MS);
    ck_assert_uint_eq(growth.count, 1);
}

TEST(an_old_job_is_judged_by_its_last_minutes)
{
    struct trend trend = trend_in((struct line){3600, 0, 0, 400, MIB});
    ck_assert(trend.steady);
    ck_assert_int_eq(trend.bytes_per_min, 60 * MIB);
    ck_assert(!trend_in((struct line){3600, 0, 0, 60, MIB}).steady);
}
