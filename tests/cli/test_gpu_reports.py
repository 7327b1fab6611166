"""How the reports present GPUs, on made dumps."""

import csv
import io
import re

from tests.cli.dumps import HOSTILE, MINUTE_MS, START_MS, dump, lines, save
from tests.cli.harness import Case, flowing
from tests.cli.tree import GIB

TICK_MS = 30_000


def card(held, uuid="GPU-a", name="NVIDIA H100", size=80, **fields):
    """A device on which the job holds these sizes in GiB, one every TICK_MS. None is a gap."""
    points = [dict(time_ms=START_MS + i * TICK_MS, bytes=gib and int(gib * GIB))
              for i, gib in enumerate(held)]
    peak = max((point["bytes"] for point in points if point["bytes"] is not None), default=None)
    gpu = dict(uuid=uuid, name=name, total_bytes=size and size * GIB, peak_held_bytes=peak,
               held_bytes=points[-1]["bytes"], peak_used_bytes=peak and peak + GIB // 2,
               unobserved_ms=held.count(None) * TICK_MS if peak else 0,
               programs=[dict(label="python3 train.py", peak_held_bytes=peak)])
    return {**gpu, **fields}, dict(kind="gpu", key=uuid, points=points)


def job_on(*cards, **fields):
    """A job of ten minutes, which is 20 ticks."""
    record = dump(**{"needed": [3 * GIB] * 10, "limit": 4 * GIB, **fields})
    return {"gpus": [gpu for gpu, _ in cards], **record, "series": [series for _, series in cards]}


SMALL = [0, 0, 6, 11, 6, 6, 9, 6]
JAX = [0, 0.5, 60.5]
TORCH = [0.5, 5, 9, 11]
FAILED = dict(outcome="failed", exit_code=1)


class GpuCase(Case):
    def out(self, *arguments, records):
        return self.jobmem(*arguments, "--from", "-", input=lines(*records)).stdout

    def words(self, *records, command=("show",)):
        return flowing(self.out(*command, records=records))


