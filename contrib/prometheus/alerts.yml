# Alert rules for the series of `jobmem metrics`. Add this file to rule_files in prometheus.yml.
groups:
  - name: jobmem-memory
    rules:
      - alert: JobmemNodeRanOutOfMemory
        expr: increase(jobmem_oom_kills_total{cause="node"}[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} ran out of memory, and a job was killed for it."
          action: "Run `jobmem node` there as an admin: it names the victims and the cause."

      - alert: JobmemKillOutsideJobs
        expr: increase(jobmem_outside_oom_kills_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The OOM killer took a process outside any job on {{ $labels.instance }}."
          action: "Run `jobmem node` there as an admin: it names the process and its unit."

      - alert: JobmemManyLimitKills
        expr: increase(jobmem_oom_kills_total{cause="limit"}[1h]) > 20
        labels: {severity: info}
        annotations:
          summary: "Jobs on {{ $labels.instance }} keep running into their memory limits."
          action: "Find whose they are with `jobmem jobs --all`."

      - alert: JobmemJobNearsLimit
        expr: increase(jobmem_limit_warnings_total[10m]) > 0
        labels: {severity: info}
        annotations:
          summary: "A job on {{ $labels.instance }} is near its memory limit, or heading for it."
          action: "Find it with `journalctl -u jobmemd` or `jobmem top`."

      - alert: JobmemJobRunsOnAfterKill
        expr: jobmem_oom_killed_jobs > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "A job on {{ $labels.instance }} runs on after an OOM kill, and may be hung."
          action: "Find it with `jobmem top`."

      - alert: JobmemNodeNearlyFull
        expr: >
          jobmem_node_available_bytes / jobmem_node_installed_bytes < 0.05
          and jobmem_running_jobs > 0
          or jobmem_node_needed_bytes / jobmem_node_cap_bytes > 0.95
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Jobs on {{ $labels.instance }} have under 5% of the memory left."
          action: "See who holds it with `jobmem node`."

  - name: jobmem-health
    rules:
      - alert: JobmemDown
        expr: jobmem_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "jobmemd does not answer on {{ $labels.instance }}."
          action: "Run `jobmem doctor` there."

      - alert: JobmemMetricsStale
        expr: time() - jobmem_metrics_timestamp_seconds > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "jobmem's metrics on {{ $labels.instance }} are no longer written."
          action: "Run `systemctl status jobmem-metrics.timer jobmem-metrics.service` there."

      - alert: JobmemLosesData
        expr: >
          jobmem_store_up == 0
          or jobmem_untracked_jobs > 0
          or rate(jobmem_missed_ticks_total[10m]) > 0.1 * rate(jobmem_ticks_total[10m])
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "jobmemd cannot sample or store everything on {{ $labels.instance }}."
          action: "Run `jobmem doctor` there."

      # The catch-up timer mends within 20 minutes what a hook has missed.
      - alert: JobmemDumpsMissing
        expr: jobmem_dumps_missing > 0 and jobmem_dumps_waiting_seconds > 1800
        labels: {severity: warning}
        annotations:
          summary: "Jobs that ended on {{ $labels.instance }} have no dump after half an hour."
          action: "Run `jobmem doctor` there."
