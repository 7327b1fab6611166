/* A job that only wavers gets no quick looks, and no peak may be lost by that. */
#include "tests/unit/model/fake_job.h"
#include "tests/unit/test.h"

static struct fake_job job;

static void start_with_100_mib(void)
{
    fake_start(&job, fake_usual_kernel());
    fake_allocate(&job, 100 * MIB);
    fake_wait(&job, 30 * SECOND_MS);
}

/* Returns how many samples a second it took. */
static int64_t swing(int64_t bytes, int64_t count)
{
    int64_t before = fake_record(&job)->sample_count;
    for (int64_t i = 0; i < count; i++) {
        fake_allocate(&job, bytes);
        fake_wait(&job, 700);
        fake_release(&job, bytes);
        fake_wait(&job, 600);
    }
    return (fake_record(&job)->sample_count - before) * SECOND_MS / (count * 1300);
}

TEST(small_moves_get_quick_looks_until_they_have_led_nowhere)
{
    start_with_100_mib();
    ck_assert_int_ge(swing(MIB, 7), 8);
    swing(MIB, 3);
    ck_assert_int_eq(swing(MIB, 20), 1);
    fake_wait(&job, 15 * SECOND_MS);
    ck_assert_int_ge(swing(MIB, 7), 8);
    fake_free(&job);
}

TEST(large_moves_get_them_for_good_also_after_wavering)
{
    start_with_100_mib();
    swing(MIB, 20);
    swing(5 * MIB, 20);
    ck_assert_int_ge(swing(5 * MIB, 20), 9);
    fake_free(&job);
}

TEST(a_slow_climb_is_not_wavering)
{
    start_with_100_mib();
    for (int second = 0; second < 60; second++) {
        fake_allocate(&job, MIB);
        fake_wait(&job, SECOND_MS);
        ck_assert(sampler_wants_quick_looks(job.sampler, job.now_ms));
    }
    fake_free(&job);
}

TEST(a_spike_of_a_wavering_job_is_found_and_brings_quick_looks_back)
{
    for (int64_t wait_ms = 0; wait_ms < SECOND_MS; wait_ms += 130) {
        start_with_100_mib();
        swing(MIB, 20);
        fake_wait(&job, wait_ms);
        fake_spike(&job, 80 * MIB);
        fake_wait(&job, SECOND_MS);
        ck_assert(sampler_wants_quick_looks(job.sampler, job.now_ms));
        ck_assert_int_eq(fake_record(&job)->peak_needed_bytes, 180 * MIB);
        fake_free(&job);
    }
}

/* No process has a mark of a file in tmpfs, and this one lives between two ticks. */
static void expect_a_brief_file_to_count(void)
{
    swing(MIB, 20);
    fake_wait(&job, SECOND_MS - job.now_ms % SECOND_MS + 250);
    fake_write_shmem(&job, 80 * MIB);
    fake_wait(&job, 400);
    job.parts.shmem_bytes = 0;
    swing(MIB, 20);
    ck_assert_int_eq(fake_record(&job)->peak_needed_bytes, 180 * MIB);
    fake_free(&job);
}

TEST(a_wavering_job_keeps_its_quick_looks_with_no_kernel_peak)
{
    struct fake_kernel kernel = fake_usual_kernel();
    kernel.has_peak = false;
    fake_start(&job, kernel);
    fake_allocate(&job, 100 * MIB);
    expect_a_brief_file_to_count();
}

TEST(a_wavering_job_keeps_its_quick_looks_below_a_kernel_peak_of_former_cache)
{
    start_with_100_mib();
    fake_write_file(&job, 150 * MIB);
    fake_wait(&job, 5 * SECOND_MS);
    fake_delete_files(&job);
    expect_a_brief_file_to_count();
}

TEST(cache_that_stays_earns_a_wavering_job_no_quick_looks)
{
    start_with_100_mib();
    fake_write_file(&job, 150 * MIB);
    swing(2 * MIB, 20);
    ck_assert_int_eq(swing(2 * MIB, 20), 1);
    fake_free(&job);
}
