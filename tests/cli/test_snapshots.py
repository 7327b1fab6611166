"""Snapshots of running jobs and of the node: saved on a worker, and read where no daemon runs."""

import json
import os
import shutil
import signal
import subprocess
import time
import unittest

from tests.cli.dumps import DAY_MS
from tests.cli.harness import BUILD, QUICK, flowing
from tests.cli.hooks import CLEANED, HOSTILE, OWNER, HookCase
from tests.cli.tree import GIB, MIB
from tests.waiting import wait_for

TIMES = "start_ms", "last_sample_ms", "peak_time_ms", "snapshot_ms"


class SnapshotCase(HookCase):
    def setUp(self):
        super().setUp()
        self.copies = self.dir / "copies"
        self.copies.mkdir()
        self.settings = f"dump_dir = {self.dumps}\nsnapshot_interval = 1s\n"

    def old_job(self, job_id, **details):
        job = self.running_job(job_id, **details)
        self.record(job_id, lambda record: record["last_sample_ms"] - record["start_ms"] > 1000)
        return job

    def save(self, status=0):
        """A pass of the timer, for which the interval has passed."""
        (self.copies / "saved").write_text("0\n")
        return self.upkeep("--snapshot", "--state-dir", self.copies, status=status)

    def snapshots(self):
        return sorted(self.dumps.glob("*/.running/*"))

    def job_dumps(self):
        return [json.loads(path.read_text()) for path in sorted(self.dumps.rglob("*.json"))]

    def login(self, *arguments, **options):
        return self.jobmem(*arguments, env={"JOBMEM_SOCKET": str(self.dir / "none")}, **options)

    def words(self, *arguments):
        return flowing(self.login(*arguments).stdout)

    def backdate(self, by_ms):
        for path in self.snapshots():
            record = json.loads(path.read_text())
            record.update({key: record[key] - by_ms for key in TIMES})
            for point in record["curve"] + [p for s in record["series"] for p in s["points"]]:
                point["time_ms"] -= by_ms
            path.write_text(json.dumps(record))
            path.rename(path.with_name(f"{record['job_id']}@wn-16.{record['start_ms']}.snapshot"))

    def crash(self, *jobs):
        """The node comes back with no job and no history."""
        self.stop(signal.SIGKILL)
        for job in jobs:
            job.task.exit(job.pid)
            job.remove()
        shutil.rmtree(self.state)
        shutil.rmtree(self.copies)
        self.copies.mkdir()
        self.start()


