"""Snakemake and Toil submit to the lab's Slurm, and size their jobs with the installed files."""

import os
from pathlib import Path

from tests.node.guest import MIB, NodeCase, only_on, run, run_json, settings, wait_for_slurm

# Only the larger image has them.
load_tests = only_on("trixie-v2") if os.environ.get("LAB_PROGRAMS") else only_on()

USER, DIRECTORY, DUMPS = "user1", "/home/user1/workflow", "/srv/workflow-dumps"
HOOK = "/etc/slurm/epilog.d/jobmem-epilog"
# As on a submit host, there is no daemon to ask: all advice comes from the dumps.
SUBMIT_HOST = f"cd {DIRECTORY} && export JOBMEM_SOCKET=/nonexistent &&"
GENEROUS_MIB, SMALL_MIB, BIG_MIB = 1200, 20, 500


class Workflows(NodeCase):
    def setUp(self):
        run(f"install -d {DUMPS} && cp /usr/share/jobmem/contrib/slurm/jobmem-epilog {HOOK}")
        self.addCleanup(run, f"rm -r {HOOK} {DIRECTORY} {DUMPS}")
        self.enterContext(settings(f"dump_dir = {DUMPS}"))
        for source in (Path(__file__).parent / "workflows").glob("[A-Za-z]*"):
            run(f"mkdir -p {DIRECTORY} && cat >{DIRECTORY}/{source.name}", USER, source.read_text())
        self.ids = []

    def finish(self, command, first_mib, *samples):
        """Runs the workflow to its end, and returns each of its jobs' request and verdict."""
        run(f"{SUBMIT_HOST} rm -f *.done && {command(first_mib, samples)}", USER)
        self.assertCountEqual(run(f"cd {DIRECTORY} && ls *.done").split(),
                              [f"{mib}.done" for mib in samples])
        wait_for_slurm()
        jobs = sorted((job for job in run_json(f"{SUBMIT_HOST} jobmem jobs --all --json", USER)
                       if job["job_id"] not in self.ids), key=lambda job: int(job["job_id"]))
        self.ids += [job["job_id"] for job in jobs]
        print(samples, [(job["name"], job["limit_bytes"] // MIB, job["verdict"]) for job in jobs],
              flush=True)
        return [(job["limit_bytes"] // MIB, job["verdict"]) for job in jobs]

    def advice_mib(self, key, ids):
        [advice] = run_json(f"{SUBMIT_HOST} jobmem advise --json {' '.join(ids)}", USER)
        return advice[key] // MIB

    def check(self, command):
        """A trial on the small sample, and then the whole workflow twice."""
        self.assertEqual(self.finish(command, GENEROUS_MIB, SMALL_MIB), [(GENEROUS_MIB, "no_oom")])
        lowered_mib = self.advice_mib("suggested_request_bytes", self.ids)
        self.assertLess(lowered_mib, BIG_MIB)

        # With a first_mb of 1, only jobmem can have made a request large enough.
        *firsts, (retry_mib, verdict) = self.finish(command, 1, SMALL_MIB, BIG_MIB)
        self.assertCountEqual(firsts, [(lowered_mib, "no_oom"), (lowered_mib, "oom_limit")])
        self.assertEqual(verdict, "no_oom")
        # The retry may be asked for before the dumps of the two jobs have come, or after.
        trial, one, other, _ = self.ids
        self.assertIn(retry_mib, {self.advice_mib("retry_request_bytes", [trial, *arrived])
                                  for arrived in ([], [one], [other], [one, other])})

        fitting_mib = self.advice_mib("suggested_request_bytes", self.ids)
        self.assertEqual(self.finish(command, 1, SMALL_MIB, BIG_MIB), [(fitting_mib, "no_oom")] * 2)

    def check_snakemake(self, labels, by, pattern):
        self.check(lambda first_mib, samples: (
            f"snakemake -j2 --cluster 'sbatch {labels} --mem={{resources.mem_mb}}' "
            + "".join(f"{mib}.done " for mib in samples)
            + f"--config by={by} 'pattern={pattern}' first_mb={first_mib}"))

    def test_snakemake_by_name(self):
        self.check_snakemake("-J {rule}", "name", "align")

    def test_snakemake_by_comment(self):
        """The jobs are labelled as the Slurm plugin of Snakemake 8 labels them."""
        self.check_snakemake("-J $(cat /proc/sys/kernel/random/uuid) "
                             "--comment rule_{rule}_wildcards_{wildcards.mib}",
                             "comment", "rule_align_wildcards_*")

    def test_toil(self):
        self.check(lambda first_mib, samples: (
            "PYTHONPATH=/usr/share/jobmem/contrib/workflows python3 samples.py --batchSystem slurm "
            f"--disableChaining=true --retryCount=2 ./store {first_mib} {' '.join(map(str, samples))}"))
