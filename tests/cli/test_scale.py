"""Large dump directories: what is read, what is held, and that an index never hides a job."""

import os
import random
import shutil
import subprocess
import time
from collections import namedtuple

from tests.cli.dumps import DAY_MS, START_MS, deliver, dump, lines, save, with_kill
from tests.cli.harness import BUILD, Case
from tests.cli.tree import GIB, MIB
from tests.waiting import wait_for

Work = namedtuple("Work", "stdout stderr opened comparison_count peak_kib")


def on_day(day, job_id, **fields):
    """Day 0 is 2026-01-01."""
    return dump(job_id, start_ms=START_MS + day * DAY_MS, **fields)


def task(number, job_id, array="900", **fields):
    return on_day(5, job_id, array_job_id=array, aliases=[f"{array}_{number}"], **fields)


class SiteCase(Case):
    def setUp(self):
        super().setUp()
        self.dumps = self.dir / "dumps"
        self.own = self.dumps / str(os.geteuid())
        self.config.write_text(f"dump_dir = {self.dumps}\n")

    def give(self, *records):
        return [deliver(self.dumps, record) for record in records]

    def index(self):
        """A folder that changed in this very tick of the clock gets its card in a later pass."""
        wait_for(lambda: self.jobmem("index", "-v").stdout.endswith(": 0\n"), "a whole index")

    def ids(self, *arguments):
        return self.jobmem("jobs", "-nP", "-o", "jobid", *arguments).stdout.split()

    def spying(self):
        sanitizer = (os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
                     ":quarantine_size_mb=0:thread_local_quarantine_size_kb=0")
        return dict(LD_PRELOAD=str(BUILD / "spy.so"), JOBMEM_SPY=str(self.dir / "spy"),
                    JOBMEM_SPY_HANG=str(self.dir / "hang"), ASAN_OPTIONS=sanitizer)

    def work(self, *arguments, **options):
        (self.dir / "spy").write_text("")
        done = self.jobmem(*arguments, env=self.spying(), **options)
        *opened, compared, peak = [line.split(" ", 1)[1]
                                   for line in (self.dir / "spy").read_text().splitlines()]
        return Work(done.stdout, done.stderr, opened, int(compared), int(peak))


