"""Finding, reading and merging dumps, where there is no daemon."""

import csv
import gzip
import json
import os

from tests.cli.dumps import DAY_MS, START_MS, deliver, dump, leaking_job, lines, save, with_kill
from tests.cli.harness import Case, flowing
from tests.cli.tree import GIB, MIB


class Given(Case):
    def test_a_dump_reads_the_same_however_it_was_saved(self):
        record = leaking_job(name="é")
        expected = self.jobmem("dump", "--from", "-", input=lines(record)).stdout
        self.assertEqual(len(json.loads(expected)["curve"]), 70)
        for name, text in dict(
                again=expected, pretty=json.dumps(record, indent=2), flat=json.dumps(record, indent=0),
                sorted=json.dumps(record, sort_keys=True), array=json.dumps([record], indent=1),
                windows="\ufeff" + json.dumps(record, indent=4).replace("\n", "\r\n"),
                clush="wn-16: " + lines(record), twice=lines(record, record)).items():
            with self.subTest(name):
                (self.dir / "a.json").write_text(text, newline="")
                for done in (self.jobmem("dump", self.dir / "a.json"),
                             self.jobmem("dump", "--from", "-", input=text)):
                    self.assertEqual((done.stdout, done.stderr), (expected, ""))

    def test_what_a_later_release_added_is_passed_on(self):
        record = with_kill(dump(needed=[GIB, 2 * GIB, 3 * GIB], later={"curve": [1, "]\x9b"]},
                                request_form="per_socket"), gpu=3)
        record["steps"].append(dict(name="0", colour="red"))
        record["curve"][1]["gpu_bytes"] = 7
        [passed] = self.jobmem_json("dump", "--from", "-", input=lines(record))
        self.assertEqual((passed["later"], passed["request_form"]), ({"curve": [1, "]?"]}, "per_socket"))
        self.assertEqual(passed["oom_kills"][0]["gpu"], 3)
        self.assertEqual([step.get("colour") for step in passed["steps"]], [None, "red"])
        self.assertEqual([point.get("gpu_bytes") for point in passed["curve"]], [None, 7, None])

    def test_advice_in_terms_that_are_not_known_is_never_undercut(self):
        for key in ("outcome", "verdict", "sizing"):
            for stored, expected in ((900 * GIB, 900 * GIB), (None, 100 * GIB)):
                with self.subTest(key=key, stored=stored):
                    newer = dump(1, suggested_request_bytes=stored, **{key: "novel"})
                    source = ["--from", save(self.dir / "a.json", newer, dump(2), dump(3))]
                    [job] = self.jobmem_json("show", 1, "--json", *source)
                    self.assertEqual((job[key], job["suggested_request_bytes"]), ("novel", expected))
                    self.assertEqual(self.jobmem("advise", "-q", *source).stdout, f"{expected // MIB}\n")
                    self.assertEqual(self.jobmem("jobs", 1, "-no", key, *source).stdout, "novel\n")
                    self.assertIn("A newer jobmem", self.jobmem("show", 1, *source).stdout)

    def test_the_latest_run_is_found_after_the_clock_was_set_back(self):
        text = lines(dump(needed=[GIB], run_id=1),
                     dump(needed=[3 * GIB], run_id=2, restart_count=1, start_ms=START_MS - DAY_MS))
        for options, peak in (([], 3 * GIB), (["--run", 1], GIB)):
            [job] = self.jobmem_json("show", "--json", "--from", "-", *options, input=text)
            self.assertEqual(job["peak_needed_bytes"], peak)

    def test_dumps_larger_than_the_window_that_reads_them(self):
        nodes = [dump(needed=[(1 + node) * GIB + i for i in range(3000 * node + 1)],
                      host=f"wn-{node}", node_count=4) for node in range(4)]
        path = save(self.dir / "a.json", *(nodes[i] for i in (1, 0, 3, 2)))
        for source, text in ((path, ""), ("-", path.read_text())):
            [merged] = self.jobmem_json("dump", "--from", source, input=text)
            self.assertEqual(merged["curve"], nodes[3]["curve"])
            [one] = self.jobmem_json("dump", "--from", source, "--host", "wn-2", input=text)
            self.assertEqual(one["curve"], nodes[2]["curve"])

    def test_damage_is_named_and_skipped(self):
        good = save(self.dir / "d/good.json", dump(1))
        files = {"cut.json": good.read_bytes()[:900], "empty.json": b"", "other.json": b"{}",
                 "later.json": lines(dump(2, schema=2)).encode(), "gz.json": gzip.compress(b"{}"),
                 "wrong.json": b"\n\n" + lines(dump(3, uid="me")).encode(),
                 "notes.txt": b"x", ".partial.json": b"{"}
        for name, content in files.items():
            (self.dir / "d" / name).write_bytes(content)
        os.mkfifo(self.dir / "d/fifo.json")
        done = self.jobmem("jobs", "-n", "-o", "jobid", "--from", self.dir / "d")
        self.assertEqual(done.stdout, "1\n")
        causes = ["cut.json, line 1: it is cut short", "empty.json: it is empty",
                  "fifo.json: it is not a regular file", "gz.json: it is not UTF-8 text",
                  "later.json, line 1: the record has schema 2", "other.json, line 1: not a jobmem",
                  "wrong.json, line 3: uid must be a whole number"]
        for cause, line in zip(causes, done.stderr.splitlines()):
            self.assertIn(cause, line)
        self.assertEqual(len(done.stderr.splitlines()), len(causes))

    def test_a_damaged_curve_leaves_the_verdict(self):
        record = leaking_job()
        record["curve"].reverse()
        done = self.jobmem("show", "--from", "-", input=lines(record))
        self.assertIn("--mem=218G", done.stdout)
        self.assertIn("does not rise at point 2", done.stderr)
        self.assertEqual(self.jobmem("dump", "--from", "-", input=lines(record), status=1).stdout, "")

    def test_nothing_to_read(self):
        self.assertIn("No such file", self.jobmem("show", "--from", self.dir / "no", status=1).stderr)
        self.assertIn("found no dump", self.jobmem("show", "--from", "/dev/zero", status=1).stderr)
        self.jobmem("show", "2", "--from", "-", input=lines(dump(1)), status=3)
        done = self.jobmem("show", "--from", "-", input=lines(dump(1), dump(2)), status=2)
        self.assertIn("more than one job", done.stderr)

    def test_ids_aliases_and_ambiguity(self):
        text = lines(dump(815, aliases=["812_3", "7"]), dump(7), dump(9), dump(9, scheduler="lsf"),
                     dump(5), dump(5, uid=4242))

        def found(*arguments, **options):
            [job] = self.jobmem_json("show", "--json", "--from", "-", *arguments, input=text, **options)
            return job["job_id"], job["scheduler"], job["uid"]
        self.assertEqual(found("812_3")[0], "815")
        self.assertEqual(found("7")[0], "7")
        self.assertEqual(found(env={"SLURM_JOB_ID": "815"})[0], "815")
        self.assertEqual(found("9", "--scheduler", "LSF")[1], "lsf")
        self.assertEqual(found("5", "--user", "4242")[2], 4242)
        done = self.jobmem("show", "9", "--from", "-", input=text, status=1)
        self.assertIn("9 --scheduler lsf", done.stderr)
        self.assertIn("9 --scheduler slurm", done.stderr)

    def test_nodes_merge_and_requeues_stay_apart(self):
        first = [dump(host=host, node_count=2) for host in "ab"]
        first[1] = with_kill(first[1])
        second = [dump(needed=[size * GIB], host=host, node_count=2, restart_count=1,
                       start_ms=START_MS + DAY_MS) for host, size in (("a", 20), ("c", 30))]
        path = save(self.dir / "a.json", *first, *second)

        def merged(*arguments, **options):
            [job] = self.jobmem_json("show", "--json", *arguments, **options)
            return (job["host"], [node["host"] for node in job.get("nodes", [])],
                    job["suggested_request_bytes"])
        self.assertEqual(merged(path), ("c", ["c", "a"], 45 * GIB))
        self.assertEqual(merged(path, "--run", 1), ("b", ["b", "a"], 150 * GIB))
        self.assertEqual(merged(path, "--host", "a")[:2], ("a", []))
        self.assertEqual(merged("--from", "-", input=self.jobmem("dump", path).stdout), merged(path))
        self.jobmem("show", path, "--run", 3, status=3)

    def test_csv_and_thinning(self):
        record = dump(needed=[GIB + MIB * (i % 7) + 5 * GIB * (i == 333) for i in range(1000)],
                      limit=None)
        text = self.jobmem("dump", "--csv", "--points", 20, "--from", "-", input=lines(record)).stdout
        rows = list(csv.DictReader(text.splitlines()))
        self.assertEqual(list(rows[0]), list(record["curve"][0]))
        self.assertIn(len(rows), range(10, 21))
        self.assertEqual(max(int(row["needed_bytes"]) for row in rows), record["peak_needed_bytes"])
        self.assertEqual((rows[0]["limit_bytes"], rows[0]["inferred"]), ("", "false"))


