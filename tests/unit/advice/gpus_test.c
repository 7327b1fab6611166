#include "lib/advice/gpus.h"

#include "lib/record/series.h"
#include "tests/unit/records.h"
#include "tests/unit/test.h"

#define CARD_BYTES (100 * GIB)
#define TICK_MS (6 * SECOND_MS) /* a hundredth of the run */

/* From `tick` on it holds `mib`. A list ends with a tick of 100. */
struct change {
    int64_t tick, mib;
};

static struct record run_holding(int64_t peak_bytes, int64_t total_bytes)
{
    struct record record = sample_record(GIB, 4 * GIB);
    struct gpu *gpu = gpu_find_or_add(&record.gpus, "GPU-a");
    gpu->peak_held_bytes = peak_bytes;
    gpu->total_bytes = total_bytes;
    return record;
}

static struct record run_of(const struct change *changes)
{
    struct record record = run_holding(0, CARD_BYTES);
    for (const struct change *change = changes; change->tick < 100; change++)
        series_add(&record.series, SERIES_GPU, "GPU-a",
                   (struct series_point){record.start_ms + change->tick * TICK_MS,
                                         known(change->mib) ? change->mib * MIB : UNKNOWN});
    record.gpus.items->peak_held_bytes = series_peak_bytes(record.series.items);
    return record;
}

static struct gpu_advice advice_of(const struct record *record)
{
    struct gpu_advice advice = {0};
    gpu_advice_add(&advice, record, record);
    return advice;
}

static enum gpu_habit habit_of(const struct change *changes)
{
    AUTO_RECORD struct record record = run_of(changes);
    return advice_of(&record).habit;
}

#define CHANGES(...) ((const struct change[]){__VA_ARGS__, {100, 0}})
#define ASSERT_HABIT(habit, ...) ck_assert_int_eq(habit_of(CHANGES(__VA_ARGS__)), habit)
#define G(gib) (INT64_C(1024) * (gib))

static int64_t card_gb(int64_t peak_bytes, int64_t total_bytes)
{
    AUTO_RECORD struct record record = run_holding(peak_bytes, total_bytes);
    struct gpu_advice advice = advice_of(&record);
    return gpu_advice_card_gb(&advice);
}

TEST(most_of_a_card_is_70_percent_in_a_step_of_40)
{
    ASSERT_HABIT(GPU_HABIT_AT_ONCE, {1, G(70)});
    ASSERT_HABIT(GPU_HABIT_NONE, {1, G(70) - 1});
    ASSERT_HABIT(GPU_HABIT_AT_ONCE, {1, G(50)}, {5, G(90)});
    ASSERT_HABIT(GPU_HABIT_NONE, {1, G(50) + 1}, {5, G(90)});
}

TEST(what_is_taken_at_once_stays_near_the_peak_for_half_the_time)
{
    ASSERT_HABIT(GPU_HABIT_AT_ONCE, {0, G(80)}, {50, G(10)});
    ASSERT_HABIT(GPU_HABIT_NONE, {0, G(80)}, {49, G(10)});
    ASSERT_HABIT(GPU_HABIT_AT_ONCE, {0, G(80)}, {10, G(72)});
    ASSERT_HABIT(GPU_HABIT_NONE, {0, G(80)}, {10, G(72) - 1});
    ASSERT_HABIT(GPU_HABIT_AT_ONCE, {0, G(80)}, {10, 0});
}

TEST(a_rise_that_was_not_seen_was_not_at_once)
{
    ASSERT_HABIT(GPU_HABIT_NONE, {1, G(1)}, {2, UNKNOWN}, {9, G(80)});
    AUTO_RECORD struct record record = run_of(CHANGES({9, G(80)}));
    ck_assert_int_eq(advice_of(&record).habit, GPU_HABIT_AT_ONCE);
    record.seen_from_start = false;
    ck_assert_int_eq(advice_of(&record).habit, GPU_HABIT_NONE);
    record.seen_from_start = true;
    record.gpus.items->total_bytes = UNKNOWN;
    ck_assert_int_eq(advice_of(&record).habit, GPU_HABIT_NONE);
    record.gpus.items->total_bytes = CARD_BYTES;
    record_add_gap(&record, record.start_ms + TICK_MS, record.start_ms + 9 * TICK_MS);
    ck_assert_int_eq(advice_of(&record).habit, GPU_HABIT_NONE);
}

