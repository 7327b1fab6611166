"""Falsifies the evidence in one way after another, to show that the judge would object."""

import copy

from tests.soak import flatness
from tests.soak.compare import AWAY, MIB, READER_AWAY, Comparison


def setting(**fields):
    """A lie that the store and the dump agree on. A function is given the field's true value."""
    def falsify(run):
        for record in run.records[0], run.dumps[0].record:
            record.update({key: lie(record[key]) if callable(lie) else lie for key, lie in fields.items()})
    return falsify


def forget(run):
    run.records, run.dumps = [], []


def dump_without_the_log(run):
    dumped = run.dumps[0].record
    dumped.update(oom_kills=[{**kill, "pid": None} for kill in dumped["oom_kills"]], peak_needed_bytes=900 * MIB)


# Each has the fault that it must raise, and the kinds of job that it can be told of.
LIES = (
    ("it has no record", None, forget),
    ("it has 2 records", None, lambda run: run.records.append(run.records[0])),
    ("it has 0 dumps", None, lambda run: run.dumps.clear()),
    ("the dump and the store differ", None, lambda run: run.dumps[0].record.update(outcome="timeout")),
    ("uid is wrong", None, setting(uid=0)),
    ("name is unknown", ("hold",), setting(name=None)),
    ("the start is early", None, setting(start_ms=lambda time: time - 30_000)),
    ("the end is late", None, setting(end_ms=lambda time: time + 30_000)),
    ("outcome is unknown", None, setting(outcome="unknown")),
    ("outcome is wrong", ("cancel", "fail"), setting(outcome="completed")),
    ("exit_code is wrong", ("fail",), setting(exit_code=7)),
    ("kills are wrong", ("signal",), setting(verdict="oom_limit", oom_kill_count=1)),
    ("kills are wrong", ("oom-step", "oom-script"), setting(verdict="no_oom", oom_kill_count=0)),
    ("the peak is low or unknown", ("hold",), setting(peak_needed_bytes=MIB)),
    ("the request is lowered without proof", ("fail",), setting(suggested_request_bytes=MIB)),
    ("the request is not raised after a kill", ("oom-script",), setting(suggested_request_bytes=None)),
    ("the suggestion is below the need", ("hold",), setting(suggested_request_bytes=MIB)),
    ("the peak is high", ("hold",), setting(peak_needed_bytes=lambda size: 5 * size)),
)
# No outage excuses these.
LIES_IN_OUTAGES = (
    ("uid is wrong", None, setting(uid=0)),
    ("outcome is wrong", ("blink", "nap", "lasting"), setting(outcome="failed")),
    ("kills are wrong", ("blink", "nap", "lasting"), setting(verdict="oom_limit", oom_kill_count=1)),
    ("the dump and the store differ", ("oom-step", "oom-script"), dump_without_the_log),
    ("the peak is low or unknown", ("lasting",),
     setting(peak_needed_bytes=MIB, gaps=[], seen_from_start=False, peak_doubt="unobserved")),
    ("an outage left no gap", ("lasting",), setting(gaps=[])),
    ("a gap outlasts its cause", ("lasting",),
     setting(gaps=lambda gaps: [*gaps[:-1], {**gaps[-1], "end_ms": gaps[-1]["end_ms"] + 3_600_000}])),
)


def faults_of(differences):
    return {difference.what for difference in differences if not difference.excuse}


def tell(lies, comparisons):
    """Yields each lie's fault, and whether it was raised. One with no run to be told of is left out."""
    for fault, kinds, falsify in lies:
        for honest in comparisons:
            if honest.name in (kinds or [honest.name]) and honest.run.records and not faults_of(honest.differences()):
                run = copy.deepcopy(honest.run)
                falsify(run)
                yield fault, fault in faults_of(Comparison(run, honest.disturbances).differences())
                break


def tell_all(comparisons, usage):
    yield from tell(LIES, [each for each in comparisons if not each.met(AWAY + READER_AWAY)])
    yield from tell(LIES_IN_OUTAGES, [each for each in comparisons if each.met(AWAY)])
    leaking = [each._replace(anon_kib=each.anon_kib + 64 * i, descriptors=each.descriptors + i)
               for i, each in enumerate(usage)]
    for fault in "jobmemd grows", "jobmem-reader keeps descriptors":
        yield fault, fault in faults_of(flatness.differences(leaking))
