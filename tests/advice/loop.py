"""The closed loop: runs each workload with a generous request, then again and again with what
jobmem suggested after its last run. `make test-advice` starts it; WORKLOADS picks some by name.
"""

import os
import sys
import time
from typing import List, Optional

from tests.advice import cluster
from tests.advice.judge import fault_of
from tests.advice.workloads import GROUPS, Workload

RERUNS = 3


class History:
    """The runs of one workload, the generous one first."""

    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self.runs: List[cluster.Run] = []
        self.advice: List[cluster.Advice] = []  # after each run

    def add(self, run: cluster.Run, advice: cluster.Advice) -> None:
        self.runs.append(run)
        self.advice.append(advice)

    def next_mib(self) -> int:
        return self.advice[-1].request_mib if self.advice else self.workload.first_mib

    def requests(self) -> List[str]:
        """A star marks one that was kept because a slow host cost jobmem its samples."""
        stars = ["", *("*" if advice.unobserved else "" for advice in self.advice)]
        return [f"{star}{run.request_mib}" for star, run in zip(stars, self.runs)]

    def first_broken(self) -> Optional[int]:
        return next((index for index in range(1, len(self.runs)) if self.fault(index)), None)

    def fault(self, index: int) -> Optional[str]:
        run = self.runs[index]
        faults = (fault_of(*pair, run.request_mib) for pair in zip(run.tasks, self.runs[0].tasks))
        return next(filter(None, faults), None)

    def is_silent(self) -> bool:
        most_mib = self.workload.at_most_mib
        return most_mib is not None and self.runs[-1].request_mib > most_mib

    def result(self) -> str:
        states = {task.state for task in self.runs[0].tasks}
        if states != {self.workload.first_state}:
            return f"tests nothing: the first run ended as {', '.join(sorted(states))}"
        index = self.first_broken()
        if index:
            return f"rerun {index} {self.fault(index)}"
        return f"stayed above {self.workload.at_most_mib}" if self.is_silent() else "ok"


def close_loop(workloads: List[Workload], reruns: int = RERUNS) -> List[History]:
    histories = [History(workload) for workload in workloads]
    for index in range(1 + reruns):
        runs = cluster.run_side_by_side(workloads, [each.next_mib() for each in histories], first=index == 0)
        for history, run in zip(histories, runs):
            history.add(run, cluster.advice_after(run))
    return histories


def print_row(name: str, requests: List[str], fell: str, result: str) -> None:
    print(f"{name:15}{''.join(f'{each:>8}' for each in requests)}{fell:>6}  {result}", flush=True)


def print_history(history: History) -> None:
    fell = 1 - history.runs[-1].request_mib / history.runs[0].request_mib
    print_row(history.workload.name, history.requests(), f"{fell:.0%}", history.result())


def print_summary(histories: List[History], seconds: float) -> None:
    for history in histories:
        if history.result() != "ok":
            adviser = history.runs[(history.first_broken() or RERUNS) - 1]
            print(f"\n{history.workload.name}: {history.result()}, after this run:\n"
                  + cluster.explanation(adviser, history.workload.name))
    first_mib, last_mib = (sum(each.runs[index].request_mib for each in histories) for index in (0, -1))
    print(f"\n{sum(bool(each.first_broken()) for each in histories)} of {len(histories)} workloads broke, and "
          f"{sum(each.is_silent() for each in histories)} kept too large a request. "
          f"Together the requests fell from {first_mib} to {last_mib} MiB. It took {seconds:.0f} s.")
    unobserved = sum(advice.unobserved for each in histories for advice in each.advice[:RERUNS])
    if unobserved:
        print(f"* {unobserved} requests were kept because part of the run before was not observed. "
              "Those reruns prove nothing: is the host busy?")


def main() -> int:
    names = os.environ.get("WORKLOADS", "").split()
    unknown = set(names) - {workload.name for group in GROUPS for workload in group}
    if unknown:
        sys.exit(f"there is no workload named {', '.join(sorted(unknown))}")
    groups = [[workload for workload in group if not names or workload.name in names] for group in GROUPS]
    histories: List[History] = []
    with cluster.prepared(with_programs=True):
        start = time.monotonic()
        print_row("MiB asked for", ["first", *(f"rerun {n + 1}" for n in range(RERUNS))], "fell", "result")
        for group in filter(None, groups):
            for history in close_loop(group):
                print_history(history)
                histories.append(history)
        print_summary(histories, time.monotonic() - start)
    return 0 if all(history.result() == "ok" for history in histories) else 1


if __name__ == "__main__":
    sys.exit(main())
