"""The deb, and the RPM for EL 8 as Debian's rpmbuild makes it."""

import gzip
import io
import re
import subprocess
import tarfile
import tempfile
import unittest
from pathlib import Path

from tests.cli.harness import SOURCE
from tests.packages import build_deb

# Debian's rpm lacks systemd's macros. These leave each call in the scriptlet, to be read back.
MACROS = {
    "rhel": "8", "optflags": "-O0", "_unitdir": "/usr/lib/systemd/system",
    "_sysusersdir": "/usr/lib/sysusers.d", "systemd_requires": "Requires(post): systemd",
    "systemd_post()": "preset %{*}", "systemd_preun()": "stop %{*}",
    "systemd_postun_with_restart()": "restart %{*}",
}
# Look a directive up in EL 8's systemd before you add it. If it is not there, have the spec drop it.
KNOWN_TO_SYSTEMD_239 = set("""
    Accept AccuracySec After Also AmbientCapabilities CapabilityBoundingSet CollectMode Description
    DeviceAllow DevicePolicy Documentation Environment ExecReload ExecStart IPAddressDeny
    InaccessiblePaths LimitNOFILE ListenSequentialPacket ListenStream LockPersonality LogLevelMax
    MaxConnections MemoryDenyWriteExecute MemoryMax Nice NoNewPrivileges OOMScoreAdjust OnActiveSec
    OnUnitActiveSec OnUnitInactiveSec PrivateDevices PrivateTmp ProtectControlGroups ProtectHome
    ProtectKernelModules ProtectKernelTunables ProtectSystem RandomizedDelaySec RemoveIPC
    RemoveOnStop Requires Restart RestartPreventExitStatus RestartSec RestrictAddressFamilies
    RestrictNamespaces RestrictRealtime RestrictSUIDSGID RuntimeDirectory RuntimeDirectoryMode
    RuntimeDirectoryPreserve SocketMode SocketUser StandardInput StandardOutput
    StartLimitIntervalSec StateDirectory StateDirectoryMode SuccessExitStatus SyslogLevel
    SystemCallArchitectures SystemCallErrorNumber SystemCallFilter TasksMax TimeoutStartSec TimeoutStopSec
    Type UMask User WantedBy Wants WatchdogSec""".split())
LICENCES_AND_CHANGELOG = r".*/(copyright|LICENSE|changelog.gz)"


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout


def unpack(archive):
    """{path: (mode, content)}, without the differences that are each distribution's habit."""
    files = {}
    with tarfile.open(fileobj=io.BytesIO(archive)) as members:
        for member in filter(tarfile.TarInfo.isfile, members):
            path = re.sub(r"^\./lib/", "./usr/lib/", member.name).removeprefix(".")
            content = members.extractfile(member).read()
            if path.startswith("/usr/share/man/") and path.endswith(".gz"):
                path, content = path.removesuffix(".gz"), gzip.decompress(content)
            if not re.fullmatch(LICENCES_AND_CHANGELOG, path):
                files[path] = oct(member.mode & 0o7777), content
    return files


def pages_named(files):
    """The paths of the Markdown pages that these files name or link to."""
    text = b"\n".join(content for path, (_, content) in files.items() if path.startswith("/usr/share/"))
    return {f"/usr/share/doc/jobmem/{name.decode()}"
            for name in re.findall(rb"(?:\]\(|/usr/share/doc/jobmem/)([\w/.-]+\.md)", text)}


def units_after(verb, script):
    calls = re.findall(rf"^\s*(?:deb-systemd-invoke )?{verb} (.*)", script.replace("\\\n", ""), re.M)
    return set(re.findall(r"jobmem[\w-]*\.\w+", " ".join(calls)))


