"""The workloads of the closed loop. Each script runs in a copy of jobs/, under jobs/prelude.sh.

They are sized to take seconds under emulation, and to last for a few samples.
"""

from typing import NamedTuple, Optional


class Workload(NamedTuple):
    name: str
    script: str
    first_mib: int = 600
    # The request must have fallen this far in the end, or the advice is safe only by being silent.
    # None where it is right to keep the request.
    at_most_mib: Optional[int] = 300
    first_state: str = "COMPLETED"  # Slurm's word for how the first run must end
    options: str = ""
    first_options: str = ""
    cached_at_first: str = ""  # a file that another cgroup has read before the first run


# These need nothing but the plain image, and their first requests fit on the node together.
QUICK = [
    Workload("plain", "memload anon 150 sleep 4000", first_mib=700, at_most_mib=240),
    Workload("sort", "sort -S 70M lines.txt | { sleep 3; wc -l; }"),
    Workload("sqlite-mapped", "for _ in 1 2 3 4; do cat scan.sql; done | sqlite3 -mmap 1000000000 table.db"),
    Workload("array", "memload anon $((170 - 50 * SLURM_ARRAY_TASK_ID)) sleep 4000", options="--array=1-3"),
    Workload("cancelled", """
        if first_run; then { sleep 4; scancel "$SLURM_JOB_ID"; } & memload anon 20 sleep 600000; fi
        memload anon 100 sleep 4000""", first_state="CANCELLED"),
    Workload("early-failure", """
        memload anon 20 sleep 4000
        if first_run; then cat missing-input; fi
        memload anon 100 sleep 2000""", first_state="FAILED"),
]

# The workloads of a group run side by side and share what they load, so each group has one user of
# a runtime at most. They mostly wait for samples, so a group keeps two emulated CPUs busy.
GROUPS = [[
    *QUICK,
    Workload("shared-memory", 'memload file "/dev/shm/$SLURM_JOB_ID" 90; sleep 4'),
    Workload("lazily-freed", "python3 lazy.py", at_most_mib=150),
], [
    Workload("python-pool", "python3 pool.py"),
    Workload("java-default", "java -XX:TieredStopAtLevel=1 Churn", first_mib=800, at_most_mib=None),
    Workload("samtools", 'samtools sort -m 50M -u -T "$TMPDIR/part" reads.sam | { sleep 3; wc -c; }'),
    Workload("locked", 'vmtouch -qdlw -P "$TMPDIR/pid" model.bin; sleep 4; kill "$(<"$TMPDIR/pid")"'),
    Workload("timed-out", """
        if first_run; then memload anon 20 sleep 600000; fi
        memload anon 100 sleep 4000""", first_state="TIMEOUT", first_options="--time=1"),
    Workload("checkpointed", """
        trap 'exit 0' TERM
        if first_run; then memload anon 20 sleep 600000 & wait; fi
        memload anon 100 sleep 4000""", first_state="TIMEOUT", first_options="--time=1"),
    Workload("last-moment", "memload anon 20 sleep 4000 anon 100"),
], [
    Workload("numpy", "python3 temporaries.py"),
    Workload("java-xmx", "java -Xmx160m -XX:TieredStopAtLevel=1 Churn", first_mib=800, at_most_mib=400),
    Workload("bwa", "bwa mem -v 1 genome.fa reads.fq | { sleep 3; wc -l; }"),
    Workload("xz", "head -c 60000 /dev/urandom | xz -9 -T1 | { sleep 4; wc -c; }"),
    Workload("overlap", """
        for worker in 0 1 2; do
            if first_run; then delay=$((worker * 2500)); else delay=0; fi
            memload sleep $((1000 + delay)) spike 50 1500 sleep $((5000 - delay)) &
            workers+=($!)
        done
        for worker in "${workers[@]}"; do wait "$worker"; done"""),
    Workload("crash-ignored", """
        if first_run; then timeout --foreground -s SEGV 4 memload anon 20 sleep 600000 || exit 0; fi
        memload anon 100 sleep 4000"""),
    Workload("stream", 'memload anon 20 file "$TMPDIR/out" 120 sleep 2000; cat "$TMPDIR/out" >/dev/null'),
], [
    Workload("mpi", "mpirun --oversubscribe --bind-to none --mca btl self,vader -n 2 python3 ranks.py"),
    Workload("r", "Rscript --default-packages=base copies.R", first_mib=800, at_most_mib=400),
    Workload("borrowed", "for _ in 1 2 3 4; do cat scan.sql; done | sqlite3 -mmap 1000000000 shared.db",
             cached_at_first="shared.db"),
    Workload("bursts", """
        sleep 2
        for _ in 1 2; do seq 4 | xargs -P4 -I{} memload anon 30; sleep 1; done"""),
    Workload("error-ignored", """
        if first_run; then sh -c 'memload anon 20 sleep 4000; exit 1' || exit 0; fi
        memload anon 100 sleep 4000"""),
    Workload("reread", "for _ in 1 2 3 4 5 6; do cat reference.bin >/dev/null; sleep 0.7; done"),
    Workload("steps", """
        srun -n2 sh -c 'memload anon $((20 + 60 * SLURM_PROCID)) sleep 2000'
        srun -n1 memload anon 20 sleep 1000""", options="-n2"),
], [
    Workload("lmdb", "python3 lookups.py"),
    Workload("address-limit", """
        if first_run; then ulimit -v 60000; fi
        memload anon 20 sleep 4000 anon 80 sleep 1000""", first_state="FAILED"),
    Workload("spike-in-cache", """
        memload anon 10 file "$TMPDIR/out" 100 sleep 2000 spike 100 20 sleep 2000""", at_most_mib=400),
]]
