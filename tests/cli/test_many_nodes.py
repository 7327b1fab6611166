"""What is said of a job whose nodes did not all run, or report, from its start to its end."""

import json

from tests.cli.dumps import DAY_MS, MINUTE_MS, START_MS, dump, lines
from tests.cli.harness import Case, flowing, now_ms
from tests.cli.tree import GIB


def script_node(**fields):
    """It ran the script, for an hour."""
    return dump(**{"needed": [10 * GIB] * 60, "host": "wn-1", "node_count": 2, **fields})


def step_node(**fields):
    """It ran one step, from the tenth minute to the fifteenth."""
    return dump(**{"needed": [30 * GIB] * 5, "host": "wn-2", "node_count": 2, "steps": [dict(name="0")],
                   "start_ms": START_MS + 10 * MINUTE_MS, **fields})


def idle_node(time_ms):
    """Its hook ran for a job that its daemon never saw."""
    return dict(schema=1, host="wn-2", cluster="lab", scheduler="slurm", job_id="4711", node_count=2,
                restart_count=0, uid=dump()["uid"], state="ended", outcome="unknown", sample_count=0,
                start_ms=time_ms, end_ms=time_ms)


class ManyNodes(Case):
    def ask(self, records, command, *options):
        return flowing(self.jobmem(command, "--from", "-", *options, input=lines(*records)).stdout)

    def test_a_listing_has_the_times_of_the_job_and_json_those_of_the_curve(self):
        nodes = script_node(), step_node()
        self.assertEqual(self.ask(nodes, "jobs", "-n", "-o", "host,elapsed"), "wn-2 1h")
        whole = json.loads(self.ask(nodes, "show", "--json"))
        self.assertEqual((whole["start_ms"], whole["end_ms"]), (nodes[1]["start_ms"], nodes[1]["end_ms"]))

    def test_a_node_that_comes_back_days_later_does_not_lengthen_the_job(self):
        back_ms = START_MS + 2 * DAY_MS
        with_its_disk = step_node(end_ms=back_ms, end_cause="node_down", outcome="interrupted")
        for late in with_its_disk, idle_node(back_ms):
            nodes = script_node(outcome="interrupted", exit_code=143), late
            text = self.ask(nodes, "show")
            self.assertIn("was cut short after 1h.", text)
            self.assertIn("Ran 1h from", text)
            self.assertEqual(self.ask(nodes, "jobs", "-n", "-o", "elapsed"), "1h")

    def test_a_job_whose_script_was_lost_ran_at_least_until_it_was_last_seen(self):
        lost = script_node(end_ms=START_MS + 2 * DAY_MS, end_cause="node_down", outcome="interrupted")
        for nodes in [lost], [lost, step_node()]:
            self.assertIn("Ran at least 1h from", self.ask(nodes, "show"))
            self.assertEqual(self.ask(nodes, "jobs", "-n", "-o", "elapsed,end"), "1h+ -")
            self.assertEqual(self.ask(nodes, "jobs", "-nP", "-o", "elapsed"), "1h")
            self.assertEqual(json.loads(self.ask(nodes, "jobs", "--json", "-o", "elapsed,end")),
                             dict(elapsed_ms=60 * MINUTE_MS, end_ms=None))
            whole = json.loads(self.ask(nodes, "show", "--json"))
            self.assertEqual(whole["last_sample_ms"], nodes[-1]["last_sample_ms"])

    def test_the_outage_of_a_node_that_never_saw_the_job_is_not_its_length(self):
        unseen = {**idle_node(START_MS - 30 * MINUTE_MS), "end_ms": START_MS + 90 * MINUTE_MS}
        killed = {**unseen, "verdict": "oom_limit", "oom_kill_count": 1}
        self.assertEqual(self.ask([unseen], "jobs", "-n", "-o", "start,elapsed"), "- -")
        for script in script_node(), script_node(seen_from_start=False), script_node(sample_count=None):
            for nodes in [script, unseen], [script, killed]:
                self.assertEqual(self.ask(nodes, "jobs", "-n", "-o", "elapsed"), "1h")
                self.assertIn("Ran 1h from", self.ask(nodes, "show"))
        row = json.loads(self.ask([script_node(), killed], "jobs", "--json"))
        self.assertEqual((row["host"], row["sample_count"]), ("wn-2", 0))

    def test_a_job_has_no_length_if_a_node_that_missed_it_may_have_run_its_script(self):
        unseen = {**idle_node(START_MS - 30 * MINUTE_MS), "end_ms": START_MS + 90 * MINUTE_MS, "host": "wn-1"}
        killed = {**unseen, "verdict": "oom_limit", "oom_kill_count": 1, "steps": [dict(name="batch")]}
        for nodes in [unseen, step_node()], [killed, step_node()], [unseen, idle_node(START_MS)]:
            self.assertEqual(self.ask(nodes, "jobs", "-n", "-o", "start,end,elapsed"), "- - -")
            text = self.ask(nodes, "show")
            self.assertIn("Ran for an unknown time", text)
            self.assertNotRegex(text, r"after (at most )?\d")

    def test_a_node_without_samples_is_named(self):
        text = self.ask([script_node(), idle_node(START_MS + 60 * MINUTE_MS)], "show")
        self.assertIn("2 of 2 nodes reported; wn-2 took no sample of it Ran", text)
        self.assertIn("Keep asking for --mem=100G. Not all of the job's nodes have figures", text)

    def test_an_imbalance_takes_three_nodes_and_a_clear_difference(self):
        def nodes_line(*peaks_gib):
            nodes = [script_node(host=f"wn-{i}", node_count=len(peaks_gib), needed=[gib * GIB])
                     for i, gib in enumerate(peaks_gib)]
            return self.ask(nodes, "show").split("nodes reported; ")[1].split(" Ran")[0]
        self.assertEqual(nodes_line(10, 30), "peaks from 10.0 GiB to 30.0 GiB")
        self.assertEqual(nodes_line(10, 10, 11), "peaks from 10.0 GiB to 11.0 GiB")
        self.assertEqual(nodes_line(10, 10, 30),
                         "peaks from 10.0 GiB to 30.0 GiB, an imbalance of 3.0 times the median on wn-2")

    def test_a_job_runs_while_its_script_does(self):
        running = dict(state="running", end_ms=None, outcome=None, exit_code=None, snapshot_interval_ms=DAY_MS)
        script = script_node(**running, snapshot_ms=now_ms())
        for other in step_node(), step_node(**running, snapshot_ms=START_MS):
            self.assertRegex(self.ask([script, other], "show"), "has so far needed .* Running at least 1h")
