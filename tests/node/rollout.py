"""Runs the commands of docs/rollout.md on the node, in place of the jobmem that was copied there."""

import re
import subprocess
import tempfile
import textwrap
from pathlib import Path

from tests.cli.harness import SOURCE
from tests.node.guest import NODE, NodeCase, run

DUMPS = "/shared/jobmem"
WORKER_STEPS, LOGIN_STEP = slice(3), slice(3, 4)
FILES = ("/etc/jobmem /usr/bin/jobmem /usr/sbin/jobmemd /usr/share/jobmem /usr/share/doc/jobmem "
         "/usr/libexec/jobmem-* /usr/lib/systemd/system/jobmem* /usr/lib/sysusers.d/jobmem.conf "
         "/usr/share/man/man?/jobmem* /usr/share/bash-completion/completions/jobmem")
HISTORY = "/var/lib/jobmem*"

PUT_ASIDE = f"""set -e
systemctl disable --now jobmemd
systemctl stop 'jobmem*'
tar -cPf /root/installed.tar --remove-files {FILES} {HISTORY}
getent passwd | grep ^jobmem | cut -d: -f1 | xargs -rn1 userdel
systemctl daemon-reload
"""
PUT_BACK = """set -e
dpkg --purge jobmem
tar -xPf /root/installed.tar
systemd-sysusers
systemctl daemon-reload
systemctl enable --now jobmemd
"""


def commands_under(heading):
    """The section's blocks of shell commands."""
    sections = re.split(r"(?m)^## ", (SOURCE / "docs/rollout.md").read_text())
    section, = (text for text in sections if text.startswith(f"{heading}\n"))
    blocks = re.findall(r"(?ms)^ *```sh\n(.*?)^ *```", section)
    assert blocks, heading
    return [textwrap.dedent(block) for block in blocks]


def follow(heading, steps=slice(None)):
    """Runs a section as root, beside the package, with nobody there to answer a question."""
    return run("set -e; cd /srv/package\n" + "".join(commands_under(heading)[steps]))


def bring(deb):
    """Makes this the package that the page's commands find."""
    with open(deb, "rb") as file:
        subprocess.run([NODE, "ssh", f"rm -rf /srv/package; mkdir /srv/package; cat >/srv/package/{deb.name}"],
                       stdin=file, check=True)


def daemon_pid():
    return int(run("systemctl show --value -p MainPID jobmemd"))


class RolloutCase(NodeCase):
    """A node without jobmem, on which user2 is of the support group."""

    def setUp(self):
        # The node has no network, and lacks this one dependency.
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.run(["apt-get", "download", "libcgroup2"], cwd=scratch, check=True,
                           capture_output=True)
            bring(next(Path(scratch).iterdir()))
        run("dpkg -i /srv/package/*.deb && groupadd -U user2 hpcadmin")
        self.addCleanup(run, "groupdel hpcadmin; rm -rf /shared /etc/slurm/epilog.d/jobmem-epilog")
        run(PUT_ASIDE)
        self.addCleanup(run, PUT_BACK)
