"""The daemon on fixture trees: finding jobs, following them, and its own life."""

import signal
import socket
import subprocess
import tarfile

from tests.cli.faults import FaultCase
from tests.cli.harness import BUILD, SOURCE, Case
from tests.cli.tree import GIB, MIB, Tree
from tests.waiting import wait_for


class Captures(Case):
    """Trees that were copied from real Slurm nodes while the lab scenarios ran."""

    def check(self, capture, cgroup_version):
        self.tree.root = self.dir / capture
        with tarfile.open(SOURCE / "tests/trees" / f"{capture}.tar.gz") as archive:
            archive.extractall(self.tree.root)
        self.start()
        jobs = {"steady": (1, 200, 300), "spike": (2, 200, 300), "cache": (3, 50, 300),
                "shm": (4, 200, 300), "forks": (5, 200, 300), "hidden": (6, 200, 300),
                "killed": (8, 200, 200), "survivor": (9, 100, 400)}
        kills = {"killed": [("greedy", "job")], "survivor": [("worker", "step")]}
        for name, (job_id, true_mib, limit_mib) in jobs.items():
            job = self.record(
                job_id, lambda job: [(k["command"], k["scope"]) for k in job["oom_kills"]]
                == kills.get(name, []), name=name, uid=1001, host="node1", state="running",
                limit_bytes=limit_mib * MIB, requested_bytes=limit_mib * MIB,
                cgroup_version=cgroup_version, seen_from_start=False)
            self.assertAlmostEqual(job["peak_needed_bytes"] / MIB, true_mib, delta=true_mib / 10)
        self.assertEqual(len(self.ask("jobs")["jobs"]), len(jobs))
        self.assertLess(self.record(9)["steps"][0]["peak_needed_bytes"], 10 * MIB)

    def test_slurm_22_05_on_v1(self):
        self.check("slurm-22.05-v1", 1)

    def test_slurm_24_11_on_v2(self):
        self.check("slurm-24.11-v2", 2)


