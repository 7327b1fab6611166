-- Who asks for memory that they never need, by the GiB-hours that nobody else could have.
-- A job asks for the same on each node, so its need is that of its fullest node. Jobs are left out
-- if their peak is unknown, or only a floor: they were killed, starved or did not finish.
WITH jobs AS (
    SELECT uid, arg_max("user", start_time) AS name, max(requested_bytes) AS requested_bytes, max(peak_needed_bytes) AS peak_bytes,
        sum(hours) AS node_hours
    FROM runs
    GROUP BY uid, cluster, scheduler, job_id, restart_count
    HAVING coalesce(sum(oom_kill_count), 0) = 0
        AND count(*) FILTER (sizing = 'starved' OR outcome IN ('failed', 'timeout', 'interrupted')) = 0
)
SELECT coalesce(max(name), uid::VARCHAR) AS user, uid, count(*) AS jobs,
    gib(median(requested_bytes)) AS median_request_gib,
    gib(median(peak_bytes)) AS median_peak_gib,
    round(100 * median(peak_bytes / requested_bytes)) AS median_use_percent,
    gib(sum(greatest(requested_bytes::DOUBLE - peak_bytes, 0) * node_hours)) AS unused_gib_hours
FROM jobs
WHERE requested_bytes > 0 AND peak_bytes IS NOT NULL
GROUP BY uid
ORDER BY unused_gib_hours DESC, median_use_percent
LIMIT 20;
