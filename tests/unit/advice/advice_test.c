#include "lib/advice/advice.h"
#include "lib/record/record_json.h"
#include "tests/unit/records.h"
#include "tests/unit/test.h"

#define ASSERT_JUDGED(record, verdict_text, sizing_text, request_bytes)                            \
    do {                                                                                           \
        record_judge(&(record));                                                                   \
        ck_assert_str_eq(verdict_name((record).verdict), verdict_text);                            \
        ck_assert_str_eq(sizing_name((record).sizing), sizing_text);                               \
        ck_assert_int_eq((record).suggested_request_bytes, request_bytes);                         \
    } while (0)

TEST(sizing_changes_at_the_thresholds)
{
    static const struct {
        int64_t peak_mib;
        const char *sizing;
        int64_t request_mib;
    } cases[] = {{1, "oversized", 50}, {499, "oversized", 600}, {500, "ok", 600},
                 {899, "ok", 1100},    {900, "tight", 1100},    {1001, "over_request", 1300}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct record record = sample_record(cases[i].peak_mib * MIB, 1000 * MIB);
        ASSERT_JUDGED(record, "no_oom", cases[i].sizing, cases[i].request_mib * MIB);
    }
}

TEST(the_thresholds_come_from_the_record)
{
    struct record record = sample_record(70 * GIB, 100 * GIB);
    record.rules = (struct advice_rules){70, 50, 50};
    ASSERT_JUDGED(record, "no_oom", "tight", 105 * GIB);
    record.rules = (struct advice_rules){90, 75, 0};
    ASSERT_JUDGED(record, "no_oom", "oversized", 70 * GIB);
}

TEST(swap_takes_no_room_under_the_limit)
{
    struct record record = sample_record(95 * GIB, 100 * GIB);
    record.peak_swap_bytes = 20 * GIB;
    ASSERT_JUDGED(record, "no_oom", "ok", 114 * GIB);
}

TEST(what_was_not_seen_is_unknown)
{
    struct record record = sample_record(UNKNOWN, GIB);
    record.oom_kill_count = UNKNOWN;
    ASSERT_JUDGED(record, "unknown", "unknown", UNKNOWN);
}

TEST(a_cap_on_all_jobs_is_not_a_request)
{
    struct record record = sample_record(10 * GIB, UNKNOWN);
    record.limit_bytes = record.node_cap_bytes = 700 * GIB;
    ASSERT_JUDGED(record, "no_oom", "unknown", 12 * GIB);
}

TEST(a_limit_kill_asks_for_half_as_much_again)
{
    AUTO_RECORD struct record record = sample_record(145 * GIB, 148655 * MIB);
    sample_kill(&record, SCOPE_JOB, 148655 * MIB);
    ASSERT_JUDGED(record, "oom_limit", "too_small", 218 * GIB);

    list_free(&record.oom_kills);
    ASSERT_JUDGED(record, "oom_limit", "too_small", 218 * GIB);
}

TEST(no_request_is_above_what_the_node_can_give)
{
    AUTO_RECORD struct record record = sample_record(100 * GIB, 100 * GIB);
    sample_kill(&record, SCOPE_JOB, 100 * GIB);
    record.node_cap_bytes = 120 * GIB + 5 * MIB;
    ASSERT_JUDGED(record, "oom_limit", "too_small", 120 * GIB);
    record.node_cap_bytes = 100 * GIB + 5 * MIB;
    ASSERT_JUDGED(record, "oom_limit", "too_small", UNKNOWN);
    ck_assert_int_eq(advice_for(&record, false).basis, BASIS_NODE_TOO_SMALL);
}

TEST(a_small_step_needs_more_for_itself_and_perhaps_for_the_job)
{
    AUTO_RECORD struct record record = sample_record(104 * MIB, 400 * MIB);
    TEXT_SET(sample_kill(&record, SCOPE_STEP, 100 * MIB)->step, "0");
    ASSERT_JUDGED(record, "oom_limit", "too_small", 400 * MIB);
    ck_assert_int_eq(advice_for(&record, false).step_request_bytes, 150 * MIB);

    record.oom_kills.items->limit_bytes = record.peak_needed_bytes = 300 * MIB;
    ASSERT_JUDGED(record, "oom_limit", "too_small", 450 * MIB);

    record.oom_kills.items->limit_bytes = 400 * MIB;
    ASSERT_JUDGED(record, "oom_limit", "too_small", 600 * MIB);
    ck_assert_int_eq(advice_for(&record, false).basis, BASIS_LIMIT_KILL);
}

TEST(a_node_kill_asks_for_more_only_above_the_request)
{
    AUTO_RECORD struct record record = sample_record(10 * GIB, 100 * GIB);
    sample_kill(&record, SCOPE_NODE, UNKNOWN);
    ASSERT_JUDGED(record, "oom_node", "unknown", 100 * GIB);
    record.peak_needed_bytes = 95 * GIB;
    ASSERT_JUDGED(record, "oom_node", "tight", 100 * GIB);
    record.limit_bytes = UNKNOWN;
    record.peak_needed_bytes = 200 * GIB;
    ASSERT_JUDGED(record, "oom_node", "over_request", 240 * GIB);
    record.requested_bytes = UNKNOWN;
    ASSERT_JUDGED(record, "oom_node", "unknown", UNKNOWN);
}

