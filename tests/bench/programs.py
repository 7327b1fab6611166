"""Each program's peak against its true one, in Slurm jobs on the lab node."""

from tests.node.guest import MIB, ask, run, run_json, submit, wait_for_slurm

HOLD = "sleep 15000"
# Each child writes to all that it came with, so that none of it is shared any more.
REWRITE = """perl -e '$0 = "rewrites"; $x = "x"; $x x= 40 << 20;
    for (1, 2) { fork or do { $x =~ tr/x/y/; last } } sleep 10; wait; wait'"""

# A script, and the true peak in MiB of each of its programs.
WORKLOADS: dict[str, tuple[str, dict[str, int]]] = {
    "pipeline": (f"memload name a anon 120 {HOLD} | memload name b anon 60 {HOLD} |"
                 f" memload name c anon 30 {HOLD}", dict(a=120, b=60, c=30)),
    "stages": ("memload name a anon 100 sleep 2000; memload name b anon 40; memload name c anon 150",
               dict(a=100, b=40, c=150)),
    "last moment": ("memload name a anon 150; memload name b anon 10 sleep 8000 anon 90",
                    dict(a=150, b=100)),
    "handover": ("memload name a anon 100 sleep 4000 free sleep 6000 |"
                 " memload name b sleep 4000 leak 10 8 500 sleep 2000", dict(a=100, b=80)),
    "spike": (f"memload name a anon 80 {HOLD} | memload name b anon 20 sleep 7000 spike 100 0 sleep 3000",
              dict(a=80, b=120)),
    "pool": (f"memload name a anon 150 fork 8 {HOLD}", dict(a=150)),
    "growing pool": ("memload name a anon 60 fork 4 leak 10 6 500 sleep 3000", dict(a=120)),
    "two pools": (f"memload name a anon 100 fork 4 {HOLD} | memload name b anon 40 fork 2 sleep 8000",
                  dict(a=100, b=40)),
    "pool beside stages": ("memload name a anon 60 fork 4 sleep 25000 |"
                           " for i in 1 2 3 4 5 6; do memload name b anon 100 sleep 1000; done",
                           dict(a=60, b=100)),
    "shared segment": ("f=/dev/shm/segment.$$; memload file $f 80;"
                       f" memload name a hold $f sleep 4000 anon 50 {HOLD} |"
                       f" memload name b hold $f sleep 4000 anon 90 {HOLD}; rm $f", dict(a=90, b=130)),
    "idle and writing pools": (f"memload name a anon 100 fork 2 {HOLD} | {REWRITE}",
                               dict(a=100, rewrites=120)),
}
JOBS_AT_ONCE = 4


def report(name: str, job_id: str) -> None:
    [record] = run_json(f"jobmem show --json {job_id}")
    peaks = {program["label"]: program["peak_bytes"] or 0 for program in record["programs"]}
    found = [(peaks.get(label, 0) / MIB, true_mib) for label, true_mib in WORKLOADS[name][1].items()]
    print(f"{name:24}", "; ".join(f"{mib:.1f} of {true} MiB ({mib / true - 1:+.1%})" for mib, true in found),
          f"| unattributed {record['at_peak_unattributed_bytes'] / MIB:.1f} MiB", flush=True)


def many_programs() -> None:
    run("mkdir -p /tmp/tools; cd /tmp/tools; perl -e 'symlink \"/usr/local/bin/memload\", \"t$_\" for 1..1000'")
    before = ask(verb="status")["status"]
    job_id = submit("for tool in /tmp/tools/*; do $tool anon 1; done")
    wait_for_slurm()
    after = ask(verb="status")["status"]
    [record] = run_json(f"jobmem show --json {job_id}")
    print(f"1,000 programs: {record['program_count']} counted, {len(record['programs'])} listed,",
          after["missed_tick_count"] - before["missed_tick_count"], "ticks missed")


def main() -> None:
    names = list(WORKLOADS)
    for first in range(0, len(names), JOBS_AT_ONCE):
        job_ids = {name: submit(WORKLOADS[name][0], "--mem=400") for name in names[first:first + JOBS_AT_ONCE]}
        wait_for_slurm()
        for name, job_id in job_ids.items():
            report(name, job_id)
    many_programs()


if __name__ == "__main__":
    main()
