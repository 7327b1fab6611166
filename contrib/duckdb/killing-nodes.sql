-- Which nodes kill. Those that ran out of memory themselves come first: that is no user's fault.
SELECT host, count(*) AS jobs,
    count_if(verdict = 'oom_node') AS killed_by_node,
    count_if(verdict = 'oom_numa') AS killed_by_binding,
    count_if(verdict = 'oom_limit') AS killed_at_limit,
    count_if(verdict = 'oom_unknown') AS killed_unexplained,
    max(first_kill_time) AS latest_utc
FROM runs
GROUP BY host
HAVING sum(oom_kill_count) > 0
ORDER BY killed_by_node DESC, killed_at_limit DESC, host
LIMIT 20;
