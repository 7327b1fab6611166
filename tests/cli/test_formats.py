"""Every released database and dump opens whole. The files in tests/formats never change."""

import json
import shutil
import time

from tests.cli.faults import FaultCase
from tests.cli.harness import SOURCE

FORMAT_1 = SOURCE / "tests/formats/1"
# Advice may improve from one release to the next; what was observed may not change.
JUDGED = {"sizing", "suggested_request_bytes"}


class Formats(FaultCase):
    def setUp(self):
        super().setUp()
        self.dumps = [json.loads(line) for line in (FORMAT_1 / "dumps.json").read_text().splitlines()]
        self.assertEqual(len(self.dumps), 9)

    def assert_holds(self, new, old, where):
        """A later release may add fields, and lose none."""
        if isinstance(old, dict):
            for key in old.keys() - JUDGED:
                self.assert_holds(new[key], old[key], f"{where}.{key}")
        elif isinstance(old, list):
            self.assertEqual(len(new), len(old), where)
            for index, item in enumerate(old):
                self.assert_holds(new[index], item, f"{where}[{index}]")
        else:
            self.assertEqual(new, old, where)

    def test_a_format_1_database(self):
        self.state.mkdir()
        shutil.copy(FORMAT_1 / "jobmem.db", self.state)
        # Back to the day that it was written, or retention would empty it.
        self.fault("clock", self.dumps[-1]["end_ms"] // 1000 + 60 - int(time.time()))
        self.start()
        self.assertEqual(len(self.jobmem_json("jobs", "--all", "--json")), len(self.dumps))
        for old in self.dumps:
            self.assert_holds(self.jobmem_json("dump", old["job_id"])[0], old, old["name"])
        self.assertEqual(self.status()["oom_kill_total"], 2)
        self.assertGreater(self.ask("node", at_ms=self.dumps[0]["peak_time_ms"])["node"]["job_count"], 0)
        self.assert_still_works()

    def test_format_1_dumps(self):
        for old in self.dumps:
            new, = self.jobmem_json("dump", "--from", FORMAT_1 / "dumps.json", old["job_id"])
            self.assert_holds(new, old, old["name"])