class Saving(SnapshotCase):
    def test_it_is_private_and_is_no_dump(self):
        self.start(self.settings)
        self.old_job(7, name=HOSTILE)
        self.save()
        [path] = self.snapshots()
        record = json.loads(path.read_text())
        self.assertEqual(path, self.dumps / f"{OWNER}/.running/7@wn-16.{record['start_ms']}.snapshot")
        self.assertEqual([record[key] for key in ("state", "name", "snapshot_interval_ms")],
                         ["running", CLEANED, 1000])
        self.assertEqual((path.stat().st_uid, path.stat().st_mode & 0o777), (OWNER, 0o600))
        self.assertEqual(self.job_dumps(), [])

    def test_nothing_is_saved_of_a_young_job_or_before_the_interval_has_passed(self):
        self.start(self.settings + "snapshot_interval = 1h\n")
        self.running_job(7)
        self.assertIn("/.nodes/wn-16/", self.save().stdout)
        self.assertEqual(self.snapshots(), [])
        self.assertEqual(self.upkeep("--snapshot", "--state-dir", self.copies).stdout, "")

    def test_the_curve_grows_from_pass_to_pass_and_keeps_its_peak(self):
        self.start(self.settings + "dump_points = 6\n")
        job = self.old_job(7)
        for mib in 150, 250, 120, 170, 110, 160, 130:
            job.set(anon=mib * MIB)
            self.record(7, needed_bytes=mib * MIB)
            self.save()
        curve = [point["needed_bytes"] for point in json.loads(self.snapshots()[0].read_text())["curve"]]
        self.assertLessEqual(len(curve), 6)
        self.assertEqual((max(curve), curve[-1]), (250 * MIB, 130 * MIB))

    def test_it_goes_when_the_job_ends_whoever_notices_and_whatever_is_kept(self):
        self.start(self.settings)
        ways = [self.epilog, lambda _: self.upkeep("--catch-up"), lambda _: self.save()]
        cases = [(keep, way) for keep in ("all", "kills") for way in ways]
        jobs = [self.running_job(job_id) for job_id in range(1, len(cases) + 1)]
        self.old_job(99)
        for job_id, (job, (keep, way)) in enumerate(zip(jobs, cases), 1):
            self.config.write_text(QUICK + self.settings + f"dump_keep = {keep}\n")
            self.save()
            before = len(self.snapshots())
            self.end(job_id, job)
            way(job_id)
            self.assertEqual((before, len(self.snapshots())), (8 - job_id, 7 - job_id))
        self.assertEqual([dump["job_id"] for dump in self.job_dumps()], ["1", "2", "3"])

    def test_it_stays_until_the_dump_can_be_written(self):
        self.start(self.settings)
        job = self.old_job(7)
        self.save()
        obstacle = self.dumps / f"{OWNER}/7"
        obstacle.touch()
        self.end(7, job)
        self.assertIn("no dump of job 7", self.epilog(7) + self.save(status=1).stderr)
        self.assertEqual(len(self.snapshots()), 1)
        self.assertEqual(list(self.copies.glob("*.snapshot")), [])
        obstacle.unlink()
        self.upkeep("--catch-up")
        self.assertEqual((len(self.job_dumps()), self.snapshots()), (1, []))

    @unittest.skipUnless(os.geteuid() == 0, "only root writes for several users")
    def test_one_users_trouble_is_told_once_and_costs_no_other(self):
        self.start(self.settings)
        self.running_job(1, uid=4242)
        self.running_job(2)
        self.old_job(3)
        (self.dumps / str(OWNER)).touch()
        self.assertEqual(self.save(status=1).stderr.count("no snapshot of job"), 1)
        self.assertEqual([path.name.split("@")[0] for path in self.snapshots()], ["1"])

    def test_turning_the_setting_off_takes_them_back(self):
        self.start(self.settings)
        self.old_job(7)
        self.save()
        self.config.write_text("")
        self.assertIn("needs snapshot_interval", self.upkeep("--snapshot", status=2).stderr)
        self.assertIn("removed", self.save().stdout)
        self.assertEqual(self.snapshots(), [])

    def test_an_unmounted_share_is_named_and_not_made(self):
        self.start(self.settings)
        self.old_job(7)
        self.dumps.rmdir()
        complaints = self.jobmem("epilog", "--snapshot", status=1).stderr
        self.assertEqual(complaints.count("is its storage mounted?"), 2)
        self.assertFalse(self.dumps.exists())

    def test_pruning_takes_those_that_were_left(self):
        self.start(self.settings + "dump_retention = 7d\n")
        self.running_job(7)
        self.old_job(8)
        self.save()
        old, new = self.snapshots()
        os.utime(old, (1000, 1000))
        self.upkeep("--prune")
        self.assertEqual(self.snapshots(), [new])


class Reading(SnapshotCase):
    def rows(self, *options):
        return self.login("jobs", "-nP", "-o", "jobid,state", *options).stdout.split()

    def test_a_running_job_is_seen_with_its_age_and_keeps_its_request(self):
        self.start(self.settings)
        self.assertIn("first snapshot after 1s", self.login("show", 7, status=3).stderr)
        self.ended_job(6)
        self.epilog(6)
        self.old_job(7, limit=8 * GIB)
        self.save()
        self.assertRegex(self.words("show", 7),
                         r"so far needed .*100\.0 MiB.* As of .* ago: a snapshot, saved every 1s")
        self.assertEqual(self.rows(), ["7|running", "6|ended"])
        self.assertEqual(self.rows("--limit", 1), ["7|running"])
        self.assertRegex(self.words("jobs"), r"STATE AGE .* 7 \S+ running [\d.]+m?s ")
        self.assertIn("1 of these rows is from a snapshot", self.login("jobs", "-P").stderr)
        dump = json.loads(self.login("dump", 7).stdout)
        self.assertTrue(dump["snapshot_ms"] and dump["curve"])
        self.assertIn(dump["suggested_request_bytes"], (None, 8 * GIB))
        self.assertEqual(self.rows("--from", self.dumps), ["6|ended"])

    def test_however_many_agree_snapshots_lower_no_request(self):
        self.start(self.settings)
        for job_id in 1, 2, 3, 4:
            self.running_job(job_id, limit=8 * GIB)
        self.old_job(5, limit=8 * GIB)
        self.save()
        for by_ms in 0, DAY_MS:
            self.backdate(by_ms)
            self.assertEqual(len(self.rows()), 5)
            advice = json.loads(self.login("advise", "--name", "solver", "--json").stdout)
            self.assertIn(advice["suggested_request_bytes"], (None, 8 * GIB))

    def test_one_that_is_overdue_is_not_said_to_run(self):
        self.start(self.settings)
        self.old_job(7)
        self.save()
        self.backdate(DAY_MS)
        told = self.words("show", 7)
        self.assertRegex(told, r"was running when last heard of, 1d.* ago.* the next is overdue")
        self.assertNotRegex(told, "still running|so far|Running")
        self.assertEqual(self.rows(), ["7|unknown"])
        self.assertEqual(self.rows("-s", "running") + self.rows("-S", "now-1h"), [])

    def test_a_task_is_found_by_its_name_in_the_array(self):
        self.start(self.settings)
        self.ended_job(813, environ={"SLURM_ARRAY_JOB_ID": 812, "SLURM_ARRAY_TASK_ID": 1})
        self.epilog(813)
        self.old_job(814, environ={"SLURM_ARRAY_JOB_ID": 812, "SLURM_ARRAY_TASK_ID": 2})
        self.save()
        self.assertIn("a snapshot", self.words("show", "812_2"))
        self.assertEqual(self.rows("-j", 812), ["814|running", "813|ended"])

    def test_a_dump_hides_its_own_snapshot_and_joins_those_of_other_nodes(self):
        self.start(self.settings)
        job = self.old_job(7, environ={"SLURM_JOB_NUM_NODES": 2})
        self.save()
        [path] = self.snapshots()
        text = path.read_text()
        self.end(7, job)
        self.epilog(7)
        path.write_text(text)
        self.assertEqual(self.rows(), ["7|ended"])
        self.assertNotIn("snapshot", self.words("show", 7))
        path.with_name(path.name.replace("wn-16", "wn-17")).write_text(text.replace("wn-16", "wn-17"))
        self.assertEqual(len(self.rows()), 1)
        self.assertRegex(self.words("show", 7), "a snapshot of wn-17.* 2 of 2 nodes reported")

    def test_one_that_names_another_owner_or_is_damaged_is_skipped(self):
        self.start(self.settings)
        self.old_job(7)
        self.save()
        [path] = self.snapshots()
        for text in path.read_text().replace(f'"uid":{OWNER}', '"uid":4242'), '{"schema":':
            path.write_text(text)
            self.assertIn(f"skipping {path}", self.login("show", 7, status=3).stderr)


