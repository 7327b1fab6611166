"""Takes `jobmem metrics` through node_exporter into Prometheus, all on loopback."""

import re
import subprocess

from tests.cli.harness import SOURCE
from tests.cli.hooks import CLEANED, HOSTILE
from tests.cli.tree import MIB
from tests.tools.prometheus import RULES, PrometheusCase
from tests.waiting import wait_for


class Prometheus(PrometheusCase):
    def query(self, expression):
        """Waits for the expression to have a result, and returns (labels, value) of the first."""
        first = wait_for(lambda: self.api("query", query=expression)["result"], expression,
                         pause=0.1)[0]
        return first["metric"], float(first["value"][1])

    def promtool(self, *arguments, input=""):
        done = subprocess.run(["promtool", *arguments], input=input, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_the_rules_fire_when_they_should(self):
        self.promtool("test", "rules", SOURCE / "tests/tools/alerts_test.yml")

    def test_the_text_is_clean_and_has_every_series_that_a_rule_needs(self):
        self.tree.cgroup("system.slice/slurmstepd.scope", limit=4096 * MIB)
        self.start(f"dump_dir = {self.dumps}\n")
        self.running_job(7, name=HOSTILE)
        self.ticks()
        text = self.jobmem("metrics", "--jobs").stdout
        self.promtool("check", "metrics", input=text)
        self.assertEqual(set(re.findall(r"jobmem_\w+", RULES.read_text())) -
                         set(re.findall(r"(?m)^jobmem_\w+", text)), set())

    def test_a_kill_by_the_node_raises_an_alert(self):
        self.start("metrics_jobs = yes\n")
        job = self.running_job(7, name=HOSTILE)
        # As on a node, the collector's directory holds a link to the timer's file.
        (self.dumps / "jobmem.prom").symlink_to(self.dir / "metrics")
        self.jobmem("metrics", "--output", self.dir / "metrics")
        self.scrape(node=self.dumps)
        self.assertEqual(self.query("jobmem_job_info")[0]["name"], CLEANED)
        self.assertEqual(self.query("node_textfile_scrape_error")[1], 0)

        self.kill_in(7, job, at_limit=False)
        self.end(7, job)
        self.jobmem("metrics", "--output", self.dir / "metrics")
        self.assertEqual(self.query('ALERTS{alertstate="firing"}')[0]["alertname"],
                         "JobmemNodeRanOutOfMemory")
        self.assertEqual(self.query('jobmem_job_peak_needed_bytes{job_id="7"}')[1], 100 * MIB)
