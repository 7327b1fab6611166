#include <string.h>

#include "lib/base/cleanup.h"
#include "lib/sched/scheduler.h"
#include "lib/sched/variables.h"
#include "tests/unit/test.h"

static struct hook_facts facts;
static char environment[1024];

static const char *variable(const char *name)
{
    return variables_find(environment, sizeof environment - 1, name);
}

/* "SCHEDULER ID ALIAS EXIT", or "". Commas separate the variables, and the arguments. */
static const char *hook(const char *name, const char *variables, const char *arguments,
                        const char *ad_text)
{
    static char text[4 * ID_SIZE];
    strncpy(environment, variables, sizeof environment - 1);
    for (char *rest = environment; rest;)
        strsep(&rest, ",");
    AUTO_FREE char *copy = arguments ? strdup(arguments) : NULL;
    char *words[16] = {NULL}, *rest = copy;
    for (size_t i = 0; rest; i++)
        words[i] = strsep(&rest, ",");
    AUTO_JSON json_t *ad = ad_text ? json_object() : NULL;
    if (ad_text)
        variables_from_ad(ad_text, scheduler_find("htcondor")->ad_keys, ad);

    const struct scheduler *scheduler =
        scheduler_read_hook(name, &(struct hook_input){variable, words, ad}, &facts);
    if (!scheduler)
        return "";
    snprintf(text, sizeof text, "%s %s %s %d", scheduler->name, facts.job_id,
             *facts.alias ? facts.alias : "-", (int)facts.exit_code);
    return text;
}

