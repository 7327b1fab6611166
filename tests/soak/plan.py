"""What the soak does, from a seed: the jobs that it submits, and what befalls jobmem meanwhile."""

import random
from typing import NamedTuple


class Kind(NamedTuple):
    """A kind of job in the script `job`, which is given one of `numbers`."""
    weight: float
    state: str = "COMPLETED"  # as Slurm must log it
    outcome: str = "completed"
    numbers: tuple = (0,)
    options: str = ""
    holds: bool = False  # its number is the MiB that it holds for 3 s


SIZES_MIB = (12, 16, 24)
KINDS = {
    "blink": Kind(22),
    "nap": Kind(10, numbers=(1, 2, 4, 8)),
    "sort": Kind(5),
    "xz": Kind(3),
    "awk": Kind(5),
    "perl": Kind(4),
    "sqlite": Kind(3),
    "shm": Kind(2, numbers=SIZES_MIB, options="--mem=200", holds=True),
    "hold": Kind(5, numbers=SIZES_MIB, options="--mem=200", holds=True),
    "steps": Kind(2, numbers=SIZES_MIB, options="--mem=200", holds=True),
    "alone": Kind(2, numbers=(0, 3)),
    "fail": Kind(9, "FAILED", "failed", (1, 2, 3, 42)),
    "signal": Kind(5, "FAILED", "interrupted", (9, 11, 15)),
    "oom-script": Kind(2, "OUT_OF_MEMORY", "interrupted", (60,), "--mem=30"),
    "oom-child": Kind(1.5, "OUT_OF_MEMORY", "failed", (60,), "--mem=30"),
    "oom-step": Kind(2, numbers=(60,), options="--mem=100"),
    "cancel": Kind(4, "CANCELLED", "interrupted"),
    "requeue": Kind(2, "PENDING", "interrupted"),
    "overtime": Kind(1, "TIMEOUT", "timeout", options="--time=1"),
    "lasting": Kind(0, numbers=SIZES_MIB, options="--mem=200", holds=True),
}
NEVER_ARRAYS = {"alone", "overtime", "requeue"}
UIDS = (1001, 1002)

# Each has a weight, and a range for its length in seconds. A reload sets flush_interval to that.
DISTURBANCES = {
    "restart": (3, 0, 0),
    "kill": (3, 0, 0),
    "stop": (1.5, 3, 20),
    "stall": (3, 1, 20),
    "reload": (2, 2, 8),
    "reader-restart": (1, 0, 0),
    "reader-kill": (1, 0, 0),
    "reader-stall": (1, 1, 20),
}
# A restart hides a leak, so the calm stretch at the end has only these.
GENTLE = ("stall", "reload", "reader-stall")


def submissions(seed, seconds):
    """Lines of UID TASKS KIND NUMBER OPTIONS: more than the guest can run in that time."""
    dice = random.Random(seed)
    for uid, size in zip(UIDS * 2, SIZES_MIB):
        yield f"{uid} 1 lasting {size} {KINDS['lasting'].options}"
    for name in dice.choices(list(KINDS), [kind.weight for kind in KINDS.values()], k=10 * seconds):
        kind = KINDS[name]
        tasks = 1 if name in NEVER_ARRAYS or dice.random() < 0.75 else dice.randint(2, 5)
        array = f"--array=1-{tasks}" if tasks > 1 else ""
        yield f"{dice.choice(UIDS)} {tasks} {name} {dice.choice(kind.numbers)} {kind.options} {array}"


def disturbances(seed, seconds, calm_seconds):
    """Lines of SECOND ACTION LENGTH."""
    dice = random.Random(seed)
    at = 20
    while at < seconds - 20:
        names = list(DISTURBANCES) if at < seconds - calm_seconds else GENTLE
        name, = dice.choices(names, [DISTURBANCES[name][0] for name in names])
        length = dice.randint(*DISTURBANCES[name][1:])
        yield f"{at} {name} {length}"
        at += length + dice.randint(3, 60)
