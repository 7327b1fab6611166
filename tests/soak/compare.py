"""Holds what jobmem has of one run against the other accounts of it.

Each check yields Differences. One is excused only by a rule that the manual states, and only if
that rule's conditions held."""

import re
from typing import NamedTuple

from tests.soak.evidence import seconds_of
from tests.soak.plan import KINDS

MIB = 1 << 20
# The daemon may be this late without calling it a stall.
LATE_S = 2
# Slurm's epilog has reached the daemon this long after the last step.
HOOK_S = 10
# A daemon that is killed loses what it has not saved, and saves a steady job this seldom.
UNSAVED_S = 360
# What a job holds beside its workload: Slurm's processes, a shell and page tables.
OVERHEAD_BYTES = 8 * MIB
# The witnesses read the clock at slightly different moments.
ROUNDING_S = 0.1
DOWN = ("restart", "kill", "stop")
AWAY = (*DOWN, "stall")
READER_AWAY = ("reader-start", "reader-restart", "reader-kill", "reader-stall")
STOPPED_BY_SLURM = ("CANCELLED", "PENDING", "TIMEOUT")
# The beginnings of the fields that the kernel's report of a kill can change.
FROM_THE_LOG = ("peak_", "at_peak_", "program_count", "verdict", "oom_kill_count", "sizing", "suggested_")
SIGNAL_BASE, SIGKILL, SIGTERM = 128, 9, 15


class Difference(NamedTuple):
    what: str
    excuse: str = None
    detail: str = ""


def gaps_of(record):
    return [(gap["start_ms"] / 1000, gap["end_ms"] / 1000) for gap in record["gaps"]]


