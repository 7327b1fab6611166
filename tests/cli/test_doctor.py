"""What `doctor` finds and tells an admin to do, with the daemon and without."""

import os
import tarfile
import threading

from tests.cli.exits import ExitRecords
from tests.cli.faults import FaultCase
from tests.cli.harness import QUICK, SOURCE
from tests.cli.hooks import HookCase
from tests.cli.tree import write


class Doctor(HookCase):
    def setUp(self):
        super().setUp()
        self.config.write_text(f"{QUICK}state_dir = {self.dir}\n")

    def doctor(self, status=4):
        """The last finding of each check, as "grade: message remedy"."""
        found = self.checkup(status=status)
        return {f["check"]: f"{f['grade']}: {f['message']} {f['remedy']}" for f in found}

    def test_a_healthy_node_passes(self):
        ExitRecords(self)
        self.start(f"dump_dir = {self.dumps}\n")
        self.running_job(7)
        found = self.doctor(status=0)
        found.pop("ticks")  # a busy machine may miss some
        self.assertEqual({check: text for check, text in found.items() if text[:2] != "ok"}, {})
        self.assertEqual(set(found), {"config", "daemon", "cgroup", "layouts", "kernel_peak", "store",
                                      "limits", "hidepid", "helper", "kernel_log", "exits",
                                      "dump_dir", "delivery"})
        self.assertIn("slurm: 1 job, at system.slice/slurmstepd.scope/job_7", found["layouts"])

    def test_without_exit_records_it_says_what_is_lost(self):
        self.start()
        self.running_job(7)
        self.assertRegex(self.doctor(status=0)["exits"],
                         "^warning: .*No such file.*cancelled.*lowers no request.*CAP_NET_ADMIN")

    def test_with_the_daemon_down_it_says_where_it_looked(self):
        found = self.doctor()
        self.assertRegex(found["daemon"], "^problem: .*not running.*systemctl enable")
        self.assertRegex(found["layouts"], r"^note: .*slurmstepd.scope.*htcondor/.*\[match\]")
        text = self.jobmem("doctor", "--sysroot", self.tree.root, status=4).stdout
        self.assertRegex(text, r"(?m)^problem daemon +No job(?s:.*)^1 problem, 0 warnings.$")

    def test_it_reads_a_real_nodes_tree(self):
        with tarfile.open(SOURCE / "tests/trees/slurm-22.05-v1.tar.gz") as capture:
            capture.extractall(self.dir / "capture")
        self.tree.root = self.dir / "capture"
        found = self.doctor()
        self.assertRegex(found["cgroup"], "^ok: Version 1")
        self.assertRegex(found["layouts"], r"^ok: slurm: \d+ jobs, such as slurm_node1/uid_1001/job_")

    def test_an_old_kernel_and_a_job_without_a_limit_are_warnings(self):
        self.tree.kernel_peak = False
        self.start()
        self.running_job(1)
        self.running_job(2, limit=None)
        found = self.doctor(status=0)
        self.assertRegex(found["kernel_peak"], "^warning: .*5.19")
        self.assertRegex(found["limits"], "^warning: .*1 of 2 jobs.*ConstrainRAMSpace")

    def test_a_missing_controller_is_a_problem(self):
        (self.tree.slurm_job(1).dir / "memory.current").unlink()
        self.assertRegex(self.doctor()["controller"], "^problem: .*off for 1 of 1 job")
        write(self.tree.mount / "cgroup.controllers", "cpu pids\n")
        write(self.tree.root / "proc/cmdline", "quiet cgroup_disable=memory\n")
        self.assertRegex(self.doctor()["cgroup"], "^problem: .*Take cgroup_disable=memory off")

    def test_hidepid_names_the_group_that_mends_it(self):
        mounts = self.tree.root / "proc/mounts"
        write(mounts, "proc /proc proc rw,nosuid,gid=64999,hidepid=invisible 0 0\n")
        self.assertRegex(self.doctor()["hidepid"], "^warning: .*SupplementaryGroups=64999 ")
        write(mounts, "proc /proc proc rw,hidepid=2 0 0\n")
        self.assertIn("Mount /proc with gid=GROUP", self.doctor()["hidepid"])

    def test_each_fault_of_the_dump_directory(self):
        self.start(f"dump_dir = {self.dumps}\n")
        self.dumps.chmod(0o1777)
        self.assertRegex(self.doctor(status=0)["dump_dir"], "^warning: .*take another's name")
        squatted = self.dumps / str(os.getuid() + 1)
        squatted.mkdir()
        self.assertIn(f"problem: {squatted} is not", self.doctor(status=1)["dump_dir"])
        squatted.rmdir()
        self.dumps.rmdir()
        self.assertRegex(self.doctor(status=1)["dump_dir"], "^problem: .*No such file")

    def test_a_wrong_setting_is_a_problem(self):
        self.start()
        self.config.write_text("interval = often\n")
        self.assertRegex(self.doctor(status=1)["config"], "^problem: .*jobmem.conf:1.*'often'")


class JustStarted(FaultCase):
    def test_it_waits_for_a_helper_that_is_on_its_way(self):
        ExitRecords(self)
        self.fault("no_reader")
        self.start()
        self.assertFalse(self.status()["reader_connected"])
        timer = threading.Timer(0.5, self.mend, ["no_reader"])
        timer.start()
        self.addCleanup(timer.join)  # before the scratch directory goes
        found = self.checkup()
        grades = {f["check"]: f["grade"] for f in found}
        self.assertEqual([grades[check] for check in ("helper", "kernel_log", "exits")], ["ok"] * 3)
