"""Clients that misbehave cost nobody else an answer. tests/node has the cases with two users."""

import contextlib
import json
import resource

from tests.cli.faults import FaultCase
from tests.waiting import wait_for

REQUEST = b'{"protocol":1,"verb":"jobs","all":true,"lists":true}\n'


class ClientFaults(FaultCase):
    def setUp(self):
        super().setUp()
        for job_id in range(1, 21):
            self.tree.slurm_job(job_id)
        self.start()

    def open(self):
        connection = self.connect()
        self.addCleanup(connection.close)
        return connection

    def test_bad_requests_get_a_reason(self):
        cases = [
            (b"hello", "bad_request", "not JSON"),
            (b"\xff\x00\x1b[2J", "bad_request", "not JSON"),
            (b"[" * 10000, "bad_request", "depth"),
            (b'{"verb":"jobs"}', "bad_protocol", '"protocol": 1'),
            (b'{"protocol":2,"verb":"jobs"}', "bad_protocol", '"protocol": 1'),
            (b'{"protocol":1,"verb":"drop"}', "bad_request", "verb must be"),
            (b'{"protocol":1,"verb":"job"}', "bad_request", "job needs job_id"),
            (b'{"protocol":1,"verb":"jobs","limit":-1}', "bad_request", "limit must be"),
            (b'{"protocol":1,"verb":"jobs","uids":[null]}', "bad_request", "uids must be"),
            (b'{"protocol":1,"verb":"jobs","after":"x"}', "bad_request", "after must be"),
            (b'{"protocol":1,"verb":"job","job_id":"1\' OR 1=1 --"}', "no_such_job", "no job 1'"),
            (b"x" * 20000, "bad_request", "longer than 16384"),
        ]
        connection = self.open()
        with connection.makefile("rb") as replies:
            for line, code, words in cases:
                connection.sendall(line + b"\n")
                reply = json.loads(replies.readline())
                self.assertEqual((reply["ok"], reply["error"]), (False, code), line[:40])
                self.assertIn(words, reply["message"])
        self.assert_still_works()

    def test_requests_may_be_pipelined_or_dripped(self):
        connection = self.open()
        connection.sendall(REQUEST * 3)
        for byte in REQUEST:
            connection.send(bytes([byte]))
        with connection.makefile("rb") as replies:
            self.assertEqual([len(json.loads(replies.readline())["jobs"]) for _ in range(4)], [20] * 4)

    def test_clients_that_never_read_or_never_finish_are_dropped(self):
        deaf, dripping = self.open(), self.open()
        deaf.sendall(REQUEST * 100)
        self.assert_still_works()

        def dropped(connection):
            try:
                connection.send(b" ")
                return False
            except ConnectionError:
                return True
        wait_for(lambda: dropped(dripping), pause=0.2)
        wait_for(lambda: dropped(deaf), pause=0.2)

    def test_a_thousand_connections(self):
        _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 4096), hard))
        early = self.open()
        with contextlib.ExitStack() as flood, early.makefile("rb") as replies:
            last = [flood.enter_context(self.connect()) for _ in range(1000)][-1]
            self.assertEqual(json.loads(last.recv(1000))["error"], "busy")
            early.sendall(b'{"protocol":1,"verb":"status"}\n')
            self.assertGreater(json.loads(replies.readline())["status"]["refused_client_count"], 900)
        early.close()

        def admitted():
            with contextlib.suppress(OSError):
                return self.ask("status")["ok"]
        wait_for(admitted)
        self.assert_still_works()
