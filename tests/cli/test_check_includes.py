"""scripts/check-includes, on small source trees."""

import subprocess
import tempfile
import unittest
from pathlib import Path

from tests.cli.harness import SOURCE
from tests.cli.tree import write


class CheckIncludes(unittest.TestCase):
    def faults(self, files):
        """`files` gives, for each file, what it includes."""
        with tempfile.TemporaryDirectory() as root:
            for name, includes in files.items():
                write(Path(root, name), "#include <stdio.h>\n" +
                      "".join(f'#include "{each}"\n' for each in includes))
            done = subprocess.run([SOURCE / "scripts/check-includes", root], stderr=subprocess.PIPE,
                                  encoding="utf-8", timeout=60)
        self.assertEqual(done.returncode, 1 if done.stderr else 0, done.stderr)
        return done.stderr.splitlines()

    def test_two_ways_to_one_module_are_no_cycle(self):
        self.assertEqual(self.faults({
            "cli/main.c": ["cli/a.h", "lib/b.h"], "daemon/main.c": ["lib/b.h"], "cli/a.h": [],
            "cli/a.c": ["cli/a.h", "lib/b.h"], "lib/b.c": ["lib/b.h"], "lib/b.h": []}), [])

    def test_a_cycle_through_c_files_is_named_once(self):
        self.assertEqual(self.faults({
            "lib/a.h": [], "lib/a.c": ["lib/x/b.h"], "lib/x/b.h": ["lib/c.h"], "lib/c.h": [],
            "lib/c.c": ["lib/a.h"], "cli/main.c": ["lib/a.h"]}),
            ["cycle: lib/a.c includes lib/x/b, lib/x/b.h includes lib/c, lib/c.c includes lib/a"])

    def test_separate_cycles_are_all_named_however_the_paths_are_written(self):
        self.assertEqual(self.faults({
            "cli/a.h": ["b.h"], "cli/b.h": ["../cli/a.h"], "lib/c.h": ["lib/d.h"], "lib/d.h": ["c.h"]}),
            ["cycle: cli/a.h includes cli/b, cli/b.h includes cli/a",
             "cycle: lib/c.h includes lib/d, lib/d.h includes lib/c"])

    def test_only_lib_is_included_from_outside(self):
        for part, other in [("lib", "daemon"), ("lib", "cli"), ("daemon", "cli"), ("cli", "daemon"),
                            ("lib", "tests")]:
            self.assertEqual(self.faults({f"{part}/a.c": [f"{other}/b.h"], f"{other}/b.h": []}),
                             [f"{part}/a.c includes {other}/b: {part} may not include {other}"])

    def test_a_tree_without_sources_does_not_pass(self):
        self.assertRegex(self.faults({})[0], "^no sources in ")
