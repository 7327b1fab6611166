#include "lib/advice/parting.h"
#include "tests/unit/records.h"
#include "tests/unit/test.h"

/* One point a minute; the list ends with 0. */
static struct record run_of(const int64_t *gib)
{
    struct record record = sample_record(0, 64 * GIB);
    for (int64_t i = 0; gib[i]; i++) {
        sample_point(&record, i * MINUTE_MS, gib[i] * GIB);
        record.peak_needed_bytes = max_of(record.peak_needed_bytes, gib[i] * GIB);
        record.end_ms = record.start_ms + (i + 1) * MINUTE_MS;
    }
    return record;
}

TEST(runs_part_where_the_larger_pulls_away_for_good)
{
    AUTO_RECORD struct record larger = run_of((int64_t[]){1, 8, 8, 8, 15, 30, 2, 0});
    AUTO_RECORD struct record slower = run_of((int64_t[]){1, 1, 8, 8, 8, 8, 2, 0});
    struct parting parting = parting_find(&larger, &slower);
    ck_assert_int_eq(parting.after_ms, 4 * MINUTE_MS);
    ck_assert_int_eq(parting.shared_bytes, 8 * GIB);
    ck_assert(!parting.smaller_ended);

    AUTO_RECORD struct record shorter = run_of((int64_t[]){1, 8, 0});
    ck_assert(parting_find(&larger, &shorter).smaller_ended);
}

TEST(runs_can_differ_at_once_or_never)
{
    AUTO_RECORD struct record larger = run_of((int64_t[]){20, 30, 0});
    AUTO_RECORD struct record smaller = run_of((int64_t[]){5, 8, 0});
    AUTO_RECORD struct record alike = run_of((int64_t[]){5, 29, 0});
    ck_assert_int_eq(parting_find(&larger, &smaller).after_ms, 0);
    ck_assert_int_eq(parting_find(&larger, &alike).after_ms, UNKNOWN);
}

TEST(peaks_are_alike_within_a_tenth_or_8_mib)
{
    static const int64_t lowest_mib[][2] = {{1000, 900}, {20, 12}};
    for (size_t i = 0; i < COUNT_OF(lowest_mib); i++) {
        struct record high = sample_record(lowest_mib[i][0] * MIB, GIB),
                      low = sample_record(lowest_mib[i][1] * MIB, GIB);
        ck_assert(peaks_alike(&high, &low));
        low.peak_needed_bytes--;
        ck_assert(!peaks_alike(&high, &low));
    }
}