class Lifetime(FaultCase):
    def runs(self, job_id):
        return self.ask("jobs", all=True, ids=[str(job_id)])["jobs"]

    def test_a_job_from_start_to_end(self):
        self.start()
        job = self.tree.slurm_job(7)
        self.record(7, name="solver", uid=1001, needed_bytes=100 * MIB, rss_bytes=100 * MIB)
        job.set(anon=120 * MIB, shmem=30 * MIB, cache=90 * MIB, limit=400 * MIB)
        self.record(7, needed_bytes=150 * MIB, cache_bytes=90 * MIB, limit_bytes=400 * MIB)
        job.remove()
        self.record(7, state="ended", peak_needed_bytes=150 * MIB, verdict="no_oom")
        self.assertEqual(self.ask("jobs")["jobs"], [])

    def test_a_leftover_cgroup_is_no_job_and_an_emptied_one_ends_until_it_fills_again(self):
        leftover, job = self.tree.slurm_job(1), self.tree.slurm_job(2)
        leftover.task.exit(leftover.pid)
        self.start()
        self.record(2, state="running")
        job.task.exit(job.pid)
        self.record(2, state="ended")
        self.assertEqual(self.runs(1), [])

        job.task.spawn(environ={"SLURM_JOB_NAME": "solver"})
        self.record(2, state="running")
        self.assertEqual(len(self.runs(2)), 1)

    def test_a_cgroup_that_returns_is_one_record_even_across_a_restart(self):
        self.start()
        for step, mib in enumerate([100, 200, 50]):
            job = self.tree.slurm_job(7, step=step, anon=mib * MIB)
            self.record(7, lambda record: len(record["steps"]) == step + 1, name="solver",
                        needed_bytes=mib * MIB, state="running")
            job.remove()
            self.record(7, state="ended")
            if step == 1:
                self.stop()
                self.start()
        run, = self.runs(7)
        self.assertEqual(run["peak_needed_bytes"], 200 * MIB)
        self.assertEqual([step["peak_needed_bytes"] // MIB for step in self.record(7)["steps"]],
                         [100, 200, 50])
        needed = [p["needed_bytes"] // MIB for p in self.ask("curve", run_id=run["run_id"])["curve"]]
        self.assertEqual([mib for i, mib in enumerate(needed) if needed[i - 1:i] != [mib]],
                         [100, 0, 200, 0, 50])

    def test_a_requeue_and_a_reused_id_are_new_runs(self):
        self.start()
        for job_id, first, second in ((1, dict(), dict()),
                                      (2, dict(step=0), dict(step=1, environ={"SLURM_RESTART_COUNT": 1})),
                                      (3, dict(step=0), dict(step=1, uid=1002))):
            job = self.tree.slurm_job(job_id, anon=200 * MIB, **first)
            self.record(job_id, name="solver")
            job.remove()
            self.record(job_id, state="ended")
            self.tree.slurm_job(job_id, anon=50 * MIB, **second)
            self.record(job_id, state="running", peak_needed_bytes=50 * MIB)
            self.assertEqual([run["state"] for run in self.runs(job_id)], ["running", "ended"])

    def test_a_restart_resumes_with_a_gap_and_closes_what_ended(self):
        self.start()
        going, gone = self.tree.slurm_job(1, anon=200 * MIB), self.tree.slurm_job(2)
        self.record(2, name="solver")
        going.set(anon=80 * MIB, oom=1, oom_local=1, oom_kill=1)
        before = self.record(1, name="solver", needed_bytes=80 * MIB)
        self.stop()
        gone.remove()
        self.start()

        after = self.record(1, lambda job: job["sample_count"] > before["sample_count"] + 2)
        for key in "run_id", "start_ms", "peak_needed_bytes", "name", "state":
            self.assertEqual(after[key], before[key])
        self.assertEqual(len(after["gaps"]), 1)
        self.assertGreaterEqual(after["gaps"][0]["start_ms"], before["last_sample_ms"])
        self.assertLessEqual(after["oom_kill_count"], 1)
        closed = self.record(2, state="ended", verdict="unknown", peak_needed_bytes=100 * MIB,
                             peak_needed_max_bytes=300 * MIB)
        self.assertEqual(closed["gaps"][-1]["end_ms"], closed["end_ms"])
        self.assertEqual(len(self.ask("jobs", all=True)["jobs"]), 2)

    def test_a_kill_is_counted_once_across_restarts(self):
        self.start()
        job = self.tree.slurm_job(1, anon=290 * MIB)
        self.record(1, name="solver")
        for count in 1, 2:
            if count == 2:
                self.stop()
            job.task.set(oom_kill=count)
            job.set(oom=count, oom_local=count, oom_kill=count)
            self.tree.log_kill(500 + count, f"victim{count}", job.task, job)
            if count == 2:
                self.start()
            self.record(1, lambda record: [kill["command"] for kill in record["oom_kills"]]
                        == ["victim1", "victim2"][:count], oom_kill_count=count, verdict="oom_limit")
        self.stop()
        self.start()
        self.ticks()
        self.record(1, oom_kill_count=2)
        self.assertEqual(self.status()["oom_kill_total"], 2)

    def test_the_node_at_a_past_moment(self):
        self.start()
        first, second = self.tree.slurm_job(1), self.tree.slurm_job(2, anon=50 * MIB)
        self.tree.set_memory(total=64 * GIB, available=GIB)
        self.record(1, name="solver")
        self.record(2, name="solver")
        self.ticks()
        then_ms = self.ask("node")["node"]["time_ms"]
        self.ticks()
        first.remove()
        second.set(anon=250 * MIB)
        self.tree.set_memory(total=64 * GIB, available=50 * GIB)
        self.record(2, needed_bytes=250 * MIB)
        for _ in "memory", "store":
            node = self.ask("node", at_ms=then_ms)["node"]
            self.assertEqual((node["available_bytes"], node["needed_bytes"], node["limit_bytes"]),
                             (GIB, 150 * MIB, 600 * MIB))
            self.stop()
            self.start()
        self.assertEqual(self.ask("node", at_ms=1000)["error"], "no_data")

    def test_the_hook_finishes_a_job_that_is_running_stored_or_never_seen(self):
        self.start()
        self.tree.slurm_job(1)
        stored = self.tree.slurm_job(2)
        self.record(2, name="solver")
        stored.remove()
        self.saved(2)
        self.stop()
        self.start()
        for job_id, peak in (1, 100 * MIB), (2, 100 * MIB), (3, None):
            job = self.ask("finish", scheduler="slurm", job_id=str(job_id), uid=1001, exit_code=7)["job"]
            self.assertEqual((job["state"], job["exit_code"], job["peak_needed_bytes"]), ("ended", 7, peak))
        self.ticks(12)
        self.assertEqual([job["exit_code"] for job in self.ask("jobs", all=True)["jobs"]], [7, 7, 7])

    def test_lists_come_in_pages(self):
        self.start()
        for job_id in range(1, 8):
            self.ask("finish", scheduler="slurm", job_id=str(job_id), uid=1001)
            if job_id == 4:
                self.stop()
                self.start()
        found, page = [], {"next": None}
        while not found or page["next"]:
            page = self.ask("jobs", all=True, limit=3, after=page["next"])
            found += [job["job_id"] for job in page["jobs"]]
        self.assertEqual(found, list("7654321"))


class LifetimeOnV1(Case):
    cgroup_version = 1

    def test_a_kill_outlives_the_directory_that_counted_it(self):
        job = self.tree.slurm_job(1, uid=1002, anon=295 * MIB)
        (self.tree.root / "dev/kmsg").unlink()
        self.start()
        self.record(1, uid=1002, cgroup_version=1, oom_kill_count=0)
        job.task.set(oom_kill=1)
        self.record(1, oom_kill_count=1)
        job.step.remove()
        kill, = self.record(1, state="ended", verdict="oom_limit", oom_kill_count=1)["oom_kills"]
        self.assertEqual((kill["step"], kill["task"], kill["source"]), ("batch", 0, "counters"))


class Service(Case):
    def test_a_kernel_without_memory_peak(self):
        self.tree = Tree(self.tree.root, kernel_peak=False)
        self.tree.slurm_job(1)
        self.start()
        self.record(1, peak_total_source="sampled", peak_needed_bytes=100 * MIB,
                    peak_needed_max_bytes=300 * MIB)

    def test_ten_thousand_processes_are_all_read_in_time(self):
        job = self.tree.slurm_job(1)
        status = (self.tree.root / f"proc/{job.pid}/status")
        for pid in range(20000, 30000):
            (self.tree.root / f"proc/{pid}").symlink_to(status.parent)
        job.task.pids += range(20000, 30000)
        job.task.spawn(pid=30000, command="last", anon=200 * MIB)
        self.start()
        record = self.record(1, rss_bytes=(10001 * 100 + 200) * MIB)
        self.assertEqual(record["processes"][0]["command"], "last")

    def test_a_failed_reload_keeps_the_old_settings(self):
        self.tree.slurm_job(1)
        self.start()
        self.config.write_text("interval = 200ms\nintervall = 1s\n")
        self.daemon.send_signal(signal.SIGHUP)
        wait_for(lambda: f"{self.config}:2: unknown key 'intervall'" in self.log.read_text())
        self.assertEqual(self.status()["interval_ms"], 100)
        self.config.write_text("interval = 200ms\ncommand_lines = yes\n")
        self.daemon.send_signal(signal.SIGHUP)
        self.record(1, interval_ms=200, command_line=None)
        self.tree.slurm_job(2)
        self.record(2, command_line="solver")

    def test_check_config_and_wrong_options(self):
        self.config.write_text("\nretention = soon\n")
        for options, status, message in (
                (["--config", self.config, "--check-config"], 1, f"{self.config}:2: retention: 'soon'"),
                (["--config", SOURCE / "systemd/jobmem.conf", "--check-config"], 0, ""),
                (["--config", "/dev/null", "--interval", "10ms"], 1, "between 0.1s and 1h"),
                (["--bogus"], 2, "--help")):
            done = subprocess.run([BUILD / "jobmemd", *options], capture_output=True, text=True)
            self.assertEqual(done.returncode, status, done.stderr)
            self.assertIn(message, done.stderr)

    def test_it_tells_systemd_when_it_is_ready_alive_and_stopping(self):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.bind(str(self.dir / "notify"))
            manager.settimeout(60)
            self.start(env=self.environment(NOTIFY_SOCKET=str(self.dir / "notify")))
            self.assertEqual([manager.recv(100), manager.recv(100)], [b"READY=1", b"WATCHDOG=1"])
            self.stop()
            while manager.recv(100) != b"STOPPING=1":
                pass

    def test_sigterm_flushes_what_the_interval_has_not(self):
        job = self.tree.slurm_job(1)
        self.start("flush_interval = 10m\n")
        self.record(1, name="solver")
        self.ticks()
        job.set(anon=222 * MIB)
        run_id = self.record(1, needed_bytes=222 * MIB)["run_id"]
        self.stop()
        job.remove()
        self.start()
        self.assertEqual(self.ask("curve", run_id=run_id)["curve"][-1]["needed_bytes"], 222 * MIB)
