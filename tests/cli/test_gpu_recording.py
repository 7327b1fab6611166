"""What the daemon records of GPUs, on AMD's files and a fake NVIDIA library."""

import json
import os
import signal
from pathlib import Path

from tests.cli.gpu_drivers import Amd, Nvidia
from tests.cli.harness import BUILD, Case
from tests.cli.tree import GIB, MIB
from tests.waiting import wait_for

CARD = "gpu GPU-a 81920 NVIDIA A100"


class GpuCase(Case):
    def gpus(self, job_id, *held, field="held_bytes"):
        """Waits until the job's devices have these values, and returns the devices."""
        return self.record(job_id, lambda job: tuple(g[field] for g in job.get("gpus", ())) == held)["gpus"]

    def curve(self, job_id):
        """The values of the job's only GPU series."""
        dump, = self.jobmem_json("dump", job_id)
        series, = (each for each in dump["series"] if each["kind"] == "gpu")
        self.assertEqual(series["key"], dump["gpus"][0]["uuid"])
        return [point["bytes"] for point in series["points"]]

    def source(self, state):
        def ready():
            source, = self.status()["gpu_sources"]
            return source if source["state"] == state else None
        return wait_for(ready, f"the state {state}", timeout=30)

    def findings(self):
        lines = self.checkup("gpus")
        return [(line["grade"], line["message"]) for line in lines]

    def helpers(self):
        mark = f"--gpu-helper\0--sysroot\0{self.tree.root}\0"
        return [path.name for path in Path("/proc").glob("[0-9]*") if mark in self.read(path / "cmdline")]

    @staticmethod
    def read(path):
        try:
            return path.read_text(errors="replace")
        except OSError:
            return ""


class NoGpu(GpuCase):
    def test_a_node_with_none_has_no_helper_and_no_word_of_them(self):
        self.tree.slurm_job(1)
        self.start()
        self.ticks()
        replies = [self.record(1), self.ask("node"), self.status()]
        self.assertNotIn('"gpu', json.dumps(replies))
        self.assertEqual((self.helpers(), self.findings()), ([], []))


