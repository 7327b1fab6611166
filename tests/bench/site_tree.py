"""Makes a dump_dir that holds a year of a site's jobs.

Run as root from the source's root: python3 -m tests.bench.site_tree DIR COUNT

The dumps come in blocks of 100. Every other block is one user's, and 100 users share the rest. A
block is an array, 25 jobs on four nodes each, or plain jobs.
"""

import os
import sys
from pathlib import Path

from tests.cli.dumps import GIB, START_MS, dump, lines

BLOCK, FIRST_ID, HEAVY_UID, COMMON_NAME = 100, 1_000_000, 1001, "align"
YEAR_MS, RUN_MS = 365 * 86_400_000, 3_600_000


def template() -> str:
    record = dump("@id@", [GIB] * 3, start_ms=0, uid="@uid@", name="@name@", host="@host@",
                  aliases="@aliases@", array_job_id="@array@", array_size="@size@",
                  node_count="@nodes@", end_ms="@end@", last_sample_ms="@end@",
                  peak_time_ms="@start@", peak_needed_bytes="@peak@",
                  peak_needed_min_bytes="@peak@", peak_needed_max_bytes="@peak@",
                  peak_total_bytes="@peak@")
    text = lines({**record, "start_ms": "@start@"})
    return text.replace('"@', "%(").replace('@"', ")s")


def write_block(directory: Path, block: int, count: int, text: str) -> None:
    uid = 2000 + block // 2 % 100 if block % 2 else HEAVY_UID
    is_array, nodes = block // 2 % 4 == 0, 4 if block // 2 % 4 == 1 else 1
    first_id = FIRST_ID + block * BLOCK
    name = COMMON_NAME if block % 10 == 4 else f"work-{block % 499}"
    for i in range(BLOCK):
        job = i // nodes * nodes
        start_ms = START_MS + (block * BLOCK + job) * YEAR_MS // count
        folder = f"{directory}/{uid}/{first_id + job}"
        if i == job:
            os.makedirs(folder, 0o700)
            os.chown(folder, uid, uid)
        host = f"wn-{(block + i) % 1000}"
        with open(f"{folder}/{host}.{start_ms}.json", "w", encoding="ascii") as file:
            file.write(text % dict(
                id=f'"{first_id + job}"', uid=uid, name=f'"{name}"', host=f'"{host}"', nodes=nodes,
                aliases=f'["{first_id}_{i}"]' if is_array else "[]",
                array=f'"{first_id}"' if is_array else "null", size=BLOCK if is_array else "null",
                start=start_ms, end=start_ms + RUN_MS, peak=GIB + (block * BLOCK + i) * 7919 % GIB))
            file.flush()
            os.fchown(file.fileno(), uid, uid)
            os.utime(file.fileno(), ns=((start_ms + RUN_MS) * 1_000_000,) * 2)


def make(directory: Path, count: int) -> None:
    text = template()
    for block in range(count // BLOCK):
        write_block(directory, block, count, text)
    for user in directory.iterdir():
        os.chown(user, int(user.name), int(user.name))
        user.chmod(0o700)


if __name__ == "__main__":
    make(Path(sys.argv[1]), int(sys.argv[2]))
