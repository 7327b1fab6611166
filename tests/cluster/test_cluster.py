"""A Slurm cluster of two nodes, with dump_dir on NFS that squashes root."""

import json
import os
import unittest
import uuid

from tests.cluster.nodes import HERE, NODE1, NODE2, NODES, Reader, dumped_on, submit, wait_for_jobs
from tests.node.guest import MIB, NodeCase, eventually

DUMPS = "/shared/jobmem"
BOTH = ["node1", "node2"]
OWNER, OWNER_AT_LOGIN = Reader(NODE1, "user1"), Reader(NODE1, "user1", login=True)
HELPDESK = Reader(NODE1, "helpdesk", login=True)


def setUpModule():
    for node in NODES:
        if not os.environ.get("KEEP"):
            node.power_off()
            unittest.addModuleCleanup(node.power_off)
        node.power_on()
    NODE1.run("cat >/export/ranks.py", input=(HERE / "ranks.py").read_text())
    wait_for_idle_nodes()


def node_states():
    return NODE1.run("sinfo -h -N -p normal -o %t").split()


def wait_for_idle_nodes():
    eventually(lambda: node_states() == ["idle", "idle"], "two idle nodes", timeout=600)


class Mpi(NodeCase):
    """Rank 0 runs on node1, beside the script, and rank 1 on node2."""

    @classmethod
    def setUpClass(cls):
        cls.name = uuid.uuid4().hex[:8]  # a cluster that was kept has earlier runs' jobs
        launchers = dict(srun="srun --mpi=pmix", mpirun="mpirun --bind-to none")
        options = f"-N2 -J {cls.name} -p wide"
        cls.killed = {name: submit(f"{launcher} python3 /shared/ranks.py 20 400",
                                   f"{options} --mem=200 -A physics --comment 'with {name}'")
                      for name, launcher in launchers.items()}
        wait_for_jobs(*cls.killed.values())
        cls.roomy = submit(f"{launchers['srun']} python3 /shared/ranks.py 30 120",
                           f"{options} --mem=1000 -A chem", "user2")
        wait_for_jobs(cls.roomy)

    def test_the_owner_learns_of_the_kill_from_the_other_node(self):
        for job_id in self.killed.values():
            self.assertEqual(dumped_on(job_id), BOTH)
            for reader in OWNER, OWNER_AT_LOGIN:
                self.assertRegex(reader.says(f"show {job_id}"),
                                 r"ran out of its own memory limit on node2 .* python3 \(pid \d+, .* was "
                                 r"killed in step 0.* 2 of 2 nodes reported, 1 with kills.* "
                                 r"Next time ask for --mem=300M")
            [job] = OWNER.answers(f"show {job_id}")
            self.assertEqual([(node["host"], node["verdict"]) for node in job["nodes"]],
                             [("node2", "oom_limit"), ("node1", "no_oom")])
            self.assertEqual(job["outcome"], "failed")

    def test_the_largest_rank_sizes_a_job_that_finished(self):
        self.assertEqual(NODE1.run(f"cat /tmp/slurm-{self.roomy}.out"), "met: node1 node2\n")
        [job] = Reader(NODE1, "user2").answers(f"show {self.roomy}")
        larger, smaller = job["nodes"]
        self.assertEqual((larger["host"], job["outcome"]), ("node2", "completed"))
        self.assert_near(larger["peak_needed_bytes"] - smaller["peak_needed_bytes"], 120 - 30)
        self.assertGreater(job["suggested_request_bytes"], larger["peak_needed_bytes"])

    def test_slurms_labels_are_on_every_node(self):
        for name, job_id in self.killed.items():
            [job] = OWNER.answers(f"show {job_id}")
            self.assertEqual([(node["account"], node["partition"], node["comment"]) for node in job["nodes"]],
                             [("physics", "wide", f"with {name}")] * 2)

    def test_a_job_counts_once_and_a_kill_where_it_happened(self):
        def report(reader, key):
            return {group["key"]: (group["job_count"], group["oom_job_count"])
                    for group in reader.answers(f"report --by {key} --name {self.name}")}
        self.assertEqual(len(HELPDESK.answers(f"jobs --name {self.name}")), 3)
        self.assertEqual(report(HELPDESK, "user"), dict(user1=(2, 2), user2=(1, 0)))
        self.assertEqual(report(HELPDESK, "account"), dict(physics=(2, 2), chem=(1, 0)))
        self.assertEqual(report(HELPDESK, "host"), dict(node1=(3, 0), node2=(3, 2)))
        self.assertEqual(report(OWNER, "user"), dict(user1=(2, 2)))

    def test_another_user_sees_nothing_and_root_is_told_that_it_is_squashed(self):
        job_id = self.killed["srun"]
        stranger = Reader(NODE2, "user2").attempt(f"show {job_id}")
        self.assertEqual((stranger.returncode, stranger.stdout), (3, ""))
        self.assertIn("Permission denied", NODE2.attempt(f"ls {DUMPS}/1001").stderr)
        for command in f"show {job_id}", "jobs", "report --by host":
            self.assertIn("squashes root", Reader(NODE2, None, login=True).attempt(command).stderr)

    def test_a_squashed_root_can_make_the_index(self):
        before = HELPDESK.answers(f"jobs --name {self.name}")
        NODE2.run("jobmem index")
        self.assertEqual(NODE1.run("stat -c %U /export/jobmem/100[12]/.index").split(), ["user1", "user2"])
        self.assertEqual(HELPDESK.answers(f"jobs --name {self.name}"), before)

    def test_doctor_is_content(self):
        for node in NODES:
            self.assertEqual(Reader(node, None).findings(), {})