class Crash(SnapshotCase):
    def crashed_job(self, settings=""):
        """It was last heard of before this machine started."""
        self.start(self.settings + settings)
        job = self.old_job(7, limit=8 * GIB)
        self.save()
        self.crash(job)
        self.backdate(int(time.monotonic() * 1000) + 60000)

    def check_recovered(self):
        [dump] = self.job_dumps()
        self.assertEqual([dump[key] for key in ("state", "end_cause", "exit_code", "peak_needed_bytes")],
                         ["ended", "node_down", None, 100 * MIB])
        self.assertIn(dump["suggested_request_bytes"], (None, 8 * GIB))
        self.assertEqual(self.snapshots(), [])
        self.assertRegex(self.words("show", 7),
                         r"was running when its node went down.* 100\.0 MiB.* Ran at least \d")

    def test_the_hook_makes_the_dump_from_the_snapshot_and_nothing_undoes_that(self):
        self.crashed_job("dump_keep = kills\n")
        self.assertEqual(self.epilog(7, SLURM_JOB_EXIT_CODE="0"), "")
        self.check_recovered()
        self.config.write_text(self.settings)
        self.epilog(7, SLURM_JOB_EXIT_CODE="0")
        self.upkeep("--catch-up")
        self.check_recovered()

    def test_so_does_the_catch_up_if_the_share_came_back_after_the_hook(self):
        self.crashed_job()
        away = self.dumps.rename(self.dir / "away")
        self.jobmem("epilog", "--stderr", env={"SLURM_JOB_ID": "7", "SLURM_JOB_UID": str(OWNER)})
        away.rename(self.dumps)
        self.upkeep("--catch-up")
        self.check_recovered()

    def test_a_lost_history_is_no_crash(self):
        self.start(self.settings)
        job = self.old_job(7)
        self.save()
        self.crash(job)
        self.epilog(7, SLURM_JOB_EXIT_CODE="0")
        [dump] = self.job_dumps()
        self.assertEqual([dump[key] for key in ("outcome", "end_cause", "oom_kill_count")],
                         ["unknown", None, None])
        self.assertEqual(dump["gaps"][-1], dict(start_ms=dump["last_sample_ms"], end_ms=dump["end_ms"]))

    def test_without_a_snapshot_no_length_is_made_up(self):
        self.start(f"dump_dir = {self.dumps}\n")
        self.assertIn("never saw job 7", self.epilog(7, SLURM_JOB_EXIT_CODE="0"))
        told = self.words("show", 7)
        self.assertIn("Ran for an unknown time", told)
        self.assertNotIn("status 0", told)
        self.assertEqual(self.words("jobs", "--all", "-n", "-o", "start,elapsed").split(), ["-", "-"])


