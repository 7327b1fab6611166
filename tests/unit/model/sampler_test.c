#include <stdlib.h>

#include "tests/unit/model/fake_job.h"
#include "tests/unit/test.h"

TEST(a_still_week_costs_few_points_and_few_costly_reads)
{
    struct fake_job job;
    fake_start(&job, fake_usual_kernel());
    fake_allocate(&job, 100 * MIB);
    fake_wait(&job, 7 * DAY_MS);
    const struct record *record = fake_record(&job);
    ck_assert_int_eq(record->uid, FAKE_UID);
    ck_assert_int_eq(record_duration_ms(record), 7 * DAY_MS);
    ck_assert_int_le(llabs(record->mean_needed_bytes - 100 * MIB), KIB);
    ck_assert_uint_le(job.curve.count, 3);
    ck_assert_int_le(llabs(job.stat_reads - 7 * DAY_MS / SECOND_MS / 10), 5);
    ck_assert(!sampler_wants_quick_looks(job.sampler, job.now_ms));
    fake_free(&job);
}

TEST(trading_cache_for_heap_at_the_limit_is_moving)
{
    struct fake_job job;
    fake_start(&job, fake_usual_kernel());
    fake_write_file(&job, 400 * MIB);
    fake_wait(&job, 20 * SECOND_MS);
    fake_allocate(&job, 50 * MIB);
    fake_wait(&job, SECOND_MS);
    fake_allocate(&job, 50 * MIB);
    fake_wait(&job, 100);
    ck_assert_int_eq(fake_record(&job)->total_bytes, 300 * MIB);
    ck_assert_int_eq(fake_record(&job)->needed_bytes, 100 * MIB);
    fake_free(&job);
}

static void lock_file(struct fake_job *job, int64_t bytes)
{
    job->parts.cache_bytes -= bytes;
    job->parts.locked_file_bytes += bytes;
    job->parts.pinned_bytes += bytes;
}

TEST(a_file_that_is_read_and_then_locked_leaves_no_peak_of_cache)
{
    struct fake_job job;
    fake_start(&job, fake_usual_kernel());
    fake_write_file(&job, 110 * MIB);
    fake_wait(&job, 20 * SECOND_MS);
    lock_file(&job, 60 * MIB);
    fake_wait(&job, 20 * SECOND_MS);
    lock_file(&job, 40 * MIB);
    fake_wait(&job, 20 * SECOND_MS);
    ck_assert_int_eq(fake_record(&job)->peak_needed_bytes, 100 * MIB);
    ck_assert_int_eq(fake_record(&job)->peak_cache_bytes, 10 * MIB);

    /* The peak of another file stays. */
    fake_write_file(&job, 140 * MIB);
    fake_wait(&job, 20 * SECOND_MS);
    fake_delete_files(&job);
    fake_write_file(&job, 50 * MIB);
    fake_wait(&job, 20 * SECOND_MS);
    lock_file(&job, 50 * MIB);
    fake_wait(&job, 20 * SECOND_MS);
    ck_assert_int_eq(fake_record(&job)->peak_cache_bytes, 150 * MIB);
    fake_free(&job);
}

/* Maps 80 MiB beside `heap_bytes`, frees that heap, and locks the file. */
static void expect_after_locking(int64_t heap_bytes, int64_t needed_mib, int64_t mapped_mib)
{
    struct fake_job job;
    fake_start(&job, fake_usual_kernel());
    fake_allocate(&job, heap_bytes);
    fake_write_file(&job, 80 * MIB);
    job.parts.mapped_bytes = 80 * MIB;
    fake_wait(&job, 20 * SECOND_MS);
    fake_release(&job, heap_bytes);
    fake_wait(&job, 20 * SECOND_MS);
    lock_file(&job, 80 * MIB);
    fake_wait(&job, 20 * SECOND_MS);
    ck_assert_int_eq(fake_record(&job)->peak_needed_bytes, needed_mib * MIB);
    ck_assert_int_eq(fake_record(&job)->peak_mapped_bytes, mapped_mib * MIB);
    fake_free(&job);
}

TEST(a_file_that_is_mapped_and_then_locked_gets_room_once)
{
    expect_after_locking(0, 80, 0);
    expect_after_locking(50 * MIB, 80, 50);
    expect_after_locking(100 * MIB, 100, 80);
}

TEST(a_lock_that_follows_the_mapping_is_seen_before_the_next_full_read)
{
    struct fake_job job;
    fake_start(&job, fake_usual_kernel());
    fake_wait(&job, 21 * SECOND_MS);
    fake_write_file(&job, 80 * MIB);
    job.parts.mapped_bytes = 80 * MIB;
    fake_wait(&job, SECOND_MS);
    lock_file(&job, 80 * MIB);
    fake_wait(&job, 2 * SECOND_MS);
    ck_assert_int_eq(fake_record(&job)->peak_needed_bytes, 80 * MIB);
    fake_free(&job);
}

TEST(a_quick_look_that_sees_the_peak_becomes_a_point)
{
    struct fake_job job;
    fake_start(&job, fake_usual_kernel());
    fake_wait(&job, 20 * SECOND_MS);
    fake_allocate(&job, 50 * MIB);
    fake_wait(&job, 1200);
    fake_allocate(&job, 100 * MIB);
    fake_wait(&job, 100);
    fake_release(&job, 100 * MIB);
    fake_wait(&job, 700);
    const struct point *crest = &job.curve.items[job.curve.count - 2];
    ck_assert_int_eq(crest->needed_bytes, 150 * MIB);
    ck_assert(!crest->inferred);
    ck_assert_int_eq(fake_record(&job)->peak_needed_min_bytes, 150 * MIB);
    fake_free(&job);
}

