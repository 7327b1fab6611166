"""A login session fills a real node. An admin is told whose it was, and a user is not."""

import json

from tests.node.guest import (MIB, NodeCase, ask, attempt, eventually, only_on, record, run, run_json,
                              settings, submit, wait_for_slurm)

load_tests = only_on("bookworm-v2")

# The guest has no pam_systemd, so the test makes the scope that logind would.
LOGIN = "systemd-run -q --scope --slice user-1002.slice -u session-77 --uid user2"
SESSION = "user.slice/user-1002.slice/session-77.scope"
NAMED = "Outside any job, glutton of user user2 in session-77.scope held"


def flat(script, user=None):
    return " ".join(run(script, user).split())


def outside_kill_total():
    return ask(verb="status")["status"]["outside_oom_kill_total"]


class NodeStory(NodeCase):
    def setUp(self):
        self.since_ms = int(run("date +%s%3N"))
        self.window = f"jobmem node -S {self.since_ms}"

    def kills_of(self, command):
        past, = run_json(f"{self.window} --json")
        return [kill for kill in past["oom_kills"] if kill["command"] == command]

    def test_a_login_session_fills_the_node(self):
        self.addCleanup(wait_for_slurm)
        self.addCleanup(run, "scancel -u user1; systemctl reset-failed session-77.scope || true")
        victim = submit("choom -n 1000 -- memload name victim anon 300 sleep 600000", "--mem=1000")
        record(victim, lambda job: job["needed_bytes"] >= 300 * MIB)
        total = outside_kill_total()
        available = int(run("awk '/MemAvailable/ { print int($2 / 1024) }' /proc/meminfo"))
        # The kernel takes the job's process first. The hog grows on, and is next.
        attempt(f"{LOGIN} bash -c 'memload name glutton anon {available - 150} sleep 2000 anon 2000; true'")

        record(victim, state="ended", verdict="oom_node", oom_kill_count=1)
        kill, = eventually(lambda: self.kills_of("glutton"), "the hog's kill")
        self.assertEqual((kill["place"], kill["uid"], kill["cgroup"], kill["cause"]),
                         ("outside", 1002, SESSION, "node"))
        self.assertEqual(outside_kill_total(), total + 1)
        for command in f"jobmem show {victim}", "jobmem node", self.window:
            self.assertIn(NAMED, flat(command), command)
        past, = run_json(f"{self.window} --json")
        self.assertIn((SESSION, "glutton", 1002), [
            (holder["cgroup"], holder["command"], holder["uid"])
            for shortage in past["shortages"] for holder in shortage["holders"][:1]])

        answers = (f"set -e; jobmem show {victim}; jobmem dump {victim}; jobmem node; jobmem metrics; "
                   f"{self.window}; {self.window} --json; {self.window} --html")
        with settings("visibility = all\nadmin_group = user2"):
            text = flat(answers, "user1")
            self.assertIn("1 outside any job", text)
            text += json.dumps(ask("user1", verb="node_events", since_ms=self.since_ms,
                                   until_ms=past["end_ms"])["node_events"])
            self.assertNotRegex(text, "glutton|session-77|user-1002")
            self.assertIn(NAMED, flat(f"jobmem show {victim}", "user2"))

    def test_a_service_at_its_own_limit_is_a_kill_outside_jobs(self):
        self.addCleanup(attempt, "systemctl reset-failed leaky")
        attempt("systemd-run -q --wait -u leaky --uid user2 -p MemoryMax=30M -p MemorySwapMax=0 "
                "memload name leaky anon 100")
        kill, = eventually(lambda: self.kills_of("leaky"), "the kill")
        self.assertEqual((kill["place"], kill["cause"], kill["uid"], kill["limit_cgroup"]),
                         ("outside", "limit", 1002, "system.slice/leaky.service"))
