"""Makes dumps for the tests of the reports."""

import json
import os

from tests.cli.tree import GIB, MIB

START_MS = 1767268320000  # 2026-01-01 11:52:00 UTC
MINUTE_MS = 60_000
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS
HOSTILE = "=1+1\x1b]0;x\x07\x9b2J<script>alert('\"')</script>|\u202e\n作业"


def dump(job_id="4711", needed=(10 * GIB,), limit=100 * GIB, start_ms=START_MS, step_ms=MINUTE_MS,
         cache=0, **fields):
    """An ended Slurm job whose curve takes these values, one every step_ms."""
    end_ms = start_ms + len(needed) * step_ms
    peak = max(needed)
    curve = [dict(time_ms=start_ms + i * step_ms, needed_bytes=value, total_bytes=value + cache,
                  peak_total_bytes=peak + cache, cache_bytes=cache, shmem_bytes=0, swap_bytes=0,
                  rss_bytes=value, limit_bytes=limit, inferred=False)
             for i, value in enumerate(needed)]
    record = dict(
        schema=1, host="wn-16", cluster="lab", scheduler="slurm", job_id=str(job_id), aliases=[],
        restart_count=0, node_count=1, exit_code=0, uid=os.geteuid(), name="aoflag", state="ended",
        outcome="completed",
        start_ms=start_ms, end_ms=end_ms, last_sample_ms=end_ms, interval_ms=1000,
        sample_count=(end_ms - start_ms) // 1000, seen_from_start=True, gaps=[],
        limit_bytes=limit, requested_bytes=limit, node_total_bytes=768 * GIB,
        needed_bytes=needed[-1], mean_needed_bytes=sum(needed) // len(needed),
        peak_needed_bytes=peak, peak_needed_min_bytes=peak, peak_needed_max_bytes=peak + cache,
        peak_time_ms=start_ms + list(needed).index(peak) * step_ms, peak_cache_bytes=cache,
        peak_total_bytes=peak + cache, peak_total_source="kernel", verdict="no_oom",
        oom_kill_count=0, oom_kills=[],
        steps=[dict(name="batch", limit_bytes=limit, peak_needed_bytes=peak,
                    peak_total_bytes=peak + cache)],
        processes=[dict(pid=90211, command="DP3", peak_rss_bytes=peak)])
    return {**record, **fields, "curve": fields.get("curve", curve)}


def with_kill(record, **fields):
    """Adds a kill at the job's limit as it ends."""
    kill = dict(time_ms=record["end_ms"], scope="job", step="batch", pid=90211, command="DP3",
                rss_bytes=record["peak_needed_bytes"], source="kernel_log",
                limit_bytes=record["limit_bytes"])
    verdict = dict(node="oom_node", numa="oom_numa").get(fields.get("scope"), "oom_limit")
    return {**record, "verdict": verdict,
            "outcome": "failed", "exit_code": 137,
            "oom_kill_count": 1, "oom_kills": [{**kill, **fields}]}


def leaking_job(**fields):
    """Grows for 46 minutes and is killed at its limit."""
    limit = 148655 * MIB
    needed = [min(i, 6) * 5 * GIB + max(i - 20, 0) * 2350 * GIB // 1000 for i in range(70)]
    record = dump(needed=needed, limit=limit, step_ms=40_000, peak_shmem_bytes=2 * GIB,
                  growth_bytes_per_min=3600 * MIB, peak_cache_bytes=30 * GIB, **fields)
    for point in record["curve"]:
        point["cache_bytes"] = min(30 * GIB, limit - point["needed_bytes"])
    return with_kill(record, rss_bytes=143 * GIB, needed_bytes=needed[-1], shmem_bytes=2 * GIB,
                     node_available_bytes=612 * GIB,
                     processes=[dict(pid=90211, command="DP3", peak_rss_bytes=143 * GIB)])


def lines(*records):
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)


def save(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(lines(*records))
    return path


def deliver(dump_dir, record):
    """Puts a dump where the epilog would."""
    name = f"{record['host']}.{record['start_ms']}.json"
    return save(dump_dir / str(record["uid"]) / record["job_id"] / name, record)
