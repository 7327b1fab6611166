# Starts every job of the loop. As the script ends, it saves the kernel's counters for judge.py.
# shellcheck shell=bash
set -eo pipefail
export TMPDIR=$PWD/tmp.$SLURM_JOB_ID OPENBLAS_NUM_THREADS=1 LC_ALL=C
mkdir "$TMPDIR"

# Some workloads meet an accident or a lucky timing in their first run only.
first_run() { [[ $FIRST_RUN ]]; }

print_counters() {
    local controllers path job
    while IFS=: read -r _ controllers path; do
        job=${path%%/step_*}
        if [[ $controllers == memory ]]; then
            job=/sys/fs/cgroup/memory$job
            echo "peak $(<"$job/memory.max_usage_in_bytes")"
            cat "$job/memory.stat" "$job"/{.,step_*,step_*/task_*}/memory.oom_control
        elif [[ -f /sys/fs/cgroup$job/memory.peak ]]; then
            job=/sys/fs/cgroup$job
            echo "peak $(<"$job/memory.peak")"
            cat "$job/memory.stat" "$job/memory.events"
        fi
    done </proc/self/cgroup
}
trap 'print_counters >"$SLURM_JOB_ID.counters"' EXIT
