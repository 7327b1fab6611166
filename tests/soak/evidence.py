"""Reads the folder that a soak leaves. Times are Unix seconds, and the guest's zone is UTC."""

import json
import re
import tarfile
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple


@dataclass
class Run:
    """One run of a job as Slurm, the kernel and the job itself tell it, and what jobmem has of it."""
    job_id: str
    restart_count: int
    launched: float  # slurmd was told to start it
    done: float = None  # its last step was over
    account: dict = None  # its line in jobcomp.log
    kills: dict = field(default_factory=dict)  # by step, as slurmd counted them
    victims: list = field(default_factory=list)  # (step, pid), as the kernel logged them
    began: float = None  # its script ran from here
    alive: float = None  # until here at least
    number: int = None
    hook_failed: bool = False  # the epilog logged that it got no record
    records: list = field(default_factory=list)
    dumps: list = field(default_factory=list)

    def __str__(self):
        return f"job {self.job_id} run {self.restart_count} ({self.account['Name']})"


class Dump(NamedTuple):
    path: str
    file_uid: int
    record: dict


class Disturbance(NamedTuple):
    action: str
    began: float
    ended: float  # the daemon answered again


class Usage(NamedTuple):
    stage: str
    time: float
    unit: str
    pid: int
    rss_kib: int
    anon_kib: int
    descriptors: int
    jobs: int


def seconds_of(text):
    return datetime.fromisoformat(text + "+00:00").timestamp()


def lines_of(path):
    return path.read_text().splitlines()


def rows_of(path, row):
    types = row.__annotations__.values()
    return [row(*(kind(word) for kind, word in zip(types, line.split()))) for line in lines_of(path)]


def slurmd_lines(folder):
    """Each step writes to this log for itself, and a line can land in the middle of another."""
    text = (folder / "slurmd.log").read_text()
    return re.sub(r"^(.+?)(\[[\d-]{10}T[\d:.]{12}\] .*\n)", r"\2\1", text, flags=re.MULTILINE).splitlines()


def read_launches(folder):
    """Each job's runs in order, by its id."""
    jobs = defaultdict(list)
    for line in slurmd_lines(folder):
        time, text = seconds_of(line[1:24]), line[26:]
        if found := re.match(r"Launching batch job (\d+)", text):
            jobs[found[1]].append(Run(found[1], len(jobs[found[1]]), time))
        elif (found := re.match(r"launch task StepId=(\d+)", text)) and found[1] not in jobs:
            jobs[found[1]].append(Run(found[1], 0, time))
        elif found := re.match(r"\[(\d+)\.\w+\] done with job", text):
            jobs[found[1]][-1].done = time
        elif found := re.search(r"Detected (\d+) oom-kill event.* StepId=(\d+)\.(\w+)", text):
            jobs[found[2]][-1].kills[found[3]] = int(found[1])
    return dict(jobs)


def add_accounts(folder, jobs):
    for line in lines_of(folder / "jobcomp.log"):
        account = dict(word.split("=", 1) for word in line.split())
        # An array's task can be cancelled before it is launched.
        if account["JobId"] in jobs:
            next(run for run in jobs[account["JobId"]] if not run.account).account = account


def add_notes(folder, jobs):
    for word, job_id, restart_count, time, _, number in map(str.split, lines_of(folder / "notes")):
        for run in jobs.get(job_id, [])[int(restart_count):][:1]:
            run.alive, run.number = float(time), int(number)
            if word == "begin":
                run.began = float(time)
    # Of a task that was cancelled before its script began, only slurmd's times are known.
    for run in (run for runs in jobs.values() for run in runs):
        if not run.began and run.account and run.account["JobState"] == "CANCELLED":
            run.began, run.alive = run.done, run.launched


def run_at(runs, time):
    return next((run for run in reversed(runs) if run.launched <= time), runs[0])


def add_victims(folder, jobs):
    for line in lines_of(folder / "kernel.log"):
        if found := re.search(r"task_memcg=\S*/job_(\d+)/step_(\w+)\S*,pid=(\d+)", line):
            run_at(jobs[found[1]], float(line.split()[0])).victims.append((found[2], int(found[3])))


def add_failed_hooks(folder, jobs):
    for line in lines_of(folder / "epilog.log"):
        if found := re.search(r"no dump of job (\d+)", line):
            run_at(jobs[found[1]], float(line.split()[0])).hook_failed = True


def read_dumps(folder):
    with tarfile.open(folder / "dumps.tar") as archive:
        return [Dump(member.name.removeprefix("./"), member.uid, json.load(archive.extractfile(member)))
                for member in archive if member.name.endswith(".json")]


def with_readers_starts(disturbances, usage):
    """The daemon answers before a new reader does: under emulation, building the reader's sandbox
    can take many seconds. It is known to be back once it has been measured."""
    for each in disturbances:
        back = next((sample.time for sample in usage
                     if sample.unit == "jobmem-reader" and sample.time > each.ended), each.ended)
        yield each._replace(ended=back) if each.action in ("reader-restart", "reader-kill") else each
        if each.action in ("restart", "kill", "stop"):
            yield Disturbance("reader-start", each.ended, back)


class Evidence:
    def __init__(self, folder):
        jobs = read_launches(folder)
        for add in add_accounts, add_notes, add_victims, add_failed_hooks:
            add(folder, jobs)
        self.finished = (folder / "finished").exists()
        self.runs = [run for runs in jobs.values() for run in runs]
        self.usage = rows_of(folder / "usage", Usage)
        self.dealt = rows_of(folder / "disturbed", Disturbance)
        self.disturbances = sorted(with_readers_starts(self.dealt, self.usage), key=lambda each: each.began)
        self.log = lines_of(folder / "jobmem.log")
        self.strays = []  # records of jobs that Slurm never ran

        def run_of(record):
            runs = jobs.get(record["job_id"])
            if not runs:
                self.strays.append(record)
                return Run("", 0, 0)
            return run_at(runs, (record["end_ms"] or record["last_sample_ms"] or 0) / 1000)

        for record in map(json.loads, lines_of(folder / "store.jsonl")):
            run_of(record).records.append(record)
        for dump in read_dumps(folder):
            run_of(dump.record).dumps.append(dump)
