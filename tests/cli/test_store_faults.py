"""After each fault of the disk or the database the daemon still samples, answers, and owns up."""

import random
import signal
import subprocess

from tests.cli.faults import FaultCase
from tests.cli.tree import MIB
from tests.waiting import wait_for


class StoreFaults(FaultCase):
    def refused(self, *options):
        done = subprocess.run([*self.daemon_command(), *options], capture_output=True, text=True,
                              env=self.shim_environment(), timeout=60)
        self.assertEqual(done.returncode, 1, done.stderr)
        return done.stderr

    def files(self):
        return {path.name: path.read_bytes() for path in self.state.iterdir()}

    def test_kill_9_at_200_points(self):
        """The shim kills the daemon halfway through one of SQLite's writes."""
        seeded = random.Random(9)
        self.config.write_text("interval = 100ms\nflush_interval = 100ms\n")
        jobs, committed, points = [], set(), set()
        for job_id in range(1, 201):
            jobs.append(self.tree.slurm_job(job_id))
            if len(jobs) > 3:
                jobs.pop(0).remove()
            seeded.choice(jobs).set(anon=seeded.randint(1, 250) * MIB)
            self.fault("die", seeded.randint(1, 90))
            done = subprocess.run(self.daemon_command(), env=self.shim_environment(), timeout=60,
                                  stderr=subprocess.PIPE, text=True)
            self.assertEqual(done.returncode, -signal.SIGKILL, done.stderr)
            self.assertNotIn("corrupt", done.stderr)

            # Every other time the daemon itself must recover the WAL.
            if job_id % 2 or not self.sql("SELECT 1 FROM sqlite_master WHERE name = 'runs'"):
                continue
            self.assertEqual(self.sql("PRAGMA integrity_check"), [("ok",)])
            runs = self.sql("SELECT id, job_id FROM runs")
            self.assertEqual(len(runs), len({job for _, job in runs}), "a job has two records")
            now = set(self.sql("SELECT run, time_ms, needed_bytes FROM points"))
            self.assertLessEqual(committed, set(runs))
            self.assertLessEqual(points, now)
            committed, points = set(runs), now
        self.assertGreater(len(committed), 100)
        self.mend("die")
        self.start()
        self.assert_still_works()

    def check_unwritable(self, fault):
        self.start()
        old = self.tree.slurm_job(1)
        self.record(1, name="solver")
        old.remove()
        self.saved(1)
        self.fault(fault)
        job = self.tree.slurm_job(2, anon=290 * MIB)
        self.record(2, name="solver")
        self.tree.log_kill(500, "greedy", job.task, job)
        self.record(2, verdict="oom_limit")
        job.remove()
        self.record(2, state="ended")
        wait_for(lambda: self.status()["store_error"] and self.status()["unsaved_job_count"] == 1)
        self.assert_still_works()
        self.record(1, state="ended")

        self.mend(fault)
        self.saved(2)
        wait_for(lambda: not self.status()["store_error"])
        self.assertEqual(self.sql("SELECT kills FROM runs WHERE job_id = '2'"), [(1,)])
        self.assertEqual(self.sql("PRAGMA integrity_check"), [("ok",)])
        self.assertEqual(self.log.read_text().count("cannot write the history"), 1)

    def test_a_read_only_disk(self):
        self.check_unwritable("read_only")

    def test_a_disk_that_is_full_from_the_first_start(self):
        self.fault("disk_full")
        self.start()
        self.assert_still_works(1)
        wait_for(lambda: self.status()["store_error"])
        self.mend("disk_full")
        wait_for(lambda: not self.status()["store_error"])
        self.saved(1, ended=False)

    def test_a_full_disk_costs_old_curves_and_no_record(self):
        self.start()
        for job_id in range(1, 11):
            self.ask("finish", scheduler="slurm", job_id=str(job_id), uid=1001)
        self.stop()
        self.sql("WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < 1500) "
                 "INSERT INTO points (run, time_ms, needed_bytes, total_bytes) "
                 "SELECT id, n, n << 20, n << 20 FROM runs, t")
        self.start("max_size = 4M\n")
        for job_id in range(11, 501):
            self.ask("finish", scheduler="slurm", job_id=str(job_id), uid=1001)
            if job_id % 10 == 0:
                self.saved(job_id)
            if job_id == 100:
                self.fault("disk_full", sum(map(len, self.files().values())))
        self.assertEqual(self.sql("SELECT count(*) FROM runs"), [(500,)])
        (count, peak), = self.sql("SELECT count(*), max(needed_bytes) FROM points")
        self.assertEqual((count < 100, peak), (True, 1500 * MIB))
        self.assert_still_works()

    def test_points_that_outgrow_the_ring_are_counted_as_lost_and_the_peak_stays(self):
        job = self.tree.slurm_job(1, anon=290 * MIB)
        self.fault("read_only")
        self.start("quick_interval = off\n")
        self.record(1, needed_bytes=290 * MIB)
        seeded = random.Random(1)
        wait_for(lambda: job.set(anon=seeded.randint(1, 200) * MIB) and self.status()["lost_point_count"])
        curve = self.ask("curve", run_id=self.record(1)["run_id"])["curve"]
        self.assertEqual(max(point["needed_bytes"] for point in curve), 290 * MIB)

    def test_a_corrupt_database_is_set_aside(self):
        self.tree.slurm_job(1)
        for damage, offset in ("header", 0), ("page", 4096 * 2):
            with self.subTest(damage):
                self.start()
                self.saved(1, ended=False)
                count = self.status()["store_set_aside_count"]
                self.stop()
                with open(self.state / "jobmem.db", "r+b") as database:
                    database.seek(offset)
                    database.write(b"\xff" * 4096 * 4)
                damaged = self.files()["jobmem.db"]
                self.start()
                wait_for(lambda: self.status()["store_set_aside_count"] == count + 1)
                self.saved(1, ended=False)
                self.assertIn(damaged, [data for name, data in self.files().items() if "corrupt" in name])
                self.assert_still_works(100 + count)
                self.stop()

    def test_a_newer_format_is_refused_untouched(self):
        self.start()
        self.stop()
        self.sql("PRAGMA user_version = 99")
        before = self.files()["jobmem.db"]
        self.assertIn("has format 99, from a newer jobmem", self.refused())
        self.assertEqual(self.files()["jobmem.db"], before)

    def test_a_second_daemon_is_refused(self):
        self.start()
        self.assertIn("in use by another jobmemd", self.refused("--socket", self.dir / "other"))
        self.assertIn("another jobmemd is listening", self.refused("--state-dir", self.dir / "other"))
        self.assert_still_works()

    def test_state_on_nfs_is_refused(self):
        self.fault("nfs")
        self.assertIn("is on NFS", self.refused())
        self.assertEqual(self.files(), {})
