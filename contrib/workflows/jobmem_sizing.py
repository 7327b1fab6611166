"""Sizes the jobs of a workflow's step from its earlier runs. For Snakemake and Toil."""

import json
import math
import subprocess
from typing import Callable

MIB = 1 << 20


def learned_mb(name: str, first_mb: int) -> Callable[[object, int], int]:
    """Makes the function that gives each attempt's request, in MiB.

    `name` is a shell pattern for the names of the step's jobs. `first_mb` serves while jobmem has
    no answer, and no retry asks for less.
    """

    def mem_mb(wildcards: object, attempt: int) -> int:
        done = subprocess.run(["jobmem", "advise", "--json", "--name", name],
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, check=False)
        advice = json.loads(done.stdout) if done.returncode == 0 else {}
        size = advice.get("suggested_request_bytes")
        if not size:
            return first_mb * attempt
        if attempt > 1:
            # A retry can come before the killed run's dump does.
            size = max(advice.get("retry_request_bytes") or size, first_mb * MIB)
        return math.ceil(size / MIB)

    return mem_mb