class Comparison:
    def __init__(self, run, disturbances):
        self.run, self.account, self.disturbances = run, run.account, disturbances
        self.name = run.account["Name"]
        self.kind = KINDS[self.name]
        self.uid = int(re.search(r"\((\d+)\)", run.account["UserId"])[1])
        self.state = run.account["JobState"]
        self.is_rerun = self.name == "requeue" and run.restart_count > 0
        self.outcome = "completed" if self.is_rerun else self.kind.outcome
        self.request_bytes = int(re.search(r"mem=(\d+)M", run.account["Tres"])[1]) * MIB
        self.kill_count = sum(run.kills.values())
        # The controller notes the end, to the second, before it signals the job.
        stopped = seconds_of(run.account["EndTime"]) if self.state in STOPPED_BY_SLURM else 0
        self.alive = max(run.alive, stopped)

    def met(self, actions, since=None, until=None):
        """The disturbances of these kinds in that time, by default from the launch to the hook."""
        since, until = since or self.run.launched, until or self.run.done + HOOK_S
        return [each for each in self.disturbances
                if each.action in actions and each.began <= until and since <= each.ended + LATE_S]

    def lay_within(self, actions):
        return any(each.began - LATE_S <= self.run.began and self.alive <= each.ended
                   for each in self.met(actions))

    def ended_within(self, actions):
        return bool(self.met(actions, self.alive, self.run.done + LATE_S))

    def seconds_outside(self, actions):
        """How long its script ran clear of these disturbances."""
        clear, since = 0, self.run.began
        for each in self.met(actions, self.run.began, self.alive):
            clear += max(each.began - since, 0)
            since = max(since, each.ended + LATE_S)
        return clear + max(self.alive - since, 0)

    def exit_code(self):
        status, signal = map(int, self.account["ExitCode"].split(":"))
        if self.state in STOPPED_BY_SLURM:
            return SIGNAL_BASE + SIGTERM
        if self.state == "OUT_OF_MEMORY":
            return SIGNAL_BASE + SIGKILL if self.kind.state == self.state else 0
        return SIGNAL_BASE + signal if signal else status

    def check_witnesses(self):
        """The judge is only as good as its truth, so the other accounts must agree."""
        if self.state != ("COMPLETED" if self.is_rerun else self.kind.state):
            yield Difference("Slurm and the plan differ", detail=self.state)
        if not self.kill_count == len(self.run.victims) >= self.name.startswith("oom"):
            yield Difference("Slurm and the kernel differ", detail=f"{self.run.kills} {self.run.victims}")

    def check_identity(self, record):
        alias = "{ArrayJobId}_{ArrayTaskId}".format(**self.account) if "ArrayJobId" in self.account else None
        for key, truth in (("uid", self.uid), ("name", self.name), ("aliases", [alias] if alias else []),
                           ("restart_count", self.run.restart_count), ("partition", "normal"),
                           ("requested_bytes", self.request_bytes), ("limit_bytes", self.request_bytes)):
            if record[key] not in (truth, None, []):
                yield Difference(f"{key} is wrong", detail=f"{record[key]}, not {truth}")
            elif record[key] != truth:
                yield Difference(f"{key} is unknown", self.excuse_identity(key, record))

    def excuse_identity(self, key, record):
        if not record["sample_count"]:
            unseen = self.met(AWAY) and self.seconds_outside(AWAY) < LATE_S
            return "the daemon was away, and the record has no samples" if unseen else None
        away = AWAY if key in ("uid", "limit_bytes", "requested_bytes") else AWAY + READER_AWAY
        if self.seconds_outside(away) >= LATE_S:
            return None
        if self.met(away):
            return "its script ran while the daemon or the reader was away"
        return "it was over before the reader saw it" if key in ("name", "aliases", "restart_count") else None

    def was_found_running(self, record):
        start = record["start_ms"] / 1000
        return record["sample_count"] and not record["seen_from_start"] and self.met(DOWN, start, start)

    def check_start(self, record):
        start = record["start_ms"] / 1000
        if start < self.run.launched - ROUNDING_S:
            yield Difference("the start is early", self.excuse_time(record, self.run.launched),
                             f"{self.run.launched - start:.1f} s")
        elif start > self.run.began + LATE_S:
            excuse = "a new daemon found it running, and the record says so" if self.was_found_running(record) else None
            yield Difference("the start is late", excuse or self.excuse_time(record, start),
                             f"{start - self.run.began:.1f} s")

    def check_end(self, record):
        end = record["end_ms"] / 1000
        if end < self.alive - ROUNDING_S:
            yield Difference("the end is early", self.excuse_by_brief_stall(record, end, self.alive),
                             f"{self.alive - end:.1f} s")
        elif end > self.run.done + LATE_S:
            excuse = self.excuse_time(record, end) or self.excuse_by_brief_stall(record, self.run.done, end)
            yield Difference("the end is late", excuse, f"{end - self.run.done:.1f} s")

    def excuse_by_brief_stall(self, record, since, until):
        # The daemon is late only from its next tick on.
        brief = until - since < LATE_S + record["interval_ms"] / 1000
        return "a stall was too short to notice" if brief and self.met(["stall"], since, until) else None

    def excuse_time(self, record, time):
        if any(since - LATE_S <= time <= until + LATE_S for since, until in gaps_of(record)):
            return "it lies in a gap of the record"
        if not record["sample_count"] and record["start_ms"] == record["end_ms"] and self.met(AWAY):
            return "the daemon was away, and the record has only the time that it heard of the job"
        return None

    def check_gaps(self, record):
        gaps = gaps_of(record)
        for since, until in gaps:
            causes = self.met(AWAY, since, until)
            if not causes:
                yield Difference("a gap has no cause", detail=f"{until - since:.1f} s from {since}")
            elif until > causes[-1].ended + HOOK_S or since < causes[0].began - UNSAVED_S:
                yield Difference("a gap outlasts its cause",
                                 detail=f"{causes[0].began - since:.1f} s before, {until - causes[-1].ended:.1f} after")
        # The other disturbances can be over in less time than makes a gap.
        for each in self.met(("stall", "stop")):
            hidden_s = min(each.ended - LATE_S, self.alive) - max(each.began + LATE_S, record["start_ms"] / 1000)
            if hidden_s > 2 * LATE_S and not any(since < each.ended and each.began < until for since, until in gaps):
                yield Difference("an outage left no gap", detail=f"{each}")

    def check_ending(self, record):
        outcome, exit_code = record["outcome"], record["exit_code"]
        if outcome == "unknown":
            yield Difference("outcome is unknown", self.excuse_ending(), self.outcome)
        elif (outcome, self.outcome, record["planned_end_ms"]) == ("interrupted", "timeout", None):
            yield Difference("a timeout reads interrupted", "Slurm before 23.02 tells no planned end")
        elif outcome != self.outcome:
            yield Difference("outcome is wrong", detail=f"{outcome}, not {self.outcome}")
        if exit_code is None:
            yield Difference("exit_code is unknown", self.excuse_ending(), self.outcome)
        elif (exit_code, outcome, self.account["ExitCode"]) == (0, "unknown", "0:0") and self.exit_code():
            yield Difference("a job that Slurm stopped has exit_code 0", "so has Slurm, and the outcome is unknown")
        elif exit_code != self.exit_code():
            yield Difference("exit_code is wrong", detail=f"{exit_code}, not {self.exit_code()}; {outcome}")
        if record["died_command"] and self.outcome == "completed" and not self.kill_count:
            yield Difference("a program is said to have died", detail=record["died_command"])

    def excuse_ending(self):
        if self.ended_within(AWAY):
            return "it ended while the daemon was away"
        if self.outcome == "completed" and self.met((*DOWN, "reader-start"), until=self.run.done + LATE_S):
            return "a restart lost some of its exit records"
        return None

    def check_kills(self, record):
        verdict = "oom_limit" if self.kill_count else "no_oom"
        if record["verdict"] == "unknown" and self.kill_count:
            yield Difference("a kill is unknown", self.excuse_kill())
        elif record["verdict"] == "unknown":
            unseen = self.ended_within(AWAY)
            yield Difference("verdict is unknown", "it ended while the daemon was away" if unseen else None)
        elif (record["verdict"], record["oom_kill_count"]) != (verdict, self.kill_count):
            yield Difference("kills are wrong",
                             detail=f"{record['verdict']} {record['oom_kill_count']}, not {self.kill_count}")

    def excuse_kill(self):
        if any(self.met(DOWN, each.ended, each.ended + LATE_S)[1:] for each in self.met(DOWN)):
            return "the daemon was stopped again before it had read the kernel log"
        return None

    def check_sizes(self, record):
        suggestion = record["suggested_request_bytes"] or self.request_bytes
        if suggestion < self.request_bytes and (record["outcome"] != "completed" or self.kill_count):
            yield Difference("the request is lowered without proof", detail=f"{suggestion}")
        # A step that hit its own limit is no reason to ask more for the job.
        if self.name in ("oom-script", "oom-child") and record["limit_bytes"] and suggestion <= self.request_bytes:
            yield Difference("the request is not raised after a kill", detail=f"{record['verdict']} {suggestion}")
        if not self.kind.holds:
            return
        need = self.run.number * MIB
        if suggestion < need:
            yield Difference("the suggestion is below the need", detail=f"{suggestion}, not {need}")
        if (record["peak_needed_bytes"] or 0) > need + OVERHEAD_BYTES:
            yield Difference("the peak is high", detail=f"{record['peak_needed_bytes']}, not {need}")
        if not (record["peak_needed_min_bytes"] or 0) - OVERHEAD_BYTES <= need <= (record["peak_needed_max_bytes"] or need):
            yield Difference("the need is outside the peak's range",
                             detail=f"{record['peak_needed_min_bytes']} {record['peak_needed_max_bytes']} {need}")
        if (record["peak_needed_bytes"] or 0) < 0.9 * need:
            found_late = self.was_found_running(record) and record["peak_doubt"] == "unobserved"
            honest = record["gaps"] or found_late or not record["sample_count"]
            yield Difference("the peak is low or unknown",
                             "the daemon was away, and the record says so" if honest and self.met(AWAY) else None,
                             f"{record['peak_needed_bytes']}, not {need}")

    def check_dump(self, record):
        if len(self.run.dumps) != 1:
            ownerless = record["uid"] is None and not self.run.dumps and not self.kill_count
            yield Difference(f"it has {len(self.run.dumps)} dumps", "its owner is unknown" if ownerless else None)
            return
        path, file_uid, dumped = self.run.dumps[0]
        if (path, file_uid) != (f"{self.uid}/{self.run.job_id}/node1.{dumped['start_ms']}.json", self.uid):
            yield Difference("the dump is misplaced", detail=f"{path}, of uid {file_uid}")
        if self.was_dumped_before_the_log(record, dumped):
            yield Difference("the dump knows less of a kill", "it was written before a new daemon had the kernel log")
            return
        if keys := [key for key in record if record[key] != dumped[key]]:
            yield Difference("the dump and the store differ",
                             detail=", ".join(f"{key} {dumped[key]} and {record[key]}" for key in keys))
        victims = [(kill["step"], kill["pid"]) for kill in dumped["oom_kills"]]
        if victims != self.run.victims and dumped["verdict"] != "unknown":
            yield Difference("the victims are wrong", detail=f"{victims}, not {self.run.victims}")

    def was_dumped_before_the_log(self, record, dumped):
        victims = [(kill["step"], kill["pid"]) for kill in dumped["oom_kills"]]
        # The counters name no step whose cgroup went while the daemon was down.
        counted = (all(dumped[key] == record[key] for key in ("verdict", "oom_kill_count"))
                   and len(victims) == len(self.run.victims)
                   and all(told == (step, None) or told == (None, None) and self.met(DOWN)
                           for told, (step, _) in zip(victims, self.run.victims)))
        unknown = not victims and dumped["verdict"] == "unknown"
        peak_bytes = record["peak_needed_bytes"] or 0
        # A hook waits on the socket, so the job may have ended before the new daemon began.
        return (record["oom_kill_count"] and (counted or unknown) and self.met(["reader-start"], since=self.alive)
                and all(dumped[key] in (record[key], None) or key.startswith(FROM_THE_LOG) for key in record)
                and (dumped["peak_needed_bytes"] or 0) <= peak_bytes <= (dumped["peak_needed_max_bytes"] or peak_bytes)
                and (dumped["suggested_request_bytes"] or self.request_bytes) >= self.request_bytes)

    def differences(self):
        yield from self.check_witnesses()
        records = self.run.records
        if not records and not self.run.dumps:
            unseen = self.lay_within(DOWN) and self.run.hook_failed and not self.kill_count
            yield Difference("it has no record", "it began and ended while the daemon was down" if unseen else None)
        elif len(records) != 1:
            yield Difference(f"it has {len(records)} records")
        elif records[0]["state"] != "ended":
            yield Difference("it is still running")
        else:
            for check in (self.check_identity, self.check_start, self.check_end, self.check_gaps,
                          self.check_ending, self.check_kills, self.check_sizes, self.check_dump):
                yield from check(records[0])
