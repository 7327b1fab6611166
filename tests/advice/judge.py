"""Judges a run by what Slurm and the kernel say of it. jobmem has no say here."""

from typing import Dict, NamedTuple, Optional

MIB = 1 << 20
PAGE_BYTES = 4096
# Loading its programs costs a run this many major faults more if no neighbour has loaded them.
LOADING_FAULTS = 500


class Task(NamedTuple):
    """A job, or one task of an array."""
    state: str
    counters: Dict[str, int]  # empty if its script was killed before it could write them


def parse_counters(text: str) -> Dict[str, int]:
    """Reads what prelude.sh wrote. On v1 the total_ keys include the job's steps."""
    pairs = [line.split() for line in text.splitlines()]
    counters = {key: int(value) for key, value in pairs}
    counters.update({key[len("total_"):]: int(value) for key, value in pairs if key.startswith("total_")})
    if pairs:
        counters["oom_kill"] = sum(int(value) for key, value in pairs if key == "oom_kill")
    return counters


def fault_of(task: Task, generous: Task, request_mib: int) -> Optional[str]:
    """What went wrong in a rerun, given the same task's run with a generous request."""
    if task.state == "OUT_OF_MEMORY" or task.counters.get("oom_kill"):
        return "killed"
    if task.state != "COMPLETED":
        return f"failed ({task.state})"
    # A second pass over a file may come from disk. More than the job ever held is thrashing.
    reread_bytes = task.counters["workingset_refault_file"] * PAGE_BYTES
    if reread_bytes > max(generous.counters.get("peak", 0), request_mib * MIB):
        return f"thrashed ({reread_bytes // MIB} MiB read again)"
    if task.counters["pgmajfault"] > 2 * generous.counters.get("pgmajfault", 0) + LOADING_FAULTS:
        return f"thrashed ({task.counters['pgmajfault']} major faults)"
    return None
