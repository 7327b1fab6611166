"""How the reports present programs, on made dumps."""

import contextlib
import csv
import fcntl
import io
import os
import pty
import re
import struct
import subprocess
import termios
import unicodedata

from tests.cli.dumps import HOSTILE, dump, lines, save, with_kill
from tests.cli.harness import BUILD, Case, flowing
from tests.cli.tree import MIB


def job_of(programs, tmpfs=None, counts={}, step_ms=10_000, **fields):
    """A job whose programs take these sizes in MiB, one every step_ms. The kernel has 1 MiB."""
    length = len(next(iter(programs.values())))
    tmpfs = tmpfs or [0] * length
    needed = [(sum(sizes) + 1) * MIB for sizes in zip(tmpfs, *programs.values())]
    record = dump(needed=needed, step_ms=step_ms, **{"limit": 1000 * MIB, **fields})
    at = needed.index(max(needed))
    for point, size in zip(record["curve"], tmpfs):
        point["shmem_bytes"] = size * MIB
    largest_first = sorted(programs.items(), key=lambda item: -max(item[1]))
    made = dict(
        programs=[dict(label=label, process_count=counts.get(label, 1), peak_bytes=max(sizes) * MIB,
                       at_peak_bytes=sizes[at] * MIB,
                       peak_process_bytes=max(sizes) * MIB // counts.get(label, 1))
                  for label, sizes in largest_first],
        series=[dict(kind="program", key=label,
                     points=[dict(time_ms=point["time_ms"], bytes=size * MIB)
                             for point, size in zip(record["curve"], sizes)])
                for label, sizes in largest_first[:6]],
        program_count=len(programs), at_peak_other_programs_bytes=0, at_peak_kernel_bytes=MIB,
        at_peak_tmpfs_bytes=tmpfs[at] * MIB, peak_shmem_bytes=tmpfs[at] * MIB,
        at_peak_unattributed_bytes=0)
    return {**made, **record}


def pipeline(sort=200, **fields):
    return job_of({"bwa index": [150, 150, 0, 0, 0, 0], "bwa mem": [0, 0, 300, 300, 300, 0],
                   "samtools sort": [0, 0, 20, 100, sort, 50], "bash": [1] * 6}, **fields)


POOL_PROCESSES = [dict(pid=pid, command="python3", peak_rss_bytes=230 * MIB) for pid in range(1, 6)]


class ReportCase(Case):
    def report(self, *records, command=("show",), **options):
        return self.jobmem(*command, "--from", "-", input=lines(*records), **options).stdout

    def words(self, *records, **options):
        return flowing(self.report(*records, **options))


class Show(ReportCase):
    def test_a_pipeline_names_its_holders_and_what_to_tune(self):
        text = self.report(pipeline())
        self.assertIn("  Held by   bwa mem 300.0 MiB; samtools sort 200.0 MiB\n", text)
        self.assertRegex(text, r"\n  █ bwa index +▞ bwa mem +≡ samtools sort +╌ limit\n")
        self.assertRegex(text, r"\n  bwa index +1 +150.0 MiB +0 B\n  and 1 more \(--all lists them\)")
        self.assertNotIn("PROCESS", text)
        self.assertIn("start with bwa mem; the next largest is samtools sort, with 200.0 MiB.",
                      self.words(pipeline()))
        self.assertTrue(self.report(pipeline(), env=dict(LC_ALL="C")).isascii())

    def test_a_narrow_terminal_gets_a_narrow_report(self):
        path = save(self.dir / "job.json", pipeline())
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 40, 0, 0))
        with subprocess.Popen([BUILD / "jobmem", "show", path], stdout=theirs, env=self.environment()):
            os.close(theirs)
            text = b""
            with contextlib.suppress(OSError):
                while received := os.read(ours, 1 << 16):
                    text += received
        self.assertRegex(text.decode(), r"samtools sort +1 +200.0 MiB")
        self.assertEqual(max(map(len, text.decode().splitlines())), 40)

    def test_a_pool_is_one_program_with_a_count(self):
        pool = job_of({"python3 pool.py": [200, 316], "bash": [1, 1]}, processes=POOL_PROCESSES,
                      counts={"python3 pool.py": 5})
        words = self.words(pool)
        self.assertIn("Held by python3 pool.py 316.0 MiB in up to 5 processes; the rest 2.0 MiB", words)
        self.assertIn("fewer processes of python3 pool.py", words)
        self.assertIn("█ needed", words)
        self.assertNotRegex(words, "PROGRAM|230.0 MiB")
        self.assertRegex(self.words(pool, command=("show", "--all")), "PROGRAM .* do not add up")

    def test_fewer_processes_are_advised_only_where_many_share_the_load(self):
        job = job_of({"python3 mpi.py": [200, 312]}, counts={"python3 mpi.py": 3})
        job["programs"][0]["peak_process_bytes"] = 250 * MIB
        self.assertIn("To need less, start with python3 mpi.py, of which one process alone held 250.0 MiB.",
                      self.words(job))
        for unexplained in None, 20 * MIB:
            job["programs"][0]["peak_process_bytes"] = unexplained
            self.assertNotIn("To need less", self.words(job))

    def test_a_peak_that_lacks_copied_pages_is_given_as_a_floor(self):
        job = job_of({"idle": [100, 100], "writes": [40, 42]}, counts={"idle": 2, "writes": 3})
        job.update(peak_needed_bytes=223 * MIB, at_peak_unattributed_bytes=80 * MIB)
        job["programs"][1]["peak_max_bytes"] = 122 * MIB
        words = self.words(job)
        self.assertIn("writes at least 42.0 MiB", words)
        self.assertRegex(words, r"idle 2 100.0 MiB 100.0 MiB writes 3 42.0 MiB\+ .*\+ or more: forks")
        other = job_of({"idle": [100, 100], "writes": [40, 400]}, job_id="2")
        words = flowing(self.jobmem("compare", save(self.dir / "a", job), save(self.dir / "b", other)).stdout)
        self.assertIn("is writes: 400.0 MiB against at least 42.0 MiB.", words)
        self.assertIn("Program writes - 400.0 MiB", words)

    def test_an_old_dump_keeps_its_processes_and_says_that_they_do_not_add_up(self):
        old = with_kill(dump(needed=[317 * MIB], processes=POOL_PROCESSES), needed_bytes=317 * MIB,
                        processes=POOL_PROCESSES)
        words = self.words(old)
        self.assertRegex(words, "each with the pages that it shares .* PROCESS .* do not add up")
        self.assertNotIn("Held by", words)

    def test_the_holders_add_up_to_the_byte(self):
        job = job_of({f"p{i}": [40 + i] for i in range(9)}, tmpfs=[100], program_count=30)
        words = self.words(job, command=("show", "--bytes"))
        held = re.search("Held by (files in /dev/shm and tmpfs .*) Limit", words)[1]
        self.assertEqual(sum(map(int, re.findall(r"(\d+) B", held))), job["peak_needed_bytes"])
        self.assertNotIn("of which", words)
        self.assertIn("and at least 25 more (--all lists 4)", words)
        self.assertIn("at least 21 more that were not kept", self.words(job, command=("show", "-a")))

    def test_a_tiny_job_has_no_table_of_programs(self):
        self.assertNotIn("PROGRAM", self.words(job_of({"dd": [2, 0], "sleep": [0, 1]})))

    def test_a_peak_that_nothing_explains_has_no_holder(self):
        job = pipeline()
        for program in job["programs"]:
            program["at_peak_bytes"] = None
        job["at_peak_unattributed_bytes"] = job["peak_needed_bytes"]
        self.assertIn("Held by not known", self.words(job))
        self.assertNotIn("To need less", self.words(job))

    def test_a_kill_names_who_was_growing_and_not_who_was_largest(self):
        job = job_of({"java Db": [700] * 120, "python3 leak.py": [10] * 62 + list(range(15, 305, 5))},
                     step_ms=1000)
        words = self.words(with_kill(job, needed_bytes=1001 * MIB, processes=POOL_PROCESSES))
        self.assertRegex(words, r"Growing python3 leak.py, from [1-4]\d.0 MiB to 300.0 MiB in the last 5\ds Needed")
        self.assertNotIn("Before", words)

    def test_an_earlier_kill_has_holders_of_its_own(self):
        job = pipeline()
        words = self.words(with_kill(job, time_ms=job["start_ms"] + 15_000, needed_bytes=152 * MIB))
        self.assertIn("in processes; largest: bwa index 150.0 MiB Needed", words)

    def test_the_step_that_set_the_peak_is_listed(self):
        steps = [dict(name=str(i), peak_needed_bytes=(9000 if i == 20 else 10) * MIB) for i in range(30)]
        job = dump(needed=[9000 * MIB], steps=steps)
        self.assertRegex(self.words(job), r" 8 10.0 MiB - - 20 8.8 GiB - - and 20 more ")
        self.assertIn("Step 20 - 8.8 GiB", self.words(job, dump(job_id=2), command=("compare",)))

    def test_nodes_are_never_added_up(self):
        nodes = [job_of({"solver": [size, size], **more}, host=host, node_count=3)
                 for host, size, more in [("a", 300, {"python3 plot.py": [0, 90]}), ("b", 500, {}),
                                          ("c", 200, {})]]
        words = self.words(*nodes)
        self.assertIn("Held by solver 500.0 MiB Limit", words)
        self.assertIn("solver 1 500.0 MiB b 3 python3 plot.py 1 90.0 MiB a 1", words)
        [merged] = self.jobmem_json("show", "--json", "--from", "-", input=lines(*nodes))
        self.assertEqual([program["peak_bytes"] for program in merged["programs"]], [500 * MIB])
        self.assertEqual([len(node["programs"]) for node in merged["nodes"]], [1, 2, 1])


