"""Times the commands over a year of a site's dumps: 100,000 and then 1,000,000.

Run as root from the source's root, after make: python3 -m tests.bench.site DIR

It needs GNU time. The trees take 8 GB and two million inodes, and stay in DIR for the next run.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from tests.bench import site_tree
from tests.bench.site_tree import COMMON_NAME, FIRST_ID, HEAVY_UID
from tests.cli.dumps import GIB, dump, lines
from tests.cli.harness import BUILD

COUNTS, NODE_COUNTS, QUICK_ROUNDS = (100_000, 1_000_000), (1000, 10_000), 5
MOST_SHOW_SECONDS, MOST_MIB = 0.2, 64
ROOT, USUAL_UID = 0, 2000
WINDOW = "-S 2026-07-01 -E 2026-07-01T23:59:59"

# The first two blocks of site_tree are arrays, and the fifth is plain jobs.
BY_ID = [(uid, f"show {job}") for uid in (HEAVY_UID, ROOT)
         for job in (FIRST_ID + 405, FIRST_ID, f"{FIRST_ID}_7")]
BY_ID.append((USUAL_UID, f"show {FIRST_ID + 100}"))
LISTINGS = [(USUAL_UID, "jobs"), (USUAL_UID, "advise --name work-*"), (ROOT, "jobs"),
            (ROOT, f"jobs {WINDOW}"), (ROOT, f"report {WINDOW}"),
            (ROOT, f"advise --name {COMMON_NAME}"), (ROOT, "jobs --sort -peak"), (ROOT, "report")]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    mib: float


class Runner:
    def __init__(self, scratch: Path):
        scratch.chmod(0o755)
        self.scratch, self.program = scratch, shutil.copy(BUILD / "jobmem", scratch)
        self.environment = dict(JOBMEM_CONFIG=str(scratch / "jobmem.conf"), TZ="UTC")

    def use(self, tree: Path) -> None:
        (self.scratch / "jobmem.conf").write_text(f"dump_dir = {tree}\nsocket = {tree}/none\n")

    def once(self, uid: int, command: str, status: int) -> Cost:
        """A child's peak RSS is never below its parent's, so a small program is put between."""
        start = time.monotonic()
        with subprocess.Popen(["/usr/bin/time", "-f", "%M", self.program, *command.split()],
                              user=uid, group=uid, cwd="/", env=self.environment, text=True,
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            errors = process.stderr.read()
            _, ending, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(ending) != status:
            sys.exit(f"jobmem {command} failed:\n{errors}")
        return Cost(time.monotonic() - start, usage.ru_utime + usage.ru_stime,
                    int(errors.split()[-1]) / 1024)

    def measure(self, uid: int, command: str, rounds: int = 1, status: int = 0) -> Cost:
        costs = [self.once(uid, command, status) for _ in range(rounds)]
        cost = Cost(*map(statistics.median, zip(*costs)))
        print(f"  uid {uid:<4} {command:52} {cost.seconds:8.3f} s {cost.cpu_seconds:8.3f} s of CPU "
              f"{cost.mib:5.1f} MiB", flush=True)
        return cost

    def count_opened(self, command: str) -> int:
        log = self.scratch / "spy"
        log.write_text("")
        subprocess.run([self.program, *command.split()], check=True, capture_output=True,
                       env=dict(self.environment, LD_PRELOAD=BUILD / "spy.so", JOBMEM_SPY=log))
        return log.read_text().count("open ")


def measure_tree(runner: Runner, tree: Path, count: int) -> bool:
    if not tree.exists():
        site_tree.make(tree.with_suffix(".part"), count)
        tree.with_suffix(".part").rename(tree)
    runner.use(tree)
    print(f"{count} dumps")
    runner.measure(ROOT, "index")
    shown = [runner.measure(uid, command, QUICK_ROUNDS) for uid, command in BY_ID]
    runner.measure(ROOT, "show 99", status=3)
    listed = [runner.measure(uid, command) for uid, command in LISTINGS]
    opened = runner.count_opened(f"report {WINDOW}")
    print(f"  the window opened {opened} dumps; a day has {count // 365}")

    print("  after a job has come or gone for every user:")
    for user in tree.iterdir():
        (user / "new").mkdir()
        (user / "new").rmdir()
    for uid, command in BY_ID:
        runner.measure(uid, command, QUICK_ROUNDS)
    return (max(cost.seconds for cost in shown) <= MOST_SHOW_SECONDS and
            max(cost.mib for cost in listed) <= MOST_MIB and opened < 1.1 * count / 365)


def measure_merging(runner: Runner) -> bool:
    print("one job on many nodes")
    per_node = []
    for count in NODE_COUNTS:
        path = runner.scratch / f"{count}.json"
        path.write_text(lines(*(dump(host=f"wn-{i}", node_count=count, needed=[GIB + i] * 3)
                                for i in range(count))))
        per_node.append(runner.measure(ROOT, f"show --from {path}", QUICK_ROUNDS).cpu_seconds / count)
    return per_node[-1] < 2 * per_node[0]


def main() -> int:
    with tempfile.TemporaryDirectory(prefix="jobmem-") as scratch:
        runner = Runner(Path(scratch))
        met = [measure_merging(runner)]
        met += [measure_tree(runner, Path(sys.argv[1]).resolve() / str(count), count)
                for count in COUNTS]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
