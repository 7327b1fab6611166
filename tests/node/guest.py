"""Drives the worker node that tests/node/run has booted, with jobmem installed on it."""

import contextlib
import json
import os
import shlex
import subprocess
import unittest
from pathlib import Path

from tests.waiting import wait_for

NODE = Path(__file__).resolve().parent / "lab/node"
SUITE, CGROUP = os.environ.get("LAB_GUEST", "bookworm-v2").split("-")
MIB = 1 << 20


def only_on(*guests):
    """A module's load_tests, for tests that would tell nothing more on the other guests."""
    return lambda loader, tests, pattern: tests if f"{SUITE}-{CGROUP}" in guests else unittest.TestSuite()


def attempt(script, user=None, input="", env=None):
    """Runs a shell script on the node, as root or `user`, and returns the CompletedProcess.

    `env` can name another guest by its LAB_PORT."""
    if user:
        script = f"cd /tmp && runuser -u {user} -- bash -c {shlex.quote(script)}"
    return subprocess.run([NODE, "ssh", script], input=input, capture_output=True, timeout=600,
                          encoding="utf-8", errors="surrogateescape", env=env)


def run(script, user=None, input="", env=None):
    """The same for a script that must succeed; returns its output."""
    done = attempt(script, user, input, env)
    assert done.returncode == 0, f"{script}\nexit {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout


def run_json(script, user=None):
    return [json.loads(line) for line in run(script, user).splitlines()]


def eventually(condition, what, timeout=180):
    """wait_for at a pace that leaves an emulated node time to work."""
    return wait_for(condition, what, timeout, pause=0.5)


def submit(script, options="--mem=300", user="user1"):
    """Submits a Slurm batch job and returns its id."""
    return run(f"sbatch --parsable -D /tmp {options} --wrap {shlex.quote(script)}", user).strip()


def wait_for_slurm():
    """Waits until every Slurm job is over, epilog included."""
    run("timeout 300 sh -c 'while squeue -h | grep -q .; do sleep 1; done'")


def record(job_id, until=None, **fields):
    """Waits for the job's record to have these fields and satisfy until(record)."""
    seen = []

    def ready():
        seen[:] = [attempt(f"jobmem show --json {shlex.quote(str(job_id))}")]
        job = json.loads(seen[0].stdout) if seen[0].returncode == 0 else None
        fits = job and all(job[key] == value for key, value in fields.items())
        return job if fits and (not until or until(job)) else None
    try:
        return eventually(ready, "", timeout=90)
    except AssertionError:
        raise AssertionError(f"job {job_id} never had {fields or until}: {seen}") from None


def ask(user=None, **request):
    """One request over the daemon's socket."""
    client = ('use IO::Socket::UNIX; $s = IO::Socket::UNIX->new("/run/jobmem/jobmem.sock") or die;'
              'print $s scalar <STDIN>; print scalar <$s>')
    line = json.dumps(dict(protocol=1, **request)) + "\n"
    return json.loads(run(f"perl -e {shlex.quote(client)}", user, input=line))


def reload_daemon():
    count = "journalctl -u jobmemd -o cat | grep -c 'reloaded the configuration' || true"
    before = run(count)
    run("systemctl reload jobmemd")
    eventually(lambda: run(count) != before, "the reload")


@contextlib.contextmanager
def settings(text):
    """Adds to the daemon's configuration for a while."""
    run("mkdir -p /etc/jobmem/conf.d; cat >/etc/jobmem/conf.d/test.conf", input=text + "\n")
    try:
        reload_daemon()
        yield
    finally:
        run("rm /etc/jobmem/conf.d/test.conf")
        reload_daemon()


class NodeCase(unittest.TestCase):
    """A test leaves the node as it found it: daemon running, queue empty, no extra settings."""

    def assert_near(self, got_bytes, true_mib, what=""):
        allowed = max(true_mib * MIB / 10, 8 * MIB)
        self.assertAlmostEqual(got_bytes, true_mib * MIB, delta=allowed, msg=what)
