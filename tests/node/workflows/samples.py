"""A Toil workflow of one step, whose samples differ in size: samples.py STORE FIRST_MB MIB..."""

import subprocess
from pathlib import Path

from jobmem_toil import LearnedJob
from toil.common import Toil
from toil.job import Job


def align(job, mib, directory):
    subprocess.run(["memload", "anon", mib, "sleep", "4000"], check=True)
    (directory / f"{mib}.done").touch()


if __name__ == "__main__":
    parser = Job.Runner.getDefaultArgumentParser()
    parser.add_argument("first_mb", type=int)
    parser.add_argument("samples", nargs="+")
    options = parser.parse_args()
    first, *others = [LearnedJob(align, mib, Path.cwd(), first_mb=options.first_mb, disk="1M")
                      for mib in options.samples]
    for job in others:
        first.addChild(job)
    with Toil(options) as toil:
        toil.start(first)