class Compare(ReportCase):
    def compare(self, a, b):
        paths = [save(self.dir / f"{job_id}.json", {**job, "job_id": job_id})
                 for job_id, job in (("1", a), ("2", b))]
        [answer] = self.jobmem_json("compare", "--json", *paths)
        return answer["differing_program"], flowing(self.jobmem("compare", *paths).stdout)

    def test_it_names_the_program_that_grew(self):
        label, words = self.compare(pipeline(), pipeline(sort=600))
        self.assertEqual(label, "samtools sort")
        self.assertIn("difference is samtools sort: 600.0 MiB against 200.0 MiB.", words)
        self.assertIn("Program samtools sort 200.0 MiB 600.0 MiB +400.0 MiB", words)

    def test_a_pool_that_grew_gives_its_counts(self):
        _, words = self.compare(*(job_of({"pool": [80 * n]}, counts={"pool": n}) for n in (8, 4)))
        self.assertIn("640.0 MiB in 8 processes against 320.0 MiB in 4.", words)

    def test_a_program_has_one_pattern_in_both_plots(self):
        _, words = self.compare(job_of({"a": [100, 100, 0], "b": [0, 100, 100]}),
                                job_of({"new": [400, 400, 400], "a": [0, 100, 0], "b": [0, 0, 100]}))
        self.assertRegex(words, "█ a ▞ b .* ≡ new █ a ▞ b ")

    def test_it_names_none_without_evidence(self):
        both = job_of({"a": [300], "b": [300]})
        unexplained = job_of({"a": [10], "b": [300]}, at_peak_unattributed_bytes=290 * MIB,
                             peak_needed_bytes=601 * MIB)
        for why, smaller, larger in [
                ("timing", job_of({"a": [300, 0], "b": [0, 300]}), both),
                ("all grew", job_of({"a": [100], "b": [100]}), both),
                ("old dump", dump(needed=[100 * MIB]), job_of({"a": [600]})),
                ("unattributed", unexplained, job_of({"a": [500], "b": [300]}, tmpfs=[200])),
                ("cut list", job_of({"b": [300]}, program_count=40), both),
                ("alike", pipeline(), pipeline(sort=210))]:
            with self.subTest(why):
                label, words = self.compare(smaller, larger)
                self.assertIsNone(label)
                self.assertNotIn("made the difference", words)


