"""The table of `jobs`, and `advise` and `compare`, on dumps."""

import re

from tests.cli.dumps import HOUR_MS, MINUTE_MS, START_MS, dump, save, with_kill
from tests.cli.harness import Case, flowing
from tests.cli.tree import GIB


class WithRuns(Case):
    def setUp(self):
        super().setUp()
        self.path = save(
            self.dir / "runs.json",
            dump(9, [GIB, 8 * GIB, 8 * GIB, 8 * GIB], name="align-a", uid=4242),
            dump(10, [GIB, 8 * GIB, 8 * GIB, 30 * GIB], name="align-b", start_ms=START_MS + HOUR_MS),
            with_kill(dump(11, [2 * GIB], limit=2 * GIB, name="sort", start_ms=START_MS + 2 * HOUR_MS)),
            dict(schema=1, job_id="12", name="align-c", start_ms=START_MS + 3 * HOUR_MS))

    def out(self, command, *arguments, status=0):
        done = self.jobmem(command, "--from", self.path, *arguments, status=status)
        return done.stderr if status else done.stdout

    def one_json(self, command, *arguments):
        [answer] = self.jobmem_json(command, "--json", "--from", self.path, *arguments)
        return answer


class Jobs(WithRuns):
    def ids(self, *arguments):
        return flowing(self.out("jobs", "-n", "-o", "jobid", *arguments))

    def test_columns(self):
        self.assertEqual(self.out("jobs", "-o", "JobID, maxrss,limit_bytes,JobName%30"),
                         "JOBID      PEAK      LIMIT  NAME\n"
                         "12            -          -  align-c\n"
                         "11      2.0 GiB    2.0 GiB  sort\n"
                         "10     30.0 GiB  100.0 GiB  align-b\n"
                         "9       8.0 GiB  100.0 GiB  align-a\n")
        self.assertEqual(self.out("jobs", "-o", "+kills").split("\n")[0].split(),
                         self.out("jobs").split("\n")[0].split() + ["KILLS"])
        self.assertEqual(self.out("jobs", "-j", "77", "-o", "jobid,peak"), "JOBID  PEAK\n")

    def test_every_column_in_the_help_works(self):
        listed = self.jobmem("jobs", "--help").stdout.split("Columns:\n")[1].split("\n\n")[0]
        names = re.findall(r"^  (\S+)", listed, re.M)
        self.assertEqual(self.out("jobs", "-P", "-o", ",".join(names)), self.out("jobs", "-P", "-o", "all"))

    def test_units_and_json(self):
        options = ["-j", "9", "-o", "user,peak"]
        self.assertEqual(self.out("jobs", "-P", "--units=M", *options), "USER|PEAK\n4242|8192.00M\n")
        self.assertEqual(self.out("jobs", "-nPb", *options), f"4242|{8 * GIB}\n")
        self.assertEqual(self.one_json("jobs", *options), dict(user="4242", peak_needed_bytes=8 * GIB))
        self.assertIsNone(self.one_json("jobs", "12")["peak_needed_bytes"])

    def test_sorting_leaves_the_unknown_last(self):
        self.assertEqual(self.ids("--sort", "peak"), "11 9 10 12")
        self.assertEqual(self.ids("--sort", "-peak"), "10 9 11 12")
        self.assertEqual(self.ids("--sort", "jobid"), "9 10 11 12")
        self.assertEqual(self.ids("--sort", "-limit,peak"), "9 10 11 12")

    def test_filters(self):
        self.assertEqual(self.ids("-u", "4242,4243"), "9")
        self.assertEqual(self.ids("-j", "9,11"), "11 9")
        self.assertEqual(self.ids("--name", "align-*", "--limit", 2), "12 10")
        self.assertEqual(self.ids("-S", "2026-01-01T12:55", "-E", "2026-01-01T14:00"), "11 10")

    def test_wrong_options_name_their_cause(self):
        for arguments, cause in [
                (["-o", "peek"], "unknown column 'peek'"), (["--sort", ","], "names no column"),
                (["--units", "X"], "--units takes"), (["--limit", "0"], "--limit takes"),
                (["-S", "24/12/26"], "a time such as"), (["-u", "no body!"], "there is no user"),
                (["-S", "now", "-E", "yesterday"], "is after"),
                (["-j", ",".join(map(str, range(65)))], "1 to 64")]:
            self.assertIn(cause, self.out("jobs", *arguments, status=2))


class Advise(WithRuns):
    def test_one_request_covers_all_runs(self):
        answer = self.one_json("advise", "--name", "align-*")
        expected = dict(suggested_request="--mem=69G", suggested_request_bytes=69 * GIB, job_id="10",
                        run_count=3, measured_count=2, lowest_peak_bytes=8 * GIB,
                        highest_peak_bytes=30 * GIB)
        self.assertEqual({key: answer[key] for key in expected}, expected)
        text = self.out("advise", "9", "10", "10", "11")
        self.assertIn("3 runs needed from 2.0 GiB to 30.0 GiB", text)
        self.assertIn("1 run at a limit", text)

    def test_quiet_is_a_number_or_a_failure(self):
        self.assertEqual(self.out("advise", "--quiet", "11"), "3072\n")
        self.assertIn("Nothing was measured", self.out("advise", "--quiet", "12", status=1))
        self.assertIn("no job 13", self.out("advise", "-q", "11", "13", status=3))
        self.assertIn("'x*'", self.out("advise", "--name", "x*", status=3))


class Compare(WithRuns):
    def test_where_two_runs_parted(self):
        text = self.out("compare", "9", "10")
        self.assertIn("Job 10 (B) needed 22.0 GiB more than job 9 (A): 30.0 GiB against 8.0 GiB. "
                      "They parted after 3m, at about 8.0 GiB.", flowing(text))
        self.assertRegex(text, r"Process DP3 +8.0 GiB +30.0 GiB +\+22.0 GiB")
        self.assertEqual(text.count("100.0 GiB ┤"), 2)
        answer = self.one_json("compare", "10", "9")
        self.assertEqual((answer["a"]["job_id"], answer["peak_difference_bytes"],
                          answer["parted_after_ms"]), ("10", -22 * GIB, 3 * MINUTE_MS))

    def test_alike_unmeasured_and_missing(self):
        self.assertIn("about the same", self.out("compare", "9", "9"))
        self.assertIn("was not measured", self.out("compare", "9", "12"))
        self.assertIn("two jobs", self.out("compare", "9", status=2))
