"""What `show` says of each kind of job, read from dumps."""

import html.parser
import os
import pty
import random
import subprocess
import unicodedata

from tests.cli.dumps import (HOSTILE, MINUTE_MS, START_MS, dump, leaking_job, lines, save,
                             with_kill)
from tests.cli.harness import BUILD, Case, flowing
from tests.cli.tree import GIB, MIB


def width(line):
    return sum(2 if unicodedata.east_asian_width(c) == "W" else 1 for c in line)


class Show(Case):
    def show(self, *records, options=(), env=None):
        text = self.jobmem("show", "--from", "-", *options, input=lines(*records), env=env).stdout
        self.assertLessEqual(max(map(width, text.splitlines())), 80, text)
        return text

    def assert_says(self, records, *phrases, never=()):
        text = flowing(self.show(*records) if isinstance(records, list) else self.show(records))
        for phrase in phrases:
            self.assertIn(phrase, text)
        for phrase in never:
            self.assertNotIn(phrase, text)

    def test_answer_then_evidence_then_advice(self):
        paragraphs = self.show(leaking_job(uid=4242)).split("\n\n")
        self.assertEqual(paragraphs[0],
                         "Job 4711 (aoflag) on wn-16 ran out of its own memory limit after 46m 40s.")
        self.assertEqual(paragraphs[1].splitlines(), [
            "  12:38:40  DP3 (pid 90211, 143.0 GiB) was killed in step batch",
            "  Before    the last sample had 143.1 GiB in processes, 2.0 GiB in /dev/shm and",
            "            tmpfs; largest: DP3 143.0 GiB",
            "  Needed    at least 145.1 GiB, of which /dev/shm and tmpfs 2.0 GiB; growing",
            "            3.5 GiB/min",
            "  Limit     145.2 GiB (requested --mem=148655M); the node had 612.0 GiB free",
            "  Ran       46m 40s from 2026-01-01 11:52:00 as 4242; exit status 137"])
        self.assertRegex(paragraphs[2], "^  145.2 GiB ┤╌+░+[▁-█]+✕  ✕ kill\n")
        self.assertRegex(paragraphs[-1], r"^Next time ask for --mem=218G\. The true need is unknown")

    def test_a_step_kill_in_a_job_that_succeeded(self):
        record = with_kill(dump(needed=[100 * MIB], limit=400 * MIB), scope="step", step="0",
                           task=2, limit_bytes=100 * MIB)
        self.assert_says({**record, "exit_code": 0, "outcome": "completed"},
                         "the memory limit of its step 0",
                         "exited with status 0", "task 2, at the step's limit of 100.0 MiB",
                         "srun --mem=150M", "--mem=400M has room")

    def test_a_node_kill(self):
        record = with_kill(dump(), scope="node", limit_bytes=None, other_job_count=3,
                           other_jobs_needed_bytes=700 * GIB)
        self.assert_says(record, "the node ran out of memory, not the job's own limit",
                         "3 other jobs held 700.0 GiB", "more would not have helped", never=["ask for"])
        self.assert_says({**record, "requested_bytes": 5 * GIB}, "ask for --mem=12G",
                         "more than it asked for")

    def test_counters_alone(self):
        record = with_kill(dump(), scope=None, source="counters", pid=None, command=None)
        self.assert_says(record, "whose limit it was is unknown", "counters alone prove a kill")
        self.assert_says(dump(oom_kill_count=None), "could have been missed")

    def test_doubt_and_spikes(self):
        doubted = dump(peak_doubt="brief_rise", peak_doubt_bytes=40 * GIB,
                       peak_needed_max_bytes=40 * GIB)
        self.assert_says(doubted, "10.0 GiB to 40.0 GiB", "a file written and deleted", "--mem=48G")
        self.assert_says({**doubted, "peak_doubt": "brief_mapping"}, "mapped and unmapped",
                         "--mem=48G")
        spiked = dump(needed=[GIB, 9 * GIB, GIB], peak_needed_min_bytes=GIB,
                      peak_needed_source="process_peak")
        spiked["curve"][1]["inferred"] = True
        self.assert_says(spiked, "needed about 9.0 GiB", "inferred from a process's", "┊ inferred")

    def test_how_much_was_seen(self):
        self.assert_says(dump(step_ms=300, sample_count=2), "only 2 samples in 0.3s", "Too little")
        self.assert_says(dump(gaps=[dict(start_ms=START_MS + 5000, end_ms=START_MS + 25000)]),
                         "nothing for 20s, in 1 gap from 11:52:05", "? unseen")
        glimpsed = dict(step_ms=20, sample_count=1, peak_needed_max_bytes=None)
        self.assert_says(dump(needed=[MIB], **glimpsed), "needed at least 1.0 MiB")
        self.assert_says(dump(needed=[0], **glimpsed), "too soon to be measured", never=["Needed"])
        bare = dict(schema=1, job_id="9", start_ms=START_MS)
        self.assert_says(bare, "ended without being sampled", "No request can be", never=["0 B"])

    def test_a_running_job(self):
        record = dump(state="running", end_ms=None, exit_code=None, outcome=None)
        self.assert_says(record, "has so far needed", "Keep asking for --mem=100G")
        leaking = {**record, "growth_bytes_per_min": GIB, "time_to_limit_ms": 90 * MINUTE_MS}
        self.assert_says(leaking, "growing 1.0 GiB/min", "reaches the limit in 1h 30m",
                         "ask for --mem=150G", never=["Keep asking"])

    def test_cache_shared_memory_and_the_form_of_the_request(self):
        self.assert_says(dump(cache=90 * GIB), "Kills none", "it is not counted", "--mem=15G")
        self.assert_says(dump(cache=90 * GIB, refault_bytes=900 * GIB), "had to be read again",
                         "Keep asking for --mem=100G")
        self.assert_says(dump(peak_shmem_bytes=8 * GIB), "Files in /dev/shm and tmpfs count")
        self.assert_says(dump(request_form="per_cpu", request_count=4),
                         "--mem-per-cpu=3900M (15.2 GiB per node)")

    def test_many_nodes(self):
        nodes = [dump(needed=[(10 + 20 * (i == 7)) * GIB], host=f"wn-{i}", node_count=64)
                 for i in range(64)]
        self.assert_says(nodes, "64 of 64 nodes reported", "3.0 times the median on wn-7",
                         "and 48 more", "ask for --mem=45G")
        self.assert_says(nodes[:61], "61 of 64 nodes reported", "Keep asking for --mem=100G")
        self.assert_says(nodes[0], "1 of 64 nodes reported", "Keep asking for --mem=100G")
        self.assertEqual(self.show(*nodes, options=["--all"]).count("no_oom"), 64)

    def test_exact_sizes(self):
        text = self.show(dump(needed=[123456789]), options=["--bytes"])
        self.assertIn("needed 123456789 B", text)

    def test_colour_only_on_a_terminal_that_wants_it(self):
        path = save(self.dir / "a.json", leaking_job())

        def on_terminal(**variables):
            master, slave = pty.openpty()
            with subprocess.Popen([BUILD / "jobmem", "show", path], stdout=slave,
                                  env=self.environment(**variables)), open(master, "rb", 0) as screen:
                os.close(slave)
                text = b""
                while b"floor" not in text:
                    text += screen.read(4096)
                return text
        self.assertIn(b"\x1b[", on_terminal(TERM="xterm"))
        self.assertNotIn(b"\x1b", on_terminal(TERM="xterm", NO_COLOR="1"))
        self.assertNotIn(b"\x1b", on_terminal(TERM="dumb"))
        self.assertNotIn("\x1b", self.jobmem("show", path, env={"TERM": "xterm"}).stdout)


