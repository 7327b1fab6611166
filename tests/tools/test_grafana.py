"""Puts each query of the dashboard to Prometheus, as Grafana would. Nothing is rendered."""

import json
import re
import time

from tests.cli.gpu_drivers import Amd
from tests.cli.harness import SOURCE
from tests.cli.tree import GIB, MIB, write
from tests.tools.prometheus import PrometheusCase
from tests.waiting import wait_for

DASHBOARD = json.loads((SOURCE / "contrib/grafana/fleet.json").read_text())
TARGETS = [(panel["title"], target) for panel in DASHBOARD["panels"]
           for target in panel.get("targets", [])]
NODES = DASHBOARD["templating"]["list"][1]

# Three nodes: "busy" is the fixture, "stale" is what it said an hour ago, and "down" has no daemon.
EXPECTED = {
    "Nodes recording": {"Nodes recording": 1},
    "Nodes not recording": {"Nodes not recording": 2},
    "Running jobs": {"Running jobs": 4},
    "Near their limit": {"Near their limit": 1},
    "Running after a kill": {"Running after a kill": 2},
    "Without a limit": {"Without a limit": 1},
    "The fleet's memory": {"Installed": 128 * GIB, "Requested": 900 * MIB, "Needed": 590 * MIB,
                           "Jobs' page cache": 50 * MIB},
    "Fullest nodes": {"busy": 0.25, "stale": 0.0625},
    "Requested and not needed now": {"busy": 310 * MIB},
    "Left behind by ended jobs": {"busy": 100 * MIB},
    "Processes killed in the hour before": {"In jobs: limit": 1, "In jobs: node": 1,
                                            "In jobs: unknown": 0, "Outside jobs": 1},
    "Nodes that ran out": {"busy": 1},
    "Kills at job limits": {"busy": 1},
    "GPU memory": {"Installed": 64 * GIB, "In use": 30 * GIB, "Held by jobs": 8 * GIB},
    "Nodes with a fault": {"Daemon away": 1, "Store failing": 0, "Helper away": 0,
                           "No kernel log": 0, "No exit records": 2, "Jobs not sampled": 0},
    "Nodes not recording, by name": {"down": 1, "stale": 1},
    "Ended jobs with no dump": {"busy": 1},
}


class Dashboard(PrometheusCase):
    maxDiff = None

    def panels(self, nodes):
        """The latest value under each legend of each panel."""
        found = {title: {} for title, _ in TARGETS}
        for title, target in TARGETS:
            query = target["expr"].replace("$instance", nodes).replace("$__range", "86400s")
            now = time.time()
            if target.get("instant"):
                series = self.api("query", query=query)["result"]
            else:
                series = self.api("query_range", query=query, start=now - 60, end=now, step=15)["result"]
            for each in series:
                legend = re.sub(r"{{(\w+)}}", lambda label: each["metric"][label[1]],
                                target["legendFormat"])
                self.assertNotIn(legend, found[title])
                found[title][legend] = float((each.get("value") or each["values"][-1])[1])
        return found

    def write_metrics(self, node, **how):
        (self.dir / node).mkdir(exist_ok=True)
        self.jobmem("metrics", "--output", self.dir / node / "jobmem.prom", **how)

    def start_quiet_fleet(self):
        self.write_metrics("down", status=4)
        self.start(f"dump_dir = {self.dumps}\n")
        wait_for(lambda: self.status()["oom_kill_total"] == 0, "the totals")
        self.write_metrics("busy")
        text = re.sub(r"(?m)^(jobmem_metrics_timestamp_seconds) .*", rf"\1 {time.time() - 3600:.0f}",
                      (self.dir / "busy/jobmem.prom").read_text())
        write(self.dir / "stale/jobmem.prom", re.sub(r"(?m)^jobmem_gpu_.*\n", "", text))
        self.scrape(**{node: self.dir / node for node in ("busy", "stale", "down")})
        wait_for(lambda: len(self.api("query", query="jobmem_up")["result"]) == 3, "the scrapes",
                 pause=0.1)

    def make_trouble(self, amd, card):
        write(self.tree.root / "proc/meminfo",
              f"MemTotal: {64 << 20} kB\nMemAvailable: {48 << 20} kB\nShmem: {150 << 10} kB\n")
        leaver = self.running_job(1, shmem=100 * MIB)
        leaver.set(anon=0)
        leaver.task.exit(leaver.pid)
        self.record(1, state="ended", left_behind_bytes=100 * MIB)

        amd.hold(self.running_job(2, anon=290 * MIB).pid, card, 8 * GIB)
        self.running_job(3, cache=50 * MIB, limit=None)
        self.kill_in(4, self.running_job(4))
        self.kill_in(5, self.running_job(5), at_limit=False)
        self.tree.log_kill(99, "matlab", self.tree.cgroup("user.slice"))

    def test_every_query_gives_what_happened_on_the_nodes(self):
        amd = Amd(self.tree.root)
        card = amd.card(unique_id=1, used=30 * GIB)
        self.start_quiet_fleet()
        self.make_trouble(amd, card)

        def all_right():
            self.write_metrics("busy")
            return self.panels(NODES["allValue"]) == EXPECTED
        try:
            wait_for(all_right, pause=0.5)
        except AssertionError:
            self.assertEqual(self.panels(NODES["allValue"]), EXPECTED)
            raise

        series, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", NODES["query"]).groups()
        self.assertEqual(self.api(f"label/{label}/values", **{"match[]": series}),
                         ["busy", "down", "stale"])
        # A node with no daemon adds to no figure but these, not even a 0.
        self.assertEqual({title: values for title, values in self.panels("down").items() if values}, {
            "Nodes recording": {"Nodes recording": 0},
            "Nodes not recording": {"Nodes not recording": 1},
            "Nodes with a fault": {"Daemon away": 1},
            "Nodes not recording, by name": {"down": 1}})
