"""How real Slurm jobs end, as the kernel's exit records tell it. The jobs run side by side."""

from tests.node.guest import MIB, SUITE, NodeCase, only_on, record, run, run_json, submit, wait_for_slurm

load_tests = only_on("trixie-v2", "bullseye-v1", "forky-v2")

DUMPS = "/srv/outcome-dumps"
HOOK = "/etc/slurm/epilog.d/outcomes"
REQUEST = 400 * MIB
WORK, ENDLESS = "memload anon 40 sleep 4000", "memload anon 40 sleep 600000"
# Slurm tells a job its planned end from 23.02 on.
TELLS_PLANNED_END = SUITE not in ("bullseye", "bookworm")

LIMITED = {
    "timeout": ENDLESS,
    "trapped": f"trap 'exit 0' TERM; {ENDLESS} & wait",
}
UNLIMITED = {
    "cancelled": ENDLESS,
    "completed": f"sleep 600 & helper=$!; yes | head -1; grep -q absent /etc/hostname; {WORK}; kill $helper",
    "failed": f"{WORK}; exit 3",
    "brief": "exit 4",
    "hidden": f"timeout -s SEGV 15 {ENDLESS}; true",
    "killed": f"{WORK} anon 500",
    "addresses": "ulimit -v 300000; memload anon 40 sleep 15000 anon 300",
    "runtime": "memload name java anon 40 sleep 4000",
}


class Outcomes(NodeCase):
    @classmethod
    def setUpClass(cls):
        cls.addClassCleanup(run, f"scancel -u user1; rm -rf {DUMPS} {HOOK}")
        run(f"install -d {DUMPS} && install -m 755 /dev/stdin {HOOK}",
            input=f"#!/bin/sh\nexec /usr/bin/jobmem epilog --scheduler slurm --timeout 1min --dir {DUMPS}\n")
        # This one runs alone, since its hook must follow its task within 10 s on an emulated node.
        cls.ids = {"srun": run(f"srun --mem=400 sh -c 'echo $SLURM_JOB_ID; exec {WORK}'", "user1").strip()}
        wait_for_slurm()
        cls.ids.update((name, submit(script, "--mem=400 -t 1")) for name, script in LIMITED.items())
        cls.ids.update((name, submit(script, "--mem=400")) for name, script in UNLIMITED.items())
        record(cls.ids["cancelled"], lambda job: job["needed_bytes"] > 40 * MIB)
        run(f"scancel {cls.ids['cancelled']}")
        wait_for_slurm()

    def assert_dump(self, name, lowered=False, **expected):
        [dump] = run_json(f"cat {DUMPS}/1001/{self.ids[name]}/*.json")
        self.assertEqual({key: dump[key] for key in expected}, expected)
        self.assertEqual((dump["suggested_request_bytes"] or REQUEST) < REQUEST, lowered, dump)

    def test_a_job_that_completed_is_lowered_despite_its_helpers(self):
        self.assert_dump("completed", lowered=True, outcome="completed", exit_code=0, died_command=None)

    def test_a_job_without_a_script_ends_as_its_task_did(self):
        self.assert_dump("srun", lowered=True, outcome="completed", exit_code=0)

    def test_a_failure_keeps_the_request_however_brief(self):
        self.assert_dump("failed", outcome="failed", exit_code=3, end_cause=None)
        self.assert_dump("brief", outcome="failed", exit_code=4)

    def test_scancel_is_an_interruption(self):
        self.assert_dump("cancelled", outcome="interrupted", exit_code=143, end_cause=None)

    def test_the_time_limit_keeps_the_request_even_if_its_signal_is_trapped(self):
        if TELLS_PLANNED_END:
            self.assert_dump("timeout", outcome="timeout", end_cause="time_limit")
            self.assert_dump("trapped", outcome="timeout", end_cause="time_limit", exit_code=0)
        else:
            self.assert_dump("timeout", outcome="interrupted")
            self.assert_dump("trapped", died_command="memload", exit_code=0)

    def test_a_script_that_exits_0_does_not_hide_the_death_of_its_program(self):
        self.assert_dump("hidden", outcome="completed", died_command="memload", died_exit_code=139)

    def test_a_job_killed_for_memory_shows_how_its_script_ended(self):
        self.assert_dump("killed", verdict="oom_limit", outcome="failed", exit_code=137)

    def test_a_limit_on_address_space_is_named(self):
        self.assert_dump("addresses", outcome="failed", end_cause="address_limit",
                         address_limit_bytes=300000 * 1024)

    def test_a_runtime_that_sizes_itself_keeps_its_request(self):
        self.assert_dump("runtime", outcome="completed", runtime="jvm", runtime_heap_bytes=None)
