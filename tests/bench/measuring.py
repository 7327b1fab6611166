"""What the benchmarks on fixture trees share."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from tests.cli.harness import Case

# The harness's own settings are quicker than the defaults.
DEFAULTS = "interval = 1s\nflush_interval = 5s\n"
SECONDS = 20


@contextlib.contextmanager
def scratch() -> Iterator[Case]:
    case = Case()
    case.setUp()
    try:
        yield case
    finally:
        case.doCleanups()


def cpu_ms(pids: list[int]) -> float:
    files = [path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    return sum(int(path.read_text().split()[0]) for path in files) / 1e6


def kib(pid: int, key: str) -> int:
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{key}:"))
