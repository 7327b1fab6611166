/* What a job is said to have left, and when nothing is said. */
#include "tests/unit/model/fake_job.h"
#include "tests/unit/test.h"

static struct fake_job job;

static void start(int64_t shmem_mib)
{
    fake_start(&job, fake_usual_kernel());
    fake_allocate(&job, 20 * MIB);
    fake_write_shmem(&job, shmem_mib * MIB);
    fake_wait(&job, 10 * SECOND_MS);
}

static void look(void)
{
    ck_assert_int_eq(sampler_look(job.sampler, LOOK_THOROUGH, job.now_ms += 10), 0);
}

static void check_end(bool last_read, int64_t bytes)
{
    ck_assert_int_eq(fake_end(&job, last_read)->left_behind_bytes, bytes);
    fake_free(&job);
}

TEST(files_that_are_there_after_the_last_process_are_left)
{
    start(100);
    ck_assert(!known(fake_record(&job)->left_behind_bytes));
    check_end(true, 100 * MIB);
}

TEST(a_cgroup_that_goes_unread_tells_nothing)
{
    start(100);
    check_end(false, UNKNOWN);
}

TEST(a_pause_between_steps_is_not_the_end)
{
    start(100);
    job.exited = true;
    look();
    job.exited = false;
    look();
    check_end(false, UNKNOWN);
}

static int tidy_and_exit(struct source *source, source_process_list *processes)
{
    (void)source, (void)processes;
    job.parts.shmem_bytes = 0;
    return 0;
}

TEST(files_deleted_just_before_the_listing_are_not_left)
{
    start(100);
    job.source.list_processes = tidy_and_exit;
    check_end(true, 0);
}

static int read_exiting(struct source *source, int64_t pid, struct process_status *status)
{
    (void)source;
    *status = (struct process_status){.pid = pid, .exiting = true};
    return 0;
}

TEST(what_an_exiting_process_has_yet_to_free_is_not_left)
{
    start(100);
    job.source.read_process = read_exiting;
    check_end(true, UNKNOWN);
}

TEST(only_a_zombie_with_no_other_thread_has_freed_its_memory)
{
    static const struct {
        const char *text;
        bool exiting;
    } cases[] = {
        {"Name:\ta\nState:\tR (running)\nUid:\t1\nVmRSS:\t4 kB\nThreads:\t1\n", false},
        {"Name:\ta\nState:\tR (running)\nUid:\t1\nThreads:\t1\n", true},
        {"Name:\ta\nState:\tZ (zombie)\nUid:\t1\nThreads:\t12\n", true},
        {"Name:\ta\nState:\tZ (zombie)\nUid:\t1\nThreads:\t1\n", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct process_status status = {0};
        ck_assert_int_eq(proc_parse_status(cases[i].text, &status), 0);
        ck_assert_int_eq(status.exiting, cases[i].exiting);
    }
}

TEST(statistics_that_lag_behind_a_deletion_are_not_believed)
{
    start(100);
    job.unlisted_bytes = -100 * MIB;
    check_end(true, 0);
}

/* Starts another sampler on the job's cgroup, and returns the one that it had. */
static struct sampler *begin_again(bool from_start)
{
    fake_end(&job, true);
    struct sampler *earlier = job.sampler;
    job.exited = false;
    job.sampler = sampler_new(
        &(struct sampler_setup){&job.source, &job.node, SECOND_MS, 64, from_start, 0}, job.now_ms);
    return earlier;
}

TEST(an_earlier_jobs_files_in_a_slot_are_not_this_ones)
{
    start(100);
    sampler_free(begin_again(true));
    sampler_disown_past(job.sampler);
    look();
    fake_write_shmem(&job, 30 * MIB);
    check_end(true, 30 * MIB);
}

TEST(a_job_that_returns_to_its_cgroup_keeps_its_files)
{
    start(100);
    struct sampler *earlier = begin_again(true);
    sampler_disown_past(job.sampler);
    look();
    sampler_join(job.sampler, earlier, false);
    check_end(true, 100 * MIB);
}

TEST(files_of_an_earlier_cgroup_may_be_there_or_not)
{
    start(100);
    struct sampler *earlier = begin_again(true);
    job.parts.shmem_bytes = 0;
    look();
    sampler_join(job.sampler, earlier, false);
    check_end(true, UNKNOWN);
}
