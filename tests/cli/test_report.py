"""jobmem report, and the account, partition and comment that it groups by."""

import json
import re

from tests.cli.dumps import HOSTILE, HOUR_MS, START_MS, deliver, dump, lines, with_kill
from tests.cli.faults import FaultCase
from tests.cli.harness import Case
from tests.cli.hooks import CLEANED, OWNER, HookCase
from tests.cli.hooks import HOSTILE as HOSTILE_VARIABLE
from tests.cli.tree import GIB

ANN, BOB = 71001, 71002


def job(job_id, peak_gib=10, hours=2, **fields):
    """It asks for 100 GiB."""
    return dump(job_id, needed=[peak_gib * GIB], step_ms=hours * HOUR_MS, **{"uid": ANN, **fields})


def on_nodes(job_id, *peaks_gib, **fields):
    return [job(job_id, peak, host=f"wn-{i}", node_count=len(peaks_gib), **fields)
            for i, peak in enumerate(peaks_gib)]


class FromDumps(Case):
    def report(self, records, *options, **how):
        return self.jobmem("report", "--from", "-", *options, input=lines(*records), **how)

    def groups(self, records, *options, **how):
        rows = map(json.loads, self.report(records, "--json", *options, **how).stdout.splitlines())
        return {row["key"]: row for row in rows}

    def assert_has(self, group, **fields):
        self.assertEqual({key: group[key] for key in fields}, fields)

    def test_the_sums(self):
        groups = self.groups([job(1), job(2, 70, 1), with_kill(job(3, 20)),
                              job(4, 5, starvation="thrashing"), job(5, 120, limit_bytes=None),
                              job(6, 60, uid=BOB)])
        self.assertEqual(list(groups), [str(ANN), str(BOB)])
        self.assert_has(groups[str(ANN)], job_count=5, oom_job_count=1, oom_limit_job_count=1,
                        starved_job_count=1, over_request_job_count=1, oversized_job_count=1,
                        unproven_job_count=0, partial_job_count=0, requested_gib_hours=900,
                        unused_gib_hours=210, proven_unused_gib_hours=180)
        self.assertRegex(groups[str(ANN)]["advice"],
                         r"limit \(3\).*starved \(4\).*requested \(5\).*than needed \(1\)")
        self.assert_has(groups[str(BOB)], job_count=1, unused_gib_hours=80,
                        proven_unused_gib_hours=0, advice=None)

    def test_a_job_on_many_nodes_counts_once(self):
        nodes = on_nodes(1, 10, 20, 30)
        nodes[2]["account"] = "astro"
        [group] = self.groups(nodes + nodes, "--by", "account").values()
        self.assert_has(group, key="astro", job_count=1, requested_gib_hours=600,
                        unused_gib_hours=480, proven_unused_gib_hours=480)
        self.assertTrue(self.report(nodes, "--by", "host").stdout.startswith("1 job asked for 600.0"))

        [group] = self.groups(on_nodes(1, 10, 80)).values()
        self.assert_has(group, unused_gib_hours=220, proven_unused_gib_hours=0, advice=None)
        [group] = self.groups(nodes[:2]).values()
        self.assert_has(group, partial_job_count=1, proven_unused_gib_hours=0)

    def test_a_kill_counts_on_its_own_node_and_no_node_of_that_job_is_unused(self):
        first, second = on_nodes(1, 10, 20)
        hosts = self.groups([first, with_kill(second, scope="node")], "--by", "host")
        self.assertEqual(list(hosts), ["wn-1", "wn-0"])
        self.assert_has(hosts["wn-0"], job_count=1, oom_job_count=0, unused_gib_hours=0, advice=None)
        self.assert_has(hosts["wn-1"], oom_job_count=1, oom_node_job_count=1, unused_gib_hours=0)
        self.assertIn("jobmem node", hosts["wn-1"]["advice"])
        for scope in "node", "numa":
            [group] = self.groups([with_kill(job(1), scope=scope)]).values()
            self.assertNotIn("ask for", group["advice"])

    def test_only_a_run_that_may_lower_a_request_proves_waste(self):
        for fields in (dict(outcome="timeout"), dict(outcome="interrupted"), dict(outcome="unknown"),
                       dict(outcome="failed", exit_code=1), dict(died_command="DP3"),
                       dict(state="running", outcome=None, end_ms=None), dict(sample_count=1),
                       dict(gaps=[dict(start_ms=START_MS, end_ms=START_MS + HOUR_MS)]),
                       dict(oom_kill_count=None), dict(runtime="jvm"), dict(sizing="novel"),
                       dict(peak_mapped_bytes=80 * GIB, peak_cache_bytes=80 * GIB)):
            with self.subTest(fields):
                [group] = self.groups([job(1, **fields)]).values()
                self.assert_has(group, unused_gib_hours=180, proven_unused_gib_hours=0,
                                oversized_job_count=0, unproven_job_count=1)
                self.assertIn("no proof of waste", group["advice"])

    def test_room_for_mapped_files_is_not_proven_unused(self):
        [group] = self.groups([job(1, peak_mapped_bytes=30 * GIB, peak_cache_bytes=30 * GIB)]).values()
        self.assert_has(group, unused_gib_hours=180, proven_unused_gib_hours=120)

    def test_work_that_was_also_short_is_not_told_to_ask_for_less(self):
        records = [job(1), job(2, hours=9), job(3), with_kill(job(4, 99))]
        self.assertIn("(the most: 2). Other runs were short, so do not lower them all.",
                      self.groups(records, "--by", "name")["aoflag"]["advice"])

    def test_what_is_not_known_is_not_zero(self):
        records = [job(1, name="a", requested_bytes=None), job(2, name="b", peak_needed_bytes=None)]
        groups = self.groups(records, "--by", "name")
        self.assert_has(groups["a"], requested_gib_hours=None, unused_gib_hours=None)
        self.assert_has(groups["b"], requested_gib_hours=200, unused_gib_hours=None,
                        proven_unused_gib_hours=None, partial_job_count=1)
        self.assertIn("2 jobs lack", self.report(records).stdout)
        self.assertEqual(list(self.groups(records, "--by", "partition")), [None])

    def test_the_days_that_a_node_was_off_are_not_the_jobs(self):
        lost = job(1, outcome="unknown", end_cause="node_down", end_ms=START_MS + 99 * HOUR_MS)
        self.assertEqual(self.groups([lost])[str(ANN)]["requested_gib_hours"], 200)

    def test_days_are_local_and_in_order(self):
        records = [job(1), job(2, hours=9, start_ms=START_MS + 10 * HOUR_MS)]
        self.assertEqual(list(self.groups(records, "--by", "day")), ["2026-01-01"])
        self.assertEqual(list(self.groups(records, "--by", "day", env={"TZ": "XXX-5"})),
                         ["2026-01-01", "2026-01-02"])

    def test_filters_columns_and_limits(self):
        records = [job(i, name=f"n{i}", start_ms=START_MS + i) for i in range(150)]
        records.append(with_kill(job(200, uid=BOB, partition="big")))
        self.assertEqual(len(self.groups(records, "--by", "name", "--name", "n*")), 150)
        self.assertEqual(list(self.groups(records, "--killed")), [str(BOB)])
        self.assertEqual(list(self.groups(records, "--sort", "jobs")), [str(BOB), str(ANN)])
        done = self.report(records, "-P", "-o", "partition,jobs,asked_gibh", "--by", "partition")
        self.assertEqual((done.stdout, done.stderr),
                         ("PARTITION|JOBS|ASKED_GIBH\n-|150|30000.000000\nbig|1|200.000000\n", ""))
        done = self.report(records, "--limit", 7, "-nP", "-o", "jobs")
        self.assertEqual(done.stdout, "7\n")
        self.assertIn("leaves out", done.stderr)
        self.assertIn("leaves out", self.report(records, "--limit", 7, "--html").stdout)
        self.assertIn("no job", self.report(records, "--name", "none").stderr)
        self.report(records, "--name", "none", "--html", status=3)
        for wrong in ["--by", "colour"], ["-o", "peak"], ["--sort", "peak"], ["--html", "--json"]:
            self.report(records, *wrong, status=2)

    def test_a_jobs_text_stays_text(self):
        records = [job("<b>1", account=HOSTILE)]
        page = self.report(records, "--by", "account", "--html").stdout
        self.assertEqual(page.count("&#60;script&#62;"), 2)
        self.assertIsNone(re.search(r"<script|<b>|https?:|src=|url\(", page))
        self.assertIn("jobmem report --from - --by account", page)
        self.assertIn('class="bar-proven" style="width:90.0%"', page)
        self.assertNotRegex(self.report(records, "--by", "account").stdout, "[\x1b\x07\x9b\u202e]")
        row = self.report(records, "--by", "account", "-nP", "-o", "key,jobs").stdout
        self.assertRegex(row, r"\A'=1\+1[^|\n]*\|1\n\Z")

    def test_the_sites_dumps_and_what_they_lack(self):
        dumps = self.dir / "dumps"
        deliver(dumps, dump(1))
        self.config.write_text(f"dump_dir = {dumps}\n")
        done = self.jobmem("report", "-nP", "-o", "jobs")
        self.assertEqual((done.stdout, done.stderr), ("1\n", ""))
        self.config.write_text(f"dump_dir = {dumps}\ndump_keep = kills\n")
        self.assertIn("only some jobs", self.jobmem("report").stderr)


