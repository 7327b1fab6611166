"""Long options: scripts may shorten them as far as 0.1.0 let them, and a wrong one is explained."""

import subprocess

from tests.cli.harness import BUILD, Case

# The options of 0.1.0. One that takes a value ends in "=".
SHARED = "help socket= config="
SOURCE = "from= user= scheduler= cluster= host="
TABLE = "output= format= sort= json bytes units= noheadings parsable2"
RELEASED = {
    "advise": f"name= limit= starttime= quiet json bytes run= {SOURCE}",
    "compare": f"bytes json run= {SOURCE}",
    "doctor": "json sysroot=",
    "dump": f"csv json points= run= {SOURCE}",
    "epilog": "dir= scheduler= points= timeout= summary stderr verbose catch-up prune state-dir=",
    "jobs": f"all limit= jobs= name= starttime= endtime= {SOURCE} {TABLE}",
    "limit": "percent= bytes mib human json sysroot=",
    "metrics": "jobs output=",
    "node": f"at= {TABLE}",
    "run": "output= quiet",
    "show": f"all bytes json html run= {SOURCE}",
    "top": f"once delay= user= {TABLE}",
}


def abbreviations(option, options):
    name = option.rstrip("=")
    return [name[:length] for length in range(1, len(name))
            if sum(other.startswith(name[:length]) for other in options) == 1]


class Abbreviations(Case):
    def reaction(self, command, *words):
        """With --help last, a command only reads its options. Many name the one that is wrong."""
        quiet = ["--stderr"] if command == "epilog" else []
        done = subprocess.run([BUILD / "jobmem", command, *quiet, *words, "--help"], timeout=120,
                              env=self.environment(), capture_output=True, encoding="utf-8")
        return done.returncode, done.stderr, done.stdout

    def test_each_is_read_like_the_whole_name(self):
        for command, own in RELEASED.items():
            options = f"{own} {SHARED}".split()
            for option in options:
                value = ["?"] if option.endswith("=") else []
                whole = self.reaction(command, "--" + option.rstrip("="), *value)
                self.assertNotIn("unknown option", whole[1])
                for short in abbreviations(option, options):
                    with self.subTest(f"{command} --{short}"):
                        self.assertEqual(self.reaction(command, "--" + short, *value), whole)

    def test_those_that_newer_options_also_fit_keep_their_effect(self):
        self.start()
        job = self.tree.slurm_job(7, name="solver")
        self.record(7, name="solver")
        job.task.exit(job.pid)
        job.remove()
        self.record(7, state="ended")
        dump = self.dir / "dump.json"
        dump.write_text(self.jobmem("dump", 7).stdout)
        listed = self.jobmem("jobs", "--a", "--no", "--par", "-o", "jobid,name")
        self.assertEqual(listed.stdout, "7|solver\n")
        advice, = self.jobmem_json("advise", "--j", "--n", "sol*", "--f", dump)
        self.assertEqual(advice["job_ids"], ["7"])
        self.config.with_name("other.conf").write_text(f"socket = {self.dir}/elsewhere\n")
        missed = self.jobmem("jobs", "--co", self.dir / "other.conf", env={"JOBMEM_SOCKET": ""},
                             status=4)
        self.assertIn("/elsewhere", missed.stderr)

    def test_a_wrong_option_is_named_with_its_fault(self):
        for words, complaint in [
                ("--s", "--s is ambiguous: write more of its name"),
                ("--s=1", "--s is ambiguous: write more of its name"),
                ("--sx", "unknown option --sx"),
                ("--json=yes", "--json takes no value"),
                ("--all=yes", "--all takes no value"),
                ("-z", "unknown option -z"),
                ("-:", "unknown option -:"),
                ("--all -za", "unknown option -z")]:
            with self.subTest(words):
                status, told, _ = self.reaction("jobs", *words.split())
                self.assertEqual((status, told.splitlines()[0]), (2, f"jobmem: {complaint}"))
