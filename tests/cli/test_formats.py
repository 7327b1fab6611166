"""Every released database and dump opens whole. The files in tests/formats never change."""

import json
import shutil
import time

from tests.cli.faults import FaultCase
from tests.cli.harness import SOURCE, Case
from tests.cli.tree import write
from tests.holding import assert_holds


class Format1(FaultCase):
    folder, job_count = SOURCE / "tests/formats/1", 9

    def setUp(self):
        super().setUp()
        self.dumps = [json.loads(line) for line in (self.folder / "dumps.json").read_text().splitlines()]
        self.assertEqual(len(self.dumps), self.job_count)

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
            assert_holds(self, self.jobmem_json("dump", old["job_id"])[0], old, old["name"])
        self.assertEqual(self.status()["oom_kill_total"], 2)
        self.assertGreater(self.ask("node", at_ms=self.dumps[0]["peak_time_ms"])["node"]["job_count"], 0)
        self.assert_still_works()

    def test_the_dumps(self):
        for old in self.dumps:
            new, = self.jobmem_json("dump", "--from", self.folder / "dumps.json", old["job_id"])
            assert_holds(self, new, old, old["name"])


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


class Snapshots(Case):
    """0.2.0 wrote these of a made-up node."""

    folder = SOURCE / "tests/formats/2"

    def test_a_jobs(self):
        path = self.folder / "job.snapshot"
        new, = self.jobmem_json("dump", "--from", path, 7)
        assert_holds(self, new, json.loads(path.read_text()), "job")

    def test_a_nodes(self):
        text = (self.folder / "node.snapshot").read_text()
        write(self.dir / "dumps/.nodes/wn-16/1.snapshot", text)
        self.config.write_text(f"dump_dir = {self.dir}/dumps\n")
        new, = self.jobmem_json("node", "--host", "wn-16", "--json")
        assert_holds(self, new, json.loads(text), "node")
