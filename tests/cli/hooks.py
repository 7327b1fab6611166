"""Ends fixture jobs and runs the epilog for them, as Slurm would."""

import json
import os

from tests.cli.harness import Case

# Root writes dumps for any user; anyone else only their own.
OWNER = os.getuid() or 1001
HOSTILE = os.fsdecode(b"=1+1\x1b]0;title\x07\x1b[2J<script>\"'\\\n\xff\xc2\x9b")
CLEANED = "=1+1?]0;title??[2J<script>\"'\\???"


class HookCase(Case):
    def setUp(self):
        super().setUp()
        self.dir.chmod(0o755)
        self.dumps = self.dir / "dumps"
        self.dumps.mkdir(0o755)

    def running_job(self, job_id, **details):
        job = self.tree.slurm_job(job_id, **{"uid": OWNER, **details})
        self.record(job_id, until=lambda record: record["name"] and record["needed_bytes"])
        return job

    def kill_in(self, job_id, job, at_limit=True):
        self.tree.log_kill(job.pid, "solver", job.task, job if at_limit else None)
        job.set(oom=int(at_limit), oom_local=int(at_limit), oom_kill=1)
        # The node's totals count a kill once the log has named it.
        self.record(job_id, lambda record: record["oom_kills"][0]["pid"],
                    verdict="oom_limit" if at_limit else "oom_node")

    def end(self, job_id, job):
        job.task.exit(job.pid)
        job.remove()
        return self.record(job_id, state="ended")

    def ended_job(self, job_id, killed=False, **details):
        job = self.running_job(job_id, **details)
        if killed:
            self.kill_in(job_id, job)
        return self.end(job_id, job)

    def epilog(self, job_id, *options, uid=OWNER, **variables):
        """Returns the complaints. The exit status must be 0 whatever they are."""
        environment = {"SLURM_JOB_ID": str(job_id), "SLURM_JOB_UID": str(uid), "PATH": ""}
        done = self.jobmem("epilog", "--stderr", "--timeout", "1min", "--dir", self.dumps, *options,
                           env={**environment, **variables})
        self.assertEqual(done.stdout, "")  # where a sanitizer's report would end up
        return done.stderr

    def site_epilog(self, *options, status=0, **variables):
        """With the configured dump_dir, not --dir."""
        return self.jobmem("epilog", "--stderr", "--timeout", "1min", *options, status=status,
                           env={"SLURM_JOB_UID": str(OWNER), **variables}).stderr

    def upkeep(self, *options, status=0):
        return self.jobmem("epilog", "--dir", self.dumps, "--verbose", *options, status=status)

    def files(self):
        return sorted(path for path in self.dumps.rglob("*") if path.is_file())

    def dumped_ids(self):
        return [json.loads(path.read_text())["job_id"] for path in self.files()]

    def own(self, path):
        os.chown(path, OWNER, -1, follow_symlinks=False)
        return path
