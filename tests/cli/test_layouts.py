"""Jobs are found and named under every scheduler, and nothing else is taken for one."""

import re
import tarfile

from tests.cli.harness import SOURCE, Case
from tests.cli.layouts import (FLUX_UID, LAYOUTS, LIMIT, LOOK_ALIKES, SCOPE, Layout, htcondor,
                               job_ad, lsf, pbs)
from tests.cli.tree import MIB, Tree, write
from tests.waiting import wait_for

SLOT = "htcondor/condor_execute_slot1_1@wn-16"
SLUID = "s5K1KKYAYG5D00"


class LayoutCase(Case):
    def setUp(self):
        super().setUp()
        write(self.tree.root / "etc/passwd", f"flux:x:{FLUX_UID}:{FLUX_UID}::/:/bin/false\n")

    def jobs(self, *arguments):
        return self.jobmem_json("jobs", "--all", "--json", *arguments)

    def assert_jobs(self, expected):
        """Waits for these (scheduler, id) pairs, and sees that no more follow."""
        def listed():
            return sorted((job["scheduler"], job["job_id"]) for job in self.jobs())
        try:
            wait_for(lambda: listed() == sorted(expected), timeout=30, pause=0.1)
        except AssertionError:
            pass
        self.ticks()
        self.assertEqual(listed(), sorted(expected))

    def shown(self, *arguments):
        return self.jobmem_json("show", "--json", *arguments)[0]


class EveryLayoutV2(LayoutCase):
    def test_each_layout_is_a_job_and_no_look_alike_is(self):
        layouts = LAYOUTS[self.cgroup_version]
        for number, layout in enumerate(layouts):
            layout.build(self.tree, anon=(100 + number) * MIB)
        for path in LOOK_ALIKES[self.cgroup_version]:
            self.tree.cgroup(path, anon=MIB).spawn()
        self.start()
        self.assert_jobs([(layout.scheduler, layout.job_id) for layout in layouts])
        for number, layout in enumerate(layouts):
            with self.subTest(layout.path):
                job = self.record(layout.job_id, uid=1001, name=layout.name, limit_bytes=LIMIT,
                                  requested_bytes=layout.request, state="running",
                                  needed_bytes=(100 + number) * MIB,
                                  until=lambda job: set(layout.aliases) <= set(job["aliases"]))
                self.assertEqual(tuple(step["name"] for step in job["steps"]), layout.steps)
                for name in (layout.job_id, *layout.aliases):
                    self.assertEqual(self.shown(name)["run_id"], job["run_id"])

    def test_no_layout_counts_in_a_users_subtree_or_inside_a_job(self):
        host = self.tree.slurm_job(7)
        for layout in LAYOUTS[self.cgroup_version]:
            path = layout.path.replace(f"user@{FLUX_UID}", "user@1002")
            self.tree.cgroup(f"user.slice/user-1002.slice/user@1002.service/{path}").spawn(uid=1002)
            host.task.child(layout.path).spawn()
        self.start()
        self.assert_jobs([("slurm", "7")])


class EveryLayoutV1(EveryLayoutV2):
    cgroup_version = 1


