"""The part of the closed loop (tests/advice) that needs only the plain image."""

from tests.advice import cluster
from tests.advice.judge import fault_of
from tests.advice.loop import close_loop
from tests.advice.workloads import QUICK
from tests.node.guest import NodeCase, only_on

load_tests = only_on()


class AdviceLoop(NodeCase):
    def test_following_the_advice_breaks_nothing_and_lowers_every_request(self):
        with cluster.prepared(with_programs=False):
            histories = close_loop(QUICK)
            for history in histories:
                with self.subTest(history.workload.name):
                    self.assertEqual(history.result(), "ok", [run.request_mib for run in history.runs])

            # The judge must be able to object, so it is shown requests that are too small.
            too_small = {"plain": (100, "killed"), "sqlite-mapped": (40, "thrashed")}
            chosen = [history for history in histories if history.workload.name in too_small]
            runs = cluster.run_side_by_side([history.workload for history in chosen],
                                            [mib for mib, _ in too_small.values()], first=False)
            for history, run, (mib, fault) in zip(chosen, runs, too_small.values()):
                self.assertIn(fault, fault_of(run.tasks[0], history.runs[0].tasks[0], mib) or "ok")
