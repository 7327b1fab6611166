"""What a job leaves in /dev/shm and tmpfs, as its user and the admin are told of it."""

import json

from tests.cli.dumps import dump, lines
from tests.cli.harness import Case, flowing
from tests.cli.tree import MIB, write
from tests.waiting import wait_for


class Live(Case):
    def set_shmem(self, mib):
        write(self.tree.root / "proc/meminfo", "MemTotal: 9000000 kB\nMemAvailable: 8000000 kB\n"
              f"SwapTotal: 0 kB\nSwapFree: 0 kB\nShmem: {mib << 10} kB\n")

    def run_job(self, job_id, shmem_mib):
        job = self.tree.slurm_job(job_id, shmem=shmem_mib * MIB)
        self.record(job_id, name="solver", left_behind_bytes=None)
        job.set(anon=0)
        job.task.exit(job.pid)
        return self.record(job_id, state="ended")

    def node(self, outside_mib):
        """The ids that `node` names, and the metric, once it has seen that much outside jobs."""
        node = wait_for(lambda: [node for node in self.jobmem_json("node", "--json")
                                 if node["outside_shmem_bytes"] == outside_mib * MIB])[0]
        [metric] = [line.split()[1] for line in self.jobmem("metrics").stdout.splitlines()
                    if line.startswith("jobmem_node_left_behind_bytes")]
        return [job["job_id"] for job in node["left_behind"]], int(metric) // MIB

    def test_the_job_is_named_for_as_long_as_its_files_can_be_there(self):
        self.set_shmem(150)
        self.start()
        self.assertEqual(self.run_job(7, 100)["left_behind_bytes"], 100 * MIB)
        self.assertEqual(self.run_job(8, 0)["left_behind_bytes"], 0)
        self.assertRegex(self.jobmem("metrics", "--jobs").stdout,
                         rf'job_left_behind_bytes{{.*job_id="7".*}} {100 * MIB}\n')
        self.stop()
        self.start()
        self.tree.slurm_job(9, shmem=40 * MIB)
        self.assertEqual(self.node(110), (["7"], 100))
        self.assertIn("Left      100.0 MiB by job 7 (solver)", self.jobmem("node").stdout)
        self.assertEqual([job["job_id"] for job in self.ask("jobs", all=True, left_behind=True)["jobs"]], ["7"])

        self.set_shmem(45)
        self.assertEqual(self.node(5), ([], 0))
        self.assertNotIn("Left", self.jobmem("node").stdout)


class LiveV1(Live):
    cgroup_version = 1


class Reports(Case):
    def show(self, *sizes, node_count=None):
        text = lines(*(dump(host=f"wn-{i}", node_count=node_count or len(sizes), left_behind_bytes=size)
                       for i, size in enumerate(sizes)))
        record = json.loads(self.jobmem("show", "--json", "--from", "-", input=text).stdout)
        return record["left_behind_bytes"], flowing(self.jobmem("show", "--from", "-", input=text).stdout)

    def test_the_user_is_told_what_to_do(self):
        self.assertRegex(self.show(100 * MIB)[1], "Left 100.0 MiB of shared memory .* Delete what the job")
        for size in None, 0, MIB:
            self.assertNotRegex(self.show(size)[1], "Left|Delete")

    def test_a_merged_dump_keeps_its_sum_however_often_it_is_read(self):
        text = lines(*(dump(host=f"wn-{i}", node_count=2, left_behind_bytes=100 * MIB) for i in range(2)))
        for _ in range(3):
            text = self.jobmem("dump", "--from", "-", input=text).stdout
            merged = json.loads(text)
            self.assertEqual([each["left_behind_bytes"] // MIB for each in (merged, *merged["nodes"])],
                             [200, 100, 100])

    def test_nodes_add_up_and_none_takes_every_node(self):
        size, words = self.show(100 * MIB, None, 300 * MIB)
        self.assertEqual(size, 400 * MIB)
        self.assertIn("on 2 nodes; the most on wn-2, 300.0 MiB", words)
        self.assertEqual([self.show(0, 0)[0], self.show(0, None)[0], self.show(0, 0, node_count=3)[0]],
                         [0, None, None])
