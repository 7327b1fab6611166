#include <string.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/sched/scheduler.h"
#include "lib/sched/variables.h"
#include "tests/unit/test.h"

#define SLURM "slurmstepd.scope/job_815"
#define SLOT "htcondor/condor_execute_slot1_1@wn"
#define LSF "lsf/c/job.42[2].1.2"
#define AD_ID "ClusterId = 12\nProcId = 3\n"
#define START_MS INT64_C(1800000000000)

static struct record record;

/* Makes `record` as the daemon does, from a path, the request that the cgroup implies, and an ad
 * or an environment with a variable on each line. */
static bool describe(const char *path, int64_t implied_bytes, const char *text)
{
    struct job_match match;
    const struct scheduler *scheduler = scheduler_match(path, &match);
    ck_assert_ptr_nonnull(scheduler);
    record_free(&record);
    record_init(&record);
    TEXT_SET(record.scheduler, scheduler->name);
    TEXT_SET(record.job_id, match.job_id);
    TEXT_SET(record.array_job_id, match.array_job_id);
    record_add_alias(&record, match.alias);
    record.requested_bytes = implied_bytes;
    record.start_ms = START_MS;
    record.seen_from_start = true;

    AUTO_JSON json_t *fields = json_object();
    AUTO_FREE char *block = strdup(text);
    for (char *at = block; (at = strchr(at, '\n'));)
        *at++ = '\0';
    variables_from_environ(block, strlen(text), scheduler->environment_keys, fields);
    variables_from_ad(text, scheduler->ad_keys, fields);
    return scheduler->describe(fields, &record);
}

#define assert_advice(bytes, expected)                                                             \
    do {                                                                                           \
        struct label advice = scheduler_format_request(&record, (bytes));                          \
        ck_assert_str_eq(advice.text, (expected));                                                 \
    } while (0)

TEST(slurm_keeps_the_form_of_the_request)
{
    ck_assert(describe(SLURM, UNKNOWN, "SLURM_JOB_NAME=fit\nSLURM_MEM_PER_NODE=148655"));
    ck_assert_str_eq(record.name, "fit");
    ck_assert_int_eq(record.requested_bytes, 148655 * MIB);
    assert_advice(218 * GIB, "--mem=218G");
    assert_advice(GIB + 1, "--mem=1025M");

    /* A step of two CPUs inside an allocation of eight. */
    describe(SLURM, 4000 * MIB, "SLURM_JOB_NAME=a\nSLURM_MEM_PER_CPU=500\nSLURM_CPUS_ON_NODE=2");
    ck_assert_int_eq(record.requested_bytes, 4000 * MIB);
    assert_advice(8 * GIB, "--mem-per-cpu=1G");

    describe(SLURM, UNKNOWN, "SLURM_JOB_NAME=a\nSLURM_MEM_PER_GPU=1024\nSLURM_GPUS_ON_NODE=2");
    ck_assert_int_eq(record.requested_bytes, 2 * GIB);
    assert_advice(3 * GIB, "--mem-per-gpu=1536M");
}

static void expect_request(int64_t soft_limit_bytes, const char *variables, enum request_form form,
                           int64_t bytes)
{
    char text[256];
    snprintf(text, sizeof text, "SLURM_JOB_NAME=a\nSLURM_CPUS_ON_NODE=2\n%s", variables);
    ck_assert(describe(SLURM, soft_limit_bytes, text));
    ck_assert_int_eq(record.request_form, form);
    ck_assert_int_eq(record.requested_bytes, bytes);
}

TEST(the_soft_limit_tells_a_slurm_request_from_an_inherited_one)
{
    const char *node_larger = "SLURM_MEM_PER_NODE=3072\nSLURM_MEM_PER_CPU=1024";
    expect_request(2 * GIB, node_larger, REQUEST_PER_CPU, 2 * GIB);
    expect_request(3 * GIB, node_larger, REQUEST_PER_NODE, 3 * GIB);
    const char *node_smaller = "SLURM_MEM_PER_NODE=100\nSLURM_MEM_PER_CPU=1024";
    expect_request(2 * GIB, node_smaller, REQUEST_PER_CPU, 2 * GIB);
    expect_request(100 * MIB, node_smaller, REQUEST_PER_NODE, 100 * MIB);
    /* In a step that has two of the job's eight CPUs. */
    expect_request(8 * GIB, node_smaller, REQUEST_PER_CPU, 8 * GIB);
    ck_assert_int_eq(record.request_count, 8);
}