TEST(steady_growth_gives_the_time_to_the_limit)
{
    struct fake_kernel kernel = fake_usual_kernel();
    kernel.limit_bytes = 10 * GIB;
    struct fake_job job;
    fake_start(&job, kernel);
    fake_allocate(&job, 4 * GIB);
    for (int i = 0; i < 1024; i++) {
        fake_allocate(&job, MIB);
        fake_wait(&job, SECOND_MS);
    }
    const struct record *record = fake_record(&job);
    ck_assert_int_le(llabs(record->growth_bytes_per_min - 60 * MIB), MIB);
    ck_assert_int_le(llabs(record->time_to_limit_ms - 5120 * SECOND_MS), MINUTE_MS);

    fake_wait(&job, 2 * MINUTE_MS);
    ck_assert_int_eq(fake_record(&job)->time_to_limit_ms, UNKNOWN);
    fake_free(&job);
}

TEST(time_that_was_not_observed_is_a_gap)
{
    struct fake_job job;
    fake_start(&job, fake_usual_kernel());
    fake_wait(&job, 10 * SECOND_MS);
    int64_t frozen_ms = job.now_ms;
    job.now_ms += MINUTE_MS - SECOND_MS;
    fake_wait(&job, 10 * SECOND_MS);
    const struct record *record = fake_record(&job);
    ck_assert_uint_eq(record->gaps.count, 1);
    ck_assert_int_eq(record->gaps.items[0].start_ms, frozen_ms);
    ck_assert_int_eq(record->gaps.items[0].end_ms, frozen_ms + MINUTE_MS);
    fake_free(&job);
}

TEST(a_limit_that_was_lowered_still_bounds_the_past_by_its_old_value)
{
    struct fake_job job;
    fake_start(&job, fake_usual_kernel());
    fake_wait(&job, 2 * SECOND_MS);
    job.source.limits.hard_bytes = 100 * MIB;
    fake_wait(&job, 2 * SECOND_MS);
    const struct record *record = fake_end(&job, false);
    ck_assert_int_eq(record->limit_bytes, 100 * MIB);
    ck_assert_int_eq(record->peak_needed_max_bytes, 300 * MIB);
    fake_free(&job);
}

TEST(a_run_in_a_used_cgroup_inherits_neither_peak_nor_refaults_nor_kills)
{
    struct fake_job job;
    fake_start(&job, fake_usual_kernel());
    fake_spike(&job, 290 * MIB);
    job.parts.refault_pages = 100000;
    job.kills.victims = 1;
    job.peak_rss_bytes = 0;
    sampler_free(job.sampler);
    job.sampler = sampler_new(
        &(struct sampler_setup){&job.source, &job.node, SECOND_MS, 64, true, 0}, job.now_ms);
    sampler_disown_past(job.sampler);
    fake_allocate(&job, 50 * MIB);
    fake_wait(&job, 3 * SECOND_MS);
    const struct record *record = fake_record(&job);
    ck_assert_int_eq(record->peak_needed_bytes, 50 * MIB);
    ck_assert_int_eq(record->peak_total_bytes, 50 * MIB);
    ck_assert_int_eq(record->refault_bytes, 0);
    ck_assert_int_eq(record->oom_kill_count, 0);
    fake_free(&job);
}

TEST(a_wait_of_more_than_two_intervals_and_a_second_is_a_gap)
{
    struct fake_job job;
    fake_start(&job, fake_usual_kernel());
    sampler_look(job.sampler, LOOK_TICK, job.now_ms += 3000);
    ck_assert_uint_eq(fake_record(&job)->gaps.count, 0);
    sampler_look(job.sampler, LOOK_TICK, job.now_ms += 3001);
    ck_assert_uint_eq(fake_record(&job)->gaps.count, 1);
    fake_free(&job);
}

/* A file of that size came and went between two looks at a job of 100 MiB. */
static enum peak_doubt doubt_after_file(int64_t file_mib, int64_t wait_ms)
{
    struct fake_job job;
    fake_start(&job, fake_usual_kernel());
    fake_allocate(&job, 100 * MIB);
    fake_wait(&job, 10 * SECOND_MS);
    fake_write_file(&job, file_mib * MIB);
    fake_delete_files(&job);
    sampler_look(job.sampler, LOOK_TICK, job.now_ms + wait_ms);
    enum peak_doubt doubt = fake_record(&job)->peak_doubt;
    fake_free(&job);
    return doubt;
}

TEST(a_doubt_is_told_once_it_is_more_than_a_tenth_above_the_estimate)
{
    ck_assert_int_eq(doubt_after_file(10, SECOND_MS), DOUBT_NONE);
    ck_assert_int_eq(doubt_after_file(11, SECOND_MS), DOUBT_BRIEF_RISE);
}

TEST(a_rise_during_a_gap_is_unobserved)
{
    ck_assert_int_eq(doubt_after_file(100, MINUTE_MS), DOUBT_UNOBSERVED);
}
