"""The life of the Debian package as docs/rollout.md tells it, and `make uninstall`. The package is
built on bookworm, and one such node is enough: it is the worker, and then the login node."""

import subprocess

from tests.cli.harness import SOURCE
from tests.node.guest import (NodeCase, attempt, eventually, only_on, record, run, run_json, submit,
                              wait_for_slurm)
from tests.node.rollout import (DUMPS, FILES, HISTORY, LOGIN_STEP, PUT_BACK, WORKER_STEPS, RolloutCase,
                                bring, commands_under, daemon_pid, follow)
from tests.packages import build_deb

load_tests = only_on("bookworm-v2")

SETTINGS = "/etc/jobmem/conf.d/site.conf"
NEXT_VERSION = """set -e
cd /srv/package
dpkg-deb -R jobmem_*.deb next
sed -i 's/^Version: .*/&+next/' next/DEBIAN/control
rm jobmem_*.deb
dpkg-deb -Znone -b next .
rm -r next
"""


class Page(RolloutCase):
    def change_a_setting(self):
        run(f"echo 'interval = soon' >>{SETTINGS}")
        self.assertRaises(AssertionError, follow, "Change a setting")
        run(f"sed -i s/soon/2s/ {SETTINGS}")
        follow("Change a setting")
        eventually(lambda: "sampled every 2s" in attempt("jobmem doctor").stdout, "the new interval")

    def upgrade(self, job):
        pid = daemon_pid()
        run(NEXT_VERSION)
        follow("Upgrade")
        self.assertNotIn(daemon_pid(), (0, pid))
        self.assertEqual(record(job["job_id"]), job)

    def read_as_users_do(self, job_id):
        typed, = commands_under("What users type")
        shown = run("set -e\n" + typed.replace("4711", job_id), "user1")
        self.assertRegex(shown, rf"(?ms)^{job_id} .*packaged.*^Job {job_id} \(packaged\).*Needed +10\d\.\d MiB")
        self.assertEqual([job["name"] for job in run_json(f"jobmem show --json {job_id}", "user2")],
                         ["packaged"])

    def test_its_commands_install_reload_upgrade_and_remove(self):
        bring(build_deb())
        installed = follow("Install", WORKER_STEPS)
        self.assertIn("0 problems", installed)
        self.assertNotRegex(installed, r"(?m)^warning (?!ticks)")  # an emulated node may miss some
        run("systemctl is-enabled jobmemd")
        job_id = submit("memload anon 100 sleep 3000", "--mem=300 -J packaged")
        wait_for_slurm()
        # The timer makes up for a hook that an emulated node was too slow for.
        run("systemctl start jobmem-catch-up")
        job = record(job_id, state="ended", name="packaged", uid=1001)
        self.change_a_setting()
        self.upgrade(job)

        follow("Install", LOGIN_STEP)
        run(NEXT_VERSION)
        follow("Upgrade")
        self.assertEqual(daemon_pid(), 0)
        self.read_as_users_do(job_id)

        run("systemctl start jobmemd && dpkg --remove jobmem && test -s /var/lib/jobmem/jobmem.db")
        self.assertEqual(run("systemctl list-units --no-legend --state=active 'jobmem*'"), "")
        follow("Remove")
        self.assertEqual(attempt(f"ls -d {FILES} {HISTORY}").stdout, "")
        self.assertEqual(run("find /etc -name 'jobmem*'"), "")
        run(f"test -s {DUMPS}/1001/{job_id}/*.json")


class Uninstall(NodeCase):
    def uninstall(self, prefix):
        """The node has no make, so it gets the commands."""
        commands = subprocess.check_output(
            ["make", "-n", "--no-print-directory", "uninstall", f"PREFIX={prefix}"], cwd=SOURCE, text=True)
        run("sh -e", input=commands)

    def test_it_stops_its_own_daemons_and_leaves_no_link(self):
        run(f"tar -cPf /root/installed.tar {FILES}")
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
