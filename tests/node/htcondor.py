"""Submits jobs to the guest's HTCondor."""

from tests.node.guest import run


def condor_submit(user, name, request, cpus, transfer, *scripts):
    """Submits one cluster with a memload job for each script, and returns the jobs' ids."""
    description = (f"executable = /usr/local/bin/memload\ntransfer_executable = false\n"
                   f"batch_name = {name}\nrequest_memory = {request}\nrequest_cpus = {cpus}\n"
                   f"should_transfer_files = {transfer}\n"
                   "queue arguments from (\n" + "\n".join(scripts) + "\n)\n")
    cluster = run("condor_submit -terse", user, description).split(".")[0]
    return [f"{cluster}.{process}" for process in range(len(scripts))]
