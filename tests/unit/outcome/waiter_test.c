/* A job of nothing but small tools is the hardest case: any failure could be its main program's. */
#include "lib/record/warning.h"
#include "tests/unit/outcome/job.h"

enum { SUBSHELL = 700, WAITER = 701 };

static void end_subshell(int64_t mib, int status)
{
    struct process_exit exit = exit_of(SUBSHELL, SCRIPT, "slurm_script", mib, status);
    exit.forked_only = true;
    report(exit);
}

static void begin(bool listed)
{
    job_begin();
    if (listed) {
        list(SUBSHELL, SCRIPT, "slurm_script", 8);
        list(WAITER, SUBSHELL, WAITER_COMMAND, 8);
    }
    end(MAIN, SCRIPT, "sleep", 1, 0);
}

TEST(neither_a_waiter_nor_its_subshell_is_the_main_program)
{
    const int statuses[] = {SIGKILL, SIGTERM, STATUS(5), STATUS(4)};
    for (size_t i = 0; i < 2 * COUNT_OF(statuses); i++) {
        begin(i % 2);
        end(WAITER, SUBSHELL, WAITER_COMMAND, 8, statuses[i / 2]);
        end_subshell(8, statuses[i / 2]);
        end_script(0);
        ck_assert_str_eq(decided(), "completed 0");
    }
}

TEST(a_subshell_that_is_killed_before_its_waiter_is_not_either)
{
    begin(true);
    end_script(0);
    end_subshell(8, SIGKILL);
    end(WAITER, STEPD, WAITER_COMMAND, 8, SIGKILL);
    ck_assert_str_eq(decided(), "completed 0");
}

TEST(a_waiter_hides_no_death_beside_it)
{
    begin(true);
    end(WAITER, SUBSHELL, WAITER_COMMAND, 8, 0);
    end(OTHER, SUBSHELL, "checkpoint", 40, STATUS(2));
    end_subshell(8, STATUS(2));
    end_script(0);
    ck_assert_str_eq(decided(), "completed 0 checkpoint 2");

    begin(true);
    end(WAITER, SUBSHELL, WAITER_COMMAND, 8, SIGKILL);
    end_subshell(500, SIGKILL);
    end_script(0);
    ck_assert_str_eq(decided(), "completed 0 slurm_script 137");
}

TEST(a_script_that_becomes_the_waiter_keeps_its_status)
{
    job_begin();
    end(SCRIPT, STEPD, WAITER_COMMAND, 4, SIGTERM);
    ck_assert_str_eq(decided(), "interrupted 143");
}
