"""Whose dumps in dump_dir are believed. It needs root, to give files to other users."""

import json
import os
import shutil
import subprocess
import time

from tests.cli.dumps import deliver, dump
from tests.cli.harness import BUILD, Case

ANN, BOB, ADMIN = 61001, 61002, 61003


class Owners(Case):
    def setUp(self):
        super().setUp()
        self.dir.chmod(0o755)
        self.dumps = self.dir / "dumps"
        self.config.write_text(f"dump_dir = {self.dumps}\n")
        self.program = shutil.copy(BUILD / "jobmem", self.dir)

    def give(self, record):
        """Returns the dump's file, its job's directory and its user's."""
        path = deliver(self.dumps, record)
        parts = [path, path.parent, path.parent.parent]
        for part in parts:
            os.chown(part, record["uid"], -1)
        return parts

    def run_as(self, uid, *arguments):
        return subprocess.run([self.program, *arguments], user=uid, group=uid, extra_groups=[],
                              env=self.environment(), capture_output=True, text=True, cwd="/")

    def test_each_part_of_the_path_must_be_the_users_or_roots(self):
        for part in self.give(dump(1, uid=ANN)):
            os.chown(part, BOB, -1)
            self.assertIn(f"{part}: it belongs neither", self.jobmem("show", 1, status=3).stderr)
            os.chown(part, 0, -1)
            self.jobmem("show", 1)

    def test_a_closed_directory_is_no_such_job(self):
        self.give(dump(1, uid=ANN))[2].chmod(0o700)
        self.assertEqual(self.run_as(ANN, "show", "1").returncode, 0)
        done = self.run_as(BOB, "show", "1")
        absent = self.run_as(BOB, "show", "987654321")
        self.assertEqual((done.returncode, done.stderr), (3, absent.stderr.replace("987654321", "1")))
        self.assertEqual(self.run_as(BOB, "jobs", "-n").stdout, "")

    def test_those_who_should_see_all_are_told_of_closed_directories(self):
        self.config.write_text(f"dump_dir = {self.dumps}\nadmin_group = {ADMIN}\n")
        for uid in ANN, BOB:
            self.give(dump(1, uid=uid))[2].chmod(0o700)
        squashed = ["setpriv", "--bounding-set", "-all", self.program]
        for command in ["show", "1"], ["jobs"], ["jobs", "--from", self.dumps], ["report", "--by", "user"]:
            root = subprocess.run(squashed + command, env=self.environment(), capture_output=True, text=True)
            self.assertEqual(root.stderr.count("dumps are left out, since root may not read"), 1, command)
            self.assertIn("since you may not read", self.run_as(ADMIN, *command).stderr)
            self.assertNotIn("left out", self.run_as(ANN, *command).stderr)

    def test_they_are_told_of_a_dump_directory_that_cannot_be_listed(self):
        self.config.write_text(f"dump_dir = {self.dumps}\nadmin_group = {ADMIN}\n")
        for uid in ANN, ADMIN:
            self.give(dump(1, uid=uid))
        self.dumps.chmod(0o711)
        done = self.run_as(ADMIN, "report", "--html")
        self.assertIn(f"you may not list {self.dumps}", done.stderr)
        self.assertIn("the sums may lack jobs", done.stdout)
        self.assertEqual(self.run_as(ANN, "report").stderr, "")

    def test_a_forged_id_or_name_does_not_hide_ones_own_job(self):
        self.give(dump(1, uid=ANN, aliases=["7_1"]))
        self.give(dump(1, uid=BOB))
        self.give(dump("7_1", uid=BOB))
        for job_id in ("1", "7_1"):
            self.assertEqual(json.loads(self.run_as(ANN, "show", "--json", job_id).stdout)["uid"], ANN)
        advice = json.loads(self.run_as(ANN, "advise", "--json", "--name", "*").stdout)
        self.assertEqual(advice["run_count"], 1)
        self.assertIn("more than one job", self.jobmem("show", 1, status=1).stderr)

    def test_changing_from_user_to_user_is_not_taken_for_hung_storage(self):
        for uid in range(ANN, ANN + 20):
            self.give(dump(1, uid=uid))
        start = time.monotonic()
        complaint = self.jobmem("index").stderr
        # On a busy host the wait can be real, and then it is right to tell of it.
        self.assertTrue(not complaint or time.monotonic() - start >= 3, complaint)

    def test_each_users_index_is_written_as_that_user_and_through_no_link(self):
        anns, bobs = (self.give(dump(1, uid=uid, aliases=[f"{uid}_1"]))[2] for uid in (ANN, BOB))
        os.chown(anns, -1, ADMIN)
        anns.chmod(0o2750)
        target = self.dir / "target"
        target.mkdir()
        target.chmod(0o777)
        (bobs / ".index").symlink_to(target)
        self.assertIn(f"not indexed: {bobs}", self.jobmem("index", status=1).stderr)
        self.assertEqual(list(target.iterdir()), [])
        status = (anns / ".index/folders").stat()
        self.assertEqual((status.st_uid, status.st_gid, status.st_mode & 0o777), (ANN, ADMIN, 0o640))

        (bobs / ".index").unlink()
        self.assertEqual(self.run_as(BOB, "index", "-v").stdout, "Jobs: 1, of which new or changed: 1\n")
        self.assertEqual((bobs / ".index/folders").stat().st_mode & 0o777, 0o600)
        for uid in ANN, BOB:
            self.assertEqual(self.jobmem_json("show", "--json", f"{uid}_1")[0]["uid"], uid)
