"""Judges the memory and descriptors of the daemon and the reader."""

from statistics import median

from tests.soak.compare import Difference

UNITS = ("jobmemd", "jobmem-reader")
# The heap moves with the number of jobs that run at once.
SLACK_KIB = 128


def last_life(usage, unit):
    """The samples under load of the unit's last process, since a restart hides a leak."""
    samples = [each for each in usage if each.unit == unit and each.stage == "during"]
    return [each for each in samples if each.pid == samples[-1].pid]


def quarters(samples, figure):
    count = len(samples)
    return [median(getattr(each, figure) for each in samples[count * i // 4:count * (i + 1) // 4])
            for i in range(4)]


def at_rest(usage, unit):
    """The descriptors with no job running, before the soak and after it."""
    return [each.descriptors for each in usage if each.unit == unit and each.stage != "during"]


def differences(usage):
    for unit in UNITS:
        samples = last_life(usage, unit)
        if len(samples) < 4:
            yield Difference(f"{unit} has too few samples since its last start")
            continue
        # Caches fill in the first quarter.
        for figure in "rss_kib", "anon_kib":
            _, second, _, fourth = quarters(samples, figure)
            if fourth > second + SLACK_KIB:
                yield Difference(f"{unit} grows", detail=f"{figure} from {second} to {fourth}")
        counts = at_rest(usage, unit)
        if len(counts) != 2 or counts[1] > counts[0]:
            yield Difference(f"{unit} keeps descriptors", detail=f"{counts} at rest")


def describe(usage):
    for unit in UNITS:
        samples = last_life(usage, unit)
        if len(samples) < 4:
            continue
        yield f"{unit}, medians of each quarter of its last {(samples[-1].time - samples[0].time) / 60:.0f} min:"
        for figure in "rss_kib", "anon_kib", "descriptors":
            most = max(getattr(each, figure) for each in usage if each.unit == unit)
            medians = " ".join(f"{value:6.0f}" for value in quarters(samples, figure))
            yield f"  {figure:12}{medians}; at most {most} in the whole soak"
        yield f"  descriptors at rest, before and after: {at_rest(usage, unit)}"
