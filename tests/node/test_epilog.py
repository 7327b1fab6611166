"""The real Slurm epilog, the timers and the commands for admins, on a node with real users."""

import html
import json
import shlex
import subprocess
import tempfile
import unittest

from tests.cli.hooks import CLEANED, HOSTILE
from tests.node.guest import (NODE, SUITE, NodeCase, attempt, eventually, only_on, run, run_json,
                              submit, wait_for_slurm)

load_tests = only_on("trixie-v2", "bullseye-v1", "forky-v2")

DUMPS = "/srv/shared/dumps"
# An emulated node that ends ten jobs at once can need more than the default time.
SETTINGS = f"dump_dir = {DUMPS}\nadmin_group = adm\nepilog_summary = yes\nepilog_timeout = 1min\n"
JOURNAL = "journalctl -q -o cat -t jobmem-epilog"
# Slurm tells its epilog the job's output file from 22.05 on.
HAS_SUMMARY = SUITE != "bullseye"


def setUpModule():
    """The dumps get a small file system of their own, to fill and to freeze."""
    with tempfile.NamedTemporaryFile() as image:
        subprocess.run(["/sbin/mkfs.ext4", "-qF", "-m0", image.name, "4M"], check=True,
                       capture_output=True)
        subprocess.run([NODE, "ssh", "cat >/var/tmp/shared.img"], stdin=image, check=True)
    run(f"""set -e
        mkdir -p /srv/shared /etc/jobmem/conf.d
        mount -o loop /var/tmp/shared.img /srv/shared
        install -d {DUMPS}
        cat >/etc/jobmem/conf.d/epilog.conf
        cp /usr/share/jobmem/contrib/slurm/jobmem-epilog /etc/slurm/epilog.d/""", input=SETTINGS)


def tearDownModule():
    run("rm /etc/slurm/epilog.d/jobmem-epilog /etc/jobmem/conf.d/epilog.conf; umount -l /srv/shared")


def dumps_of(job_id):
    return run_json(f"cat {DUMPS}/*/{job_id}/*.json 2>/dev/null || true")


def hook(job_id, uid, directory, wrapper=""):
    """Runs the epilog by hand, as root, and returns its complaints."""
    return run(f"{wrapper} env -i SLURM_JOB_ID={job_id} SLURM_JOB_UID={uid} "
               f"/usr/bin/jobmem epilog --dir {directory} 2>&1")


class EpilogCase(NodeCase):
    def stop_daemon(self):
        self.addCleanup(run, "systemctl start jobmemd")
        run("systemctl stop jobmemd.socket jobmemd")

    def assert_node_survives(self, reason):
        """Runs a job to its end; the node must be idle, and the journal give the reason."""
        job_id = submit("true")
        wait_for_slurm()
        self.assertEqual(run("sinfo -h -o %t").strip(), "idle")
        self.assertRegex(eventually(lambda: run(f"{JOURNAL} | grep -w 'job {job_id}' || true"),
                                    "the journal"), reason)
        return job_id


