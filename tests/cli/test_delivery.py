"""Jobs that end with no dump show in doctor and in the metrics, and no others do."""

import re

from tests.cli.faults import FaultCase
from tests.cli.hooks import HookCase
from tests.waiting import wait_for


class Delivery(FaultCase, HookCase):
    def start_site(self, more=""):
        self.start(f"dump_dir = {self.dumps}\n{more}")

    def metrics(self):
        return {name: int(value) for name, value in
                re.findall(r"(?m)^jobmem_dumps_(\w+) (\d+)$", self.jobmem("metrics").stdout)}

    def wait_for_missing(self, count):
        wait_for(lambda: self.metrics()["missing"] == count, f"{count} missing dumps")

    def finding(self, status=0):
        found = self.checkup("delivery", status=status)
        return next((f"{f['grade']}: {f['message']}" for f in found), None)

    def test_a_share_that_is_away_and_a_hook_that_never_ran(self):
        self.start_site()
        self.dumps.rmdir()
        self.ended_job(1)
        self.site_epilog(SLURM_JOB_ID="1")
        self.dumps.mkdir(0o755)
        self.ended_job(2)
        self.wait_for_missing(2)
        self.assertRegex(self.finding(status=1), "^problem: 2 jobs have no dump .* failed for 1")
        self.site_epilog("--catch-up")
        self.assertEqual(self.dumped_ids(), ["1", "2"])
        self.assertEqual(self.metrics(), dict(missing=0, waiting_seconds=0))
        self.assertRegex(self.finding(), "^ok")

    def test_with_no_hook_the_finding_grows_with_the_wait(self):
        for job_id, waited, status, words in [(1, 120, 0, "^warning: 1 job .* hook did not run"),
                                              (2, 3600, 1, "^problem: 1 job has no dump .* 1h")]:
            self.stop()
            self.fault("clock", -waited)
            self.start_site()
            self.ended_job(job_id)
            self.wait_for_missing(1)
            self.assertRegex(self.finding(status), words)
            self.assertGreaterEqual(self.metrics()["waiting_seconds"], waited)

    def test_only_its_owner_and_root_speak_for_a_job(self):
        self.start_site("visibility = all\n")
        run_id = self.ended_job(1, uid=4242)["run_id"]
        self.wait_for_missing(1)
        for uid, error, missing in (4243, "no_such_job", 1), (4242, None, 0):
            self.fault("peer", f"{uid} {uid}")
            self.assertEqual(self.ask("delivery", run_id=run_id, saved=True).get("error"), error)
            self.assertEqual(self.metrics()["missing"], missing)

    def test_an_owner_raises_no_alarm_for_an_old_job(self):
        self.fault("clock", -3600)
        self.start_site()
        old = self.ended_job(1, uid=4242)["run_id"]
        self.stop()
        self.mend("clock")
        self.start()
        new = self.ended_job(2, uid=4242)["run_id"]
        self.fault("peer", "4242 4242")
        for run_id, failed in (old, 0), (new, 1):
            self.assertNotIn("error", self.ask("delivery", run_id=run_id, saved=False))
            self.assertEqual(self.status()["failed_dump_count"], failed)

    def test_only_the_jobs_that_are_to_be_kept_count(self):
        for first_id, setting in (1, "dump_keep = kills\n"), (11, "dump_min_duration = 1h\n"):
            self.stop()
            self.start_site(setting)
            self.ended_job(first_id)
            self.running_job(first_id + 1)
            self.ended_job(first_id + 2, killed=True)
            wait_for(lambda: self.metrics()["missing"], "the killed job to count")
            self.assertEqual(self.metrics()["missing"], 1)
            self.site_epilog(SLURM_JOB_ID=str(first_id + 2))
            self.assertEqual(self.metrics()["missing"], 0)

    def test_without_a_dump_dir_nothing_is_said(self):
        self.start()
        self.ended_job(1)
        wait_for(lambda: self.status()["missing_dump_count"], "the end to be noted")
        self.assertEqual((self.metrics(), self.finding()), ({}, None))

    def test_a_hook_that_overtakes_the_end_or_comes_twice_leaves_nothing_owed(self):
        self.start_site()
        job = self.running_job(1)
        self.site_epilog(SLURM_JOB_ID="1")
        self.end(1, job)
        self.site_epilog(SLURM_JOB_ID="1", SLURM_JOB_COMMENT="again")
        self.ended_job(2)
        wait_for(lambda: self.metrics()["missing"], "the second job to count")
        self.assertEqual(self.metrics()["missing"], 1)

    def test_a_copy_elsewhere_is_no_delivery(self):
        self.start_site()
        self.ended_job(1)
        self.wait_for_missing(1)
        self.site_epilog("--catch-up", "--dir", self.dir / "copy")
        self.assertEqual(self.metrics()["missing"], 1)
        self.site_epilog("--catch-up", "--dir", f"{self.dumps}/")
        self.assertEqual(self.metrics()["missing"], 0)

    def test_after_a_restart_the_catch_up_tells_what_it_still_cannot_write(self):
        self.start_site()
        for job_id in range(1, 6):
            self.ended_job(job_id)
        self.stop()
        self.start()
        self.dumps.rmdir()
        self.site_epilog("--catch-up", status=1)
        self.assertEqual(self.metrics()["missing"], 5)

    def test_after_a_restart_a_dump_that_was_written_is_not_missed(self):
        self.start_site()
        self.ended_job(1)
        self.site_epilog(SLURM_JOB_ID="1")
        self.stop()
        self.start()
        self.ended_job(2)
        wait_for(lambda: self.metrics()["missing"], "the second job to count")
        self.assertEqual(self.metrics()["missing"], 1)
