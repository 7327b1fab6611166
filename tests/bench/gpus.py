"""What GPUs cost: 8 jobs on 8 cards with 4 processes each, sampled once a second. The drivers are
stand-ins, so this is jobmem's own share alone."""

import socket
import subprocess
import time
from pathlib import Path

from tests.bench.measuring import DEFAULTS, SECONDS, cpu_ms, kib, scratch
from tests.cli.gpu_drivers import Amd, Nvidia
from tests.cli.harness import BUILD, Case
from tests.cli.tree import GIB

CARDS, PROCESSES = 8, 4


def measure_daemon(case: Case, nvidia: Nvidia, title: str) -> None:
    case.start(DEFAULTS, env=case.environment(**nvidia.variables))
    case.ticks(8)
    before = cpu_ms([case.daemon.pid])
    time.sleep(SECONDS)
    print(f"daemon, {title}: {(cpu_ms([case.daemon.pid]) - before) / SECONDS:.2f} ms of CPU a second")
    case.stop()


def measure_helper(case: Case, nvidia: Nvidia, vendor: str, *command: object) -> None:
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with subprocess.Popen(command, stdin=theirs, env=case.environment(**nvidia.variables)) as helper, ours, theirs:
        for second in range(SECONDS + 1):
            ours.send(vendor.encode())
            assert ours.recv(1 << 20).count(b'"pid"') == CARDS * PROCESSES
            time.sleep(1)
            if second == 0:
                before = cpu_ms([helper.pid])
        print(f"{vendor} helper, as {Path(command[0]).name}: {(cpu_ms([helper.pid]) - before) / SECONDS:.2f} ms "
              f"of CPU a second, RSS {kib(helper.pid, 'Rss')} KiB, its own {kib(helper.pid, 'Anonymous')} KiB")


def main() -> None:
    with scratch() as case:
        nvidia, lines, pids = Nvidia(case.dir, BUILD), [], []
        for card in range(CARDS):
            job = case.tree.slurm_job(card + 1)
            pids.append([job.pid] + [job.task.spawn() for _ in range(PROCESSES - 1)])
            lines += [f"gpu GPU-{card} 81920 NVIDIA A100"] + [f"compute {pid} 1024" for pid in pids[-1]]
        nvidia.set(*lines)
        measure_daemon(case, nvidia, "no GPU")
        (case.tree.root / "proc/driver/nvidia").mkdir(parents=True)
        measure_daemon(case, nvidia, "with GPUs")
        measure_helper(case, nvidia, "nvidia", BUILD / "jobmem-gpu")

        amd = Amd(case.tree.root)
        for gpu_id, holders in zip([amd.card() for _ in range(CARDS)], pids):
            for pid in holders:
                amd.hold(pid, gpu_id, GIB)
        measure_helper(case, nvidia, "amd", BUILD / "jobmemd", "--gpu-helper", "--sysroot", case.tree.root)


if __name__ == "__main__":
    main()
