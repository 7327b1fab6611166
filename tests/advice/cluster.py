"""Runs workloads under Slurm in the lab guest, as a user would, and asks jobmem for its advice."""

import contextlib
import shlex
import subprocess
from pathlib import Path
from typing import Dict, Iterator, List, NamedTuple

from tests.advice.judge import Task, parse_counters
from tests.advice.workloads import Workload
from tests.node.guest import NODE, run, wait_for_slurm

USER, DIRECTORY = "user1", "/home/user1/jobs"
HOOK = "/etc/slurm/epilog.d/jobmem-epilog"
# The daemons read and write a little at once. Each of the workloads' large files is larger.
COLD_MIB = 35


class Run(NamedTuple):
    job_id: str
    request_mib: int
    tasks: List[Task]


class Advice(NamedTuple):
    request_mib: int
    unobserved: bool  # it kept the request because samples were missing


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


def empty_cache() -> None:
    """Leaves only what the node's daemons have mapped, which a job would not pay for anywhere."""
    listing = run("sync && echo 1 >/proc/sys/vm/drop_caches && cat /proc/meminfo")
    kib = {line.split(":")[0]: int(line.split()[1]) for line in listing.splitlines()}
    left_mib = (kib["Active(file)"] + kib["Inactive(file)"] - kib["Mapped"]) // 1024
    assert left_mib < COLD_MIB, f"{left_mib} MiB stayed in the node's cache"


def run_side_by_side(workloads: List[Workload], requests_mib: List[int], first: bool) -> List[Run]:
    """Runs each once, starting with nothing in the node's cache."""
    cached = " ".join(workload.cached_at_first for workload in workloads if first)
    empty_cache()
    run(f"cd {DIRECTORY} && cat /dev/null {cached} >/dev/null")
    commands = [sbatch_command(*each, first) for each in zip(workloads, requests_mib)]
    job_ids = run("\n".join(["set -e", *commands]), USER).split()
    wait_for_slurm()
    run(f"rm -rf {DIRECTORY}/tmp.* /dev/shm/[0-9]*")
    tasks = read_tasks(job_ids)
    return [Run(job_id, mib, tasks[job_id]) for job_id, mib in zip(job_ids, requests_mib)]


def advice_after(job: Run) -> Advice:
    """What jobmem suggests from that run alone. The run had a request, so there must be a figure."""
    mib, *words = run(f"jobmem advise --quiet {job.job_id} && jobmem advise {job.job_id}", USER).split()
    return Advice(int(mib), "job was not observed" in " ".join(words))


def explanation(job: Run, name: str) -> str:
    return run(f"tail -n 5 {DIRECTORY}/{name}-{job.job_id}.out; jobmem show {job.job_id} 2>&1 || true")
