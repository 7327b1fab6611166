"""What `jobmem run` records of GPUs, with a fake NVIDIA library."""

import json

from tests.cli.gpu_drivers import Nvidia
from tests.cli.harness import BUILD, Case, flowing
from tests.cli.tree import GIB, MIB

CARD = "gpu GPU-a 81920 NVIDIA A100"


class Run(Case):
    """The command describes itself to the fake library, through a pipe."""

    def run_script(self, script, *lines):
        nvidia = Nvidia(self.dir, BUILD)
        self.addCleanup(nvidia.set)
        nvidia.set(*lines)
        dump = self.dir / "dump.json"
        done = self.jobmem("run", "-o", dump, "--", "sh", "-c", script, env=nvidia.variables)
        self.report = flowing(done.stderr)
        return json.loads(dump.read_text())

    # Each pipe waits for a reading of its own. The library's start may take the first, and the
    # third is asked for only once the second has been recorded.
    SERVE = """node="{}"; for i in 1 2 3; do
        mkfifo $FAKE_NVML.new; mv $FAKE_NVML.new $FAKE_NVML; exec 3>$FAKE_NVML
        printf '%s' "$node" >$FAKE_NVML.new; mv $FAKE_NVML.new $FAKE_NVML
        printf '%s' "$node" >&3; exec 3>&-; done"""

    def test_the_commands_processes_count_and_the_helper_does_not(self):
        node = f"gpu GPU-z 100 Other\nfail device 4\n{CARD}\ncompute $$ 2048\ncompute 1 4096\n"
        record = self.run_script(self.SERVE.format(node))
        self.assertEqual([(g["uuid"], g["peak_held_bytes"]) for g in record["gpus"]], [("GPU-a", 2 * GIB)])
        self.assertIn("gpu", [series["kind"] for series in record["series"]])
        self.assertNotIn("jobmem", [process["command"] for process in record["processes"]])
        self.assertLess(record["peak_needed_bytes"], 100 * MIB)
        self.assertIn("GPU held up to 2.0 GiB of 80.0 GiB (3%) on NVIDIA A100", self.report)

    def test_a_hung_driver_does_not_hold_up_the_end(self):
        self.assertEqual(self.run_script("true", "hang init")["exit_code"], 0)

    def test_a_library_with_no_driver_is_no_gpu(self):
        record = self.run_script("sleep 0.4", "fail init 9")
        self.assertEqual([key for key in record if "gpu" in key], [])
