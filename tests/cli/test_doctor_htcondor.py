"""What `doctor` says of a starter hook, for each side of each of HTCondor's fixes."""

from tests.cli.harness import Case
from tests.cli.layouts import CONDOR
from tests.cli.tree import MIB, write
from tests.waiting import wait_for

FATAL = "10.2.0 10.9.0 23.0.15 23.0.28 23.1.0 23.9.6 23.10.20 24.0.1 24.0.4 24.1.1 24.4.0".split()
FIXED = "23.10.21 23.10.29 24.0.5 24.0.10 24.5.1 24.12.0 25.0.1 25.14.1".split()
VERSIONS = "fatal in 10.2 to 23.10.20, 24.0.1 to 24.0.4, and 24.1 to 24.4"


class DoctorHTCondor(Case):
    def findings(self):
        found = self.checkup("htcondor", status=0 if self.daemon else 4)
        return [f"{f['grade']}: {f['message']} {f['remedy'] or ''}".strip() for f in found]

    def finding_for(self, version, directory):
        library = self.tree.root / directory / f"libcondor_utils_{version.replace('.', '_')}.so"
        write(library, "")
        [finding] = self.findings()
        library.unlink()
        return finding

    def test_each_version(self):
        for version in FATAL:
            self.assertRegex(self.finding_for(version, "usr/lib"),
                             f"^note: Give HTCondor {version} no starter hook.*{VERSIONS}")
        for version in FIXED:
            self.assertEqual(self.finding_for(version, "usr/lib64"),
                             f"ok: HTCondor {version} can run the exit hook safely.")
        for version in "9.0.17", "10.0.9":
            self.assertRegex(self.finding_for(version, "usr/lib64"), f"^note: .*older.*{VERSIONS}")

    def test_jobs_of_an_htcondor_that_lies_elsewhere(self):
        write(self.tree.root / "usr/lib/libcondor_utils_s.so", "")
        self.start()
        self.assertEqual(self.findings(), [])
        self.tree.cgroup(f"{CONDOR}/_scratch_slot1_3@wn-16.slice", anon=MIB).spawn()
        [finding] = wait_for(self.findings, "the job to be found")
        self.assertRegex(finding, f"^note: .*not known.*condor_version.*{VERSIONS}")
