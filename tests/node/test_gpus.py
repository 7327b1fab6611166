"""The GPU helper under its unit, with the fake NVIDIA library and a tree of AMD's files. Drop-ins
show these to the units, and take away none of their restrictions."""

import errno
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.cli.gpu_drivers import Amd
from tests.cli.harness import BUILD, SOURCE
from tests.node.guest import (MIB, NODE, NodeCase, ask, eventually, only_on, record, run, run_json,
                              submit, wait_for_slurm)

load_tests = only_on("bookworm-v2")

FAKE, UNITS = "opt/fake-gpus", "etc/systemd/system"
CARD = "gpu GPU-a 81920 NVIDIA A100"
DROP_INS = {
    "jobmemd.service": f"BindReadOnlyPaths=/{FAKE}/driver:/proc/driver /{FAKE}/sys/class:/sys/class",
    "jobmem-gpu@.service": f"BindReadOnlyPaths=/{FAKE}/sys/class:/sys/class\n"
                           f"Environment=LD_LIBRARY_PATH=/{FAKE} FAKE_NVML=/{FAKE}/nvml",
}
RESTART = "systemctl daemon-reload; systemctl restart jobmemd"
# It takes 60 MiB more when it is told to.
GROWER = """exec perl -e 'open F, ">/tmp/pid.$ENV{SLURM_JOB_ID}"; print F $$; close F;
    $SIG{USR1} = sub { vec($held, 60 << 20, 8) = 1 }; sleep 1 while 1'"""
# It opens files to read and write, which is the right that AMD's topology files ask for too.
OPENER = "/usr/bin/perl -e 'print open(F, q(+<), $$_) ? 0 : $$! + 0, q( ) for @ARGV'"


def describe(*lines):
    run(f"cd /{FAKE}; cat >nvml.new; mv nvml.new nvml", input="\n".join(lines) + "\n")


def states():
    return {source["vendor"]: source["state"] for source in ask(verb="status")["status"]["gpu_sources"]}


def held(job):
    return {gpu["name"]: gpu["held_bytes"] for gpu in job.get("gpus", ())}


class Gpus(NodeCase):
    def install_stand_ins(self):
        with tempfile.TemporaryDirectory() as directory:
            stage = Path(directory)
            stage.chmod(0o755)
            (stage / FAKE / "driver/nvidia").mkdir(parents=True)
            (stage / FAKE / "nvml.lock").touch()
            shutil.copy(BUILD / "fake/libnvidia-ml.so.1", stage / FAKE)
            gpu_id = Amd(stage / FAKE).card()
            for unit, lines in DROP_INS.items():
                (stage / UNITS / f"{unit}.d").mkdir(parents=True)
                (stage / UNITS / f"{unit}.d/fake-gpus.conf").write_text(f"[Service]\n{lines}\n")
            self.addCleanup(run, f"rm -r /{FAKE} /{UNITS}/jobmem*.d/fake-gpus.conf; "
                                 f"rmdir /{UNITS}/jobmem*.service.d; {RESTART}")
            subprocess.run([NODE, "overlay", stage], check=True)
        run(RESTART)
        return gpu_id

    def test_two_jobs_share_cards_and_a_hung_driver_leaves_the_rest_alone(self):
        gpu_id = self.install_stand_ins()
        self.addCleanup(wait_for_slurm)
        self.addCleanup(run, "scancel -u user1")
        ids = [submit(GROWER, "--mem=200") for _ in range(2)]
        pids = [run(f"timeout 120 sh -c 'until test -s /tmp/pid.{job_id}; do sleep 0.3; done'; "
                    f"cat /tmp/pid.{job_id}") for job_id in ids]
        lines = CARD, f"compute {pids[0]} 1000", f"compute {pids[1]} 3000"
        describe(*lines)
        run(f"cd /{FAKE}/sys/class/kfd/kfd/proc; mkdir {pids[0]} {pids[1]}; "
            f"echo {20 * MIB} >{pids[0]}/vram_{gpu_id}; echo {40 * MIB} >{pids[1]}/vram_{gpu_id}")
        for job_id, nvidia, amd in (ids[0], 1000, 20), (ids[1], 3000, 40):
            record(job_id, lambda job: held(job) == {"NVIDIA A100": nvidia * MIB, "Instinct MI210": amd * MIB})
        helpers = run("pgrep -u jobmem-gpu -x jobmem-gpu").split()
        self.assertEqual(len(helpers), 2)

        describe("hang compute", *lines)
        eventually(lambda: states() == {"amd": "ok", "nvidia": "hung"}, "the hang to be noticed")
        run(f"kill -USR1 {pids[0]}")
        job = record(ids[0], lambda job: job["needed_bytes"] > 60 * MIB)
        self.assertEqual(held(job), {"NVIDIA A100": None, "Instinct MI210": 20 * MIB})
        findings = run_json("jobmem doctor --json || true")
        self.assertEqual([f["grade"] for f in findings if f["check"] == "gpus"][-1], "warning")

        describe(*lines)
        record(ids[0], lambda job: held(job)["NVIDIA A100"] == 1000 * MIB)
        run("scancel -u user1")
        run(f"flock -w 120 /{FAKE}/nvml.lock true")
        self.assertEqual(states()["nvidia"], "idle")

    def test_only_the_helpers_unit_may_use_a_card_and_it_may_use_nothing_else(self):
        """Tried by a copy of each unit, on device files that no driver stands behind. systemd
        finds their numbers in a stand-in for /proc/devices."""
        self.addCleanup(run, "umount /proc/devices; rm -r /run/systemd/system/opener*.service /opt/cards")
        run("mkdir /opt/cards; cd /opt/cards; cat >devices; mount --bind devices /proc/devices; "
            "for major in 60 61 62 63; do mknod -m 666 $major c $major 0; done",
            input="Character devices:\n 60 drm\n 61 nvidia\n 62 nvidia-caps\n 63 nvidia-uvm\n\nBlock devices:\n")
        for name, unit in ("daemon", "jobmemd"), ("helper", "jobmem-gpu@"):
            lines = (SOURCE / f"systemd/{unit}.service").read_text().splitlines()
            kept = [line for line in lines if not re.match("Exec|Type|Restart|Watchdog|Requires|Sta", line)]
            kept += ["[Service]", "Type=oneshot", f"StandardOutput=file:/opt/cards/{name}",
                     f"ExecStart={OPENER} /opt/cards/60 /opt/cards/61 /opt/cards/62 /opt/cards/63\n"]
            run(f"cat >/run/systemd/system/opener-{name}.service", input="\n".join(kept))
        daemon, helper = run("systemctl start opener-daemon opener-helper && "
                             "cd /opt/cards && cat daemon && echo && cat helper").splitlines()
        denied, let_through = str(errno.EPERM), str(errno.ENXIO)
        self.assertEqual(daemon.split(), [denied] * 4)
        self.assertEqual(helper.split(), [let_through, let_through, denied, denied])