class Packages(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory(prefix="jobmem-")
        cls.addClassCleanup(scratch.cleanup)
        flags = " ".join(f"--define '{name} {body}'" for name, body in MACROS.items())
        output("make", "rpm", f"BUILD={scratch.name}", f"RPMFLAGS=--nodeps {flags}", cwd=SOURCE)
        [cls.rpm], cls.deb = Path(scratch.name).glob("*.rpm"), build_deb()
        cls.rpm_files = unpack(output("rpm2archive", "-", input=cls.rpm.read_bytes()))
        cls.deb_files = unpack(output("dpkg-deb", "--fsys-tarfile", cls.deb))

    def ask_rpm(self, *options):
        return output("rpm", "-qp", *options, self.rpm, text=True)

    def ask_deb(self, option, name):
        return output("dpkg-deb", option, self.deb, name, text=True)

    def test_the_deb_is_lintian_clean(self):
        self.assertEqual(output("lintian", "--fail-on", "error,warning", self.deb), b"")

    def test_they_have_the_same_version_files_and_modes(self):
        self.assertEqual(self.ask_rpm("--qf", "%{VERSION}\n"), self.ask_deb("-f", "Version"))
        self.assertIn("/usr/sbin/jobmemd", self.rpm_files)
        self.assertEqual(*({path: mode for path, (mode, _) in files.items()}
                           for files in (self.rpm_files, self.deb_files)))

    def test_each_page_is_where_the_manuals_and_the_other_pages_say(self):
        for files in self.rpm_files, self.deb_files:
            self.assertIn("/usr/share/doc/jobmem/rollout.md", pages_named(files))
            self.assertEqual(pages_named(files) - set(files), set())

    def test_both_keep_an_edited_configuration(self):
        self.assertEqual(self.ask_rpm("--configfiles"), self.ask_deb("-I", "conffiles"))
        self.assertIn("cn /etc/jobmem/jobmem.conf",
                      self.ask_rpm("--qf", "[%{FILEFLAGS:fflags} %{FILENAMES}\n]"))

    def test_they_need_the_same_libraries_and_a_kill_command(self):
        rpm, deb = self.ask_rpm("--requires"), self.ask_deb("-f", "Depends")
        self.assertEqual(set(re.findall(r"^lib([a-z]+)", rpm, re.M)) - {"m"},
                         set(re.findall(r"\blib([a-z]+)", deb)))
        self.assertIn("util-linux", rpm)
        self.assertIn("procps", deb)

    def test_their_scripts_act_on_the_same_units(self):
        rpm, postinst = self.ask_rpm("--scripts"), self.ask_deb("-I", "postinst")
        for script in rpm, postinst:
            self.assertRegex(script, r"systemd-sysusers .*jobmem\.conf")
        self.assertEqual(units_after("preset", rpm), {"jobmemd.service"})
        lasting = {path.name for path in (SOURCE / "systemd").iterdir()
                   if path.suffix in (".socket", ".timer")}
        daemons = {"jobmemd.service", "jobmem-reader.service"}
        for script in rpm, self.ask_deb("-I", "prerm"):
            self.assertEqual(units_after("stop", script), lasting | daemons)
        self.assertEqual(units_after("restart", rpm), {"jobmemd.service"})
        self.assertEqual(units_after(r"(?:try-restart|\$_dh_action)", postinst) & daemons,
                         {"jobmemd.service"})

    def test_el8s_units_say_nothing_that_its_systemd_does_not_know(self):
        units = b"\n".join(content for path, (_, content) in self.rpm_files.items()
                           if path.startswith("/usr/lib/systemd/")).decode()
        self.assertIn("ExecStart=/usr/sbin/jobmemd", units)
        self.assertEqual(set(re.findall(r"^(\w+)=", units, re.M)) - KNOWN_TO_SYSTEMD_239, set())


class Dependencies(unittest.TestCase):
    def test_only_el8_is_built_with_libcgroup(self):
        for release, wanted in (8, 1), (9, 0):
            spec = output("rpmspec", "--parse", "--define", f"rhel {release}",
                          SOURCE / "packaging/jobmem.spec", text=True)
            self.assertEqual(spec.count("libcgroup-devel"), wanted)
            self.assertEqual(set(re.findall(r"WITH_LIBCGROUP=(\S*)", spec)), {str(wanted)})

    def test_make_deps_installs_what_the_deb_is_built_with(self):
        control = (SOURCE / "packaging/debian/control").read_text()
        needed = set(re.findall(r"(?m)^ ([\w-]+?)(?:-compat .*)?,$", control)) | {"build-essential"}
        installed = re.search(r'debian="(.*?)"', (SOURCE / "scripts/install-deps").read_text(), re.S)
        self.assertIn("debhelper", needed)
        self.assertEqual(needed - set(installed[1].split()), set())
