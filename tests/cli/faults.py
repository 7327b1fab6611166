"""A daemon under the faults of shim.c, and what must hold after any of them."""

import contextlib
import os
import sqlite3
from pathlib import Path

from tests.cli.harness import BUILD, Case
from tests.cli.tree import MIB, write
from tests.waiting import wait_for


class FaultCase(Case):
    def shim_environment(self):
        sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        return dict(os.environ, LD_PRELOAD=str(BUILD / "shim.so"), ASAN_OPTIONS=sanitizer,
                    JOBMEM_SHIM=str(self.dir / "shim"))

    def start(self, config=None, environment=(), **popen):
        super().start(config, env={**self.shim_environment(), **dict(environment)}, **popen)

    def fault(self, name, number=""):
        write(self.dir / "shim" / name, number)

    def mend(self, name):
        (self.dir / "shim" / name).unlink()

    def sql(self, query, *arguments):
        with contextlib.closing(sqlite3.connect(self.state / "jobmem.db")) as database, database:
            return database.execute(query, arguments).fetchall()

    def saved(self, job_id, ended=True):
        """Waits until the store has the job."""
        query = "SELECT 1 FROM runs WHERE job_id = ? AND (end_ms IS NOT NULL OR NOT ?)"
        wait_for(lambda: self.sql(query, str(job_id), ended), f"job {job_id} to be saved")

    def children(self):
        found = []
        for status in Path("/proc").glob("[0-9]*/status"):
            with contextlib.suppress(OSError):
                if f"\nPPid:\t{self.daemon.pid}\n".encode() in status.read_bytes():
                    found.append(int(status.parent.name))
        return found

    def assert_still_works(self, job_id=999999):
        """It finds a new job, samples it and answers for it."""
        job = self.tree.slurm_job(job_id, name="canary")
        self.record(job_id, name="canary")
        job.set(anon=150 * MIB)
        self.record(job_id, needed_bytes=150 * MIB)