TEST(a_slurm_request_far_above_the_soft_limit_is_not_the_jobs)
{
    expect_request(GIB, "SLURM_MEM_PER_NODE=2048", REQUEST_PER_NODE, 2 * GIB);
    expect_request(GIB, "SLURM_MEM_PER_NODE=2049", REQUEST_UNKNOWN, GIB);
}

TEST(without_a_limit_slurm_requests_that_disagree_are_unknown)
{
    expect_request(UNKNOWN, "SLURM_MEM_PER_NODE=3072\nSLURM_MEM_PER_CPU=1024", REQUEST_UNKNOWN,
                   UNKNOWN);
    expect_request(UNKNOWN, "SLURM_MEM_PER_NODE=2048\nSLURM_MEM_PER_CPU=1024", REQUEST_PER_NODE,
                   2 * GIB);
}

TEST(slurm_array_tasks_answer_to_the_array)
{
    describe(SLURM, UNKNOWN,
             "SLURM_JOB_NAME=a\nSLURM_ARRAY_JOB_ID=812\nSLURM_ARRAY_TASK_ID=3\nSLURM_ARRAY_TASK_"
             "COUNT=24");
    ck_assert_int_eq(record.array_size, 24);
    ck_assert_int_eq(record_match_id(&record, "815"), ID_EXACT);
    ck_assert_int_eq(record_match_id(&record, "812_3"), ID_ALIAS);
    ck_assert_int_eq(record_match_id(&record, "812"), ID_ARRAY);
}

TEST(a_forged_slurm_environment_changes_neither_id_nor_owner)
{
    describe(SLURM, GIB,
             "SLURM_JOB_NAME=\x1b[2J\xff\nSLURM_JOB_ID=1\nSLURM_JOB_UID=0\n"
             "SLURM_MEM_PER_CPU=9007199254740992\nSLURM_CPUS_ON_NODE=9007199254740992");
    ck_assert_str_eq(record.job_id, "815");
    ck_assert_str_eq(record.name, "?[2J?");
    ck_assert_int_eq(record.uid, UNKNOWN);
    ck_assert_int_eq(record.requested_bytes, GIB);
}

TEST(a_process_without_the_jobs_variables_describes_nothing)
{
    static const char *const paths[] = {
        SLURM,        SLOT,      LSF,       "pbspro/1.a",
        "torque/1.a", "UGE/7.1", "oar/a_1", "u/user@1.service/shell-0-f2.service",
    };
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        ck_assert_msg(!describe(paths[i], UNKNOWN, "PATH=/bin\nHOME=/root"), "%s", paths[i]);
}

TEST(an_htcondor_ad_names_the_job_on_a_slot)
{
    ck_assert(describe(SLOT, UNKNOWN,
                       AD_ID "GlobalJobId = \"ap1#12.3#1798200209\"\nJobBatchName = \"sweep\"\n"
                             "RequestMemory = 300\nNumJobStarts = 2\nOwner = \"root\"\n"));
    ck_assert_str_eq(record.job_id, "12.3");
    ck_assert(record.id_from_job);
    ck_assert_int_eq(record_match_id(&record, "ap1#12.3#1798200209"), ID_ALIAS);
    ck_assert_int_eq(record_match_id(&record, "12"), ID_ARRAY);
    ck_assert_str_eq(record.name, "sweep");
    ck_assert_int_eq(record.requested_bytes, 300 * MIB);
    ck_assert_int_eq(record.restart_count, 2);
    ck_assert_int_eq(record.uid, UNKNOWN);
    assert_advice(2 * GIB, "request_memory = 2G");

    describe(SLOT, UNKNOWN, AD_ID "JobBatchName = undefined\nCmd = \"/home/a/fit.sh\"\n");
    ck_assert_str_eq(record.name, "fit.sh");
}

TEST(a_hostile_ad_gives_no_odd_id_or_request)
{
    static const char *const ids[] = {"\"../../etc\"", "-1", "1.5", "", "99999999999999999999"};
    static const char *const requests[] = {"ifThenElse(MemoryUsage > 0, 1, 2)", "0", "-5", "1e99",
                                           "9007199254740992"};
    char ad[256];
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        snprintf(ad, sizeof ad, "ClusterId = %s\nProcId = 0\n", ids[i]);
        ck_assert(!describe(SLOT, UNKNOWN, ad));
        ck_assert_str_eq(record.job_id, "slot1_1@wn");
    }
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        snprintf(ad, sizeof ad, AD_ID "GlobalJobId = \"4711\"\nRequestMemory = %s", requests[i]);
        ck_assert(describe(SLOT, UNKNOWN, ad));
        ck_assert_int_eq(record.requested_bytes, UNKNOWN);
        ck_assert_uint_eq(record.aliases.count, 0);
    }
}

