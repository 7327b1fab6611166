"""The reports against a daemon that watches a fixture tree, or is down or stalled."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time

from tests.cli.dumps import deliver, dump
from tests.cli.harness import BUILD, Case, flowing
from tests.cli.tree import GIB, MIB, write
from tests.waiting import wait_for

COMMANDS = (["show", "1"], ["jobs"], ["dump", "1"], ["compare", "1", "2"], ["advise", "1"], ["node"])


class Live(Case):
    def end(self, job, job_id):
        job.remove()
        shutil.rmtree(self.tree.root / "proc" / str(job.pid))
        return self.record(job_id, state="ended")

    def words(self, *arguments, **options):
        return flowing(self.jobmem(*arguments, **options).stdout)

    def test_running_and_ended_jobs(self):
        first = self.tree.slurm_job(1, name="first")
        self.tree.slurm_job(2, uid=1002, name="second", anon=250 * MIB)
        self.start()
        self.record(1, name="first")
        self.record(2, name="second")
        self.end(first, 1)

        def ids(*arguments):
            return self.words("jobs", "-n", "-o", "jobid", "--sort", "jobid", *arguments)
        self.assertEqual([ids(), ids("--all"), ids("-j", "1"), ids("-a", "-u", "1002"),
                          ids("-S", "now-1h"), ids("-E", "now-1h"), ids("-a", "--name", "f*")],
                         ["2", "1 2", "1", "2", "1 2", "", "1"])
        self.assertIn("Job 2 (second) on wn-16 has so far needed 250.0 MiB", self.words("show", 2))
        self.assertIn("Job 1 (first)", self.words("show", env={"SLURM_JOB_ID": "1"}))
        self.assertIn("not inside a job", self.jobmem("show", status=2).stderr)
        self.assertIn("no job 3", self.jobmem("show", 3, status=3).stderr)
        self.assertIn("needed 150.0 MiB more", self.words("compare", 1, 2))
        self.assertEqual(self.words("advise", "-q", "--name", "sec*"), "300")

        saved = self.jobmem("dump", 1).stdout
        self.assertEqual(self.jobmem("show", "--from", "-", input=saved).stdout,
                         self.jobmem("show", 1).stdout)

    def test_the_runs_of_a_requeued_job(self):
        job = self.tree.slurm_job(1)
        self.start()
        self.record(1, name="solver")
        self.end(job, 1)
        self.tree.slurm_job(1, anon=200 * MIB, environ={"SLURM_RESTART_COUNT": 1})
        self.record(1, restart_count=1)
        self.assertIn("run 2 of 2", self.words("show", 1))
        self.assertEqual(self.jobmem_json("show", "--json", "--run", 1, 1)[0]["peak_needed_bytes"],
                         100 * MIB)

    def test_the_node_and_a_kill_by_the_node(self):
        victim = self.tree.slurm_job(1)
        self.tree.slurm_job(2, uid=1002, name="hog", anon=60 * GIB, limit=62 * GIB)
        self.tree.set_memory(total=64 * GIB, available=GIB)
        self.start()
        self.record(2, name="hog")
        self.ticks()
        text = self.words("node")
        self.assertIn("wn-16 has 1.0 GiB available of 64.0 GiB installed", text)
        self.assertIn("Requested 62.3 GiB (97% of the node)", text)
        self.assertEqual(self.words("node", "-nPb", "-o", "jobid,needed"),
                         f"2|{60 * GIB} 1|{100 * MIB}")
        [then] = self.jobmem_json("node", "--json")

        self.tree.log_kill(victim.pid, "solver", victim.task)
        victim.set(oom_kill=1)
        self.record(1, verdict="oom_node")
        self.assertIn("1 other job held 60.0 GiB; among them job 2 (hog) with 60.0 GiB",
                      self.words("show", 1))
        self.assertIn("wn-16 had 1.0 GiB available", self.words("node", "--at", then["time_ms"]))
        self.assertIn("not observed", self.jobmem("node", "--at", "2001-01-01", status=1).stderr)
        self.assertIn("future", self.jobmem("node", "--at", "now+1h", status=2).stderr)

    def test_a_kill_at_a_numa_binding_is_not_blamed_on_the_node(self):
        job = self.tree.slurm_job(1, anon=20 * GIB, limit=40 * GIB)
        self.start()
        self.record(1, name="solver")
        self.tree.log_kill(job.pid, "solver", job.task, constraint="CONSTRAINT_MEMORY_POLICY,nodemask=0")
        job.set(oom_kill=1)
        self.record(1, verdict="oom_numa")
        self.assertIn("Loosen the memory binding", self.words("show", 1))
        self.assertEqual(self.words("advise", "-q", 1), "40960")

    def test_a_job_that_heads_for_its_limit_is_told_to_ask_for_more(self):
        self.start()
        began, jobs = time.monotonic(), {}

        def leak_is_told():
            # A busy host can break the ramp. Another job then begins it again.
            turn, share = divmod((time.monotonic() - began) / 6, 1)
            job_id = int(turn) + 1
            if job_id not in jobs:
                jobs[job_id] = self.tree.slurm_job(job_id, anon=20 * MIB, limit=4000 * MIB)
                self.record(job_id, name="solver")
            jobs[job_id].set(anon=int(20 + 3400 * share) * MIB)
            if not self.record(job_id)["time_to_limit_ms"]:
                return None
            [answer] = self.jobmem_json("advise", "--json", job_id)
            return "it will be killed" in answer["advice"] and answer
        answer = wait_for(leak_is_told, "the leak to be told")
        self.assertEqual((answer["sizing"], answer["suggested_request"]), ("tight", "--mem=6000M"))

    def test_dumps_add_other_jobs_and_other_nodes(self):
        job = self.tree.slurm_job(1, uid=os.geteuid() or 1001, environ={"SLURM_JOB_NUM_NODES": 2})
        self.start(f"dump_dir = {self.dir}/dumps\n")
        self.record(1, node_count=2)
        self.assertIn("1 of 2 nodes reported", self.words("show", 1))
        here = self.end(job, 1)
        deliver(self.dir / "dumps", here)
        deliver(self.dir / "dumps", {**here, "host": "far"})
        self.assertIn("2 of 2 nodes reported", self.words("show", 1))
        deliver(self.dir / "dumps", dump(7, host="far"))
        self.assertIn("Job 7 (aoflag) on far", self.words("show", 7))


class Unobserved(Case):
    def test_a_moment_that_was_not_observed_has_no_figures(self):
        node = dict(host="wn-16", time_ms=1767268320000, observed=False, jobs=[])
        with socket.socket(socket.AF_UNIX) as server:
            server.bind(str(self.socket))
            server.listen()
            server.settimeout(60)
            asking = subprocess.Popen([BUILD / "jobmem", "node", "--at", "2026-01-01T11:52"],
                                      env=self.environment(), text=True, stdout=subprocess.PIPE,
                                      stderr=subprocess.PIPE)
            with server.accept()[0] as connection:
                connection.recv(4096)
                connection.sendall(json.dumps(dict(ok=True, node=node)).encode() + b"\n")
            output, complaint = asking.communicate(timeout=60)
        self.assertEqual((asking.returncode, output), (1, ""))
        self.assertIn("wn-16 was not observed at 2026-01-01 11:52:00", complaint)


class Unreachable(Case):
    def test_a_daemon_that_is_down(self):
        for command in COMMANDS:
            done = self.jobmem(*command, status=4)
            self.assertIn("is not running", done.stderr)
            self.assertEqual(done.stdout, "")

    def test_a_daemon_that_is_stalled(self):
        self.start()
        self.daemon.send_signal(signal.SIGSTOP)
        deliver(self.dir / "dumps", dump(1))
        write(self.dir / "login.conf", f"dump_dir = {self.dir}/dumps\n")
        with_dumps = ["show", "1", "--config", self.dir / "login.conf"]
        waiting = [subprocess.Popen([BUILD / "jobmem", *command], env=self.environment(), text=True,
                                    stdout=subprocess.PIPE, stderr=subprocess.PIPE)
                   for command in (*COMMANDS, with_dumps)]
        for process in waiting:
            output, complaint = process.communicate(timeout=60)
            self.assertIn("is not answering", complaint)
            self.assertEqual((process.returncode, "Job 1" in output),
                             (0, True) if process is waiting[-1] else (4, False))
