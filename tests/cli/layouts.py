"""Each scheduler's cgroup layouts, with what a job there tells and what its record must say."""

from dataclasses import dataclass, field

from tests.cli.tree import GIB, MIB, write

LIMIT = 2 * GIB
FLUX_UID = 499
FLUX = f"user.slice/user-{FLUX_UID}.slice/user@{FLUX_UID}.service/app.slice"
OCS = "ocs6444.slice/ocs6444-jobs.slice"
CONDOR = "system.slice/condor.service/htcondor"
SCOPE = "system.slice/slurmstepd.scope"


@dataclass
class Layout:
    scheduler: str
    job_id: str
    path: str
    leaf: str = ""  # where the job's processes are, below `path`
    environ: dict = field(default_factory=dict)
    ad: dict = None
    aliases: tuple = ()
    request: int = LIMIT
    name: str = "fit"
    steps: tuple = ()

    def build(self, tree, uid=1001, anon=100 * MIB, **values):
        """Returns the job's cgroup, which has .leaf and .pid."""
        job = leaf = tree.cgroup(self.path, anon=anon, limit=LIMIT, **values)
        for name in filter(None, self.leaf.split("/")):
            leaf = leaf.child(name, anon=anon)
        environ = {**self.environ, **(job_ad(tree, self.ad) if self.ad else {})}
        job.leaf, job.pid = leaf, leaf.spawn(uid=uid, anon=anon, environ=environ)
        return job


def ad_text(attributes):
    return "".join(f"{key} = {value}\n" for key, value in attributes.items())


def job_ad(tree, attributes):
    """Writes an ad, and returns the environment that points to it."""
    path = f"var/lib/condor/execute/dir_{next(tree.next_pid)}/.job.ad"
    write(tree.root / path, ad_text(attributes))
    return {"_CONDOR_JOB_AD": f"/{path}"}