class Delivery(EpilogCase):
    @classmethod
    def setUpClass(cls):
        cls.ids = dict(line.split()[:2] for line in run("scenarios 0").splitlines())
        cls.hostile = submit("memload anon 20 sleep 3000",
                             f"--mem=100 -o %u.%5j -J {shlex.quote(HOSTILE)}")
        cls.split = submit("echo data; memload anon 20 sleep 3000", "--mem=100 -e %j.err")
        wait_for_slurm()

    def test_every_scenario_leaves_a_dump(self):
        self.assertEqual(len(self.ids), 9)
        for name, job_id in self.ids.items():
            [dump] = dumps_of(job_id)
            self.assertEqual([dump[key] for key in ("job_id", "uid", "state", "cluster")],
                             [job_id, 1001, "ended", "lab"])
            self.assertIn(dump["exit_code"], (1, None) if name == "killed" else (0,), name)
            self.assertTrue(dump["curve"], name)

    def test_without_the_daemon_only_the_owner_and_admins_learn_of_the_kill(self):
        killed = self.ids["killed"]
        path = run(f"ls {DUMPS}/1001/{killed}/*.json").strip()
        self.stop_daemon()
        self.assertRegex(run(f"jobmem show {killed}", "user1"),
                         r"(?s)ran out of its own memory limit.*greedy.*--mem=")
        self.assertIn("Permission denied", attempt(f"cat {path}", "user2").stderr)
        shown = attempt(f"jobmem show {killed}", "user2")
        self.assertEqual((shown.returncode, shown.stdout), (3, ""))
        self.assertIn("greedy", run(f"runuser -u user2 -g user2 -G adm -- jobmem show {killed}"))

    @unittest.skipUnless(HAS_SUMMARY, "Slurm is too old")
    def test_the_summary_ends_the_jobs_output(self):
        self.assertRegex(run(f"cat /tmp/slurm-{self.ids['killed']}.out"), r"(?s)Killed.*greedy.*--mem=")

    @unittest.skipUnless(HAS_SUMMARY, "Slurm is too old")
    def test_the_summary_goes_to_an_error_file_and_leaves_the_data_alone(self):
        self.assertEqual(run(f"cat /tmp/slurm-{self.split}.out"), "data\n")
        self.assertIn(f"Job {self.split} ", run(f"cat /tmp/{self.split}.err"))

    def test_a_hostile_name_is_harmless_in_every_output(self):
        job = self.hostile
        self.assertEqual(dumps_of(job)[0]["name"], CLEANED)
        commands = {
            "text": f"jobmem show {job}", "from": f"jobmem show --from {DUMPS} {job}",
            "table": f"jobmem jobs --all -j {job}", "json": f"jobmem dump {job}",
            "parsable": f"jobmem jobs --all -nP -o name -j {job}", "csv": f"jobmem dump --csv {job}",
            "html": f"jobmem show --html {job}", "compare": f"jobmem compare {job} {job}",
            "advise": f"jobmem advise {job}",
            "summary": f"cat /tmp/user1.{job:0>5}", "journal": "journalctl -qa -o cat -t jobmemd",
        }
        script = "set -e; export LC_ALL=C.UTF-8; " + "; echo @@@; ".join(commands.values())
        outputs = dict(zip(commands, run(script).split("@@@\n")))
        for kind, text in outputs.items():
            self.assertNotRegex(text, "[\0-\t\v\f\x0e-\x1f\x7f-\x9f\udc80-\udcff]", kind)
        for kind in "text", "from", "table", *(["summary"] if HAS_SUMMARY else []):
            self.assertIn(CLEANED, outputs[kind], kind)
        self.assertEqual(json.loads(outputs["json"])["name"], CLEANED)
        self.assertEqual(outputs["parsable"], f"'{CLEANED}\n")
        self.assertNotRegex(outputs["csv"], r'(?m)(^|,)"?=')
        self.assertIn(CLEANED, html.unescape(outputs["html"]))
        self.assertNotIn("<script", outputs["html"])


class Trouble(EpilogCase):
    def use_default_timeout(self):
        self.addCleanup(run, "cat >/etc/jobmem/conf.d/epilog.conf", input=SETTINGS)
        run("sed -i /epilog_timeout/d /etc/jobmem/conf.d/epilog.conf")

    def test_the_daemon_stopped(self):
        self.stop_daemon()
        self.assert_node_survives("the daemon is not running")
        self.assertEqual(attempt("jobmem doctor").returncode, 4)

    def test_the_daemon_frozen(self):
        self.use_default_timeout()
        self.addCleanup(run, "systemctl kill -s CONT jobmemd")
        run("systemctl kill -s STOP jobmemd")
        self.assert_node_survives("is not answering|waiting for the daemon")

    def test_a_full_directory_is_caught_up_with(self):
        self.addCleanup(run, "rm -f /srv/shared/filler*")
        attempt("for n in 1 2; do dd if=/dev/zero of=/srv/shared/filler$n bs=1k; sync; done")
        job_id = self.assert_node_survives("No space left on device")
        self.assertIn(f"{DUMPS} is full", attempt("jobmem doctor").stdout)
        self.assertEqual(run(f"find {DUMPS} -name {job_id}"), "")
        run("rm /srv/shared/filler* && sync && systemctl start jobmem-catch-up")
        self.assertEqual(dumps_of(job_id)[0]["exit_code"], 0)

    def test_hung_storage(self):
        self.use_default_timeout()
        self.addCleanup(run, "fsfreeze -u /srv/shared")
        run("fsfreeze -f /srv/shared")
        self.assert_node_survives("gave up after 5s while writing the dump")