TEST(keeping_takes_three_rises_to_2_gib_that_level_off)
{
    ASSERT_HABIT(GPU_HABIT_KEEPS, {0, G(1)}, {1, G(49)}, {2, G(50)});
    ASSERT_HABIT(GPU_HABIT_NONE, {0, G(1)}, {1, G(49) + 1}, {2, G(50)});
    ASSERT_HABIT(GPU_HABIT_KEEPS, {0, 500}, {1, G(1)}, {2, G(2)});
    ASSERT_HABIT(GPU_HABIT_NONE, {0, 500}, {1, G(1)}, {2, G(2) - 1});
    ASSERT_HABIT(GPU_HABIT_KEEPS, {0, G(1)}, {1, G(20)}, {50, G(50)});
    ASSERT_HABIT(GPU_HABIT_NONE, {0, G(1)}, {1, G(20)}, {51, G(50)});
}

TEST(one_that_keeps_lets_go_only_as_it_ends)
{
#define RISES {0, G(1)}, {1, G(20)}, {2, G(50)}
    ASSERT_HABIT(GPU_HABIT_KEEPS, RISES, {60, G(49)});
    ASSERT_HABIT(GPU_HABIT_NONE, RISES, {60, G(49) - 1});
    ASSERT_HABIT(GPU_HABIT_KEEPS, RISES, {95, G(1)});
    ASSERT_HABIT(GPU_HABIT_NONE, RISES, {94, G(1)});
    ASSERT_HABIT(GPU_HABIT_KEEPS, RISES, {60, 0});
    AUTO_RECORD struct record record = run_of(CHANGES(RISES, {20, UNKNOWN}, {30, G(50)}));
    record.gpus.items->unobserved_ms = 10 * TICK_MS;
    ck_assert_int_eq(advice_of(&record).habit, GPU_HABIT_NONE);
}

TEST(a_card_fits_four_fifths_of_its_size)
{
    ck_assert_int_eq(card_gb(32 * GIB, 80 * GIB), 40);
    ck_assert_int_eq(card_gb(32 * GIB + 1, 80 * GIB), 48);
    ck_assert_int_eq(card_gb(1, 80 * GIB), 8);
    ck_assert_int_eq(card_gb(0, 80 * GIB), UNKNOWN);
    ck_assert_int_eq(card_gb(UNKNOWN, 80 * GIB), UNKNOWN);
    ck_assert_int_eq(card_gb(200 * GIB, 288 * GIB), UNKNOWN);
}

TEST(only_a_smaller_card_is_named)
{
    ck_assert_int_eq(card_gb(32 * GIB, 40 * GIB), UNKNOWN);
    ck_assert_int_eq(card_gb(32 * GIB, 46068 * MIB), 40);
    ck_assert_int_eq(card_gb(GIB, 4864 * MIB), UNKNOWN);
    ck_assert_int_eq(card_gb(32 * GIB, UNKNOWN), 40);
}

TEST(the_fullest_device_of_any_node_sets_the_size_unless_one_has_no_figure)
{
    AUTO_RECORD struct record small = run_holding(GIB, CARD_BYTES),
                              large = run_holding(2 * GIB, CARD_BYTES);
    gpu_find_or_add(&large.gpus, "GPU-b")->peak_held_bytes = 30 * GIB;
    struct gpu_advice advice = advice_of(&small);
    gpu_advice_add(&advice, &large, &small);
    ck_assert_int_eq(gpu_advice_card_gb(&advice), 40);
    ck_assert_uint_eq(advice.gpu_count, 3);
    small.gpus.items->peak_held_bytes = UNKNOWN;
    gpu_advice_add(&advice, &small, &small);
    ck_assert_int_eq(gpu_advice_card_gb(&advice), UNKNOWN);
}

