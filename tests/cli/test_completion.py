"""The bash completion: its commands, options and values."""

import re
import subprocess

from tests.cli.harness import BUILD, SOURCE
from tests.cli.hooks import HookCase

SCRIPT = """source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _jobmem
            printf '%s\\n' "${COMPREPLY[@]}" """


class Completion(HookCase):
    def offers(self, *words):
        done = subprocess.run(["bash", "-c", SCRIPT, "-", SOURCE / "cli/completion.bash",
                               BUILD / "jobmem", *words], env=self.environment(), cwd=self.dir,
                              capture_output=True, text=True)
        self.assertEqual(done.stderr, "")
        return set(done.stdout.splitlines()) - {""}

    def test_every_command_and_every_option_in_its_usage(self):
        commands = set(re.findall(r"X\((\w+)\)", (SOURCE / "cli/commands.h").read_text()))
        self.assertEqual(self.offers(""), commands)
        for command in commands:
            usage = re.findall(r"(?m)^(?:Usage:|      ) jobmem .*", self.jobmem(command, "-h").stdout)
            named = {"--help", "--socket", *re.findall(r"--[a-z][\w-]+", " ".join(usage))}
            self.assertLessEqual(named, self.offers(command, "--"), command)

    def test_values(self):
        self.assertEqual(self.offers("top", "-o", "JOBID,nee"), {"JOBID,NEEDED"})
        self.assertEqual(self.offers("jobs", "--sort", "=", "-CA"), {"-CACHE"})
        self.assertEqual(self.offers("epilog", "--dir", "d"), {"dumps"})
        self.assertEqual(self.offers("show", "--from", "job"), {"jobmem.conf"})
        self.assertEqual(self.offers("epilog", "--scheduler", "ht"), {"htcondor"})
        self.assertEqual(self.offers("report", "--by", "a"), {"account"})
        self.assertEqual(self.offers("top", "--delay", ""), set())
        self.assertIn("sleep", self.offers("run", "--", "slee"))

    def test_job_ids_are_offered_and_never_run(self):
        self.start("[match box]\npath = ^boxes/([^/]+)$\n")
        self.running_job(4711)
        self.tree.cgroup("boxes/$(touch ran)", anon=4096).spawn()
        self.record("$(touch ran)")
        self.assertEqual(self.offers("show", "47"), {"4711"})
        self.assertEqual(self.offers("show", ""), {"4711", r"\$\(touch\ ran\)"})
        self.assertFalse((self.dir / "ran").exists())
