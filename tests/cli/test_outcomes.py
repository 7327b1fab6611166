"""How a run ended, from exit records and hooks to the figure that a script reads."""

import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

from tests.cli.exits import ExitRecords
from tests.cli.hooks import OWNER, HookCase
from tests.cli.tree import GIB, MIB, write
from tests.waiting import wait_for

REQUEST = 700 * MIB


class OutcomeCase(HookCase):
    def begin(self, job_id, command="solver", environ=None, cmdline=None, limits=None, **values):
        """A Slurm job whose script, .pid, has started a program of 150 MiB, .main."""
        job = self.tree.cgroup(f"system.slice/slurmstepd.scope/job_{job_id}", anon=150 * MIB,
                               **{"limit": REQUEST, "soft_limit": REQUEST, **values})
        job.id, step = job_id, job.child("step_batch", anon=150 * MIB)
        job.aside, job.task = step.child("slurm"), step.child("user/task_0", anon=150 * MIB)
        job.stepd = job.aside.spawn(uid=0, command="slurmstepd")
        environ = {"SLURM_JOB_NAME": "solver", "SLURM_MEM_PER_NODE": 700, **(environ or {})}
        job.pid = job.task.spawn(uid=OWNER, command="slurm_script", parent=job.stepd, environ=environ)
        job.main, job.command = next(self.tree.next_pid), command
        write(self.tree.root / f"proc/{job.main}/limits", limits or "")
        job.task.spawn(pid=job.main, uid=OWNER, command=command, parent=job.pid, anon=150 * MIB,
                       environ=environ, cmdline=cmdline)
        self.record(job_id, lambda record: record["sample_count"] > 3 and any(
            process["pid"] == job.main for process in record["processes"]), name="solver")
        self.ticks(3)
        return job

    def leave(self, job):
        for cgroup, pid in (job.task, job.main), (job.task, job.pid), (job.aside, job.stepd):
            cgroup.exit(pid)

    def dump(self, job, status=0):
        """What the dump says: outcome, cause, exit code, and whether the request is lowered."""
        self.epilog(job.id, SLURM_JOB_EXIT_CODE=str(status))
        [path] = self.dumps.glob(f"*/{job.id}/*.json")
        dump = json.loads(path.read_text())
        return (dump["outcome"], dump["end_cause"], dump["exit_code"],
                dump["suggested_request_bytes"] < REQUEST)


class WithoutExitRecords(OutcomeCase):
    def setUp(self):
        super().setUp()
        self.start()

    def test_slurms_0_proves_nothing_and_its_other_statuses_are_believed(self):
        for job_id, status, expected in ((1, 0, ("unknown", None, 0, False)),
                                         (2, 256, ("failed", None, 1, False)),
                                         (3, 15, ("interrupted", None, 143, False))):
            job = self.begin(job_id)
            self.leave(job)
            self.assertEqual(self.dump(job, status), expected)

    def test_a_second_hook_does_not_take_back_a_failure(self):
        job = self.begin(1)
        self.leave(job)
        self.dump(job, 256)
        self.assertEqual(self.dump(job, 0), ("failed", None, 1, False))

    def test_a_hook_that_runs_in_the_job_gives_no_status(self):
        job = self.begin(1)
        job.child("step_extern").child("slurm").spawn(uid=0, command="slurmstepd")
        self.leave(job)
        self.assertEqual(self.dump(job), ("unknown", None, None, False))

    def test_another_scheduler_is_believed_and_names_its_limit(self):
        for job_id, status, expected in (("1.srv", 0, ("completed", None, "no_oom")),
                                         ("2.srv", -29, ("timeout", "time_limit", "no_oom")),
                                         ("3.srv", -27, ("interrupted", "memory_polling", "oom_limit"))):
            job = self.tree.cgroup(f"pbs_jobs.service/jobid/{job_id}", anon=MIB, limit=GIB)
            pid = job.spawn(uid=OWNER, environ={"PBS_JOBID": job_id, "PBS_JOBNAME": "fit"})
            self.record(job_id, name="fit")
            job.exit(pid)
            self.jobmem("epilog", "--scheduler", "pbs", "--", job_id, *[""] * 8, status)
            record = self.record(job_id, state="ended")
            self.assertEqual((record["outcome"], record["end_cause"], record["verdict"]), expected)

    def test_a_jvm_keeps_its_request_unless_its_heap_is_set(self):
        self.begin(1, "java", cmdline="java\0J")
        self.record(1, runtime="jvm", runtime_heap_bytes=None)
        self.begin(2, "java", cmdline="java\0-Xmx200m\0J")
        self.record(2, runtime="jvm", runtime_heap_bytes=200 * MIB)


