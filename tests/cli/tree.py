"""Builds the cgroup and /proc files that `jobmemd --sysroot` reads."""

import itertools
import os
import shutil
from pathlib import Path

MIB = 1 << 20
GIB = 1 << 30
V1_UNLIMITED = 9223372036854771712


def write(path, text):
    """Replaces a file in one step, so that the daemon never sees half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    new = path.with_name(path.name + ".new")
    new.write_bytes(text if isinstance(text, bytes) else os.fsencode(str(text)))
    new.replace(path)


class Cgroup:
    """One directory. set() takes bytes, and keeps what it is not given."""

    def __init__(self, tree, path):
        self.tree, self.path, self.dir = tree, path, tree.mount / path
        self.pids = []
        self.values = dict(anon=0, cache=0, shmem=0, swap=0, peak=0, faults=0, limit=None,
                           soft_limit=None, oom=0, oom_local=0, oom_kill=0)

    def set(self, **values):
        assert values.keys() <= self.values.keys(), values
        v = self.values
        v.update(values)
        total = v["anon"] + v["cache"] + v["shmem"]
        v["peak"] = max(v["peak"], total)
        files = self.v1_files(v, total) if self.tree.version == 1 else self.v2_files(v, total)
        if not self.tree.kernel_peak:
            files.pop("memory.peak", None)
        for name, text in files.items():
            write(self.dir / name, f"{text}\n")
        self.write_pids()
        return self

    @staticmethod
    def v1_files(v, total):
        return {
            "memory.limit_in_bytes": v["limit"] or V1_UNLIMITED,
            "memory.soft_limit_in_bytes": v["soft_limit"] or V1_UNLIMITED,
            "memory.stat": f"total_cache {v['cache'] + v['shmem']}\ntotal_rss {v['anon']}\n"
                           f"total_shmem {v['shmem']}\ntotal_swap {v['swap']}\n"
                           f"total_pgpgin {v['faults']}\ntotal_pgfault {v['faults']}",
            "memory.oom_control": f"oom_kill_disable 0\nunder_oom 0\noom_kill {v['oom_kill']}",
            "memory.usage_in_bytes": total,
            "memory.max_usage_in_bytes": v["peak"],
        }

    @staticmethod
    def v2_files(v, total):
        return {
            "memory.max": v["limit"] or "max",
            "memory.high": v["soft_limit"] or "max",
            "memory.stat": f"anon {v['anon']}\nfile {v['cache'] + v['shmem']}\nkernel 0\n"
                           f"shmem {v['shmem']}\nslab_reclaimable 0\npgfault {v['faults']}\n"
                           "thp_fault_alloc 0",
            "memory.events.local": f"oom {v['oom_local']}\noom_kill 0",
            "memory.events": f"oom {v['oom']}\noom_kill {v['oom_kill']}\noom_group_kill 0",
            "memory.swap.current": v["swap"],
            "memory.current": total,
            "memory.peak": v["peak"],
        }

    def write_pids(self):
        write(self.dir / "cgroup.procs", "".join(f"{pid}\n" for pid in self.pids))

    def child(self, path, **values):
        return self.tree.cgroup(f"{self.path}/{path}", **values)

    def spawn(self, **details):
        """Adds a process, with the arguments of Tree.process, and returns its pid."""
        pid = self.tree.process(**details)
        self.pids.append(pid)
        self.write_pids()
        return pid

    def exit(self, pid):
        self.pids.remove(pid)
        self.write_pids()
        shutil.rmtree(self.tree.root / "proc" / str(pid))

    def remove(self):
        """Removes the directory in one step, as rmdir does on cgroupfs."""
        gone = self.tree.root / "gone"
        self.dir.rename(gone)
        shutil.rmtree(gone)


class Tree:
    def __init__(self, root, version=2, kernel_peak=True):
        self.root, self.version, self.kernel_peak = Path(root), version, kernel_peak
        self.mount = self.root / "sys/fs/cgroup" / ("memory" if version == 1 else "")
        self.next_pid = itertools.count(1000)
        self.log_number = itertools.count(1)
        if version == 1:
            write(self.mount / "memory.usage_in_bytes", "0\n")
        else:
            write(self.mount / "cgroup.controllers", "cpu memory pids\n")
        write(self.root / "proc/sys/kernel/hostname", "wn-16\n")
        write(self.root / "dev/kmsg", "")
        self.set_boot("boot-1")
        self.set_memory(total=64 * GIB, available=60 * GIB)

    def set_boot(self, boot_id):
        write(self.root / "proc/sys/kernel/random/boot_id", f"{boot_id}\n")

    def set_memory(self, total, available):
        write(self.root / "proc/meminfo", f"MemTotal: {total >> 10} kB\n"
              f"MemAvailable: {available >> 10} kB\nSwapTotal: 0 kB\nSwapFree: 0 kB\n")

    def cgroup(self, path, **values):
        return Cgroup(self, path).set(**values)

    def process(self, pid=None, uid=1001, command="solver", anon=MIB, file=0, peak=0, parent=1,
                environ=None, cmdline=None):
        """Writes /proc/PID; with a pid, writes it anew."""
        pid = pid or next(self.next_pid)
        proc = self.root / "proc" / str(pid)
        rss = anon + file
        write(proc / "environ", "".join(f"{k}={v}\0" for k, v in (environ or {}).items()))
        write(proc / "cmdline", (cmdline or command) + "\0")
        write(proc / "status", f"Name:\t{command}\nPPid:\t{parent}\n"
              f"Uid:\t{uid}\t{uid}\t{uid}\t{uid}\nVmHWM:\t{max(peak, rss) >> 10} kB\n"
              f"VmRSS:\t{rss >> 10} kB\nRssAnon:\t{anon >> 10} kB\nRssFile:\t{file >> 10} kB\n"
              "RssShmem:\t0 kB\nVmSwap:\t0 kB\n")
        return pid

    def slurm_job(self, job_id, uid=1001, name="solver", step="batch", anon=100 * MIB,
                  limit=300 * MIB, environ=None, **values):
        """A job with one step and one process. It has .step, .task (cgroups) and .pid."""
        if self.version == 1:
            path, task = f"slurm/uid_{uid}/job_{job_id}", "task_0"
        else:
            path, task = f"system.slice/slurmstepd.scope/job_{job_id}", "user/task_0"
        job = self.cgroup(path, anon=anon, limit=limit, soft_limit=limit, **values)
        job.step = job.child(f"step_{step}", anon=anon)
        job.task = job.step.child(task, anon=anon)
        variables = {"SLURM_JOB_NAME": name, "SLURM_JOB_NUM_NODES": 1}
        if limit:
            variables["SLURM_MEM_PER_NODE"] = limit // MIB
        job.pid = job.task.spawn(uid=uid, anon=anon, environ={**variables, **(environ or {})})
        return job

    def log_kill(self, pid, command, victim, limited=None, anon=100 * MIB,
                 constraint="CONSTRAINT_NONE", in_burst=False, uid=1):
        """Logs an OOM kill in the cgroup `victim`, at the limit of `limited` or else the node's.
        In a burst the kernel leaves out the line that names the cgroups."""
        if limited:
            where, reason = f"CONSTRAINT_MEMCG,oom_memcg=/{limited.path}", "Memory cgroup out"
        else:
            where, reason = f"{constraint},global_oom", "Out"
        lines = [
            f"oom-kill:constraint={where},task_memcg=/{victim.path},task={command},pid={pid},uid={uid}",
            f"{reason} of memory: Killed process {pid} ({command}) total-vm:1kB, "
            f"anon-rss:{anon >> 10}kB, file-rss:0kB, shmem-rss:0kB, UID:{uid} pgtables:1kB"]
        lines = lines[in_burst:]
        with open(self.root / "dev/kmsg", "ab") as log:
            log.write(os.fsencode("".join(f"3,{next(self.log_number)},0,-;{l}\n" for l in lines)))
