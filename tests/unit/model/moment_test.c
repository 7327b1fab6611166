/* Each rule alone of what is said about a kill: its moment, its scope and the peak that it proves.
 */
#include "tests/unit/model/fake_job.h"
#include "tests/unit/test.h"

static struct fake_job job;

static void start(struct fake_kernel kernel, int64_t anon_mib)
{
    fake_start(&job, kernel);
    fake_allocate(&job, anon_mib * MIB);
    fake_wait(&job, 20 * SECOND_MS);
}

static struct fake_kernel v1_kernel(void)
{
    struct fake_kernel kernel = fake_usual_kernel();
    kernel.cgroup_version = 1;
    return kernel;
}

static const struct oom_kill *latest_kill(void)
{
    const struct record *record = fake_record(&job);
    ck_assert_uint_gt(record->oom_kills.count, 0);
    return &record->oom_kills.items[record->oom_kills.count - 1];
}

static const struct oom_kill *log_kill(enum kill_scope scope, int64_t victim_mib, int64_t ago_ms)
{
    struct logged_kill logged = {
        .pid = 7, .rss_bytes = victim_mib * MIB, .anon_bytes = victim_mib * MIB, .at_limit = true};
    struct kill_place place = {scope, {.task = UNKNOWN}, job.now_ms - ago_ms};
    sampler_log_kill(job.sampler, &logged, &place, job.now_ms);
    return latest_kill();
}

static const struct oom_kill *count_kill(void)
{
    job.kills.victims++;
    sampler_look(job.sampler, LOOK_PROCESSES, job.now_ms);
    return latest_kill();
}

TEST(the_samples_describe_a_kill_for_3_s)
{
    for (int64_t ago_ms = 2999; ago_ms <= 3000; ago_ms++) {
        start(fake_usual_kernel(), 100);
        ck_assert_int_eq(log_kill(SCOPE_NODE, 1, ago_ms)->needed_bytes,
                         ago_ms < 3000 ? 100 * MIB : UNKNOWN);
        fake_free(&job);
    }
}

TEST(no_sample_describes_a_kill_in_a_gap)
{
    start(fake_usual_kernel(), 100);
    job.now_ms += MINUTE_MS;
    fake_wait(&job, SECOND_MS);
    ck_assert_int_eq(log_kill(SCOPE_NODE, 1, SECOND_MS)->needed_bytes, UNKNOWN);
    fake_free(&job);
}

TEST(the_highest_sample_describes_a_kill_for_2_s_and_a_tick)
{
    for (int64_t ticks = 3; ticks <= 4; ticks++) {
        struct fake_kernel kernel = fake_usual_kernel();
        kernel.quick_looks = false;
        start(kernel, 100);
        fake_release(&job, 60 * MIB);
        fake_wait(&job, ticks * SECOND_MS);
        ck_assert_int_eq(log_kill(SCOPE_NODE, 1, 0)->needed_bytes, (ticks == 3 ? 100 : 40) * MIB);
        fake_free(&job);
    }
}

TEST(a_kill_has_the_dirty_cache_and_the_other_jobs_of_its_moment)
{
    start(fake_usual_kernel(), 100);
    fake_write_file(&job, 150 * MIB);
    job.parts.dirty_bytes = 120 * MIB;
    fake_wait(&job, SECOND_MS);
    job.node.job_count = 3;
    job.node.needed_bytes = sampler_take_node_share(job.sampler) + 5 * GIB;
    const struct oom_kill *kill = log_kill(SCOPE_NODE, 1, 0);
    ck_assert_int_eq(kill->cache_bytes, 150 * MIB);
    ck_assert_int_eq(kill->dirty_bytes, 120 * MIB);
    ck_assert_int_eq(kill->other_job_count, 2);
    ck_assert_int_eq(kill->other_jobs_needed_bytes, 5 * GIB);
    fake_free(&job);
}

TEST(a_kill_at_the_limit_proves_the_limit_less_the_cache_and_with_the_swap)
{
    struct fake_kernel kernel = fake_usual_kernel();
    kernel.has_peak = false;
    start(kernel, 100);
    fake_write_file(&job, 20 * MIB);
    job.parts.swap_bytes = 5 * MIB;
    fake_wait(&job, SECOND_MS);
    log_kill(SCOPE_JOB, 250, 0);
    const struct record *record = fake_record(&job);
    ck_assert_int_eq(record->peak_needed_bytes, (300 - 20 + 5) * MIB);
    ck_assert_int_eq(record->peak_needed_source, PEAK_OOM_KILL);
    ck_assert_int_eq(record->peak_needed_min_bytes, 250 * MIB);
    fake_free(&job);
}

TEST(a_kill_at_the_cap_on_all_jobs_has_that_limit)
{
    start(fake_usual_kernel(), 100);
    job.source.cap_bytes = 60 * GIB;
    fake_wait(&job, SECOND_MS);
    ck_assert_int_eq(log_kill(SCOPE_NODE, 1, 0)->limit_bytes, 60 * GIB);
    fake_free(&job);
}

TEST(on_v1_a_job_is_killed_for_its_limit_from_nine_tenths_of_it)
{
    for (int64_t anon_mib = 269; anon_mib <= 270; anon_mib++) {
        start(v1_kernel(), anon_mib);
        ck_assert_int_eq(count_kill()->scope, anon_mib < 270 ? SCOPE_NODE : SCOPE_JOB);
        fake_free(&job);
    }
}

TEST(so_is_a_victim_of_that_size_whose_line_names_no_cgroup)
{
    for (int64_t victim_mib = 269; victim_mib <= 270; victim_mib++) {
        start(v1_kernel(), 100);
        ck_assert_int_eq(count_kill()->scope, SCOPE_NODE);
        ck_assert_int_eq(log_kill(SCOPE_UNKNOWN, victim_mib, 0)->scope,
                         victim_mib < 270 ? SCOPE_UNKNOWN : SCOPE_JOB);
        fake_free(&job);
    }
}

TEST(for_3_s_a_further_victim_is_of_the_same_shortage)
{
    for (int64_t after_ms = 2999; after_ms <= 3000; after_ms++) {
        start(fake_usual_kernel(), 100);
        job.kills.job_ooms = 1;
        count_kill();
        fake_wait(&job, after_ms);
        ck_assert_int_eq(count_kill()->scope, after_ms < 3000 ? SCOPE_JOB : SCOPE_NODE);
        fake_free(&job);
    }
}

TEST(a_repeated_line_takes_nothing_back_from_counters_that_count_once)
{
    start(fake_usual_kernel(), 100);
    job.kills = (struct source_kills){.victims = 1, .counts_victims_once = true, .job_ooms = 1};
    count_kill();
    sampler_log_kill(job.sampler, &(struct logged_kill){.repeat = true}, &(struct kill_place){0},
                     job.now_ms);
    ck_assert_int_eq(fake_record(&job)->oom_kill_count, 2);
    fake_free(&job);
}

TEST(on_v1_a_count_is_of_a_logged_kill_only_for_3_s)
{
    for (int64_t after_ms = 2999; after_ms <= 3000; after_ms++) {
        start(v1_kernel(), 100);
        log_kill(SCOPE_JOB, 100, 0);
        fake_wait(&job, after_ms);
        count_kill();
        ck_assert_int_eq(fake_record(&job)->oom_kill_count, after_ms < 3000 ? 1 : 2);
        fake_free(&job);
    }
}
