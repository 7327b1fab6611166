"""The life of a Slurm job: steps that come and go, requeues and arrays."""

import re

from tests.node.guest import CGROUP, MIB, NodeCase, only_on, record, run, run_json, submit, wait_for_slurm

load_tests = only_on("bookworm-v1", "trixie-v2", "bullseye-v1", "forky-v2")


def runs_of(job_id):
    return run_json(f"jobmem jobs --all --json -j {job_id}")


class Slurm(NodeCase):
    def tearDown(self):
        run("scancel -u user1")
        wait_for_slurm()

    def test_a_cgroup_that_returns_is_one_record(self):
        granted = run("salloc --no-shell -n1 --mem=300 -J steps 2>&1", "user1")
        job_id = re.search(r"allocation (\d+)", granted)[1]
        run(f"srun --jobid={job_id} memload anon 120 sleep 500", "user1")
        record(job_id, state="ended")
        run(f"srun --jobid={job_id} memload anon 40 sleep 500", "user1")
        job = record(job_id, lambda job: len(job["steps"]) == 2, state="ended")
        self.assertEqual(len(runs_of(job_id)), 1)
        self.assert_near(job["peak_needed_bytes"], 120)
        self.assert_near(job["steps"][1]["peak_needed_bytes"], 40)

    def test_a_contained_allocation_is_running_between_its_steps(self):
        restart = ("systemctl restart slurmctld slurmd; "
                   "timeout 120 sh -c 'until sinfo -h -o %t | grep -qx idle; do sleep 1; done'")
        self.addCleanup(run, f"sed -i /^PrologFlags=Contain/d /etc/slurm/slurm.conf; {restart}")
        run(f"echo PrologFlags=Contain >>/etc/slurm/slurm.conf; {restart}")
        granted = run("salloc --no-shell -n1 --mem=300 2>&1", "user1")
        job_id = re.search(r"allocation (\d+)", granted)[1]
        idle = record(job_id, lambda job: job["last_sample_ms"] > job["start_ms"] + 3000,
                      state="running", requested_bytes=300 * MIB, uid=1001 if CGROUP == "v1" else None)
        run(f"srun --jobid={job_id} memload anon 120 sleep 500", "user1")
        step_end_ms = record(job_id)["last_sample_ms"]
        record(job_id, lambda job: job["last_sample_ms"] > step_end_ms + 3000, state="running", uid=1001)
        run(f"scancel {job_id}")
        job = record(job_id, state="ended", start_ms=idle["start_ms"], gaps=[])
        self.assertGreater(job["end_ms"], step_end_ms + 3000)
        self.assertEqual(len(runs_of(job_id)), 1)

    def test_a_requeue_is_a_new_run(self):
        job_id = submit("memload anon $((100 - 60 * ${SLURM_RESTART_COUNT:-0})) sleep 600000")
        record(job_id, lambda job: job["needed_bytes"] > 100 * MIB)
        run(f"scontrol requeue {job_id}")
        record(job_id, state="ended")
        # Slurm holds a requeued job back until its old credential has expired.
        run(f"until squeue -h -t PD -j {job_id} | grep -q .; do sleep 0.2; done; "
            f"scontrol update job={job_id} StartTime=now")
        record(job_id, lambda job: job["needed_bytes"] > 40 * MIB, state="running", restart_count=1)
        second, first = runs_of(job_id)
        self.assert_near(first["peak_needed_bytes"], 100)
        self.assert_near(second["peak_needed_bytes"], 40)
        self.assertEqual(first["restart_count"], 0)
        self.assertEqual(first["partition"], "normal")

    def test_array_tasks_and_the_form_of_the_request(self):
        array = submit("memload anon 30 sleep 500", "--array=3,4 -c2 --mem-per-cpu=100")
        wait_for_slurm()
        record(f"{array}_3", state="ended", requested_bytes=200 * MIB, request_form="per_cpu")
        self.assertEqual(sorted(job["aliases"][0] for job in runs_of(array)),
                         [f"{array}_3", f"{array}_4"])

    def test_a_job_can_ask_about_itself(self):
        output = run("srun --mem=200 sh -c 'jobmem limit --bytes; jobmem limit --percent 50 --bytes;"
                     " echo $SLURM_JOB_ID; env -i /usr/bin/jobmem show --json | jq -r .job_id'",
                     "user1").split()
        self.assertEqual(output[:2], [str(200 * MIB), str(100 * MIB)])
        self.assertEqual(output[2], output[3])

    def test_a_container_that_hides_the_jobs_cgroup_still_has_its_limit(self):
        kind = "cgroup2" if CGROUP == "v2" else "tmpfs"
        inside = f"mount -n -t {kind} none /mnt && mount -n --move /mnt /sys/fs/cgroup && jobmem limit"
        output = run(f"srun --mem=200 unshare -UrCm sh -c '{inside}'", "user1")
        self.assertEqual(int(output), 200 * MIB)
