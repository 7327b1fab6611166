"""`jobmem top`, as one table and live in a terminal of tmux."""

import re
import shlex
import signal
import subprocess

from tests.cli.faults import FaultCase
from tests.cli.gpu_drivers import Amd
from tests.cli.harness import BUILD
from tests.cli.hooks import CLEANED, HOSTILE, HookCase
from tests.cli.tree import GIB, MIB
from tests.waiting import wait_for


class TopCase(HookCase):
    def setUp(self):
        super().setUp()
        self.start()
        self.jobs = {
            1: self.running_job(1, name="align", anon=100 * MIB, cache=150 * MIB),
            2: self.running_job(2, name="solve", anon=12 * GIB, limit=16 * GIB),
            3: self.running_job(3, name=HOSTILE, anon=200 * MIB, limit=None),
        }


class Once(TopCase):
    def test_away_from_a_terminal_it_is_one_table_largest_first(self):
        text = self.jobmem("top").stdout
        self.assertEqual(text, self.jobmem("top", "--once").stdout)
        self.assertEqual([line.split()[0] for line in text.splitlines()], ["JOBID", "2", "3", "1"])
        self.assertRegex(text, r"12.0 GiB +0 B +12.0 GiB +16.0 GiB +75% .* solve")
        self.assertIn(CLEANED, text)

    def test_it_takes_the_options_of_a_table(self):
        self.assertEqual(self.jobmem("top", "-nbP", "-o", "jobid,cache", "--sort", "jobid").stdout,
                         f"1|{150 * MIB}\n2|0\n3|0\n")
        self.assertEqual([job["job_id"] for job in self.jobmem_json("top", "--json")],
                         ["2", "3", "1"])
        self.assertEqual(self.jobmem("top", "-n", "--user", 4242).stdout, "")

    def test_mistakes_and_a_missing_daemon_are_named(self):
        self.assertIn("jobmem show 2", self.jobmem("top", 2, status=2).stderr)
        self.assertIn("from 100ms", self.jobmem("top", "-d", "0", status=2).stderr)
        self.stop()
        self.assertIn("not running", self.jobmem("top", status=4).stderr)


class Live(TopCase, FaultCase):
    def tmux(self, *arguments):
        return subprocess.run(["tmux", "-u", "-f", "/dev/null", "-S", self.dir / "tmux",
                               *map(str, arguments)], env=self.environment(SHELL="/bin/sh"),
                              check=True, capture_output=True, encoding="utf-8").stdout

    def open(self, columns=80, rows=24, variables=""):
        """Runs top between two readings of the terminal's settings."""
        top = f"{variables} {shlex.quote(str(BUILD / 'jobmem'))} top -d 100ms"
        self.tmux("new-session", "-d", "-x", columns, "-y", rows,
                  f'trap : INT; before=$(stty -g); {top}; status=$?; '
                  '[ "$before" = "$(stty -g)" ] && echo "restored, exit $status"; read -r line')
        self.addCleanup(self.tmux, "kill-server")
        return self.see("solve")

    def see(self, pattern, *keys):
        """Types the keys, and waits for a screen that matches."""
        if keys:
            self.tmux("send-keys", *keys)
        screens = []

        def matches():
            screens[:] = [self.tmux("capture-pane", "-p")]
            return re.search(pattern, screens[0], re.MULTILINE)
        try:
            wait_for(matches, timeout=20)
        except AssertionError:
            self.fail(f"the screen never had {pattern!r}:\n{screens[0]}")
        return screens[0]

    def see_jobs(self, job_ids, *keys):
        self.see("OOM\n" + "".join(f"{job_id} .*\n" for job_id in job_ids) + "\n", *keys)

    def test_the_list_follows_the_jobs_and_the_window(self):
        self.open()
        self.see(r"^wn-16  3 jobs running.*\nNode █+.*·+ 12.3 GiB needed of 64.0 GiB$")
        self.see(r"^2 .* solve +12.0G +0 +12.0G +16.0G █+·+ +75% +█+ +- +0$")
        self.kill_in(1, self.jobs[1])
        self.see(r"1 with OOM kills(?s:.*)^1 .* align .* 1$")
        self.tmux("resize-window", "-x", 200, "-y", 50)
        self.assertIn(CLEANED, self.see(r"REQUEST(?s:.*)^2 .* 12.0 GiB (?s:.*)^q quit"))
        self.assertNotIn("title", self.tmux("display", "-p", "#{pane_title}"))
        for columns, rows in (2, 2), (30, 8):
            self.tmux("resize-window", "-x", columns, "-y", rows)
        self.see(r"^2 +12.0G +12.0G +16.0G +0$")

    def test_sorting_filtering_and_help(self):
        self.open()
        self.see_jobs([1, 2, 3], ">")
        self.see_jobs([2, 3, 1], "r")
        self.see_jobs([2], "/", "SOLx", "BSpace", "Enter")
        self.see("No job fits", "/", "zzz")
        self.see_jobs([2, 3, 1], "Escape")
        self.see("reverses the order", "?")
        self.see_jobs([2, 3, 1], "q")

    def test_a_job_opens_and_stays_open_past_its_end(self):
        self.open(rows=30)
        self.see(r"Job 1 \(align\)(?s:.*)█ needed(?s:.*)^batch .* solver +1 ", "End", "Enter")
        self.kill_in(1, self.jobs[1])
        self.end(1, self.jobs[1])
        self.see("ran out of its own memory limit")
        self.see_jobs([2, 3], "Escape")
        self.see("^1 .* ended", "e")

    def test_a_curve_that_the_store_cannot_complete_says_so(self):
        self.saved(1, ended=False)
        self.open()
        # A busy disk can hold the store up too, and for that long the curve is incomplete.
        self.see(r"\A(?!(?s:.*)incomplete)(?s:.*)Job 1 \(align\)", "End", "Enter")
        self.fault("frozen")
        self.addCleanup(self.mend, "frozen")
        wait_for(lambda: self.status()["store_state"] == "hung", "the store to hang")
        self.see("The curve is incomplete")

    def test_gpus_appear_only_once_a_job_has_used_one(self):
        amd = Amd(self.tree.root)
        card = amd.card()
        self.stop()
        self.start()
        self.assertNotIn("GPU", self.open(rows=40) + self.see("reverses the order", "?"))
        amd.hold(self.jobs[2].pid, card, 20 * GIB)
        self.see(r"GPUs in use: 1 of 1(?s:.*)OOM +GPU\n2 .* 12.0G .* 20.0G\n3 .* -$", "q")
        self.see(r"held up to 20.0 GiB(?s:.*)█ needed(?s:.*)GPU memory on Instinct MI210\n"
                 r" +64.0 GiB (?s:.*)█ held", "Enter")

    def test_it_outlives_the_daemon(self):
        self.open()
        self.stop(signal.SIGKILL)
        self.see("no answer from the daemon(?s:.*)solve")
        self.tree.slurm_job(4, name="later")
        self.start()
        self.see("available(?s:.*)later")

    def test_quitting_restores_the_terminal(self):
        self.open()
        self.assertNotIn("solve", self.see("restored, exit 0", "q"))

    def test_without_utf8_or_colour_it_is_plain_and_an_interrupt_restores_too(self):
        self.assertTrue(self.open(variables="LC_ALL=C NO_COLOR=1").isascii())
        self.assertNotRegex(self.tmux("capture-pane", "-pe"), r"\x1b\[[34][0-7]m")
        self.see("restored, exit 0", "C-c")
