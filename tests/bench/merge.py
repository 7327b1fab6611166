"""Times `jobmem show` on the dumps of one job with 1,000 nodes of 2,000 points each.

Run from the source's root, after make: python3 -m tests.bench.merge
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.cli.dumps import GIB, MIB, deliver, dump, lines
from tests.cli.harness import BUILD

NODES, POINTS, ROUNDS = 1000, 2000, 3
MOST_SECONDS, MOST_MIB = 5, 200


def write_dumps(directory: Path) -> list[Path]:
    record = dump(needed=[10 * GIB + i * MIB for i in range(POINTS)], cache=GIB, node_count=NODES)
    # Encoding the curve once for all nodes keeps the preparation short.
    curve = lines(record.pop("curve")).strip()
    paths, peaks = [], random.Random(1)
    for node in range(NODES):
        path = deliver(directory, {**record, "host": f"wn-{node}",
                                   "peak_needed_bytes": 12 * GIB + peaks.randrange(GIB)})
        path.write_text(f'{path.read_text().rstrip()[:-1]},"curve":{curve}}}\n')
        paths.append(path)
    return paths


def measure(arguments: list[str], piped: list[Path]) -> tuple[float, float]:
    """Seconds and peak resident MiB of one run. The peak is never below this script's own size."""
    start = time.monotonic()
    feeder = subprocess.Popen(["cat", os.devnull, *piped], stdout=subprocess.PIPE)
    with subprocess.Popen([BUILD / "jobmem", "show", "4711", *arguments], stdin=feeder.stdout,
                          stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.monotonic() - start
    feeder.communicate()
    if status or (b"1000 of 1000 nodes" not in output and b'"wn-999"' not in output):
        sys.exit(f"jobmem show {' '.join(arguments)} did not merge all nodes")
    return seconds, usage.ru_maxrss / 1024


def main() -> int:
    with tempfile.TemporaryDirectory(prefix="jobmem-merge-") as scratch:
        dumps, config = Path(scratch) / "dumps", Path(scratch) / "jobmem.conf"
        paths = write_dumps(dumps)
        config.write_text(f"dump_dir = {dumps}\nsocket = {scratch}/none\n")
        total_mib = sum(path.stat().st_size for path in paths) / MIB
        print(f"{NODES} nodes, {POINTS} points each, {total_mib:.0f} MiB; worst of {ROUNDS} rounds")
        met = True
        for name, arguments, piped in [
                ("dump_dir", ["--config", str(config)], []),
                ("--from DIR", ["--from", str(dumps)], []),
                ("--from DIR --json", ["--from", str(dumps), "--json"], []),
                ("--from DIR --html", ["--from", str(dumps), "--html"], []),
                ("--from -", ["--from", "-"], paths)]:
            seconds, mib = map(max, zip(*(measure(arguments, piped) for _ in range(ROUNDS))))
            met &= seconds < MOST_SECONDS and mib < MOST_MIB
            print(f"{name:20} {seconds:5.2f} s {mib:6.1f} MiB")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
