#include "tests/unit/outcome/job.h"

TEST(a_script_that_was_never_listed_is_known_by_its_parent)
{
    job_begin_unseen();
    end(MAIN, SCRIPT, "python3", 131, STATUS(1));
    end_script(STATUS(3));
    end(OTHER, STEPD, "task_epilog", 1, 0);
    ck_assert_str_eq(decided(), "failed 3 python3 1");
}

TEST(a_script_can_end_before_its_parent_is_listed)
{
    job_begin_with((struct family_rules){.launcher = "slurmstepd"});
    end(MAIN, SCRIPT, "solver", 50, SIGSEGV);
    end_script(0);
    list_in(LAUNCH_SCRIPT, STEPD, 1, 0, "slurmstepd", 10);
    ck_assert_str_eq(decided(), "completed 0 solver 139");
}

TEST(a_death_below_shells_that_were_never_listed_is_placed)
{
    job_begin();
    end(703, 702, "solver", 200, SIGABRT);
    end(702, 701, "bash", 3, 0);
    end(701, SCRIPT, "bash", 3, 0);
    end_script(0);
    ck_assert_str_eq(decided(), "completed 0 solver 134");
}

TEST(only_the_jobs_own_processes_that_got_sigkill_are_its_victims)
{
    job_begin();
    end(703, 702, "solver", 200, SIGKILL);
    end(903, 902, "cron-job", 500, SIGKILL);
    ck_assert(!family_had_victim(job.family, 703));
    end(702, SCRIPT, "bash", 3, SIGTERM);
    end(902, 1, "cron", 3, 0);
    ck_assert(family_had_victim(job.family, 703));
    ck_assert(!family_had_victim(job.family, 702));
    ck_assert(!family_had_victim(job.family, 903));
}

TEST(what_the_jobs_processes_read_is_added_up)
{
    const int32_t pids[][2] = {{703, 702}, {702, SCRIPT}, {903, 902}, {SCRIPT, STEPD}};
    job_begin();
    for (size_t i = 0; i < COUNT_OF(pids); i++) {
        struct process_exit exit = exit_of(pids[i][0], pids[i][1], "reader", 3, 0);
        exit.read_bytes = MIB << i;
        report(exit);
    }
    decided();
    ck_assert_int_eq(job.record.read_bytes, (1 + 2 + 8) * MIB);
}

TEST(the_exits_of_others_are_not_the_jobs)
{
    job_begin();
    end(903, 902, "cron-job", 500, SIGSEGV);
    end(902, 1, "cron", 3, STATUS(1));
    list_in(LAUNCH_ASIDE, 910, 1, 0, "slurmstepd", 10);
    end(911, 910, "login-shell", 500, SIGSEGV);
    end_script(0);
    ck_assert_str_eq(decided(), "completed 0");
}

TEST(a_child_that_reports_just_after_its_parent_is_placed)
{
    job_begin();
    end_script(SIGTERM);
    end(MAIN, SCRIPT, "solver", 200, SIGTERM);
    ck_assert_str_eq(decided(), "interrupted 143 solver 143");
}

TEST(an_orphan_or_a_thread_is_not_taken_for_the_script)
{
    job_begin_unseen();
    list(OTHER, 1, "agent", 2);
    end(OTHER, 1, "agent", 2, 0);
    ck_assert_str_eq(decided(), "unknown -1");

    job_begin_unseen();
    end(SCRIPT + 1, STEPD, "GC Thread#0", 3, 0);
    end_script(STATUS(1));
    ck_assert_str_eq(decided(), "failed 1");

    /* Pids have wrapped, and slurmstepd reaps an orphan. */
    job_begin();
    job.now_ms += HOUR_MS;
    end(SCRIPT - 5, STEPD, "agent", 1, 0);
    end_script(SIGTERM);
    ck_assert_str_eq(decided(), "interrupted 143");
}

TEST(a_process_of_roots_can_become_the_script)
{
    job_begin_with((struct family_rules){0});
    list_in(LAUNCH_SCRIPT, SCRIPT, 77, 0, "condor_starter", 9);
    end(SCRIPT, 77, "solver", 30, STATUS(4));
    ck_assert_str_eq(decided(), "failed 4");
}

TEST(a_prologue_of_roots_does_not_speak_for_a_users_job)
{
    job_begin_with((struct family_rules){0});
    list_in(LAUNCH_SCRIPT, 500, 77, 0, "prologue", 2);
    struct process_exit prologue = exit_of(500, 77, "prologue", 2, 0);
    prologue.uid = 0;
    report(prologue);
    ck_assert_str_eq(decided(), "unknown -1");
    list(SCRIPT, 77, "bash", 3);
    end(SCRIPT, 77, "bash", 3, STATUS(2));
    ck_assert_str_eq(decided(), "failed 2");
}

