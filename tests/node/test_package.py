"""The Debian package's life on a node, and `make uninstall`. One node is enough for them."""

import base64
import subprocess

from tests.cli.harness import SOURCE
from tests.node.guest import NodeCase, attempt, only_on, record, run, submit, wait_for_slurm
from tests.packages import build_deb

load_tests = only_on("bookworm-v2")

# The node has no network, and tests/node/run has copied this one library onto it.
INSTALL = "dpkg --ignore-depends=libcgroup2 -i"
FILES = ("/etc/jobmem /var/lib/jobmem* /usr/bin/jobmem /usr/sbin/jobmemd /usr/share/jobmem "
         "/usr/libexec/jobmem-reader /usr/libexec/jobmem-gpu /usr/share/doc/jobmem "
         "/usr/lib/systemd/system/jobmem* /usr/lib/sysusers.d/jobmem.conf "
         "/usr/share/man/man?/jobmem* /usr/share/bash-completion/completions/jobmem")

PUT_ASIDE = f"""set -e
systemctl disable --now jobmemd
systemctl stop 'jobmem*'
tar -cPf /root/installed.tar --remove-files {FILES}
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
NEXT_VERSION = """set -e
rm -rf /root/next
dpkg-deb -R /root/jobmem.deb /root/next
sed -i 's/^Version: .*/&+next/' /root/next/DEBIAN/control
dpkg-deb -Znone -b /root/next /root/next.deb
"""


def daemon_pid():
    return int(run("systemctl show --value -p MainPID jobmemd"))


class Package(NodeCase):
    def test_it_installs_starts_upgrades_and_purges(self):
        run("base64 -d >/root/jobmem.deb", input=base64.b64encode(build_deb().read_bytes()).decode())
        run(PUT_ASIDE)
        self.addCleanup(run, PUT_BACK)

        run(f"{INSTALL} /root/jobmem.deb && systemctl is-enabled jobmemd")
        installed_pid = daemon_pid()
        self.assertTrue(installed_pid)
        job_id = submit("memload anon 100 sleep 1500", "--mem=300 -J packaged")
        wait_for_slurm()
        job = record(job_id, state="ended", name="packaged", uid=1001)

        run(f"{NEXT_VERSION}echo 'retention = 9d' >>/etc/jobmem/jobmem.conf\n"
            f"{INSTALL} /root/next.deb")
        self.assertNotIn(daemon_pid(), (0, installed_pid))
        self.assertEqual(record(job_id), job)
        run("grep -x 'retention = 9d' /etc/jobmem/jobmem.conf")

        run("dpkg --remove jobmem && test -s /var/lib/jobmem/jobmem.db")
        self.assertEqual(run("systemctl list-units --no-legend --state=active 'jobmem*'"), "")
        run("dpkg --purge jobmem")
        self.assertEqual(attempt(f"ls -d {FILES}").stdout, "")
        self.assertEqual(run("find /etc/systemd -name 'jobmem*'"), "")


class Uninstall(NodeCase):
    def uninstall(self, prefix):
        """The node has no make, so it gets the commands."""
        commands = subprocess.check_output(
            ["make", "-n", "--no-print-directory", "uninstall", f"PREFIX={prefix}"], cwd=SOURCE, text=True)
        run("sh -e", input=commands)

    def test_it_stops_its_own_daemons_and_leaves_no_link(self):
        run(f"tar -cPf /root/installed.tar {FILES.replace('/var/lib/jobmem*', '')}")
        self.addCleanup(run, PUT_BACK)
        run("systemctl enable --now jobmem-catch-up.timer jobmem-metrics.timer")
        pid = daemon_pid()
        self.uninstall("/opt/another")
        self.assertEqual(daemon_pid(), pid)

        self.uninstall("/usr")
        self.assertEqual(attempt("pgrep -l '^jobmem'").stdout, "")
        self.assertEqual(run("systemctl list-units --no-legend --state=active 'jobmem*'"), "")
        self.assertEqual(run("find /etc /usr -name 'jobmem*' ! -path '/etc/jobmem*'"), "")
        run("test -s /var/lib/jobmem/jobmem.db")
