"""`jobmem epilog` as a hook and as a timer: dumps, summaries, the catch-up and pruning."""

import fcntl
import json
import os
import resource
import signal
import subprocess
import time
import unittest
from pathlib import Path

from tests.cli.harness import BUILD, QUICK
from tests.cli.hooks import CLEANED, HOSTILE, OWNER, HookCase
from tests.cli.tree import MIB
from tests.waiting import wait_for

DAY = 24 * 3600
F_GETPIPE_SZ = 1032


class Hook(HookCase):
    def test_the_dump_is_one_private_line_with_the_hooks_facts(self):
        self.start()
        record = self.ended_job(7, name=HOSTILE)
        self.assertEqual(self.epilog(7, SLURM_JOB_EXIT_CODE="768", SLURM_JOB_RESTART_COUNT="2"), "")
        path = self.dumps / f"{OWNER}/7/wn-16.{record['start_ms']}.json"
        self.assertEqual(self.files(), [path])
        [line] = path.read_text().splitlines(keepends=True)
        dump = json.loads(line)
        self.assertTrue(line.endswith("}\n"))
        self.assertEqual([dump[key] for key in ("state", "exit_code", "restart_count", "name")],
                         ["ended", 3, 2, CLEANED])
        self.assertEqual(max(point["needed_bytes"] for point in dump["curve"]), 100 * MIB)
        for each, mode in (path, 0o600), (path.parent, 0o700), (path.parent.parent, 0o700):
            self.assertEqual((each.stat().st_uid, each.stat().st_mode & 0o7777), (OWNER, mode))

        self.assertEqual(self.epilog(7), "")
        self.assertEqual(self.files(), [path])

    @unittest.skipUnless(os.geteuid() == 0, "only root gives a directory to a group")
    def test_the_admin_group_may_be_a_number_that_has_no_name(self):
        self.start("admin_group = 54321\n")
        self.ended_job(7)
        self.assertEqual(self.epilog(7), "")
        status = self.files()[0].stat()
        self.assertEqual((status.st_gid, status.st_mode & 0o777), (54321, 0o640))

    def test_a_thinned_curve_keeps_its_peak(self):
        self.start()
        job = self.running_job(7)
        for mib in 150, 120, 250, 130, 170:
            job.set(anon=mib * MIB)
            self.record(7, needed_bytes=mib * MIB)
        self.end(7, job)
        self.epilog(7, "--points", 2)
        curve = json.loads(self.files()[0].read_text())["curve"]
        self.assertLessEqual(len(curve), 2)
        self.assertIn(250 * MIB, [point["needed_bytes"] for point in curve])

    def test_only_kills_and_long_jobs_are_kept_on_request(self):
        self.start()
        self.ended_job(1)
        self.ended_job(2, killed=True)
        for setting, kept in [("dump_keep = kills", ["2"]), ("dump_min_duration = 1h", ["2"]),
                              ("dump_keep = kills\ndump_min_duration = 0", ["2"]),
                              ("dump_min_duration = 0", ["1", "2"])]:
            self.config.write_text(setting)
            self.assertEqual(self.epilog(1) + self.epilog(2), "")
            self.assertEqual(self.dumped_ids(), kept)

    def test_a_job_whose_start_was_missed_is_not_taken_for_a_short_one(self):
        found_running = self.tree.slurm_job(1, uid=OWNER)
        self.start("dump_min_duration = 1h\n")
        self.record(1, name="solver")
        self.end(1, found_running)
        self.ended_job(2)
        self.assertEqual(self.epilog(1) + self.epilog(2), "")
        self.assertEqual(self.dumped_ids(), ["1"])

    def test_a_symlink_in_the_users_tree_is_not_followed(self):
        self.start()
        name = f"wn-16.{self.ended_job(7)['start_ms']}.json"
        elsewhere, user_dir = self.dir / "elsewhere", self.dumps / str(OWNER)
        elsewhere.mkdir()
        self.own(elsewhere)
        for link in user_dir, user_dir / "7":
            link.symlink_to(elsewhere)
            self.assertIn(f"{link}: it is a symlink", self.epilog(7))
            link.unlink()
            link.mkdir()
            self.own(link)
        (user_dir / "7" / name).symlink_to(elsewhere / "victim")
        self.assertEqual(self.epilog(7), "")
        self.assertEqual(self.dumped_ids(), ["7"])
        self.assertEqual(list(elsewhere.iterdir()), [])

    def test_the_directory_is_made_but_not_its_parents(self):
        self.start()
        self.ended_job(7)
        self.dumps = self.dir / "unmounted/dumps"
        self.assertIn("No such file or directory", self.epilog(7))
        self.dumps = self.dir / "new"
        self.assertEqual(self.epilog(7), "")
        self.assertEqual(self.dumped_ids(), ["7"])

    def test_a_write_that_fails_leaves_nothing_behind(self):
        self.start()
        self.ended_job(7)
        done = subprocess.run(
            [BUILD / "jobmem", "epilog", "--stderr", "--dir", self.dumps], capture_output=True,
            env=self.environment(SLURM_JOB_ID="7"), text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
        self.assertEqual(done.returncode, 0)
        self.assertIn("File too large", done.stderr)
        self.assertEqual(list(self.dumps.glob("*/*")), [])

    def test_every_trouble_is_named_and_exits_0(self):
        self.assertIn("the daemon is not running", self.epilog(7))
        self.assertIn("unknown option --bogus", self.epilog(7, "--bogus"))
        self.assertIn("unknown scheduler 'cron'", self.epilog(7, "--scheduler", "cron"))
        self.assertIn("nothing here names a job", self.epilog("../7"))
        self.start()
        self.assertIn("never saw", self.epilog(8))
        self.daemon.send_signal(signal.SIGSTOP)
        self.assertRegex(self.epilog(7, "--timeout", "1s"), "is not answering|waiting for the daemon")

    def test_a_bad_configuration_does_not_cost_the_dump(self):
        self.start()
        self.ended_job(7)
        self.config.write_text("dump_pionts = 5\n")
        self.assertIn("jobmem.conf:1", self.epilog(7))
        self.assertEqual(self.dumped_ids(), ["7"])

    def hung_hook(self, stderr):
        """It waits for an ad that never comes."""
        self.config.write_text("epilog_timeout = 1s\n")
        return subprocess.Popen([BUILD / "jobmem", "epilog", "--stderr", "--scheduler", "htcondor"],
                                stdin=subprocess.PIPE, stderr=stderr, text=True,
                                env=self.environment())

    def test_work_that_hangs_is_abandoned_with_a_reason_even_by_a_starved_hook(self):
        with self.hung_hook(subprocess.PIPE) as hook:
            self.assertIn("set dump_dir", hook.stderr.readline())
            wait_for(lambda: ") S " in Path(f"/proc/{hook.pid}/stat").read_text(), "it to wait")
            hook.send_signal(signal.SIGSTOP)
            deadline = time.monotonic() + 1
            wait_for(lambda: time.monotonic() > deadline, "its deadline to pass")
            hook.send_signal(signal.SIGCONT)
            self.assertIn("gave up after 1s while reading the job ad", hook.stderr.read())
            self.assertEqual(hook.wait(), 0)

    def test_output_that_nobody_takes_does_not_hold_it(self):
        unread, full = os.pipe()
        self.addCleanup(os.close, unread)
        self.addCleanup(os.close, full)
        os.write(full, bytes(fcntl.fcntl(full, F_GETPIPE_SZ)))
        with self.hung_hook(full) as hook:
            self.assertEqual(hook.wait(60), 0)


class Summary(HookCase):
    def output(self, name):
        path = self.dir / name
        path.write_text("the job's own words\n")
        return self.own(path)

    def test_it_is_appended_to_the_file_that_the_pattern_names(self):
        self.start("epilog_summary = yes\n")
        self.ended_job(7, killed=True, name="align")
        for pattern, name in ("", "slurm-7.out"), ("%x.%4j.%r.log", "align.0007.0.log"):
            path = self.output(name)
            self.assertEqual(self.epilog(7, SLURM_JOB_STDOUT=pattern,
                                         SLURM_JOB_WORK_DIR=str(self.dir)), "")
            self.assertRegex(path.read_text(), r"(?s)^the job's own words\n\n.*Job 7 .*--mem=")

    def test_a_slurm_that_names_no_file_is_complained_of(self):
        self.start("epilog_summary = yes\n")
        self.ended_job(7)
        self.assertIn("no summary of job 7: its output file is not known", self.epilog(7))

    def test_a_name_that_is_too_long_is_not_blamed_on_slurm(self):
        self.start("epilog_summary = yes\n")
        self.ended_job(7)
        told = self.epilog(7, SLURM_JOB_STDOUT="%10j" * 500, SLURM_JOB_WORK_DIR=str(self.dir))
        self.assertIn("no summary of job 7: the name of its output file is too long", told)

    def test_output_is_left_alone_where_errors_go_elsewhere(self):
        self.start("epilog_summary = yes\n")
        self.ended_job(7)
        data, errors = self.output("data"), self.output("7.err")
        for name in "%j.err", "/dev/null":
            self.assertEqual(self.epilog(7, SLURM_JOB_STDOUT="data", SLURM_JOB_STDERR=name,
                                         SLURM_JOB_WORK_DIR=str(self.dir)), "")
        self.assertEqual(data.read_text(), "the job's own words\n")
        self.assertEqual(errors.read_text().count("Job 7 "), 1)

    def test_a_job_that_an_array_task_submitted_writes_to_its_own_file(self):
        self.start("epilog_summary = yes\n")
        # The task has not been seen yet when its heir runs, as if it were on another node.
        for job_id in 900, 815:
            self.ended_job(job_id, environ={"SLURM_ARRAY_JOB_ID": 812, "SLURM_ARRAY_TASK_ID": 3})
        for pattern, of_task, of_heir in [("", "slurm-812_3.out", "slurm-900.out"),
                                          ("%A.%a", "812.3", "900.4294967294")]:
            paths = {815: self.output(of_task), 900: self.output(of_heir)}
            for job_id in paths:
                self.assertEqual(self.epilog(job_id, SLURM_JOB_STDOUT=pattern,
                                             SLURM_JOB_WORK_DIR=str(self.dir)), "")
            self.assertEqual([path.read_text().count("Job ") for path in paths.values()], [1, 1])

    def test_other_nodes_speak_only_of_a_kill(self):
        self.start()
        path = self.output("out")
        for job_id, killed in (1, False), (2, True):
            self.ended_job(job_id, killed, step="0", environ={"SLURM_JOB_NUM_NODES": 4})
            self.epilog(job_id, "--summary", SLURM_JOB_STDOUT=str(path))
            self.assertEqual(f"Job {job_id} " in path.read_text(), killed)

    def test_only_an_existing_regular_file_is_written(self):
        self.start()
        self.ended_job(7)
        target = self.output("target")
        (self.dir / "link").symlink_to(target)
        os.mkfifo(self.dir / "fifo")
        for name in "link", "fifo", "missing":
            self.assertIn("no summary of job 7",
                          self.epilog(7, "--summary", SLURM_JOB_STDOUT=str(self.dir / name)))
        self.assertEqual(target.read_text(), "the job's own words\n")
        self.assertFalse((self.dir / "missing").exists())


class Upkeep(HookCase):
    def test_catching_up_writes_what_is_missing_or_stale(self):
        self.start()
        for job_id in 1, 2, 3, 4:
            self.ended_job(job_id)
        self.running_job(5)
        for job_id in 1, 2, 3:
            self.epilog(job_id)
        self.files()[2].write_text("")
        os.utime(self.files()[1], (1000, 1000))
        written = self.upkeep("--catch-up").stdout.splitlines()
        self.assertEqual(sorted(line.split("/")[-2] for line in written), ["2", "3", "4"])
        self.assertEqual(self.dumped_ids(), ["1", "2", "3", "4"])
        self.assertEqual(self.upkeep("--catch-up").stdout, "")

    def test_a_failure_holds_back_the_next_pass_and_no_other_job(self):
        self.start()
        self.ended_job(1)
        self.epilog(1)
        self.files()[0].unlink()
        obstacle = self.dumps / f"{OWNER}/2"
        obstacle.touch()
        end_ms = self.ended_job(2)["end_ms"]
        complaints = self.upkeep("--catch-up", "--state-dir", self.dir, status=1).stderr
        self.assertIn("no dump of job 2", complaints)
        self.assertLessEqual(int((self.dir / "caught-up").read_text()), end_ms)
        obstacle.unlink()
        self.assertEqual(self.dumped_ids(), ["1"])
        self.upkeep("--catch-up", "--state-dir", self.dir)
        self.assertEqual(self.dumped_ids(), ["1", "2"])

    def test_a_pass_starts_where_the_last_one_stopped(self):
        self.start()
        end_ms = self.ended_job(1)["end_ms"]
        self.ticks()
        self.ended_job(2)
        (self.dir / "caught-up").write_text(f"{end_ms + 1}\n")
        self.upkeep("--catch-up", "--state-dir", self.dir)
        self.assertEqual(self.dumped_ids(), ["2"])

    def test_dumps_wait_for_an_unmounted_share_and_then_arrive(self):
        mount_point = self.dir / "shared"
        mount_point.mkdir()
        self.dumps = mount_point / "jobmem"
        self.start(f"dump_dir = {self.dumps}\n")
        self.ended_job(1)
        catch_up = "--catch-up", "--state-dir", self.dir
        self.assertIn("is its storage mounted?", self.site_epilog(SLURM_JOB_ID="1"))
        self.assertIn("dumps still missing: 1", self.site_epilog(*catch_up, status=1))
        self.assertEqual(list(mount_point.iterdir()), [])
        self.dumps.mkdir(0o755)
        self.site_epilog(*catch_up)
        self.assertEqual(self.dumped_ids(), ["1"])

    def test_dumps_that_went_under_the_mount_point_arrive_too(self):
        """Here dump_dir is the mount point itself, so it exists either way."""
        self.start(f"dump_dir = {self.dumps}\n")
        catch_up = "--catch-up", "--state-dir", self.dir
        self.site_epilog(*catch_up)
        share = self.dumps.rename(self.dir / "share")
        self.dumps.mkdir(0o755)
        end_ms = self.ended_job(1)["end_ms"]
        self.site_epilog(*catch_up)
        self.assertEqual(self.dumped_ids(), ["1"])
        self.ticks()
        (self.dir / "caught-up").write_text(f"{end_ms + 1}\n")  # as after a long time
        self.dumps.rename(self.dir / "hidden")
        share.rename(self.dumps)
        self.site_epilog(*catch_up)
        self.assertEqual(self.dumped_ids(), ["1"])

    def test_pruning_removes_old_dumps_and_nothing_else(self):
        self.config.write_text(QUICK + "dump_retention = 7d\n")
        user_dir = self.dumps / str(OWNER)
        ages = {"1/a.1.json": 8, "2/a.1.json": 8, "2/.00ff.tmp": 8, "2/notes.txt": 8,
                "3/a.1.json": 6, "../../outside/a.1.json": 8}
        user_dir.mkdir()
        for name, days in ages.items():
            path = user_dir / name
            path.parent.mkdir(exist_ok=True)
            path.touch()
            os.utime(path, (time.time() - days * DAY,) * 2)
            for each in path, path.parent, user_dir:
                self.own(each)
        (user_dir / "4").symlink_to(self.dir / "outside")
        self.assertEqual(len(self.upkeep("--prune").stdout.splitlines()), 3)
        self.assertEqual([name for name in ages if (user_dir / name).exists()], list(ages)[3:])
        self.assertFalse((user_dir / "1").exists())

    def test_upkeep_is_no_hook_and_can_fail(self):
        self.assertIn("not running", self.upkeep("--catch-up", status=4).stderr)
        self.assertIn("needs dump_retention", self.upkeep("--prune", status=2).stderr)
        self.config.write_text("dump_retention = soon\n")
        self.assertIn("'soon'", self.upkeep("--prune", status=1).stderr)
