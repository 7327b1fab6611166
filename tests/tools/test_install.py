"""jobmem as it reaches a site from a clone, with `make install`."""

import os
import shutil
import subprocess

from tests.cli.harness import SOURCE, Case
from tests.cli.tree import MIB


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


def make(directory, *arguments):
    """Runs make with none of the settings of the make that runs these tests."""
    run("make", f"-j{os.cpu_count()}", "CFLAGS=-O0", *arguments, cwd=directory,
        env={"PATH": os.environ["PATH"]})


def files_below(directory):
    return sorted(str(path.relative_to(directory))
                  for path in directory.rglob("*") if not path.is_dir())


class Install(Case):
    def daemon_command(self):
        return [self.dir / "prefix/sbin/jobmemd", *super().daemon_command()[1:]]

    def test_a_clone_installs_runs_and_uninstalls(self):
        clone, prefix, stage = self.dir / "clone", self.dir / "prefix", self.dir / "stage"
        run("git", "clone", "-q", SOURCE.as_uri(), clone)
        make(clone, "install", f"PREFIX={prefix}")
        moved = shutil.move(clone, self.dir / "moved")

        job = self.tree.slurm_job(4711, name="aoflag", anon=200 * MIB)
        self.start()
        self.record(4711, name="aoflag")
        job.remove()
        self.record(4711, state="ended")
        shown = run(prefix / "bin/jobmem", "show", "4711", env=self.environment(), cwd="/")
        self.assertRegex(shown, r"(?s)4711 \(aoflag\).*200\.0 MiB")
        self.stop()

        for name in files_below(prefix):
            self.assertNotRegex((prefix / name).read_bytes() if "bin/" not in name else b"",
                                rb"/usr/(s?bin|libexec|share|share/doc)/jobmem", name)
        # DOCDIR may be a directory that others use too.
        (prefix / "share/doc/jobmem/other").touch()
        make(moved, "uninstall", f"PREFIX={prefix}")
        self.assertEqual(files_below(prefix), ["share/doc/jobmem/other"])

        # A system-wide install has a configuration, which stays only once it has been edited.
        system = [f"DESTDIR={stage}", "PREFIX=/usr"]
        make(moved, "install", *system)
        make(moved, "uninstall", *system)
        self.assertEqual(list(stage.rglob("jobmem*")), [])
        make(moved, "install", *system)
        (stage / "etc/jobmem/jobmem.conf").write_text("interval = 2s\n")
        make(moved, "install", *system)
        make(moved, "uninstall", *system)
        self.assertEqual(files_below(stage), ["etc/jobmem/jobmem.conf"])
        self.assertEqual((stage / "etc/jobmem/jobmem.conf").read_text(), "interval = 2s\n")
