"""Real OOM kills of each kind, and the things that look like one and are not."""

import unittest

from tests.node.guest import (CGROUP, MIB, SUITE, NodeCase, attempt, eventually, record, run, submit,
                              wait_for_slurm)

READER = "jobmem-reader.socket jobmem-reader.service"
HOOK = "/etc/slurm/epilog.d/kills"
# From 26.05 Slurm names a job's cgroup by its SLUID, and only the reader can find the number.
SAY_CGROUP_ID = "echo ${SLURM_JOB_SLUID:-$SLURM_JOB_ID}"


def cgroup_id(job_id):
    return run(f"head -1 /tmp/slurm-{job_id}.out").strip()


def holds(mib):
    return lambda job: job["needed_bytes"] >= mib * MIB


class Kills(NodeCase):
    def tearDown(self):
        run("scancel -u user1; scancel -u user2")
        wait_for_slurm()

    def test_a_full_node_is_not_the_jobs_fault(self):
        victim = submit("choom -n 1000 -- memload name victim anon 300 sleep 600000", "--mem=1000")
        neighbour = submit("memload anon 150 sleep 600000", "--mem=400 -J neighbour", "user2")
        record(victim, holds(300))
        record(neighbour, holds(150))
        daemon = run("systemctl show -P MainPID jobmemd")

        available = int(run("awk '/MemAvailable/ { print int($2 / 1024) }' /proc/meminfo"))
        self.addCleanup(attempt, "systemctl stop hog; systemctl reset-failed hog")
        # The hog stops by itself, short of what the victim's death sets free.
        run(f"systemd-run -q -u hog memload anon {available - 200} leak 10 48 50 sleep 600000")
        eventually(lambda: not run(f"squeue -h -t R -j {victim}").strip(), "the victim to die")
        run("systemctl stop hog")

        job = record(victim, state="ended", verdict="oom_node", oom_kill_count=1)
        kill, = job["oom_kills"]
        self.assertEqual((kill["scope"], kill["command"]), ("node", "victim"))
        # A full node can stall the daemon, which must then give no figures of that moment.
        if any(gap["start_ms"] <= kill["time_ms"] <= gap["end_ms"] + 3000 for gap in job["gaps"]) \
                and kill["other_job_count"] is None:
            self.assertIn("what the other jobs held was not seen", run(f"jobmem show {victim}"))
        else:
            self.assertEqual(kill["other_job_count"], 1)
            self.assert_near(kill["other_jobs_needed_bytes"], 150)
            self.assertIn("neighbour", run(f"jobmem show {victim}"))
        self.assertLessEqual(job["suggested_request_bytes"] or 0, 1000 * MIB)
        self.assertNotIn("neighbour", run(f"jobmem show {victim}", "user1"))
        self.assertEqual(record(neighbour)["verdict"], "no_oom")
        self.assertEqual(run("systemctl show -P MainPID jobmemd"), daemon)

    def test_scancel_and_kill_9_are_no_oom(self):
        cancelled = submit("memload anon 100 sleep 600000")
        shot = submit("memload name target anon 280 sleep 600000")
        record(cancelled, holds(100))
        record(shot, holds(280))
        run(f"scancel {cancelled}; pkill -9 -x target")
        for job_id in cancelled, shot:
            record(job_id, state="ended", verdict="no_oom", oom_kill_count=0)

    def test_each_victim_counts_once(self):
        job_id = submit("for i in 1 2 3; do memload name glutton$i anon 200; done; true", "--mem=60")
        job = record(job_id, state="ended")
        self.assertEqual(job["oom_kill_count"], 3)
        self.assertEqual([kill["command"] for kill in job["oom_kills"]],
                         ["glutton1", "glutton2", "glutton3"])

    def mask_reader(self):
        self.addCleanup(run, f"systemctl unmask {READER}; systemctl restart jobmemd")
        run(f"systemctl mask --now {READER}; systemctl restart jobmemd")

    def test_without_the_reader_jobs_and_kills_are_still_recorded(self):
        self.mask_reader()
        steady = submit(f"{SAY_CGROUP_ID}; memload anon 100 sleep 1500")
        killed = submit(f"{SAY_CGROUP_ID}; memload leak 20 30 100; memload sleep 500", "--mem=200")
        wait_for_slurm()

        job = record(cgroup_id(steady), state="ended", uid=1001, name=None, limit_bytes=300 * MIB,
                     cgroup_version=int(CGROUP[1]), verdict="no_oom")
        self.assert_near(job["peak_needed_bytes"], 100)
        job = record(cgroup_id(killed), state="ended", verdict="oom_limit", oom_kill_count=1)
        kill, = job["oom_kills"]
        self.assertEqual((kill["source"], kill["scope"], kill["step"], kill["pid"]),
                         ("counters", "job", "batch", None))

    @unittest.skipUnless(SUITE == "forky", "only Slurm 26.05 leaves the number out of the cgroup")
    def test_without_the_reader_the_epilog_gives_a_job_its_number(self):
        self.mask_reader()
        self.addCleanup(run, f"rm {HOOK}")
        run(f"install -m 755 /dev/stdin {HOOK}",
            input="#!/bin/sh\nexec /usr/bin/jobmem epilog --scheduler slurm --timeout 1min\n")
        killed = submit(f"{SAY_CGROUP_ID}; memload leak 20 30 100; memload sleep 500", "--mem=200")
        wait_for_slurm()
        sluid = cgroup_id(killed)
        self.assertNotEqual(sluid, killed)
        job = record(killed, aliases=[sluid], uid=1001, oom_kill_count=1)
        self.assertEqual(job["job_id"], killed)
        self.assertEqual(record(sluid)["run_id"], job["run_id"])
