"""What a waiter in each job of a full node costs. The jobs are files, sampled once a second."""

import subprocess
import time

from tests.bench.measuring import DEFAULTS, SECONDS, cpu_ms, kib, scratch
from tests.cli.harness import BUILD
from tests.waiting import wait_for

JOBS = 384


def measure(title: str, daemon: int, waiters: list[int]) -> None:
    before = cpu_ms([daemon]), cpu_ms(waiters)
    time.sleep(SECONDS)
    print(f"{title}: daemon {(cpu_ms([daemon]) - before[0]) / SECONDS:.2f} ms of CPU a second and "
          f"{kib(daemon, 'Rss')} KiB; waiters {(cpu_ms(waiters) - before[1]) / SECONDS:.2f} ms a second")


def main() -> None:
    with scratch() as case:
        for job_id in range(1, JOBS + 1):
            case.tree.slurm_job(job_id)
        case.start(DEFAULTS)
        case.ticks(8)
        measure("no waiters", case.daemon.pid, [])
        waiters = [subprocess.Popen([BUILD / "jobmem", "wait", str(job_id)], env=case.environment())
                   for job_id in range(1, JOBS + 1)]
        for waiter in waiters:
            case.addCleanup(waiter.wait)
            case.addCleanup(waiter.kill)
        wait_for(lambda: case.status()["waiter_count"] == JOBS, "the waiters", pause=0.5)
        measure(f"{JOBS} waiters", case.daemon.pid, [waiter.pid for waiter in waiters])
        print(f"a waiter: RSS {kib(waiters[0].pid, 'Rss')} KiB, "
              f"of which its own {kib(waiters[0].pid, 'Anonymous')} KiB")

        case.stop()
        case.start()
        began = time.monotonic()
        wait_for(lambda: case.status()["waiter_count"] == JOBS, "the waiters", pause=0.1)
        print(f"after a restart all are back in {time.monotonic() - began:.1f} s, "
              f"and {case.status()['refused_client_count']} connections were refused")


if __name__ == "__main__":
    main()
