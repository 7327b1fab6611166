"""Real OAR jobs of two users, with the epilogue as docs/schedulers.md installs it."""

import os
import re
import shlex

from tests.node.guest import MIB, NODE, NodeCase, attempt, only_on, record, run, run_json, settings
from tests.waiting import wait_for

load_tests = only_on("trixie-v2") if os.environ.get("LAB_OAR") else only_on()

DUMPS = "/srv/oar-dumps"
EPILOGUE = 'EPILOGUE_EXEC_FILE="/usr/share/jobmem/contrib/oar/epilogue"'
UIDS = {"user1": 1001, "user2": 1002}
ENDLESS = "anon 40 sleep 3000000"
JOBS = {
    "deleted": ("user2", f"memload {ENDLESS}"),
    "fit": ("user1", "memload anon 200 sleep 8000"),
    "greedy": ("user2", "memload name glutton anon 50 sleep 8000 leak 100 100 100; exit $?"),
    "broken": ("user1", "memload anon 40 sleep 8000; exit 3"),
}


def oarsub(name, user, script):
    said = run(f"cd && oarsub -n {name} --project genome -l /resource_id=1,walltime=2:00:00 "
               + shlex.quote(script), user)
    return re.search(r"OAR_JOB_ID=(\d+)", said)[1]


def wait_on_node(condition):
    """OAR is in Perl, and keeps an emulated node busy: a faster pace would slow it further."""
    wait_for(lambda: attempt(condition).returncode == 0, condition, timeout=1200, pause=5)


class Oar(NodeCase):
    @classmethod
    def setUpClass(cls):
        if attempt("grep -q ^EPILOGUE_EXEC_FILE /etc/oar/oar.conf").returncode:
            run("cat >>/etc/oar/oar.conf", input=EPILOGUE + "\n")
            run((NODE.parent / "start-oar").read_text())
        cls.addClassCleanup(run, f"rm -r {DUMPS}")
        run(f"install -d {DUMPS}")
        cls.enterClassContext(settings(f"dump_dir = {DUMPS}\nepilog_timeout = 1min"))
        cls.ids = {name: oarsub(name, *job) for name, job in JOBS.items()}
        deleted = cls.ids["deleted"]
        wait_on_node(f"pgrep -f '^memload {ENDLESS}'")
        record(deleted, lambda job: job["needed_bytes"] > 40 * MIB)
        run(f"oardel {deleted}", "user2")
        for job_id in cls.ids.values():
            wait_on_node(f"ls {DUMPS}/*/{job_id}/*.json")

    def dump(self, job, **expected):
        """The job's dump, which its owner reads with no daemon to ask."""
        user = JOBS[job][0]
        [dump] = run_json(f"JOBMEM_SOCKET=/nonexistent jobmem show --json {self.ids[job]}", user)
        expected.update(scheduler="oar", job_id=self.ids[job], uid=UIDS[user], name=job,
                        account="genome", state="ended", requested_bytes=None)
        self.assertEqual({key: dump[key] for key in expected}, expected)
        return dump

    def test_a_job_that_completes(self):
        dump = self.dump("fit", verdict="no_oom", outcome="completed", exit_code=0, died_command=None)
        # OAR's own processes are charged to the job too.
        self.assertGreaterEqual(dump["peak_needed_bytes"], 200 * MIB)
        self.assertLess(dump["peak_needed_bytes"], 225 * MIB)
        self.assertEqual(dump["programs"][0]["label"], "memload")
        self.assertEqual(dump["planned_end_ms"] - dump["start_ms"], 2 * 3600 * 1000)

    def test_a_job_that_fails_has_the_status_that_oar_hides(self):
        self.dump("broken", verdict="no_oom", outcome="failed", exit_code=3)

    def test_a_job_that_is_killed_at_its_share_of_the_node(self):
        dump = self.dump("greedy", verdict="oom_limit", outcome="failed", exit_code=137)
        self.assertEqual([(kill["command"], kill["scope"]) for kill in dump["oom_kills"]],
                         [("glutton", "job")])
        self.assertAlmostEqual(dump["limit_bytes"], dump["node_total_bytes"] / 2, delta=MIB)

    def test_oardel_is_an_interruption(self):
        self.dump("deleted", verdict="no_oom", outcome="interrupted", exit_code=137)

    def test_another_user_sees_nothing(self):
        self.assertEqual(attempt(f"jobmem show {self.ids['fit']}", "user2").returncode, 3)
