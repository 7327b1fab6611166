"""What sacct's users type, against dumps, a dump directory and the daemon."""

import shutil

from tests.cli.dumps import MINUTE_MS, START_MS, deliver, dump, save, with_kill
from tests.cli.harness import Case
from tests.cli.tree import GIB, MIB


class Habits(Case):
    source = ()

    def jobs(self, *arguments, **options):
        return self.jobmem("jobs", *self.source, *arguments, **options)

    def ids(self, *arguments, **options):
        return " ".join(self.jobs("-nP", "-o", "jobid", "--sort", "jobid", *arguments,
                                  **options).stdout.split())

    def given(self, *records):
        self.source = ("--from", save(self.dir / "dumps.json", *records))


class FromFiles(Habits):
    def test_states_are_slurms(self):
        self.given(dump(1), dump(2, outcome="failed", exit_code=1), with_kill(dump(3)),
                   dump(4, outcome="timeout"), dump(5, outcome="interrupted"),
                   dump(6, outcome="unknown", end_cause="node_down"), dump(7, outcome="unknown"),
                   dump(8, state="running", end_ms=None, outcome=None),
                   {**with_kill(dump(9)), "outcome": "completed", "exit_code": 0})
        for states, ids in [("CD", "1"), ("failed", "2"), ("OUT_OF_MEMORY", "3 9"), ("to", "4"),
                            ("CANCELLED", "5"), ("nf", "6"), ("unknown", "7"), ("R", "8"),
                            ("f,oom", "2 3 9"), ("ended", "1 2 3 4 5 6 7 9")]:
            self.assertEqual(self.ids("-s", states), ids, states)
        self.assertIn("not 'PENDING'", self.jobs("--state=PENDING", status=2).stderr)

    def test_a_state_is_the_one_during_the_window(self):
        self.given(dump(1), dump(2, [GIB] * 60), dump(3, start_ms=START_MS + 90 * MINUTE_MS))
        self.assertEqual(self.ids("-s", "cd", "-E", "01/01/26-12:00"), "1")
        self.assertEqual(self.ids("-s", "r", "-S", "010126-12:00", "-E", "01.01.26 noon"), "2")

    def test_a_node_list_finds_whole_jobs(self):
        self.given(dump(1, host="wn-01.example.org"), dump(2, host="wn-10"),
                   dump(3, [GIB], host="wn-02", node_count=2),
                   dump(3, [9 * GIB], host="gpu1", node_count=2))
        self.assertEqual(self.ids("-N", "wn-[01-02,11]"), "1 3")
        self.assertEqual(self.ids("--nodelist", "gpu1,wn-10"), "2 3")
        self.assertEqual(self.jobs("-nP", "-o", "peak", "-N", "wn-02").stdout, "9.0 GiB\n")
        self.assertIn("not 'wn-[3-1]'", self.jobs("-N", "wn-[3-1]", status=2).stderr)

    def test_accounts_partitions_and_comments(self):
        self.given(dump(1, account="astro", partition="short", comment="rule_align_wildcards_a"),
                   dump(2, [20 * GIB], account="bio", partition="long", comment="rule_align"),
                   dump(3, [90 * GIB], node_count=2),
                   dump(3, node_count=2, host="wn-2", account="bio", comment="rule_sort"), dump(4))
        for options, ids in [(["-A", "BIO"], "2 3"), (["--accounts=astro, bio", "-r", "long"], "2"),
                             (["--account", "ast"], ""), (["--partition", "short,long"], "1 2"),
                             (["--comment", "rule_align*"], "1 2"), (["--comment", "rule_sort"], "3")]:
            self.assertEqual(self.ids(*options), ids, options)
        [advice] = self.jobmem_json("advise", "--json", *self.source, "--comment", "rule_align*", 4)
        self.assertEqual(sorted(advice["job_ids"]), ["1", "2", "4"])
        self.assertIn("has a comment like 'x'",
                      self.jobmem("advise", *self.source, "--comment", "x", status=3).stderr)
        self.assertIn("--account names none", self.jobs("-A", ",", status=2).stderr)

    def test_long_and_the_options_that_change_nothing(self):
        self.given(dump(1))
        self.assertEqual(self.jobs("-X", "--allusers").stdout, self.jobs().stdout)
        headings = self.jobs("-lP", "-o", "+uid").stdout.splitlines()[0].split("|")
        self.assertLess({"HOST", "START", "REQUESTED", "SUGGESTED", "UID"}, set(headings))
        self.assertEqual(self.jobs("--noconvert", "-no", "peak").stdout, f"{10 * GIB}\n")

    def test_only_the_short_p_ends_lines_with_a_bar(self):
        self.given(dump(1))
        self.assertEqual(self.jobs("-p", "-o", "jobid,name").stdout, "JOBID|NAME|\n1|aoflag|\n")
        # --parsable has always been short for --parsable2 here.
        for option in "-P", "--parsable":
            self.assertEqual(self.jobs(option, "-no", "jobid,name").stdout, "1|aoflag\n")

    def test_the_report_takes_them_too(self):
        self.given(dump(1, name="a"), with_kill(dump(2, name="b")),
                   with_kill(dump(3, name="c", host="wn-17")))
        done = self.jobmem("report", *self.source, "--by", "name", "-np", "-o", "name",
                           "-s", "oom", "-N", "wn-[1-16]")
        self.assertEqual(done.stdout, "b|\n")

    def test_another_schedulers_id_is_not_taken_for_a_step(self):
        self.given(dump(10, steps=[dict(name="0"), dict(name="1")]), dump("10.0", scheduler="htcondor"),
                   dump(11, scheduler="lsf"))
        self.assertEqual([self.ids(job) for job in ("10.0", "10.1", "10.2", "11.0", "10.srv")],
                         ["10.0", "10", "", "", ""])
        self.jobmem("show", *self.source, "10.2", status=3)
        [shown] = self.jobmem_json("show", "--json", *self.source, "10.0")
        self.assertEqual(shown["scheduler"], "htcondor")
        self.assertIn(f"no job 11.0 in the dumps of {self.source[1]}",
                      self.jobmem("show", *self.source, "11.0", status=3).stderr)

    def test_a_window_holds_both_of_an_hour_that_repeats(self):
        self.given(*(dump(hour, start_ms=1792888200000 + hour * 60 * MINUTE_MS) for hour in (0, 1)))
        for option in "-S", "-E":
            self.assertEqual(self.ids(option, "2026-10-25T02:30",
                                      env={"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}), "0 1")


class FromTheDumpDirectory(Habits):
    def setUp(self):
        super().setUp()
        self.dumps = self.dir / "dumps"
        self.config.write_text(f"dump_dir = {self.dumps}\n")
        for task in range(120):
            deliver(self.dumps, dump(1000 + task, [(1 if task else 90) * GIB], array_job_id="900",
                                     aliases=[f"900_{task}"], start_ms=START_MS + 1000 * task))

    def test_all_are_ranked_and_a_cut_is_told(self):
        for arguments, first, count, note in [
                (["--sort", "-peak"], "1000", 100, "the first 100 of 120"),
                ([], "1119", 100, "the newest 100"),
                (["--sort", "-peak", "--limit", 5], "1119", 5, "only the newest 5 were sorted"),
                (["--sort", "-peak", "--limit", 120], "1000", 120, None),
                (["--limit", 5], "1119", 5, None), (["-j", 900], "1119", 120, None)]:
            done = self.jobs("-nP", "-o", "jobid", *arguments)
            self.assertEqual((done.stdout.split()[0], len(done.stdout.split())), (first, count))
            self.assertRegex(done.stderr, note or r"\A\Z")

    def test_steps_and_ranges_of_tasks(self):
        self.assertEqual(self.ids("-j", "900_[1-2,11],1050.batch,900_7.batch"), "1001 1002 1007 1011 1050")
        done = self.jobmem("show", "900_3.batch")
        self.assertEqual(done.stdout, self.jobmem("show", "900_3").stdout)
        self.assertIn("of all of job 900_3", done.stderr)

    def test_a_missing_job_is_told_with_where_it_was_sought(self):
        for command, status in ("show", 3), ("jobs", 0):
            told = self.jobmem(command, 77, status=status).stderr
            self.assertIn(f"no dump of job 77 in {self.dumps}", told)
            self.assertIn("only on its node", told)
        self.assertIn("--host", self.jobmem("show", "--host", "x", 1000, status=3).stderr)
        self.assertEqual(self.jobs("-j", 1000, "-s", "oom").stderr, "")


class FromTheDaemon(Habits):
    def test_states_nodes_and_steps(self):
        first = self.tree.slurm_job(1)
        self.tree.slurm_job(2, step="63")
        self.start()
        self.record(1, name="solver")
        self.record(2, name="solver")
        first.remove()
        shutil.rmtree(self.tree.root / "proc" / str(first.pid))
        self.record(1, state="ended")
        self.assertEqual([self.ids("-s", "r"), self.ids("-s", "ended"), self.ids("-N", "wn-[1-20]"),
                          self.ids("-j", "1.batch"), self.ids(*(f"2.{step}" for step in range(64)))],
                         ["2", "1", "1 2", "1", "2"])
        self.assertEqual(self.ids("2.0"), "")
        self.assertIn("of all of job 1", self.jobs("-j", "1.extern").stderr)
        self.assertIn("Job 2 ", self.jobmem("show", "2.batch").stdout)
        self.assertIn("only this node's jobs", self.jobs("-N", "wn-17").stderr)

    def test_a_missing_job_is_told_with_where_it_was_sought(self):
        self.start()
        self.assertIn("no dump_dir is set", self.jobmem("show", 7, status=3).stderr)
        dumps = self.dir / "dumps"
        self.config.write_text(f"dump_dir = {dumps}\n")
        self.assertIn(f"{dumps} cannot be read", self.jobmem("show", 7, status=3).stderr)
        dumps.mkdir()
        self.assertIn(f"no job 7 on this node or in {dumps}", self.jobmem("show", 7, status=3).stderr)
        self.assertIn(f"add --from {dumps}", self.jobs(7).stderr)

    def test_an_empty_list_says_where_the_other_nodes_jobs_are(self):
        self.start()
        self.assertEqual(self.jobs().stderr, "")
        dumps = self.dir / "dumps"
        deliver(dumps, dump(7))
        self.config.write_text(f"dump_dir = {dumps}\n")
        for options in [], ["--all"], ["-nP", "-S", "2026-01-01"], ["7", "-s", "cd"]:
            self.assertIn(f"only this node's jobs were looked at; --from {dumps} ",
                          self.jobs(*options).stderr, options)
        self.assertEqual(self.ids("--from", dumps), "7")
        for polling in "-P", "-n", "--json":
            self.assertEqual(self.jobs(polling).stderr, "")

    def test_all_are_ranked_and_an_array_is_whole(self):
        def task(number, **options):
            return self.tree.slurm_job(1000 + number, **options, environ={
                "SLURM_ARRAY_JOB_ID": 900, "SLURM_ARRAY_TASK_ID": number})
        task(0, anon=250 * MIB)
        self.start()
        self.record(1000, name="solver")
        for number in range(1, 105):
            task(number)
        for number in range(1, 105):
            self.record(1000 + number, name="solver")
        done = self.jobs("--all", "-nP", "-o", "jobid", "--sort", "-peak")
        self.assertEqual((done.stdout.split()[0], len(done.stdout.split())), ("1000", 100))
        self.assertIn("the first 100 of 105", done.stderr)
        self.assertEqual(len(self.ids("-j", 900).split()), 105)
        self.assertEqual(self.ids("-j", "900_[0,104]"), "1000 1104")
