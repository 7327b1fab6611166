"""Every released database and dump opens whole. The files in tests/formats never change."""

import json
import shutil
import time

from tests.cli.faults import FaultCase
from tests.cli.harness import SOURCE

# Advice may improve from one release to the next; what was observed may not change.
JUDGED = {"sizing", "suggested_request_bytes"}


class Format1(FaultCase):
    folder, job_count = SOURCE / "tests/formats/1", 9

    def setUp(self):
        super().setUp()
        self.dumps = [json.loads(line) for line in (self.folder / "dumps.json").read_text().splitlines()]
        self.assertEqual(len(self.dumps), self.job_count)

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

    def start_on_the_database(self):
        self.state.mkdir()
        shutil.copy(self.folder / "jobmem.db", self.state)
        # Back to the day that it was written, or retention would empty it.
        self.fault("clock", self.dumps[-1]["end_ms"] // 1000 + 60 - int(time.time()))
        self.start()

    def test_the_database(self):
        self.start_on_the_database()
        self.assertEqual(len(self.jobmem_json("jobs", "--all", "--json")), len(self.dumps))
        for old in self.dumps:
            self.assert_holds(self.jobmem_json("dump", old["job_id"])[0], old, old["name"])
        self.assertEqual(self.status()["oom_kill_total"], 2)
        self.assertGreater(self.ask("node", at_ms=self.dumps[0]["peak_time_ms"])["node"]["job_count"], 0)
        self.assert_still_works()

    def test_the_dumps(self):
        for old in self.dumps:
            new, = self.jobmem_json("dump", "--from", self.folder / "dumps.json", old["job_id"])
            self.assert_holds(new, old, old["name"])


class Format2(Format1):
    """Its jobs have programs, GPUs and leftovers, and a login session filled its node."""

    folder, job_count = SOURCE / "tests/formats/2", 7

    def test_the_nodes_story(self):
        self.start_on_the_database()
        story, = self.jobmem_json("node", "--json", "-S", self.dumps[0]["start_ms"] // 1000,
                                  "-E", self.dumps[-1]["end_ms"] // 1000)
        self.assertEqual([kill["command"] for kill in story["oom_kills"] if kill["place"] == "outside"],
                         ["glutton", "leaky"])
        self.assertIn("glutton", [holder.get("command") for holder in story["shortages"][0]["holders"]])