class WhatIsRead(SiteCase):
    def test_a_window_opens_only_its_own_dumps(self):
        paths = self.give(*(on_day(day, day + 1) for day in range(60)),
                          on_day(0, 99, step_ms=40 * DAY_MS, host="long"))
        self.index()
        for command in ["jobs", "-nP", "-o", "jobid"], ["advise", "--json", "--name", "ao*"], ["report"]:
            work = self.work(*command, "-S", "2026-01-31", "-E", "2026-01-31T23:59")
            self.assertEqual(sorted(work.opened), sorted([paths[30].name, paths[60].name]))
        self.assertEqual(self.ids("-S", "2026-01-31", "-E", "2026-01-31T23:59"), ["31", "99"])

    def test_without_an_index_names_and_times_rule_dumps_out(self):
        self.give(*(on_day(day, day + 1) for day in range(5)))
        self.assertEqual(self.work("jobs", "-E", "2025-12-31").opened, [])
        after_the_writing = time.strftime("%F", time.gmtime(time.time() + 2 * 86400))
        self.assertEqual(self.work("jobs", "-S", after_the_writing).opened, [])

    def test_a_copy_with_other_mtimes_is_glanced_at_and_not_parsed(self):
        paths = self.give(*(on_day(day, day + 1) for day in range(5)))
        for mtime in 0, time.time():
            for path in paths:
                os.utime(path, (mtime, mtime))
            self.assertEqual(self.ids("-S", "2026-01-03T11:52:30"), ["5", "4", "3"])
        # Only a reader of the whole file would meet this.
        paths[0].write_text(paths[0].read_text() + "{")
        self.assertEqual(self.jobmem("jobs", "-S", "2026-01-03").stderr, "")
        self.assertIn("cut short", self.jobmem("jobs").stderr)

    def test_an_id_alias_array_name_or_comment_opens_only_its_own(self):
        self.give(*(on_day(day, day + 1) for day in range(50)), on_day(7, 77, comment="rule_a", host="c"),
                  *(task(i, 900 + i, array_size=3, name="sweep", host=f"t{i}") for i in range(3)))
        self.index()
        for arguments, hosts in [(["show", "900_1"], "t1"), (["show", 900], "t0 t1 t2"),
                                 (["show", "77.batch"], "c"), (["jobs", "900_[1-2]"], "t0 t1 t2"),
                                 (["advise", "--name", "sw*"], "t0 t1 t2"),
                                 (["advise", "--comment", "rule_?"], "c")]:
            opened = {os.path.basename(name).split(".")[0] for name in self.work(*arguments).opened}
            self.assertEqual(opened, set(hosts.split()), arguments)
        self.assertEqual(self.work("show", 12345, status=3).opened, [])

    def test_the_newest_are_found_without_the_rest_even_if_all_start_at_once(self):
        self.give(*(dump(job_id) for job_id in range(1, 301)))
        work = self.work("jobs", "-nP", "-o", "jobid", "--limit", 3)
        self.assertEqual((work.stdout.split(), len(work.opened)), (["300", "299", "298"], 3))

    def test_indexing_again_reads_only_what_has_changed(self):
        self.give(dump(1), dump(2))
        self.index()
        [path] = self.give(dump(3, host="new"))
        self.assertLessEqual(set(self.work("index").opened), {path.name})

    def test_merging_nodes_is_linear(self):
        counts = []
        for nodes in 500, 2000:
            text = lines(*(dump(host=f"n{i}", node_count=nodes) for i in range(nodes)))
            work = self.work("show", "--from", "-", input=text)
            self.assertIn(f"{nodes} of {nodes} nodes", work.stdout)
            counts.append(work.comparison_count)
        self.assertLess(counts[1], 5 * counts[0])

    def test_storage_that_hangs_is_named_and_waited_for(self):
        self.give(dump(1))
        (self.dir / "hang").touch()
        waiting = [subprocess.Popen([BUILD / "jobmem", *command], stdout=subprocess.DEVNULL,
                                    stderr=subprocess.PIPE, text=True,
                                    env=self.environment(**self.spying()))
                   for command in (["show", "1"], ["jobs"], ["advise", "--name", "a*"], ["report"],
                                   ["jobs", "--from", self.dumps])]
        for process in waiting:
            self.addCleanup(process.stderr.close)
            self.addCleanup(process.kill)
            os.set_blocking(process.stderr.fileno(), False)
        for process in waiting:
            self.assertIn(f"still waiting for {self.dumps} ", wait_for(process.stderr.readline))
        (self.dir / "hang").unlink()
        self.assertEqual([process.wait(60) for process in waiting], [0] * len(waiting))


