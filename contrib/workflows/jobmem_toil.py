"""Toil jobs that ask for jobmem's request, and after a failure for its retry request.

Toil's workers load this module too, so put its directory in PYTHONPATH, which Toil hands on.
"""

import glob
from typing import Any, Callable

from toil.job import CheckpointJobDescription, Job, JobDescription, JobFunctionWrappingJob

from jobmem_sizing import MIB, learned_mb


class _Description(JobDescription):
    """Toil keeps this in its job store, so the count of attempts outlives a restart."""

    first_mb = 0
    attempt = 1

    def request_bytes(self) -> int:
        names = f"toil_job_*_{glob.escape(self.unitName)}"
        return learned_mb(names, self.first_mb)(None, self.attempt) * MIB

    def setupJobAfterFailure(self, *args: Any, **kwargs: Any) -> None:
        # Toil's own choice would be --defaultMemory at least, however small the step is.
        failed_bytes = self.memory
        super().setupJobAfterFailure(*args, **kwargs)
        self.attempt += 1
        self.memory = max(self.request_bytes(), failed_bytes)


class _CheckpointDescription(_Description, CheckpointJobDescription):
    pass


class _Described(Job):
    """Toil's wrapper of a function does not pass descriptionClass on, so this comes behind it."""

    def __init__(self, checkpoint: bool, **options: Any) -> None:
        super().__init__(descriptionClass=_CheckpointDescription if checkpoint else _Description,
                         **options)


class LearnedJob(JobFunctionWrappingJob, _Described):
    """Like Job.wrapJobFn, with `first_mb` in place of `memory`.

    Jobs of one `name` share their history. It is MODULE.FUNCTION unless given, since the pattern
    for a bare `index` would also fit `bwa_index`.
    """

    def __init__(self, function: Callable[..., Any], *args: Any, first_mb: int,
                 **kwargs: Any) -> None:
        if "memory" in kwargs:
            raise TypeError("a LearnedJob takes first_mb, not memory")
        super().__init__(function, *args, **kwargs)
        description = self.description
        if not description.unitName:
            description.unitName = f"{self.userFunctionModule.name}.{self.userFunctionName}"
        description.first_mb = first_mb
        description.memory = description.request_bytes()
