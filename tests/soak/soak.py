"""Runs the soak on the node that tests/node/run has booted, fetches the evidence and judges it.

SOAK_SECONDS, SOAK_SEED and SOAK_DIR set its length, its seed and the folder for the evidence.
SOAK_CALM_SECONDS is the stretch at its end that has no restarts."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.node.guest import NODE, run
from tests.soak import plan

HERE = Path(__file__).resolve().parent
COLLECT = """
set -e; cd /soak
# With no dump_dir it cannot answer from the dumps.
jobmem jobs --config /dev/null --limit 1000000 --all --json >store.jsonl
sqlite3 -readonly /var/lib/jobmem/jobmem.db '.backup jobmem.db'
cp /var/log/slurm/{jobcomp,slurmctld,slurmd}.log .
journalctl -o short-unix -u 'jobmem*' >jobmem.log
journalctl -o short-unix -t jobmem-epilog >epilog.log
journalctl -o short-unix -k --grep 'oom-kill:|Killed process' >kernel.log || true
tar -C /shared/jobmem -cf dumps.tar . || [[ ! -e finished ]]
tar -c --exclude requests --exclude silence --warning=no-file-changed . || [[ ! -e finished ]]
"""


def install(seed, seconds, calm_seconds):
    with tempfile.TemporaryDirectory() as stage:
        folder, programs = Path(stage, "soak"), Path(stage, "usr/local/bin")
        for directory in folder, programs:
            directory.mkdir(parents=True)
        shutil.copy(shutil.which("xz"), programs)
        for script in "job", "drive":
            shutil.copy(HERE / script, folder)
        for name, lines in (("submissions", plan.submissions(seed, seconds)),
                            ("disturbances", plan.disturbances(seed, seconds, calm_seconds))):
            (folder / name).write_text("".join(f"{line}\n" for line in lines))
        subprocess.run([NODE, "overlay", stage], check=True)
    run("chmod -R a+rX /soak")


def fetch(folder):
    folder.mkdir(parents=True, exist_ok=True)
    archive = subprocess.run([NODE, "ssh", COLLECT], stdout=subprocess.PIPE, check=True).stdout
    subprocess.run(["tar", "-C", folder, "-x"], input=archive, check=True)


def main():
    seed, seconds = int(os.environ["SOAK_SEED"]), int(os.environ["SOAK_SECONDS"])
    folder = Path(os.environ["SOAK_DIR"])
    if folder.exists():
        sys.exit(f"soak: {folder} holds an earlier soak's evidence: remove it, or set SOAK_DIR")
    install(seed, seconds, int(os.environ.get("SOAK_CALM_SECONDS", seconds // 3)))
    print(f"soaking for {seconds} s with seed {seed}", flush=True)
    driven = subprocess.run([NODE, "ssh", f"/soak/drive {seconds}"], stdin=subprocess.DEVNULL)
    fetch(folder)
    print(f"the evidence is in {folder}", flush=True)
    judged = subprocess.run([sys.executable, "-B", "-m", "tests.soak.judge", folder])
    return driven.returncode or judged.returncode


if __name__ == "__main__":
    sys.exit(main())
