"""HTCondor 25 runs the exit hook itself. Never try this on trixie, whose version kills the node."""

from tests.node.guest import (MIB, NodeCase, attempt, eventually, only_on, record, run, run_json,
                              settings, submit, wait_for_slurm)
from tests.node.htcondor import condor_submit

load_tests = only_on("forky-v2")

DUMPS = "/srv/condor-hook-dumps"
HOOK_SETTINGS = "/etc/condor/config.d/60-jobmem"
# As in docs/schedulers.md.
HOOK = ("STARTER_JOB_HOOK_KEYWORD = JOBMEM\n"
        "JOBMEM_HOOK_JOB_EXIT = /usr/share/jobmem/contrib/htcondor/job-exit\n")
UIDS = {"user1": 1001, "user2": 1002}


class ExitHook(NodeCase):
    @classmethod
    def setUpClass(cls):
        [finding] = [f for f in run_json("jobmem doctor --json || true") if f["check"] == "htcondor"]
        version = run("condor_version").split()[1]
        assert finding["message"] == f"HTCondor {version} can run the exit hook safely.", finding
        assert attempt("systemctl is-active jobmem-catch-up.timer").returncode, "the timer would help"

        cls.addClassCleanup(run, f"rm -rf {DUMPS} {HOOK_SETTINGS}")
        run(f"install -d {DUMPS}")
        for user, uid in UIDS.items():
            run(f"install -d -o {user} -m 700 {DUMPS}/{uid}")
        # An emulated starter can take longer to hand over the ad than the hook would wait.
        cls.enterClassContext(settings(f"dump_dir = {DUMPS}\nepilog_timeout = 1min"))
        cls.addClassCleanup(run, "systemctl kill -s KILL condor; systemctl stop condor")
        run(f"cat >{HOOK_SETTINGS} && systemctl start condor", input=HOOK)
        cls.bystander = submit("memload anon 30 sleep 3000000", user="user2")
        cls.addClassCleanup(wait_for_slurm)
        cls.addClassCleanup(run, f"scancel {cls.bystander}")
        eventually(lambda: attempt("condor_q").returncode == 0, "HTCondor's queue", timeout=600)

        [cls.completed] = condor_submit("user1", "fit", "300M", 1, "NO", "anon 200 sleep 5000")
        [cls.removed] = condor_submit("user1", "endless", "200M", 1, "NO", "anon 40 sleep 3000000")
        [cls.killed] = condor_submit("user2", "greedy", "100M", 1, "YES",
                                     "anon 50 sleep 4000 leak 10 30 100")
        cls.addClassCleanup(attempt, f"condor_rm {cls.killed} {cls.removed}")
        eventually(lambda: attempt(f"jobmem show {cls.removed}").returncode == 0, "a job", timeout=600)
        record(cls.removed, until=lambda job: (job["needed_bytes"] or 0) > 30 * MIB)
        run(f"condor_rm {cls.removed}", "user1")
        eventually(lambda: run(f"condor_q {cls.completed} {cls.removed} {cls.killed} "
                               "-af JobStatus").split() == ["5"], "only the held job to remain",
                   timeout=600)

    def dump(self, job_id, user, **expected):
        """The job's one dump, which its owner reads with no daemon to ask."""
        files = f"{DUMPS}/{UIDS[user]}/{job_id}/*.json"
        owners = eventually(lambda: attempt(f"stat -c %U {files}").stdout, f"the dump of {job_id}")
        self.assertEqual(owners.split(), [user])
        [dump] = run_json(f"JOBMEM_SOCKET=/nonexistent jobmem show --json {job_id}", user)
        self.assertEqual({key: dump[key] for key in expected}, expected)
        return dump

    def test_a_job_that_completes(self):
        dump = self.dump(self.completed, "user1", scheduler="htcondor", state="ended", name="fit",
                         requested_bytes=300 * MIB, verdict="no_oom", outcome="completed", exit_code=0)
        self.assert_near(dump["peak_needed_bytes"], 200)

    def test_a_job_that_is_killed_at_its_limit(self):
        dump = self.dump(self.killed, "user2", verdict="oom_limit", outcome="interrupted",
                         limit_bytes=128 * MIB, oom_kill_count=1)
        self.assertGreater(dump["suggested_request_bytes"], 128 * MIB)

    def test_a_job_that_is_removed_keeps_its_request(self):
        self.dump(self.removed, "user1", verdict="no_oom", outcome="interrupted",
                  suggested_request_bytes=200 * MIB)

    def test_the_node_lives_on(self):
        self.dump(self.completed, "user1")
        record(self.bystander, scheduler="slurm", state="running")
        self.assertEqual(run(f"squeue -h -j {self.bystander} -o %T").strip(), "RUNNING")
