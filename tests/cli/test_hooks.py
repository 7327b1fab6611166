"""The hooks of contrib/, called as their schedulers' documentation says they are."""

import json
import os
import pwd
import subprocess
import sys
from dataclasses import replace

from tests.cli.harness import BUILD, SOURCE, Case
from tests.cli.layouts import FLUX_UID, LAYOUTS, ad_text
from tests.cli.tree import MIB, write

# Root is never a job's owner, so it plays the hook of another account's job.
OWNER = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
EPILOGUE = [OWNER.pw_name, "staff", "fit", "4321", "mem=2gb", "cput=00:01:00", "batch", "", "3"]

PBS_MODULE = f"""from types import SimpleNamespace
def event():
    job = SimpleNamespace(id="21[1].srv", euser="{OWNER.pw_name}", Exit_status=3)
    return SimpleNamespace(job=job, accept=lambda: print("accepted"))
"""


class HookCase(Case):
    def setUp(self):
        super().setUp()
        self.dumps = self.dir / "dumps"
        self.dumps.mkdir()
        self.dir.chmod(0o755)
        write(self.tree.root / "etc/passwd", f"flux:x:{FLUX_UID}:{FLUX_UID}::/:/bin/false\n")

    def end_job(self, job_id):
        """Runs the layout with this id to its end, and returns the layout."""
        [layout] = [each for each in LAYOUTS[self.cgroup_version] if each.job_id == job_id]
        layout = replace(layout, path=layout.path.replace("1001", str(OWNER.pw_uid)))
        job = layout.build(self.tree, uid=OWNER.pw_uid)
        self.start(f"dump_dir = {self.dumps}\n")
        self.record(job_id, uid=OWNER.pw_uid, name=layout.name)
        job.remove()
        self.record(job_id, state="ended")
        return layout

    def call(self, hook, *arguments, interpreter="/bin/sh", input="", **variables):
        copy = self.dir / "hook"
        copy.write_text((SOURCE / "contrib" / hook).read_text().replace(
            "/usr/bin/jobmem", str(BUILD / "jobmem")))
        done = subprocess.run([interpreter, copy, *arguments], input=input, text=True, timeout=60,
                              env=self.environment(**variables), capture_output=True)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def assert_dump(self, job_id, exit_code=None, peak_bytes=100 * MIB):
        [path] = self.dumps.glob("*/*/*.json")
        self.assertEqual(path.parent, self.dumps / str(OWNER.pw_uid) / job_id)
        dump = json.loads(path.read_text())
        self.assertEqual((dump["job_id"], dump["exit_code"], dump["peak_needed_bytes"]),
                         (job_id, exit_code, peak_bytes))


class HooksOnV1(HookCase):
    cgroup_version = 1

    def test_torque(self):
        self.end_job("356.srv")
        self.call("torque/epilogue", "356.srv", *EPILOGUE)
        self.assert_dump("356.srv", 3)

    def test_grid_engine(self):
        self.call("gridengine/epilog", **self.end_job("76").environ)
        self.assert_dump("76")


class HooksOnV2(HookCase):
    def test_htcondor(self):
        ad = {**self.end_job("25.1").ad, "ExitBySignal": "true", "ExitSignal": 9}
        self.call("htcondor/job-exit", "exit", input=ad_text(ad))
        self.assert_dump("25.1", 137)

    def test_lsf(self):
        self.end_job("42[2]")
        self.call("lsf/post-exec", LSB_JOBID="42", LSB_JOBINDEX="2", LSB_JOBEXIT_STAT="768")
        self.assert_dump("42[2]", 3)

    def test_pbs(self):
        self.end_job("21[1].srv")
        write(self.dir / "pbs.py", PBS_MODULE)
        self.assertEqual(self.call("pbs/hook.py", interpreter=sys.executable), "accepted\n")
        self.assert_dump("21[1].srv", 3)

    def test_flux(self):
        self.end_job("fuZZybuNNy")
        self.call("flux/epilog", FLUX_JOB_ID="6731191091817518", FLUX_JOB_USERID=str(OWNER.pw_uid))
        self.assert_dump("fuZZybuNNy")

    def test_oar(self):
        self.end_job("58")
        write(self.dir / "oardodo", '#!/bin/sh\nexec "$@"\n')
        (self.dir / "oardodo").chmod(0o755)
        self.call("oar/epilogue", "58", OWNER.pw_name, "/var/lib/oar/58", PATH=str(self.dir))
        self.assert_dump("58")
