"""Runs the shipped queries over dumps that the epilog wrote."""

import json
import subprocess
import time

from tests.cli import dumps
from tests.cli.harness import SOURCE
from tests.cli.hooks import CLEANED, HOSTILE, OWNER, HookCase
from tests.cli.tree import GIB

QUERIES = SOURCE / "contrib/duckdb"


class DuckDB(HookCase):
    def rows(self, command):
        done = subprocess.run(["duckdb", "-init", "/dev/null", "-json", "-bail",
                               "-c", f".read {QUERIES}/dumps.sql", "-c", command],
                              cwd=self.dumps, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def row(self, query, *columns):
        [row] = self.rows(f".read {QUERIES}/{query}.sql")
        return [str(row[column]) for column in columns]

    def test_only_jobs_that_may_have_finished_unharmed_ask_for_too_much(self):
        for job_id, fields in enumerate([{}, dict(outcome=None, sizing=None), dict(sizing="starved"),
                                         dict(outcome="timeout"), dict(outcome=None, exit_code=1)]):
            dumps.deliver(self.dumps, dumps.dump(job_id, **fields))
        self.assertEqual(self.row("over-askers", "jobs"), ["2"])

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
