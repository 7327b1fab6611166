#include "tests/unit/advice/judged.h"

TEST(sizing_changes_at_the_thresholds)
{
    static const struct {
        int64_t peak_mib;
        const char *sizing;
        int64_t request_mib;
    } cases[] = {{1, "oversized", 50}, {499, "oversized", 750}, {500, "ok", 750},
                 {899, "ok", 1000},    {900, "tight", 1100},    {1001, "over_request", 1300}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct record record = sample_record(cases[i].peak_mib * MIB, 1000 * MIB);
        ASSERT_JUDGED(record, "no_oom", cases[i].sizing, cases[i].request_mib * MIB);
    }
}

TEST(the_thresholds_come_from_the_record)
{
    struct record record = sample_record(70 * GIB, 100 * GIB);
    record.rules = (struct advice_rules){70, 50, 50, true};
    ASSERT_JUDGED(record, "no_oom", "tight", 105 * GIB);
    record.rules = (struct advice_rules){90, 75, 0, true};
    ASSERT_JUDGED(record, "no_oom", "oversized", 100 * GIB);
}

TEST(a_margin_that_the_site_set_is_the_least)
{
    struct record record = sample_record(85 * GIB, 100 * GIB);
    ASSERT_JUDGED(record, "no_oom", "ok", 100 * GIB);
    record.rules.margin_is_set = true;
    ASSERT_JUDGED(record, "no_oom", "ok", 102 * GIB);

    /* An older record does not say that its margin was set. */
    record = sample_record(10 * GIB, 100 * GIB);
    record.rules.margin_percent = 100;
    ASSERT_JUDGED(record, "no_oom", "oversized", 20 * GIB);
    record.rules.margin_percent = 10;
    ASSERT_JUDGED(record, "no_oom", "oversized", 15 * GIB);
}

TEST(a_plain_job_is_still_told_to_ask_for_less)
{
    struct record record = sample_record(150 * MIB, 700 * MIB);
    record.peak_mapped_bytes = record.peak_borrowed_bytes = 15 * MIB;
    ASSERT_JUDGED(record, "no_oom", "oversized", 230 * MIB);
    ck_assert_int_eq(advice_for(&record).retry_bytes, 700 * MIB);
}

TEST(a_retry_is_twice_the_request_while_the_node_has_more)
{
    struct record record = sample_record(60 * GIB, 100 * GIB);
    ck_assert_int_eq(advice_for(&record).retry_bytes, 180 * GIB);
    record.node_total_bytes = 128 * GIB;
    ck_assert_int_eq(advice_for(&record).retry_bytes, 128 * GIB);
    record = sample_record(120 * GIB, 128 * GIB);
    record.node_total_bytes = 128 * GIB;
    ck_assert_int_eq(advice_for(&record).retry_bytes, UNKNOWN);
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
    ASSERT_JUDGED(record, "no_oom", "unknown", 15 * GIB);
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
    ck_assert_int_eq(advice_for(&record).basis, BASIS_NODE_TOO_SMALL);
}

