"""A store that is locked, deleted, hung, damaged or choked gives an error and a finding, and never
an empty answer. Sampling and saving go on whatever clients and systemd do."""

import contextlib
import json
import os
import signal
import socket
import sqlite3
import threading

from tests.cli.faults import FaultCase
from tests.cli.hooks import HookCase
from tests.cli.tree import MIB
from tests.waiting import wait_for


class StoreHealth(FaultCase, HookCase):
    def finish(self, *job_ids):
        for job_id in job_ids:
            self.ask("finish", scheduler="slurm", job_id=str(job_id), uid=1001)
        self.saved(job_ids[-1])

    def store_with(self, *job_ids):
        """Leaves these jobs in the store, and the daemon stopped."""
        self.start()
        self.finish(*job_ids)
        self.stop()

    def listed(self):
        return sorted(int(job["job_id"]) for job in self.jobmem_json("jobs", "--all", "--json"))

    def findings(self, status):
        found = self.checkup("store", status=status)
        return "\n".join(f"{f['grade']}: {f['message']}" for f in found)

    def until_state(self, state):
        wait_for(lambda: self.status()["store_state"] == state, f"the store to be {state}")

    def assert_history_is_refused(self, reason):
        stored_only = [("job", {"job_id": "101"}), ("jobs", {"all": True}), ("node", {"at_ms": 1000}),
                       ("finish", {"scheduler": "slurm", "job_id": "101", "uid": 1001})]
        for verb, arguments in stored_only:
            reply = self.ask(verb, **arguments)
            self.assertEqual(reply.get("error"), "store_unavailable", (verb, reply))
            self.assertIn(reason, reply["message"])
        self.assertIn(reason, self.jobmem("show", 101, status=1).stderr)
        self.assertRegex(self.findings(status=1), f"^problem: .*{reason}")
        self.assertIn("\njobmem_store_up 0\n", self.jobmem("metrics").stdout)

    def test_a_store_that_is_locked_at_the_start_is_not_taken_as_empty(self):
        self.store_with(101, 102)
        with contextlib.closing(sqlite3.connect(self.state / "jobmem.db")) as holder:
            holder.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
            self.start()
            self.assert_history_is_refused("locked")
            self.assertIsNone(self.status()["job_total"])
            self.assert_still_works(1)
        self.saved(1, ended=False)
        self.until_state("ok")
        self.assertEqual(self.listed(), [1, 101, 102])
        self.assertEqual(self.sql("SELECT value FROM meta WHERE name = 'job_total'"), [(3,)])
        self.assertEqual(self.sql("PRAGMA journal_mode"), [("wal",)])

    def test_a_write_lock_holds_up_only_the_writes(self):
        self.store_with(101)
        self.start()
        with contextlib.closing(sqlite3.connect(self.state / "jobmem.db")) as holder:
            holder.execute("BEGIN IMMEDIATE")
            self.assert_still_works(1)
            self.until_state("locked")
            self.assertEqual(self.listed(), [1, 101])
            self.assertRegex(self.findings(status=1), "^problem: .*locked")
        self.saved(1, ended=False)
        self.until_state("ok")

    def check_begun_anew(self, remove):
        self.store_with(101)
        self.tree.slurm_job(1)
        self.start()
        self.record(1, name="solver")
        self.saved(1, ended=False)
        remove()
        self.assertIn("warning: The database was deleted", self.findings(status=0))
        self.finish(102)
        self.saved(1, ended=False)
        self.stop()
        self.start()
        self.assertEqual(self.listed(), [1, 102])

    def test_a_deleted_database_is_begun_anew_with_the_running_jobs(self):
        self.check_begun_anew((self.state / "jobmem.db").unlink)

    def test_so_is_one_that_is_deleted_with_its_wal(self):
        def remove():
            self.daemon.send_signal(signal.SIGSTOP)  # or it might make one of them anew meanwhile
            for path in list(self.state.glob("jobmem.db*")):
                path.unlink()
            self.daemon.send_signal(signal.SIGCONT)
        self.check_begun_anew(remove)

    def test_so_is_one_whose_directory_is_moved_away(self):
        self.check_begun_anew(lambda: self.state.rename(self.dir / "moved"))

    def test_a_database_that_is_emptied_in_place_is_begun_anew_too(self):
        self.store_with(101)
        self.start()
        os.truncate(self.state / "jobmem.db", 0)
        self.assert_still_works(1)
        wait_for(lambda: self.status()["store_set_aside_count"] or self.status()["store_replaced_count"])
        self.until_state("ok")
        self.assertIn("warning", self.findings(status=0))
        self.finish(102)
        self.stop()
        self.start()
        self.assertEqual(self.listed(), [1, 102])

    def test_a_deleted_wal_costs_nothing(self):
        self.start()
        self.finish(101)
        (self.state / "jobmem.db-wal").unlink()
        self.status()
        self.finish(102)
        self.stop()
        self.start()
        self.assertEqual(self.listed(), [101, 102])

    def freeze_under_a_job(self):
        self.store_with(101)
        job = self.tree.slurm_job(1)
        self.start()
        self.record(1, name="solver")
        self.saved(1, ended=False)
        self.fault("frozen")
        self.until_state("hung")
        return job

    def test_on_a_frozen_disk_memory_answers_and_the_rest_is_an_error(self):
        job = self.freeze_under_a_job()
        self.assert_history_is_refused("has not answered")
        job.set(anon=222 * MIB)
        self.record(1, needed_bytes=222 * MIB)
        self.assertIn("the curve of job 1 is incomplete", self.jobmem("show", 1).stderr)
        self.assertIn("solver", self.jobmem("jobs").stdout)
        self.assertIn("solver", self.jobmem("top", "--once").stdout)
        self.assertIn('job_id="1"', self.jobmem("metrics", "--jobs").stdout)
        job.remove()
        self.assertEqual(self.ask("finish", scheduler="slurm", job_id="1")["job"]["state"], "ended")

        self.mend("frozen")
        self.saved(1)
        self.until_state("ok")
        self.assertEqual(self.listed(), [1, 101])
        self.assertEqual(self.sql("SELECT max(needed_bytes) FROM points"), [(222 * MIB,)])

    def test_a_job_that_ends_on_a_frozen_disk_gets_a_dump_at_once_and_its_curve_later(self):
        self.start()
        job = self.running_job(1, anon=222 * MIB)
        job.set(anon=50 * MIB)
        wait_for(lambda: self.sql("SELECT 1 FROM points WHERE needed_bytes = ?", 50 * MIB))
        self.fault("frozen")
        self.until_state("hung")
        self.end(1, job)
        self.assertIn("the curve of job 1 is incomplete", self.epilog(1))
        dump, = self.files()
        self.assertEqual(json.loads(dump.read_text())["peak_needed_bytes"], 222 * MIB)
        self.assertIn("cannot be read", self.upkeep("--catch-up", status=1).stderr)

        self.mend("frozen")
        self.until_state("ok")
        self.upkeep("--catch-up")
        self.assertIn(222 * MIB, [point["needed_bytes"] for point in json.loads(dump.read_text())["curve"]])

    def test_a_frozen_disk_does_not_keep_the_daemon_from_stopping(self):
        self.freeze_under_a_job()
        self.stop()
        self.assertIn("stopping without what is not yet saved", self.log.read_text())

    def test_a_damaged_row_is_named_and_the_rest_are_listed(self):
        self.store_with(*range(1, 101))
        # A whole page of them, and one that is JSON but no record.
        damaged = {95, 7, *range(30, 60)}
        self.sql("UPDATE runs SET record = '{' WHERE job_id = '95' OR job_id + 0 BETWEEN 30 AND 59")
        self.sql("""UPDATE runs SET record = '{"schema": 1, "uid": "x"}' WHERE job_id = '7'""")
        self.start()
        self.assertEqual(self.listed(), sorted(set(range(1, 101)) - damaged))
        complaints = self.jobmem("jobs", "--all").stderr
        self.assertEqual(complaints.count("skipping job"), len(damaged))
        self.assertIn("skipping job 95 ", complaints)
        self.assertRegex(self.jobmem("show", 95, status=1).stderr, "job 95 .* is damaged")
        self.assertIn("warning: The daemon has skipped 32 damaged", self.findings(status=0))
        wait_for(lambda: self.log.read_text().count("is damaged") == len(damaged))

    def test_a_damaged_running_job_does_not_cost_the_others_their_past(self):
        jobs = [self.tree.slurm_job(job_id, anon=290 * MIB) for job_id in (1, 2, 3)]
        self.start()
        for job_id in 1, 2, 3:
            self.record(job_id, name="solver", peak_needed_bytes=290 * MIB)
        self.stop()
        for job in jobs:
            job.set(anon=50 * MIB)
        self.sql("UPDATE runs SET record = '' WHERE job_id = '2'")
        self.start()
        for job_id in 1, 3:
            self.record(job_id, needed_bytes=50 * MIB, peak_needed_bytes=290 * MIB)
        self.record(2, needed_bytes=50 * MIB)

    def test_a_damaged_number_is_unknown_and_not_zero(self):
        self.store_with(1)
        self.sql("INSERT INTO points (run, time_ms, needed_bytes) "
                 "SELECT id, column1, 'x' FROM runs, (VALUES (5), ('x'))")
        self.sql("UPDATE meta SET value = 'x' WHERE name = 'job_total'")
        self.start()
        curve = self.ask("curve", run_id=self.record(1)["run_id"])["curve"]
        self.assertEqual([(point["time_ms"], point["needed_bytes"]) for point in curve], [(5, None)])
        self.finish(2)
        self.assertEqual(self.status()["job_total"], 1)

    def test_a_store_full_of_kills_keeps_new_jobs_and_says_that_it_is_cut(self):
        self.store_with(1)
        self.sql("WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < 1500) "
                 "INSERT INTO runs (id, scheduler, job_id, uid, start_ms, end_ms, span, kills, stage, "
                 "record) SELECT id - n, scheduler, 'killed', uid, start_ms - n, end_ms - n, span, 1, "
                 "stage, record || printf('%1000s', '') FROM runs, t")
        self.start("max_size = 2M\n")
        wait_for(lambda: self.status()["store_cut_until_ms"], "the history to be cut")
        for first in range(2, 102, 10):
            self.finish(*range(first, first + 10))
        self.assertEqual(self.sql("SELECT count(*) FROM runs WHERE job_id + 0 > 1"), [(100,)])
        self.assertGreater(self.sql("SELECT count(*) FROM runs WHERE kills")[0][0], 100)
        self.assertIn("warning: max_size, not retention, limits", self.findings(status=0))
        self.assertIn("this node has forgotten jobs", self.jobmem("report").stderr)
        self.assertNotIn("forgotten", self.jobmem("report", "-S", "now").stderr)
        self.assertNotIn("retention", self.jobmem("report", "-S", "now-29d").stderr)
        self.assertIn("retention leaves this node only", self.jobmem("report", "-S", "now-31d").stderr)

    def test_queries_without_a_pause_do_not_starve_the_flush(self):
        self.store_with(*range(1, 201))
        job = self.tree.slurm_job(1000)
        self.start()
        self.record(1000, name="solver")
        request = json.dumps({"protocol": 1, "verb": "jobs", "all": True, "limit": 1,
                              "ids": [str(n) for n in range(1, 60)], "uids": list(range(980, 1040))})
        done, answered = threading.Event(), set()

        def query():
            with self.connect() as connection, connection.makefile("rb") as replies:
                while not done.is_set():
                    connection.sendall(request.encode() + b"\n")
                    replies.readline()
                    answered.add(threading.get_ident())
        for _ in range(4):
            client = threading.Thread(target=query)
            client.start()
            self.addCleanup(client.join)
            self.addCleanup(done.set)
        wait_for(lambda: len(answered) == 4, "every client to be at work")
        job.remove()
        self.saved(1000)

    def test_a_systemd_that_does_not_read_holds_up_nothing_and_hears_later(self):
        path = str(self.dir / "notify")
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.bind(path)
            manager.settimeout(60)
            with contextlib.suppress(BlockingIOError):
                while True:
                    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as other:
                        other.sendto(b"STATUS=other", socket.MSG_DONTWAIT, path)
            self.start(environment={"NOTIFY_SOCKET": path})
            self.assert_still_works()
            unheard = {b"READY=1", b"WATCHDOG=1"}
            while unheard:
                unheard.discard(manager.recv(100))
