"""Upgrades the deb of the previous release to this one, under running jobs. `make test-upgrade`
runs it; it needs that release's commit."""

import subprocess
import tempfile
import unittest

from tests.cli.harness import BUILD, SOURCE
from tests.holding import assert_holds
from tests.node.guest import MIB, eventually, record, run, run_json, submit, wait_for_slurm
from tests.node.rollout import (DUMPS, WORKER_STEPS, RolloutCase, bring, commands_under, daemon_pid,
                                follow)
from tests.packages import build_deb

RELEASE = "2fbcd58"  # 0.1.0
OLD = "/usr/local/bin/jobmem-old"
AWAIT_UPGRADE = "memload anon 50 name waiting sleep 9999000 & until test -e /tmp/upgraded; do sleep 2; done"


def build_released_deb():
    kept = BUILD / RELEASE
    if not list(kept.glob("*.deb")):
        with tempfile.TemporaryDirectory() as tree:
            archive = subprocess.check_output(["git", "archive", RELEASE], cwd=SOURCE)
            subprocess.run(["tar", "-x"], input=archive, cwd=tree, check=True)
            subprocess.run(["make", "-s", "deb", f"BUILD={kept}"], cwd=tree, check=True,
                           capture_output=True)
    return next(kept.glob("*.deb"))


def dump_files(job_id):
    return run_json(f"cat {DUMPS}/1001/{job_id}/*.json")


class Upgrade(RolloutCase):
    def install_the_release(self):
        bring(build_released_deb())
        follow("Install", WORKER_STEPS)
        # Its manual had the settings in the package's own file, which has changed since.
        run(f"""set -e
            cat /etc/jobmem/conf.d/site.conf >>/etc/jobmem/jobmem.conf
            rm -r /etc/jobmem/conf.d
            echo 'epilog_timeout = 1min' >>/etc/jobmem/jobmem.conf
            cp /usr/bin/jobmem {OLD}""")
        self.addCleanup(run, f"rm -f {OLD} /tmp/upgraded; scancel -u user1")

    def make_history(self):
        """{job id: (what the old daemon says of it, its dump)}"""
        ids = [submit("memload anon 80 sleep 3000", "--mem=300 -J old-fine"),
               submit("memload sleep 2000 leak 20 20 200", "--mem=150 -J old-killed")]
        wait_for_slurm()
        record(ids[1], verdict="oom_limit")
        return {job_id: (run_json(f"jobmem dump {job_id}")[0], *dump_files(job_id)) for job_id in ids}

    def start_jobs(self):
        """{name: record}, of jobs that hold 50 MiB until the upgrade is over."""
        scripts = {
            "early-peak": f"memload anon 200 sleep 4000; {AWAIT_UPGRADE}; kill $!",
            "late-peak": f"{AWAIT_UPGRADE}; memload anon 150 sleep 4000; kill $!",
            "late-kill": f"{AWAIT_UPGRADE}; kill $!; exec memload leak 20 40 200",
        }
        ids = {name: submit(script, f"--mem=300 -J {name}") for name, script in scripts.items()}
        eventually(lambda: run("pgrep -cx waiting || true") == "3\n", "the jobs to settle")
        return {name: record(job_id, name=name, until=lambda job: 45 * MIB < job["needed_bytes"] < 70 * MIB)
                for name, job_id in ids.items()}

    def assert_one_whole_record(self, before, upgraded_ms):
        job_id = before["job_id"]
        listed, = run_json(f"jobmem jobs --json -j {job_id}")
        dumped, = dump_files(job_id)
        for job in listed, dumped:
            for key in "start_ms", "name", "uid", "limit_bytes", "requested_bytes":
                self.assertEqual(job[key], before[key], key)
            self.assertEqual(job["state"], "ended")
        times = [point["time_ms"] for point in dumped["curve"]]
        self.assertLess(times[0], before["start_ms"] + 5000)
        self.assertGreater(times[-1], upgraded_ms)
        self.assertNotEqual(dumped["gaps"], [])
        return dumped

    def assert_the_old_command_works(self, jobs):
        killed, peak = jobs["late-kill"]["job_id"], jobs["late-peak"]["job_id"]
        for command in ("jobs --all", "top --once", "node", "metrics", "doctor", f"compare {killed} {peak}",
                        f"show --html {killed}", "advise --name late-peak"):
            self.assertNotEqual(run(f"{OLD} {command}"), "", command)
        for source in "", f"--from {DUMPS}":
            self.assertIn("ran out of its own memory limit", run(f"{OLD} show {source} {killed}", "user1"))
            for job in jobs.values():
                old, = run_json(f"{OLD} dump {source} {job['job_id']}", "user1")
                assert_holds(self, job, old, job["name"])

    def upgrade_and_ask_doctor(self):
        """It is asked at once, as by an admin's script. An emulated node may miss ticks."""
        upgrade, = commands_under("Upgrade")
        found = run_json(f"set -e; cd /srv/package; {{ {upgrade}}} >&2; jobmem doctor --json")
        self.assertEqual([finding for finding in found if finding["check"] != "ticks"
                          and finding["grade"] in ("warning", "problem")], [])

    def test_under_running_jobs(self):
        new_deb = build_deb()
        self.install_the_release()
        history, running, old_pid = self.make_history(), self.start_jobs(), daemon_pid()

        bring(new_deb)
        self.upgrade_and_ask_doctor()
        self.assertNotIn(daemon_pid(), (0, old_pid))
        self.assertNotEqual(run("jobmem --version"), run(f"{OLD} --version"))
        self.assertEqual(len(run_json(f"{OLD} jobs --json --all")), len(history) + len(running))
        upgraded_ms = int(run("date +%s%3N; touch /tmp/upgraded"))
        after = submit("memload anon 60 sleep 3000", "--mem=300 -J after")
        wait_for_slurm()

        jobs = {name: self.assert_one_whole_record(job, upgraded_ms) for name, job in running.items()}
        self.assert_near(jobs["early-peak"]["peak_needed_bytes"], 200)
        self.assert_near(jobs["late-peak"]["peak_needed_bytes"], 200)
        self.assertEqual([(job["verdict"], job["oom_kill_count"]) for job in jobs.values()],
                         [("no_oom", 0), ("no_oom", 0), ("oom_limit", 1)])
        record(after, name="after", outcome="completed")
        for job_id, (stored, dumped) in history.items():
            assert_holds(self, run_json(f"jobmem dump {job_id}")[0], stored, "history")
            assert_holds(self, run_json(f"jobmem dump --from {DUMPS} {job_id}")[0], dumped, "dump")
        self.assert_the_old_command_works(jobs)


if __name__ == "__main__":
    unittest.main()
