"""Sizes the jobs of a workflow's step from its earlier runs. A Snakefile includes this file."""

import json
import math
import subprocess
import sys
from typing import Callable

MIB = 1 << 20
EXIT_NO_JOB = 3
EXIT_NOT_RUN = 127


def learned_mb(name: str, first_mb: int, by: str = "name") -> Callable[[object, int], int]:
    """Makes the function that gives each attempt's request, in MiB.

    `name` is a shell pattern for the names of the step's jobs, or with by="comment" for their
    comments. `first_mb` serves while jobmem has no answer, and no retry asks for less.
    """
    if by not in ("name", "comment"):
        raise ValueError(f"jobs are found by 'name' or by 'comment', not by {by!r}")

    def mem_mb(wildcards: object, attempt: int) -> int:
        command = ["jobmem", "advise", "--json", f"--{by}={name}"]
        try:
            done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                                  check=False)
        except OSError as error:
            # A workflow may also run on a host or in a container that has no jobmem.
            done = subprocess.CompletedProcess(command, EXIT_NOT_RUN, b"", f"{error}\n".encode())
        # A step that has never run is usual. After any other failure the workflow goes on too,
        # but its user must learn why the requests no longer shrink.
        if done.returncode not in (0, EXIT_NO_JOB):
            sys.stderr.write(f"No advice for {name}, so it asks for {first_mb * attempt} MiB.\n"
                             + done.stderr.decode(errors="replace"))
        advice = json.loads(done.stdout) if done.returncode == 0 else {}
        size = advice.get("suggested_request_bytes")
        if not size:
            return first_mb * attempt
        if attempt > 1:
            # A retry can come before the killed run's dump does.
            size = max(advice.get("retry_request_bytes") or size, first_mb * MIB)
        return math.ceil(size / MIB)

    return mem_mb
