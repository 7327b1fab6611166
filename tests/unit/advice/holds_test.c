/* Each reason not to lower a request, alone, and on both sides of its threshold. */
#include "tests/unit/advice/judged.h"

#define LOWERED_BYTES (15 * GIB)

static struct record plain(void)
{
    return sample_record(10 * GIB, 100 * GIB);
}

#define ASSERT_HELD(record, hold)                                                                  \
    do {                                                                                           \
        struct advice advice = advice_for(&(record));                                              \
        ck_assert_uint_eq(advice.holds, HOLD_BIT(hold));                                           \
        ck_assert_int_eq(holds_first(advice.holds), hold);                                         \
        ck_assert_int_eq(advice.request_bytes, 100 * GIB);                                         \
        ck_assert(advice.sizing != SIZING_OVERSIZED || (hold) == HOLD_RUNNING);                    \
    } while (0)

#define ASSERT_LOWERED(record) ASSERT_JUDGED(record, "no_oom", "oversized", LOWERED_BYTES)

TEST(only_a_run_that_completed_lowers_a_request)
{
    struct record record = plain();
    ASSERT_LOWERED(record);
    record.outcome = OUTCOME_FAILED;
    ASSERT_HELD(record, HOLD_FAILED);
    record.outcome = OUTCOME_TIMEOUT;
    ASSERT_HELD(record, HOLD_TIME_LIMIT);
    record.outcome = OUTCOME_INTERRUPTED;
    ASSERT_HELD(record, HOLD_INTERRUPTED);
    record.outcome = OUTCOME_UNKNOWN;
    ASSERT_HELD(record, HOLD_OUTCOME);
    record.state = STATE_RUNNING;
    ASSERT_HELD(record, HOLD_RUNNING);
}

TEST(a_record_with_no_outcome_has_failed_or_is_unknown)
{
    struct record record = plain();
    record.outcome = OUTCOME_NONE;
    record.exit_code = 0;
    ASSERT_HELD(record, HOLD_OUTCOME);
    record.exit_code = 1;
    ASSERT_HELD(record, HOLD_FAILED);
}

TEST(a_status_of_0_does_not_outweigh_what_ended_the_work)
{
    struct record record = plain();
    record.end_cause = END_TIME_LIMIT;
    ASSERT_HELD(record, HOLD_TIME_LIMIT);
    record.end_cause = END_NODE_DOWN;
    ASSERT_HELD(record, HOLD_NODE_DOWN);
    record.end_cause = END_ADDRESS_LIMIT;
    ASSERT_HELD(record, HOLD_NO_ADDRESSES);
    record = plain();
    TEXT_SET(record.died_command, "solver");
    ASSERT_HELD(record, HOLD_PROGRAM_DIED);
}

TEST(a_hold_does_not_keep_a_request_from_rising)
{
    struct record record = sample_record(95 * GIB, 100 * GIB);
    record.outcome = OUTCOME_FAILED;
    ASSERT_JUDGED(record, "no_oom", "tight", 114 * GIB);
}

TEST(a_hold_with_no_request_to_keep_gives_no_figure)
{
    struct record record = sample_record(10 * GIB, UNKNOWN);
    record.outcome = OUTCOME_FAILED;
    ASSERT_JUDGED(record, "no_oom", "unknown", UNKNOWN);
}

TEST(a_runtime_that_sizes_itself_keeps_its_request)
{
    struct record record = plain();
    TEXT_SET(record.runtime, "jvm");
    ASSERT_HELD(record, HOLD_RUNTIME);
}

TEST(a_request_that_limits_address_space_stays)
{
    struct record record = plain();
    record.address_limit_bytes = 95 * GIB;
    ASSERT_HELD(record, HOLD_ADDRESSES);
    record.address_limit_bytes = 500 * GIB;
    ASSERT_HELD(record, HOLD_ADDRESSES);
    record.address_limit_bytes = 501 * GIB;
    ASSERT_LOWERED(record);
    record.address_limit_bytes = 94 * GIB;
    ASSERT_LOWERED(record);
    record = plain();
    TEXT_SET(record.scheduler, "gridengine");
    ASSERT_HELD(record, HOLD_ADDRESSES);
}

TEST(refaults_hold_from_a_quarter_of_the_room)
{
    struct record record = plain();
    record.peak_total_bytes = 40 * GIB;
    record.refault_bytes = 10 * GIB;
    ASSERT_HELD(record, HOLD_REFAULTS);
    record.refault_bytes--;
    ASSERT_LOWERED(record);
}

TEST(a_stall_holds_from_a_fifth_of_the_run)
{
    struct record record = plain();
    record.stall_ms = 2 * MINUTE_MS;
    ASSERT_HELD(record, HOLD_STALLED);
    record.stall_ms--;
    ASSERT_LOWERED(record);
}

TEST(what_was_not_in_view_holds)
{
    struct record record = plain();
    record.node_count = 2;
    ASSERT_HELD(record, HOLD_OTHER_NODES);
    ck_assert_int_eq(advice_for_node(&record, &record, ALL_NODES).request_bytes, LOWERED_BYTES);
    record = plain();
    record.oom_kill_count = UNKNOWN;
    ASSERT_HELD(record, HOLD_KILLS_UNSEEN);
    record = plain();
    record.sample_count = 2;
    ASSERT_HELD(record, HOLD_BARELY_SEEN);
    record.sample_count = 3;
    ASSERT_LOWERED(record);
}

TEST(a_short_gap_is_covered_by_the_kernels_peak_and_a_long_one_holds)
{
    AUTO_RECORD struct record record = plain();
    record_add_gap(&record, record.start_ms, record.start_ms + MINUTE_MS);
    ASSERT_LOWERED(record);
    record.peak_total_bytes = 30 * GIB;
    ASSERT_JUDGED(record, "no_oom", "oversized", 36 * GIB);
    record.peak_total_source = TOTAL_SAMPLED;
    ASSERT_HELD(record, HOLD_UNOBSERVED);
    record.peak_total_source = TOTAL_KERNEL;
    record.gaps.items->end_ms++;
    ASSERT_HELD(record, HOLD_UNOBSERVED);
}

TEST(a_start_that_was_missed_is_a_short_gap)
{
    struct record record = plain();
    record.seen_from_start = false;
    record.peak_total_bytes = 30 * GIB;
    ASSERT_JUDGED(record, "no_oom", "oversized", 36 * GIB);
    record.peak_total_source = TOTAL_SAMPLED;
    ASSERT_HELD(record, HOLD_UNOBSERVED);
}

TEST(an_end_that_was_missed_holds_however_briefly)
{
    AUTO_RECORD struct record record = plain();
    record.last_sample_ms = record.end_ms - 5 * SECOND_MS;
    ASSERT_LOWERED(record);
    record.last_sample_ms--;
    ASSERT_HELD(record, HOLD_UNOBSERVED);
    record.last_sample_ms = record.end_ms - SECOND_MS;
    record_add_gap(&record, record.last_sample_ms, record.end_ms);
    ASSERT_HELD(record, HOLD_UNOBSERVED);
}

TEST(every_hold_has_its_place_among_those_that_are_told)
{
    for (enum hold hold = 0; hold < HOLD_COUNT; hold++)
        ck_assert_int_eq(holds_first(HOLD_BIT(hold)), hold);
}
