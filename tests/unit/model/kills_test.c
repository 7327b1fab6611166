#include "tests/unit/model/fake_job.h"
#include "tests/unit/test.h"

static int64_t count;

static void start_at(struct fake_job *job, int cgroup_version, int64_t anon_mib)
{
    struct fake_kernel kernel = fake_usual_kernel();
    kernel.cgroup_version = cgroup_version;
    fake_start(job, kernel);
    fake_allocate(job, anon_mib * MIB);
    fake_wait(job, 20 * SECOND_MS);
}

static void count_kill(struct fake_job *job, int64_t victims)
{
    job->kills.victims += victims;
    fake_release(job, job->parts.anon_bytes);
    ck_assert(sampler_kill_is_waiting(job->sampler));
    sampler_look(job->sampler, LOOK_PROCESSES, job->now_ms += 5);
}

static void log_kill(struct fake_job *job, int64_t pid, bool repeat)
{
    struct logged_kill logged = {.pid = pid,
                                 .rss_bytes = 290 * MIB,
                                 .anon_bytes = 290 * MIB,
                                 .command = "greedy",
                                 .at_limit = true,
                                 .repeat = repeat};
    struct kill_place place = {.scope = SCOPE_JOB, .part.task = UNKNOWN, .time_ms = job->now_ms};
    sampler_log_kill(job->sampler, &logged, &place, job->now_ms);
}

TEST(the_counters_and_the_log_tell_of_one_kill)
{
    struct fake_job job;
    start_at(&job, 2, 100);
    fake_write_shmem(&job, 60 * MIB);
    fake_wait(&job, SECOND_MS);
    fake_allocate(&job, 140 * MIB);
    job.kills.job_ooms = 1;
    count_kill(&job, 1);
    ck_assert_ptr_null(sampler_next_kill(job.sampler, job.now_ms - 500, true, &count));
    log_kill(&job, 7, false);

    const struct oom_kill *kill = sampler_next_kill(job.sampler, job.now_ms - 500, true, &count);
    ck_assert_str_eq(kill->command, "greedy");
    ck_assert_int_eq(kill->limit_bytes, 300 * MIB);
    ck_assert_int_eq(kill->needed_bytes, 300 * MIB);
    ck_assert_int_eq(kill->shmem_bytes, 60 * MIB);
    ck_assert_str_eq(kill->processes.items[1].command, "solver");
    ck_assert_ptr_null(sampler_next_kill(job.sampler, job.now_ms - 500, true, &count));
    ck_assert_int_eq(fake_record(&job)->oom_kill_count, 1);
    ck_assert_int_eq(fake_record(&job)->peak_needed_bytes, 300 * MIB);
    fake_free(&job);
}

TEST(a_group_kill_counts_its_first_victim_once)
{
    struct fake_job job;
    start_at(&job, 2, 290);
    job.kills.job_ooms = 1;
    count_kill(&job, 3);
    log_kill(&job, 7, false);
    log_kill(&job, 7, true);
    log_kill(&job, 8, false);
    const struct record *record = fake_record(&job);
    ck_assert_int_eq(record->oom_kill_count, 2);
    ck_assert_uint_eq(record->oom_kills.count, 2);
    ck_assert_int_eq(record->oom_kills.items[1].pid, 8);
    fake_free(&job);
}

TEST(the_log_alone_tells_of_a_kill_whose_counter_is_gone)
{
    struct fake_job job;
    start_at(&job, 1, 290);
    log_kill(&job, 7, false);
    ck_assert_int_eq(fake_end(&job, true)->oom_kill_count, 1);
    fake_free(&job);
}

TEST(the_counters_alone_say_only_what_they_prove)
{
    const struct {
        int64_t version;
        int64_t anon_mib, cache_mib, job_ooms, step_ooms;
        enum kill_scope scope;
    } cases[] = {
        {2, 100, 0, 1, 0, SCOPE_JOB},
        {2, 100, 0, 0, 1, SCOPE_INNER},
        {2, 295, 0, 0, 0, SCOPE_NODE},
        {1, 295, 0, UNKNOWN, UNKNOWN, SCOPE_JOB},
        {1, 100, 0, UNKNOWN, UNKNOWN, SCOPE_NODE},
        {1, 100, 400, UNKNOWN, UNKNOWN, SCOPE_UNKNOWN},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fake_job job;
        start_at(&job, (int)cases[i].version, cases[i].anon_mib);
        fake_write_file(&job, cases[i].cache_mib * MIB);
        fake_wait(&job, SECOND_MS);
        job.kills.job_ooms = cases[i].job_ooms;
        job.kills.step_ooms = cases[i].step_ooms;
        count_kill(&job, 1);
        const struct oom_kill *kill = sampler_next_kill(job.sampler, job.now_ms, true, &count);
        ck_assert_msg(kill->scope == cases[i].scope, "case %zu has scope %d", i, kill->scope);
        ck_assert_int_eq(kill->pid, UNKNOWN);
        fake_free(&job);
    }
}

TEST(every_kill_is_counted_and_announced_though_the_list_is_capped)
{
    struct fake_job job;
    start_at(&job, 2, 290);
    int announced = 0;
    for (int i = 0; i < 1959; i++) {
        job.kills.job_ooms++;
        count_kill(&job, 1);
        log_kill(&job, 1000 + i, false);
        for (const struct oom_kill *kill;
             (kill = sampler_next_kill(job.sampler, job.now_ms, true, &count));)
            announced += kill->pid == 1000 + i;
    }
    ck_assert_int_eq(announced, 1959);
    ck_assert_int_eq(fake_record(&job)->oom_kill_count, 1959);
    ck_assert_uint_eq(fake_record(&job)->oom_kills.count, RECORD_MAX_KILLS);
    fake_free(&job);
}