TEST(a_kill_of_unknown_cause_raises_the_request_only_at_the_limit)
{
    AUTO_RECORD struct record record = sample_record(10 * GIB, 100 * GIB);
    sample_kill(&record, SCOPE_UNKNOWN, UNKNOWN);
    ASSERT_JUDGED(record, "oom_unknown", "unknown", 100 * GIB);
    record.peak_needed_bytes = 99 * GIB;
    ASSERT_JUDGED(record, "oom_unknown", "tight", 150 * GIB);
}

TEST(a_low_peak_that_may_mislead_shrinks_nothing)
{
    struct record plain = sample_record(10 * GIB, 100 * GIB), record = plain;
    ASSERT_JUDGED(record, "no_oom", "oversized", 12 * GIB);
    record.state = STATE_RUNNING;
    ASSERT_JUDGED(record, "no_oom", "oversized", 100 * GIB);
    record = plain;
    record.sample_count = 2;
    ASSERT_JUDGED(record, "no_oom", "unknown", 100 * GIB);
    record = plain;
    record.refault_bytes = 300 * GIB;
    ASSERT_JUDGED(record, "no_oom", "ok", 100 * GIB);
    record = plain;
    record.node_count = 2;
    ASSERT_JUDGED(record, "no_oom", "unknown", 100 * GIB);
    ck_assert_int_eq(advice_for(&record, true).request_bytes, 12 * GIB);
    record = plain;
    record_add_gap(&record, record.start_ms, record.start_ms + 6 * MINUTE_MS);
    ASSERT_JUDGED(record, "no_oom", "unknown", 100 * GIB);
    record_free(&record);
}

TEST(a_doubted_peak_is_covered_unless_it_looks_like_a_mapping)
{
    struct record record = sample_record(10 * GIB, 100 * GIB);
    record.peak_doubt = DOUBT_BRIEF_RISE;
    record.peak_doubt_bytes = 60 * GIB;
    ASSERT_JUDGED(record, "no_oom", "ok", 72 * GIB);
    record.peak_doubt = DOUBT_UNOBSERVED;
    record.peak_doubt_bytes = 99 * GIB;
    ASSERT_JUDGED(record, "no_oom", "ok", 100 * GIB);
    record.peak_doubt = DOUBT_BRIEF_MAPPING;
    ASSERT_JUDGED(record, "no_oom", "oversized", 12 * GIB);
}

TEST(a_request_per_cpu_is_round_per_cpu)
{
    struct record record = sample_record(1000 * MIB, 7 * GIB);
    record.request_form = REQUEST_PER_CPU;
    record.request_count = 7;
    ASSERT_JUDGED(record, "no_oom", "oversized", 7 * 180 * MIB);
}

TEST(the_hungriest_node_decides)
{
    struct record low = sample_record(10 * GIB, 100 * GIB),
                  high = sample_record(60 * GIB, 100 * GIB);
    struct advice whole = advice_for(&low, true), node = advice_for(&high, true);
    advice_add_node(&whole, &node);
    ck_assert_int_eq(whole.request_bytes, 72 * GIB);
    ck_assert_int_eq(whole.sizing, SIZING_OK);
    ck_assert_ptr_eq(whole.record, &high);
}

TEST(a_running_job_among_finished_ones_counts_with_its_peak_so_far)
{
    struct record records[] = {sample_record(10 * GIB, 100 * GIB),
                               sample_record(20 * GIB, 100 * GIB)};
    records[1].state = STATE_RUNNING;
    for (size_t first = 0; first < 2; first++) {
        struct advice whole = advice_for(&records[first], false);
        struct advice run = advice_for(&records[1 - first], false);
        advice_add_run(&whole, &run);
        ck_assert_int_eq(whole.request_bytes, 24 * GIB);
    }
}

TEST(any_request_covers_the_peak_and_fits_the_node)
{
    uint64_t seed = 3;
    for (int round = 0; round < 5000; round++) {
        int64_t limit_bytes = test_random(&seed, MIB, INT64_C(1) << test_random(&seed, 21, 39));
        AUTO_RECORD struct record record =
            sample_record(test_random(&seed, 0, limit_bytes), limit_bytes);
        record.request_form = (enum request_form)test_random(&seed, 0, REQUEST_PER_GPU);
        record.request_count = test_random(&seed, 1, 128);
        bool killed = test_random(&seed, 0, 1);
        if (killed)
            sample_kill(&record, SCOPE_JOB, limit_bytes);
        struct advice advice = advice_for(&record, false);
        ck_assert_int_le(advice.request_bytes, record.node_total_bytes);
        ck_assert_int_ge(advice.request_bytes, record.peak_needed_bytes);
        if (!advice.capped)
            ck_assert_int_ge(advice.request_bytes,
                             killed ? limit_bytes * 3 / 2 : record.peak_needed_bytes * 6 / 5);
    }
}
