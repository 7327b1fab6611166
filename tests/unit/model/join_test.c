/* What a sampler keeps through a restart of its owner, and through a step of the clock. */
#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/kernel/page.h"
#include "tests/unit/model/fake_job.h"
#include "tests/unit/test.h"

static struct fake_job job;
static int64_t stall_ms;

static void read_strain(struct source *source, struct strain_counters *counters)
{
    (void)source;
    *counters = (struct strain_counters){stall_ms * 1000, stall_ms, 0};
}

static void start(int64_t anon_mib)
{
    fake_start(&job, fake_usual_kernel());
    job.source.read_strain = read_strain;
    fake_allocate(&job, anon_mib * MIB);
    fake_wait(&job, 10 * SECOND_MS);
}

/* Stops, lets a second pass, and goes on in the same cgroup. */
static void restart(void)
{
    TEXT_SET(sampler_record(job.sampler)->job_id, "7");
    const struct record *stored = fake_record(&job);
    AUTO_JSON json_t *notes = sampler_notes(job.sampler);
    struct sampler *earlier = sampler_restore(stored, notes, &job.node);
    ck_assert_ptr_nonnull(earlier);
    sampler_free(job.sampler);
    job.now_ms += SECOND_MS;
    job.sampler = sampler_new(
        &(struct sampler_setup){&job.source, &job.node, SECOND_MS, 64, false, 0}, job.now_ms);
    ck_assert_int_eq(sampler_look(job.sampler, LOOK_THOROUGH, job.now_ms), 0);
    sampler_join(job.sampler, earlier, true);
}

static void step_clock(int64_t shift_ms)
{
    job.now_ms += shift_ms;
    sampler_shift(job.sampler, shift_ms);
}

/* For 10 s it reads 1 GiB that it had read before, and waits half of the time. */
static const struct record *thrash(void)
{
    fake_write_file(&job, GIB);
    job.parts.refault_pages += GIB / page_sizes().base_bytes;
    stall_ms += 5 * SECOND_MS;
    fake_wait(&job, 10 * SECOND_MS);
    return fake_record(&job);
}

TEST(refaults_are_counted_in_the_machines_own_pages)
{
    page_sizes_assume((struct page_sizes){64 * KIB, 512 * MIB});
    start(100);
    ck_assert_int_eq(thrash()->refault_bytes, GIB);
    fake_free(&job);
}

TEST(a_restart_counts_no_stall_and_no_refault_twice_and_forgets_no_starvation)
{
    start(100);
    thrash();
    restart();
    fake_wait(&job, 10 * SECOND_MS);
    const struct record *record = fake_record(&job);
    ck_assert_int_eq(record->starvation, STARVED_THRASHING);
    ck_assert(record->stall_ms == 5 * SECOND_MS && record->refault_bytes == GIB);
    record = thrash();
    ck_assert(record->stall_ms == 10 * SECOND_MS && record->refault_bytes == 2 * GIB);
    fake_free(&job);
}

TEST(a_restart_keeps_the_peak_and_the_mean)
{
    start(200);
    fake_release(&job, 200 * MIB);
    fake_wait(&job, 10 * SECOND_MS);
    int64_t mean_bytes = fake_record(&job)->mean_needed_bytes;
    restart();
    fake_wait(&job, 20 * SECOND_MS);
    const struct record *record = fake_record(&job);
    ck_assert_int_eq(record->peak_needed_bytes, 200 * MIB);
    ck_assert_int_eq(record->mean_needed_bytes, mean_bytes / 2);
    fake_free(&job);
}

TEST(a_kernel_peak_that_was_watched_is_no_doubt_after_a_restart)
{
    start(50);
    fake_write_file(&job, 200 * MIB);
    fake_wait(&job, 10 * SECOND_MS);
    fake_delete_files(&job);
    fake_wait(&job, 10 * SECOND_MS);
    restart();
    fake_wait(&job, 10 * SECOND_MS);
    ck_assert_int_eq(fake_record(&job)->peak_doubt, DOUBT_NONE);
    fake_free(&job);
}

TEST(a_kill_that_may_have_been_missed_stays_in_doubt_after_a_restart)
{
    start(50);
    job.kills.lost_count++;
    fake_wait(&job, 10 * SECOND_MS);
    sampler_doubt_kills(job.sampler, job.now_ms - MINUTE_MS, job.now_ms);
    job.kills.lost_count = 0;
    restart();
    ck_assert_int_eq(fake_record(&job)->oom_kill_count, UNKNOWN);
    fake_free(&job);
}

TEST(a_step_of_the_clock_neither_lengthens_a_starved_run_nor_ages_a_charge)
{
    start(100);
    thrash();
    step_clock(DAY_MS);
    fake_wait(&job, 10 * SECOND_MS);
    ck_assert_int_eq(fake_record(&job)->starvation, STARVED_THRASHING);
    fake_free(&job);

    start(100);
    job.unlisted_bytes = 50 * MIB;
    fake_wait(&job, SECOND_MS);
    step_clock(DAY_MS);
    fake_wait(&job, 3 * SECOND_MS);
    ck_assert_int_eq(fake_record(&job)->needed_bytes, 100 * MIB);
    fake_wait(&job, 2 * SECOND_MS);
    ck_assert_int_eq(fake_record(&job)->needed_bytes, 150 * MIB);
    fake_free(&job);
}