class OnANode(HookCase):
    def test_the_hooks_facts_replace_the_jobs_and_a_dumped_job_counts_once(self):
        self.start(f"dump_dir = {self.dumps}\n")
        own = {"SLURM_JOB_ACCOUNT": "forged", "SLURM_JOB_PARTITION": "short"}
        record = self.ended_job(1, killed=True, environ=own)
        self.assertEqual([record[key] for key in ("account", "partition", "comment")],
                         ["forged", "short", None])
        self.epilog(1, SLURM_JOB_ACCOUNT="astro", SLURM_JOB_COMMENT=HOSTILE_VARIABLE)
        saved = json.loads(self.files()[0].read_text())
        self.assertEqual([saved[key] for key in ("account", "partition", "comment")],
                         ["astro", "short", CLEANED])
        self.assertEqual(self.jobmem("jobs", 1, "-nP", "-o", "account,partition").stdout, "astro|short\n")

        self.running_job(2, environ={"SLURM_JOB_ACCOUNT": "bio"})
        self.assertEqual(self.jobmem("report", "--by", "account", "-nP", "-o", "key,jobs,killed",
                                     "--sort", "key").stdout, "astro|1|1\nbio|1|0\n")
        self.dumps.rename(self.dir / "elsewhere")
        done = self.jobmem("report", "-nP", "-o", "jobs", "-u", OWNER)
        self.assertEqual(done.stdout, "2\n")
        self.assertIn("cannot be read", done.stderr)


class Owners(FaultCase):
    def test_a_user_gets_their_own(self):
        self.start()
        for job_id, uid in (1, ANN), (2, BOB):
            self.tree.slurm_job(job_id, uid=uid)
            self.record(job_id, uid=uid)
        self.assertEqual(len(self.jobmem_json("report", "--json")), 2)
        self.fault("peer", ANN)
        self.assertEqual(self.jobmem("report", "-nP", "-o", "user,jobs").stdout, f"{ANN}|1\n")
