"""The advice as its user meets it: in words, and as the same figure in --json and --quiet."""

import json
import os
import runpy
from unittest import mock

from tests.cli.dumps import HOUR_MS, MINUTE_MS, START_MS, deliver, dump, lines, save, with_kill
from tests.cli.harness import BUILD, SOURCE, Case, flowing
from tests.cli.hooks import HookCase
from tests.cli.tree import GIB, MIB


class OneRun(Case):
    """Unless a test says otherwise, the job needed 10 GiB of 100 GiB."""

    def check(self, record, gib, *phrases, never=()):
        def run(*command):
            return self.jobmem(*command, "--from", "-", input=lines(record)).stdout
        text = flowing(run("show"))
        for phrase in phrases:
            self.assertIn(phrase, text)
        for phrase in never:
            self.assertNotIn(phrase, text)
        for command in (["show", "--json"], ["jobs", "--json"], ["advise", "--json"], ["dump"]):
            self.assertEqual(json.loads(run(*command))["suggested_request_bytes"], gib * GIB, command)
        self.assertEqual(run("advise", "--quiet"), f"{gib * 1024}\n")

    def test_a_run_that_completed(self):
        self.check(dump(), 15, "exit status 0", "ask for --mem=15G: the peak plus 50%")

    def test_a_run_that_was_cut_short(self):
        for outcome, phrase in (("timeout", "hit its time limit after 1m"),
                                ("interrupted", "was cut short after 1m")):
            self.check(dump(outcome=outcome), 100, phrase, "Keep asking", never=["status 0"])
        self.check(dump(end_cause="time_limit"), 100, "hit its time limit", never=["status 0"])

    def test_a_run_that_stopped_early_at_its_limit_is_told_both(self):
        self.check(dump(needed=[95 * GIB], outcome="timeout"), 114, "Give it more time")
        self.check(dump(needed=[95 * GIB]), 114, never=["may not have"])

    def test_a_run_that_failed(self):
        failed = dump(outcome="failed", exit_code=1)
        self.check(failed, 100, "failed with status 1 after 1m", never=["ulimit"])
        self.check({**failed, "end_cause": "address_limit", "address_limit_bytes": 20 * GIB}, 100,
                   "20.0 GiB of address space", "raise ulimit -v")
        self.check(dump(died_command="solver", died_exit_code=139), 100,
                   "its main program solver had died", "solver ended with signal 11")

    def test_an_old_dump_is_judged_afresh(self):
        old = dump(sizing="oversized", suggested_request_bytes=12 * GIB)
        del old["outcome"]
        self.check(old, 100, "If it did, 15.0 GiB would fit", never=["status 0", "--mem=15G"])
        for exit_code, outcome in ((0, "unknown"), (3, "failed")):
            [job] = self.jobmem_json("show", "--json", "--from", "-",
                                     input=lines({**old, "exit_code": exit_code}))
            self.assertEqual((job["outcome"], job["sizing"]), (outcome, "unknown"))

    def test_a_run_whose_node_went_down(self):
        seen_ms = START_MS + 20_000
        self.check(dump(outcome="unknown", end_cause="node_down", last_sample_ms=seen_ms,
                        gaps=[dict(start_ms=seen_ms, end_ms=START_MS + MINUTE_MS)]), 100,
                   "was running when its node went down", "needed at least 10.0 GiB",
                   "Ran at least 20s")

    def test_a_length_or_a_limit_that_was_not_seen_is_not_stated(self):
        seen_ms = START_MS + 20_000
        self.check(dump(outcome="failed", exit_code=1, last_sample_ms=seen_ms,
                        gaps=[dict(start_ms=seen_ms, end_ms=START_MS + MINUTE_MS)]), 100,
                   "failed with status 1 after at most 1m", "Ran at most 1m")
        unseen = {**with_kill(dump()), "sample_count": 0, "limit_bytes": None}
        unseen["oom_kills"][0]["limit_bytes"] = None
        report = self.jobmem("show", "--from", "-", input=lines(unseen)).stdout
        self.assertRegex(report, "(?s)after at most.*Limit +unknown")

    def test_files_that_are_read_again_and_again_get_room(self):
        def reader(read_gib, total_gib=40):
            return {**dump(), "peak_cache_bytes": 30 * GIB, "peak_total_bytes": total_gib * GIB,
                    "read_bytes": read_gib * GIB}
        self.check(reader(120), 48, "the job read 120.0 GiB", "read again and again")
        self.check(reader(119), 15, "not counted")
        self.check(reader(120, total_gib=97), 48)
        self.check(reader(120, total_gib=98), 15)

    def test_an_allocation_seen_only_through_its_steps(self):
        self.check(dump(steps=[dict(name="0"), dict(name="1")]), 15, "without PrologFlags=Contain")
        for name in ("batch", "extern"):
            self.check(dump(steps=[dict(name="0"), dict(name=name)]), 15, never=["PrologFlags"])

    def test_an_idle_allocation_whose_owner_was_not_seen(self):
        self.check({**dump(steps=[dict(name="extern")]), "uid": None}, 15, "its owner is not known")

    def test_a_killed_job_tells_how_its_script_ended(self):
        killed = with_kill(dump())
        self.check(killed, 150, "exit status 137")
        self.check({**killed, "outcome": "timeout", "exit_code": 0}, 150,
                   "then it hit its time limit", never=["status 0"])
        self.check({**killed, "outcome": "unknown", "exit_code": 0}, 150, never=["status 0"])

    def test_kills_that_have_their_own_remedy(self):
        self.check(with_kill(dump(), scope="numa", limit_bytes=None), 100, "NUMA",
                   "Loosen the memory binding", never=["tell an admin"])
        self.check(with_kill(dump(), scope="inner", limit_bytes=8 * GIB), 100,
                   "a memory limit that it had set inside itself", "raise that limit to 12.0 GiB")
        self.check(with_kill(dump(), needed_bytes=GIB, cache_bytes=99 * GIB, dirty_bytes=25 * GIB),
                   150, "25.0 GiB of that not yet written", "direct I/O")
        self.check(with_kill(dump(), dirty_bytes=24 * GIB), 150, never=["direct I/O"])
        self.check(dump(outcome="interrupted", end_cause="memory_polling"), 150,
                   "was stopped by the scheduler", "count shared pages once for each process")
        self.check(dump(outcome="interrupted", end_cause="memory_polling", exit_code=137), 150,
                   "most likely by the scheduler")

    def test_the_kill_at_the_jobs_limit_is_told_after_many_at_a_steps(self):
        record = with_kill(dump(), command="main", needed_bytes=9 * GIB)
        small = {**record["oom_kills"][0], "scope": "step", "step": "0", "limit_bytes": GIB,
                 "needed_bytes": GIB}
        record.update(oom_kill_count=17, oom_kills=[small] * 15 + record["oom_kills"])
        self.check(record, 150, "ran out of its own memory limit", "killed in step batch", "17 in all",
                   "the last sample had 9.0 GiB")

    def test_a_kill_and_no_sample(self):
        bare = dict(schema=1, job_id="9", scheduler="slurm", start_ms=START_MS, sample_count=0,
                    end_ms=START_MS + 5000, peak_needed_bytes=None, limit_bytes=None)
        self.check(with_kill(bare, limit_bytes=2 * GIB), 3, "Limit 2.0 GiB", "never sampled",
                   never=["0 B", " - "])

    def test_a_starved_job(self):
        record = dump(needed=[2 * GIB], step_ms=4 * HOUR_MS, limit=16 * GIB, cache=14 * GIB,
                      outcome="timeout", starvation="thrashing", stall_ms=211 * MINUTE_MS,
                      refault_bytes=9300 * GIB, peak_mapped_bytes=13 * GIB)
        paragraphs = self.jobmem("show", "--from", "-", input=lines(record)).stdout.split("\n\n")
        self.assertEqual([paragraphs[0], *paragraphs[1].splitlines()[:2], paragraphs[-1]], [
            "Job 4711 (aoflag) on wn-16 hit its time limit after 4h, starved of memory.",
            "  Stalled   3h 31m waiting for memory; it read 9.1 TiB from disk a second time",
            "  Needed    2.0 GiB, and at least 13.0 GiB of files that it had mapped",
            "Next time ask for --mem=32G. The true need is unknown: its files never fitted.\n"])
        self.check(dump(starvation="thrashing", refault_bytes=GIB), 200,
                   "Stalled for a time that was not measured; it read 1.0 GiB from disk")
        self.check(dump(starvation="throttled"), 200, "memory.high", "its peak is only a floor")
        self.check(dump(sizing="starved"), 200, "starved of memory")

    def test_the_smallest_request_is_not_called_a_margin(self):
        done = self.jobmem("show", "--from", "-", input=lines(dump(needed=[GIB // 1024] * 10, outcome="completed")))
        self.assertIn("--mem=50M: with less, a job may not start.", done.stdout)

    def test_room_beside_the_peak(self):
        self.check(dump(peak_mapped_bytes=30 * GIB), 48, "Mapped up to 30.0 GiB", "room for the files")
        self.check(dump(peak_mapped_bytes=89 * GIB), 100, "--mem=100G: it needs room for the files")
        self.check(dump(peak_borrowed_bytes=30 * GIB), 48, "others paid for")
        self.check(dump(peak_overlap_bytes=30 * GIB), 36, "processes to peak together")

    def test_runtimes_that_size_themselves(self):
        for runtime, flag in dict(jvm="-Xmx", dotnet="DOTNET_GCHeapHardLimit",
                                  node="--max-old-space-size", julia="--heap-size-hint").items():
            self.check(dump(runtime=runtime), 100, "Keep asking", flag)
        told = dump(runtime="jvm", runtime_heap_bytes=40 * GIB)
        self.check(told, 53, "the heap of 40.0 GiB that Java may fill")
        self.check({**told, "outcome": "failed", "exit_code": 1}, 100, "raise -Xmx")
        self.check(with_kill({**told, "runtime_heap_bytes": 200 * GIB}), 265, "heap of 200.0 GiB")

    def test_h_vmem_is_not_lowered(self):
        self.check(dump(scheduler="gridengine"), 100, "h_vmem=100G", "m_mem_free")


class ManyNodes(Case):
    """The script runs on a, and b has the lower peak unless a test says otherwise."""

    def out(self, *command, a=(), b=()):
        nodes = [dump(host="a", node_count=2, **dict(a)),
                 dump(host="b", node_count=2, steps=[dict(name="0")],
                      **{"needed": [GIB], "outcome": "unknown", **dict(b)})]
        return flowing(self.jobmem(*command, "--from", "-", input=lines(*nodes)).stdout)

    def test_the_outcome_is_that_of_the_node_that_ran_the_script(self):
        for outcome, other, gib in (("completed", "interrupted", 30), ("timeout", "completed", 100)):
            job = json.loads(self.out("show", "--json", a=dict(outcome=outcome),
                                      b=dict(needed=[20 * GIB], outcome=other)))
            self.assertEqual((job["host"], job["outcome"], job["suggested_request_bytes"]),
                             ("b", outcome, gib * GIB))

    def test_what_befell_a_smaller_node_is_told(self):
        gaps = [dict(start_ms=START_MS + 1000, end_ms=START_MS + 30_000)]
        self.assertIn("b had time that was not observed", self.out("show", b=dict(gaps=gaps)))
        for peak in GIB, 20 * GIB:
            self.assertIn("b went down", self.out("show", b=dict(needed=[peak], end_cause="node_down")))
        self.assertIn("starved of memory on b. Stalled 30s waiting",
                      self.out("show", b=dict(starvation="thrashing", stall_ms=30_000)))

    def test_a_later_releases_words_survive_the_merge(self):
        newer = dict(outcome="preempted", verdict="oom_gpu", suggested_request_bytes=900 * GIB, gpu=1)
        nodes = dict(a=newer, b=dict(needed=[20 * GIB], outcome="idle", gpu=2))
        for command in ["show", "--json"], ["dump"]:
            job = json.loads(self.out(*command, **nodes))
            self.assertEqual({key: job[key] for key in newer}, {**newer, "gpu": 2})
            self.assertEqual([(node["gpu"], node["outcome"]) for node in job["nodes"]],
                             [(2, "idle"), (1, "preempted")])
        self.assertEqual(self.out("jobs", "-no", "outcome,verdict", **nodes), "preempted oom_gpu")
        self.assertIn("(outcome preempted, verdict oom_gpu)", self.out("show", **nodes))


class ManyRuns(Case):
    def advise(self, records, *options):
        [answer] = self.jobmem_json("advise", "--json", "--from", "-", *options, input=lines(*records))
        return answer

    def test_no_run_is_dropped_silently(self):
        runs = [dump(i + 1, needed=[(80 if i == 0 else 1) * GIB], start_ms=START_MS + i, curve=[])
                for i in range(1500)]
        for run in runs:
            deliver(self.dir / "dumps", run)
        self.config.write_text(f"dump_dir = {self.dir}/dumps\n")
        [answer] = self.jobmem_json("advise", "--json", "--name", "aoflag")
        self.assertEqual((answer["run_count"], answer["job_id"]), (1500, "1"))
        self.assertIn("only the newest 10 runs", self.jobmem("advise", "-q", "--limit", 10).stderr)
        done = self.jobmem("jobs", "-n", "-o", "jobid", "--sort", "-peak")
        self.assertEqual((done.stdout.split()[0], len(done.stdout.split())), ("1", 100))
        self.assertIn("the first 100 of 1500", done.stderr)
        self.assertIn("the newest 100", self.jobmem("jobs").stderr)

    def test_the_recipe_for_workflows_outgrows_a_small_first_sample(self):
        learned_mb = runpy.run_path(f"{SOURCE}/contrib/workflows/jobmem_sizing.py")["learned_mb"]
        mem_mb = learned_mb("aoflag", 4000)
        (self.dir / "dumps").mkdir()
        self.config.write_text(f"dump_dir = {self.dir}/dumps\n")
        with mock.patch.dict(os.environ, self.environment(PATH=str(BUILD)), clear=True):
            self.assertEqual([mem_mb(None, attempt) for attempt in (1, 2)], [4000, 8000])
            deliver(self.dir / "dumps", dump(1, needed=[60 * MIB], limit=4000 * MIB))
            self.assertEqual([mem_mb(None, attempt) for attempt in (1, 2, 3)], [90, 4000, 4000])
            deliver(self.dir / "dumps",
                    with_kill(dump(2, needed=[90 * MIB], limit=90 * MIB, start_ms=START_MS + HOUR_MS)))
            self.assertEqual([mem_mb(None, attempt) for attempt in (1, 2, 3)], [4000, 8000, 8000])

    def test_a_workflow_survives_a_small_first_sample(self):
        runs = [dump(1, needed=[60 * MIB], limit=4000 * MIB)]
        first = self.advise(runs)
        self.assertEqual((first["suggested_request"], first["retry_request"]),
                         ("--mem=90M", "--mem=4000M"))
        runs.append(with_kill(dump(2, needed=[90 * MIB], limit=90 * MIB, start_ms=START_MS + HOUR_MS)))
        self.assertEqual(self.advise(runs)["suggested_request"], "--mem=4000M")
        runs.append(dump(3, needed=[340 * MIB], limit=4000 * MIB, start_ms=START_MS + 2 * HOUR_MS))
        self.assertIn(self.advise(runs)["suggested_request_bytes"], range(400 * MIB, 1000 * MIB))

    def test_one_run_named_three_times_is_not_three_that_agree(self):
        runs = [dump(job_id, outcome="unknown") for job_id in (1, 2, 3)]
        self.assertEqual(self.advise(runs, 1, 1, 1)["suggested_request"], "--mem=100G")
        self.assertEqual(self.advise(runs, 1, 2, 3)["suggested_request"], "--mem=12G")

    def test_jobs_and_advise_take_the_same_filters(self):
        runs = [dump(1, uid=4242), dump(2, outcome="failed"), dump(3, outcome="timeout"),
                with_kill(dump(4), scope="node") | {"outcome": "completed"},
                dump(5, starvation="swapping"), dump(6, start_ms=START_MS + HOUR_MS)]
        for options, ids in ((["--failed"], "23"), (["--killed"], "4"), (["--starved"], "5"),
                             (["--killed", "--starved"], "45"), (["-u", "4242"], "1"),
                             (["-j", "1,6"], "16"), (["-S", "2026-01-01T12:30"], "6"),
                             (["-E", "2026-01-01T12:30"], "12345")):
            with self.subTest(options):
                listed = self.jobmem("jobs", "-no", "jobid", "--from", "-", *options, input=lines(*runs))
                self.assertEqual(sorted(listed.stdout.split()), list(ids))
                self.assertEqual(sorted(self.advise(runs, *options)["job_ids"]), list(ids))

    def test_the_outcome_column_leaves_scripts_their_columns(self):
        source = ["--from", save(self.dir / "a.json", dump(outcome="timeout"))]
        self.assertRegex(self.jobmem("jobs", *source).stdout, r"STATE +OUTCOME.*\n.* ended +timeout")
        self.assertEqual(self.jobmem("jobs", "-P", *source).stdout.split()[0],
                         "JOBID|USER|STATE|ELAPSED|PEAK|LIMIT|VERDICT|NAME")


class Requeued(Case):
    def quiet(self, restart_count, *arguments):
        runs = [dump(needed=[60 * GIB], outcome="interrupted"),
                dump(restart_count=restart_count, start_ms=START_MS + HOUR_MS)]
        return int(self.jobmem("advise", "-q", 4711, *arguments, "--from", "-", input=lines(*runs)).stdout)

    def test_the_last_run_does_not_speak_for_an_earlier_one_that_needed_more(self):
        self.assertEqual(self.quiet(1), 100 * 1024)
        self.assertEqual(self.quiet(1, "--run", 2), 15 * 1024)

    def test_an_id_that_came_round_again_is_other_work(self):
        self.assertEqual(self.quiet(0), 15 * 1024)


def task(job_id, index, gib, **fields):
    return dump(job_id, needed=[gib * GIB], array_job_id="72", aliases=[f"72_{index}"], **fields)


class Arrays(Case):
    """As in Slurm, the last task's job id is the array's."""

    def setUp(self):
        super().setUp()
        self.tasks = [task(73, 1, 30), task(74, 2, 20, outcome="failed", exit_code=1), task(72, 3, 1)]

    def out(self, *arguments, **options):
        return self.jobmem(*arguments, "--from", "-", input=lines(*self.tasks), **options).stdout

    def test_the_id_means_all_tasks(self):
        for command in ("show", "advise"):
            text = flowing(self.out(command, 72))
            self.assertIn("Array 72 (aoflag): 3 tasks needed from 1.0 GiB to 30.0 GiB", text)
            self.assertIn("1 task with a status other than 0: 72_2", text)
            self.assertIn("Task 72_1 sets the size. Next time ask for --mem=79G", text)
        self.assertEqual(self.out("advise", "-q", 72), f"{79 * 1024}\n")
        self.assertIn('<td class="text">72_2</td>', self.out("show", "--html", 72))
        self.assertEqual(sorted(row.split()[0] for row in self.out("jobs", "-n", 72).splitlines()),
                         ["72_1", "72_2", "72_3"])

    def test_json_is_one_task_with_the_summary(self):
        job = json.loads(self.out("show", "--json", 72))
        self.assertEqual((job["job_id"], job["peak_needed_bytes"]), ("72", GIB))
        self.assertEqual((job["array"]["task_count"], job["array"]["suggested_request_bytes"],
                          [each["label"] for each in job["array"]["troubled"]]), (3, 79 * GIB, ["72_2"]))
        del self.tasks[2]
        self.assertEqual(json.loads(self.out("show", "--json", 72))["job_id"], "73")

    def test_elsewhere_the_id_means_one_task(self):
        self.assertEqual(json.loads(self.out("dump", 72))["peak_needed_bytes"], GIB)
        self.assertIn("30.0 GiB against 1.0 GiB", flowing(self.out("compare", 72, 73)))
        self.assertIn("Job 72_3 ", self.out("show", "72_3"))
        self.assertIn("Job 72_3 ", self.out("show", env={"SLURM_JOB_ID": "72"}))

    def test_one_task_does_not_size_its_array(self):
        self.assertIn("'jobmem advise 72' sizes the array", flowing(self.out("show", "72_3")))
        del self.tasks[:2]
        self.assertEqual([self.out("advise", "-q", job) for job in (72, "72_3")], ["102400\n", "1600\n"])
        self.assertIn("Not all of the array's tasks are in view", flowing(self.out("show", 72)))
        job = json.loads(self.out("show", "--json", 72))
        self.assertEqual([each["suggested_request_bytes"] for each in (job, job["array"])], [100 * GIB] * 2)

    def test_the_tasks_in_view_do_not_size_an_array_that_has_more(self):
        for seen, size, kept in ((1, None, True), (1, 1, False), (2, 3, True), (3, 3, False),
                                 (18, 19, True), (18, 20, True), (19, 20, False)):
            self.tasks = [task(73 + i, i, 1, array_size=size) for i in range(seen)]
            self.tasks += [task(73, 0, 1, array_size=size, restart_count=1, start_ms=START_MS + HOUR_MS)]
            for arguments in [72], ["-j", 72]:
                with self.subTest(seen=seen, size=size, arguments=arguments):
                    self.assertEqual(self.out("advise", "-q", *arguments) == "102400\n", kept)

    def test_under_a_name_the_newest_array_must_be_in_view(self):
        self.tasks = [task(73, 1, 1, array_size=3), task(74, 2, 1, array_size=3)]
        self.assertEqual(self.out("advise", "-q", "--name", "aoflag"), "102400\n")
        self.tasks += [dump(80, needed=[GIB], start_ms=START_MS + HOUR_MS)]
        self.assertEqual(self.out("advise", "-q", "--name", "aoflag"), "1200\n")

    def test_a_plain_job_that_has_an_arrays_id_is_no_lone_task(self):
        for scheduler, job_id, plain in (("htcondor", "72.0", True), ("htcondor", "72.10", False),
                                         ("oar", "72", True), ("oar", "73", False)):
            with self.subTest(job_id):
                self.tasks = [dump(job_id, scheduler=scheduler, array_job_id="72")]
                self.assertEqual(self.out("advise", "-q", 72), "15360\n" if plain else "102400\n")
                self.assertEqual("the array" in flowing(self.out("show", job_id)), not plain)

    def test_only_the_latest_run_of_a_task_and_only_one_owners_tasks_count(self):
        self.tasks += [task(74, 2, 20, restart_count=1, start_ms=START_MS + HOUR_MS),
                       task(75, 4, 90, uid=4242)]
        summary = json.loads(self.out("show", "--json", 72))["array"]
        self.assertEqual((summary["task_count"], summary["troubled"]), (3, []))

    def test_on_the_node(self):
        self.start()
        for array, job_id, index, mib in ((72, 73, 1, 3000), (72, 72, 2, 100), (80, 81, 1, 10),
                                          (80, 82, 2, 20)):
            self.tree.slurm_job(job_id, anon=mib * MIB, limit=3100 * MIB,
                                environ=dict(SLURM_ARRAY_JOB_ID=array, SLURM_ARRAY_TASK_ID=index))
            self.record(job_id, array_job_id=str(array), peak_needed_bytes=mib * MIB)
        self.assertEqual(self.jobmem("advise", "-q", 72).stdout, "3600\n")
        text = self.jobmem("show", 80).stdout
        self.assertIn("2 tasks needed from 10.0 MiB to 20.0 MiB", text)
        self.assertIn("only the tasks that ran on this node", text)


class ArraysAfterTheEpilog(HookCase):
    def test_the_hook_dumps_one_task_and_a_login_node_finds_them_all(self):
        self.start(f"dump_dir = {self.dumps}\n")
        for job_id, index, mib in (73, 1, 3000), (72, 2, 100):
            self.ended_job(job_id, anon=mib * MIB, limit=3100 * MIB,
                           environ=dict(SLURM_ARRAY_JOB_ID=72, SLURM_ARRAY_TASK_ID=index))
        self.epilog(72)
        self.assertEqual(self.dumped_ids(), ["72"])
        self.epilog(73)
        self.stop()
        [answer] = self.jobmem_json("advise", "--json", 72)
        self.assertEqual((sorted(answer["job_ids"]), answer["suggested_request"]),
                         (["72", "73"], "--mem=3600M"))
