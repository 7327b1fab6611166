"""Two guests as one Slurm cluster, on LAB_PORT and the port after it. `join` says what each runs."""

import json
import os
import shlex
import subprocess
from pathlib import Path

from tests.node import guest

HERE = Path(__file__).resolve().parent
FIRST_PORT = int(os.environ.get("LAB_PORT", 2222))


class Node:
    def __init__(self, name, port, peer_port):
        self.name = name
        self.env = {"LAB_MB": "1536", **os.environ, "LAB_PROGRAMS": "1", "LAB_PORT": str(port),
                    "LAB_PEER": str(peer_port)}

    def power_on(self):
        """Boots from the pristine image, as a stateless node does. One that is up is kept."""
        subprocess.run([HERE.parent / "node/run", "trixie-v2"], check=True, stdout=subprocess.DEVNULL,
                       env={**self.env, "KEEP": "1", "SCRIPT": f"tests/cluster/join {self.name}"})

    def power_off(self):
        """The guest gets no warning."""
        subprocess.run([guest.NODE, "down"], check=True, env=self.env)

    def attempt(self, script, user=None):
        return guest.attempt(script, user, env=self.env)

    def run(self, script, user=None, input=""):
        return guest.run(script, user, input, self.env)


class Reader:
    """One user's jobmem on a node; with `login`, as on a login node, which has no daemon."""

    def __init__(self, node, user, login=False):
        self.node, self.user = node, user
        self.program = "JOBMEM_SOCKET=/nonexistent jobmem" if login else "jobmem"

    def attempt(self, command):
        return self.node.attempt(f"{self.program} {command}", self.user)

    def says(self, command):
        """What a command prints, in one line."""
        return " ".join(self.node.run(f"{self.program} {command}", self.user).split())

    def answers(self, command):
        output = self.node.run(f"{self.program} {command} --json", self.user)
        return [json.loads(line) for line in output.splitlines()]

    def findings(self):
        """What doctor objects to, by check. Ticks are missed whenever the host is busy."""
        findings = map(json.loads, self.attempt("doctor --json").stdout.splitlines())
        return {finding["check"]: finding for finding in findings
                if finding["grade"] not in ("ok", "note") and finding["check"] != "ticks"}


NODE1 = Node("node1", FIRST_PORT, FIRST_PORT + 1)
NODE2 = Node("node2", FIRST_PORT + 1, FIRST_PORT)
NODES = NODE1, NODE2


def submit(script, options, user="user1"):
    """The job's output goes to /tmp on its first node, so that it can run without the share."""
    command = f"sbatch --parsable --no-requeue -D /tmp {options} --wrap {shlex.quote(script)}"
    return NODE1.run(command, user).strip()


def wait_for_jobs(*job_ids):
    """Waits until Slurm is done with them, epilogs included."""
    guest.eventually(lambda: not set(job_ids) & set(NODE1.run("squeue -h -o %i").split()),
                     f"the end of the jobs {job_ids}", timeout=900)


def dumped_on(job_id):
    """The nodes whose dumps of the job are on the server's own disk."""
    names = NODE1.run(f"find /export/jobmem -path '*/{job_id}/*.json' -printf '%f\\n'").split()
    return sorted(name.split(".")[0] for name in names)
