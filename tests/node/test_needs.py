"""What a job needs besides its heap, and whether its limit holds it up."""

import unittest

from tests.node.guest import (CGROUP, MIB, NodeCase, only_on, record, run, settings, submit,
                              wait_for_slurm)

load_tests = only_on("bookworm-v1", "trixie-v2")

LIMITS = "/etc/security/limits.d/needs.conf"
UNITS = "[match unit]\npath = ^(needs\\w+)\\.slice$"


class Needs(NodeCase):
    def cold_file(self, name, size_mib):
        """A file of which no page is in the cache."""
        path = f"/var/tmp/{name}"
        self.addCleanup(run, f"rm -f {path}")
        run(f"dd if=/dev/zero of={path} bs=1M count={size_mib} oflag=direct status=none")
        return path

    def start_unit(self, job, slice_limits, unit_limits, command):
        """Runs a command in a cgroup of its own inside the job's, each with its limits."""
        self.addCleanup(run, f"systemctl stop {job}.slice; systemctl revert {job}.slice; "
                             "systemctl reset-failed")
        properties = "".join(f" -p {limit}" for limit in unit_limits)
        run(f"systemctl set-property --runtime {job}.slice {slice_limits} && "
            f"systemd-run -q --slice {job} --uid user1{properties} {command}")

    def test_locked_lazy_mapped_and_borrowed_memory_and_workers_that_take_turns(self):
        self.addCleanup(run, f"rm /var/tmp/warm {LIMITS}")
        run(f"head -c 60M /dev/zero >/var/tmp/warm; echo 'user1 - memlock unlimited' >{LIMITS}")
        jobs = {
            f"memload anon 20 lock {self.cold_file('locked', 60)} sleep 4000":
                dict(needed=80, mapped=0),
            "memload " + "lazy 50 2500 " * 4: dict(needed=50),
            f"memload anon 20 hold {self.cold_file('database', 60)} sleep 4000":
                dict(needed=20, mapped=60, borrowed=0),
            "memload anon 20 hold /var/tmp/warm sleep 12000": dict(needed=20, borrowed=60),
            "for ms in 0 4000; do memload sleep $ms spike 60 1500 sleep 8000 & done; wait":
                dict(overlap=120),
        }
        ids = {script: submit(script) for script in jobs}
        wait_for_slurm()
        for script, true_mib in jobs.items():
            job = record(ids[script], state="ended", starvation=None)
            for kind, size_mib in true_mib.items():
                with self.subTest(script, kind=kind):
                    self.assert_near(job[f"peak_{kind}_bytes"], size_mib, job)

    def test_a_job_that_thrashes_is_starved_and_one_that_streams_is_not(self):
        thrashed = submit(f"memload anon 20 lookup {self.cold_file('index', 80)} 25000", "--mem=40")
        path = self.cold_file("input", 120)
        streamed = submit(f"memload anon 20 read {path} read {path}", "--mem=100")
        wait_for_slurm()
        job = record(thrashed, state="ended", starvation="thrashing", sizing="starved")
        self.assertGreater(job["suggested_request_bytes"], 40 * MIB)
        self.assertEqual(job["stall_ms"] is None, CGROUP == "v1")
        record(streamed, state="ended", starvation=None)

    @unittest.skipIf(CGROUP == "v1", "only v2 has memory.high")
    def test_a_job_above_memory_high_is_throttled(self):
        with settings(UNITS):
            self.start_unit("needshigh", "MemoryHigh=50M MemoryMax=200M", [], "memload anon 150")
            self.addCleanup(run, "systemctl set-property --runtime needshigh.slice MemoryHigh=")
            job = record("needshigh", starvation="throttled", sizing="starved")
        self.assertGreaterEqual(job["stall_ms"], 3000)

    def test_a_kill_at_a_limit_inside_the_job_is_inner(self):
        with settings(UNITS):
            self.start_unit("needsinner", "MemoryMax=300M MemoryLimit=300M",
                            ["MemoryMax=40M", "MemoryLimit=40M", "OOMPolicy=continue"],
                            "sh -c 'sleep 3; memload anon 80; sleep 600'")
            job = record("needsinner", lambda job: job["oom_kills"] and job["oom_kills"][0]["pid"])
        self.assertEqual([(kill["scope"], kill["limit_bytes"]) for kill in job["oom_kills"]],
                         [("inner", 40 * MIB)])
