"""A hook for OpenPBS 20 or PBS Professional 2020 and later: writes the job's dump on each node.

The cgroup hook turns the classic epilogue script off, so this has to be a hook too:

    qmgr -c "create hook jobmem event=execjob_end"
    qmgr -c "import hook jobmem application/x-python default /usr/share/jobmem/contrib/pbs/hook.py"
"""

import subprocess

import pbs


def write_dump(job_id: str, user: str, exit_status: str) -> None:
    """Passes what jobmem reads in the places of the classic epilogue's ten arguments."""
    arguments = [job_id, user, *[""] * 7, exit_status]
    try:
        subprocess.run(["/usr/bin/jobmem", "epilog", "--scheduler", "pbs", "--", *arguments],
                       stdin=subprocess.DEVNULL, check=False)
    except OSError as error:
        pbs.logmsg(pbs.LOG_WARNING, f"jobmem: {error}")


event = pbs.event()
write_dump(str(event.job.id), str(event.job.euser), str(event.job.Exit_status))
event.accept()