class HostileText(Case):
    def setUp(self):
        super().setUp()
        text = HOSTILE * 4
        records = [with_kill(dump(job_id, name=text, host=f"{node}{text}", node_count=2,
                                  command_line=text, aliases=[text], cluster=text,
                                  steps=[dict(name=text, peak_needed_bytes=GIB)],
                                  processes=[dict(pid=1, command=text, peak_rss_bytes=GIB)]),
                             command=text, step=text, scope="step", limit_bytes=GIB)
                   for job_id in (1, 2) for node in "ab"]
        self.source = ["--from", save(self.dir / "a.json", *records)]

    def test_no_output_holds_a_control_character(self):
        for command in ("show 1", "show 1 --html", "show 1 --json", "dump 1", "dump 1 --csv",
                        "jobs -o all", "jobs -P -o all", "jobs --json", "compare 1 2", "advise 1",
                        "advise 1 2", "advise 1 2 --json"):
            for locale in ("C.UTF-8", "C"):
                with self.subTest(command=command, locale=locale):
                    text = self.jobmem(*command.split(), *self.source, env={"LC_ALL": locale}).stdout
                    self.assertTrue(text.replace("\n", "").isprintable(), text)
                    if locale == "C" and "html" not in command:
                        self.assertTrue(text.isascii(), text)
                    if command in ("show 1", "compare 1 2", "advise 1", "advise 1 2"):
                        self.assertLessEqual(max(map(width, text.splitlines())), 80, text)

    def test_a_name_stays_one_field_and_no_formula(self):
        rows = self.jobmem("jobs", "-nP", "-o", "name,jobid", *self.source).stdout.splitlines()
        self.assertEqual([row.split("|")[1:] for row in rows], [["2"], ["1"]])
        self.assertTrue(rows[0].startswith("'=1+1"))

    def test_a_name_makes_no_element(self):
        tags = set()
        parser = html.parser.HTMLParser()
        parser.handle_starttag = lambda tag, attributes: tags.add(tag)
        parser.feed(self.jobmem("show", "1", "--html", *self.source).stdout)
        self.assertLessEqual({"svg", "h1", "table"}, tags)
        self.assertNotIn("script", tags)


