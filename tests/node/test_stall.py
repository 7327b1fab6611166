"""Real kills in a burst, which the kernel log cuts short, with the daemon stopped by SIGSTOP."""

import time

from tests.node.guest import (NodeCase, ask, eventually, only_on, record, run, run_json, submit,
                              wait_for_slurm)

load_tests = only_on("bookworm-v1", "trixie-v2")

# The kernel logs the cgroup of only ten kills in five seconds.
TASKS = 14
WAIT = "touch /tmp/stall/ready.$SLURM_JOB_ID; read go </tmp/stall/go"


def kernel_kill_count():
    return int(run("awk '/^oom_kill/ { print $2 }' /proc/vmstat"))


def node_now_ms():
    return int(run("date +%s%3N"))


class Stall(NodeCase):
    def test_kills_during_a_stall_are_never_denied_and_count_once(self):
        run("mkdir -m 777 /tmp/stall; mkfifo -m 666 /tmp/stall/go")
        self.addCleanup(run, "scancel -u user1; rm -r /tmp/stall")
        array = submit(f"{WAIT}; memload name hog anon 60; exit", f"--array=1-{TASKS} --mem=30")
        grower = submit(f"{WAIT}; memload anon 150", "--mem=400")
        eventually(lambda: run("ls /tmp/stall").count("ready") == TASKS + 1, "the jobs to start")
        tasks = f"jobmem jobs --all --json -j {array}"
        eventually(lambda: len(run_json(tasks)) == TASKS, "the tasks to be known")
        record(grower, state="running")
        status, kills_before = ask(verb="status")["status"], kernel_kill_count()

        # On a slow host the stall can outlast the watchdog, and a restart is another case.
        self.addCleanup(run, "systemctl service-watchdogs on")
        run("systemctl service-watchdogs off")
        signal = "systemctl kill --kill-who=main -s {} jobmemd"
        self.addCleanup(run, signal.format("CONT"))
        run(signal.format("STOP"))
        stopped_ms = node_now_ms()
        # On v1 Slurm removes the user's cgroup with their last job, and inotify would not tell of a
        # job in a new one. So this one starts before the others end.
        unseen = submit("cd /tmp/stall; touch late; until test -e gone; do sleep 0.2; done; "
                        "memload name latecomer anon 60", "--mem=30")
        eventually(lambda: "late" in run("ls /tmp/stall"), "the latecomer to start")
        run(": >/tmp/stall/go; touch /tmp/stall/gone")
        eventually(lambda: kernel_kill_count() - kills_before > TASKS, "the kills")
        killed_ms = node_now_ms()
        eventually(lambda: not run("squeue -h -t R,PD"), "the jobs to end")
        # A kill that is dated by its reading would be this much too late.
        time.sleep(5)
        run(signal.format("CONT"))
        wait_for_slurm()

        job = record(grower, state="ended")
        self.assertTrue(job["gaps"])
        self.assertFalse(job["oom_kill_count"])
        self.assertNotEqual(job["sizing"], "oversized")
        jobs = [record(f"{array}_{task + 1}", state="ended", verdict="oom_limit") for task in range(TASKS)]
        for job in jobs:
            [kill] = job["oom_kills"]
            self.assertEqual((job["oom_kill_count"], kill["command"]), (1, "hog"))
            self.assertTrue(stopped_ms - 1000 < kill["time_ms"] < killed_ms + 1000, kill)
        late = record(unseen, state="ended")
        self.assertIn(late["verdict"], ("oom_limit", "unknown"))
        after = ask(verb="status")["status"]
        self.assertEqual(after["oom_kill_total"] - status["oom_kill_total"],
                         TASKS + (late["oom_kill_count"] or 0))
