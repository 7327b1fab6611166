/* Which deaths spoil a script that exits with status 0. */
#include "tests/unit/outcome/job.h"

/* A second process ends beside one of 200 MiB that ends well. */
static const char *beside_large(const char *command, int64_t mib, int status)
{
    job_begin();
    job.now_ms += MINUTE_MS;
    end(MAIN, SCRIPT, "solver", 200, 0);
    end(OTHER, SCRIPT, command, mib, status);
    end_script(0);
    return decided();
}

static const char *then_large_and_stage(int64_t mib, int status)
{
    job.now_ms += MINUTE_MS;
    end(MAIN, SCRIPT, "solver", 200, 0);
    struct process_exit stage = exit_of(OTHER, SCRIPT, "stage2", mib, status);
    stage.start_ms = job.now_ms;
    job.now_ms += MINUTE_MS;
    report(stage);
    end_script(0);
    return decided();
}

static const char *after_large(int64_t mib, int status)
{
    job_begin();
    return then_large_and_stage(mib, status);
}

static const char *alone(const char *command, int64_t mib, int status)
{
    job_begin();
    end(MAIN, SCRIPT, command, mib, status);
    end_script(0);
    return decided();
}

TEST(a_main_program_that_dies_is_named)
{
    ck_assert_str_eq(alone("solver", 200, 0), "completed 0");
    ck_assert_str_eq(alone("solver", 200, SIGKILL), "completed 0 solver 137");
    ck_assert_str_eq(alone("solver", 200, SIGTERM), "completed 0 solver 143");
    ck_assert_str_eq(alone("python3", 9, STATUS(1)), "completed 0 python3 1");
    ck_assert_str_eq(alone("solver", 0, STATUS(127)), "completed 0 solver 127");
}

TEST(a_helper_that_is_stopped_counts_from_half_of_the_largest)
{
    ck_assert_str_eq(beside_large("monitor", 99, SIGTERM), "completed 0");
    ck_assert_str_eq(beside_large("monitor", 99, STATUS(143)), "completed 0");
    ck_assert_str_eq(beside_large("monitor", 100, SIGTERM), "completed 0 monitor 143");
    ck_assert_str_eq(alone("tail", 5, SIGTERM), "completed 0");
    ck_assert_str_eq(alone("perl", 6, SIGTERM), "completed 0 perl 143");
}

TEST(a_failure_counts_from_a_quarter_of_the_largest)
{
    ck_assert_str_eq(beside_large("plot", 49, STATUS(2)), "completed 0");
    ck_assert_str_eq(beside_large("plot", 50, STATUS(2)), "completed 0 plot 2");
}

static const char *wrapped(int64_t mib, int wrapper_status)
{
    enum { WRAPPER = OTHER + 1 };
    job_begin();
    job.now_ms += MINUTE_MS;
    end(MAIN, SCRIPT, "solver", 200, 0);
    end(OTHER, WRAPPER, "stage", mib, 0);
    end(WRAPPER, SCRIPT, "pipeline.sh", 2, wrapper_status);
    end_script(0);
    return decided();
}

TEST(a_wrapper_that_fails_is_as_large_as_what_it_ran)
{
    ck_assert_str_eq(wrapped(50, STATUS(1)), "completed 0 pipeline.sh 1");
    ck_assert_str_eq(wrapped(49, STATUS(1)), "completed 0");
    ck_assert_str_eq(wrapped(200, 0), "completed 0");
    ck_assert_str_eq(wrapped(200, STATUS(128 + SIGPIPE)), "completed 0");
}

TEST(a_crash_or_a_launchers_failure_counts_at_any_size)
{
    ck_assert_str_eq(beside_large("tiny", 1, SIGSEGV | WCOREFLAG), "completed 0 tiny 139");
    ck_assert_str_eq(beside_large("srun", 7, STATUS(1)), "completed 0 srun 1");
}

TEST(a_broken_pipe_and_the_answer_no_spoil_nothing)
{
    ck_assert_str_eq(alone("sort", 500, SIGPIPE), "completed 0");
    ck_assert_str_eq(alone("time", 500, STATUS(141)), "completed 0");
    ck_assert_str_eq(alone("grep", 3, STATUS(1)), "completed 0");
    ck_assert_str_eq(alone("grep", 3, STATUS(2)), "completed 0 grep 2");
}

TEST(a_later_stage_may_die_before_it_has_grown)
{
    ck_assert_str_eq(after_large(5, STATUS(1)), "completed 0");
    ck_assert_str_eq(after_large(6, STATUS(1)), "completed 0 stage2 1");
    ck_assert_str_eq(after_large(31, SIGTERM), "completed 0");
    ck_assert_str_eq(after_large(32, SIGTERM), "completed 0 stage2 143");
}

TEST(a_later_stage_that_cannot_be_started_counts_at_any_size)
{
    ck_assert_str_eq(after_large(1, STATUS(126)), "completed 0 stage2 126");
    ck_assert_str_eq(after_large(1, STATUS(127)), "completed 0 stage2 127");
    ck_assert_str_eq(beside_large("module", 1, STATUS(127)), "completed 0");
}

