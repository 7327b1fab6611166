"""`jobmem run` on real processes, and `jobmem limit`."""

import json
import os
import signal
import subprocess

from tests.cli.harness import BUILD, Case
from tests.cli.layouts import ad_text
from tests.cli.tree import GIB, MIB, Tree, write

MEMLOAD = BUILD / "memload"


class Run(Case):
    def measure(self, *command, status=0):
        self.summary = self.jobmem("run", "--output", self.dir / "dump", "--", *command, status=status).stderr
        line, = (self.dir / "dump").read_text().splitlines()
        return json.loads(line)

    def assert_peak(self, dump, mib):
        self.assertAlmostEqual(dump["peak_needed_bytes"] / MIB, mib, delta=max(mib / 10, 8))
        self.assertLessEqual(dump["peak_needed_min_bytes"], (mib + 8) * MIB)

    def test_a_short_command(self):
        dump = self.measure(MEMLOAD, "anon", 60)
        self.assert_peak(dump, 60)
        self.assertEqual((dump["scheduler"], dump["name"], dump["exit_code"]), ("run", "memload", 0))
        self.assertIn("memload", self.summary)
        self.assertIn("MiB", self.jobmem("show", "--from", self.dir / "dump").stdout)

    def test_a_command_too_short_to_see_has_no_peak_of_zero(self):
        for _ in range(10):
            self.assertNotEqual(self.measure("true")["peak_needed_bytes"], 0)

    def test_shared_pages_count_once_and_separate_ones_add_up(self):
        self.assert_peak(self.measure(MEMLOAD, "anon", 100, "fork", 8, "sleep", 500), 100)
        each = f"{MEMLOAD} anon 60 sleep 2000"
        self.assert_peak(self.measure("sh", "-c", f"{each} & {each}; wait"), 120)

    def test_a_child_that_comes_and_goes(self):
        dump = self.measure("sh", "-c", f"{MEMLOAD} anon 90; exit 3", status=3)
        self.assert_peak(dump, 90)
        self.assertEqual(dump["exit_code"], 3)

    def test_signals_are_passed_on(self):
        for script, status in ("trap 'exit 42' TERM; echo; while :; do sleep 0.05; done", 42), ("echo; exec sleep 600", 143):
            with subprocess.Popen([BUILD / "jobmem", "run", "-q", "sh", "-c", script], stdout=subprocess.PIPE) as runner:
                runner.stdout.readline()
                runner.send_signal(signal.SIGTERM)
                self.assertEqual(runner.wait(60), status)

    def test_a_command_that_was_told_to_stop_has_not_completed(self):
        for script, status, outcome in (("true", 0, "completed"), ("exit 3", 3, "failed"),
                                        ("kill -9 $$", 137, "interrupted"),
                                        ("trap 'exit 0' TERM; kill $PPID; while :; do sleep 0.05; done",
                                         0, "interrupted")):
            self.assertEqual(self.measure("sh", "-c", script, status=status)["outcome"], outcome, script)

    def test_a_runtime_is_known_with_its_heap(self):
        dump = self.measure("env", "JAVA_TOOL_OPTIONS=-Xmx1g", MEMLOAD, "name", "java", "anon", 30, "sleep", 1500)
        self.assertEqual((dump["runtime"], dump["runtime_heap_bytes"]), ("jvm", GIB))

    def test_a_failure_under_a_limit_on_address_space_names_it(self):
        dump = self.measure("sh", "-c", f"ulimit -v 200000; {MEMLOAD} anon 30 sleep 1500 anon 300", status=1)
        self.assertEqual((dump["outcome"], dump["end_cause"], dump["address_limit_bytes"]),
                         ("failed", "address_limit", 200000 << 10))

    def test_what_cannot_work_fails_before_anything_is_lost(self):
        old = self.dir / "old"
        old.write_text("kept")
        self.assertIn("No such file", self.jobmem("run", "-o", old, "--", "/no/such", status=127).stderr)
        self.assertEqual(old.read_text(), "kept")
        self.jobmem("run", "-o", self.dir / "no/dump", "--", "touch", self.dir / "ran", status=1)
        self.assertFalse((self.dir / "ran").exists())
        self.jobmem("run", status=2)


