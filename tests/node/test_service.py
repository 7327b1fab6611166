"""The units: hardening, activation, reload, restarts and a disk that fails."""

import json
import re

from tests.node.guest import (MIB, NodeCase, ask, attempt, eventually, only_on, record, run,
                              run_json, settings, submit, wait_for_slurm)

load_tests = only_on("bookworm-v2")

INTEGRITY = "sqlite3 -readonly {}/jobmem.db 'PRAGMA integrity_check'"


def status():
    return ask(verb="status")["status"]


class Service(NodeCase):
    def tearDown(self):
        run("scancel -u user1")
        wait_for_slurm()

    def test_the_units_are_hardened(self):
        for unit, most in ("jobmemd", 1.5), ("jobmem-reader", 2.5):
            verdict = run(f"systemd-analyze security --no-pager {unit}.service | tail -1")
            print(verdict.strip(), flush=True)
            self.assertLessEqual(float(re.search(r": (\d+\.\d)", verdict)[1]), most)
        process = run("cat /proc/$(systemctl show -P MainPID jobmemd)/status")
        self.assertRegex(process, r"CapBnd:\t0+\n")
        self.assertEqual(run("stat -c '%U %a' /run/jobmem/reader.sock"), "jobmem 600\n")
        self.assertNotEqual(attempt("ls /var/lib/jobmem", "user1").returncode, 0)

    def test_the_reader_has_given_up_net_admin_and_exit_records_still_come(self):
        count = status()["exit_record_count"]
        eventually(lambda: status()["exit_record_count"] > count, "an exit record")
        process = run("cat /proc/$(systemctl show -P MainPID jobmem-reader)/status")
        dac_read_search, sys_ptrace, syslog = 1 << 2, 1 << 19, 1 << 34
        for kind in "Inh", "Prm", "Eff", "Amb":
            self.assertIn(f"Cap{kind}:\t{dac_read_search | sys_ptrace | syslog:016x}\n", process)
        self.assertIn("NoNewPrivs:\t1\n", process)

    def test_neither_unit_may_open_an_ip_socket(self):
        """Tried by a copy of each unit that runs Perl, and only makes the socket."""
        self.addCleanup(run, "rm -f /run/systemd/system/opener.service; systemctl daemon-reload")
        opener = "/usr/bin/perl -MSocket -e 'exit grep { socket S, $$_, SOCK_DGRAM, 0 } AF_INET, AF_INET6'"
        for unit in "jobmemd", "jobmem-reader":
            lines = run(f"cat /usr/lib/systemd/system/{unit}.service").splitlines()
            kept = [line for line in lines
                    if not re.match("Exec|Type|Restart|Watchdog|Requires|State|StandardInput", line)]
            run("cat >/run/systemd/system/opener.service; systemctl daemon-reload; systemctl start opener",
                input="\n".join(kept) + f"\n[Service]\nType=oneshot\nExecStart={opener}\n")

    def test_a_request_starts_the_daemon_and_its_passes_feed_the_watchdog(self):
        run("systemctl stop jobmemd.service")
        run("jobmem jobs", "user1")
        fed = "systemctl show -P WatchdogTimestampMonotonic jobmemd"
        at_start = run(fed)
        eventually(lambda: run(fed) != at_start, "the watchdog to be fed")

    def test_admins_and_open_visibility(self):
        job_id = submit("memload anon 10 sleep 600000")
        record(job_id, uid=1001, name="wrap")
        show = f"jobmem show {job_id}"
        for text in "admin_group = user2", "visibility = all":
            with settings(text):
                self.assertEqual(attempt(show, "user2").returncode, 0)
            self.assertEqual(attempt(show, "user2").returncode, 3)

        node = ask(verb="node", user="user2")["node"]
        self.assertEqual((node["jobs"], node["other_job_count"]), ([], 1))
        run_id = record(job_id)["run_id"]
        for request in (dict(verb="curve", run_id=run_id), dict(verb="job", run_id=run_id),
                        dict(verb="finish", scheduler="slurm", job_id=job_id, uid=1002)):
            self.assertEqual(ask(user="user2", **request)["error"], "no_such_job")
        own = ask(user="user1", verb="finish", scheduler="slurm", job_id=job_id, uid=1002)["job"]
        self.assertEqual((own["state"], own["uid"]), ("running", 1001))

    def test_kill_9_costs_one_flush_at_most(self):
        job_id = submit("memload leak 2 100 1000 sleep 600000")
        record(job_id, lambda job: job["needed_bytes"] > 16 * MIB)
        killed_ms = int(run("pkill -9 -u jobmem -x jobmemd; date +%s%3N"))
        job = record(job_id, lambda job: job["gaps"], state="running", name="wrap")
        gap, = job["gaps"]
        # The default flush interval, and a tick that was under way.
        self.assertLessEqual(killed_ms - gap["start_ms"], 5000 + 1000)
        curve = run_json(f"jobmem dump {job_id}")[0]["curve"]
        before = [point["time_ms"] for point in curve if point["time_ms"] <= gap["start_ms"] + 500]
        self.assertLessEqual(gap["start_ms"] - max(before), 2000)
        self.assertEqual(len(run_json(f"jobmem jobs --all --json -j {job_id}")), 1)
        self.assertEqual(run(INTEGRITY.format("/var/lib/jobmem")), "ok\n")

    def test_the_reader_comes_back_after_it_is_killed(self):
        run("pkill -9 -u jobmem-reader")
        record(submit("memload sleep 600000", "--mem=100 -J later"), name="later")

    def test_a_user_with_a_thousand_connections_shuts_nobody_else_out(self):
        flood = ("my @held = map { IO::Socket::UNIX->new(Peer => '/run/jobmem/jobmem.sock') } 1..1000;"
                 "open my $done, '>', '/tmp/flooded'; sleep 600")
        refused = status()["refused_client_count"]
        self.addCleanup(run, "systemctl stop flood; rm -f /tmp/flooded")
        run("cat >/tmp/flood.pl", input="use IO::Socket::UNIX; " + flood)
        run("systemd-run -q -u flood --uid user2 -p LimitNOFILE=2000 perl /tmp/flood.pl")
        eventually(lambda: status()["refused_client_count"] > refused + 900, "refusals")
        self.assertTrue(ask(verb="jobs", all=True, user="user1")["ok"])
        self.assertTrue(ask(verb="finish", scheduler="slurm", job_id="99999999", uid=1001)["ok"])

    def test_a_full_and_then_read_only_disk(self):
        run("systemctl stop jobmemd.service && mount -t tmpfs -o size=12M none /var/lib/jobmem && "
            "systemctl start jobmemd")
        self.addCleanup(run, "systemctl stop jobmemd.service; umount /var/lib/jobmem; "
                             "systemctl start jobmemd")
        eventually(lambda: status()["store_max_bytes"] == 32 * MIB, "the cap for a tmpfs")
        attempt("cat /dev/zero >/var/lib/jobmem/filler")
        killed = submit("memload name greedy anon 200", "--mem=50")
        record(killed, state="ended", verdict="oom_limit")
        run("rm /var/lib/jobmem/filler")
        eventually(lambda: not status()["unsaved_job_count"] and not status()["store_error"], "a flush")

        run("systemctl stop jobmemd.service; mount -o remount,ro /var/lib/jobmem; "
            "systemctl start jobmemd")
        later = submit("memload anon 30 sleep 500")
        record(later, state="ended", name="wrap")
        self.assertTrue(status()["store_error"])
        self.assertNotEqual(attempt("jobmem doctor").returncode, 0)

        run("nsenter -t $(systemctl show -P MainPID jobmemd) -m mount -o remount,rw /var/lib/jobmem")
        eventually(lambda: not status()["unsaved_job_count"] and not status()["store_error"], "a flush")
        stored = run("sqlite3 -readonly -json /var/lib/jobmem/jobmem.db "
                     "'SELECT job_id, kills FROM runs ORDER BY id'")
        self.assertEqual(json.loads(stored), [dict(job_id=killed, kills=1), dict(job_id=later, kills=0)])
        self.assertEqual(run(INTEGRITY.format("/var/lib/jobmem")), "ok\n")
