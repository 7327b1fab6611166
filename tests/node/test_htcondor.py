"""Real HTCondor jobs, with a Slurm job beside them.

HTCondor is never told of the exit hook: trixie's version would kill the node."""

from tests.node.guest import (MIB, NodeCase, attempt, eventually, only_on, record, run, run_json,
                              submit, wait_for_slurm)
from tests.node.htcondor import condor_submit

load_tests = only_on("trixie-v2")

DUMPS = "/srv/condor-dumps"
SETTINGS = "/etc/jobmem/conf.d/htcondor.conf"


class HTCondor(NodeCase):
    @classmethod
    def setUpClass(cls):
        cls.addClassCleanup(run, f"systemctl kill -s KILL condor; systemctl stop condor; "
                                 f"rm -rf {DUMPS} {SETTINGS} /var/lib/jobmem-catch-up")
        run(f"install -d {DUMPS} && install -d -o user1 -m 700 {DUMPS}/1001 && "
            f"install -D -m 644 /dev/stdin {SETTINGS} && systemctl start condor",
            input=f"dump_dir = {DUMPS}\n")
        eventually(lambda: attempt("condor_q").returncode == 0, "HTCondor's queue")
        # The node has 8 CPUs, so these two take turns. Who owns an ad depends on file transfer.
        cls.first, cls.second = condor_submit("user1", "sweep", "300M", 7, "NO",
                                              "anon 250 sleep 2500", "anon 60 sleep 2500")
        [cls.killed] = condor_submit("user2", "greedy", "100M", 1, "YES",
                                     "anon 50 sleep 2000 leak 10 30 100")
        cls.slurm = submit("memload anon 100 sleep 600000", user="user2")
        cls.addClassCleanup(wait_for_slurm)
        cls.addClassCleanup(run, f"scancel {cls.slurm}")
        eventually(lambda: run("condor_q -allusers -af JobStatus").split() == ["5"],
                   "only the held job to remain")

    def test_jobs_in_turn_on_one_slot_are_separate_records(self):
        slots = run(f"condor_history {self.first} {self.second} -af LastRemoteHost").split()
        self.assertEqual(slots, slots[:1] * 2)
        for job_id, true_mib in (self.first, 250), (self.second, 60):
            job = record(job_id, state="ended", scheduler="htcondor", uid=1001, name="sweep",
                         requested_bytes=300 * MIB, limit_bytes=384 * MIB, verdict="no_oom",
                         outcome="completed", exit_code=0)
            self.assert_near(job["peak_needed_bytes"], true_mib, job_id)
            self.assert_near(job["peak_total_bytes"], true_mib, job_id)
        listed = run_json("jobmem jobs --all --json --scheduler htcondor", "user1")
        self.assertEqual([job["job_id"] for job in listed[:2]], [self.second, self.first])
        self.assertFalse([job for job in listed if job["job_id"].startswith("slot")])

    def test_a_job_killed_at_its_limit_is_explained_to_its_owner_alone(self):
        job = record(self.killed, state="ended", uid=1002, requested_bytes=100 * MIB,
                     limit_bytes=128 * MIB, verdict="oom_limit", oom_kill_count=1,
                     outcome="interrupted", exit_code=137)
        self.assertEqual(job["oom_kills"][0]["command"], "memload")
        self.assert_near(job["peak_needed_bytes"], 128)
        self.assertIn("request_memory = ", run(f"jobmem show {self.killed}", "user2"))
        self.assertEqual(attempt(f"jobmem show {self.killed}", "user1").returncode, 3)

    def test_slurm_is_recorded_meanwhile(self):
        job = record(self.slurm, scheduler="slurm", uid=1002, state="running")
        self.assert_near(job["peak_needed_bytes"], 100)
        self.assertLess(job["start_ms"], record(self.second)["end_ms"])

    def test_dumps_come_from_the_exit_hook_or_the_timer(self):
        run(f"condor_history -long {self.first} | /usr/share/jobmem/contrib/htcondor/job-exit exit",
            "user1")
        [dump] = run_json(f"cat {DUMPS}/1001/{self.first}/*.json", "user1")
        self.assertEqual((dump["job_id"], dump["exit_code"]), (self.first, 0))
        self.assert_near(max(point["needed_bytes"] for point in dump["curve"]), 250)

        record(self.killed, state="ended")
        eventually(lambda: attempt("systemctl start jobmem-catch-up && "
                                   f"ls {DUMPS}/1002/{self.killed}").returncode == 0, "the dump")
        [dump] = run_json(f"jobmem show --json --from {DUMPS} {self.killed}", "user2")
        self.assertEqual(dump["verdict"], "oom_limit")
