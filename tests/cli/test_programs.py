"""A job's programs, from its processes through the reader and the store to a dump."""

import json
import sys

from tests.cli.exits import ExitRecords
from tests.cli.harness import BUILD
from tests.cli.hooks import OWNER, HookCase
from tests.cli.tree import MIB
from tests.waiting import wait_for

REMAINDER = [f"at_peak_{part}_bytes" for part in ("other_programs", "tmpfs", "kernel", "unattributed")]


def peaks_mib(record):
    return {program["label"]: round((program["peak_bytes"] or 0) / MIB) for program in record["programs"]}


def value_at(series, time_ms):
    return [0, *(point["bytes"] for point in series["points"] if point["time_ms"] <= time_ms)][-1]


def last_mib(dump):
    return {series["key"]: round(series["points"][-1]["bytes"] / MIB) for series in dump["series"]}


class ProgramsCase(HookCase):
    def assert_adds_up(self, dump):
        shares = [program["at_peak_bytes"] or 0 for program in dump["programs"]]
        self.assertEqual(sum(shares) + sum(dump[part] for part in REMAINDER), dump["peak_needed_bytes"])
        times = {point["time_ms"] for point in dump["curve"]}
        for series in dump["series"]:
            self.assertLessEqual({point["time_ms"] for point in series["points"]}, times)
        for point in dump["curve"]:
            self.assertLessEqual(sum(value_at(series, point["time_ms"]) for series in dump["series"]),
                                 point["needed_bytes"])

    def pipeline(self):
        job = self.tree.slurm_job(7, uid=OWNER, anon=MIB, limit=900 * MIB)
        job.bwa = job.task.spawn(uid=OWNER, parent=job.pid, command="bwa", anon=200 * MIB,
                                 cmdline="bwa\0mem\0--token\0hunter2")
        job.sort = job.task.spawn(uid=OWNER, parent=job.pid, command="python3", anon=50 * MIB,
                                  cmdline="/usr/bin/python3\0-u\0/home/u/sort.py\0hunter2")
        return job.set(anon=251 * MIB)