class Descriptors(Case):
    def shell(self, script, **options):
        return subprocess.run(["sh", "-c", f'exec "$0" {script}', BUILD / "jobmem"], cwd=self.dir, timeout=60,
                              env=self.environment(), encoding="utf-8", **options)

    def dumped_status(self):
        return json.loads((self.dir / "dump").read_text())["exit_code"]

    def test_the_dump_does_not_take_the_place_of_a_closed_descriptor(self):
        for closed in "2>&-", ">&- 2>&-", "<&- >&- 2>&-":
            self.assertEqual(self.shell(f"run -o dump sh -c 'exit 3' {closed}").returncode, 3)
            self.assertEqual(self.dumped_status(), 3)

    def test_the_daemon_works_and_stops_cleanly_without_them(self):
        for job_id, last in (1, 0), (2, 2):
            self.start(preexec_fn=lambda: os.closerange(0, last + 1))
            self.tree.slurm_job(job_id)
            self.record(job_id, name="solver")
            self.stop()

    def test_a_pipe_with_no_reader_costs_neither_the_dump_nor_the_status(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        # The command itself still dies of the signal, as it would on its own.
        for command, status in ("exit 3", 3), ("true", 0), ("echo", 128 + signal.SIGPIPE):
            done = self.shell(f"run -o dump sh -c '{command}'", stdout=writer, stderr=writer)
            self.assertEqual((done.returncode, self.dumped_status()), (status, status))

    def test_output_that_cannot_be_written_is_an_error(self):
        for script in ("show --help >/dev/full", "--help >/dev/full", "limit >/dev/full", "limit >&-",
                       "run -q -o /dev/full true"):
            done = self.shell(script, stderr=subprocess.PIPE)
            self.assertEqual(done.returncode, 1, script)
            self.assertIn("cannot write", done.stderr)


class Limit(Case):
    def limit(self, *options):
        return self.jobmem("limit", "--sysroot", self.tree.root, *options).stdout.strip()

    def test_the_tightest_limit_above_or_else_the_node(self):
        write(self.tree.root / "proc/self/cgroup", "0::/job/step/task\n")
        self.assertEqual(self.limit(), str(64 * GIB))
        self.tree.cgroup("job", limit=2 * GIB).child("step", limit=4 * GIB).child("task")
        self.assertEqual(self.limit(), str(2 * GIB))
        self.assertEqual(self.limit("--percent", 75, "--mib"), "1536")
        self.assertEqual(json.loads(self.limit("--json"))["source"], "cgroup")
        self.jobmem("limit", "--percent", 101, status=2)


class LimitInContainer(Case):
    """The container's root cgroup is the task's own, which has no limit."""

    SLURM = {"SLURM_JOB_ID": "7", "SLURM_JOB_NAME": "fit"}

    def setUp(self):
        super().setUp()
        self.container = Tree(self.dir / "container")
        write(self.container.root / "proc/self/cgroup", "0::/\n")

    def enter(self, namespace=4026532200):
        link = self.container.root / "proc/self/ns/cgroup"
        link.parent.mkdir()
        link.symlink_to(f"cgroup:[{namespace}]")

    def limit(self, **variables):
        done = self.jobmem("limit", "--json", "--sysroot", self.container.root, env=variables)
        answer = json.loads(done.stdout)
        return answer["bytes"], answer["source"], "the node's memory" in done.stderr

    def test_the_daemon_knows_the_limit_and_a_step_may_have_less(self):
        self.enter()
        self.start()
        self.tree.slurm_job(7, uid=os.getuid(), limit=300 * MIB)
        self.record(7, name="solver", limit_bytes=300 * MIB, uid=os.getuid())
        self.assertEqual(self.limit(**self.SLURM), (300 * MIB, "job", False))
        self.assertEqual(self.limit(**self.SLURM, SLURM_MEM_PER_NODE="100"), (100 * MIB, "job", False))

    def test_without_a_daemon_the_request_stands_in(self):
        write(self.container.mount / "memory.max", "max\n")
        self.assertEqual(self.limit(**self.SLURM, SLURM_MEM_PER_CPU="100", SLURM_CPUS_ON_NODE="2"),
                         (200 * MIB, "job", False))
        write(self.dir / "ad", ad_text({"ClusterId": 10, "ProcId": 0, "RequestMemory": 2048}))
        self.assertEqual(self.limit(_CONDOR_JOB_AD=str(self.dir / "ad")), (2 * GIB, "job", False))

    def test_the_nodes_memory_comes_with_a_warning(self):
        self.enter()
        self.assertEqual(self.limit(), (64 * GIB, "node", True))
        self.assertEqual(self.limit(**self.SLURM), (64 * GIB, "node", True))

    def test_on_the_host_a_request_that_nothing_enforces_is_no_limit(self):
        self.enter(namespace=4026531835)
        self.assertEqual(self.limit(**self.SLURM, SLURM_MEM_PER_NODE="100"), (64 * GIB, "node", False))
