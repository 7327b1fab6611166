"""Query times, disk use and missed ticks, on this machine with fixture trees."""

import contextlib
import json
import statistics
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path

from tests.bench.measuring import DEFAULTS, scratch
from tests.cli.exits import ExitRecords
from tests.cli.harness import BUILD, Case
from tests.cli.tree import MIB, Cgroup

REPEATS = 21


def day(days_ago: int) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(time.time() - days_ago * 86400))


QUERIES = [
    ["top", "--once"],
    ["show", "500"],
    ["jobs", "--all"],
    ["jobs", "--all", "-j", "500"],
    ["jobs", "--all", "-u", "2007", "--limit", "20"],
    ["jobs", "--all", "-S", day(20), "-E", day(17)],
    ["jobs", "--all", "-S", day(0)],
    ["dump", "--points", "2000", "1"],
]


def median_ms(case: Case, arguments: list[str]) -> float:
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        subprocess.run([BUILD / "jobmem", *arguments], env=case.environment(), check=True,
                       stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times)


def query_times(history_size: int) -> list[float]:
    with scratch() as case:
        subprocess.run([BUILD / "history", case.state, "jobs", str(history_size)], check=True)
        for job_id in range(128):
            case.tree.slurm_job(2000000 + job_id)
        case.start(DEFAULTS + "max_size = 64G\n")
        case.ticks(3)
        return [median_ms(case, arguments) for arguments in QUERIES]


def day_mib(job_minutes: int, moving_programs: int) -> float:
    with scratch() as case:
        output = subprocess.check_output([BUILD / "history", case.state, "day", str(job_minutes),
                                          str(moving_programs)])
        return int(output) / MIB


def missed_with_many_processes() -> int:
    with scratch() as case:
        job = case.tree.slurm_job(1)
        job.task.pids += [case.tree.process(anon=MIB) for _ in range(10000)]
        job.task.write_pids()
        case.start()
        for mib in range(100, 300, 10):
            job.set(anon=mib * MIB)
            case.ticks(5)
        return case.status()["missed_tick_count"]


def missed_with_busy_clients() -> int:
    def pester() -> None:
        while not done.is_set():
            with contextlib.suppress(OSError), case.connect() as connection:
                connection.sendall(b'{"protocol":1,"verb":"jobs","all":true,"lists":true}\n' * 200)
                connection.recv(1 << 20)

    with scratch() as case:
        for job_id in range(128):
            case.tree.slurm_job(job_id)
        case.start()
        case.ticks(10)
        before, done = case.status()["missed_tick_count"], threading.Event()
        clients = [threading.Thread(target=pester) for _ in range(12)]
        for client in clients:
            client.start()
        time.sleep(10)
        done.set()
        for client in clients:
            client.join()
        return case.status()["missed_tick_count"] - before


def short_processes(case: Case, job: Cgroup, exits: ExitRecords) -> None:
    for number in range(100000):
        exits.send(100000 + number, job.pid, f"tool{number % 1000}", 1001,
                   peak=(1 + number % 50) * MIB, faults=number % 50 * 256)


def large_programs(case: Case, job: Cgroup, exits: ExitRecords) -> None:
    """Five at a time, so that each is large enough for a curve of its own."""
    for first in range(0, 1000, 5):
        size = (20 + first % 15) * MIB
        pids = [job.task.spawn(parent=job.pid, command=f"tool{first + i}", anon=size) for i in range(5)]
        job.set(anon=MIB + 5 * size)
        case.ticks(2)
        for pid in pids:
            job.task.exit(pid)


def under_strain(strain: Callable[[Case, Cgroup, ExitRecords], None]) -> str:
    def rss_mib() -> float:
        status = Path(f"/proc/{case.daemon.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024

    with scratch() as case:
        job, exits = case.tree.slurm_job(1, anon=MIB), ExitRecords(case)
        case.start()
        exits.accept()
        case.ticks(20)
        before_mib, before, start = rss_mib(), case.status(), time.monotonic()
        strain(case, job, exits)
        case.ticks(5)
        after, record, grown_mib = case.status(), case.record(1), rss_mib() - before_mib
        return (f"{after['missed_tick_count'] - before['missed_tick_count']} ticks of 100 ms missed in"
                f" {time.monotonic() - start:.0f} s, peak RSS {grown_mib:+.1f} MiB,"
                f" {record['program_count']} counted, a record of {len(json.dumps(record))} bytes,"
                f" {len(case.jobmem_json('dump', 1)[0]['series'])} series")


def main() -> None:
    print(f"{'median of 21, whole process':58} {'1,000':>8} {'1,000,000':>10}")
    for arguments, few, many in zip(QUERIES, query_times(1000), query_times(1000000)):
        print(f"jobmem {' '.join(arguments):51} {few:5.1f} ms {many:7.1f} ms", flush=True)
    for minutes in 20, 60, 1440:
        print(f"a day of 128 jobs of {minutes} minutes: {day_mib(minutes, 2):.1f} MiB,",
              f"or {day_mib(minutes, 6):.1f} MiB with six programs moving", flush=True)
    print(f"100,000 short processes of 1,000 programs: {under_strain(short_processes)}")
    print(f"1,000 large programs in turn: {under_strain(large_programs)}")
    print(f"ticks of 100 ms missed in 10 s with 10,000 processes: {missed_with_many_processes()}")
    print(f"ticks of 100 ms missed in 10 s with 12 greedy clients: {missed_with_busy_clients()}")


if __name__ == "__main__":
    main()