TEST(lsf_reservations_are_read_against_the_limit)
{
    static const struct {
        const char *variables;
        int64_t limit_bytes, requested_bytes;
    } cases[] = {
        {"select[mem>1] rusage[mem=2000.00] span[hosts=1]", UNKNOWN, 2000 * MIB},
        {"rusage[ngpus_mem=1:swp=5, mem=512.00:duration=8h]", GIB, 512 * MIB},
        {"rusage[mem=4GB/host]", UNKNOWN, 4 * GIB},
        {"rusage[mem=7.00]\nLSF_UNIT_FOR_LIMITS=GB", UNKNOWN, 7 * GIB},
        {"rusage[mem=7.00]", 7 * GIB, 7 * GIB},
        {"rusage[swp=7] select[mem=5]", GIB, GIB},
        {"rusage[mem=20", GIB, GIB},
        {"rusage[mem=2048.00]\nLSB_DJOB_NUMPROC=8\nLSB_MCPU_HOSTS=a 4 b 4 ", 8 * GIB, 8 * GIB},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[256];
        snprintf(text, sizeof text, "LSB_JOBID=42\nLSB_JOBNAME=fit[2]\nLSB_EFFECTIVE_RSRCREQ=%s",
                 cases[i].variables);
        ck_assert(describe(LSF, cases[i].limit_bytes, text));
        ck_assert_msg(record.requested_bytes == cases[i].requested_bytes, "%s", text);
    }
    ck_assert_str_eq(record.name, "fit[2]");
    ck_assert_int_eq(record.node_count, 2);
    assert_advice(12 * GIB, "-M 3GB -R \"rusage[mem=3GB]\"");
}

TEST(pbs_and_torque_jobs_answer_with_or_without_the_server)
{
    describe("torque/356.master.gent.vsc", GIB, "PBS_JOBNAME=fit\nPBS_NUM_NODES=4");
    ck_assert_str_eq(record.name, "fit");
    ck_assert_int_eq(record_match_id(&record, "356"), ID_ALIAS);
    ck_assert_int_eq(record_match_id(&record, "356.master"), ID_ALIAS);
    assert_advice(GIB, "-l mem=4gb");

    describe("pbspro/356.srv", GIB, "PBS_JOBID=356.other");
    ck_assert_str_eq(record.job_id, "356.srv");
    assert_advice(1500 * MIB, "mem=1500mb");
}

TEST(a_pbs_job_on_v2_completes_its_id_and_cannot_change_the_number)
{
    describe("pbs_jobs.service/jobs/9025.3", GIB, "PBS_JOBID=9025[2].srv");
    ck_assert_str_eq(record.job_id, "9025[2].srv");
    ck_assert_int_eq(record_match_id(&record, "9025[2]"), ID_ALIAS);
    ck_assert_int_eq(record_match_id(&record, "9025.3"), ID_ALIAS);
    ck_assert_str_eq(record.array_job_id, "9025");

    describe("pbs_jobs.service/jobs/9025", GIB, "PBS_JOBID=90251.srv");
    ck_assert_str_eq(record.job_id, "9025");
    ck_assert(!record.id_from_job);
}

TEST(grid_engine_tells_a_plain_job_from_a_first_task)
{
    describe("UGE/77.1", 8 * GIB, "JOB_ID=77\nJOB_NAME=fit\nSGE_TASK_ID=undefined\nNSLOTS=4");
    ck_assert_str_eq(record.job_id, "77");
    ck_assert_str_eq(record.array_job_id, "");
    ck_assert_str_eq(record.name, "fit");
    ck_assert_int_eq(record_match_id(&record, "77.1"), ID_ALIAS);
    assert_advice(12 * GIB, "-l h_vmem=3G");

    describe("UGE/77.1", UNKNOWN, "JOB_ID=77\nSGE_TASK_ID=1\nSGE_HGR_m_mem_free=1.500G");
    ck_assert_str_eq(record.job_id, "77.1");
    ck_assert_int_eq(record.requested_bytes, 1536 * MIB);
    assert_advice(12 * GIB, "-l h_vmem=12G");
}