class Csv(ReportCase):
    def test_the_programs_are_more_columns_that_add_up(self):
        plain, wide = (list(csv.reader(io.StringIO(self.report(pipeline(), command=command))))
                       for command in (("dump", "--csv"), ("dump", "--csv", "--programs")))
        count = len(plain[0])
        self.assertEqual([row[:count] for row in wide], plain)
        self.assertEqual(wide[0][count:], ["program:bwa mem", "program:samtools sort", "program:bwa index",
                                           "program:bash", "other_programs_bytes", "remainder_bytes"])
        self.assertEqual([int(row[count + 1]) // MIB for row in wide[1:]], [0, 0, 20, 100, 200, 50])
        for row in wide[1:]:
            self.assertEqual(sum(map(int, row[count:])), int(row[1]))

    def test_what_it_cannot_give_is_an_error(self):
        self.assertIn("no curves of programs", self.jobmem(
            "dump", "--csv", "--programs", "--from", "-", input=lines(dump()), status=1).stderr)
        self.assertIn("--csv", self.jobmem("dump", "--programs", 1, status=2).stderr)


class Labels(ReportCase):
    def test_they_stay_text_in_every_output(self):
        job = job_of({HOSTILE: [300, 0], "作业" * 10: [0, 200], '@x;=2,"; "+3': [100, 100], "%s%n": [90, 90]})
        for text in self.report(job), self.report(job, {**job, "job_id": "2"}, command=("compare",)):
            self.assertNotRegex(text, "[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")
            self.assertIn("作业作业", text)
            for line in text.splitlines():
                self.assertLessEqual(sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line), 80)
        page = self.report(job, command=("show", "--html"))
        self.assertNotIn("<script", page)
        self.assertIn("&#60;script", page)
        self.assertRegex(page, '<text class="name"[^>]*>%s%n</text>')
        table = self.report(job, command=("dump", "--csv", "--programs"))
        self.assertIn("program:%s%n", next(csv.reader(io.StringIO(table))))
        for delimiter in ",;":
            for cell in next(csv.reader(io.StringIO(table), delimiter=delimiter)):
                self.assertNotRegex(cell, r'^[ "]*[=+@-]')
