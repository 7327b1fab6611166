"""The nine lab scenarios, whose true need is known, as real Slurm jobs under the installed unit."""

import json

from tests.node.guest import CGROUP, MIB, NodeCase, attempt, record, run, run_json, wait_for_slurm

LIMITS_MIB = {"killed": 200, "survivor": 400}
LOG_PATIENCE_MS = 500
KILLS = {"killed": ("greedy", "job", "batch"), "survivor": ("worker", "step", "0")}


class Scenarios(NodeCase):
    @classmethod
    def setUpClass(cls):
        submitted = [line.split() for line in run("scenarios").splitlines()]
        wait_for_slurm()
        cls.true_mib = {name: int(mib) for name, _, mib in submitted}
        cls.ids = {name: job_id for name, job_id, _ in submitted}
        cls.jobs = {name: record(job_id, state="ended") for name, job_id in cls.ids.items()}
        run("rm -f /var/tmp/cache.* /var/tmp/hidden.*")
        for name, job in cls.jobs.items():
            low, peak, high = (job[f"peak_needed{end}_bytes"] / MIB for end in ("_min", "", "_max"))
            print(f"{name:9} true {cls.true_mib[name]:3}  peak {peak:5.1f} "
                  f"({low:5.1f} to {high:5.1f})  {job['peak_needed_source']}", flush=True)

    def each(self):
        self.assertEqual(len(self.jobs), 9)
        return self.jobs.items()

    def test_identity_and_limit(self):
        for name, job in self.each():
            limit = LIMITS_MIB.get(name, 300) * MIB
            expected = dict(job_id=self.ids[name], scheduler="slurm", uid=1001, name=name,
                            host="node1", cluster="lab", limit_bytes=limit, requested_bytes=limit,
                            cgroup_version=int(CGROUP[1]), seen_from_start=True)
            with self.subTest(name):
                self.assertEqual({key: job[key] for key in expected}, expected)

    def test_peak_needed_is_near_the_truth_and_in_its_range(self):
        for name, job in self.each():
            with self.subTest(name):
                self.assert_near(job["peak_needed_bytes"], self.true_mib[name], job)
                self.assertLessEqual(job["peak_needed_min_bytes"], job["peak_needed_bytes"])
                self.assertLessEqual(job["peak_needed_bytes"], job["peak_needed_max_bytes"])
                self.assertGreaterEqual(job["peak_needed_max_bytes"], self.true_mib[name] * MIB)

    def test_the_curve_reaches_the_peak_however_thin(self):
        for name in "spike", "hidden", "killed":
            with self.subTest(name):
                dump, = run_json(f"jobmem dump --points 5 {self.ids[name]}")
                self.assertEqual(max(point["needed_bytes"] for point in dump["curve"]),
                                 dump["peak_needed_bytes"])

    def test_two_jobs_have_one_kill_each_and_the_rest_none(self):
        for name, job in self.each():
            kills = [(kill["command"], kill["scope"], kill["step"]) for kill in job["oom_kills"]]
            expected = ("oom_limit", 1, [KILLS[name]]) if name in KILLS else ("no_oom", 0, [])
            with self.subTest(name):
                self.assertEqual((job["verdict"], job["oom_kill_count"], kills), expected)

    def test_steps_have_their_own_peaks(self):
        steps = {step["name"]: step for step in self.jobs["survivor"]["steps"]}
        self.assert_near(steps["0"]["peak_needed_bytes"], 100)
        self.assertEqual(steps["0"]["limit_bytes"], 100 * MIB)
        self.assertLess(steps["batch"]["peak_needed_bytes"], 20 * MIB)

    def test_each_kill_is_in_the_journal_once(self):
        for name, (command, scope, _) in KILLS.items():
            entries = run_json(f"journalctl -o json MESSAGE_ID=6f1d3b0c8a5e4f27b9c4d2e7a1805c36 "
                               f"JOBMEM_SCHEDULER=slurm JOBMEM_JOB_ID={self.ids[name]}")
            self.assertEqual([(e["JOBMEM_SCOPE"], e["JOBMEM_UID"]) for e in entries], [(scope, "1001")])
            entry, = entries
            # On a starved node the kernel's report can come later than the daemon waits for it.
            waited_ms = int(entry["__REALTIME_TIMESTAMP"]) // 1000 - int(entry.get("JOBMEM_TIME_MS", 0))
            self.assertIn(entry.get("JOBMEM_COMMAND"), [command, None] if waited_ms >= LOG_PATIENCE_MS else [command])

    def test_only_the_owner_sees_them(self):
        listed = {job["job_id"] for job in run_json("jobmem jobs --all --json", "user1")}
        self.assertLessEqual(set(self.ids.values()), listed)
        for options in "", "-u user1", f"-j {self.ids['killed']}":
            seen = attempt(f"jobmem jobs --all --json {options}", "user2").stdout.splitlines()
            self.assertEqual([job for job in map(json.loads, seen) if job["uid"] != 1002], [])
        for command in "show", "dump":
            self.assertEqual(attempt(f"jobmem {command} {self.ids['killed']}", "user2").returncode, 3)
