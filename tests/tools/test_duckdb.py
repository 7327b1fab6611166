"""Runs the shipped queries over dumps that the epilog wrote."""

import json
import os
import shutil
import subprocess
import time

from tests.cli import dumps
from tests.cli.harness import SOURCE
from tests.cli.hooks import CLEANED, HOSTILE, OWNER, HookCase
from tests.cli.tree import GIB

QUERIES = SOURCE / "contrib/duckdb"
DAY_MS = 86_400_000


class DuckDB(HookCase):
    def rows(self, command, table="dumps", **variables):
        done = subprocess.run(["duckdb", "-init", "/dev/null", "-json", "-bail",
                               "-c", f".read {QUERIES}/{table}.sql", "-c", command],
                              cwd=self.dumps if table == "dumps" else self.dir / "it's out",
                              env={**os.environ, "TZ": "Asia/Tokyo", **variables},
                              capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def ids(self, **how):
        [row] = self.rows("SELECT string_agg(job_id, ' ') AS ids FROM runs", **how)
        return sorted((row["ids"] or "").split())

    def give(self, job_id, day, **fields):
        """A job that starts on that day of January 2026, dated as the epilog would."""
        record = dumps.dump(job_id, start_ms=dumps.START_MS + (day - 1) * DAY_MS, **fields)
        path = dumps.deliver(self.dumps, record)
        os.utime(path, (record["end_ms"] / 1000,) * 2)
        return path

    def roll_up(self, *days):
        done = subprocess.run(["sh", QUERIES / "roll-up", self.dumps, self.dir / "it's out", *days],
                              capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return sorted(path.name for path in (self.dir / "it's out").iterdir())

    def row(self, query, *columns):
        [row] = self.rows(f".read {QUERIES}/{query}.sql")
        return [str(row[column]) for column in columns]

    def test_a_range_of_days_and_users_by_name(self):
        paths = [self.give(1, 1), self.give(2, 2), self.give(3, 1, step_ms=DAY_MS),
                 self.give(4, 3, uid=61001)]
        for mtime in None, 0, time.time():
            for path in paths if mtime is not None else []:
                os.utime(path, (mtime, mtime))
            self.assertEqual(self.ids(JOBMEM_FROM="2026-01-02", JOBMEM_TO="2026-01-02"), ["2", "3"])
        self.assertEqual(self.ids(JOBMEM_TO="2025-01-01"), [])
        passwd = self.dir / "passwd"
        passwd.write_text("ann:x:61001:1::/:/bin/sh\r\n\n")
        for variables, names in ({}, ["root", "61001"]), ({"JOBMEM_PASSWD": passwd}, ["0", "ann"]):
            rows = self.rows(f".read {QUERIES}/over-askers.sql", **variables)
            self.assertEqual([row["user"] for row in rows], names)

    def test_rolling_up_again_adds_late_dumps_and_keeps_pruned_ones(self):
        first = self.give(1, 1, account="astro")
        self.give(2, 1, step_ms=DAY_MS)
        dumps.deliver(self.dumps, dumps.with_kill(dumps.dump(3)))
        self.give(9, 9, uid=61001)
        self.assertEqual(self.roll_up("2025-01-01", "2025-01-02"), [])
        self.assertEqual(self.roll_up("2026-01-01", "2026-01-03"),
                         ["2026-01-01.parquet", "2026-01-02.parquet"])
        for query in "over-askers", "killing-nodes", "kills-per-day":
            rows = self.rows(f".read {QUERIES}/{query}.sql", "parquet")
            self.assertTrue(rows)
            self.assertEqual(rows, self.rows(f".read {QUERIES}/{query}.sql", JOBMEM_TO="2026-01-03"))

        shutil.rmtree(first.parent)
        self.give(4, 1)
        self.roll_up("2026-01-01", "2026-01-09")
        self.assertEqual(self.ids(table="parquet"), ["1", "2", "3", "4", "9"])
        self.assertEqual(self.ids(table="parquet", JOBMEM_FROM="2026-01-02", JOBMEM_TO="2026-01-08"), ["2"])
        self.assertEqual(self.rows('SELECT "user", account FROM runs WHERE job_id = 1', "parquet"),
                         [{"user": "root", "account": "astro"}])

    def test_only_jobs_that_may_have_finished_unharmed_ask_for_too_much(self):
        for job_id, fields in enumerate([{}, dict(outcome=None, sizing=None), dict(sizing="starved"),
                                         dict(outcome="timeout"), dict(outcome=None, exit_code=1)]):
            dumps.deliver(self.dumps, dumps.dump(job_id, **fields))
        self.assertEqual(self.row("over-askers", "jobs"), ["2"])

    def test_no_name_of_a_file_adds_a_run_hides_one_or_stops_the_read(self):
        path = self.give(71, 1)
        self.give("7[1]", 1)
        (path.parent / "*.json").write_text("")
        for name in os.fsdecode(b"\xff.json"), "61001\\5\\x.json":
            shutil.copy(path, path.parent / name)
        self.assertEqual(self.ids(), ["71", "7[1]"])

    def test_the_queries_withstand_what_users_do_to_their_dumps(self):
        self.start()
        self.ended_job(1, anon=2 * GIB, limit=8 * GIB, name=HOSTILE)
        killed = self.ended_job(2, killed=True)
        self.upkeep("--catch-up")
        dump = json.loads(self.files()[0].read_text())
        edits = {"cut": json.dumps(dump)[:99], "other": "[1, 2]", "empty": "",
                 "odd": json.dumps({**dump, "job_id": "3", "uid": 0, "name": "\x1b[2J",
                                    "peak_needed_bytes": "much", "start_ms": 2 ** 63 - 1})}
        for name, text in edits.items():
            (self.dumps / f"{OWNER}/1/{name}.1.json").write_text(text + "\n")
        with open(self.dumps / f"{OWNER}/1/huge.1.json", "w") as huge:
            huge.truncate(GIB)

        self.assertEqual(self.rows("SELECT uid, name FROM runs ORDER BY job_id"),
                         [{"uid": OWNER, "name": name} for name in (CLEANED, "solver", "?[2J")])
        self.assertEqual(self.row("over-askers", "uid", "jobs", "median_request_gib",
                                  "median_peak_gib", "median_use_percent"),
                         [str(OWNER), "1", "8.0", "2.0", "25.0"])
        self.assertEqual(self.row("killing-nodes", "host", "killed_by_node", "killed_at_limit"),
                         ["wn-16", "0", "1"])
        day = time.strftime("%F", time.gmtime(killed["oom_kills"][0]["time_ms"] // 1000))
        self.assertEqual(self.row("kills-per-day", "day", "kills", "jobs"), [day, "1", "1"])