class Show(GpuCase):
    def test_it_tells_what_was_held_by_whom_and_which_card_would_do(self):
        text = self.words(job_on(card(SMALL)))
        self.assertIn("GPU held up to 11.0 GiB of 80.0 GiB (14%) on NVIDIA H100", text)
        self.assertIn("On GPU python3 train.py up to 11.0 GiB", text)
        self.assertIn("GPU memory on NVIDIA H100 11.0 GiB ┤", text)
        self.assertTrue(text.endswith("What it held on the GPU would fit in a card of 16 GB."), text)

    def test_host_figures_and_the_request_take_no_notice_of_it(self):
        plain, with_gpu = job_on(), job_on(card(JAX))
        self.assertEqual(*(self.out("advise", "--json", records=[job]) for job in (plain, with_gpu)))
        self.assertEqual(*(self.out("jobs", "-P", records=[job]) for job in (plain, with_gpu)))
        self.assertEqual(*(self.out("dump", "--csv", records=[job]) for job in (plain, with_gpu)))
        report = self.out("show", records=[with_gpu])
        for line in self.out("show", records=[plain]).splitlines()[:-1]:
            self.assertIn(line, report)

    def test_a_job_with_no_gpu_gets_no_word_of_one(self):
        jobs = [dump(job_id, array_job_id="9", aliases=[f"9_{job_id}"]) for job_id in (1, 2)]
        for command in ("show 1", "show 1 -a", "show 1 --html", "show 1 --json", "show 9", "jobs",
                        "jobs --json", "advise 9", "compare 1 2", "dump 1", "dump 1 --csv"):
            self.assertNotRegex(self.out(*command.split(), records=jobs), r"(?i)gpu|\bcard")

    def test_a_likeness_names_the_setting(self):
        text = self.words(job_on(card(JAX)))
        for setting in ("XLA_PYTHON_CLIENT_PREALLOCATE=false", "TF_FORCE_GPU_ALLOW_GROWTH=true",
                        "--gpu-memory-utilization"):
            self.assertIn(setting, text)
        self.assertNotIn("PyTorch", text)
        self.assertNotIn("would fit", self.words(job_on(card([0, 100], size=140))))
        self.assertRegex(self.words(job_on(card(TORCH))), "card of 16 GB. .* PyTorch looks like")

    def test_a_size_is_withheld_or_qualified_when_the_work_may_hold_more(self):
        for fields, words in (
                (FAILED, "is not known: the work did not run to its end."),
                (dict(outcome="timeout"), "is not known: the work did not run to its end."),
                (dict(seen_from_start=False), "is not known: part of the work was not observed."),
                (dict(node_count=2), "is not known: part of the work was not observed."),
                (dict(outcome="unknown"), "card of 16 GB, but the work may not have finished."),
                (dict(state="running", end_ms=None, outcome=None),
                 "What it has held so far on the GPU would fit in a card of 16 GB.")):
            text = self.words(job_on(card(SMALL), **fields))
            self.assertTrue(text.endswith(words), text)
        self.assertIn("16 GB. But up to 70.0 GiB was in use there",
                      self.words(job_on(card(SMALL, peak_used_bytes=70 * GIB))))

    def test_a_failed_job_hears_of_a_nearly_full_card_first(self):
        text = self.out("show", records=[job_on(card([10, 30, 50, 78]), **FAILED)])
        self.assertIn("had been nearly full.", flowing(text.split("\n\n")[0]))
        self.assertIn("had up to 78.5 GiB of 80.0 GiB in use.", flowing(text))
        self.assertIn("in use, of which this job was seen to hold no more than 11.0 GiB",
                      self.words(job_on(card(SMALL, peak_used_bytes=79 * GIB), **FAILED)))
        self.assertNotIn("nearly full", self.words(job_on(card([10, 30, 50, 78]))))

    def test_a_gap_is_drawn_and_told(self):
        text = self.out("show", records=[job_on(card([30] * 8 + [None] * 4 + [30]))])
        self.assertRegex(text, r"│█{23}\?{10}█{22}\n")
        self.assertIn("could not be read for 2m", text)
        stalled = job_on(card([30]), gaps=[dict(start_ms=START_MS + 4 * MINUTE_MS,
                                                end_ms=START_MS + 6 * MINUTE_MS)])
        self.assertRegex(self.out("show", records=[stalled]).split("GPU memory on")[1],
                         r"│█{22,23}\?{10,11}█{22}\n")

    def test_a_gap_within_one_interval_loses_nothing(self):
        for interval_ms, lost in (MINUTE_MS, False), (MINUTE_MS - 1, True):
            text = self.words(job_on(card(SMALL), gpu_unobserved_ms=MINUTE_MS, interval_ms=interval_ms))
            self.assertEqual(("could not be read" in text, "would fit" in text), (lost, not lost), text)

    def test_gpus_that_went_unread_are_not_taken_for_unused(self):
        self.assertIn("may have used it unseen", self.words(job_on(gpu_unobserved_ms=MINUTE_MS)))
        self.assertNotIn("GPU", self.words(job_on(gpu_unobserved_ms=1000)))

    def test_what_is_not_known_is_not_zero(self):
        job = job_on(card([None]))
        text = self.words(job)
        self.assertIn("held an unknown amount on NVIDIA H100; the driver gives no figure", text)
        self.assertNotRegex(text, "would fit|GPU memory on")
        self.assertEqual(self.out("jobs", "-nPo", "gpus,gpu_held,gpu_peak,gpu_peak%,gpu_spare",
                                  records=[job]), "1|-|-|-|-\n")
        sizeless = job_on(card(SMALL, size=None))
        self.assertIn("held up to 11.0 GiB on NVIDIA H100", self.words(sizeless))
        self.assertNotIn("card none", self.out("show", "--html", records=[sizeless]))

    def test_a_slice_is_not_called_a_card(self):
        job = job_on(card([10, 20, 30], uuid="MIG-a", size=32), **FAILED)
        self.assertRegex(self.words(job), "on a slice of NVIDIA H100 .* ╌ slice .* Its MIG slice had")

    def test_several_cards_are_listed_and_not_added_up(self):
        job = job_on(card([4, 3]), card(SMALL, uuid="GPU-b"))
        text = self.words(job)
        self.assertIn("held up to 11.0 GiB of 80.0 GiB (14%) on one of 2", text)
        self.assertRegex(text, "H100 11.0 GiB 80.0 GiB python3 train.py NVIDIA H100 4.0 GiB")
        self.assertEqual(re.findall(r"H100 \((GPU-.)\)", text), ["GPU-b"])
        for option in ("--all", "--html"):
            self.assertEqual(re.findall(r"H100 \((GPU-.)\)", self.words(job, command=("show", option))),
                             ["GPU-a", "GPU-b"])

    def test_a_program_or_model_stays_text(self):
        cards = [card(SMALL, uuid=HOSTILE[i:], name=HOSTILE,
                      programs=[dict(label=HOSTILE, peak_held_bytes=GIB)]) for i in (0, 1)]
        for command in ("show -a", "show --html", "dump --csv --gpus", "jobs -o gpu_name"):
            text = self.out(*command.split(), records=[job_on(*cards)])
            self.assertNotRegex(text, "[\x1b\x07\x9b\u202e]")
            self.assertEqual("<script" in text, "html" not in command)


