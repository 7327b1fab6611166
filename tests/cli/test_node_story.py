"""What befell the node: kills outside jobs, who held it when it ran short, and its past."""

import json
import shutil
import signal
import time

from tests.cli.faults import FaultCase
from tests.cli.harness import SOURCE, flowing, now_ms
from tests.cli.tree import GIB, MIB
from tests.waiting import wait_for

TOTAL = 64 * GIB
SLICES = "user.slice", "user.slice/user-4242.slice"
SESSION = "user.slice/user-4242.slice/session-4.scope"


class NodeCase(FaultCase):
    def setUp(self):
        super().setUp()
        self.began_ms = now_ms()

    def events(self, **counts):
        """Waits for the events so far to have these counts."""
        def ready():
            events = self.ask("node_events", since_ms=self.began_ms - 3600000,
                              until_ms=now_ms() + 1000)["node_events"]
            return events if all(events[key] == count for key, count in counts.items()) else None
        return wait_for(ready, str(counts))

    def past(self, *options):
        return self.jobmem_json("node", "--json", "-S", self.began_ms, *options)[0]

    def set_available(self, available):
        self.tree.set_memory(TOTAL, available)
        self.ticks()

    def login(self, command="matlab", anon=60 * GIB, shmem=0):
        for path in (*SLICES, SESSION):
            session = self.tree.cgroup(path, anon=anon, shmem=shmem)
        session.spawn(uid=4242, command="bash")
        session.pid = session.spawn(uid=4242, command=command, anon=anon)
        return session

    def fill_the_node(self, command="matlab"):
        """The kernel kills a job's process, and then the hog."""
        job = self.tree.slurm_job(1, limit=4 * GIB)
        self.record(1, needed_bytes=100 * MIB)
        session = self.login(command)
        self.tree.set_memory(TOTAL, 50 * MIB)
        self.events(shortage_count=1)
        self.tree.log_kill(job.pid, "solver", job.task)
        job.set(oom_kill=1)
        self.record(1, verdict="oom_node")
        self.tree.log_kill(session.pid, command, session, anon=60 * GIB)
        self.events(outside_kill_count=1)
        self.ticks()  # for the census that follows a kill
        for path in SLICES:
            self.tree.cgroup(path, anon=0)
        session.remove()
        self.set_available(60 * GIB)


class Hog(NodeCase):
    def test_one_command_names_it(self):
        self.start()
        self.fill_the_node()
        for command in ["node"], ["show", 1], ["node", "-S", "now-1h"], ["node", "-E", "now"]:
            text = flowing(self.jobmem(*command).stdout)
            self.assertIn("Outside any job, matlab of user 4242 in session-4.scope held 60.0 GiB.", text)
            self.assertIn("session-4.scope was killed outside any job, when the node was full", text)
        metrics = self.jobmem("metrics").stdout
        self.assertIn("\njobmem_outside_oom_kills_total 1\n", metrics)
        self.assertIn('\njobmem_oom_kills_total{cause="node"} 1\n', metrics)
        wait_for(lambda: "60.0 GiB), outside any job, was killed because the node ran out"
                 in self.log.read_text(), "the log")

    def test_it_is_named_while_its_cgroup_is_still_charged_for_it(self):
        job = self.tree.slurm_job(1, limit=4 * GIB)
        self.start()
        self.record(1)
        session = self.login()
        session.exit(session.pid)
        self.tree.log_kill(job.pid, "solver", job.task)
        job.set(oom_kill=1)
        self.tree.log_kill(session.pid, "matlab", session, anon=59 * GIB, uid=4242)
        self.events(outside_kill_count=1, job_kill_count=1)
        wait_for(lambda: self.events()["shortages"], "the holders")
        text = flowing(self.jobmem("show", 1).stdout)
        self.assertIn("Outside any job, matlab of user 4242 in session-4.scope held 60.0 GiB.", text)
        self.assertIn("60.0 GiB by matlab", text)


class HogOnV1(Hog):
    cgroup_version = 1