class AStaleIndex(SiteCase):
    def setUp(self):
        super().setUp()
        self.give(on_day(0, 1), on_day(1, 2), task(0, 900, array_size=3), task(1, 901, array_size=3))
        self.index()
        self.file = self.own / ".index/folders"

    def assert_all_is_found(self):
        self.assertEqual(self.ids("-S", "2026-01-02"), ["901", "900", "2"])
        self.assertEqual(self.jobmem_json("show", "--json", "900_1")[0]["job_id"], "901")
        self.assertEqual(self.jobmem_json("show", "--json", 900)[0]["array"]["task_count"], 2)

    def test_a_new_job_is_found(self):
        self.give(task(2, 902, array_size=3, name="late"), on_day(9, "5.0", array_job_id="5"))
        self.assertEqual(self.jobmem_json("show", "--json", "900_2")[0]["job_id"], "902")
        self.assertEqual(self.jobmem_json("show", "--json", 900)[0]["array"]["task_count"], 3)
        self.assertEqual(self.ids("--name", "late"), ["902"])
        self.index()
        self.give(on_day(9, "5.1", array_job_id="5"))
        self.assertEqual(self.jobmem_json("show", "--json", 5)[0]["array"]["task_count"], 2)

    def test_a_new_run_in_an_old_folder_is_found(self):
        self.give(on_day(30, 1, restart_count=1), task(2, 2, array_size=3, name="again"))
        self.assertEqual(self.ids("-S", "2026-01-30"), ["1"])
        self.assertEqual(self.ids("--limit", 1), ["1"])
        self.assertEqual(self.ids("--name", "again"), ["2"])
        self.assertEqual(self.jobmem_json("show", "--json", "900_2")[0]["name"], "again")
        self.assertEqual(self.jobmem_json("show", "--json", 900)[0]["array"]["task_count"], 3)

    def test_a_removed_job_is_gone(self):
        shutil.rmtree(self.own / "901")
        self.assertEqual(self.ids(), ["900", "2", "1"])
        self.jobmem("show", "900_1", status=3)

    def test_a_copied_tree(self):
        self.dumps.rename(self.dir / "old")
        shutil.copytree(self.dir / "old", self.dumps)
        self.assert_all_is_found()

    def test_a_folder_that_was_damaged_is_not_taken_as_known(self):
        [path] = self.give(task(2, 902))
        whole = path.read_text()
        path.write_text(whole[:50])
        self.assertIn("cut short", self.jobmem("index").stderr + self.jobmem("index").stderr)
        path.write_text(whole)
        self.assertEqual(self.ids("--name", "aoflag", "--limit", 1), ["902"])
        self.assertEqual(self.jobmem_json("show", "--json", 900)[0]["array"]["task_count"], 3)

    def test_an_index_that_is_cut_blank_or_no_file_is_ignored(self):
        whole = self.file.read_bytes()
        for content in b"", whole[:-1], whole[:56] + bytes(len(whole) - 56), bytes(len(whole)):
            self.file.write_bytes(content)
            self.assert_all_is_found()
        self.file.unlink()
        os.mkfifo(self.file)
        self.assert_all_is_found()
        self.index()
        self.assertEqual(self.file.read_bytes()[56:], whole[56:])

    def test_a_forged_index_does_no_harm(self):
        whole, chance = self.file.read_bytes(), random.Random(13)
        save(self.dumps / "x/outside.json", task(7, 907))
        self.file.write_bytes(whole.replace(b"901\t1", b"../x\t"))
        self.assertEqual(self.jobmem_json("show", "--json", 900)[0]["array"]["task_count"], 2)
        for _ in range(40):
            forged = bytearray(whole)
            for _ in range(8):
                forged[chance.randrange(16, len(whole))] = chance.choice(b"\0\t\xff\x7f9i")
            self.file.write_bytes(forged)
            self.jobmem("show", 900)
            self.jobmem("jobs", "--name", "a*", "-S", "2026-01-02")


class EachJobOnce(SiteCase):
    def counts(self, *arguments):
        return self.jobmem("report", "-nP", "-o", "jobs,partial", *arguments).stdout

    def test_copies_under_other_names(self):
        self.give(*(dump(1, host=f"n{i}", node_count=3) for i in range(3)))
        shutil.copytree(self.own / "1", self.own / "1.bak")
        shutil.copytree(self.own, self.dumps / f"0{self.own.name}")
        self.assertEqual(self.counts(), "1|0\n")
        self.assertEqual(self.counts("--from", self.dumps), "1|0\n")

    def test_a_page_says_that_dumps_were_skipped(self):
        paths = self.give(dump(1), dump(2))
        self.assertNotIn("Left out", self.jobmem("report", "--html").stdout)
        paths[0].write_text("{")
        for source in [], ["--from", self.dumps]:
            self.assertIn("the sums may lack jobs", self.jobmem("report", "--html", *source).stdout)

    def test_from_reads_all_that_lies_in_a_tree(self):
        self.give(dump(1, host="a", node_count=2))
        save(self.dumps / "now/b.json", dump(1, host="b", node_count=2))
        save(self.own / "saved.json", dump(2))
        save(self.own / "more/deep/x.json", dump(3))
        for month, host in ("01", "a"), ("02", "b"):
            save(self.dumps / f"2026/{month}/{host}.{START_MS}.json", dump(4, host=host, node_count=2))
        self.assertEqual(self.counts("--from", self.dumps), "4|0\n")
        self.assertEqual(self.ids("--from", self.dumps, "--name", "aoflag"), ["4", "3", "2", "1"])
        self.assertIn("2 of 2 nodes", self.jobmem("show", 4, "--from", self.dumps).stdout)

    def test_the_limit_comes_after_the_meaning_of_an_id(self):
        records = on_day(1, 10, steps=[dict(name="0")]), dump("10.0", scheduler="htcondor")
        self.give(*records)
        for source in [], ["--from", save(self.dir / "both.json", *records)]:
            self.assertEqual(self.ids("10.0", "--limit", 1, *source), ["10.0"])


