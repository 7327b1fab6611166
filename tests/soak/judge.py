"""Judges the evidence of a soak, with no need of the guest: python3 -m tests.soak.judge FOLDER"""

import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

from tests.soak import flatness, lies
from tests.soak.compare import Comparison, Difference
from tests.soak.evidence import Evidence

EXAMPLES = 5
MOST_IDLE_S = 120


def differences_of_node(evidence):
    if not evidence.finished:
        yield Difference("the soak did not finish")
    for run in evidence.runs:
        if not (run.account and run.done and run.began):
            yield Difference("a run's account is not whole", detail=f"job {run.job_id}")
    for record in evidence.strays:
        yield Difference("a record is of no job", detail=record["job_id"])
    # Only the kills that the soak dealt may have ended a process of jobmem's.
    deaths = sum(bool(re.search(r"jobmem(d|-reader)\.service: Main process exited", line)) for line in evidence.log)
    if deaths > sum(each.action in ("kill", "reader-kill") for each in evidence.dealt):
        yield Difference("a process of jobmem's died by itself", detail="see jobmem.log")
    # Memory that is flat on an idle node shows nothing.
    during = [each.time for each in evidence.usage if each.stage == "during"]
    moments = sorted([during[-1], *(run.launched for run in evidence.runs if during[0] < run.launched < during[-1])])
    if (idle_s := max(later - earlier for earlier, later in zip(moments, moments[1:]))) > MOST_IDLE_S:
        yield Difference("the jobs ran dry", detail=f"none began for {idle_s:.0f} s")
    yield from flatness.differences(evidence.usage)


def counted(items):
    return ", ".join(f"{count} {item}" for item, count in Counter(items).most_common())


def main(folder):
    evidence = Evidence(folder)
    comparisons = [Comparison(run, evidence.disturbances)
                   for run in evidence.runs if run.account and run.done and run.began]
    runs = [each.run for each in comparisons]
    minutes = (max(run.done for run in runs) - min(run.launched for run in runs)) / 60
    print(f"{len(runs)} runs of {len({run.job_id for run in runs})} jobs in {minutes:.0f} min, "
          f"with {sum(each.kill_count for each in comparisons)} OOM kills")
    print("Kinds:", counted(each.name for each in comparisons))
    print("Disturbances:", counted(each.action for each in evidence.dealt))
    print("Runs that agree in everything:", sum(not list(each.differences()) for each in comparisons))
    print(*flatness.describe(evidence.usage), sep="\n")

    found = [(f"{each.run}:", difference) for each in comparisons for difference in each.differences()]
    found += [("the node:", difference) for difference in differences_of_node(evidence)]
    told = list(lies.tell_all(comparisons, evidence.usage))
    print(f"The judge objected to {sum(raised for _, raised in told)} of {len(told)} falsifications")
    found += [("the judge:", Difference("a lie passed", detail=fault)) for fault, raised in told if not raised]

    classes = defaultdict(list)
    for subject, difference in found:
        classes[not difference.excuse, difference.what, difference.excuse].append(f"{subject} {difference.detail}")
    for (is_fault, what, excuse), cases in sorted(classes.items()):
        print(f"{len(cases):5} {what}: {excuse or 'FAULT'}")
        for case in cases[:EXAMPLES * is_fault]:
            print(f"        {case}")
    failed = any(is_fault for is_fault, _, _ in classes)
    print("FAILED" if failed else "PASSED")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