class Holders(NodeCase):
    def test_only_an_admin_learns_of_them(self):
        self.start()
        self.tree.slurm_job(2, uid=1002, name="neighbour", anon=GIB, limit=2 * GIB)
        self.record(2, name="neighbour")
        self.fill_the_node()
        self.assertNotRegex(self.jobmem("dump", 1).stdout, "matlab|session")
        self.assertIn("neighbour", self.jobmem("node", "-S", self.began_ms, "--html").stdout)

        for config, secrets in ("", "matlab|session|neighbour"), ("visibility = all\n", "matlab|session"):
            self.stop()
            self.start(config)
            self.fault("peer", 1001)
            since = "-S", self.began_ms
            for command in (["node"], ["node", "--json"], ["node", *since], ["node", *since, "--json"],
                            ["node", *since, "--html"], ["show", 1], ["show", 1, "--html"],
                            ["dump", 1], ["metrics"]):
                self.assertNotRegex(self.jobmem(*command).stdout, secrets, command)
            past = self.past()
            self.assertEqual([kill["command"] for kill in past["oom_kills"]], ["solver"])
            self.assertEqual((past["outside_kill_count"], past["shortages"]), (1, []))
            self.assertEqual(past["lowest"]["jobs_bytes"], GIB + 100 * MIB)
            self.assertEqual(past["lowest"]["other_jobs_bytes"], 0 if config else GIB)

    def test_a_service_is_not_blamed_alone_for_a_node_that_a_job_filled(self):
        self.tree.cgroup("gpfs.service", anon=7 * GIB).spawn(uid=0, command="mmfsd", anon=7 * GIB)
        job = self.tree.slurm_job(1, anon=56 * GIB, limit=None)
        self.tree.set_memory(TOTAL, 50 * MIB)
        self.start()
        self.events(shortage_count=1)
        self.tree.log_kill(job.pid, "solver", job.task)
        job.set(oom_kill=1)
        self.events(job_kill_count=1)
        wait_for(lambda: self.events()["shortage_count"] > 1, "the holders after the kill")
        for command in ["node"], ["show", 1], ["node", "-S", self.began_ms]:
            self.assertIn("Jobs held 56.0 GiB. Outside any job, mmfsd", flowing(self.jobmem(*command).stdout))

    def test_files_are_not_blamed_on_the_owner_of_the_process_beside_them(self):
        for path in (*SLICES, SESSION):
            session = self.tree.cgroup(path, anon=3 * MIB, shmem=40 * GIB)
        session.spawn(uid=0, command="sshd", anon=2 * MIB)
        self.tree.cgroup("cron.service", anon=MIB, shmem=20 * GIB).spawn(uid=0, command="cron")
        self.tree.set_memory(TOTAL, GIB)
        self.start()
        self.events(shortage_count=1)
        self.assertIn("40.0 GiB by tmpfs files and shared memory of user 4242 in session-4.scope; "
                      "20.0 GiB by tmpfs files and shared memory in cron.service", flowing(self.jobmem("node").stdout))

    def test_names_stay_text(self):
        self.start()
        self.fill_the_node("<i>\x1b[2J%n")
        self.assertIn("Outside any job, <i>?[2J%n of", flowing(self.jobmem("node").stdout))
        for command in ["node", "--html"], ["show", 1, "--html"]:
            page = self.jobmem(*command).stdout
            self.assertIn("&#60;i&#62;?[2J%n", page)
            self.assertNotIn("<i>", page)

    def test_files_that_live_on_are_not_blamed_on_the_shell_beside_them(self):
        job = self.tree.slurm_job(1, limit=4 * GIB)
        self.start()
        self.record(1)
        self.login("cp", anon=MIB, shmem=50 * GIB)
        self.ticks()
        self.assertEqual(self.events()["shortage_count"], 0)
        # The node filled between two samples, so only the kill tells of it.
        self.tree.log_kill(job.pid, "solver", job.task)
        job.set(oom_kill=1)
        self.events(shortage_count=1)
        self.assertIn("Outside any job, tmpfs files and shared memory of user 4242 in "
                      "session-4.scope held 50.0 GiB.", flowing(self.jobmem("show", 1).stdout))