TEST(a_small_step_needs_more_for_itself_and_perhaps_for_the_job)
{
    AUTO_RECORD struct record record = sample_record(104 * MIB, 400 * MIB);
    TEXT_SET(sample_kill(&record, SCOPE_STEP, 100 * MIB)->step, "0");
    ASSERT_JUDGED(record, "oom_limit", "too_small", 400 * MIB);
    ck_assert_int_eq(advice_for(&record).part_request_bytes, 150 * MIB);

    record.oom_kills.items->limit_bytes = record.peak_needed_bytes = 300 * MIB;
    ASSERT_JUDGED(record, "oom_limit", "too_small", 450 * MIB);

    record.oom_kills.items->limit_bytes = 400 * MIB;
    ASSERT_JUDGED(record, "oom_limit", "too_small", 600 * MIB);
    ck_assert_int_eq(advice_for(&record).basis, BASIS_LIMIT_KILL);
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

TEST(a_kill_that_is_not_listed_may_have_been_the_jobs)
{
    AUTO_RECORD struct record record = sample_record(200 * MIB, 400 * MIB);
    TEXT_SET(sample_kill(&record, SCOPE_STEP, 100 * MIB)->step, "0");
    record.oom_kill_count = 17;
    ASSERT_JUDGED(record, "oom_limit", "too_small", 400 * MIB);
    record.peak_needed_bytes = 390 * MIB;
    ASSERT_JUDGED(record, "oom_limit", "too_small", 600 * MIB);
}

TEST(the_batch_step_is_the_job_whatever_its_limit)
{
    AUTO_RECORD struct record record = sample_record(100 * MIB, 400 * MIB);
    TEXT_SET(sample_kill(&record, SCOPE_STEP, 100 * MIB)->step, "batch");
    ASSERT_JUDGED(record, "oom_limit", "too_small", 600 * MIB);
}

TEST(a_kill_at_a_limit_that_was_never_read_suggests_nothing)
{
    /* The victim may have been one rank of many, so any figure could be less than the job had. */
    AUTO_RECORD struct record record = sample_record(GIB, 100 * GIB);
    record.requested_bytes = record.limit_bytes = UNKNOWN;
    struct oom_kill *kill = sample_kill(&record, SCOPE_JOB, UNKNOWN);
    kill->rss_bytes = GIB;
    ASSERT_JUDGED(record, "oom_limit", "too_small", UNKNOWN);
    kill->scope = SCOPE_STEP;
    ASSERT_JUDGED(record, "oom_limit", "too_small", UNKNOWN);
    struct record starved = record;
    starved.starvation = STARVED_THRASHING;
    ck_assert_int_eq(advice_for(&starved).basis, BASIS_STARVED);
    record.requested_bytes = 100 * GIB;
    ASSERT_JUDGED(record, "oom_limit", "too_small", 150 * GIB);
}

TEST(an_inner_limit_is_raised_and_the_job_only_to_make_room)
{
    AUTO_RECORD struct record record = sample_record(10 * GIB, 100 * GIB);
    struct oom_kill *kill = sample_kill(&record, SCOPE_INNER, 8 * GIB);
    ASSERT_JUDGED(record, "oom_limit", "too_small", 100 * GIB);
    ck_assert_int_eq(advice_for(&record).part_request_bytes, 12 * GIB);
    kill->limit_bytes = UNKNOWN;
    ASSERT_JUDGED(record, "oom_limit", "too_small", 100 * GIB);
    kill->limit_bytes = record.peak_needed_bytes = 80 * GIB;
    ASSERT_JUDGED(record, "oom_limit", "too_small", 120 * GIB);
    /* The rest of the job needs its room too. */
    record.peak_needed_bytes = 85 * GIB;
    ASSERT_JUDGED(record, "oom_limit", "too_small", 125 * GIB);
}

TEST(a_numa_kill_keeps_the_request_and_yields_to_a_limit_kill)
{
    AUTO_RECORD struct record record = sample_record(95 * GIB, 100 * GIB);
    sample_kill(&record, SCOPE_NUMA, UNKNOWN);
    sample_kill(&record, SCOPE_NODE, UNKNOWN);
    ASSERT_JUDGED(record, "oom_numa", "tight", 100 * GIB);
    sample_kill(&record, SCOPE_JOB, 100 * GIB);
    ASSERT_JUDGED(record, "oom_limit", "too_small", 150 * GIB);
}

TEST(a_kill_with_no_sample_is_sized_from_its_limit)
{
    AUTO_RECORD struct record record = sample_record(UNKNOWN, UNKNOWN);
    struct oom_kill *kill = sample_kill(&record, SCOPE_JOB, 10 * GIB);
    ASSERT_JUDGED(record, "oom_limit", "too_small", 15 * GIB);
    kill->scope = SCOPE_NODE;
    record.requested_bytes = 20 * GIB;
    ASSERT_JUDGED(record, "oom_node", "unknown", 20 * GIB);
}

TEST(a_scheduler_that_polls_is_given_the_resident_sets_added_up)
{
    AUTO_RECORD struct record record = sample_record(80 * MIB, 300 * MIB);
    record.limit_bytes = UNKNOWN;
    for (int64_t pid = 1; pid <= 8; pid++)
        process_list_offer(&record.processes, 10, &(struct process){pid, "worker", 80 * MIB});
    record.end_cause = END_MEMORY_POLLING;
    ASSERT_JUDGED(record, "oom_limit", "too_small", 770 * MIB);

    /* Nor does the run that follows come down to where it was killed. */
    record.end_cause = END_CAUSE_UNKNOWN;
    record.requested_bytes = 4 * GIB;
    ASSERT_JUDGED(record, "no_oom", "oversized", 770 * MIB);
    record.limit_bytes = 4 * GIB;
    ASSERT_JUDGED(record, "no_oom", "oversized", 120 * MIB);
}

TEST(a_schedulers_own_kill_is_one_at_the_limit)
{
    AUTO_RECORD struct record record = sample_record(GIB, 2 * GIB);
    sample_kill(&record, SCOPE_UNKNOWN, UNKNOWN)->source = KILL_FROM_SCHEDULER;
    ASSERT_JUDGED(record, "oom_limit", "too_small", 3 * GIB);
}

TEST(a_starved_job_asks_for_twice_as_much)
{
    struct record record = sample_record(2 * GIB, 16 * GIB);
    record.outcome = OUTCOME_TIMEOUT;
    record.starvation = STARVED_THRASHING;
    ASSERT_JUDGED(record, "no_oom", "starved", 32 * GIB);
    record.node_total_bytes = 16 * GIB + MIB;
    ASSERT_JUDGED(record, "no_oom", "starved", UNKNOWN);
    record.starvation = STARVED_NOT;
    ASSERT_JUDGED(record, "no_oom", "unknown", 16 * GIB);

    record = sample_record(110 * MIB, 100 * MIB);
    record.limit_bytes = 150 * MIB;
    record.starvation = STARVED_THROTTLED;
    ASSERT_JUDGED(record, "no_oom", "starved", 200 * MIB);
}

TEST(a_job_that_heads_for_its_limit_asks_for_more)
{
    struct record record = sample_record(300 * MIB, 1000 * MIB);
    record.state = STATE_RUNNING;
    record.time_to_limit_ms = 7 * DAY_MS;
    ASSERT_JUDGED(record, "no_oom", "tight", 1500 * MIB);
    record.time_to_limit_ms++;
    ASSERT_JUDGED(record, "no_oom", "oversized", 1000 * MIB);
    record.time_to_limit_ms = HOUR_MS;
    record.planned_end_ms = record.last_sample_ms + HOUR_MS;
    ASSERT_JUDGED(record, "no_oom", "tight", 1500 * MIB);
    record.planned_end_ms--;
    ASSERT_JUDGED(record, "no_oom", "oversized", 1000 * MIB);
}

TEST(mapped_files_get_room_up_to_the_request_and_borrowed_ones_beyond_it)
{
    struct record record = sample_record(10 * GIB, 100 * GIB);
    record.peak_mapped_bytes = 30 * GIB;
    ASSERT_JUDGED(record, "no_oom", "oversized", 48 * GIB);
    record.peak_mapped_bytes = 95 * GIB;
    ASSERT_JUDGED(record, "no_oom", "ok", 100 * GIB);
    record.peak_mapped_bytes = 0;
    record.peak_borrowed_bytes = 90 * GIB;
    ASSERT_JUDGED(record, "no_oom", "ok", 100 * GIB);
    record.peak_borrowed_bytes = 100 * GIB;
    ASSERT_JUDGED(record, "no_oom", "ok", 132 * GIB);
}

TEST(processes_that_could_peak_together_get_room_to)
{
    struct record record = sample_record(120 * MIB, 1000 * MIB);
    record.peak_overlap_bytes = 250 * MIB;
    ASSERT_JUDGED(record, "no_oom", "oversized", 300 * MIB);
    record.requested_bytes = record.limit_bytes = 200 * MIB;
    ASSERT_JUDGED(record, "no_oom", "ok", 300 * MIB);
}

TEST(a_heap_that_was_set_is_covered)
{
    struct record record = sample_record(200 * MIB, 2 * GIB);
    TEXT_SET(record.runtime, "jvm");
    record.runtime_heap_bytes = 400 * MIB;
    ASSERT_JUDGED(record, "no_oom", "oversized", 610 * MIB);
    record.runtime_heap_bytes = 2 * GIB;
    ASSERT_JUDGED(record, "no_oom", "ok", 2800 * MIB);
}

TEST(a_doubted_peak_is_covered_and_a_mapping_only_once)
{
    struct record record = sample_record(10 * GIB, 100 * GIB);
    record.peak_doubt = DOUBT_BRIEF_RISE;
    record.peak_doubt_bytes = 60 * GIB;
    ASSERT_JUDGED(record, "no_oom", "ok", 72 * GIB);
    record.peak_doubt = DOUBT_UNOBSERVED;
    record.peak_doubt_bytes = 99 * GIB;
    ASSERT_JUDGED(record, "no_oom", "ok", 100 * GIB);
    record.peak_doubt = DOUBT_BRIEF_MAPPING;
    record.peak_doubt_bytes = 60 * GIB;
    ASSERT_JUDGED(record, "no_oom", "ok", 72 * GIB);
    record.peak_mapped_bytes = 50 * GIB;
    ASSERT_JUDGED(record, "no_oom", "ok", 72 * GIB);
}

TEST(a_request_per_cpu_is_round_per_cpu)
{
    struct record record = sample_record(1000 * MIB, 7 * GIB);
    record.request_form = REQUEST_PER_CPU;
    record.request_count = 7;
    ASSERT_JUDGED(record, "no_oom", "oversized", 7 * 220 * MIB);
}

TEST(the_hungriest_node_decides)
{
    struct record low = sample_record(10 * GIB, 100 * GIB),
                  high = sample_record(60 * GIB, 100 * GIB);
    struct advice whole = advice_for_node(&low, &low, ALL_NODES),
                  node = advice_for_node(&high, &low, ALL_NODES);
    advice_add_node(&whole, &node);
    ck_assert_int_eq(whole.request_bytes, 90 * GIB);
    ck_assert_int_eq(whole.sizing, SIZING_OK);
    ck_assert_ptr_eq(whole.record, &high);
}

TEST(with_a_request_per_cpu_the_hungriest_cpu_decides)
{
    struct record wide = sample_record(40 * GIB, 160 * GIB),
                  narrow = sample_record(10 * GIB, 20 * GIB);
    wide.request_form = narrow.request_form = REQUEST_PER_CPU;
    wide.request_count = 16;
    narrow.request_count = 2;
    struct advice whole = advice_for_node(&wide, &wide, ALL_NODES);
    struct advice node = advice_for_node(&narrow, &wide, ALL_NODES);
    struct advice reversed = node;
    advice_add_node(&reversed, &whole);
    advice_add_node(&whole, &node);
    ck_assert(whole.record == &narrow && reversed.record == &narrow);
}

TEST(one_node_in_doubt_keeps_the_whole_from_being_oversized)
{
    struct record seen = sample_record(10 * GIB, 100 * GIB), others[] = {seen, seen};
    others[0].sample_count = 1;
    others[1].peak_needed_bytes = UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        struct advice whole = advice_for_node(&seen, &seen, ALL_NODES);
        struct advice node = advice_for_node(&others[i], &seen, ALL_NODES);
        advice_add_node(&whole, &node);
        ck_assert_int_eq(whole.sizing, SIZING_UNKNOWN);
        ck_assert_int_eq(whole.request_bytes, 100 * GIB);
    }
}

