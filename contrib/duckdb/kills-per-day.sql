-- Kills on each day (UTC). A job's kills on a node count on the day of the first.
SELECT coalesce(first_kill_time, end_time)::DATE AS day,
    sum(oom_kill_count) AS kills,
    count(DISTINCT (cluster, scheduler, job_id)) AS jobs,
    count(DISTINCT uid) AS users,
    count(DISTINCT host) FILTER (verdict = 'oom_node') AS nodes_that_ran_out
FROM runs
WHERE oom_kill_count > 0
GROUP BY day
ORDER BY day;
