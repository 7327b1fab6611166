"""The Debian package, for the tests that check it and those that install it."""

import subprocess
from pathlib import Path

from tests.cli.harness import BUILD, SOURCE


def build_deb():
    """Runs `make deb`, which builds only if a source has changed, and returns the file."""
    done = subprocess.run(["make", "-s", "--no-print-directory", "deb", f"BUILD={BUILD}"],
                          cwd=SOURCE, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return Path(done.stdout.splitlines()[-1])