TEST(a_larger_failure_that_does_not_count_hides_no_later_stage)
{
    job_begin();
    end(OTHER + 1, SCRIPT, "probe", 40, STATUS(1));
    ck_assert_str_eq(then_large_and_stage(10, STATUS(1)), "completed 0 stage2 1");
}

static const char *pool(bool listed, int worker_status, int parent_status)
{
    job_begin();
    if (listed)
        list(MAIN, SCRIPT, "python3", 12);
    for (int32_t pid = MAIN + 1; pid < MAIN + 4; pid++)
        end(pid, MAIN, "python3", 300, worker_status);
    end(MAIN, SCRIPT, "python3", 12, parent_status);
    end_script(0);
    return decided();
}

TEST(a_pool_may_terminate_its_workers_and_is_as_large_as_they_are)
{
    for (int listed = 0; listed < 2; listed++) {
        ck_assert_str_eq(pool(listed, SIGTERM, 0), "completed 0");
        ck_assert_str_eq(pool(listed, SIGKILL, 0), "completed 0 python3 137");
        ck_assert_str_eq(pool(listed, SIGTERM, STATUS(1)), "completed 0 python3 1");
        ck_assert_str_eq(pool(listed, SIGTERM, SIGTERM), "completed 0 python3 143");
    }
}

TEST(a_program_that_timeout_stops_is_no_worker)
{
    job_begin();
    end(OTHER, MAIN, "solver", 200, SIGTERM);
    end(MAIN, SCRIPT, "timeout", 2, STATUS(124));
    end_script(0);
    ck_assert_str_eq(decided(), "completed 0 solver 143");
}

/* A program below a shell below timeout exits 0, beside another of 200 MiB. */
static const char *under_timeout(bool listed, int64_t mib, int timeout_status)
{
    job_begin();
    if (listed) {
        list(MAIN, SCRIPT, "timeout", 2);
        list(MAIN + 1, MAIN, "bash", 3);
    }
    job.now_ms += MINUTE_MS;
    end(OTHER, SCRIPT, "other", 200, 0);
    end(MAIN + 2, MAIN + 1, "solver", mib, 0);
    end(MAIN + 1, MAIN, "bash", 3, 0);
    end(MAIN, SCRIPT, "timeout", 2, timeout_status);
    end_script(0);
    return decided();
}

TEST(a_program_that_catches_the_signal_of_timeout_was_still_stopped)
{
    for (int listed = 0; listed < 2; listed++) {
        ck_assert_str_eq(under_timeout(listed, 100, STATUS(124)), "completed 0 timeout 124");
        ck_assert_str_eq(under_timeout(listed, 99, STATUS(124)), "completed 0");
        ck_assert_str_eq(under_timeout(listed, 100, 0), "completed 0");
    }
}

TEST(a_program_that_the_script_leaves_behind_to_be_killed_has_died)
{
    job_begin();
    list(MAIN, SCRIPT, "solver", 40);
    end_script(0);
    end(MAIN, 1, "solver", 41, SIGKILL);
    ck_assert_str_eq(decided(), "completed 0 solver 137");
}

static const char *forked(const char *command, int64_t mib)
{
    job_begin();
    job.now_ms += MINUTE_MS;
    end(MAIN, SCRIPT, "solver", 20, 0);
    struct process_exit copy = exit_of(OTHER, SCRIPT, command, mib, STATUS(1));
    copy.forked_only = true;
    report(copy);
    end_script(0);
    return decided();
}

TEST(only_a_small_copy_of_its_parent_may_answer_no)
{
    ck_assert_str_eq(forked("bash", 5), "completed 0");
    ck_assert_str_eq(forked("python3", 6), "completed 0 python3 1");
}

TEST(a_launchers_own_helper_is_no_launcher)
{
    job_begin();
    end(MAIN, SCRIPT, "solver", 200, 0);
    struct process_exit helper = exit_of(OTHER, SCRIPT, "srun", 1, STATUS(2));
    helper.forked_only = true;
    report(helper);
    end_script(0);
    ck_assert_str_eq(decided(), "completed 0");
}

TEST(nothing_is_a_later_stage_while_a_far_larger_program_runs)
{
    job_begin();
    end(OTHER + 1, SCRIPT, "prepare", 20, 0);
    list(MAIN, SCRIPT, "solver", 200);
    end(OTHER, SCRIPT, "plot", 10, STATUS(1));
    end_script(0);
    ck_assert_str_eq(decided(), "completed 0");
}

TEST(a_later_stage_counts_below_a_shell_that_was_never_listed)
{
    job_begin();
    end(MAIN, SCRIPT, "solver", 200, 0);
    end(702, 701, "stage2", 10, STATUS(1));
    end(701, SCRIPT, "bash", 3, 0);
    end_script(0);
    ck_assert_str_eq(decided(), "completed 0 stage2 1");
}

TEST(a_program_that_is_stopped_is_no_worker_of_its_grandparent)
{
    job_begin();
    end(703, 702, "python3", 200, SIGTERM);
    end(702, 701, "sh", 1, 0);
    end(701, SCRIPT, "python3", 12, 0);
    end_script(0);
    ck_assert_str_eq(decided(), "completed 0 python3 143");
}
