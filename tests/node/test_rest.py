"""A job whose cache lies still at its limit is left alone, until the kernel reports a hit."""

from tests.node.guest import NodeCase, eventually, only_on, record, run, submit, wait_for_slurm

load_tests = only_on("trixie-v2")


class Rest(NodeCase):
    def samples_a_second(self, job_id):
        first = record(job_id, lambda job: job["last_sample_ms"])
        last = record(job_id, lambda job: job["last_sample_ms"] >= first["last_sample_ms"] + 2000)
        return (1000 * (last["sample_count"] - first["sample_count"])
                / (last["last_sample_ms"] - first["last_sample_ms"]))

    def test_a_full_cache_takes_no_quick_looks_and_hides_no_growth(self):
        self.addCleanup(run, "rm /var/tmp/rest /tmp/go")
        run("truncate -s 80M /var/tmp/rest; mkfifo -m 666 /tmp/go")
        job_id = submit("memload read /var/tmp/rest read /tmp/go anon 40 sleep 600000", "--mem=64")
        self.addCleanup(wait_for_slurm)
        self.addCleanup(run, f"scancel {job_id}")
        record(job_id, lambda job: (job["total_bytes"] or 0) > 0.9 * (64 << 20))
        eventually(lambda: self.samples_a_second(job_id) <= 1.5, "the job to be left alone")
        run("echo >/tmp/go")
        job = record(job_id, lambda job: job["needed_bytes"] > 40 << 20)
        self.assert_near(job["peak_needed_bytes"], 40, job)