class Ids(LayoutCase):
    def sluid_job(self):
        job = Layout("slurm", SLUID, f"{SCOPE}/{SLUID}", "step_batch/user/task_0").build(self.tree)
        job.stepd = job.child("step_batch/slurm")
        return job

    def test_a_sluid_job_is_found_by_either_id(self):
        job = self.sluid_job()
        job.leaf.spawn(cmdline="slurmstepd: [666.batch]", environ={"SLURM_JOB_ID": 666})
        self.start()
        before = self.record(SLUID, uid=1001, until=lambda job: job["job_id"] == SLUID)
        job.stepd.spawn(uid=0, command="slurmstepd", cmdline="slurmstepd: [3385.batch]")
        self.record(3385, run_id=before["run_id"], id_from_job=False)
        job.remove()
        self.record(3385, state="ended")
        self.stop()
        self.start()
        self.assertEqual(self.shown(SLUID)["job_id"], "3385")
        self.assert_jobs([("slurm", "3385")])

    def test_an_arrays_id_lists_its_tasks(self):
        for job_id, task in (813, 1), (815, 3), (812, 4):
            self.tree.slurm_job(job_id, environ={"SLURM_ARRAY_JOB_ID": 812,
                                                 "SLURM_ARRAY_TASK_ID": task})
        self.tree.slurm_job(8120)
        for layout in lsf("42[1]"), lsf("42[2]"), lsf("43"):
            layout.build(self.tree)
        self.start()
        for task in 1, 3, 4:
            self.record(f"812_{task}")
        self.assertEqual(self.shown("812_3")["job_id"], "815")
        self.assertEqual(self.shown("812")["job_id"], "812")
        for array, tasks in ("812", ["812", "813", "815"]), ("42", ["42[1]", "42[2]"]):
            self.assertEqual(sorted(job["job_id"] for job in self.jobs("-j", array)), tasks)

    def test_an_id_of_two_schedulers_lists_both(self):
        self.tree.slurm_job(42)
        lsf("42").build(self.tree)
        pbs("42.srv", "pbspro/42.srv").build(self.tree)
        self.start()
        self.assert_jobs([("slurm", "42"), ("lsf", "42"), ("pbs", "42.srv")])
        message = self.jobmem("show", 42, status=1).stderr
        for word in "slurm", "lsf", "--scheduler":
            self.assertIn(word, message)
        for scheduler in "slurm", "lsf", "pbs":
            self.assertEqual(self.shown(42, "--scheduler", scheduler)["scheduler"], scheduler)

    def test_a_pbs_orphan_has_ended(self):
        job = pbs("12.srv", "pbspro/12.srv").build(self.tree)
        self.start()
        self.record(12, state="running")
        job.dir.rename(job.dir.with_name("12.srv.orphan"))
        self.record(12, state="ended", peak_needed_bytes=100 * MIB)
        self.assert_jobs([("pbs", "12.srv")])

    def test_a_request_is_known_without_a_hard_limit(self):
        self.tree.cgroup("pbspro/12.srv", soft_limit=LIMIT).spawn()
        self.tree.cgroup("UGE/77.3").spawn(environ={"JOB_ID": 77, "SGE_HGR_m_mem_free": "2.000G"})
        self.start()
        self.ticks(12)
        for job_id in "12", "77.3":
            self.record(job_id, requested_bytes=LIMIT, limit_bytes=None)

    def test_a_job_that_sits_empty_between_tasks_is_one_record(self):
        job = lsf("42").build(self.tree)
        self.start()
        first = self.record(42, uid=1001)
        job.exit(job.pid)
        job.set(anon=0)
        self.ticks(3)
        job.set(anon=50 * MIB).spawn()
        self.record(42, run_id=first["run_id"], state="running", needed_bytes=50 * MIB,
                    peak_needed_bytes=100 * MIB)
        self.assert_jobs([("lsf", "42")])

    def test_a_forged_environment_takes_nothing_from_another_job(self):
        self.tree.slurm_job(7, name="honest")
        self.tree.slurm_job(8, uid=1002, name="forger", environ={
            "SLURM_JOB_ID": 7, "SLURM_JOB_UID": 1001, "SLURM_ARRAY_JOB_ID": 7,
            "SLURM_ARRAY_TASK_ID": 0})
        self.start()
        self.record(8, name="forger", uid=1002)
        self.record(7, name="honest", uid=1001)


