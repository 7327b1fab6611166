#include <errno.h>

#include "lib/base/text.h"
#include "lib/record/record.h"
#include "tests/unit/test.h"

TEST(every_field_of_a_record_and_a_point_has_its_rule)
{
    EACH_FIELD (field, &record_shape)
        ck_assert_msg(field->merge != MERGE_NO_RULE, "%s does not say how it merges", field->name);
    int with_peaks = 0;
    EACH_FIELD (series, &point_shape) {
        ck_assert_msg(series->thin != THIN_NO_RULE, "%s does not say how it thins", series->name);
        with_peaks += series->thin == THIN_PEAKS;
    }
    ck_assert_int_le(with_peaks, POINT_MAX_PEAK_SERIES);
}

TEST(a_field_with_no_rule_is_refused)
{
    static const struct field fields[] = {FIELD_OF(struct gap, start_ms, .merge = MERGE_FIRST),
                                          NUMBER_FIELD(struct gap, end_ms)};
    struct gap later = {3, 4};
    ck_assert_int_eq(
        fields_merge(&(struct shape)SHAPE(struct gap, fields), &later, &(struct gap){1, 2}),
        -EINVAL);
    ck_assert_int_eq(later.start_ms, 3);
}

TEST(two_pieces_merge_by_each_fields_rule)
{
    AUTO_RECORD struct record earlier, later;
    record_init(&earlier);
    record_init(&later);
    earlier.start_ms = 10, earlier.seen_from_start = true, later.start_ms = 20;
    earlier.limit_bytes = 100, later.limit_bytes = 50, earlier.node_cap_bytes = 7;
    earlier.sample_count = 3, later.sample_count = 4, later.stall_ms = 5;
    earlier.peak_needed_bytes = 90, earlier.peak_time_ms = 15;
    later.peak_needed_bytes = 40, later.peak_time_ms = 25, later.peak_needed_max_bytes = 50;
    earlier.peak_total_bytes = 1, earlier.peak_total_source = TOTAL_KERNEL;
    later.peak_total_bytes = 2, later.peak_total_source = TOTAL_SAMPLED;
    earlier.requested_bytes = 64;
    TEXT_SET(later.name, "solver");
    record_add_gap(&earlier, 11, 12);
    record_add_gap(&later, 21, 22);

    record_merge(&later, &earlier);
    ck_assert(later.start_ms == 10 && later.seen_from_start);
    ck_assert(later.limit_bytes == 50 && later.node_cap_bytes == 7);
    ck_assert(later.sample_count == 7 && later.stall_ms == 5 && !known(later.refault_bytes));
    ck_assert(later.peak_needed_bytes == 90 && later.peak_time_ms == 15);
    ck_assert(later.peak_total_bytes == 2 && later.peak_total_source == TOTAL_SAMPLED);
    ck_assert_int_eq(later.peak_needed_max_bytes, UNKNOWN);
    ck_assert_int_eq(later.requested_bytes, 64);
    ck_assert_str_eq(later.name, "solver");
    ck_assert(later.gaps.count == 2 && later.gaps.items[0].start_ms == 11);
}

TEST(gaps_stay_in_order_and_past_the_cap_still_cover_all_that_was_not_seen)
{
    AUTO_RECORD struct record record;
    record_init(&record);
    record_add_gap(&record, 50, 60);
    record_add_gap(&record, 10, 20);
    record_add_gap(&record, 55, 70);
    ck_assert(record.gaps.count == 2 && record.gaps.items[1].end_ms == 70);
    for (int64_t i = 1; i < RECORD_MAX_GAPS; i++)
        record_add_gap(&record, 1000 * i, 1000 * i + 1);
    ck_assert_uint_eq(record.gaps.count, RECORD_MAX_GAPS);
    ck_assert(record.gaps.items[0].start_ms == 10 && record.gaps.items[0].end_ms == 70);
}

TEST(a_full_list_of_kills_keeps_those_that_advice_rests_on)
{
    AUTO_RECORD struct record record;
    record_init(&record);
    struct oom_kill kill;
    oom_kill_init(&kill);
    for (kill.pid = 1; kill.pid <= 40; kill.pid++) {
        kill.scope = kill.pid == 20 ? SCOPE_JOB : SCOPE_STEP;
        kill.limit_bytes = kill.pid == 30 ? 200 : 100;
        record_list_kill(&record, &kill);
    }
    ck_assert_uint_eq(record.oom_kills.count, RECORD_MAX_KILLS);
    ck_assert_int_eq(record.oom_kills.items[0].pid, 1);
    ck_assert_int_eq(record.oom_kills.items[RECORD_MAX_KILLS - 2].pid, 20);
    ck_assert_int_eq(record.oom_kills.items[RECORD_MAX_KILLS - 1].pid, 30);
}