TEST(a_pid_that_is_used_again_is_another_process)
{
    job_begin();
    list(MAIN, SCRIPT, "solver", 200);
    end(MAIN, SCRIPT, "solver", 200, 0);
    end(MAIN, 902, "stranger", 900, SIGSEGV);
    end_script(0);
    ck_assert_str_eq(decided(), "completed 0");
}

TEST(a_storm_of_forks_takes_no_memory_and_hides_no_death)
{
    job_begin();
    end(702, 701, "solver", 200, SIGBUS);
    for (int32_t pid = 1000; pid < 201000; pid += 2) {
        end(pid + 1, pid, "true", 1, 0);
        end(pid, 701, "sh", 1, 0);
    }
    ck_assert_uint_le(lineage_size(job.lineage), 3);
    end(701, SCRIPT, "bash", 3, 0);
    end_script(0);
    ck_assert_str_eq(decided(), "completed 0 solver 135");
}

TEST(lost_records_leave_no_completion_but_do_not_hide_a_failure)
{
    job_begin();
    lineage_lose(job.lineage);
    end_script(0);
    ck_assert_str_eq(decided(), "unknown 0");

    job_begin();
    lineage_lose(job.lineage);
    end_script(STATUS(1));
    ck_assert_str_eq(decided(), "failed 1");
}

TEST(too_many_unlisted_parents_are_a_loss)
{
    job_begin();
    for (int32_t pid = 1000; pid < 21000; pid += 2)
        end(pid + 1, pid, "true", 1, 0);
    ck_assert_uint_lt(lineage_size(job.lineage), 5000);
    end_script(0);
    ck_assert_str_eq(decided(), "unknown 0");
    lineage_tidy(job.lineage, job.now_ms + HOUR_MS);
    ck_assert_uint_eq(lineage_size(job.lineage), 1);
}

TEST(a_loss_after_a_run_has_ended_is_not_its_own)
{
    job_begin();
    end_script(0);
    family_close(job.family, job.now_ms);
    lineage_lose(job.lineage);
    ck_assert_str_eq(decided(), "completed 0");
}

TEST(records_are_whole_only_from_when_the_queue_was_emptied)
{
    job_begin();
    ck_assert(!lineage_is_whole_since(job.lineage, 100));
    lineage_caught_up(job.lineage, 100);
    lineage_caught_up(job.lineage, 200);
    ck_assert(lineage_is_whole_since(job.lineage, 100));
    ck_assert(!lineage_is_whole_since(job.lineage, 99));
    lineage_lose(job.lineage);
    ck_assert(!lineage_is_whole_since(job.lineage, 300));
}

TEST(what_ends_below_a_shell_in_a_step_without_work_is_not_the_jobs)
{
    job_begin();
    list_in(LAUNCH_ASIDE, 910, 1, OWNER, "bash", 3);
    end(912, 911, "debugger", 500, SIGSEGV);
    end(911, 910, "sh", 1, 0);
    end_script(0);
    ck_assert_str_eq(decided(), "completed 0");
}

TEST(a_pid_that_is_listed_again_later_has_an_exit_of_its_own)
{
    job_begin();
    list(MAIN, SCRIPT, "first", 200);
    end(MAIN, SCRIPT, "first", 200, 0);
    job.now_ms += MINUTE_MS;
    list(MAIN, SCRIPT, "second", 200);
    end(MAIN, 1, "second", 200, SIGSEGV);
    end_script(0);
    ck_assert_str_eq(decided(), "completed 0 second 139");
}

TEST(a_parent_in_another_run_does_not_take_its_childs_exit)
{
    job_begin();
    struct ledger other = {.whole = true};
    struct family *family = family_new(job.lineage, &other, (struct family_rules){0});
    family_sight(family, &(struct sighting){900, LAUNCH_SCRIPT, false, "solver", 1, OWNER, MIB}, 1,
                 job.now_ms);
    list(MAIN, SCRIPT, "solver", 200);
    end(MAIN, 900, "solver", 200, SIGSEGV);
    end_script(0);
    family_free(family);
    ck_assert_str_eq(decided(), "completed 0 solver 139");
}

TEST(an_earlier_piece_of_the_run_brings_its_deaths_and_its_losses)
{
    job_begin();
    end(MAIN, SCRIPT, "solver", 200, SIGSEGV);
    lineage_lose(job.lineage);
    struct ledger earlier = job.ledger;
    job_begin();
    end_script(0);
    ledger_prepend(&job.ledger, &earlier);
    ck_assert_str_eq(decided(), "unknown 0 solver 139");
}