TEST(a_node_that_does_not_decide_still_gives_its_holds)
{
    struct record low = sample_record(10 * GIB, 20 * GIB),
                  high = sample_record(60 * GIB, 200 * GIB);
    low.sample_count = 1;
    struct advice whole = advice_for_node(&high, &high, ALL_NODES);
    struct advice node = advice_for_node(&low, &high, ALL_NODES);
    advice_add_node(&whole, &node);
    ck_assert_int_eq(whole.request_bytes, 200 * GIB);
}

TEST(a_node_that_was_killed_unseen_had_the_request_of_the_others)
{
    AUTO_RECORD struct record unseen = sample_record(GIB, 100 * GIB);
    struct record seen = sample_record(10 * GIB, 100 * GIB);
    unseen.requested_bytes = unseen.limit_bytes = unseen.peak_needed_bytes = UNKNOWN;
    sample_kill(&unseen, SCOPE_JOB, UNKNOWN);
    const struct advice nodes[] = {advice_for_node(&unseen, &seen, ALL_NODES),
                                   advice_for_node(&seen, &seen, ALL_NODES)};
    for (size_t first = 0; first < COUNT_OF(nodes); first++) {
        struct advice whole = nodes[first];
        advice_add_node(&whole, &nodes[1 - first]);
        ck_assert_int_eq(whole.request_bytes, 150 * GIB);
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
        struct advice advice = advice_for(&record);
        ck_assert_int_le(advice.request_bytes, record.node_total_bytes);
        ck_assert_int_ge(advice.request_bytes, record.peak_needed_bytes);
        if (!advice.capped)
            ck_assert_int_ge(advice.request_bytes,
                             killed ? limit_bytes * 3 / 2
                                    : min_of(record.peak_needed_bytes * 3 / 2, limit_bytes));
    }
}
