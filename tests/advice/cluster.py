"""Runs workloads under Slurm in the lab guest, as a user would, and asks jobmem for its advice."""

import contextlib
import shlex
import subprocess
from pathlib import Path
from typing import Dict, Iterator, List, NamedTuple, Optional

from tests.advice.judge import Task, parse_counters
from tests.advice.workloads import Workload
from tests.node.guest import NODE, run, run_json, wait_for_slurm

USER, DIRECTORY = "user1", "/home/user1/jobs"
HOOK = "/etc/slurm/epilog.d/jobmem-epilog"


class Run(NamedTuple):
    job_id: str
    request_mib: int
    tasks: List[Task]


@contextlib.contextmanager
def prepared(with_programs: bool) -> Iterator[None]:
    """Puts the jobs, their data and jobmem's epilog on the node."""
    archive = subprocess.run(["tar", "-c", "-C", Path(__file__).parent / "jobs", "."],
                             stdout=subprocess.PIPE, check=True).stdout
    subprocess.run([NODE, "ssh", f"mkdir -p {DIRECTORY} && tar -x -C {DIRECTORY} && chown -R {USER} {DIRECTORY}"],
                   input=archive, check=True)
    run(f"cd {DIRECTORY} && bash prepare.sh {'programs' if with_programs else ''}", USER)
    run(f"cp /usr/share/jobmem/contrib/slurm/jobmem-epilog {HOOK}")
    try:
        yield
    finally:
        run(f"scancel -u {USER}")
        wait_for_slurm()
        run(f"rm {HOOK}")


def sbatch_command(workload: Workload, request_mib: int, first: bool) -> str:
    script = f"#!/bin/bash\n. ./prelude.sh\n{workload.script}\n"
    return (f"FIRST_RUN={'1' if first else ''} sbatch --parsable -D {DIRECTORY} -J {workload.name} "
            f"-o %x-%j.out --propagate=NONE --time=10 --mem={request_mib} {workload.options} "
            f"{workload.first_options if first else ''} <<<{shlex.quote(script)}")


def read_tasks(job_ids: List[str]) -> Dict[str, List[Task]]:
    tasks: Dict[str, List[Task]] = {job_id: [] for job_id in job_ids}
    listing = run(f"""squeue -h -r -t all -j {','.join(job_ids)} -o '%K %F %A %T' | sort -n |
        while read -r _ job task state; do
            echo "= $job $state"; cat {DIRECTORY}/$task.counters 2>/dev/null || true
        done""")
    for block in listing.split("= ")[1:]:
        head, _, counters = block.partition("\n")
        job_id, state = head.split()
        tasks[job_id].append(Task(state, parse_counters(counters)))
    assert all(tasks.values()), f"Slurm has forgotten some of {job_ids}"
    return tasks


def run_side_by_side(workloads: List[Workload], requests_mib: List[int], first: bool) -> List[Run]:
    """Runs each once, starting with nothing in the node's cache."""
    cached = " ".join(workload.cached_at_first for workload in workloads if first)
    run(f"cd {DIRECTORY} && sync && echo 1 >/proc/sys/vm/drop_caches && cat /dev/null {cached} >/dev/null")
    commands = [sbatch_command(*each, first) for each in zip(workloads, requests_mib)]
    job_ids = run("\n".join(["set -e", *commands]), USER).split()
    wait_for_slurm()
    run(f"rm -rf {DIRECTORY}/tmp.* /dev/shm/[0-9]*")
    tasks = read_tasks(job_ids)
    return [Run(job_id, mib, tasks[job_id]) for job_id, mib in zip(job_ids, requests_mib)]


def suggestions_mib(runs: List[Run]) -> List[Optional[int]]:
    """What jobmem suggests after each run, from that run alone. None if it has no answer."""
    return run_json(f"for id in {' '.join(each.job_id for each in runs)}; do "
                    "jobmem advise --quiet $id || echo null; done", USER)


def explanation(job: Run, name: str) -> str:
    return run(f"tail -n 5 {DIRECTORY}/{name}-{job.job_id}.out; jobmem show {job.job_id} 2>&1 || true")
