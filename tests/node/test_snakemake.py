"""Snakemake submits to the lab's Slurm, and sizes its jobs with the installed recipe."""

import os
from pathlib import Path

from tests.node.guest import MIB, NodeCase, only_on, run, run_json, wait_for_slurm

# Only the larger image has Snakemake.
load_tests = only_on("trixie-v2") if os.environ.get("LAB_PROGRAMS") else only_on()

USER, DIRECTORY = "user1", "/home/user1/snakemake"
HOOK = "/etc/slurm/epilog.d/jobmem-epilog"
FIRST_MIB, BIG_MIB = 1000, 300  # as in the Snakefile


class Snakemake(NodeCase):
    def setUp(self):
        run(f"cp /usr/share/jobmem/contrib/slurm/jobmem-epilog {HOOK}")
        self.addCleanup(run, f"rm -r {HOOK} {DIRECTORY}")
        run(f"mkdir {DIRECTORY} && cat >{DIRECTORY}/Snakefile", USER,
            input=(Path(__file__).parent / "Snakefile").read_text())
        self.seen = set()

    def make(self, targets):
        """Runs the workflow to its end, and returns each of its jobs' request and verdict."""
        run(f"cd {DIRECTORY} && snakemake -F -j2 --cluster 'sbatch -J {{rule}} --mem={{resources.mem_mb}}' "
            f"{targets}", USER)
        wait_for_slurm()
        jobs = [job for job in run_json("jobmem jobs --all --name align --json", USER)
                if job["job_id"] not in self.seen]
        self.seen |= {job["job_id"] for job in jobs}
        jobs.sort(key=lambda job: int(job["job_id"]))
        found = [(job["limit_bytes"] // MIB, job["verdict"]) for job in jobs]
        print(targets, found, flush=True)
        return found

    def test_a_small_first_sample_costs_one_retry_and_the_next_run_none(self):
        self.assertEqual(self.make("small.done"), [(FIRST_MIB, "no_oom")])

        (lowered_mib, verdict), (retry_mib, retry_verdict) = self.make("big.done")
        self.assertLess(lowered_mib, BIG_MIB)
        self.assertGreaterEqual(retry_mib, FIRST_MIB)
        self.assertEqual((verdict, retry_verdict), ("oom_limit", "no_oom"))

        jobs = self.make("small.done big.done")
        self.assertEqual([verdict for _, verdict in jobs], ["no_oom"] * 2)
        self.assertLess(max(mib for mib, _ in jobs), FIRST_MIB)
