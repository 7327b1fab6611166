#include "lib/model/curve.h"
#include "lib/model/ring.h"
#include "tests/unit/test.h"

static point_list random_curve(uint64_t *seed, int64_t count)
{
    point_list curve = {0};
    for (int64_t time_ms = 0; count-- > 0;)
        *LIST_ADD(&curve) = (struct point){.time_ms = time_ms += test_random(seed, 1, 2000),
                                           .needed_bytes = test_random(seed, 0, GIB),
                                           .total_bytes = test_random(seed, GIB, 2 * GIB)};
    return curve;
}

static struct point peaks_of(const point_list *curve)
{
    struct point peaks = {.time_ms = UNKNOWN};
    LIST_EACH (point, curve) {
        ck_assert(point->time_ms > peaks.time_ms);
        peaks.time_ms = point->time_ms;
        peaks.needed_bytes = max_of(peaks.needed_bytes, point->needed_bytes);
        peaks.total_bytes = max_of(peaks.total_bytes, point->total_bytes);
    }
    return peaks;
}

TEST(thinning_keeps_the_peaks_and_uses_its_room)
{
    uint64_t seed = 7;
    struct record record;
    record_init(&record);
    for (int round = 0; round < 200; round++) {
        point_list curve = random_curve(&seed, test_random(&seed, 400, 800));
        struct point before = peaks_of(&curve);
        size_t most = (size_t)test_random(&seed, 2, 300);
        ck_assert_int_eq(curve_thin(&curve, most, &record), 0);
        ck_assert_uint_le(curve.count, most);
        ck_assert_uint_ge(curve.count + 3, most * 3 / 4);
        ck_assert_int_eq(peaks_of(&curve).needed_bytes, before.needed_bytes);
        ck_assert_int_eq(peaks_of(&curve).total_bytes, before.total_bytes);
        list_free(&curve);
    }
}

TEST(the_minutes_before_a_kill_are_not_thinned)
{
    uint64_t seed = 8;
    point_list curve = random_curve(&seed, 5000);
    struct record record;
    record_init(&record);
    LIST_ADD(&record.oom_kills)->time_ms = curve.items[4000].time_ms;
    size_t before = 0, after = 0;
    LIST_EACH (point, &curve)
        before += curve_precedes_kill(&record, point->time_ms);
    curve_thin(&curve, 500, &record);
    LIST_EACH (point, &curve)
        after += curve_precedes_kill(&record, point->time_ms);
    ck_assert_uint_gt(before, 250);
    ck_assert_uint_eq(after, before);
    ck_assert_uint_le(curve.count, 500);
    list_free(&curve);
    record_free(&record);
}

TEST(a_full_ring_keeps_the_peaks_and_counts_what_it_lost)
{
    uint64_t seed = 9;
    point_list curve = random_curve(&seed, 1000), kept = {0};
    struct ring ring;
    ring_init(&ring, 16);
    LIST_EACH (point, &curve)
        ring_push(&ring, point);
    ring_copy(&ring, UNKNOWN, &kept);
    struct point all = peaks_of(&curve), left = peaks_of(&kept);
    ck_assert_int_eq(left.needed_bytes, all.needed_bytes);
    ck_assert_int_eq(left.total_bytes, all.total_bytes);
    ck_assert_int_eq(left.time_ms, all.time_ms);
    ck_assert_int_eq(ring.lost_count, 1000 - 16);

    ring_release(&ring, kept.items[9].time_ms);
    ck_assert_int_eq(ring_at(&ring, 0)->time_ms, kept.items[10].time_ms);
    ring_free(&ring);
    list_free(&curve);
    list_free(&kept);
}

TEST(a_full_ring_gives_up_the_point_that_says_least)
{
    static const int64_t needed_mib[] = {10, 90, 20, 60, 61, 30, 70, 40, 80};
    struct ring ring;
    ring_init(&ring, COUNT_OF(needed_mib) - 1);
    for (size_t i = 0; i < COUNT_OF(needed_mib); i++)
        ring_push(&ring,
                  &(struct point){.time_ms = (int64_t)i, .needed_bytes = needed_mib[i] * MIB});
    for (size_t i = 0; i < ring.count; i++)
        ck_assert_int_eq(ring_at(&ring, i)->needed_bytes, needed_mib[i < 4 ? i : i + 1] * MIB);
    ring_free(&ring);
}

TEST(the_window_before_a_kill_is_five_minutes)
{
    AUTO_RECORD struct record record;
    record_init(&record);
    LIST_ADD(&record.oom_kills)->time_ms = HOUR_MS;
    ck_assert(!curve_precedes_kill(&record, 55 * MINUTE_MS - 1));
    ck_assert(curve_precedes_kill(&record, 55 * MINUTE_MS));
    ck_assert(curve_precedes_kill(&record, HOUR_MS));
    ck_assert(!curve_precedes_kill(&record, HOUR_MS + 1));
}

TEST(a_point_holds_from_its_own_time_until_the_next)
{
    struct point points[] = {{.time_ms = 10}, {.time_ms = 20}};
    point_list curve = {points, COUNT_OF(points), COUNT_OF(points)};
    ck_assert_ptr_null(curve_at(&curve, 9));
    ck_assert_ptr_eq(curve_at(&curve, 10), &points[0]);
    ck_assert_ptr_eq(curve_at(&curve, 19), &points[0]);
    ck_assert_ptr_eq(curve_at(&curve, 20), &points[1]);
}
