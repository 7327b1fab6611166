"""What the daemon says of a time in which it was stalled, down or on another clock."""

import contextlib
import signal
import time

from tests.cli.faults import FaultCase
from tests.cli.harness import now_ms
from tests.cli.tree import GIB, MIB
from tests.waiting import wait_for

# Longer than the daemon may be late on a busy node.
STALL_SECONDS = 3


class Unobserved(FaultCase):
    @contextlib.contextmanager
    def stalled(self):
        """Yields a moment in the middle of the stall. Here the passing of time is the input."""
        self.daemon.send_signal(signal.SIGSTOP)
        time.sleep(STALL_SECONDS / 2)
        yield now_ms()
        time.sleep(STALL_SECONDS / 2)
        self.daemon.send_signal(signal.SIGCONT)

    def test_a_stall_is_a_gap_for_jobs_and_for_the_node(self):
        self.start()
        grown, killed, _ = (self.tree.slurm_job(job_id, limit=4 * GIB) for job_id in (1, 2, 3))
        self.record(3, name="solver")
        self.ticks(5)
        with self.stalled() as then_ms:
            grown.set(anon=3 * GIB)
            grown.remove()
            self.tree.log_kill(killed.pid, "solver", killed.task, killed, anon=4000 * MIB)
            killed.remove()

        record = self.record(1, state="ended", verdict="unknown")
        [gap] = record["gaps"]
        self.assertTrue(gap["start_ms"] < then_ms < gap["end_ms"], gap)
        self.assertNotEqual(record["sizing"], "oversized")
        record = self.record(2, state="ended", verdict="oom_limit", oom_kill_count=1)
        self.assertGreater(record["suggested_request_bytes"], 4 * GIB)
        self.record(3, lambda job: len(job["gaps"]) == 1, state="running")
        for _ in "memory", "store":
            self.assertEqual(self.ask("node", at_ms=then_ms).get("error"), "no_data")
            self.stop()
            self.start()

    def test_a_job_that_only_its_kill_tells_of_is_given_no_figure(self):
        self.start()
        self.stop()
        killed = self.tree.slurm_job(1, limit=4 * GIB)
        self.tree.log_kill(killed.pid, "rank", killed.task, killed, anon=100 * MIB)
        killed.remove()
        self.start()
        self.record(1, verdict="oom_limit", sample_count=0, suggested_request_bytes=None)
        self.assertIn("Ask for more than it had.", self.jobmem("show", 1).stdout)
        self.tree.slurm_job(2, limit=4 * GIB)
        self.record(2, name="solver")
        self.assertIn("Job 1 sets the size. Ask for more than it had.", self.jobmem("advise", 1, 2).stdout)

    def test_a_job_that_begins_while_an_idle_daemon_is_stalled_begins_with_a_gap(self):
        self.tree.slurm_job(9).remove()  # The daemon watches the directory that holds jobs.
        self.start("interval = 4s\n")
        self.ticks(2)
        self.daemon.send_signal(signal.SIGSTOP)
        self.tree.slurm_job(1)
        with self.stalled() as then_ms:
            pass
        record = self.record(1, seen_from_start=False)
        [gap] = record["gaps"]
        self.assertTrue(record["start_ms"] == gap["start_ms"] < then_ms < gap["end_ms"], record)

    def test_a_job_that_ended_while_the_daemon_was_down_keeps_its_request(self):
        self.start()
        job = self.tree.slurm_job(1, limit=4 * GIB)
        self.record(1, name="solver")
        self.ticks(20)
        self.stop()
        job.remove()
        self.start()
        self.assertNotEqual(self.record(1, state="ended")["sizing"], "oversized")
        self.assertEqual(self.jobmem("advise", "--quiet", 1).stdout, "4096\n")

    def test_a_report_says_that_the_node_went_down(self):
        self.start()
        job = self.tree.slurm_job(1)
        self.saved(1, ended=False)
        self.stop(signal.SIGKILL)
        job.remove()
        self.tree.set_boot("boot-2")
        self.start()
        self.record(1, state="ended", verdict="unknown")
        self.assertIn("went down", self.jobmem("show", 1).stdout)

    def test_the_record_the_counter_and_the_log_agree_after_kill_9(self):
        self.start()
        job = self.tree.slurm_job(1, anon=290 * MIB)
        self.saved(1, ended=False)
        for count in range(1, 26):
            job.set(oom=count, oom_local=count, oom_kill=count)
            self.tree.log_kill(500 + count, f"victim{count}", job.task, job)
            if count % 5 == 0:
                self.stop(signal.SIGKILL)
                self.start()
        self.record(1, oom_kill_count=25)
        wait_for(lambda: self.status()["oom_kill_total"] == 25, "the node's counter")
        self.stop()
        for count in range(1, 26):
            self.assertRegex(self.log.read_text(), rf"victim{count}\b")

    def test_after_the_clock_is_set_back_the_latest_run_is_still_the_latest(self):
        self.start()
        job = self.tree.slurm_job(1, limit=4 * GIB)
        self.record(1, name="solver")
        self.fault("clock", -3600)
        self.ticks()
        job.remove()
        self.record(1, state="ended")
        job = self.tree.slurm_job(1, anon=3 * GIB, limit=4 * GIB, environ={"SLURM_RESTART_COUNT": 1})
        self.record(1, restart_count=1)
        job.remove()
        self.record(1, state="ended", restart_count=1)
        self.stop()
        self.start()
        self.record(1, peak_needed_bytes=3 * GIB)
        hour_ago_ms = now_ms() - 3600 * 1000
        found = self.ask("jobs", all=True, since_ms=hour_ago_ms - 300000, until_ms=hour_ago_ms + 300000)
        self.assertEqual([job["restart_count"] for job in found["jobs"]], [1, 0])

    def test_a_log_that_is_first_read_after_a_restart_repeats_no_counted_kill(self):
        log = self.tree.root / "dev/kmsg"
        log.unlink()
        self.start()
        job = self.tree.slurm_job(1)
        job.set(oom=1, oom_local=1, oom_kill=1)
        self.record(1, name="solver", oom_kill_count=1)
        job.remove()
        self.record(1, state="ended")
        self.stop()

        # After this long a stamp can be an hour out, so it cannot tell which daemon's the kill was.
        uptime_seconds = 100 * 86400
        (self.tree.root / "proc/uptime").write_text(f"{uptime_seconds}\n")
        self.tree.log_kill(job.pid, "solver", job.task, job)
        witness = self.tree.slurm_job(2)
        self.tree.log_kill(witness.pid, "solver", witness.task, witness)
        witness.set(oom=1, oom_local=1, oom_kill=1)
        log.write_text(log.read_text().replace(",0,-;", f",{uptime_seconds * 10**6},-;"))
        self.start()
        self.record(2, lambda job: [kill["pid"] for kill in job["oom_kills"]] == [witness.pid])
        self.assertEqual(len(self.ask("jobs", all=True)["jobs"]), 2)
        self.assertEqual(self.status()["oom_kill_total"], 2)