class AmdFiles(GpuCase):
    def setUp(self):
        super().setUp()
        self.amd = Amd(self.tree.root)
        self.card = self.amd.card(unique_id=0xfedc_ba98_7654_3210, used=30 * GIB)

    def test_two_jobs_that_share_a_card_each_get_their_own_peak(self):
        self.amd.card(product="")
        first, second, idle = (self.tree.slurm_job(n, uid=1000 + n) for n in (1, 2, 3))
        worker = first.task.spawn(command="loader")
        self.amd.hold(first.pid, self.card, 8 * GIB)
        self.amd.hold(worker, self.card, GIB)
        self.amd.hold(second.pid, self.card, 20 * GIB)
        self.amd.hold(idle.pid, self.card, 0)
        self.amd.hold(self.tree.process(command="desktop"), self.card, 2 * GIB)
        self.start()
        self.gpus(1, 9 * GIB)
        self.gpus(2, 20 * GIB)
        self.assertEqual(self.ask("node")["node"]["gpus"], [
            dict(uuid="GPU-fedcba9876543210", name="Instinct MI210", total_bytes=64 * GIB,
                 used_bytes=30 * GIB, held_bytes=29 * GIB, job_count=2),
            dict(uuid="0000:c2:00.0", name="aldebaran", total_bytes=64 * GIB, used_bytes=GIB,
                 held_bytes=0, job_count=0)])
        self.assertEqual(self.findings(), [("ok", "Memory is read on 2 AMD GPUs.")])

        self.amd.exit(first.pid)
        self.gpus(1, GIB)
        self.amd.exit(worker)
        gpu, = self.gpus(1, 0)
        self.assertEqual((gpu["peak_held_bytes"], gpu["last_used_bytes"]), (9 * GIB, 30 * GIB))
        self.assertEqual(gpu["programs"], [dict(label="solver", peak_held_bytes=8 * GIB),
                                           dict(label="loader", peak_held_bytes=GIB)])
        self.assertEqual(self.curve(1), [9 * GIB, GIB, 0])
        self.assertEqual(self.record(2)["gpus"][0]["peak_held_bytes"], 20 * GIB)
        self.assertEqual(self.record(2)["peak_needed_bytes"], 100 * MIB)
        self.assertNotIn("gpus", self.record(3))

    def write_pids_quietly(self, cgroup):
        """The kernel sends no event for a fork or an exit, and nor does a write by another name."""
        other_name = self.dir / "cgroup.procs"
        os.link(cgroup.dir / "cgroup.procs", other_name)
        with open(other_name, "r+") as file:
            file.write("".join(f"{pid}\n" for pid in cgroup.pids))
        other_name.unlink()

    def test_a_pid_that_is_used_again_does_not_count_for_the_job_that_had_it(self):
        old, new = (self.tree.slurm_job(n, uid=1000 + n).task for n in (1, 2))
        for task in (old, new) * 3:
            task.spawn()
        self.start()
        self.source("ok")
        # One round alone could by chance meet the routine listing of every tenth tick.
        for i in 1, 2, 3:
            old.pids[i], new.pids[i] = new.pids[i], old.pids[i]
            self.write_pids_quietly(old)
            self.write_pids_quietly(new)
            self.amd.hold(new.pids[i], self.card, GIB)
            self.gpus(2, i * GIB)
        self.assertNotIn("gpus", self.record(1))

    def test_a_restart_keeps_the_peak_and_leaves_a_gap(self):
        job = self.tree.slurm_job(1)
        self.amd.hold(job.pid, self.card, 8 * GIB)
        self.start()
        self.gpus(1, 8 * GIB)
        self.stop()
        self.amd.hold(job.pid, self.card, 2 * GIB)
        self.start()
        gpu, = self.gpus(1, 2 * GIB)
        self.assertEqual(gpu["peak_held_bytes"], 8 * GIB)
        self.assertGreater(gpu["unobserved_ms"], 0)
        job.remove()
        self.record(1, state="ended")
        self.stop()
        self.start()
        self.assertEqual(self.curve(1), [8 * GIB, None, 2 * GIB])
        self.assertEqual(self.record(1)["gpus"][0]["programs"], gpu["programs"])

    def test_partitions_an_undescribed_card_and_a_figure_that_wrapped(self):
        parts = [self.amd.card(unique_id=7, total=24 * GIB, card_total=192 * GIB) for _ in "ab"]
        job = self.tree.slurm_job(1)
        for gpu_id, size in (self.card, 2**64 - 4096), (parts[0], GIB), (parts[1], 2 * GIB), (9, MIB):
            self.amd.hold(job.pid, gpu_id, size)
        self.start()
        gpus = self.gpus(1, None, GIB, 2 * GIB, MIB, field="peak_held_bytes")
        self.assertEqual([(g["uuid"], g["total_bytes"], g["peak_used_bytes"]) for g in gpus[1:]], [
            ("GPU-0000000000000007", 24 * GIB, None),
            (f"GPU-0000000000000007-{parts[1]}", 24 * GIB, None), ("kfd-9", None, None)])

    def test_the_hosts_pids_are_not_taken_for_a_containers(self):
        namespace = self.tree.root / "proc/self/ns/pid"
        namespace.parent.mkdir(parents=True)
        namespace.symlink_to("pid:[4026532999]")
        self.amd.hold(self.tree.slurm_job(1).pid, self.card, GIB)
        self.start()
        self.assertIn("container", self.source("failing")["error"])
        self.assertNotIn("gpus", self.record(1, lambda job: job.get("gpu_unobserved_ms")))
        namespace.with_name("new").symlink_to("pid:[4026531836]")
        namespace.with_name("new").replace(namespace)
        self.gpus(1, GIB)

    def test_the_setting_turns_it_off(self):
        self.amd.hold(self.tree.slurm_job(1).pid, self.card, GIB)
        self.start("gpus = no\n")
        self.ticks()
        self.assertEqual((self.helpers(), "gpus" in self.record(1)), ([], False))
        self.config.write_text(self.config.read_text().replace("gpus = no", ""))
        self.daemon.send_signal(signal.SIGHUP)
        self.gpus(1, GIB)
        self.config.write_text(self.config.read_text() + "gpus = no\n")
        self.daemon.send_signal(signal.SIGHUP)
        self.gpus(1, None)
        wait_for(lambda: not self.helpers(), "the helper to go")

    def test_a_job_on_more_devices_than_a_record_lists_is_not_taken_for_whole(self):
        job = self.tree.slurm_job(1)
        for gpu_id in [self.card] + [self.amd.card() for _ in range(16)]:
            self.amd.hold(job.pid, gpu_id, GIB)
        self.start()
        self.assertEqual(len(self.record(1, lambda job: job.get("gpu_unobserved_ms"))["gpus"]), 16)
        self.assertEqual([gpu["held_bytes"] for gpu in self.ask("node")["node"]["gpus"]], [GIB] * 17)