class WithExitRecords(OutcomeCase):
    def setUp(self):
        super().setUp()
        self.exits = ExitRecords(self)
        self.start_listening()

    def start_listening(self):
        self.start()
        self.exits.accept()
        wait_for(lambda: self.status()["exit_records"], "exit records")

    def report(self, job, main=None, script=None):
        self.exits.send(job.main, job.pid, job.command, OWNER, peak=150 * MIB, **(main or {}))
        self.exits.send(job.pid, job.stepd, "slurm_script", OWNER, **(script or {}))

    def finish(self, job, main=None, script=None):
        self.report(job, main, script)
        self.leave(job)
        return self.dump(job)

    def test_a_victim_that_was_never_listed_is_placed_by_its_exit(self):
        killed, spared = self.begin(1), self.begin(2)
        self.daemon.send_signal(signal.SIGSTOP)
        self.tree.log_kill(9002, "hog", killed.task, killed, anon=REQUEST, in_burst=True)
        self.exits.send(9002, 9001, "hog", OWNER, signal=signal.SIGKILL, peak=REQUEST)
        self.exits.send(9001, killed.pid, "bash", OWNER, code=137)
        for job in killed, spared:
            self.report(job)
            job.remove()
        self.daemon.send_signal(signal.SIGCONT)
        [kill] = self.record(1, state="ended", verdict="oom_limit", oom_kill_count=1)["oom_kills"]
        self.assertEqual((kill["pid"], kill["command"]), (9002, "hog"))
        self.assertFalse(self.record(2, state="ended")["oom_kill_count"])

    def test_each_job_gets_its_own_ending_whatever_the_hook_says(self):
        term = dict(signal=signal.SIGTERM)
        good, cancelled, failed, hidden = map(self.begin, range(1, 5))
        self.assertIsNone(self.record(1)["outcome"])
        self.assertEqual(self.finish(cancelled, term, term), ("interrupted", None, 143, False))
        self.assertEqual(self.finish(failed, dict(code=3), dict(code=3)), ("failed", None, 3, False))
        self.assertEqual(self.finish(hidden, dict(signal=signal.SIGSEGV)), ("completed", None, 0, False))
        self.record(4, died_command="solver", died_exit_code=139)
        self.assertEqual(self.finish(good), ("completed", None, 0, True))

    def test_a_failed_node_is_no_hangup(self):
        job, term = self.begin(1), dict(signal=signal.SIGTERM)
        self.report(job, term, term)
        self.leave(job)
        self.assertEqual(self.dump(job, status=1), ("interrupted", None, 143, False))

    def test_a_job_that_outlived_one_of_its_nodes_keeps_its_request(self):
        job = self.begin(1, environ={"SLURM_JOB_NUM_NODES": 2})
        self.report(job)
        self.leave(job)
        self.epilog(1, SLURM_JOB_EXIT_CODE="0", SLURM_JOB_NUM_NODES="1")
        record = self.record(1, state="ended", outcome="completed")
        self.assertEqual((record["node_count"], record["suggested_request_bytes"]), (2, REQUEST))

    def test_a_stopped_helper_and_a_broken_pipe_spoil_nothing(self):
        job = self.begin(1)
        self.exits.send(50001, job.pid, "monitor", OWNER, signal=signal.SIGTERM, peak=8 * MIB)
        self.exits.send(50002, job.pid, "zcat", OWNER, signal=signal.SIGPIPE, peak=200 * MIB)
        self.assertEqual(self.finish(job), ("completed", None, 0, True))

    def test_the_planned_end_makes_a_timeout_even_of_a_trapped_signal(self):
        term = dict(signal=signal.SIGTERM)
        for job_id, script, exit_code in (1, term, 143), (2, None, 0):
            job = self.begin(job_id, environ={"SLURM_JOB_END_TIME": int(time.time())})
            self.assertEqual(self.finish(job, term, script), ("timeout", "time_limit", exit_code, False))

    def test_a_failure_under_a_limit_on_address_space_names_it(self):
        job = self.begin(1, limits="Limit\nMax address space   307200000   307200000   bytes\n")
        self.record(1, address_limit_bytes=307200000)
        self.assertEqual(self.finish(job, dict(code=1), dict(code=1)), ("failed", "address_limit", 1, False))

    def test_a_sigkill_above_an_unenforced_request_is_the_schedulers(self):
        job = self.begin(1, environ={"SLURM_MEM_PER_NODE": 100}, limit=None, soft_limit=None)
        self.ticks(12)
        kill = dict(signal=signal.SIGKILL)
        self.assertEqual(self.finish(job, kill, kill)[:3], ("interrupted", "memory_polling", 137))
        self.assertGreater(self.record(1, verdict="oom_limit")["suggested_request_bytes"], 150 * MIB)

    def test_a_job_killed_for_memory_shows_how_its_script_ended(self):
        job = self.begin(1)
        self.tree.log_kill(job.main, "solver", job.task, job)
        job.set(oom=1, oom_local=1, oom_kill=1)
        self.report(job, dict(signal=signal.SIGKILL), dict(code=137))
        self.leave(job)
        self.assertEqual(self.dump(job, status=253), ("failed", None, 137, False))

    def test_a_dump_waits_for_an_exit_that_comes_after_the_hook(self):
        job = self.begin(1)
        with ThreadPoolExecutor() as pool:
            dump = pool.submit(self.dump, job)
            self.record(1, state="ended", outcome="unknown")
            self.report(job, dict(code=3), dict(code=3))
            self.assertEqual(dump.result(), ("failed", None, 3, False))

    def test_exits_during_a_stall_are_kept(self):
        job = self.begin(1)
        self.daemon.send_signal(signal.SIGSTOP)
        self.report(job, script=dict(code=3))
        self.leave(job)
        job.remove()
        self.daemon.send_signal(signal.SIGCONT)
        self.record(1, outcome="failed", exit_code=3)

    def assert_only_a_failure_can_be_told_after(self, loss):
        over, good, failed = map(self.begin, range(1, 4))
        self.finish(over)
        loss()
        self.assertEqual(self.finish(good), ("unknown", None, 0, False))
        self.assertEqual(self.finish(failed, script=dict(code=3)), ("failed", None, 3, False))
        self.assertEqual(self.dump(over), ("completed", None, 0, True))
        self.assertEqual(self.finish(self.begin(4)), ("completed", None, 0, True))

    def test_an_overrun_loses_the_proof_of_the_jobs_that_ran_then(self):
        self.assert_only_a_failure_can_be_told_after(self.exits.overrun)
        self.assertEqual(self.status()["exit_overrun_count"], 1)

    def test_a_restart_loses_it_too(self):
        def restart():
            self.stop()
            self.start_listening()
        self.assert_only_a_failure_can_be_told_after(restart)

    def test_a_socket_that_breaks_is_reported(self):
        job = self.begin(1)
        self.exits.hang_up()
        self.leave(job)
        self.assertEqual(self.dump(job), ("unknown", None, 0, False))
        self.assertEqual(self.status()["exit_records_error"], "Broken pipe")
