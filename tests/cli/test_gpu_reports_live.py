"""How the reports present GPUs that the daemon reads from AMD's files."""

from tests.cli.gpu_drivers import Amd, Nvidia
from tests.cli.harness import BUILD, flowing, metric_series
from tests.cli.hooks import HookCase
from tests.cli.tree import GIB, MIB
from tests.waiting import wait_for


class NoGpu(HookCase):
    def test_no_report_has_a_word_of_them(self):
        self.start()
        self.running_job(1)
        for command in ("node", "node --json", "top", "top --json", "jobs", "show 1", "metrics --jobs"):
            self.assertNotRegex(self.jobmem(*command.split()).stdout, "(?i)gpu")
        self.assertNotRegex(self.jobmem("run", "--", "true").stderr, "(?i)gpu")


class SharedCard(HookCase):
    def setUp(self):
        super().setUp()
        self.amd = Amd(self.tree.root)
        self.card = self.amd.card(unique_id=1, used=30 * GIB, product='Instinct "X\\')
        self.start()
        self.jobs = {job_id: self.running_job(job_id) for job_id in (1, 2, 3)}
        self.hold(1, 9 * GIB)
        self.hold(1, 8 * GIB)
        self.hold(2, 20 * GIB)

    def hold(self, job_id, size):
        self.amd.hold(self.jobs[job_id].pid, self.card, size)
        self.record(job_id, lambda job: "gpus" in job and job["gpus"][0]["held_bytes"] == size)

    def test_tables_and_reports_give_each_job_its_own(self):
        self.assertRegex(self.jobmem("node").stdout, r"Instinct .* 64.0 GiB +30.0 GiB +28.0 GiB +2 ")
        self.assertNotIn("Instinct", self.jobmem("node", "-P").stdout)
        self.assertRegex(self.jobmem("top", "--sort", "-gpu_held").stdout,
                         r"GPU_HELD +GPU_PEAK.*\n2 .* 20.0 GiB +20.0 GiB.*\n1 .* 8.0 GiB +9.0 GiB")
        self.assertNotIn("GPU", self.jobmem("top", "-P").stdout)
        self.assertNotIn("GPU", self.jobmem("show", 3).stdout)
        self.assertRegex(flowing(self.jobmem("show", 1).stdout),
                         r"held up to 9.0 GiB .* 8.0 GiB now On GPU solver up to 9.0 GiB .* █ held")

    def test_a_dump_tells_the_same_as_the_daemon(self):
        self.end(1, self.jobs[1])
        self.epilog(1)
        report = self.jobmem("show", 1).stdout
        self.assertIn("GPU memory on", report)
        self.assertEqual(self.jobmem("show", 1, "--from", self.dumps).stdout, report)

    def test_metrics_name_each_device_and_keep_an_ended_jobs_peak(self):
        series = metric_series(self.jobmem("metrics").stdout)
        labels = r'{uuid="GPU-0000000000000001",model="Instinct \"X\\"}'
        self.assertEqual({name: value for name, value in series.items() if "gpu" in name}, {
            f"jobmem_gpu_installed_bytes{labels}": 64 * GIB, f"jobmem_gpu_used_bytes{labels}": 30 * GIB,
            f"jobmem_gpu_held_bytes{labels}": 28 * GIB, f"jobmem_gpu_jobs{labels}": 2,
            'jobmem_gpu_source_up{vendor="amd"}': 1})
        self.assertEqual(series["jobmem_node_needed_bytes"], 300 * MIB)
        self.end(2, self.jobs[2])
        series = metric_series(self.jobmem("metrics", "--jobs").stdout)
        self.assertEqual(sorted((name.split("{")[0], value) for name, value in series.items()
                                if "job_gpu" in name and 'uuid="GPU-0000000000000001"' in name),
                         [("jobmem_job_gpu_held_bytes", 8 * GIB),
                          ("jobmem_job_gpu_peak_held_bytes", 9 * GIB),
                          ("jobmem_job_gpu_peak_held_bytes", 20 * GIB)])


class NvidiaCard(HookCase):
    def test_the_nodes_table_has_room_for_the_model(self):
        nvidia = Nvidia(self.dir, BUILD)
        nvidia.set("gpu GPU-5c1a7e0e-93b4-4d0a-8a11-0f6d2c9b7e10 81920 NVIDIA A100-SXM4-80GB")
        (self.tree.root / "proc/driver/nvidia").mkdir(parents=True)
        self.start(env=self.environment(**nvidia.variables))
        self.running_job(1)
        wait_for(lambda: self.ask("node")["node"].get("gpus"), "the card")
        self.assertRegex(self.jobmem("node").stdout, r"A100-SXM4-80GB +80.0 GiB .* GPU-5c1a7e0e\n")
