#include <stdio.h>

#include "lib/base/text.h"
#include "lib/sched/scheduler.h"
#include "tests/unit/test.h"

#define SCOPE "system.slice/slurmstepd.scope/"
#define CONDOR "system.slice/condor.service/htcondor/"
#define OCS "ocs6444.slice/ocs6444-jobs.slice/"
#define FLUX "user.slice/user-499.slice/user@499.service/app.slice/"

/* "SCHEDULER ID ALIAS ARRAY UID", with a dash for what the path does not tell. */
static const char *matched(const char *path)
{
    static char text[5 * ID_SIZE];
    struct job_match match;
    const struct scheduler *scheduler = scheduler_match(path, &match);
    if (!scheduler)
        return "";
    snprintf(text, sizeof text, "%s %s %s %s %d", scheduler->name, match.job_id,
             *match.alias ? match.alias : "-", *match.array_job_id ? match.array_job_id : "-",
             (int)match.uid);
    return text;
}

TEST(every_layout_gives_its_ids)
{
    static const char *const cases[][2] = {
        {"slurm/uid_331949/job_1859370", "slurm 1859370 - - 331949"},
        {"slurm_node1/uid_0/job_7", "slurm 7 - - 0"},
        {SCOPE "job_7", "slurm 7 - - -1"},
        {"batch.slice/wn-1_slurmstepd.scope/job_4749", "slurm 4749 - - -1"},
        {"kubepods/pod1/" SCOPE "job_7", "slurm 7 - - -1"},
        {SCOPE "s5K1KKYAYG5D00", "slurm s5K1KKYAYG5D00 - - -1"},
        {"htcondor/condor_var_lib_condor_execute_slot1", "htcondor slot1 - - -1"},
        {"htcondor/condor_var_lib_condor_execute_slot1_12", "htcondor slot1_12 - - -1"},
        {CONDOR "condor_var_lib_condor_execute_slot1_2@wn.org", "htcondor slot1_2@wn.org - - -1"},
        {"htcondor/_scratch_1_slot1_2@wn_3", "htcondor slot1_2@wn_3 - - -1"},
        {CONDOR "_scratch_slot2_1@wn.org.slice", "htcondor slot2_1@wn.org - - -1"},
        {"htcondor/condor_scratch_gpu1_3@wn", "htcondor gpu1_3@wn - - -1"},
        {"htcondor/condor_scratch_wn.org", "htcondor wn.org - - -1"},
        {"htcondor/condor_scratch_4711", "htcondor 4711 - - -1"},
        {"system.slice/condor.service/condor_pool_slot1_1@wn", "htcondor slot1_1@wn - - -1"},
        {"lsf/cluster1/job.9.30675.1775295256", "lsf 9 - - -1"},
        {"lsf/cluster1/job.42[2].34071.1775289779", "lsf 42[2] - 42 -1"},
        {"pbspro/0.headnode", "pbs 0.headnode 0 - -1"},
        {"pbspro.slice/pbspro-12\\x5b3\\x5d.srv\\x2da.slice", "pbs 12[3].srv-a 12[3] 12 -1"},
        {"pbs_jobs.service/jobid/12345.pbs", "pbs 12345.pbs 12345 - -1"},
        {"site.service/jobid/12345[1].pbs.org", "pbs 12345[1].pbs.org 12345[1] 12345 -1"},
        {"pbs_jobs.service/jobs/12345", "pbs 12345 - - -1"},
        {"pbs_jobs.service/jobs/9025.1", "pbs 9025.1 9025 - -1"},
        {"torque/356.master23.gent.vsc", "torque 356.master23.gent.vsc 356 - -1"},
        {"torque/356[4].master", "torque 356[4].master 356[4] 356 -1"},
        {OCS "ocs6444.21.scope", "gridengine 21 - - -1"},
        {OCS "ocs6444.77.3.scope", "gridengine 77.3 - 77 -1"},
        {OCS "ocs6444-jobs-77.slice", "gridengine 77 - - -1"},
        {OCS "ocs6444-jobs-77.3.slice", "gridengine 77.3 - 77 -1"},
        {"UGE/77.3", "gridengine 77.3 - 77 -1"},
        {FLUX "shell-0-fTE9HHdZvi3.service", "flux fTE9HHdZvi3 ƒTE9HHdZvi3 - -1"},
        {FLUX "imp-shell-12-fjpXCZedGfVQ.service", "flux fjpXCZedGfVQ ƒjpXCZedGfVQ - -1"},
        {"oar/first_last_4242", "oar 4242 - - -1"},
        {"oar.slice/oar-u1001.slice/oar-u1001-j58.slice", "oar 58 - - 1001"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_str_eq(matched(cases[i][0]), cases[i][1]);
}

TEST(look_alikes_are_not_jobs)
{
    static const char *const paths[] = {
        "",
        "/",
        "job_7",
        "system.slice/job_7",
        "slurm/system",
        "slurm/uid_1",
        "slurm/uid_x/job_7",
        "slurm/uid_1/job_",
        "slurm/uid_1/job_7x",
        "slurm/uid_1/job_-7",
        "notslurm/uid_1/job_7",
        "slurm/uid_1/s5K1KKYAYG5D00",
        "slurm/uid_1/job_99999999999999999999",
        "slurmstepd.scope/system",
        "slurmstepd.scope/slurmd",
        "slurmstepd.scope/s5K1KKYAYG5D0",
        "slurmstepd.scope/s5K1KKYAYG5DIL",
        "myslurmstepd.scope/job_7",
        "slurmstepd.scope/job_7/step_0",

        "htcondor",
        "htcondor/STARTD",
        "htcondor/condor_master",
        "htcondor/_",
        "htcondor/condor_x_",
        "condor.service/leaf",
        "other/condor_execute_slot1@wn",
        "htcondor/condorx_execute_slot1",
        "htcondor/_execute_slot1.slice/_execute_slot1.scope",

        "lsf/cluster1",
        "lsf/job.9.1.2",
        "other/c/job.9.1.2",
        "lsf/c/job.9",
        "lsf/c/job.9.1",
        "lsf/c/job.9[].1.2",
        "lsf/c/job.9[1.1.2",
        "lsf/c/job.9.1.2.3",
        "lsf/c/job-mps-service",

        "pbspro/12.srv.orphan",
        "pbs_jobs.service/jobid/12.srv.orphan",
        "pbspro/12[].srv",
        "pbspro.slice/pbspro-12.srv.orphan.slice",
        "pbspro.slice/pbspro-12.srv.slice.orphan",
        "pbspro.slice/pbspro-12.a\\x2fb.slice",
        "pbspro.slice/pbspro-12\\x00.slice",
        "pbspro.slice/pbspro-12.a\\x.slice",
        "pbspro.slice/pbspro-.slice",
        "pbspro/12.",
        "pbs_jobs.service/jobid",
        "pbs_jobs.service/jobid/srv",
        "other/jobid/12.srv",
        "other.service/jobs/12",
        "pbs_jobs.service/jobs/9025.1/1",
        "torque/server",
        "torque/12.srv/R0.t0",
        "other/12.srv",

        "ocs.slice/ocs-shepherds.scope",
        "ocs.slice/ocs-jobs.slice",
        "ocs-jobs.slice/ocs.21.scope",
        "ocs.slice/ocs-jobs.slice/other.21.scope",
        "ocs.slice/ocs-jobs.slice/ocs.21.slice",
        "ocs.slice/ocs-jobs.slice/ocs.scope",
        "ocs.slice/ocs-jobs.slice/ocs.21.master.scope",
        "other.slice/ocs-jobs.slice/ocs.21.scope",
        "UGE/77",
        "UGE/77.x",
        "UGE/77.1.2",

        "system.slice/shell-0-fTE9HHdZvi3.service",
        "u/user@1.service/shell-0-f.service",
        "u/user@1.service/shell-0-f0OIl.service",
        "u/user@1.service/shell-0-1234.service",
        "u/user@1.service/shell-0-fjpXCZedGfVR.service",
        "u/user@1.service/shell-x-f2.service",

        "oar/4242",
        "oar/_4242",
        "oar/user_x",
        "oar.slice/oar-u1.slice",
        "oar.slice/oar-u1.slice/oar-u2-j5.slice",
        "oar.slice/oar-u1.slice/oar-u12-j5.slice",
        "oar.slice/oar-ux.slice/oar-ux-j5.slice",
    };
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        ck_assert_msg(!*matched(paths[i]), "%s is %s", paths[i], matched(paths[i]));
}

TEST(directories_inside_a_job_name_steps_and_tasks)
{
    static const struct {
        const char *scheduler, *path;
        struct job_part part;
    } cases[] = {
        {"slurm", "step_batch", {"batch", UNKNOWN, false, false}},
        {"slurm", "step_0/task_7", {"0", 7, false, false}},
        {"slurm", "step_0+1/user", {"0+1", UNKNOWN, true, false}},
        {"slurm", "step_0/user/task_3/own", {"0", 3, false, false}},
        {"slurm", "step_0/user/task_special", {"0", UNKNOWN, false, false}},
        {"slurm", "step_extern/slurm", {"extern", UNKNOWN, false, true}},
        {"slurm", "step_0/user/task_3/slurm", {"0", 3, false, false}},
        {"htcondor", "sshd", {"sshd", UNKNOWN, false, false}},
        {"htcondor", "step_0/slurm", {"", UNKNOWN, false, false}},
        {"torque", "R0.t12", {"R0.t12", 12, false, false}},
        {"torque", "R0.tx", {"", UNKNOWN, false, false}},
        {"gridengine", "ocs.77.master.scope", {"master", UNKNOWN, false, false}},
        {"gridengine", "ocs.77.3.master.scope", {"master", UNKNOWN, false, false}},
        {"gridengine", "ocs.77-2.wn.scope", {"2.wn", UNKNOWN, false, false}},
        {"gridengine", "ocs.77.3.2.wn.scope", {"2.wn", UNKNOWN, false, false}},
        {"lsf", "leaf", {"", UNKNOWN, false, false}},
        {"site", "step_0", {"", UNKNOWN, false, false}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct job_part part;
        scheduler_classify(scheduler_find(cases[i].scheduler), cases[i].path, &part);
        ck_assert_msg(text_equal(part.step, cases[i].part.step) &&
                          part.task == cases[i].part.task &&
                          part.limits_step == cases[i].part.limits_step &&
                          part.scheduler_only == cases[i].part.scheduler_only,
                      "%s", cases[i].path);
    }
}

TEST(slurmstepds_title_gives_the_id_of_a_sluid)
{
    const struct scheduler *slurm = scheduler_find("slurm");
    char id[ID_SIZE];
    ck_assert(slurm->needs_title("s5K1KKYAYG5D00") && !slurm->needs_title("3385"));
    ck_assert(slurm->read_title("slurmstepd: [3385.extern stepmgr]", id));
    ck_assert_str_eq(id, "3385");
    static const char *const others[] = {"", "slurmstepd infinity", "slurmstepd: [",
                                         "slurmstepd: [x.0]", "slurmstepd: [12]"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        ck_assert(!slurm->read_title(others[i], id));
}
