"""Clocks, reboots, shortages and stuck processes."""

import contextlib
import os
import resource
import shutil
import signal
import statistics
from pathlib import Path

from tests.cli.faults import FaultCase
from tests.cli.tree import MIB
from tests.waiting import wait_for

YEAR_SECONDS = 365 * 86400


class NodeFaults(FaultCase):
    def watch_count(self):
        count = 0
        for path in Path(f"/proc/{self.daemon.pid}/fdinfo").iterdir():
            with contextlib.suppress(FileNotFoundError):
                count += path.read_text().count("inotify wd:")
        return count

    def test_the_clock_stepping_either_way(self):
        self.start()
        self.ask("finish", scheduler="slurm", job_id="9", uid=1001)
        job = self.tree.slurm_job(1)
        self.record(1, name="solver")
        for mib, seconds in (150, -YEAR_SECONDS), (200, YEAR_SECONDS), (250, 0):
            self.fault("clock", seconds)
            job.set(anon=mib * MIB)
            self.record(1, needed_bytes=mib * MIB)
            self.assert_still_works(mib)
            self.ticks(3)
        job.remove()
        record = self.record(1, state="ended")
        self.assertLess(record["end_ms"] - record["start_ms"], 3600 * 1000)
        curve = self.ask("curve", run_id=record["run_id"])["curve"]
        self.assertEqual(sorted({point["needed_bytes"] // MIB for point in curve}), [100, 150, 200, 250])
        self.assertEqual(curve, sorted(curve, key=lambda point: point["needed_bytes"]))
        self.saved(9)

    def test_a_reboot_with_jobs_open(self):
        job = self.tree.slurm_job(1, anon=200 * MIB)
        self.start()
        self.saved(1, ended=False)
        self.stop(signal.SIGKILL)
        self.tree.set_boot("boot-2")
        job.set(anon=50 * MIB, peak=0)
        self.tree.process(pid=job.pid, anon=50 * MIB)
        self.start()
        new, old = self.ask("jobs", all=True)["jobs"]
        self.assertEqual((old["state"], old["verdict"], old["peak_needed_bytes"], len(old["gaps"])),
                         ("ended", "unknown", 200 * MIB, 1))
        self.assertEqual((new["state"], new["peak_needed_bytes"]), ("running", 50 * MIB))

    def test_a_reused_pid_is_another_process(self):
        job = self.tree.slurm_job(1)
        self.start()
        self.record(1, name="solver")
        self.tree.process(pid=job.pid, command="other", anon=20 * MIB)
        record = self.record(1, rss_bytes=20 * MIB)
        self.assertEqual([(p["command"], p["peak_rss_bytes"]) for p in record["processes"]],
                         [("solver", 100 * MIB), ("other", 20 * MIB)])

    def test_a_small_program_that_execs_is_listed_once(self):
        job = self.tree.slurm_job(1, anon=8 * MIB)
        self.start()
        self.record(1, name="solver")
        self.tree.process(pid=job.pid, command="other", anon=2 * MIB)
        record = self.record(1, rss_bytes=2 * MIB)
        self.assertEqual([process["command"] for process in record["processes"]], ["other"])

    def test_descriptors_running_out(self):
        jobs = {str(job_id): self.tree.slurm_job(job_id) for job_id in range(1, 61)}
        self.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (96, 96)))
        status = self.status()
        self.assertGreater(status["untracked_job_count"], 0)
        self.assertEqual(status["job_count"] + status["untracked_job_count"], 60)
        for running in self.jobmem_json("jobs", "--json"):
            jobs.pop(running["job_id"]).remove()
        for job_id in list(jobs)[10:]:
            jobs.pop(job_id).remove()
        for job_id in jobs:
            self.record(job_id, needed_bytes=100 * MIB, seen_from_start=False)
        self.assert_still_works()

    def test_inotify_watches_running_out(self):
        self.fault("no_watches")
        self.start()
        self.assert_still_works()
        self.assertGreater(self.status()["unwatched_dir_count"], 0)
        self.mend("no_watches")
        wait_for(lambda: not self.status()["unwatched_dir_count"])

    def test_a_wide_job_is_watched_whole_and_raises_no_alarm(self):
        job = self.tree.slurm_job(1)
        for rank in range(384):
            job.child(f"step_0/user/task_{rank}", anon=MIB).spawn()
        self.start()
        self.record(1, name="solver")
        self.ticks(25)
        self.assertEqual(self.status()["unwatched_dir_count"], 0)
        self.assertGreater(self.watch_count(), 384)

    def test_a_job_that_makes_many_cgroups_gets_few_watches_and_raises_no_alarm(self):
        job = self.tree.slurm_job(1)
        for number in range(300):
            job.child(f"step_batch/user/task_0/own_{number}")
        self.start()
        self.record(1, name="solver")
        self.ticks(25)
        self.assertEqual(self.status()["unwatched_dir_count"], 0)
        self.assertLess(self.watch_count(), 150)

    def test_fifos_in_place_of_cmdline_environ_and_an_ad(self):
        stuck = [self.tree.slurm_job(job_id) for job_id in (1, 2)]
        for job, name in zip(stuck, ["cmdline", "environ"]):
            path = self.tree.root / f"proc/{job.pid}/{name}"
            path.unlink()
            os.mkfifo(path)
        os.mkfifo(self.tree.root / "ad")
        self.tree.cgroup("htcondor/condor_execute_slot1", anon=MIB).spawn(environ={"_CONDOR_JOB_AD": "/ad"})
        self.start("command_lines = yes\n")
        self.assert_still_works()
        wait_for(lambda: self.status()["reader_timeout_count"] == 2)
        stuck[0].set(anon=120 * MIB)
        self.record(1, name=None, uid=1001, needed_bytes=120 * MIB)
        self.record("slot1", uid=1001, needed_bytes=MIB)

    def test_the_helper_killed(self):
        self.start()
        self.assert_still_works(1)
        helper, = self.children()
        os.kill(helper, signal.SIGKILL)
        wait_for(lambda: "no reader helper" in self.log.read_text())
        self.assert_still_works(2)
        self.assertTrue(self.status()["reader_connected"])

    def test_an_odd_cgroup_costs_only_its_own_sample(self):
        odd = self.tree.slurm_job(1)
        (odd.dir / "memory.stat").write_text("anon banana\n")
        self.start()
        self.assert_still_works()
        self.record(1, needed_bytes=None, peak_needed_bytes=None)
        odd.set()
        self.record(1, needed_bytes=100 * MIB)

    def test_ten_thousand_jobs_leave_nothing_behind(self):
        template = self.tree.slurm_job(0)
        scope, spare = template.dir.parent, self.dir / "spare"
        for slot in range(100):
            shutil.copytree(template.dir, spare / str(slot))
        template.remove()
        self.start()
        process = Path(f"/proc/{self.daemon.pid}")

        def footprint():
            wait_for(lambda: not self.status()["unsaved_job_count"])
            self.ticks(1)
            anon_kib = int((process / "status").read_text().split("RssAnon:")[1].split()[0])
            return anon_kib, len(list((process / "fd").iterdir()))

        marks = []
        for first in range(1, 10001, 100):
            for slot in range(100):
                (spare / str(slot)).rename(scope / f"job_{first + slot}")
            wait_for(lambda: self.status()["job_count"] == 100, pause=0.002)
            for slot in range(100):
                (scope / f"job_{first + slot}").rename(spare / str(slot))
            wait_for(lambda: self.status()["job_count"] == 0, pause=0.002)
            if first % 1000 == 901:
                marks.append(footprint())
        sizes_kib, fd_counts = zip(*marks)
        self.assertEqual(self.sql("SELECT count(*), count(DISTINCT job_id) FROM runs"), [(10000, 10000)])
        self.assertAlmostEqual(fd_counts[-1], fd_counts[0], delta=4)
        # AddressSanitizer holds freed memory back, and checks for leaks itself.
        if "libasan" not in (process / "maps").read_text():
            # A leak adds to every thousand. A busy host adds a step, when more ended runs wait at once.
            growths_kib = [later - earlier for earlier, later in zip(sizes_kib, sizes_kib[1:])]
            self.assertLess(statistics.median(growths_kib), 256, sizes_kib)
