"""The function that sizes a workflow's jobs, on dumps. tests/node runs it in Snakemake and Toil."""

import contextlib
import io
import os
import runpy
from unittest import mock

from tests.cli.dumps import MINUTE_MS, START_MS, deliver, dump
from tests.cli.harness import BUILD, SOURCE, Case
from tests.cli.tree import GIB, MIB

learned_mb = runpy.run_path(str(SOURCE / "contrib/workflows/jobmem_sizing.py"))["learned_mb"]


class Sizing(Case):
    def setUp(self):
        super().setUp()
        self.dumps = self.dir / "dumps"
        self.dumps.mkdir()
        self.config.write_text(f"dump_dir = {self.dumps}\n")

    def requests(self, *arguments, path=BUILD, **options):
        """The requests of the first two attempts, and what the user is told."""
        with mock.patch.dict(os.environ, self.environment(PATH=str(path)), clear=True), \
                contextlib.redirect_stderr(io.StringIO()) as told:
            mem_mb = learned_mb(*arguments, **options)
            return mem_mb(None, 1), mem_mb(None, 2), told.getvalue()

    def test_a_new_step_starts_from_the_first_figure_in_silence(self):
        self.assertEqual(self.requests("align", 4000), (4000, 8000, ""))

    def test_runs_are_found_by_name_or_by_comment(self):
        deliver(self.dumps, dump(1, needed=[150 * MIB] * 5, limit=GIB, name="align"))
        deliver(self.dumps, dump(2, needed=[400 * MIB] * 5, limit=2 * GIB, name="5f64-28a2",
                                 comment="rule_align_wildcards_a", start_ms=START_MS + MINUTE_MS))
        self.assertEqual(self.requests("align", 500), (230, 1024, ""))
        self.assertEqual(self.requests("align", 4000), (230, 4000, ""))
        self.assertEqual(self.requests("rule_align_wildcards_*", 500, by="comment"), (600, 2048, ""))
        self.assertRaisesRegex(ValueError, "'name' or by 'comment'", learned_mb, "a", 1, by="rule")

    def test_a_failure_to_look_is_told(self):
        self.config.write_text("")
        *sizes, told = self.requests("align", 4000)
        self.assertEqual(sizes, [4000, 8000])
        self.assertRegex(told, "^No advice for align, so it asks for 4000 MiB.\njobmem: .*not running")

    def test_the_workflow_goes_on_where_jobmem_is_not_installed(self):
        *sizes, told = self.requests("align", 4000, path=self.dumps)
        self.assertEqual(sizes, [4000, 8000])
        self.assertRegex(told, "^No advice for align, so it asks for 4000 MiB.\n.*No such file.*jobmem")
