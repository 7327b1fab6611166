"""What real Slurm jobs leave in /dev/shm, and what only seems so while they exit."""

from tests.node.guest import MIB, NodeCase, only_on, record, run, run_json, submit, wait_for_slurm

load_tests = only_on("bookworm-v2")

WRITE = "dd if=/dev/zero of=/dev/shm/{} bs=1M count={} status=none"
SCRIPTS = {
    "leaves": "sleep 1; " + WRITE.format("left", 100),
    "tidies": WRITE.format("tidied", 60) + "; sleep 1; rm /dev/shm/tidied",
    # The file has no name, so the kernel frees it while the killed process exits.
    "killed": "exec 3>/dev/shm/open; rm /dev/shm/open; head -c 100M /dev/zero >&3;"
              " sleep 60 & exec 3>&-; sleep 1; kill -9 $!",
}


class Leftovers(NodeCase):
    def test_only_files_that_outlive_the_job_count(self):
        self.addCleanup(run, "rm -f /dev/shm/left")
        ids = {name: submit(script, "--mem=200") for name, script in SCRIPTS.items()}
        wait_for_slurm()
        left = {name: record(ids[name], state="ended")["left_behind_bytes"] for name in ids}
        self.assert_near(left["leaves"], 100)
        self.assertLess(left["tidies"], MIB)
        self.assertLess(left["killed"] or 0, MIB)

        [node] = run_json("jobmem node --json")
        self.assertIn(ids["leaves"], [job["job_id"] for job in node["left_behind"]])
        self.assertGreater(node["outside_shmem_bytes"], 99 * MIB)
