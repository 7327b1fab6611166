"""The part of the closed loop (tests/advice) that needs only the plain image."""

from tests.advice import cluster
from tests.advice.judge import fault_of
from tests.advice.loop import close_loop
from tests.advice.workloads import QUICK
from tests.node.guest import NodeCase, only_on

load_tests = only_on("trixie-v2")


class AdviceLoop(NodeCase):
    def test_following_the_advice_breaks_nothing_and_lowers_every_request(self):
        with cluster.prepared(with_programs=False):
            histories = close_loop(QUICK, reruns=2)
            for history in histories:
                with self.subTest(history.workload.name):
                    if history.result().startswith("stayed") and history.advice[-2].unobserved:
                        self.skipTest("the host is so busy that jobmem missed samples, and kept the request")
                    self.assertEqual(history.result(), "ok", history.requests())

            # The judge must be able to object, so it is shown a failure, and requests that are too small.
            failed = next(history for history in histories if history.workload.name == "early-failure").runs[0]
            self.assertEqual(fault_of(failed.tasks[0], failed.tasks[0], failed.request_mib), "failed (FAILED)")
            too_small = {"plain": (100, "killed"), "sqlite-mapped": (40, "thrashed")}
            chosen = [history for history in histories if history.workload.name in too_small]
            runs = cluster.run_side_by_side([history.workload for history in chosen],
                                            [mib for mib, _ in too_small.values()], first=False)
            for history, run, (mib, fault) in zip(chosen, runs, too_small.values()):
                self.assertIn(fault, fault_of(run.tasks[0], history.runs[0].tasks[0], mib) or "ok")