class Kills(NodeCase):
    def test_each_is_recorded_once_in_its_place_through_restarts(self):
        self.tree.slurm_job(1)
        service = self.tree.cgroup("system.slice/web.service", limit=GIB)
        self.start()
        self.tree.log_kill(7, "first", service, service)
        self.tree.log_kill(8, "in-burst", service, service, in_burst=True)
        first = self.events(outside_kill_count=1, unplaced_kill_count=1)["oom_kills"][0]
        wait_for(lambda: len(self.sql("SELECT 1 FROM node_events")) == 2, "the flush")
        self.stop(signal.SIGKILL)
        self.tree.log_kill(9, "unwatched", service, service)
        for _ in range(2):
            self.stop()
            self.start()
            events = self.events(outside_kill_count=2, unplaced_kill_count=1, job_kill_count=0)
            self.assertIn(first, events["oom_kills"])
            status = self.status()
            self.assertEqual((status["outside_oom_kill_total"], status["oom_kill_total"]), (2, 0))
        text = flowing(self.jobmem("node").stdout)
        self.assertIn("in web.service was killed outside any job, at the limit of web.service", text)
        self.assertRegex(text, "in-burst [^;]* was killed, at a limit; whether it was a job's is not known")
        self.assertNotIn("ran out", text)
        self.assertEqual(events["shortage_count"], 0)

    def test_without_the_kernel_log_their_number_is_not_known(self):
        (self.tree.root / "dev/kmsg").unlink()
        self.start()
        wait_for(lambda: not self.events()["kernel_log"] and self.status()["job_total"] == 0, "the start")
        self.assertNotIn("\njobmem_outside_oom_kills_total", self.jobmem("metrics").stdout)
        self.assertIn("those outside jobs go unseen", flowing(self.jobmem("node", "-S", "now-1h").stdout))
        self.assertIsNone(self.past()["outside_kill_count"])

    def test_a_counted_kill_under_a_cap_does_not_prove_that_the_node_ran_out(self):
        self.tree.cgroup("system.slice/slurmstepd.scope", limit=20 * GIB)
        job = self.tree.slurm_job(1, limit=4 * GIB)
        self.start()
        self.record(1, node_cap_bytes=20 * GIB)
        job.set(oom_kill=1)
        self.assertEqual(self.events(job_kill_count=1)["oom_kills"][0]["cause"], "unknown")
        self.assertNotIn("ran out", self.jobmem("node").stdout)
        self.assertIn("when the node or the cap on all jobs was full", flowing(self.jobmem("show", 1).stdout))
        self.set_available(50 * MIB)
        job.set(oom_kill=2)
        self.assertEqual(self.events(job_kill_count=2)["oom_kills"][1]["cause"], "node")

    def test_a_job_that_was_never_recorded_is_not_outside(self):
        job = self.tree.slurm_job(5)
        self.tree.log_kill(job.pid, "solver", job.task, job)
        job.remove()
        (self.tree.root / "proc/uptime").write_text("100 0\n")
        self.start()
        kill, = self.events(job_kill_count=1, outside_kill_count=0)["oom_kills"]
        self.assertEqual((kill["place"], kill["job_id"]), ("job", "5"))
        self.assertLess(kill["time_ms"], now_ms() - 99000)


