#include "tests/unit/outcome/job.h"

static const char *slurm_says(int64_t exit_code, enum outcome outcome)
{
    outcome_take_hook(&job.record,
                      &(struct hook_word){exit_code, outcome, END_CAUSE_UNKNOWN, true});
    return said();
}

static const char *pbs_says(int64_t exit_code)
{
    outcome_take_hook(&job.record, &(struct hook_word){.exit_code = exit_code});
    return said();
}

TEST(what_the_kernel_saw_outranks_a_status_of_0_in_either_order)
{
    job_begin();
    end_script(SIGTERM);
    decided();
    ck_assert_str_eq(pbs_says(0), "interrupted 143");

    job_begin();
    ck_assert_str_eq(pbs_says(0), "completed 0");
    end_script(STATUS(3));
    ck_assert_str_eq(decided(), "failed 3");
}

TEST(without_records_only_slurms_0_is_not_believed)
{
    job_begin();
    ck_assert_str_eq(decided(), "unknown -1");
    ck_assert_str_eq(slurm_says(0, OUTCOME_NONE), "unknown 0");
    ck_assert_str_eq(slurm_says(1, OUTCOME_NONE), "failed 1");
    job_begin();
    ck_assert_str_eq(slurm_says(137, OUTCOME_INTERRUPTED), "interrupted 137");
}

TEST(a_hook_that_knows_of_a_failure_outranks_a_script_that_ended_well)
{
    job_begin();
    end_script(0);
    ck_assert_str_eq(decided(), "completed 0");
    ck_assert_str_eq(slurm_says(0, OUTCOME_NONE), "completed 0");
    ck_assert_str_eq(slurm_says(2, OUTCOME_NONE), "failed 2");
}

static const char *ends_at(int64_t late_ms, int status)
{
    job_begin();
    job.record.planned_end_ms = SAMPLE_START_MS + HOUR_MS;
    job.now_ms = job.record.planned_end_ms + late_ms;
    end_script(status);
    return decided();
}

TEST(the_planned_end_tells_a_timeout_from_a_cancellation)
{
    ck_assert_str_eq(ends_at(-3 * SECOND_MS, SIGTERM), "interrupted 143");
    ck_assert_int_eq(job.record.end_cause, END_CAUSE_UNKNOWN);
    ck_assert_str_eq(ends_at(22 * SECOND_MS, SIGTERM), "timeout 143");
    ck_assert_int_eq(job.record.end_cause, END_TIME_LIMIT);
    ck_assert_str_eq(ends_at(6 * MINUTE_MS, SIGTERM), "interrupted 143");

    job_begin();
    job.record.planned_end_ms = job.record.end_ms;
    ck_assert_str_eq(slurm_says(143, OUTCOME_INTERRUPTED), "timeout 143");
}

TEST(a_script_that_traps_the_signal_at_its_time_limit_did_not_complete)
{
    ck_assert_str_eq(ends_at(22 * SECOND_MS, 0), "timeout 0");
    ck_assert_str_eq(ends_at(-179 * SECOND_MS, 0), "unknown 0");
    ck_assert_str_eq(ends_at(-180 * SECOND_MS, 0), "completed 0");
    ck_assert_str_eq(ends_at(6 * MINUTE_MS, 0), "completed 0");
}

TEST(a_script_that_passes_on_a_sigterm_was_interrupted_and_a_kill_keeps_its_status)
{
    ck_assert_str_eq(ends_at(-HOUR_MS, STATUS(143)), "interrupted 143");
    ck_assert_str_eq(ends_at(-HOUR_MS, STATUS(137)), "failed 137");
    ck_assert_str_eq(slurm_says(UNKNOWN, OUTCOME_NONE), "failed 137");
}

static void run_step(int32_t stepd, int first_status, int second_status)
{
    list_in(LAUNCH_TASK, stepd, 1, 0, "slurmstepd", 10);
    end(stepd + 1, stepd, "rank", 50, first_status);
    end(stepd + 2, stepd, "rank", 50, second_status);
}