TEST(gaps_of_more_than_a_twentieth_may_hide_a_peak)
{
    AUTO_RECORD struct record record = run_holding(GIB, CARD_BYTES);
    record.gpu_unobserved_ms = 5 * TICK_MS;
    ck_assert(!advice_of(&record).unobserved && !record_gpus_unread(&record));
    record.gpu_unobserved_ms++;
    ck_assert(advice_of(&record).unobserved && record_gpus_unread(&record));
    record.gpu_unobserved_ms = UNKNOWN;
    record.gpus.items->unobserved_ms = 3 * TICK_MS;
    record_add_gap(&record, record.start_ms, record.start_ms + 2 * TICK_MS);
    ck_assert(!advice_of(&record).unobserved);
    record.gaps.items->end_ms++;
    ck_assert(advice_of(&record).unobserved && !record_gpus_unread(&record));
}

TEST(only_a_completed_run_is_free_of_doubt)
{
    for (enum outcome outcome = OUTCOME_UNKNOWN; outcome <= OUTCOME_INTERRUPTED; outcome++) {
        AUTO_RECORD struct record record = run_holding(GIB, CARD_BYTES);
        record.outcome = outcome;
        struct gpu_advice advice = advice_of(&record);
        ck_assert(advice.outcome_unknown == (outcome == OUTCOME_UNKNOWN));
        ck_assert(advice.cut_short == (outcome != OUTCOME_UNKNOWN && outcome != OUTCOME_COMPLETED));
        record.died_exit_code = 1;
        ck_assert(advice_of(&record).cut_short);
        record.state = STATE_RUNNING;
        ck_assert(advice_of(&record).running && !advice_of(&record).cut_short);
    }
}

TEST(more_than_2_gib_beside_the_job_is_not_the_drivers)
{
    AUTO_RECORD struct record record = run_holding(GIB, CARD_BYTES);
    record.gpus.items->peak_used_bytes = 3 * GIB;
    ck_assert_int_eq(advice_of(&record).unexplained_used_bytes, 0);
    record.gpus.items->peak_used_bytes++;
    ck_assert_int_eq(advice_of(&record).unexplained_used_bytes, 3 * GIB + 1);
}

TEST(a_failed_runs_card_is_nearly_full_from_90_percent_whoever_filled_it)
{
    AUTO_RECORD struct record record = run_holding(90 * GIB, CARD_BYTES);
    struct gpu *gpu = record.gpus.items;
    ck_assert_ptr_null(advice_of(&record).full.gpu);
    record.outcome = OUTCOME_FAILED;
    ck_assert_ptr_eq(advice_of(&record).full.gpu, gpu);
    gpu->peak_held_bytes--;
    ck_assert_ptr_null(advice_of(&record).full.gpu);
    gpu->peak_used_bytes = 90 * GIB;
    ck_assert_ptr_eq(advice_of(&record).full.gpu, gpu);
    gpu->total_bytes = UNKNOWN;
    ck_assert_ptr_null(advice_of(&record).full.gpu);
}

TEST(a_full_card_is_no_suspect_when_something_else_ended_the_run)
{
    AUTO_RECORD struct record record = run_holding(99 * GIB, CARD_BYTES);
    record.died_exit_code = 1;
    ck_assert_ptr_nonnull(advice_of(&record).full.gpu);
    record.outcome = OUTCOME_TIMEOUT;
    ck_assert_ptr_null(advice_of(&record).full.gpu);
    record.outcome = OUTCOME_INTERRUPTED;
    record.died_exit_code = 143;
    ck_assert_ptr_null(advice_of(&record).full.gpu);
    record.died_exit_code = 134;
    ck_assert_ptr_nonnull(advice_of(&record).full.gpu);
    record.outcome = OUTCOME_FAILED;
    sample_kill(&record, SCOPE_JOB, 4 * GIB);
    ck_assert_ptr_null(advice_of(&record).full.gpu);
}
