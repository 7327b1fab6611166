"""Runs the real binaries in a scratch directory. The daemon's own user sees every job."""

import json
import os
import signal
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from tests.cli.tree import Tree
from tests.waiting import wait_for

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("JOBMEM_BUILD", SOURCE / "build"))
QUICK = "interval = 100ms\nflush_interval = 200ms\n"


def now_ms():
    return int(time.time() * 1000)


def flowing(text):
    """The text as one line, wherever it was wrapped."""
    return " ".join(text.split())


def metric_series(text):
    """The value of each series in Prometheus's text."""
    samples = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    series = {name: int(value) for name, value in samples}
    assert len(series) == len(samples), f"a series is repeated:\n{text}"
    return series


class Case(unittest.TestCase):
    cgroup_version = 2

    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="jobmem-")
        self.addCleanup(scratch.cleanup)
        self.dir = Path(scratch.name)
        self.tree = Tree(self.dir / "root", self.cgroup_version)
        self.socket, self.state = self.dir / "sock", self.dir / "state"
        self.config, self.log = self.dir / "jobmem.conf", self.dir / "log"
        self.config.write_text(QUICK)
        self.daemon = None
        self.addCleanup(self.stop)

    def daemon_command(self):
        return [BUILD / "jobmemd", "--config", self.config, "--socket", self.socket,
                "--state-dir", self.state, "--sysroot", self.tree.root]

    def start(self, config=None, **popen):
        """Starts the daemon, with `config` added to quick settings, and waits until it answers."""
        if config is not None:
            self.config.write_text(QUICK + config)
        with open(self.log, "a") as log:
            self.daemon = subprocess.Popen(self.daemon_command(), stderr=log, **popen)

        def answers():
            self.assertIsNone(self.daemon.poll(), self.log.read_text())
            try:
                return self.ask("status")
            except OSError:
                return None
        wait_for(answers, "the daemon to answer", pause=0.005)

    def stop(self, how=signal.SIGTERM):
        daemon, self.daemon = self.daemon, None
        if daemon:
            daemon.send_signal(how)
            daemon.send_signal(signal.SIGCONT)
            expected = 0 if how == signal.SIGTERM else -how
            self.assertEqual(daemon.wait(60), expected, self.log.read_text())

    def connect(self):
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(60)
        try:
            connection.connect(str(self.socket))
        except OSError:
            connection.close()
            raise
        return connection

    def ask(self, verb, **arguments):
        """One request over the socket; returns the reply."""
        with self.connect() as connection, connection.makefile("rb") as replies:
            connection.sendall(json.dumps(dict(protocol=1, verb=verb, **arguments)).encode() + b"\n")
            return json.loads(replies.readline())

    def status(self):
        return self.ask("status")["status"]

    def record(self, job_id, until=None, **fields):
        """Waits for the job's record to have these fields and satisfy until(record)."""
        seen = []

        def ready():
            seen[:] = [self.ask("job", job_id=str(job_id))]
            job = seen[0].get("job")
            fits = job and all(job[key] == value for key, value in fields.items())
            return job if fits and (not until or until(job)) else None
        try:
            return wait_for(ready, timeout=30)
        except AssertionError:
            self.fail(f"job {job_id} never had {fields or until}: {seen}")

    def ticks(self, count=2):
        """Waits until the daemon has made this many more sampling passes."""
        goal = self.status()["tick_count"] + count
        wait_for(lambda: self.status()["tick_count"] >= goal, "sampling passes")

    def environment(self, **variables):
        kept = {k: v for k, v in os.environ.items() if k == "PATH" or k.endswith("SAN_OPTIONS")}
        return {**kept, "LC_ALL": "C.UTF-8", "TZ": "UTC", "JOBMEM_SOCKET": str(self.socket),
                "JOBMEM_CONFIG": str(self.config), **variables}

    def jobmem(self, *arguments, status=0, env=None, input=""):
        """Runs the CLI, checks its exit status, and returns the CompletedProcess."""
        done = subprocess.run([BUILD / "jobmem", *map(str, arguments)], input=input, timeout=120,
                              env=self.environment(**(env or {})), capture_output=True,
                              encoding="utf-8")
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def jobmem_json(self, *arguments, **options):
        return [json.loads(line) for line in self.jobmem(*arguments, **options).stdout.splitlines()]

    def checkup(self, check=None, **options):
        """What `doctor` finds on the fixture tree, in one check or in all."""
        found = self.jobmem_json("doctor", "--json", "--sysroot", self.tree.root, **options)
        return [finding for finding in found if check in (None, finding["check"])]