TEST(tasks_speak_for_a_job_without_a_script_if_it_ends_with_them)
{
    job_begin_with((struct family_rules){.launcher = "slurmstepd"});
    run_step(700, 0, 0);
    outcome_take_ledger(&job.record, &job.ledger, UNKNOWN);
    ck_assert_str_eq(said(), "unknown -1");
    outcome_take_ledger(&job.record, &job.ledger, job.now_ms + 11 * SECOND_MS);
    ck_assert_str_eq(said(), "unknown -1");
    outcome_take_ledger(&job.record, &job.ledger, job.now_ms + 10 * SECOND_MS);
    ck_assert_str_eq(said(), "completed 0");
}

TEST(the_last_step_decides_and_one_task_can_fail_it)
{
    job_begin_with((struct family_rules){.launcher = "slurmstepd"});
    run_step(700, STATUS(2), 0);
    ck_assert_str_eq(decided(), "failed 2 rank 2");
    outcome_clear(&job.record);
    run_step(800, 0, 0);
    ck_assert_str_eq(decided(), "completed 0 rank 2");
}

TEST(tasks_do_not_speak_for_a_script_whose_end_was_missed)
{
    job_begin();
    run_step(700, 0, 0);
    ck_assert_str_eq(decided(), "unknown -1");
}

static enum end_cause under_address_limit(int64_t limit_bytes, int main_status, int script_status)
{
    job_begin();
    job.record.address_limit_bytes = limit_bytes;
    end(MAIN, SCRIPT, "python3", 60, main_status);
    end_script(script_status);
    decided();
    return job.record.end_cause;
}

TEST(a_failure_under_a_limit_on_address_space_is_put_down_to_it)
{
    ck_assert_int_eq(under_address_limit(300 * MIB, STATUS(1), STATUS(1)), END_ADDRESS_LIMIT);
    ck_assert_int_eq(under_address_limit(300 * MIB, SIGABRT, 0), END_ADDRESS_LIMIT);
    ck_assert_int_eq(under_address_limit(300 * MIB, 0, 0), END_CAUSE_UNKNOWN);
    ck_assert_int_eq(under_address_limit(300 * MIB, SIGKILL, SIGTERM), END_CAUSE_UNKNOWN);
    ck_assert_int_eq(under_address_limit(UNKNOWN, STATUS(1), STATUS(1)), END_CAUSE_UNKNOWN);
    ck_assert_int_eq(under_address_limit(800 * GIB, STATUS(1), STATUS(1)), END_CAUSE_UNKNOWN);
}

static enum end_cause after_rss(int64_t rss_bytes, int64_t for_ms, int64_t limit_bytes, int status)
{
    struct overdraft overdraft = {0};
    job_begin();
    job.record.limit_bytes = limit_bytes;
    job.record.rss_bytes = rss_bytes;
    for (int64_t end_ms = job.now_ms + for_ms; job.now_ms < end_ms; job.now_ms += 10 * SECOND_MS)
        overdraft_note(&overdraft, &job.record, job.now_ms);
    end_script(status);
    decided();
    outcome_take_overdraft(&job.record, &overdraft);
    return job.record.end_cause;
}

TEST(a_sigkill_soon_after_the_sum_of_rss_passes_an_unenforced_request_is_the_schedulers)
{
    ck_assert_int_eq(after_rss(GIB + 1, MINUTE_MS, UNKNOWN, SIGKILL), END_MEMORY_POLLING);
    ck_assert_int_eq(after_rss(GIB, MINUTE_MS, UNKNOWN, SIGKILL), END_CAUSE_UNKNOWN);
    ck_assert_int_eq(after_rss(GIB + 1, HOUR_MS, UNKNOWN, SIGKILL), END_CAUSE_UNKNOWN);
    ck_assert_int_eq(after_rss(GIB + 1, MINUTE_MS, GIB, SIGKILL), END_CAUSE_UNKNOWN);
    ck_assert_int_eq(after_rss(GIB + 1, MINUTE_MS, UNKNOWN, SIGTERM), END_CAUSE_UNKNOWN);
}

TEST(a_failure_after_an_oom_kill_is_not_laid_to_a_limit_on_address_space)
{
    for (int kill_count = 0; kill_count < 2; kill_count++) {
        job_begin();
        job.record.address_limit_bytes = GIB;
        job.record.oom_kill_count = kill_count;
        end_script(STATUS(1));
        decided();
        ck_assert_int_eq(job.record.end_cause, kill_count ? END_CAUSE_UNKNOWN : END_ADDRESS_LIMIT);
    }
}
