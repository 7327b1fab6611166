#include "lib/model/trace.h"
#include "tests/unit/test.h"

static struct trace trace;

static struct point point_at(int64_t time_ms, int64_t needed_kib)
{
    return (struct point){.time_ms = time_ms, .needed_bytes = needed_kib * KIB};
}

/* Returns the number of points so far. */
static size_t tick(struct point point)
{
    trace_add_tick(&trace, &point, &(struct split){.count = 0});
    return trace.ring.count;
}

static void quick(struct point point)
{
    trace_add_quick(&trace, &point, &(struct split){.count = 0});
}

TEST(the_deadband_is_512_kib_or_half_a_percent)
{
    ck_assert(!trace_differs(MIB, MIB + 512 * KIB));
    ck_assert(trace_differs(MIB, MIB + 512 * KIB + 1));
    ck_assert(!trace_differs(1005 * MIB, 1000 * MIB));
    ck_assert(trace_differs(1005 * MIB + 1, 1000 * MIB));
    ck_assert(trace_differs(0, UNKNOWN));
}

TEST(within_the_deadband_only_a_new_peak_or_a_new_limit_takes_a_point)
{
    ck_assert_int_eq(trace_init(&trace, 64), 0);
    ck_assert_uint_eq(tick(point_at(1000, 9000)), 1);
    ck_assert_uint_eq(tick(point_at(2000, 8999)), 1);
    ck_assert_uint_eq(tick(point_at(3000, 9001)), 2);
    struct point limited = point_at(4000, 9001);
    limited.limit_bytes = 1;
    ck_assert_uint_eq(tick(limited), 3);
    trace_free(&trace);
}

TEST(a_crest_below_the_peak_is_kept_if_it_stands_out_from_both_sides)
{
    ck_assert_int_eq(trace_init(&trace, 64), 0);
    tick(point_at(1000, 90000));
    tick(point_at(2000, 9000));
    quick(point_at(2100, 9512));
    ck_assert_uint_eq(tick(point_at(3000, 9000)), 2);
    quick(point_at(3100, 9513));
    quick(point_at(3200, 9100));
    ck_assert_uint_eq(tick(point_at(4000, 9000)), 4);
    ck_assert_int_eq(ring_at(&trace.ring, 2)->time_ms, 3100);
    trace_free(&trace);
}

TEST(points_of_one_moment_get_rising_times)
{
    ck_assert_int_eq(trace_init(&trace, 64), 0);
    tick(point_at(1000, 9000));
    ck_assert_uint_eq(tick(point_at(1000, 20000)), 2);
    ck_assert_int_eq(ring_at(&trace.ring, 1)->time_ms, 1001);
    trace_free(&trace);
}