TEST(an_environment_alone_names_the_scheduler_and_the_job)
{
    static const char *const cases[][2] = {
        {"SLURM_JOB_ID=7,SLURM_JOB_EXIT_CODE=768", "slurm 7 - 3"},
        {"SLURM_JOB_ID=7,SLURM_JOB_EXIT_CODE=253", "slurm 7 - -1"},
        {"SLURM_JOB_ID=7,SLURM_JOB_SLUID=s5K1KKYAYG5D00,SLURM_JOB_EXIT_CODE=9",
         "slurm 7 s5K1KKYAYG5D00 137"},
        {"PBS_JOBID=7,SLURM_JOB_ID=7", "slurm 7 - -1"},
        {"LSB_JOBID=42,LSB_JOBINDEX=0,LSB_JOBEXIT_STAT=256", "lsf 42 - 1"},
        {"LSB_JOBID=42,LSB_JOBINDEX=2", "lsf 42[2] - -1"},
        {"PBS_JOBID=12[3].srv", "pbs 12[3].srv 12[3] -1"},
        {"PBS_JOBID=12.srv,PBS_VERSION=TORQUE-6.1.3", "torque 12.srv 12 -1"},
        {"JOB_ID=77,SGE_TASK_ID=3", "gridengine 77.3 - -1"},
        {"JOB_ID=77,SGE_TASK_ID=undefined", "gridengine 77 77.1 -1"},
        {"FLUX_JOB_ID=ƒuZZybuNNy", "flux fuZZybuNNy ƒuZZybuNNy -1"},
        {"FLUX_JOB_ID=6731191091817518", "flux fuZZybuNNy ƒuZZybuNNy -1"},
        {"FLUX_JOB_ID=18446744073709551615", "flux fjpXCZedGfVQ ƒjpXCZedGfVQ -1"},
        {"OAR_JOB_ID=58", "oar 58 - -1"},
        {"", ""},
        {"JOB_ID=77", ""},
        {"SLURM_JOB_ID=../7,LSB_JOBID=,PBS_JOBID=12./../x,OAR_JOB_ID=-1,FLUX_JOB_ID=f", ""},
        {"FLUX_JOB_ID=18446744073709551616", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_str_eq(hook(NULL, cases[i][0], NULL, NULL), cases[i][1]);
}

TEST(a_named_scheduler_is_the_only_one_asked)
{
    ck_assert_str_eq(hook("lsf", "SLURM_JOB_ID=7,LSB_JOBID=8", NULL, NULL), "lsf 8 - -1");
    ck_assert_str_eq(hook("lsf", "SLURM_JOB_ID=7", NULL, NULL), "");
}

TEST(hooks_tell_the_owner_and_the_output)
{
    hook("slurm", "SLURM_JOB_ID=7,SLURM_JOB_UID=1001,SLURM_JOB_STDOUT=/home/a/out", NULL, NULL);
    ck_assert_int_eq(facts.uid, 1001);
    ck_assert_str_eq(facts.output_path, "/home/a/out");
    hook("flux", "FLUX_JOB_ID=f2,FLUX_JOB_USERID=1002", NULL, NULL);
    ck_assert_int_eq(facts.uid, 1002);
    hook("lsf", "LSB_JOBID=7,LSB_OUTPUTFILE=/dev/null,LSB_MCPU_HOSTS=a 4 b 4 c 1", NULL, NULL);
    ck_assert_str_eq(facts.output_path, "");
    ck_assert_int_eq(facts.node_count, 3);
    hook("gridengine", "JOB_ID=7,SGE_ROOT=/opt,SGE_STDOUT_PATH=/home/a/fit.o7", NULL, NULL);
    ck_assert_str_eq(facts.output_path, "/home/a/fit.o7");
}

TEST(an_error_file_comes_before_the_output)
{
    static const struct {
        const char *scheduler, *variables, *ad, *path;
    } cases[] = {
        {"slurm", "SLURM_JOB_ID=7,SLURM_JOB_STDOUT=/o,SLURM_JOB_STDERR=%j.err", NULL, "%j.err"},
        {"slurm", "SLURM_JOB_ID=7,SLURM_JOB_STDOUT=/o,SLURM_JOB_STDERR=", NULL, "/o"},
        {"lsf", "LSB_JOBID=7,LSB_OUTPUTFILE=/o,LSB_ERRORFILE=/e", NULL, "/e"},
        {"lsf", "LSB_JOBID=7,LSB_OUTPUTFILE=/o,LSB_ERRORFILE=relative", NULL, ""},
        {"lsf", "LSB_JOBID=7,LSB_OUTPUTFILE=/o,LSB_ERRORFILE=/dev/null", NULL, "/o"},
        {"gridengine", "JOB_ID=7,SGE_ROOT=/opt,SGE_STDOUT_PATH=/o,SGE_STDERR_PATH=/e", NULL, "/e"},
        {"htcondor", "", "ClusterId = 1\nProcId = 0\nOut = \"/o\"\nErr = \"/e\"\n", "/e"},
        {"htcondor", "", "ClusterId = 1\nProcId = 0\nOut = \"/o\"\nErr = \"/dev/null\"\n", "/o"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        hook(cases[i].scheduler, cases[i].variables, cases[i].ad ? "exit" : NULL, cases[i].ad);
        ck_assert_str_eq(facts.output_path, cases[i].path);
    }
}

TEST(epilogue_arguments_beat_the_environment)
{
    ck_assert_str_eq(
        hook("torque", "PBS_JOBID=1.a", "356.srv,alice,staff,fit,99,mem=1gb,cput=1,q,,271", NULL),
        "torque 356.srv 356 143");
    ck_assert_str_eq(facts.user, "alice");
    ck_assert_str_eq(hook("pbs", "", "12.srv,alice,,,,,,,,-3", NULL), "pbs 12.srv 12 -1");
    ck_assert_str_eq(hook("pbs", "", "12.srv", NULL), "pbs 12.srv 12 -1");
    ck_assert_str_eq(hook("oar", "OAR_JOB_ID=1", "58,bob,/var/lib/oar/58", NULL), "oar 58 - -1");
    ck_assert_str_eq(facts.user, "bob");
}

TEST(htcondors_exit_hook_reads_the_ad)
{
    ck_assert_str_eq(hook(NULL, "", "exit",
                          "ClusterId = 12\nProcId = 3\nGlobalJobId = \"ap#12.3#17\"\nExitCode = 4\n"
                          "ExitBySignal = false\nOut = \"_condor_stdout\"\nIwd = \"/x/dir_7\"\n"),
                     "htcondor 12.3 ap#12.3#17 4");
    ck_assert_str_eq(facts.output_path, "/x/dir_7/_condor_stdout");
    ck_assert_int_eq(facts.uid, UNKNOWN);
    ck_assert_str_eq(hook("htcondor", "", "hold",
                          "ClusterId = 12\nProcId = 3\nExitBySignal = TRUE\nExitSignal = 9\n"
                          "Out = \"/a\x1b\"\n"),
                     "htcondor 12.3 - 137");
    ck_assert_str_eq(facts.output_path, "");
    ck_assert_str_eq(hook("htcondor", "", "exit", "Cmd = \"a\"\n"), "");
    ck_assert_str_eq(hook("htcondor", "", "exit", NULL), "");
}

static void assert_ending(int64_t exit_code, enum outcome outcome, enum end_cause end_cause)
{
    ck_assert_int_eq(facts.exit_code, exit_code);
    ck_assert_int_eq(facts.outcome, outcome);
    ck_assert_int_eq(facts.end_cause, end_cause);
}

TEST(a_signal_is_told_from_a_status_that_looks_like_one)
{
    hook("slurm", "SLURM_JOB_ID=7,SLURM_JOB_EXIT_CODE=9", NULL, NULL);
    assert_ending(137, OUTCOME_INTERRUPTED, END_CAUSE_UNKNOWN);
    hook("slurm", "SLURM_JOB_ID=7,SLURM_JOB_EXIT_CODE=1", NULL, NULL);
    assert_ending(UNKNOWN, OUTCOME_INTERRUPTED, END_CAUSE_UNKNOWN);
    hook("slurm", "SLURM_JOB_ID=7,SLURM_JOB_EXIT_CODE=35072", NULL, NULL);
    assert_ending(137, OUTCOME_NONE, END_CAUSE_UNKNOWN);
    hook("pbs", "", "12.srv,alice,,,,,,,,265", NULL);
    assert_ending(137, OUTCOME_INTERRUPTED, END_CAUSE_UNKNOWN);
    hook("torque", "", "12.srv,alice,,,,,,,,137", NULL);
    assert_ending(137, OUTCOME_NONE, END_CAUSE_UNKNOWN);
}

TEST(a_scheduler_can_name_its_reason_for_ending_a_job)
{
    hook("pbs", "", "12.srv,alice,,,,,,,,-26", NULL);
    assert_ending(UNKNOWN, OUTCOME_INTERRUPTED, END_MEMORY_POLLING);
    hook("pbs", "", "12.srv,alice,,,,,,,,-27", NULL);
    assert_ending(UNKNOWN, OUTCOME_INTERRUPTED, END_MEMORY_POLLING);
    hook("pbs", "", "12.srv,alice,,,,,,,,-29", NULL);
    assert_ending(UNKNOWN, OUTCOME_TIMEOUT, END_CAUSE_UNKNOWN);
    hook("pbs", "", "12.srv,alice,,,,,,,,-3", NULL);
    assert_ending(UNKNOWN, OUTCOME_INTERRUPTED, END_CAUSE_UNKNOWN);
    hook("lsf", "LSB_JOBID=7,LSB_JOBEXIT_STAT=33280,LSB_JOBEXIT_INFO=SIGNAL -25 SIG_TERM_MEMLIMIT",
         NULL, NULL);
    assert_ending(130, OUTCOME_INTERRUPTED, END_MEMORY_POLLING);
    hook("lsf", "LSB_JOBID=7,LSB_JOBEXIT_STAT=0,LSB_JOBEXIT_INFO=SIGNAL -16 SIG_TERM_RUNLIMIT",
         NULL, NULL);
    assert_ending(0, OUTCOME_TIMEOUT, END_CAUSE_UNKNOWN);
    hook("htcondor", "", "evict", "ClusterId = 12\nProcId = 3\nExitCode = 0\n");
    assert_ending(0, OUTCOME_INTERRUPTED, END_CAUSE_UNKNOWN);
    hook("htcondor", "", "exit", "ClusterId = 12\nProcId = 3\nExitCode = 0\n");
    assert_ending(0, OUTCOME_NONE, END_CAUSE_UNKNOWN);
}
