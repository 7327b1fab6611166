"""jobmem wait, and the warning that the daemon logs."""

import json
import os
import resource
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

from tests.cli.faults import FaultCase
from tests.cli.harness import BUILD, Case
from tests.cli.tree import GIB, MIB
from tests.waiting import wait_for

LIMIT = 1000 * MIB


class WaitCase(Case):
    def job(self, job_id, **values):
        job = self.tree.slurm_job(job_id, **{"limit": LIMIT, **values})
        job.run_id = self.record(job_id, name="solver")["run_id"]
        return job

    def waiter(self, *arguments, **variables):
        process = subprocess.Popen([BUILD / "jobmem", "wait", *map(str, arguments)], encoding="utf-8",
                                   env=self.environment(**variables), start_new_session=True,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def waiting(self, count):
        wait_for(lambda: self.status()["waiter_count"] == count, f"{count} waiters")

    def result(self, process, status):
        """Its output and then its complaints."""
        output = "".join(process.communicate(timeout=60))
        self.assertEqual(process.returncode, status, output)
        return output

    def warnings(self):
        return [line for line in self.log.read_text().splitlines() if " needs " in line]


class Conditions(WaitCase):
    def setUp(self):
        super().setUp()
        self.start()

    def test_each_kind_of_bound_releases_its_waiter_and_cache_does_not(self):
        plain, stepped, cached = self.job(1), self.job(2), self.job(3)
        stepped.step.set(limit=200 * MIB)
        asked = self.job(4, limit=None, environ={"SLURM_MEM_PER_NODE": 500})
        free = self.job(5, limit=None)
        half, usual = self.waiter(1, "--above", "50%"), self.waiter(1, "--json")
        step, cache, request, node = (self.waiter(job_id, "--json") for job_id in range(2, 6))
        self.waiting(6)

        cached.set(cache=900 * MIB)
        plain.set(anon=500 * MIB)
        self.assertEqual(self.result(half, 0), "Job 1 needs 500.0 MiB, 50% of its limit (1000.0 MiB).\n")
        self.waiting(5)
        plain.set(anon=900 * MIB)
        self.assertEqual(json.loads(self.result(usual, 0)), dict(
            scheduler="slurm", job_id="1", run_id=plain.run_id, oom_kill_count=0, event="above", bound="job",
            step=None, limit_bytes=LIMIT, used_bytes=900 * MIB, time_to_limit_ms=None))

        stepped.step.set(anon=190 * MIB)
        stepped.set(anon=190 * MIB)
        asked.set(anon=460 * MIB)
        free.set(anon=60 * GIB)
        for process, expected in ((step, ("step", "batch", 200 * MIB)), (request, ("request", None, 500 * MIB)),
                                  (node, ("node", None, 64 * GIB))):
            line, *complaints = self.result(process, 0).splitlines()
            warning = json.loads(line)
            self.assertEqual((warning["bound"], warning["step"], warning["limit_bytes"]), expected)
            self.assertEqual(any("has no limit" in line for line in complaints), process is node)

        cached.remove()
        self.assertEqual(json.loads(self.result(cache, 5))["event"], "ended")
        self.assertEqual(self.result(self.waiter(3), 5), "jobmem: job 3 has ended\n")
        wait_for(lambda: len(self.warnings()) == 4, "the log")
        self.assertIn("jobmem_limit_warnings_total 4\n", self.jobmem("metrics").stdout)

    def test_a_leak_is_foretold_alike_to_the_waiter_the_log_and_the_record(self):
        job = self.job(1)
        waiter = self.waiter(1, "--within", "5m", "--json")
        self.waiting(1)
        began = time.monotonic()

        def leak():
            # A busy host can break the ramp. It then begins again, under a higher limit.
            turn, share = divmod((time.monotonic() - began) / 2, 1)
            limit = LIMIT << min(int(turn), 5)
            job.set(anon=int(limit * (0.1 + 0.79 * share)), limit=limit)
            return self.ask("job", job_id="1")["job"]["time_to_limit_ms"] and self.warnings() and \
                waiter.poll() is not None
        wait_for(leak, "a warning", pause=0.01)
        self.assertEqual(json.loads(self.result(waiter, 0))["event"], "within")
        [line] = self.warnings()
        self.assertRegex(line, r"slurm job 1 needs .*, and at this rate reaches it in")

        self.record(1, time_to_limit_ms=None)
        self.assertIsNone(self.ask("wait", run_id=job.run_id, within_ms=10**9)["warning"]["event"])

    def test_a_step_that_has_fallen_back_is_no_cause(self):
        job = self.job(1)
        other = job.child("step_0")
        job.step.set(limit=200 * MIB, anon=190 * MIB)
        job.set(anon=190 * MIB)
        self.record(1, lambda record: len(record["steps"]) == 2, needed_bytes=190 * MIB)
        other.remove()
        self.ticks(12)
        self.assertEqual(self.ask("wait", run_id=job.run_id)["warning"]["bound"], "step")
        job.step.set(anon=20 * MIB)
        job.set(anon=20 * MIB)
        self.record(1, needed_bytes=20 * MIB)
        self.assertIsNone(self.ask("wait", run_id=job.run_id)["warning"]["event"])

    def test_a_kill_is_no_warning(self):
        job = self.job(1)
        waiter = self.waiter(1)
        self.waiting(1)
        job.set(oom=1, oom_local=1, oom_kill=1)
        self.record(1, oom_kill_count=1)
        self.waiting(1)
        job.remove()
        self.assertIn("has ended, after an OOM kill", self.result(waiter, 5))

    def test_it_waits_for_a_job_that_has_only_just_started_and_not_for_one_that_never_does(self):
        unknown, own = self.waiter(404), self.waiter("--above", 10, SLURM_JOB_ID="1")
        wait_for(lambda: Path(f"/proc/{own.pid}/comm").read_text() == "jobmem-wait\n", "its name")
        self.job(1)
        self.assertIn("Job 1 needs", self.result(own, 0))
        self.assertIn("no job 404", self.result(unknown, 3))

    def test_it_gives_up_when_only_its_shells_are_left(self):
        job = self.job(1)
        script = job.task.spawn(command="slurm_script")
        subshell = job.task.spawn(command="slurm_script", parent=script)
        waiter, outsider = self.waiter(1), self.waiter(1)
        job.task.spawn(pid=waiter.pid, command="jobmem-wait", parent=subshell)
        self.waiting(2)
        job.task.exit(job.pid)
        job.set(anon=3 * MIB)
        self.assertIn("has nothing left but this wait", self.result(waiter, 5))
        self.waiting(1)
        self.assertIsNone(outsider.poll())
        record = self.record(1)
        self.assertEqual({process["command"] for process in record["processes"]}, {"solver", "slurm_script"})
        self.assertNotIn("jobmem", str(record["programs"]))

    def test_bad_requests(self):
        for arguments, complaint in ((["--above", 0], "from 1 to 100"), (["--within", "soon"], "duration"),
                                     ([1, 2], "one job"), ([""], "empty"), ([], "not inside a job")):
            self.assertIn(complaint, self.jobmem("wait", *arguments, status=2).stderr)
        self.assertEqual(self.ask("wait")["message"], "wait needs run_id or cgroup")
        self.assertEqual(self.ask("wait", run_id=1, above_percent=101)["error"], "bad_request")
        self.assertEqual(self.ask("wait", cgroup="nowhere")["error"], "no_such_job")


class Owners(WaitCase, FaultCase):
    def test_a_user_can_wait_only_for_their_own_job(self):
        self.start()
        own, other = self.job(1, anon=950 * MIB), self.job(2, anon=950 * MIB, uid=1002)
        self.fault("peer", 1001)
        self.assertEqual(self.ask("wait", cgroup=own.task.path)["warning"]["event"], "above")
        for which in dict(run_id=other.run_id), dict(cgroup=other.task.path):
            self.assertEqual(self.ask("wait", **which).get("error"), "no_such_job")


class Daemons(WaitCase):
    def test_a_waiter_outlasts_a_reload_and_a_restart_and_the_log_warns_once(self):
        self.start()
        job, requeued = self.job(1, anon=910 * MIB), self.job(2)
        waiter, left = self.waiter(1, "--above", 95), self.waiter(2)
        self.waiting(2)
        self.daemon.send_signal(signal.SIGHUP)
        wait_for(lambda: "reloaded" in self.log.read_text() and self.warnings(), "the log")
        self.stop()
        # A new cgroup has a new inode, but this disk would use the old one again.
        self.addCleanup(os.close, os.open(requeued.dir, os.O_PATH))
        requeued.remove()
        self.tree.slurm_job(2, anon=LIMIT, limit=LIMIT, environ={"SLURM_RESTART_COUNT": 1})
        self.start()
        self.assertIn("has ended", self.result(left, 5))
        self.waiting(1)
        job.set(anon=960 * MIB)
        self.assertIn("96% of its limit", self.result(waiter, 0))
        self.stop()
        self.assertEqual([line.split()[3] for line in self.warnings()], ["1", "2"])

    def test_no_daemon_and_an_old_one(self):
        self.assertIn("not running", self.jobmem("wait", 1, status=4).stderr)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(self.socket))
            listener.listen()

            def refuse():
                with listener.accept()[0] as client:
                    client.recv(4096)
                    client.sendall(b'{"protocol":1,"ok":false,"error":"bad_request",'
                                   b'"message":"verb must be jobs, job, curve, node, finish or status"}\n')
            threading.Thread(target=refuse, daemon=True).start()
            self.assertIn("too old", self.jobmem("wait", status=1).stderr)

    def test_waiters_are_bounded_apart_from_other_clients_and_go_on_past_the_bound(self):
        # An eighth of the descriptors is for waiters, and half of those for one user.
        self.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (512, 512)))
        job = self.job(1)
        request = dict(protocol=1, verb="wait", cgroup=job.task.path, block=True)
        # They are all in the backlog at once, as after a restart, and are more than a user's connections.
        self.daemon.send_signal(signal.SIGSTOP)
        clients = [self.connect() for _ in range(100)]
        for client in clients:
            self.addCleanup(client.close)
            client.sendall(json.dumps(request).encode() + b"\n")
        self.daemon.send_signal(signal.SIGCONT)
        for client in clients[32:]:
            self.assertIsNone(json.loads(client.recv(4096))["warning"]["event"])
        del clients[32:]
        self.waiting(32)
        late = self.waiter(1)
        self.jobmem("show", 1)
        self.assertEqual(self.status()["refused_client_count"], 0)
        job.set(anon=950 * MIB)
        self.result(late, 0)
        for client in clients:
            self.assertEqual(json.loads(client.recv(4096))["warning"]["event"], "above")
        self.waiting(0)