class HTCondor(LayoutCase):
    def test_the_capture_of_a_real_node_is_read(self):
        self.tree = Tree(self.dir / "capture")
        with tarfile.open(SOURCE / "tests/trees/htcondor-23.9-v2.tar.gz") as capture:
            capture.extractall(self.tree.root)
        self.start()
        self.assert_jobs([("htcondor", "1.0"), ("htcondor", "1.1")])
        job = self.record("1.0", uid=1001, name="sweep", requested_bytes=300 * MIB,
                          limit_bytes=384 * MIB, aliases=["localhost#1.0#1798200209"])
        self.assertAlmostEqual(job["needed_bytes"], 100 * MIB, delta=2 * MIB)
        self.assertEqual(len(self.jobs("-j", 1)), 2)
        self.assertRegex(self.jobmem("show", "1.0").stdout, r"384\.0 MiB.*requested 300")

    def test_a_job_is_sampled_before_its_owner_and_id_are_known(self):
        slot = self.tree.cgroup(SLOT, anon=200 * MIB)
        starter = slot.spawn(uid=0, command="condor_starter")
        self.start()
        early = self.record("slot1_1@wn-16", peak_needed_bytes=200 * MIB)
        self.assertIsNone(early["uid"])
        slot.set(anon=50 * MIB).spawn(environ=job_ad(self.tree, {"ClusterId": 5, "ProcId": 0}))
        slot.exit(starter)
        self.record("5.0", uid=1001, run_id=early["run_id"], peak_needed_bytes=200 * MIB)
        self.assert_jobs([("htcondor", "5.0")])

    def test_a_job_without_a_usable_ad_keeps_the_slots_name(self):
        write(self.tree.root / "huge.ad", "ClusterId = 1\nProcId = 0\n" + "#" * (8 << 20))
        write(self.tree.root / "junk.ad", b'ClusterId = "../x"\nProcId = \xff\0')
        ads = ["/missing.ad", "/huge.ad", "/junk.ad", "/proc", ""]
        for number, ad in enumerate(ads):
            self.tree.cgroup(f"htcondor/_execute_slot{number}", anon=MIB).spawn(
                environ={"_CONDOR_JOB_AD": ad})
        htcondor("6.0", SLOT).build(self.tree)
        self.start()
        self.assert_jobs([("htcondor", "6.0")] + [("htcondor", f"slot{n}") for n in range(len(ads))])
        self.record("slot1", uid=1001, needed_bytes=MIB)

    def test_jobs_in_turn_on_a_slot_inherit_nothing(self):
        first = htcondor("1.0", SLOT).build(self.tree, anon=900 * MIB)
        self.start()
        self.record("1.0", peak_needed_bytes=900 * MIB)
        first.remove()
        second = htcondor("2.0", SLOT).build(self.tree, anon=500 * MIB, uid=1002)
        self.record("2.0", uid=1002, peak_needed_bytes=500 * MIB)

        # HTCondor could not remove the directory, so the third job gets its peak and counters.
        second.set(oom=1, oom_local=1, oom_kill=1)
        self.record("2.0", oom_kill_count=1)
        second.exit(second.pid)
        second.set(anon=0)
        self.record("2.0", state="ended")
        second.set(anon=50 * MIB).spawn(
            anon=50 * MIB, environ=job_ad(self.tree, {"ClusterId": 3, "ProcId": 0}))
        third = self.record("3.0", uid=1001, peak_needed_bytes=50 * MIB, peak_total_bytes=50 * MIB)
        self.assertFalse(third["oom_kill_count"])
        self.record("1.0", state="ended", uid=1001, peak_needed_bytes=900 * MIB)
        self.assert_jobs([("htcondor", f"{cluster}.0") for cluster in (1, 2, 3)])

    def test_a_process_left_on_a_slot_does_not_hide_the_next_job(self):
        slot = htcondor("1.0", SLOT).build(self.tree, anon=900 * MIB)
        self.start()
        self.record("1.0", peak_needed_bytes=900 * MIB)
        slot.set(anon=MIB)
        self.record("1.0", needed_bytes=MIB)
        slot.spawn(uid=1002, environ=job_ad(self.tree, {"ClusterId": 2, "ProcId": 0}))
        self.record("2.0", uid=1002, peak_needed_bytes=MIB)
        self.record("1.0", uid=1001, state="ended", peak_needed_bytes=900 * MIB)

    def test_a_pilot_that_runs_other_jobs_is_one_run(self):
        pilot = htcondor("1.0", SLOT).build(self.tree, anon=900 * MIB)
        self.start()
        self.record("1.0", peak_needed_bytes=900 * MIB)
        pilot.spawn(command="payload", environ=job_ad(self.tree, {"ClusterId": 777, "ProcId": 4}))
        self.record("1.0", lambda job: len(job["processes"]) == 2)
        self.ticks(20)
        self.assert_jobs([("htcondor", "1.0")])

    def test_a_forged_ad_hides_no_other_job(self):
        htcondor("1.0", SLOT).build(self.tree)
        self.start()
        honest = self.record("1.0", uid=1001)
        forged = htcondor("1.0", "htcondor/_execute_slot1_2@wn-16")
        forged.ad["Owner"] = '"root"'
        forged.build(self.tree, uid=1002, anon=900 * MIB)
        self.assert_jobs([("htcondor", "1.0")] * 2)
        reply = self.ask("job", job_id="1.0")
        self.assertEqual(reply["error"], "ambiguous")
        self.assertEqual(sorted(job["uid"] for job in reply["candidates"]), [1001, 1002])
        own = self.ask("job", job_id="1.0", uid=1001)["job"]
        self.assertEqual((own["run_id"], own["peak_needed_bytes"]), (honest["run_id"], 100 * MIB))


class SiteLayouts(LayoutCase):
    def test_the_documented_recipes_work(self):
        recipes = re.search(r"```ini\n(.*?)```", (SOURCE / "docs/schedulers.md").read_text(), re.S)
        pod = "2fc932ce-fdcc-454b-97bd-aadfdeb4c340"
        escaped = pod.replace("-", "_")
        jobs = {
            "system.slice/batch-nightly.service": ("unit", "nightly"),
            f"docker/{'a' * 64}": ("container", "a" * 12),
            f"system.slice/docker-{'b' * 64}.scope": ("container", "b" * 12),
            f"kubepods/burstable/pod{pod}": ("pod", pod),
            f"kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{escaped}.slice":
                ("pod", escaped),
        }
        for path in jobs:
            job = self.tree.cgroup(path, anon=10 * MIB, limit=LIMIT)
            job.child(f"cri-containerd-{'d' * 64}.scope").spawn()
        for path in ("system.slice/docker.service", "system.slice/nobatch-a.service",
                     f"user.slice/user@1002.service/docker-{'e' * 64}.scope"):
            self.tree.cgroup(path).spawn()
        self.tree.slurm_job(7)
        self.start(recipes[1])
        self.assert_jobs([*jobs.values(), ("slurm", "7")])
        self.record("nightly", uid=1001, limit_bytes=LIMIT, needed_bytes=10 * MIB,
                    requested_bytes=None)
