#include "lib/advice/runs.h"
#include "lib/base/cleanup.h"
#include "tests/unit/advice/judged.h"

enum { MOST_RUNS = 128 };

static struct record *records;
static size_t record_count;

/* Adds runs that asked for 1000 GiB on a large node, each after the one before. Returns the last.
 */
static struct record *add_runs(size_t count, int64_t peak_gib, enum outcome outcome)
{
    if (!records)
        records = calloc(MOST_RUNS, sizeof *records);
    ck_assert_ptr_nonnull(records);
    while (count--) {
        struct record *record = &records[record_count++];
        *record = sample_record(peak_gib * GIB, 1000 * GIB);
        record->node_total_bytes = 8000 * GIB;
        record->start_ms += (int64_t)record_count * HOUR_MS;
        record->end_ms = record->last_sample_ms = record->start_ms + 10 * MINUTE_MS;
        record->outcome = outcome;
        record->state = outcome == OUTCOME_NONE ? STATE_RUNNING : STATE_ENDED;
    }
    return &records[record_count - 1];
}

static struct advice advise(void)
{
    AUTO_FREE struct advice *runs = calloc(MOST_RUNS, sizeof *runs);
    ck_assert_ptr_nonnull(runs);
    for (size_t i = 0; i < record_count; i++)
        runs[i] = advice_for(&records[i]);
    return advice_for_runs(runs, record_count);
}

#define ASSERT_ADVISED(gib) ck_assert_int_eq(advise().request_bytes, (gib)*GIB)

TEST(the_margin_shrinks_as_runs_add_up)
{
    static const int64_t steps[][2] = {{1, 150}, {1, 125}, {3, 110}, {5, 105}, {90, 105}};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        add_runs((size_t)steps[i][0], 100, OUTCOME_COMPLETED);
        ASSERT_ADVISED(steps[i][1]);
    }
    ck_assert_int_eq(advise().retry_bytes, 1000 * GIB);
    for (size_t i = 0; i < record_count; i++)
        records[i].rules.margin_is_set = true;
    ASSERT_ADVISED(120);
}

TEST(a_margin_that_the_site_set_later_covers_earlier_runs)
{
    add_runs(10, 100, OUTCOME_COMPLETED);
    add_runs(1, 50, OUTCOME_COMPLETED)->rules.margin_percent = 40;
    ASSERT_ADVISED(140);
}

TEST(the_margin_widens_with_the_spread)
{
    add_runs(24, 50, OUTCOME_COMPLETED);
    add_runs(1, 100, OUTCOME_COMPLETED);
    ASSERT_ADVISED(125);
}

TEST(three_unknown_runs_that_agree_lower_a_request)
{
    add_runs(2, 100, OUTCOME_UNKNOWN);
    ASSERT_ADVISED(1000);
    struct record *third = add_runs(1, 79, OUTCOME_UNKNOWN);
    ASSERT_ADVISED(1000);
    ck_assert_int_eq(advise().sizing, SIZING_UNKNOWN);
    third->peak_needed_bytes = 80 * GIB;
    ASSERT_ADVISED(117);
    ck_assert_int_eq(advise().sizing, SIZING_OVERSIZED);
    third->sample_count = 1;
    ASSERT_ADVISED(1000);
}

TEST(unknown_runs_that_used_up_their_time_lower_nothing)
{
    static const int64_t cases[][2] = {{-20, 1000}, {0, 1000}, {30, 1000}, {40, 117}};
    add_runs(3, 100, OUTCOME_UNKNOWN);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t run = 0; run < record_count; run++)
            records[run].planned_end_ms = records[run].end_ms + cases[i][0] * SECOND_MS;
        ASSERT_ADVISED(cases[i][1]);
    }
}

TEST(unknown_runs_must_agree_with_the_highest)
{
    add_runs(10, 100, OUTCOME_UNKNOWN);
    add_runs(1, 200, OUTCOME_UNKNOWN);
    ASSERT_ADVISED(1000);
}

TEST(runs_that_failed_lower_nothing_however_many_agree)
{
    add_runs(10, 100, OUTCOME_FAILED);
    add_runs(10, 100, OUTCOME_TIMEOUT);
    ASSERT_ADVISED(1000);
}

TEST(a_finished_run_speaks_for_one_that_did_not_go_beyond_it)
{
    add_runs(1, 100, OUTCOME_COMPLETED);
    struct record *failed = add_runs(5, 10, OUTCOME_FAILED);
    ASSERT_ADVISED(150);
    failed->peak_needed_bytes = 120 * GIB;
    ASSERT_ADVISED(180);
    failed->peak_needed_bytes = 130 * GIB;
    ASSERT_ADVISED(1000);
    ck_assert_int_eq(advise().sizing, SIZING_UNKNOWN);
}

TEST(finished_tasks_do_not_speak_for_one_that_ran_much_longer)
{
    add_runs(2, 100, OUTCOME_COMPLETED);
    struct record *task = add_runs(1, 50, OUTCOME_TIMEOUT);
    TEXT_SET(task->array_job_id, "72");
    task->end_ms = task->last_sample_ms = task->start_ms + 12 * MINUTE_MS;
    ASSERT_ADVISED(125);
    task->end_ms = task->last_sample_ms = task->start_ms + 13 * MINUTE_MS;
    ASSERT_ADVISED(1000);
}

TEST(a_few_finished_runs_do_not_speak_for_many_running_ones)
{
    add_runs(2, 100, OUTCOME_COMPLETED);
    add_runs(2, 10, OUTCOME_NONE);
    ASSERT_ADVISED(125);
    add_runs(1, 10, OUTCOME_NONE);
    ASSERT_ADVISED(1000);
}