class ServerAway(NodeCase):
    def end_a_job(self):
        job_id = submit("srun memload anon 30 sleep 3000", "-N2 --mem=200")
        wait_for_jobs(job_id)
        self.assertEqual(node_states(), ["idle", "idle"])
        return job_id

    def assert_arrives(self, job_id):
        for node in NODES:
            node.run("systemctl start jobmem-catch-up")
            self.assertEqual(Reader(node, None).findings(), {})
        self.assertEqual(dumped_on(job_id), BOTH)
        self.assertRegex(OWNER_AT_LOGIN.says(f"show {job_id}"), "2 of 2 nodes reported.* exit status 0")

    def test_the_server_stops_and_comes_back(self):
        self.addCleanup(NODE1.run, "systemctl start nfs-server")
        NODE1.run("systemctl stop nfs-server")
        job_id = self.end_a_job()
        self.assertEqual(dumped_on(job_id), [])
        self.assertRegex(NODE2.run("journalctl -o cat -t jobmem-epilog"), f"gave up .* job {job_id} in {DUMPS}")
        self.assertIn(f"{DUMPS} does not answer", str(Reader(NODE2, None).findings()["dump_dir"]))
        for command in f"show {job_id}", "jobs", "report --by user":
            said = NODE2.attempt(f"JOBMEM_SOCKET=/nonexistent timeout 30 jobmem {command}", "user1")
            self.assertEqual(said.stdout, "")
            self.assertIn(DUMPS, said.stderr)

        NODE1.run("systemctl start nfs-server")
        self.assert_arrives(job_id)

    def test_a_node_has_the_share_unmounted_for_a_while(self):
        self.addCleanup(NODE2.run, "mountpoint -q /shared || mount /shared")
        NODE2.run("umount -l /shared")
        job_id = self.end_a_job()
        self.assertEqual((dumped_on(job_id), NODE2.run("ls -A /shared")), (["node1"], ""))
        self.assertEqual(set(Reader(NODE2, None).findings()), {"dump_dir", "delivery"})

        NODE2.run("mount /shared")
        self.assert_arrives(job_id)


class PowerCut(NodeCase):
    def snapshot_nodes(self, job_id):
        shown = map(json.loads, OWNER_AT_LOGIN.attempt(f"show --json {job_id}").stdout.splitlines())
        return [node["host"] for job in shown for node in job.get("nodes", [job]) if node["snapshot_ms"]]

    def assert_last_minutes_are_told(self, job_id, *phrases):
        text = OWNER_AT_LOGIN.says(f"show {job_id}")
        for phrase in *phrases, "Keep asking for --mem=500M":
            self.assertIn(phrase, text)
        self.assertNotRegex(text, "exit status 0|signal 1\\b|Running|is still running")
        [job] = OWNER_AT_LOGIN.answers(f"show {job_id}")
        self.assertEqual((job["host"], job["suggested_request_bytes"]), ("node2", 500 * MIB))
        self.assert_near(job["peak_needed_bytes"], 90)
        return job

    def test_a_stateless_node_loses_power_under_two_jobs(self):
        lone = submit("memload anon 90 sleep 3000000", "-w node2 --mem=500")
        wide = submit("srun sh -c 'memload anon $((30 + 60 * SLURM_NODEID)) sleep 3000000'", "-N2 --mem=500")
        self.addCleanup(NODE1.attempt, f"scancel {lone} {wide}")
        eventually(lambda: self.snapshot_nodes(lone) == ["node2"] and sorted(self.snapshot_nodes(wide)) == BOTH,
                   "the snapshots", timeout=600)
        self.assertIn("a snapshot", OWNER_AT_LOGIN.says(f"show {lone}"))

        NODE2.power_off()
        try:
            eventually(lambda: "overdue" in OWNER_AT_LOGIN.says(f"show {lone}"), "the doubt", timeout=600)
            self.assert_last_minutes_are_told(lone, "was running when last heard of")
            self.assertRegex(OWNER_AT_LOGIN.says(f"show {wide}"), "has so far needed.* of node2; the next is overdue")
            self.assertRegex(HELPDESK.says("node --host node2"),
                             f"the last snapshot before the node went down.* {lone} user1 ")
            self.assertNotEqual(OWNER_AT_LOGIN.attempt("node --host node2").returncode, 0)
        finally:
            NODE2.power_on()

        wait_for_jobs(lone, wide)
        wait_for_idle_nodes()
        job = self.assert_last_minutes_are_told(lone, "was running when its node went down")
        self.assertEqual((job["outcome"], job["end_cause"]), ("unknown", "node_down"))
        self.assert_last_minutes_are_told(wide, "node2 went down")
        self.assertEqual((dumped_on(lone), dumped_on(wide)), (["node2"], BOTH))
        self.assertEqual(NODE1.run("find /export/jobmem/1001 -name '*.snapshot'"), "")