class Node(SnapshotCase):
    def node_files(self):
        return sorted(self.dumps.glob(".nodes/wn-16/*"))

    def test_a_login_node_tells_what_the_node_itself_would(self):
        self.start(self.settings)
        job = self.old_job(7, name=HOSTILE)
        self.kill_in(7, job, at_limit=False)
        self.save()
        told = self.words("node", "--host", "wn-16")
        self.assertRegex(told, r"^wn-16 had .* available .* As of .* ago: a snapshot, saved every 1s")
        self.assertRegex(told, r"ran out of memory .* was killed in job 7")
        self.assertNotIn("\x1b", told)
        saved = json.loads(self.login("node", "--host", "wn-16", "--json").stdout)
        self.assertEqual(saved, json.loads(self.node_files()[0].read_text()))
        self.assertEqual([job["needed_bytes"] for job in saved["node"]["jobs"]], [100 * MIB])
        self.assertEqual(self.login("node", "--host", "wn-16", "-nP", "-o", "jobid").stdout, "7\n")
        self.assertIn("a snapshot", self.login("node", "--host", "wn-16", "--html").stdout)

    def test_a_node_that_comes_back_leaves_its_last_minutes_alone(self):
        self.start(self.settings)
        job = self.old_job(7)
        self.save()
        self.record(7, lambda record: record["last_sample_ms"] - record["start_ms"] > 2000)
        self.crash(job)
        self.save()
        told = self.words("node", "--host", "wn-16")
        self.assertIn("Jobs 0", told)
        moment = told.split("--at ")[1].split()[0]
        self.assertIn("Jobs 1", self.words("node", "--host", "wn-16", "--at", moment))

    def test_only_the_latest_starts_are_kept(self):
        self.start(self.settings)
        (self.dumps / ".nodes/wn-16").mkdir(0o700, parents=True)
        for started_ms in range(10, 20):
            (self.dumps / f".nodes/wn-16/{started_ms}.snapshot").touch()
        self.save()
        self.assertEqual(sorted(int(path.stem) for path in self.node_files()),
                         [*range(13, 20), self.status()["started_ms"]])

    @unittest.skipUnless(os.geteuid() == 0, "only root acts for a group or another user")
    def test_it_is_for_root_and_the_admin_group(self):
        self.start(self.settings)
        for setting, gid, mode in ("", 0, 0o600), ("admin_group = 54321\n", 54321, 0o640):
            self.config.write_text(self.settings + setting)
            self.save()
            status = self.node_files()[0].stat()
            self.assertEqual((status.st_uid, status.st_gid, status.st_mode & 0o777), (0, gid, mode))
        self.dumps.chmod(0o1777)
        self.own(self.dumps / ".nodes")
        self.assertIn("is a user's", self.save(status=1).stderr)
        self.assertIn("is a user's", self.login("node", "--host", "wn-16", status=1).stderr)

    def test_storage_that_hangs_is_named(self):
        self.start(self.settings)
        self.save()
        hang = self.dir / "hang"
        hang.touch()
        spying = dict(LD_PRELOAD=str(BUILD / "spy.so"), JOBMEM_SPY=os.devnull, JOBMEM_SPY_HANG=str(hang),
                      ASAN_OPTIONS=os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0")
        with subprocess.Popen([BUILD / "jobmem", "node", "--host", "wn-16"], stdout=subprocess.DEVNULL,
                              stderr=subprocess.PIPE, text=True, env=self.environment(**spying)) as process:
            try:
                os.set_blocking(process.stderr.fileno(), False)
                self.assertIn(f"still waiting for {self.dumps} ", wait_for(process.stderr.readline))
            finally:
                hang.unlink()
            self.assertEqual(process.wait(60), 0, process.stderr.read())

    def test_each_failure_to_read_is_named(self):
        def complaint(*options, status=1):
            return self.login("node", "--host", *options, status=status).stderr
        self.assertIn("no dump_dir is set", complaint("wn-16"))
        self.start(self.settings)
        self.assertIn("no node has saved a snapshot", complaint("wn-16"))
        self.assertIn("--host NAME", self.login("node", status=4).stderr)
        self.save()
        self.assertIn("has saved no snapshot", complaint("../wn-17"))
        self.assertIn("no snapshot from 2020", complaint("wn-16", "--at", "2020-01-01"))
        self.assertIn("give --at", complaint("wn-16", "-S", "now-1h", status=2))
        whole = self.node_files()[0].read_text()
        for text in "", "[]", whole[:2000], whole.replace('"past"', '"gone"'), '{"schema": 2}':
            self.node_files()[0].write_text(text)
            self.assertIn(f"cannot read {self.node_files()[0]}", complaint("wn-16"))