TEST(a_tasks_name_comes_before_its_sluid)
{
    describe(SLURM, UNKNOWN, "SLURM_JOB_NAME=fit");
    record_add_alias(&record, "s53SMBB27C2T00");
    AUTO_JSON json_t *fields = json_pack("{ss ss ss}", "SLURM_JOB_NAME", "fit",
                                         "SLURM_ARRAY_JOB_ID", "812", "SLURM_ARRAY_TASK_ID", "3");
    scheduler_find("slurm")->describe(fields, &record);
    ck_assert_uint_eq(record.aliases.count, 2);
    ck_assert_str_eq(record.aliases.items[0].text, "812_3");
    ck_assert_str_eq(record.aliases.items[1].text, "s53SMBB27C2T00");
}

TEST(flux_and_oar_have_ids_and_no_request)
{
    describe("u/user@499.service/shell-0-fuZZybuNNy.service", UNKNOWN,
             "FLUX_JOB_ID=f2\nFLUX_JOB_NNODES=3");
    ck_assert_int_eq(record_match_id(&record, "6731191091817518"), ID_ALIAS);
    ck_assert_int_eq(record.node_count, 3);
    assert_advice(GIB, "1 GiB");

    describe("oar/alice_58", UNKNOWN, "OAR_JOB_ID=58\nOAR_JOB_NAME=fit\nOAR_ARRAY_ID=56");
    ck_assert_str_eq(record.name, "fit");
    ck_assert_int_eq(record_match_id(&record, "56"), ID_ARRAY);
}

TEST(an_oar_job_ends_its_walltime_after_oarexec_began)
{
    describe("oar/alice_58", UNKNOWN, "OAR_JOB_ID=58\nOAR_JOB_WALLTIME_SECONDS=1200");
    ck_assert_int_eq(record.planned_end_ms, START_MS + 20 * MINUTE_MS);

    AUTO_JSON json_t *fields =
        json_pack("{ss ss}", "OAR_JOB_ID", "58", "OAR_JOB_WALLTIME_SECONDS", "1200");
    record.seen_from_start = false;
    scheduler_find("oar")->describe(fields, &record);
    ck_assert_int_eq(record.planned_end_ms, UNKNOWN);

    static const char *const unknown[] = {
        "OAR_JOB_ID=58\nOAR_JOB_WALLTIME_SECONDS=1200\nOAR_JOB_USER=alice",
        "OAR_JOB_ID=58\nOAR_JOB_WALLTIME_SECONDS=9007199254740", "OAR_JOB_ID=58"};
    for (size_t i = 0; i < COUNT_OF(unknown); i++) {
        describe("oar/alice_58", UNKNOWN, unknown[i]);
        ck_assert_int_eq(record.planned_end_ms, UNKNOWN);
    }
}

TEST(each_scheduler_has_its_own_names_for_account_and_partition)
{
    static const struct {
        const char *path, *text, *account, *partition;
    } cases[] = {
        {SLURM, "SLURM_JOB_NAME=n\nSLURM_JOB_ACCOUNT=a\nSLURM_JOB_PARTITION=p", "a", "p"},
        {SLURM, "SLURM_JOB_NAME=n", "", ""},
        {LSF, "LSB_JOBID=42\nLSB_PROJECT_NAME=a\nLSB_QUEUE=p", "a", "p"},
        {"pbspro/356.srv", "PBS_JOBID=356.srv\nPBS_ACCOUNT=a\nPBS_QUEUE=p", "a", "p"},
        {"torque/356.srv", "PBS_JOBID=356.srv\nPBS_QUEUE=p", "", "p"},
        {"UGE/77.1", "JOB_ID=77\nSGE_ACCOUNT=a\nQUEUE=p", "a", "p"},
        {"oar/alice_58", "OAR_JOB_ID=58\nOAR_PROJECT_NAME=a", "a", ""},
        {SLOT, AD_ID "AcctGroup = \"a\"\n", "a", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ck_assert(describe(cases[i].path, UNKNOWN, cases[i].text));
        ck_assert_str_eq(record.account, cases[i].account);
        ck_assert_str_eq(record.partition, cases[i].partition);
    }
}

TEST(a_late_description_leaves_the_hooks_account_and_partition)
{
    describe(SLURM, UNKNOWN, "SLURM_JOB_NAME=n\nSLURM_JOB_ACCOUNT=a\nSLURM_JOB_PARTITION=p");
    AUTO_JSON json_t *fields = json_pack("{ss ss ss}", "SLURM_JOB_NAME", "n", "SLURM_JOB_ACCOUNT",
                                         "forged", "SLURM_JOB_PARTITION", "forged");
    ck_assert(scheduler_find("slurm")->describe(fields, &record));
    ck_assert_str_eq(record.account, "a");
    ck_assert_str_eq(record.partition, "p");
}
