"""What kernels and schedulers that no lab guest has show of a job, and what jobmem makes of it."""

import signal

from tests.cli.harness import Case
from tests.cli.layouts import job_ad
from tests.cli.tree import GIB, MIB, write


class MeasureCase(Case):
    def begin(self, anon, limit):
        self.tree.set_memory(total=1024 * GIB, available=700 * GIB)
        self.start()
        self.job = self.tree.slurm_job(7, anon=anon, limit=limit)
        self.record(7, name="solver", needed_bytes=anon)

    def show(self, total, files=None, **stat):
        """Makes the kernel show this total, these keys of memory.stat and these files, at once."""
        v1 = self.cgroup_version == 1
        values = self.job.values
        values["peak"] = max(values["peak"], total)
        files = {
            "memory.stat": "\n".join(f"{'total_' * v1}{key} {value}" for key, value in stat.items()),
            "memory.usage_in_bytes" if v1 else "memory.current": total,
            "memory.max_usage_in_bytes" if v1 else "memory.peak": values["peak"],
            **(files or {})}
        self.daemon.send_signal(signal.SIGSTOP)
        for name, text in files.items():
            write(self.job.dir / name, f"{text}\n")
        self.daemon.send_signal(signal.SIGCONT)
        self.record(7, total_bytes=total)

    def log_lines(self, *lines):
        with open(self.tree.root / "dev/kmsg", "a", encoding="ascii") as log:
            log.write("".join(f"3,{next(self.tree.log_number)},0,-;{line}\n" for line in lines))


class V2(MeasureCase):
    def test_a_locked_file_is_needed(self):
        self.begin(2 * GIB, 64 * GIB)
        self.show(52 * GIB, anon=2 * GIB, inactive_anon=2 * GIB, file=50 * GIB, active_file=0,
                  inactive_file=0, unevictable=50 * GIB, file_mapped=50 * GIB)
        self.record(7, peak_needed_bytes=52 * GIB, cache_bytes=0)

    def test_huge_pages_are_needed(self):
        self.begin(2 * GIB, 64 * GIB)
        self.show(52 * GIB, anon=2 * GIB, file=0, hugetlb=50 * GIB)
        self.record(7, peak_needed_bytes=52 * GIB)

    def test_a_kill_for_a_numa_binding_is_not_the_nodes(self):
        self.begin(120 * GIB, 400 * GIB)
        pid = self.job.pid
        self.log_lines(
            "oom-kill:constraint=CONSTRAINT_MEMORY_POLICY,nodemask=0,cpuset=task_0,"
            f"mems_allowed=0-7,global_oom,task_memcg=/{self.job.task.path},task=solver,"
            f"pid={pid},uid=1001",
            f"Out of memory: Killed process {pid} (solver) total-vm:1kB, "
            f"anon-rss:{120 << 20}kB, file-rss:0kB, shmem-rss:0kB, UID:1001")
        self.assertEqual(self.record(7, verdict="oom_numa")["oom_kills"][0]["scope"], "numa")

    def test_a_kill_at_a_limit_that_the_job_set_names_that_limit(self):
        self.begin(GIB, 8 * GIB)
        box = self.job.task.child("box", anon=GIB, limit=GIB)
        pid = box.spawn(anon=GIB)
        self.record(7, rss_bytes=2 * GIB)
        write(box.dir / "memory.events.local", "oom 1\noom_kill 1\n")
        self.job.set(oom=1, oom_kill=1)
        self.tree.log_kill(pid, "solver", box, box, anon=GIB)
        job = self.record(7, lambda job: job["oom_kills"] and job["oom_kills"][0]["pid"] == pid)
        self.assertEqual([(kill["scope"], kill["limit_bytes"]) for kill in job["oom_kills"]],
                         [("inner", GIB)])


class V1(MeasureCase):
    cgroup_version = 1

    def test_kernel_memory_is_needed(self):
        self.begin(2 * GIB, 64 * GIB)
        self.show(52 * GIB, {"memory.kmem.usage_in_bytes": 50 * GIB}, rss=2 * GIB, cache=0)
        self.record(7, peak_needed_bytes=52 * GIB)

    def test_major_faults_at_the_limit_are_thrashing_where_refaults_are_not_counted(self):
        self.begin(2 * GIB, 64 * GIB)
        self.show(64 * GIB, {"memory.failcnt": 10**6}, rss=2 * GIB, cache=62 * GIB,
                  mapped_file=61 * GIB, pgpgin=10**8, pgfault=6 * 10**6, pgmajfault=3 * 10**6)
        job = self.record(7, starvation="thrashing", sizing="starved", peak_mapped_bytes=61 * GIB)
        self.assertIsNone(job["stall_ms"])
        self.assertGreater(job["suggested_request_bytes"], 64 * GIB)

    def test_linux_3_10_tells_of_a_kill_only_in_its_log(self):
        self.begin(511 * MIB, 512 * MIB)
        job = self.job
        for group in (job, job.step, job.task):
            write(group.dir / "memory.oom_control", "oom_kill_disable 0\nunder_oom 0\n")
        self.log_lines(
            f"Task in /{job.task.path} killed as a result of limit of /{job.path}",
            f"Memory cgroup out of memory: Kill process {job.pid} (solver) score 917 or "
            "sacrifice child",
            f"Killed process {job.pid} (solver), UID 1001, total-vm:600000kB, "
            "anon-rss:466160kB, file-rss:13684kB, shmem-rss:0kB")
        self.record(7, verdict="oom_limit", oom_kill_count=1)

    def test_htcondor_10_kills_in_the_kernels_place(self):
        self.start()
        job = self.tree.cgroup("htcondor/condor_execute_slot1_1@wn-16", anon=2 * GIB, limit=2 * GIB)
        job.spawn(environ=job_ad(self.tree, {"ClusterId": 10, "ProcId": 0, "RequestMemory": 2048}))
        self.record("10.0", verdict="no_oom")
        write(job.dir / "memory.oom_control", "oom_kill_disable 1\nunder_oom 1\noom_kill 0\n")
        record = self.record("10.0", verdict="oom_limit", sizing="too_small")
        self.assertEqual([kill["source"] for kill in record["oom_kills"]], ["scheduler"])

    def test_pbs_can_keep_the_request_in_the_soft_limit(self):
        self.start()
        job = self.tree.cgroup("pbs_jobs.service/jobid/20.srv", anon=3 * GIB, limit=16 * GIB,
                               soft_limit=2 * GIB)
        job.spawn()
        self.record("20.srv", requested_bytes=2 * GIB, sizing="over_request")
