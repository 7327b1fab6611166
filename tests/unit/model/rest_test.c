/* A job at rest is read less where the kernel reports what it does, and nothing may be lost by it.
 */
#include "tests/unit/model/fake_job.h"
#include "tests/unit/test.h"

static struct fake_job job;

static void rest_with_full_cache(bool reports, int64_t anon_mib, int64_t cap_bytes)
{
    struct fake_kernel kernel = fake_usual_kernel();
    kernel.reports = reports;
    fake_start(&job, kernel);
    job.source.cap_bytes = cap_bytes;
    fake_allocate(&job, anon_mib * MIB);
    fake_write_file(&job, 400 * MIB);
    fake_wait(&job, 30 * SECOND_MS);
}

static int64_t stat_reads_in_a_minute(void)
{
    job.stat_reads = job.listings = 0;
    fake_wait(&job, MINUTE_MS);
    return job.stat_reads;
}

TEST(a_full_cache_that_lies_still_costs_no_more_than_none)
{
    rest_with_full_cache(true, 20, UNKNOWN);
    ck_assert(!sampler_wants_quick_looks(job.sampler, job.now_ms));
    ck_assert_int_eq(stat_reads_in_a_minute(), 6);
    ck_assert_int_eq(job.listings, 2);
    fake_free(&job);
}

TEST(it_is_watched_closely_if_a_hit_would_go_unheard_or_a_kill_is_near)
{
    static const struct {
        bool reports;
        int64_t anon_mib, cap_bytes;
    } cases[] = {{false, 20, UNKNOWN}, {true, 20, 299 * MIB}, {true, 270, UNKNOWN}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rest_with_full_cache(cases[i].reports, cases[i].anon_mib, cases[i].cap_bytes);
        ck_assert(sampler_wants_quick_looks(job.sampler, job.now_ms));
        ck_assert_int_eq(stat_reads_in_a_minute(), 60);
        fake_free(&job);
    }
}

/* The process leaves no mark and the cache fills again before the next tick, so only a quick look
 * can see the hole that the spike made. */
TEST(a_spike_after_a_long_rest_is_seen_in_the_cache_that_it_pushed_out)
{
    for (int64_t rest_ms = 0; rest_ms < 10 * SECOND_MS; rest_ms += 130) {
        rest_with_full_cache(true, 20, UNKNOWN);
        fake_wait(&job, rest_ms);
        fake_spike(&job, 180 * MIB);
        job.peak_rss_bytes = 20 * MIB;
        fake_wait(&job, 100);
        fake_write_file(&job, 400 * MIB);
        ck_assert_int_eq(fake_record(&job)->peak_needed_bytes, 200 * MIB);
        fake_free(&job);
    }
}

TEST(heap_that_takes_the_place_of_cache_is_seen_at_the_next_tick)
{
    for (int64_t rest_ms = 0; rest_ms < 10 * SECOND_MS; rest_ms += 130) {
        rest_with_full_cache(true, 20, UNKNOWN);
        fake_wait(&job, rest_ms);
        fake_allocate(&job, 100 * MIB);
        fake_wait(&job, SECOND_MS);
        ck_assert_int_eq(fake_record(&job)->needed_bytes, 120 * MIB);
        fake_free(&job);
    }
}
