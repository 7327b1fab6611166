#include "lib/node/pressure.h"

#include "tests/unit/test.h"

static struct pressure pressure;
static int64_t now_ms;

/* A second later, on a node of 100 GiB. Says whether a census is due. */
static bool sample(int64_t jobs_gib, int64_t outside_gib)
{
    struct node_point point = {.total_bytes = 100 * GIB,
                               .available_bytes = (100 - jobs_gib - outside_gib) * GIB,
                               .jobs_bytes = jobs_gib * GIB};
    return pressure_take_sample(&pressure, &point, now_ms += SECOND_MS);
}

TEST(a_node_that_is_not_short_takes_no_census)
{
    for (int i = 0; i < 3600; i++)
        ck_assert(!sample(i % 2 * 80, 5 + i % 2) && !pressure_is_high(&pressure));
}

TEST(a_fast_hog_is_noted_before_the_node_is_short)
{
    ck_assert(!sample(20, 2));
    ck_assert(sample(20, 27));
    ck_assert(pressure_is_high(&pressure));
}

TEST(a_node_that_jobs_keep_full_is_noted_every_ten_minutes)
{
    int count = 0;
    for (int i = 0; i < 3600; i++)
        count += sample(90 + i % 7, 2);
    ck_assert_int_eq(count, 6);
}

TEST(a_hog_that_comes_to_a_full_node_is_noted)
{
    ck_assert(sample(90, 2));
    ck_assert(!sample(90, 3));
    ck_assert(sample(90, 8));
}

TEST(a_node_that_flaps_gets_one_a_minute_and_still_one_for_a_kill)
{
    int count = 0;
    for (int i = 0; i < 3600; i++)
        count += sample(0, i % 2 * 95);
    ck_assert_int_le(count, 70);
    ck_assert(pressure_take_kill(&pressure, now_ms));
    ck_assert(sample(0, 1));

    for (count = 0; pressure_take_kill(&pressure, now_ms); count++)
        sample(0, 1);
    ck_assert_int_le(count, 5);
}