class NvidiaLibrary(GpuCase):
    def setUp(self):
        super().setUp()
        self.nvidia = Nvidia(self.dir, BUILD)
        self.addCleanup(self.nvidia.set)
        (self.tree.root / "proc/driver/nvidia").mkdir(parents=True)

    def start(self, config=None):
        super().start(config, env=self.environment(**self.nvidia.variables))

    def test_two_jobs_share_a_card_and_the_driver_is_held_only_while_they_run(self):
        self.nvidia.set(CARD)
        self.start()
        self.source("idle")
        self.assertEqual((self.helpers(), self.findings()[0][0]), ([], "note"))

        first, second = self.tree.slurm_job(1), self.tree.slurm_job(2, uid=1002)
        crowd = [f"compute {pid} 1" for pid in range(50000, 50100)]
        self.nvidia.set(CARD, *crowd, f"compute {first.pid} 3072", f"graphics {first.pid} 3072",
                        f"mps {second.pid} 10240")
        gpu, = self.gpus(1, 3 * GIB)
        self.assertEqual((gpu["uuid"], gpu["name"], gpu["total_bytes"], gpu["peak_used_bytes"]),
                         ("GPU-a", "NVIDIA A100", 80 * GIB, 13 * GIB + 600 * MIB))
        self.gpus(2, 10 * GIB, field="peak_held_bytes")
        self.assertTrue(self.nvidia.is_held())

        first.remove()
        second.remove()
        wait_for(lambda: not self.nvidia.is_held() and not self.helpers(), "the driver's release")
        self.source("idle")
        card, = self.ask("node")["node"]["gpus"]
        self.assertEqual((card["used_bytes"], card["held_bytes"]), (None, 0))

    def test_mig_instances_are_devices(self):
        first, second = self.tree.slurm_job(1), self.tree.slurm_job(2)
        self.nvidia.set(CARD, "mig 0 MIG-x 10240", f"compute {first.pid} 1024",
                        "mig 3 MIG-y 40960", f"compute {second.pid} 2048",
                        "gpu GPU-b 16384 Tesla", "fail mig_mode 3", f"compute {second.pid} 512")
        self.start()
        self.assertEqual(self.gpus(1, GIB)[0]["total_bytes"], 10 * GIB)
        self.assertEqual([g["uuid"] for g in self.gpus(2, 2 * GIB, 512 * MIB)], ["MIG-y", "GPU-b"])
        self.assertEqual(self.source("ok")["device_count"], 3)

    def test_figures_that_are_not_available_are_unknown(self):
        job = self.tree.slurm_job(1)
        self.nvidia.set(CARD, f"compute {job.pid} -1", "gpu GPU-b 0 GB10", "fail mps 3",
                        f"compute {job.pid} 512")
        self.start()
        self.assertIsNone(self.gpus(1, None, 512 * MIB)[1]["total_bytes"])
        self.assertIsNone(self.ask("node")["node"]["gpus"][0]["held_bytes"])
        self.nvidia.set(CARD)
        self.assertIsNone(self.gpus(1, 0, 0)[0]["peak_held_bytes"])

    def test_a_lost_card_costs_a_gap_on_that_card_alone(self):
        first, second = self.tree.slurm_job(1), self.tree.slurm_job(2)
        other = "gpu GPU-b 81920 NVIDIA A100"
        self.nvidia.set(CARD, f"compute {first.pid} 1024", other)
        self.start()
        self.gpus(1, GIB)
        self.nvidia.set(CARD, "fail device 15", other, f"compute {second.pid} 2048")
        self.gpus(1, None)
        self.gpus(2, 2 * GIB)
        self.assertEqual(self.findings(), [("warning", "Not all NVIDIA GPUs can be read: cannot "
                                            "open GPU 0: the GPU is lost (NVML error 15).")])
        self.assertEqual((self.curve(1), self.curve(2)), ([GIB, None], [2 * GIB]))
        self.assertEqual(len(self.ask("node")["node"]["gpus"]), 2)

    def test_a_library_that_does_not_match_is_named_and_tried_again(self):
        job = self.tree.slurm_job(1)
        self.nvidia.set("fail init 18")
        self.start()
        self.assertIn("does not match the loaded driver", self.source("failing")["error"])
        self.assertNotIn("gpus", self.record(1, lambda job: job.get("gpu_unobserved_ms")))
        self.nvidia.set(CARD, f"compute {job.pid} 1024")
        self.gpus(1, GIB)
        self.assertEqual(self.log.read_text().count("GPUs cannot all be read"), 1)

    def test_a_fault_that_comes_and_goes_does_not_fill_the_log(self):
        job = self.tree.slurm_job(1)
        self.start()
        for _ in range(3):
            self.nvidia.set(CARD, "fail compute 999")
            self.source("failing")
            self.nvidia.set(CARD, f"compute {job.pid} 1024")
            self.source("ok")
        self.stop()
        log = self.log.read_text()
        self.assertEqual((log.count("cannot all be read"), log.count("read again")), (1, 1))

    def test_a_call_that_hangs_as_the_last_job_ends_is_found_on_the_idle_node(self):
        job = self.tree.slurm_job(1)
        self.nvidia.set(CARD, f"compute {job.pid} 1024")
        self.start()
        self.gpus(1, GIB)
        self.nvidia.set("hang compute", CARD)
        self.ticks(3)
        job.remove()
        self.source("hung")
        self.nvidia.set(CARD)
        wait_for(lambda: not self.nvidia.is_held(), "the driver's release")

    def test_a_hung_call_costs_a_gap_and_nothing_else(self):
        job = self.tree.slurm_job(1)
        self.nvidia.set(CARD, f"compute {job.pid} 1024")
        self.start()
        self.gpus(1, GIB)
        helpers = self.helpers()
        self.nvidia.set("hang compute", CARD, f"compute {job.pid} 1024")
        self.assertEqual(self.source("hung")["timeout_count"], 1)
        job.set(anon=200 * MIB)
        self.record(1, needed_bytes=200 * MIB)
        (grade, message), = self.findings()
        self.assertEqual((grade, message[:21]), ("warning", "NVIDIA's driver hangs"))
        self.assertEqual((self.helpers(), len(helpers)), (helpers, 1))
        self.nvidia.set(CARD, f"compute {job.pid} 2048")
        self.assertGreaterEqual(self.gpus(1, 2 * GIB)[0]["unobserved_ms"], 2000)
        self.assertEqual(self.curve(1), [GIB, None, 2 * GIB])
