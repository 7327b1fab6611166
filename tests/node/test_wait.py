"""jobmem wait in real Slurm jobs, which run side by side."""

import shlex

from tests.node.guest import NodeCase, ask, only_on, record, run, submit, wait_for_slurm

load_tests = only_on("bookworm-v2")

# It holds still at 160 of its 200 MiB until it has its checkpoint, so a slow host cannot lose the race.
SOLVER = """
$SIG{USR1} = sub { open my $file, '>', "/tmp/checkpoint.$ENV{SLURM_JOB_ID}"; print $file scalar @held; $saved = 1 };
for (1 .. 100) {
    push @held, ''; vec($held[-1], 4 << 20, 8) = 1;
    select undef, undef, undef, 0.3 unless $saved;
    sleep 1 while @held >= 40 && !$saved;
}
"""
WAITER = "(jobmem wait {} && kill -USR1 $pid) &"
SCRIPTS = {
    "leaking": f"perl -e {shlex.quote(SOLVER)} & pid=$!; {WAITER.format('--above 75 --within 5m')}"
               " wait $pid; wait $pid",
    "healthy": f"memload anon 40 sleep 6000 & pid=$!; {WAITER.format('--within 5m')} wait $pid",
    "tiny": f"sleep 6 & pid=$!; {WAITER.format('')} wait $pid",
    "patient": f"sleep 3 & pid=$!; {WAITER.format('')} wait",
}


class Wait(NodeCase):
    @classmethod
    def setUpClass(cls):
        cls.addClassCleanup(run, "scancel -u user1")
        cls.ids = {name: submit(script, "--mem=200") for name, script in SCRIPTS.items()}
        run_id = record(cls.ids["leaking"], uid=1001)["run_id"]
        cls.replies = {user: ask(user, verb="wait", run_id=run_id) for user in ("user1", "user2")}
        wait_for_slurm()

    def test_a_leaking_job_saves_a_checkpoint_before_its_kill(self):
        job_id = self.ids["leaking"]
        record(job_id, state="ended", verdict="oom_limit")
        self.assertLessEqual(int(run(f"cat /tmp/checkpoint.{job_id}")), 40)
        self.assertRegex(run(f"cat /tmp/slurm-{job_id}.out"), rf"Job {job_id} needs .* of its limit")

    def test_a_waiter_leaves_a_healthy_job_completed(self):
        for name in "healthy", "tiny", "patient":
            with self.subTest(name):
                record(self.ids[name], outcome="completed", exit_code=0, died_command=None, verdict="no_oom")

    def test_only_its_owner_can_wait_for_a_job(self):
        self.assertEqual([reply.get("error") for reply in self.replies.values()], [None, "no_such_job"])

    def test_a_script_that_waits_for_its_waiter_ends(self):
        self.assertIn("has nothing left but this wait", run(f"cat /tmp/slurm-{self.ids['patient']}.out"))
