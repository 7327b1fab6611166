"""Workloads that fool one witness or another. Quick looks are off, so most of each goes unseen."""

from tests.node.guest import MIB, NodeCase, only_on, record, run, settings, submit, wait_for_slurm

load_tests = only_on("bookworm-v1", "trixie-v2")

WORKLOADS = {
    # name: (true need in MiB, limit in MiB, script)
    "spike": (200, 600, "memload anon 50 sleep 1000 spike 150 0 sleep 1000"),
    "last_moment": (170, 600, "memload anon 20 sleep 1000 anon 150"),
    "brief_child": (150, 600, "memload sleep 500; memload anon 150; memload sleep 500"),
    "under_cache": (200, 300, "memload anon 20 file $F 350 sleep 3000 spike 180 0 sleep 3000; rm $F"),
    "deleted_file": (30, 600, "memload anon 30 sleep 1000 file $F 150 file $F 0 sleep 1000; rm $F"),
    "mapped_file": (30, 600, "memload anon 30 file $F 150 sleep 500 map $F sleep 3000; rm $F"),
    "mapped_at_limit": (30, 150, "memload anon 30 file $F 200 map $F sleep 3000; rm $F"),
}


class Peaks(NodeCase):
    def test_memory_is_told_from_files(self):
        with settings("interval = 3s\nquick_interval = off"):
            ids = {name: submit(f"F=/var/tmp/{name}; {script}", f"--mem={limit}")
                   for name, (_, limit, script) in WORKLOADS.items()}
            wait_for_slurm()
        for name, (true_mib, _, _) in WORKLOADS.items():
            job = record(ids[name], state="ended")
            with self.subTest(name):
                self.assert_near(job["peak_needed_bytes"], true_mib, job)
                self.assertLessEqual(job["peak_needed_min_bytes"], (true_mib + 8) * MIB)
                self.assertGreaterEqual(job["peak_needed_max_bytes"], true_mib * MIB)

    def test_swapped_memory_is_needed_and_counts_once(self):
        run("fallocate -l 300M /swap && chmod 600 /swap && mkswap -q /swap && swapon /swap")
        self.addCleanup(run, "swapoff /swap; rm /swap")
        with settings("[match unit]\npath = ^system\\.slice/(swapper)\\.service$"):
            self.addCleanup(run, "systemctl stop swapper")
            run("systemd-run -q -u swapper --uid user1 -p MemoryLimit=64M -p MemoryMax=64M "
                "memload anon 150 sleep 600000")
            job = record("swapper", lambda job: job["needed_bytes"] > 145 * MIB)
        self.assert_near(job["peak_needed_bytes"], 150, job)
        self.assertGreater(job["swap_bytes"], 80 * MIB)
        self.assertGreaterEqual(job["peak_needed_max_bytes"], job["peak_needed_bytes"])