class Past(NodeCase):
    def test_jobs_dips_and_gaps(self):
        self.tree.set_memory(TOTAL, 30 * GIB)
        for job_id in range(1, 8):
            self.tree.slurm_job(job_id, anon=job_id * GIB, limit=8 * GIB)
        self.start("flush_interval = 10m\n")
        # Too small for a point of its own, and not yet stored.
        self.set_available(30 * GIB - 100 * MIB)
        self.set_available(30 * GIB)
        for restart in False, True:
            if restart:
                self.stop()
                self.start()
                self.ticks()
            past = self.past()
            lowest = past["lowest"]
            self.assertEqual([job["job_id"] for job in past["jobs"]], list("76543"))
            self.assertEqual(lowest["available_bytes"], 30 * GIB - 100 * MIB)
            self.assertEqual(lowest["job_bytes"], [size * GIB for size in (7, 6, 5, 4, 3)])
            self.assertEqual((lowest["other_jobs_bytes"], lowest["outside_bytes"]),
                             (3 * GIB, 6 * GIB + 100 * MIB))
            # A busy host can stall the daemon, which is one more.
            self.assertGreaterEqual(len(past["gaps"]), 1 + restart)
        self.assertLessEqual(max(span["outside_bytes"] or 0 for span in past["spans"]), 7 * GIB)
        text = flowing(self.jobmem("node", "-S", self.began_ms).stdout)
        self.assertIn("wn-16 had at least 29.9 GiB of 64.0 GiB available whenever it was observed.", text)
        self.assertRegex(text, r"job 7 \(solver\) .* outside any job")

    def test_a_gap_of_less_than_a_column_is_marked(self):
        self.start()
        self.stop()
        end_ms = self.began_ms - 3600000
        for time_ms in range(end_ms - 86400000, end_ms, 600000):
            self.sql(f"INSERT INTO node_points (time_ms, total_bytes, available_bytes, jobs_bytes) "
                     f"VALUES ({time_ms}, {TOTAL}, {GIB}, 0)")
        self.sql(f"INSERT INTO node_points (time_ms) VALUES ({end_ms - 7200000 - 5000})")
        self.start()
        text = self.jobmem("node", "-E", end_ms).stdout
        self.assertIn("5s not observed", text)
        self.assertRegex(text, r"0 [+┼][-─]{61}\?[-─]{5}\n")
        self.assertEqual(self.jobmem("node", "-E", end_ms, "--html").stdout.count("partly not observed"), 1)

    def test_time_that_was_not_observed_is_a_gap_and_a_failure_to_look_an_error(self):
        self.start()
        past, = self.jobmem_json("node", "--json", "-E", "now-1h")
        self.assertEqual((past["lowest"], past["unobserved_ms"]), (None, 86400000))
        self.assertIn("was not observed", self.jobmem("node", "-E", "now-1h").stdout)
        self.sql("DROP TABLE node_events")
        self.assertIn("cannot be read", self.jobmem("node", "-S", "now-1h", status=1).stderr)
        self.assertIn("Kills not known: the history", flowing(self.jobmem("node").stdout))

    def test_windows_that_cannot_be_meant(self):
        self.start()
        for options in (["-S", "now-1h", "-E", "now-2h"], ["-S", "2200-01-01"], ["-S", "2001-01-01"],
                        ["-S", "today", "--at", "now"], ["--json", "--html"], ["-E", "now", "-P"]):
            self.jobmem("node", *options, status=2)
        for arguments in (dict(until_ms=5), dict(since_ms=5), dict(since_ms=0, until_ms=1 << 53),
                          dict(since_ms=0, until_ms=5, span_count=6), dict(since_ms=0, until_ms=5, after=1),
                          dict(since_ms=0, until_ms=5, span_count=0)):
            for verb in "node_spans", "node_events":
                self.assertEqual(self.ask(verb, **arguments)["error"], "bad_request", arguments)

    def test_the_time_of_a_format_1_database(self):
        old = SOURCE / "tests/formats/1"
        dumps = [json.loads(line) for line in (old / "dumps.json").read_text().splitlines()]
        self.state.mkdir()
        shutil.copy(old / "jobmem.db", self.state)
        start_ms, end_ms = min(d["start_ms"] for d in dumps), max(d["end_ms"] for d in dumps)
        self.fault("clock", end_ms // 1000 + 60 - int(time.time()))
        self.start()
        reply = self.ask("node_spans", since_ms=start_ms, until_ms=end_ms, span_count=50)
        self.assertGreater(max(span["jobs_bytes"] or 0 for span in reply["node_spans"]["spans"]), 100 * MIB)
        events = self.ask("node_events", since_ms=start_ms, until_ms=end_ms + 1)["node_events"]
        self.assertEqual(events["job_kill_count"], 2)
        self.assertGreater(events["incomplete_until_ms"], start_ms)