TEST(a_short_trial_does_not_speak_for_several_long_runs)
{
    add_runs(1, 100, OUTCOME_COMPLETED);
    for (int i = 0; i < 2; i++) {
        struct record *run = add_runs(1, 100, OUTCOME_TIMEOUT);
        run->end_ms = run->last_sample_ms = run->start_ms + 13 * MINUTE_MS;
        ASSERT_ADVISED(i ? 1000 : 150);
    }
}

TEST(one_finished_task_does_not_speak_for_several_that_failed)
{
    add_runs(1, 100, OUTCOME_COMPLETED);
    for (int i = 0; i < 2; i++) {
        struct record *task = add_runs(1, 10, OUTCOME_FAILED);
        TEXT_SET(task->array_job_id, "72");
        ASSERT_ADVISED(i ? 1000 : 150);
    }
}

TEST(growth_towards_a_known_peak_is_no_leak)
{
    add_runs(2, 100, OUTCOME_COMPLETED);
    struct record *running = add_runs(1, 50, OUTCOME_NONE);
    running->time_to_limit_ms = HOUR_MS;
    ASSERT_ADVISED(125);
    running->peak_needed_bytes = 101 * GIB;
    ASSERT_ADVISED(1500);
}

TEST(a_runtime_keeps_its_request_over_any_number_of_runs)
{
    for (int i = 0; i < 10; i++)
        TEXT_SET(add_runs(1, 100, OUTCOME_COMPLETED)->runtime, "jvm");
    ASSERT_ADVISED(1000);
}

TEST(a_kill_above_all_finished_runs_goes_back_to_their_request)
{
    struct record *small = add_runs(1, 20, OUTCOME_COMPLETED);
    struct record *killed = add_runs(1, 30, OUTCOME_FAILED);
    killed->limit_bytes = killed->requested_bytes = 30 * GIB;
    sample_kill(killed, SCOPE_JOB, 30 * GIB);
    ASSERT_ADVISED(1000);

    /* A run that needed more explains the kill, and one that came later has answered it. */
    small->peak_needed_bytes = 40 * GIB;
    ASSERT_ADVISED(60);
    small->peak_needed_bytes = 30 * GIB;
    ASSERT_ADVISED(1000);
    small->peak_needed_bytes = 30 * GIB + 1;
    ASSERT_ADVISED(46);
    killed->oom_kills.items->limit_bytes = 40 * GIB;
    ASSERT_ADVISED(60);
    killed->oom_kills.items->limit_bytes = 30 * GIB;
    small->peak_needed_bytes = 20 * GIB;
    add_runs(1, 20, OUTCOME_COMPLETED);
    ASSERT_ADVISED(45);
    record_free(killed);
}

TEST(finished_runs_do_not_speak_for_one_that_stalled)
{
    add_runs(5, 100, OUTCOME_COMPLETED);
    add_runs(1, 100, OUTCOME_COMPLETED)->stall_ms = 5 * MINUTE_MS;
    ASSERT_ADVISED(1000);
}

TEST(a_larger_run_with_no_request_to_keep_leaves_no_figure)
{
    add_runs(1, 10, OUTCOME_COMPLETED);
    struct record *failed = add_runs(1, 100, OUTCOME_FAILED);
    failed->limit_bytes = failed->requested_bytes = UNKNOWN;
    ck_assert_int_eq(advise().request_bytes, UNKNOWN);
}

TEST(no_run_speaks_for_one_that_was_killed_at_a_limit_that_was_never_read)
{
    struct record *unseen = add_runs(1, 1, OUTCOME_UNKNOWN);
    unseen->requested_bytes = unseen->limit_bytes = unseen->peak_needed_bytes = UNKNOWN;
    sample_kill(unseen, SCOPE_JOB, UNKNOWN);
    add_runs(1, 100, OUTCOME_FAILED);
    ck_assert_int_eq(advise().request_bytes, UNKNOWN);
    add_runs(10, 100, OUTCOME_COMPLETED);
    ck_assert_int_eq(advise().request_bytes, UNKNOWN);
    unseen->peak_needed_bytes = GIB;
    ck_assert_int_eq(advise().request_bytes, UNKNOWN);
    sample_kill(add_runs(1, 1000, OUTCOME_FAILED), SCOPE_JOB, 1000 * GIB);
    ASSERT_ADVISED(1500);
}

TEST(the_request_fits_every_run_in_any_order_and_falls_only_with_proof)
{
    uint64_t seed = 5;
    for (int round = 0; round < 500; round++) {
        int64_t highest_bytes = 0, unknown_count = 0, completed_count = 0;
        record_count = 0;
        for (int64_t count = test_random(&seed, 1, 8); count; count--) {
            enum outcome outcome = (enum outcome)test_random(&seed, 0, OUTCOME_INTERRUPTED);
            highest_bytes = max_of(
                highest_bytes, add_runs(1, test_random(&seed, 1, 999), outcome)->peak_needed_bytes);
            unknown_count += outcome == OUTCOME_UNKNOWN;
            completed_count += outcome == OUTCOME_COMPLETED;
        }
        int64_t request_bytes = advise().request_bytes;
        ck_assert_int_gt(request_bytes, highest_bytes);
        ck_assert(request_bytes >= 1000 * GIB || completed_count || unknown_count >= 3);
        struct record first = records[0];
        records[0] = records[record_count - 1];
        records[record_count - 1] = first;
        ck_assert_int_eq(advise().request_bytes, request_bytes);
    }
}
