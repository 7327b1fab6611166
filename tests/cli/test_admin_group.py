"""An admin_group that the name service knows late, or never answers about."""

import os
import signal
import subprocess
import unittest

from tests.cli.faults import FaultCase
from tests.cli.harness import BUILD, QUICK
from tests.cli.hooks import OWNER, HookCase
from tests.waiting import wait_for

GID = 4242


class AdminGroup(FaultCase):
    def start_for_a_member(self):
        """Every client is of that group, and job 7 is someone else's."""
        self.fault("peer", GID)
        self.tree.slurm_job(7)
        self.start("admin_group = hpcadmin\n")

    def await_state(self, state):
        wait_for(lambda: self.status()["admin_group_state"] == state, f"the state {state}")

    def sees_the_job(self):
        return "job" in self.ask("job", job_id="7")

    def reload(self, config):
        count = self.log.read_text().count("reloaded")
        self.config.write_text(QUICK + config)
        self.daemon.send_signal(signal.SIGHUP)
        wait_for(lambda: self.log.read_text().count("reloaded") > count, "the reload")

    def finding(self, shimmed=False):
        shim = self.shim_environment() if shimmed else {}
        found = self.checkup("admin_group", env=shim)
        return next(f"{f['grade']}: {f['message']}" for f in found)

    def test_it_records_meanwhile_and_the_rights_follow(self):
        self.start_for_a_member()
        self.await_state("missing")
        self.saved(7, ended=False)
        self.assertFalse(self.sees_the_job())
        self.assertRegex(self.finding(), "^warning: There is no group 'hpcadmin'")

        self.fault("hpcadmin", GID)
        wait_for(self.sees_the_job, "the group's rights")
        self.assertEqual(self.finding(shimmed=True), f"ok: The group 'hpcadmin' has the id {GID}.")
        self.stop()
        self.assertEqual(self.log.read_text().count("no group 'hpcadmin'"), 1)
        self.assertIn(f"'hpcadmin' is now known, as group {GID}", self.log.read_text())

    def test_a_name_service_that_hangs_holds_up_no_start_reload_or_stop(self):
        self.fault("no_names")
        self.start_for_a_member()
        self.saved(7, ended=False)
        self.assertEqual(self.status()["admin_group_state"], "awaited")
        self.assertFalse(self.sees_the_job())
        self.reload(f"admin_group = {GID}\n")
        self.assertTrue(self.sees_the_job())
        self.reload("admin_group = hpcadmin\n")
        self.assertRegex(self.finding(shimmed=True), "^warning: The name service does not answer")
        self.stop()

    def test_a_late_answer_about_the_old_name_gives_no_rights(self):
        self.fault("no_names")
        self.fault("hpcadmin", GID)
        self.start_for_a_member()
        self.reload("admin_group = no-such-group\n")
        self.mend("no_names")
        self.await_state("missing")
        self.assertFalse(self.sees_the_job())

    def test_a_reload_keeps_the_rights_until_the_group_is_known_to_be_gone(self):
        self.fault("hpcadmin", GID)
        self.start_for_a_member()
        wait_for(self.sees_the_job, "the group's rights")
        self.fault("no_names")
        self.reload("admin_group = hpcadmin\n")
        self.assertTrue(self.sees_the_job())
        self.mend("hpcadmin")
        self.mend("no_names")
        self.await_state("missing")
        self.assertFalse(self.sees_the_job())

    def test_doctor_tells_when_only_the_daemon_lacks_the_group(self):
        self.start_for_a_member()
        self.await_state("missing")
        self.config.write_text(QUICK + "admin_group = root\n")
        self.assertRegex(self.finding(), "^warning: The daemon has not found the group")

    def test_the_check_of_the_configuration_warns_and_passes(self):
        self.config.write_text("admin_group = no-such-group\n")
        done = subprocess.run([BUILD / "jobmemd", "--config", self.config, "--check-config"],
                              capture_output=True, text=True)
        self.assertEqual(done.returncode, 0)
        self.assertIn("there is no group 'no-such-group'", done.stderr)


@unittest.skipUnless(os.geteuid() == 0, "only root gives a directory to a group")
class Dumps(HookCase):
    def use_group(self, name):
        self.config.write_text(f"{QUICK}dump_dir = {self.dumps}\nsnapshot_interval = 10min\n"
                               f"admin_group = {name}\n")

    def test_no_directory_is_made_without_the_group_and_the_catch_up_follows(self):
        self.use_group("no-such-group")
        self.start()
        self.ended_job(7)
        self.assertIn(f"{OWNER} is not made until admin_group is known", self.epilog(7))
        self.upkeep("--catch-up", "--state-dir", self.dir, status=1)
        self.assertIn("until admin_group is known", self.upkeep("--snapshot", status=1).stderr)
        self.assertEqual(list(self.dumps.iterdir()), [])
        self.assertRegex(self.jobmem("doctor", "--sysroot", self.tree.root, status=1).stdout,
                         "problem admin_group")

        self.use_group(GID)
        self.upkeep("--catch-up", "--state-dir", self.dir)
        self.assertEqual([path.stat().st_gid for path in self.files()], [GID])

        self.use_group("no-such-group")
        self.ended_job(8)
        self.epilog(8)
        self.assertEqual([path.stat().st_gid for path in self.files()], [GID, GID])
