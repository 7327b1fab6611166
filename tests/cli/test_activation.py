"""Socket activation, with the test in the place of systemd."""

import json
import os
import socket
import subprocess
from pathlib import Path

from tests.cli.harness import BUILD, Case

# Moves standard input to descriptor 3, where systemd puts a socket.
ACTIVATE = ["sh", "-c", 'export LISTEN_FDS=1 LISTEN_PID="${LISTEN_PID:-$$}"; exec "$@" 3<&0 </dev/null', "sh"]


def open_files(pid):
    found = set()
    for link in Path(f"/proc/{pid}/fd").iterdir():
        try:
            found.add(os.readlink(link))
        except FileNotFoundError:
            pass
    return found


class Activation(Case):
    def daemon_command(self):
        return [*ACTIVATE, *super().daemon_command()]

    def listen(self, path, kind=socket.SOCK_STREAM):
        listener = socket.socket(socket.AF_UNIX, kind)
        self.addCleanup(listener.close)
        listener.bind(str(path))
        listener.listen()
        return listener

    def test_a_request_waits_in_the_passed_socket_while_no_daemon_runs(self):
        listener = self.listen(self.socket)
        self.start(stdin=listener)
        self.stop()
        with self.connect() as connection, connection.makefile("rb") as replies:
            connection.sendall(b'{"protocol": 1, "verb": "status"}\n')
            self.start(stdin=listener)
            self.assertTrue(json.loads(replies.readline())["ok"])

    def test_the_daemons_own_reader_answers_and_does_not_inherit_the_socket(self):
        listener = self.listen(self.socket)
        self.tree.slurm_job(1)
        self.start(stdin=listener)
        self.record(1, name="solver")
        name = os.readlink(f"/proc/self/fd/{listener.fileno()}")
        self.assertIn(name, open_files(self.daemon.pid))
        helpers = Path(f"/proc/{self.daemon.pid}/task/{self.daemon.pid}/children").read_text().split()
        self.assertTrue(helpers)
        for pid in helpers:
            self.assertNotIn(name, open_files(pid))

    def test_a_socket_that_is_meant_for_another_process_is_not_used(self):
        self.start(stdin=self.listen(self.dir / "other"), env=self.environment(LISTEN_PID=str(os.getpid())))
        self.stop()
        self.assertFalse(self.socket.exists())

    def test_the_reader_serves_the_first_connection_to_a_passed_socket(self):
        path = self.dir / "reader"
        reader = subprocess.Popen([*ACTIVATE, BUILD / "jobmemd", "--reader", "--sysroot", self.tree.root],
                                  stdin=self.listen(path, socket.SOCK_SEQPACKET))
        self.addCleanup(reader.wait)
        self.addCleanup(reader.kill)
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
            connection.settimeout(60)
            connection.connect(str(path))
            connection.send(b'{"verb": "log"}')
            self.assertEqual(json.loads(connection.recv(4096))["verb"], "log")
        self.assertEqual(reader.wait(60), 0)