class Labels(ProgramsCase):
    def test_programs_outlast_a_restart_and_reach_every_kind_of_dump(self):
        job = self.pipeline()
        self.start()
        self.record(7, lambda record: peaks_mib(record) == {"bwa mem": 200, "python3 sort.py": 50, "solver": 1})
        self.ticks(3)
        self.stop()
        job.task.exit(job.bwa)
        job.set(anon=51 * MIB)
        self.start()
        wait_for(lambda: [last_mib(self.jobmem_json("dump", 7)[0]).get(label)
                          for label in ("bwa mem", "python3 sort.py")] == [0, 50], "the curves to go on")

        self.epilog(7)
        [path] = self.dumps.glob("*/7/*.json")
        written = json.loads(path.read_text())
        self.assertEqual(written["programs"][0], dict(
            label="bwa mem", process_count=1, peak_bytes=200 * MIB, at_peak_bytes=200 * MIB, needed_bytes=0,
            peak_max_bytes=None, peak_process_bytes=None))
        [thinned] = self.jobmem_json("dump", 7, "--points", 2)
        [read_back] = self.jobmem_json("dump", "--from", path, 7)
        for dump in written, thinned, read_back:
            self.assert_adds_up(dump)
            self.assertNotIn("hunter2", json.dumps(dump))
        self.assertEqual(read_back["series"], written["series"])
        self.assertEqual(last_mib(thinned)["bwa mem"], 0)
        self.assertNotIn("series", self.jobmem_json("show", "--json", 7)[0])

    def test_a_site_can_turn_labels_down_to_commands(self):
        self.pipeline()
        self.start("program_labels = command\n")
        record = self.record(7, lambda record: record["programs"], name="solver")
        self.assertEqual(peaks_mib(record), {"bwa": 200, "python3": 50, "solver": 1})
        self.ticks(5)
        self.assertEqual(peaks_mib(self.record(7)), peaks_mib(record))

    def test_what_a_job_calls_its_programs_stays_text(self):
        job = self.pipeline()
        job.task.spawn(uid=OWNER, parent=job.pid, command="\x1b[2Jx", anon=20 * MIB)
        job.task.spawn(uid=OWNER, parent=job.pid, command="perl", anon=10 * MIB,
                       cmdline="perl\0\u202e" + "\u00e9" * 200 + ".pl")
        job.set(anon=281 * MIB)
        self.start()
        record = self.record(7, lambda record: len(record["programs"]) == 5)
        self.assertEqual(peaks_mib(record)["?[2Jx"], 20)
        self.assertRegex(record["programs"][3]["label"], "^perl \\?\u00e9{20,40}$")

    def test_run_labels_a_script_unless_the_site_says_not_to(self):
        script, path = self.dir / "hold.py", self.dir / "run.json"
        script.write_text("import time; held = b'x' * (40 << 20); time.sleep(0.8)")
        for setting, label in ("full", r"^python[\d.]* hold\.py$"), ("command", r"^python[\d.]*$"):
            self.config.write_text(f"program_labels = {setting}\n")
            self.jobmem("run", "-q", "-o", path, "--", sys.executable, script, "hunter2")
            self.assertRegex(json.loads(path.read_text())["programs"][0]["label"], label)

    def test_a_dump_of_several_nodes_has_the_programs_and_curves_of_the_worst(self):
        self.pipeline()
        self.start()
        self.record(7, lambda record: "bwa mem" in peaks_mib(record))
        self.ticks(3)
        self.epilog(7)
        [path] = self.dumps.glob("*/7/*.json")
        path.write_text(json.dumps({**json.loads(path.read_text()), "node_count": 2}))
        other = json.loads(path.read_text().replace("wn-16", "wn-17").replace("bwa mem", "bwa index"))
        for field in "peak_needed_bytes", "peak_needed_max_bytes", "at_peak_unattributed_bytes":
            other[field] += 9 * MIB
        path.with_name("other.json").write_text(json.dumps(other))
        for choice, label in ([], "bwa index"), (["--host", "wn-16"], "bwa mem"):
            [dump] = self.jobmem_json("dump", "--from", self.dumps, *choice, 7)
            self.assertEqual((dump["programs"][0]["label"], dump["series"][0]["key"]), (label, label))
            self.assert_adds_up(dump)

    def test_run_tells_the_stages_of_a_real_pipeline_apart(self):
        memload, path = BUILD / "memload", self.dir / "run.json"
        self.jobmem("run", "-q", "-o", path, "--", "sh", "-c",
                    f"{memload} name left anon 30 sleep 1200 | {memload} name right anon 60 fork 3 sleep 1200")
        dump = json.loads(path.read_text())
        self.assertAlmostEqual(peaks_mib(dump)["left"], 30, delta=3)
        self.assertAlmostEqual(peaks_mib(dump)["right"], 60, delta=6)
        self.assertLessEqual({"left", "right"}, last_mib(dump).keys())
        self.assert_adds_up(dump)


class ShortProcesses(ProgramsCase):
    def test_exit_records_name_what_no_sample_saw_and_the_list_stays_short(self):
        job = self.pipeline()
        exits = ExitRecords(self)
        self.start()
        exits.accept()
        self.record(7, lambda record: "bwa mem" in peaks_mib(record))
        for number in range(1000):
            exits.send(50000 + number, job.pid, f"tool{number}", OWNER, faults=10)
        # This one ends below a subshell that no listing had either.
        exits.send(60001, 60000, "brief", OWNER, peak=120 * MIB, faults=120 * MIB // 4096)
        exits.send(60000, job.pid, "sh", OWNER)
        record = self.record(7, lambda record: "brief" in peaks_mib(record))
        self.assertEqual(list(peaks_mib(record).items())[:3],
                         [("bwa mem", 200), ("brief", 120), ("python3 sort.py", 50)])
        self.assertEqual(len(record["programs"]), 16)
        self.assertTrue(950 < record["program_count"] <= 1005, record["program_count"])
