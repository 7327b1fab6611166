#include "lib/advice/holders.h"
#include "lib/record/series.h"
#include "tests/unit/records.h"
#include "tests/unit/test.h"

/* Ten minutes of a program of 1 GiB beside one that takes these sizes, second by second. */
static struct record job_with(int64_t (*size_mib)(int64_t second), bool in_tmpfs)
{
    struct record record = sample_record(2 * GIB, 2 * GIB);
    series_add(&record.series, SERIES_PROGRAM, "steady",
               (struct series_point){record.start_ms, GIB});
    for (int64_t second = 0; second <= 600; second++) {
        int64_t bytes = size_mib(second) * MIB;
        struct point *point = sample_point(&record, second * SECOND_MS, GIB + bytes);
        point->shmem_bytes = in_tmpfs ? bytes : 0;
        if (!in_tmpfs)
            series_add(&record.series, SERIES_PROGRAM, "other",
                       (struct series_point){point->time_ms, bytes});
    }
    record.at_peak_tmpfs_bytes = in_tmpfs ? GIB : 0;
    return record;
}

static int64_t slow_leak(int64_t second)
{
    return second;
}

static int64_t late_burst(int64_t second)
{
    return second < 598 ? 10 : 900;
}

static int64_t levels_off(int64_t second)
{
    return min_of(second, 500);
}

static int64_t freed_by_the_kill(int64_t second)
{
    return second < 599 ? second : 0;
}

TEST(a_slow_leak_is_traced_to_its_start)
{
    AUTO_RECORD struct record record = job_with(slow_leak, false);
    struct growers growers = record_growers(&record, record.end_ms);
    ck_assert_uint_eq(growers.count, 1);
    ck_assert_str_eq(growers.items[0].label, "other");
    ck_assert_int_eq(growers.items[0].from_bytes, 0);
    ck_assert_int_eq(growers.items[0].to_bytes, 600 * MIB);
    ck_assert_int_eq(growers.items[0].duration_ms, 10 * MINUTE_MS);
}

TEST(a_burst_is_not_spread_over_the_time_before_it)
{
    AUTO_RECORD struct record record = job_with(late_burst, false);
    struct growers growers = record_growers(&record, record.end_ms);
    ck_assert_uint_eq(growers.count, 1);
    ck_assert_int_eq(growers.items[0].from_bytes, 10 * MIB);
    ck_assert_int_le(growers.items[0].duration_ms, 3 * SECOND_MS);
}

TEST(a_ramp_that_has_levelled_off_is_not_growing)
{
    AUTO_RECORD struct record record = job_with(levels_off, false);
    ck_assert_uint_eq(record_growers(&record, record.end_ms).count, 0);
    ck_assert_uint_eq(record_growers(&record, record.start_ms + 400 * SECOND_MS).count, 1);
}

static int64_t stands_at_its_limit(int64_t second)
{
    return min_of(max_of(second - 560, 0), 20) * 40;
}

TEST(a_job_that_stood_at_its_limit_keeps_its_grower)
{
    AUTO_RECORD struct record record = job_with(stands_at_its_limit, false);
    struct growers growers = record_growers(&record, record.end_ms);
    ck_assert_uint_eq(growers.count, 1);
    ck_assert_int_eq(growers.items[0].to_bytes, 800 * MIB);
    ck_assert_int_eq(growers.stopped_ms, 20 * SECOND_MS);
}

TEST(a_kill_that_was_heard_of_late_keeps_its_grower)
{
    AUTO_RECORD struct record record = job_with(freed_by_the_kill, false);
    struct growers growers = record_growers(&record, record.end_ms);
    ck_assert_uint_eq(growers.count, 1);
    ck_assert_int_eq(growers.items[0].to_bytes, 598 * MIB);
}

TEST(files_in_tmpfs_can_be_what_grew)
{
    AUTO_RECORD struct record record = job_with(slow_leak, true);
    struct growers growers = record_growers(&record, record.end_ms);
    ck_assert_uint_eq(growers.count, 1);
    ck_assert_ptr_null(growers.items[0].label);
}

TEST(nothing_is_said_of_time_that_was_not_observed)
{
    AUTO_RECORD struct record record = job_with(slow_leak, false);
    record_add_gap(&record, record.start_ms + 100 * SECOND_MS, record.start_ms + 400 * SECOND_MS);
    ck_assert_int_eq(record_growers(&record, record.end_ms).items[0].from_bytes, 400 * MIB);
    ck_assert_uint_eq(record_growers(&record, record.start_ms + 300 * SECOND_MS).count, 0);
    ck_assert_uint_eq(record_growers(&record, UNKNOWN).count, 0);
}

TEST(the_peak_step_and_those_with_kills_come_before_larger_ones)
{
    AUTO_RECORD struct record record = sample_record(GIB, GIB);
    const struct step steps[] = {{"0", 0, 5, 0}, {"1", 0, 1, 0}, {"2", 0, 9, 0}, {"3", 0, 5, 0}};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        record_add_step(&record, &steps[i]);
    TEXT_SET(sample_kill(&record, SCOPE_STEP, GIB)->step, "1");
    static const size_t order[] = {2, 1, 0, 3};
    for (size_t most = 1; most <= COUNT_OF(order); most++)
        for (size_t place = 0; place < COUNT_OF(order); place++)
            ck_assert(record_step_is_among(&record, &record.steps.items[order[place]], most) ==
                      (place < most));
}