class ManyDumps(SiteCase):
    def give_many(self, job_ids, **fields):
        text = lines(dump("@id@", [GIB], start_ms=1111111000000, step_ms=600_000, limit=8 * GIB, **fields))
        for job_id in job_ids:
            start = str(1760000 + job_id)
            folder = self.own / str(job_id)
            folder.mkdir(parents=True)
            (folder / f"wn-16.{start}000000.json").write_text(
                text.replace("@id@", str(job_id)).replace("1111111", start))

    def test_memory_does_not_grow_and_the_oldest_still_count(self):
        self.give(with_kill(dump(1, [20 * GIB], limit=20 * GIB, start_ms=1700000000000)))
        commands = [["jobs", "-nP", "-o", "jobid", "--killed"], ["report", "-nP", "-o", "jobs"],
                    ["jobs", "-nP", "-o", "jobid", "--sort", "-peak,start"],
                    ["report", "-nP", "-o", "jobs", "--from", self.dumps],
                    ["advise", "-q", "--name", "aoflag"]]
        self.give_many(range(2, 8501))
        fewer = [self.work(*command) for command in commands]
        self.give_many(range(8501, 12001))
        more = [self.work(*command) for command in commands]
        for command, before, after in zip(commands, fewer, more):
            # The further records alone would take 10 MiB.
            self.assertLess(after.peak_kib - before.peak_kib, 4 * 1024, command)

        killed, report, ranked, given, advice = more
        self.assertEqual([killed.stdout, report.stdout, given.stdout], ["1\n", "12000\n", "12000\n"])
        self.assertEqual(ranked.stdout.split(), [str(job_id) for job_id in range(1, 101)])
        self.assertIn("the first 100 of 12000", ranked.stderr)
        self.assertGreater(int(advice.stdout) * MIB, 20 * GIB)
        self.assertIn("of 12000 runs, the newest 3000 are counted", advice.stderr)
        self.assertEqual(advice.stdout, self.jobmem(*commands[-1], "--limit", 12000).stdout)
        self.assertEqual(self.ids("--limit", 5000), [str(12000 - i) for i in range(5000)])

    def test_runs_that_keep_a_large_request_do_not_crowd_out_a_kill(self):
        def run(job_id, needed=8300 * MIB, limit=64 * GIB, **fields):
            return dump(job_id, [needed], limit=limit, start_ms=START_MS + 1000 * job_id,
                        step_ms=600_000, **fields)
        runs = save(self.dir / "runs.json", with_kill(run(1, 8 * GIB, 8 * GIB)),
                    *(run(job_id, outcome="unknown") for job_id in range(2, 602)),
                    *(run(job_id) for job_id in range(1000, 4000)))
        [sample], [whole] = (self.jobmem_json("advise", "--json", "--from", runs, *limit)
                             for limit in ([], ["--limit", 4000]))
        self.assertEqual([(advice["run_count"], advice["job_id"], advice["verdict"])
                          for advice in (sample, whole)],
                         [(3500, "1", "oom_limit"), (3601, "1", "oom_limit")])
        self.assertEqual(sample["suggested_request_bytes"], whole["suggested_request_bytes"])

    def test_a_sample_of_a_whole_array_speaks_for_it(self):
        self.give_many(range(1, 4001), array_job_id="1", array_size=4000)
        self.assertLess(int(self.jobmem("advise", "-q", "--name", "aoflag").stdout), 2048)
        for job_id in range(1, 301):
            shutil.rmtree(self.own / str(job_id))
        self.assertEqual(self.jobmem("advise", "-q", "--name", "aoflag").stdout, "8192\n")