class ExtremeNumbers(Case):
    ROUNDS = 15

    def scramble(self, value, chance):
        if isinstance(value, list):
            return [self.scramble(item, chance) for item in value]
        if isinstance(value, dict):
            kept = {"schema"} | ({"time_ms"} if "inferred" in value else set())
            return {key: item if key in kept else self.scramble(item, chance)
                    for key, item in value.items()}
        if type(value) is int and chance.random() < 0.3:
            return chance.choice([None, 0, 1, 2 ** 53, chance.randrange(2 ** chance.randint(1, 53))])
        return value

    def test_any_valid_numbers_make_a_report(self):
        chance = random.Random(1)
        for _ in range(self.ROUNDS):
            records = []
            for job_id, host in ((1, "a"), (1, "b"), (2, "a")):
                record = leaking_job(
                    host=host, node_count=2, request_form="per_cpu", request_count=4, peak_swap_bytes=1,
                    node_cap_bytes=GIB, refault_bytes=1, peak_doubt="brief_rise", peak_doubt_bytes=GIB,
                    gaps=[dict(start_ms=START_MS, end_ms=START_MS + 9)], stall_ms=1, runtime="jvm",
                    runtime_heap_bytes=1, address_limit_bytes=1, planned_end_ms=1, time_to_limit_ms=1,
                    peak_mapped_bytes=1, peak_borrowed_bytes=1, peak_overlap_bytes=1,
                    starvation=chance.choice([None, "thrashing"]),
                    end_cause=chance.choice([None, "node_down", "memory_polling"]))
                record["oom_kills"][0].update(scope=chance.choice(["job", "step", "node", "inner", None]),
                                              step="0", other_job_count=1, other_jobs_needed_bytes=1)
                if chance.random() < 0.5:
                    record.update(oom_kills=[], oom_kill_count=0)
                records.append({**self.scramble(record, chance), "job_id": str(job_id), "uid": 7,
                                "start_ms": chance.choice([0, START_MS, START_MS, 2 ** 53])})
            path = save(self.dir / "a.json", *records)
            for command in ("show 1", "show 1 --html", "compare 1 2", "advise", "jobs -o all"):
                done = self.jobmem(*command.split(), "--from", path)
                self.assertEqual(done.stderr, "")
            advice = self.jobmem("show", "1", "--json", "--from", path).stdout
            self.jobmem("show", "--from", "-", input=advice)
