"""A job that a task of a Slurm array submits inherits the variables that name that task."""

from tests.cli.hooks import HookCase

TASK, HEIR = 815, 900
VARIABLES = {"SLURM_ARRAY_JOB_ID": 812, "SLURM_ARRAY_TASK_ID": 3}


class Heirs(HookCase):
    def assert_the_array_has_only_its_task(self, *source):
        task, = self.jobmem_json("show", "--json", "812_3", *source)
        self.assertEqual(task["job_id"], str(TASK))
        summary, = self.jobmem_json("show", "--json", "812", *source)
        self.assertEqual((summary["job_id"], summary["array"]["task_count"]), (str(TASK), 1))

    def test_an_heir_that_runs_beside_its_task_is_no_task(self):
        self.start()
        self.running_job(TASK, environ=VARIABLES)
        self.running_job(HEIR, environ=VARIABLES)
        self.running_job(901, environ={**VARIABLES, "SLURM_ARRAY_TASK_ID": 4})
        self.assertEqual([(job["aliases"], job["array_job_id"]) for job in map(self.record, (TASK, HEIR, 901))],
                         [(["812_3"], "812"), ([], None), (["812_4"], "812")])

    def test_a_later_heir_does_not_take_the_tasks_place(self):
        for job_id in TASK, HEIR:
            self.stop()
            self.start()
            self.ended_job(job_id, environ=VARIABLES)
            self.epilog(job_id)
        self.assertEqual(self.record(HEIR)["aliases"], ["812_3"])
        self.assert_the_array_has_only_its_task()
        self.assert_the_array_has_only_its_task("--from", self.dumps)