class Many(GpuCase):
    def test_the_node_that_held_most_speaks_for_the_job(self):
        nodes = [job_on(card([2]), host="a", node_count=3),
                 job_on(card([30, 2]), card([1], uuid="GPU-b"), host="b", node_count=3, needed=[GIB] * 10),
                 job_on(host="c", node_count=3, needed=[2 * GIB] * 10)]
        text = self.words(*nodes)
        self.assertIn("30.0 GiB of 80.0 GiB (38%) on one of 3, NVIDIA H100 in b", text)
        self.assertIn("GPU memory on NVIDIA H100 in a 2.0 GiB", text)
        self.assertIn("on each GPU would fit in a card of 40 GB", text)
        self.assertEqual(self.out("jobs", "-nPo", "host,gpus,gpu_peak", records=nodes), "a|2|30.0 GiB\n")
        merged = self.jobmem("show", "--from", "-", input=self.out("dump", records=nodes)).stdout
        self.assertEqual(flowing(merged), text)

    def test_an_admin_finds_the_large_card_with_the_small_model(self):
        jobs = [job_on(card([70]), job_id=1), job_on(job_id=2), job_on(card([2]), job_id=3),
                job_on(card([2], size=16), job_id=4)]
        self.assertEqual(self.out("jobs", "-nP", "-o", "jobid,gpu_spare,gpu_peak%", "--sort", "-gpu_spare",
                                  records=jobs),
                         "3|78.0 GiB|3%\n4|14.0 GiB|13%\n1|10.0 GiB|88%\n2|-|-\n")
        self.assertRegex(self.out("jobs", records=jobs), r"(?s)GPU_PEAK +GPU_SIZE.* 70.0 GiB +80.0 GiB")

    def test_an_arrays_hungriest_task_sets_the_card(self):
        tasks = [job_on(card([gib, 1]), job_id=gib, array_job_id="1", aliases=[f"1_{gib}"])
                 for gib in (5, 18, 9)]
        text = self.words(*tasks, command=("show", 1))
        self.assertIn("3 tasks held from 5.0 GiB to 18.0 GiB", text)
        self.assertIn("What each held on a GPU would fit in a card of 24 GB.", text)
        tasks[0] = job_on(card([30, 60, 79]), job_id=5, array_job_id="1", aliases=["1_5"], **FAILED)
        self.assertIn("The task 1_5 failed, and its GPU had been nearly full",
                      self.words(*tasks, command=("show", 1)))

    def test_compare_puts_both_cards_on_one_scale(self):
        a = save(self.dir / "a", job_on(card(SMALL), job_id=1))
        b = save(self.dir / "b", job_on(card([30]), job_id=2))
        text = flowing(self.jobmem("compare", a, b).stdout)
        self.assertIn("GPU peak held 11.0 GiB 30.0 GiB +19.0 GiB", text)
        self.assertEqual(re.findall(r"([AB]), GPU memory (\S+)", text), [("A", "80.0"), ("B", "80.0")])
        text = flowing(self.jobmem("compare", a, save(self.dir / "c", dump(3))).stdout)
        self.assertIn("GPU peak held 11.0 GiB -", text)
        self.assertNotIn("B, GPU", text)

    def test_csv_has_a_peak_that_lies_between_the_curves_points(self):
        job = job_on(card([1, 9, 2, None, 2]), needed=[GIB, 2 * GIB])
        rows = list(csv.DictReader(io.StringIO(self.out("dump", "--csv", "--gpus", records=[job]))))
        self.assertEqual([(int(row["time_ms"]) - START_MS, int(row["needed_bytes"]), row["gpu:GPU-a"])
                          for row in rows],
                         [(0, GIB, str(GIB)), (TICK_MS, GIB, str(9 * GIB)),
                          (2 * TICK_MS, 2 * GIB, str(2 * GIB)), (3 * TICK_MS, 2 * GIB, ""),
                          (4 * TICK_MS, 2 * GIB, str(2 * GIB))])
        for record, option in ((dump(), "--gpus"), (job, "--programs")):
            refused = self.jobmem("dump", "--csv", option, "--from", "-", input=lines(record), status=1)
            self.assertIn("has no curves of", refused.stderr)