def slurm(job_id, path, leaf):
    return Layout("slurm", job_id, path, leaf, steps=("batch",),
                  environ={"SLURM_JOB_NAME": "fit", "SLURM_MEM_PER_NODE": LIMIT // MIB})


def htcondor(job_id, path, leaf=""):
    cluster, process = job_id.split(".")
    global_id = f"ap1#{job_id}#1798200209"
    return Layout("htcondor", job_id, path, leaf, aliases=(global_id,), request=2000 * MIB,
                  ad={"ClusterId": cluster, "ProcId": process, "GlobalJobId": f'"{global_id}"',
                      "Cmd": '"/home/alice/fit"', "RequestMemory": 2000})


def lsf(job_id, leaf=""):
    return Layout("lsf", job_id, f"lsf/cluster1/job.{job_id}.30675.1775295256", leaf, request=GIB,
                  environ={"LSB_JOBID": job_id.split("[")[0], "LSB_JOBNAME": "fit",
                           "LSB_EFFECTIVE_RSRCREQ": "select[type == local] rusage[mem=1024.00]"})


def pbs(job_id, path, leaf="", scheduler="pbs", steps=()):
    return Layout(scheduler, job_id, path, leaf, aliases=(job_id.split(".")[0],), steps=steps,
                  environ={"PBS_JOBID": job_id, "PBS_JOBNAME": "fit"})


def gridengine(job_id, path, leaf="", steps=()):
    job, _, task = job_id.partition(".")
    return Layout("gridengine", job_id, path, leaf, steps=steps,
                  environ={"JOB_ID": job, "SGE_TASK_ID": task or "undefined", "JOB_NAME": "fit"})


def flux(job_id, decimal, unit):
    return Layout("flux", job_id, f"{FLUX}/{unit}-0-{job_id}.service", request=None, name=None,
                  aliases=(f"ƒ{job_id[1:]}", decimal), environ={"FLUX_JOB_ID": job_id})


def oar(job_id, path, leaf=""):
    return Layout("oar", job_id, path, leaf, request=None,
                  environ={"OAR_JOB_ID": job_id, "OAR_JOB_NAME": "fit"})


LAYOUTS = {
    1: [
        slurm("101", "slurm/uid_1001/job_101", "step_batch/task_0"),
        slurm("102", "slurm_wn-16/uid_1001/job_102", "step_batch/task_0"),
        htcondor("9.0", "htcondor/condor_var_lib_condor_execute_slot1"),
        htcondor("25.1", "htcondor/_var_lib_condor_execute_slot1_2@wn-16"),
        lsf("41"),
        lsf("42[2]"),
        pbs("18.srv", "pbspro/18.srv"),
        pbs("19[3].srv-a", r"pbspro.slice/pbspro-19\x5b3\x5d.srv\x2da.slice"),
        pbs("20.srv.example.org", "pbs_jobs.service/jobid/20.srv.example.org"),
        pbs("21[1].srv", "site.service/jobid/21[1].srv"),
        pbs("356.srv", "torque/356.srv", "R0.t0", scheduler="torque", steps=("R0.t0",)),
        gridengine("76", "UGE/76.1"),
        gridengine("77.3", "UGE/77.3"),
        oar("58", "oar/first_last_58"),
    ],
    2: [
        slurm("101", f"{SCOPE}/job_101", "step_batch/user/task_0"),
        slurm("102", "batch.slice/wn-16_slurmstepd.scope/job_102", "step_batch/user/task_0"),
        htcondor("10.0", "htcondor/condor_var_lib_condor_execute_slot1_1@wn-16"),
        htcondor("24.0", "system.slice/htcondor/condor_var_lib_condor_execute_slot1_2@wn-16"),
        htcondor("25.1", f"{CONDOR}/_scratch_slot1_3@wn-16.slice", "_scratch_slot1_3@wn-16.scope"),
        lsf("41", "leaf"),
        lsf("42[2]", "leaf"),
        pbs("20.srv", "pbs_jobs.service/jobs/20"),
        pbs("21[1].srv", "pbs_jobs.service/jobs/21.2", "1"),
        gridengine("76", f"{OCS}/ocs6444.76.scope"),
        gridengine("77.3", f"{OCS}/ocs6444.77.3.scope"),
        gridengine("78", f"{OCS}/ocs6444-jobs-78.slice", "ocs6444.78.master.scope", ("master",)),
        flux("fuZZybuNNy", "6731191091817518", "imp-shell"),
        flux("f7YXq9G", "4294967295", "shell"),
        oar("58", "oar.slice/oar-u1001.slice/oar-u1001-j58.slice", "oar.58.scope"),
    ],
}

# Each holds a user's process, and none is a job.
LOOK_ALIKES = {
    1: [
        "slurm/system", "slurm/uid_1001/job_old", "backup/uid_1001/job_900", "htcondor/STARTD",
        "other/condor_execute_slot1", "lsf/cluster1/job.900", "lsf/job.900.1.2",
        "pbspro/900.srv.orphan", "pbspro.slice/pbspro-tools.slice",
        "pbs_jobs.service/jobid/900.srv.orphan", "torque/mom", "UGE/900", "oar/900",
    ],
    2: [
        f"{SCOPE}/system", f"{SCOPE}/slurmd", f"{SCOPE}/s5K1KKYAYG5DIL", "system.slice/job_900",
        "system.slice/condor.service/leaf", f"{CONDOR}/condor_master",
        "lsf/cluster1/job-mps-service", "pbs_jobs.service/jobs/mom", "web.service/jobs/900",
        "ocs6444.slice/ocs6444-shepherds.scope", f"{OCS}/other.900.scope",
        f"{FLUX}/dbus.service", f"{FLUX}/slurmstepd.scope/job_900",
        "system.slice/shell-0-fTE9HHdZvi3.service", "oar.slice/oar-u1001.slice/oar-u7-j900.slice",
    ],
}