class Owners(NodeCase):
    """The hook's environment is made by hand here, for jobs that the daemon never saw."""

    def setUp(self):
        self.top = run("d=$(mktemp -d); chmod 755 $d; echo $d").strip()

    def test_a_name_that_another_user_took_is_refused(self):
        run(f"chmod 1777 {self.top} && runuser -u user2 -- mkdir -m 777 {self.top}/1001")
        self.assertIn("belongs to uid 1002, not to uid 1001", hook(900001, 1001, self.top))
        self.assertEqual(run(f"ls -A {self.top}/1001"), "")

    def test_only_roots_symlink_leads_to_the_directory(self):
        run(f"cd {self.top} && mkdir real && ln -s real roots && ln -s real users && "
            "chown -h user2 users")
        self.assertIn("a user's symlink", hook(900002, 1001, f"{self.top}/users"))
        self.assertEqual(run(f"ls -A {self.top}/real"), "")
        hook(900002, 1001, f"{self.top}/roots")
        self.assertEqual(run(f"cd {self.top}/real; stat -c '%U:%G %a' 1001 1001/* 1001/*/*"),
                         "user1:adm 2750\nuser1:adm 2750\nuser1:adm 640\n")

    def test_where_root_has_no_power_a_directory_made_beforehand_serves(self):
        squash = "setpriv --bounding-set -all,+setuid,+setgid"
        run(f"install -d -o 1001 -g adm -m 2750 {self.top}/1001 && chmod 555 {self.top}")
        hook(900003, 1001, self.top, squash)
        self.assertEqual(run(f"stat -c '%U:%G %a' {self.top}/1001/900003/*"), "user1:adm 640\n")
        self.assertIn("/1002: Permission denied", hook(900004, 1002, self.top, squash))

    def test_the_summary_goes_into_no_file_but_the_owners(self):
        run(f"install -m 666 /dev/null {self.top}/roots")
        self.assertIn("not a regular file of the job's owner",
                      run(f"SLURM_JOB_ID=900005 SLURM_JOB_UID=1001 SLURM_JOB_STDOUT={self.top}/roots "
                          "jobmem epilog 2>&1"))
        self.assertEqual(run(f"cat {self.top}/roots"), "")


class Watching(NodeCase):
    def test_top_metrics_and_doctor_beside_running_jobs(self):
        self.addCleanup(wait_for_slurm)
        self.addCleanup(run, "scancel -p normal; systemctl stop jobmem-metrics.timer")
        submit("memload anon 20 sleep 600000", f"--mem=100 -J {shlex.quote(HOSTILE)}")
        submit("memload anon 30 sleep 600000", "--mem=200 -J secret", "user2")
        eventually(lambda: {job["name"] for job in run_json("jobmem top --json")} ==
                   {CLEANED, "secret"}, "both jobs")

        table = run("jobmem top", "user1")
        self.assertRegex(table, r"(?m)^others .* 200.0 MiB .* 1 job$")
        self.addCleanup(run, "tmux -L top kill-server")
        run("LC_ALL=C.UTF-8 tmux -L top new-session -d -x 200 -y 50 'runuser -u user1 jobmem top'")
        screen = eventually(lambda: run("tmux -L top capture-pane -p | grep -B9 ^others || true"),
                            "the live view")
        for text in table, screen:
            self.assertIn(CLEANED, text)
            self.assertNotIn("secret", text)

        self.assertIn(r"""<script>\"'\\???"} 1""", run("jobmem metrics --jobs"))
        run("rm -rf /run/jobmem-metrics; systemctl start jobmem-metrics.timer")
        metrics = eventually(lambda: attempt("cat /run/jobmem-metrics/jobmem.prom", "user2").stdout,
                             "the metrics")
        self.assertIn("\njobmem_running_jobs 2\n", metrics)
        self.assertIn("\njobmem_near_limit_jobs 0\n", metrics)
        self.assertEqual([finding for finding in run_json("jobmem doctor --json")
                          if finding["grade"] not in ("ok", "note") and finding["check"] != "ticks"], [])