class LoginNode(Case):
    def setUp(self):
        super().setUp()
        self.dumps = self.dir / "dumps"
        self.config.write_text(f"dump_dir = {self.dumps}\n")
        for day in range(5):
            deliver(self.dumps, dump(810 + day, needed=[(10 + day) * GIB], aliases=[f"800_{day}"],
                                     array_job_id="800", name=f"align-{day}",
                                     start_ms=START_MS + day * DAY_MS))

    def ids(self, *arguments):
        return self.jobmem("jobs", "-n", "-o", "jobid", *arguments).stdout.split()

    def test_the_dump_directory_stands_in_for_the_daemon(self):
        done = self.jobmem("show", "812")
        self.assertIn("Job 800_2 (align-2)", done.stdout)
        self.assertEqual(done.stderr, "")
        self.assertIn("also known as 813", flowing(self.jobmem("show", "800_3").stdout))
        self.assertIn("Job 800_1 ", self.jobmem("show", env={"SLURM_JOB_ID": "811"}).stdout)
        self.assertIn("no dump of job 99", self.jobmem("show", "99", status=3).stderr)
        self.assertEqual(self.jobmem("advise", "-q", "--name", "align-[0-2]").stdout, "16384\n")
        self.assertEqual(self.jobmem("advise", "-q", "800").stdout, "18432\n")

    def test_lists_are_newest_first_even_after_a_requeue(self):
        deliver(self.dumps, dump(810, restart_count=1, start_ms=START_MS + 9 * DAY_MS))
        self.assertEqual(self.ids("--limit", 3), ["810", "814", "813"])
        self.assertEqual(self.ids("-j", "800_1,813"), ["813", "811"])
        self.assertEqual(self.ids("-E", "2026-01-02T23:00"), ["811", "810"])

    def test_a_link_or_a_record_of_another_owner_does_not_count(self):
        own = self.dumps / str(os.geteuid())
        save(own / "1/wn.1.json", dump(1, uid=4242))
        (own / "2").mkdir()
        (own / "2/wn.1.json").symlink_to(save(self.dir / "elsewhere/wn.1.json", dump(2)))
        (own / "3").symlink_to(save(self.dir / "other/wn.1.json", dump(3)).parent)
        self.assertIn("names another owner", self.jobmem("show", "1", status=3).stderr)
        self.assertIn("symbolic link", self.jobmem("show", "2", status=3).stderr)
        self.assertIn("symbolic link", self.jobmem("show", "3", status=3).stderr)

    def test_a_missing_directory_is_named(self):
        self.config.write_text(f"dump_dir = {self.dir}/unmounted\n")
        for command in (["show", "1"], ["jobs"]):
            self.assertIn("unmounted cannot be read", self.jobmem(*command, status=4).stderr)
