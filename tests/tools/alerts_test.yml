# For `promtool test rules`. In each case the node "bad" must alert and the node "good" must not.
rule_files: [../../contrib/prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - name: a kill by the node alerts for a quarter of an hour, and a kill at a limit does not
    interval: 1m
    input_series:
      - {series: 'jobmem_oom_kills_total{instance="bad",cause="node"}', values: 0x5 1x40}
      - {series: 'jobmem_oom_kills_total{instance="good",cause="node"}', values: 3x46}
      - {series: 'jobmem_oom_kills_total{instance="good",cause="limit"}', values: 0x5 1x40}
    alert_rule_test:
      - alertname: JobmemNodeRanOutOfMemory
        eval_time: 7m
        exp_alerts:
          - exp_labels: {instance: bad, cause: node, severity: critical}
            exp_annotations:
              summary: bad ran out of memory, and a job was killed for it.
              action: 'Run `jobmem node` there as an admin: it names the victims and the cause.'
      - {alertname: JobmemNodeRanOutOfMemory, eval_time: 30m}

  - name: a kill outside jobs alerts for a quarter of an hour, and a job's kill or a restart does not
    interval: 1m
    input_series:
      - {series: 'jobmem_outside_oom_kills_total{instance="bad"}', values: 0x5 1x40}
      - {series: 'jobmem_oom_kills_total{instance="bad",cause="node"}', values: 0x46}
      - {series: 'jobmem_outside_oom_kills_total{instance="good"}', values: 3x3 _x2 3x40}
      - {series: 'jobmem_oom_kills_total{instance="good",cause="limit"}', values: 0x5 1x40}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 7m
        exp_samples:
          - labels: 'ALERTS{alertname="JobmemKillOutsideJobs",alertstate="firing",instance="bad",severity="warning"}'
            value: 1
      - {expr: ALERTS, eval_time: 30m}

  - name: a dump that stays away alerts until it has come, and one that the catch-up brings does not
    interval: 1m
    input_series:
      - {series: 'jobmem_dumps_missing{instance="bad"}', values: 1x45 0x20}
      - {series: 'jobmem_dumps_waiting_seconds{instance="bad"}', values: 0+60x45 0x20}
      - {series: 'jobmem_dumps_missing{instance="good"}', values: 1+5x20 1+5x20 1+5x20}
      - {series: 'jobmem_dumps_waiting_seconds{instance="good"}', values: 0+60x20 0+60x20 0+60x20}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 25m}
      - expr: ALERTS
        eval_time: 40m
        exp_samples:
          - labels: 'ALERTS{alertname="JobmemDumpsMissing",alertstate="firing",instance="bad",severity="warning"}'
            value: 1
      - {expr: ALERTS, eval_time: 50m}

  - name: each of the others
    interval: 1m
    input_series:
      - {series: 'jobmem_oom_kills_total{instance="bad",cause="limit"}', values: 0+1x60}
      - {series: 'jobmem_oom_kills_total{instance="good",cause="limit"}', values: 900x30 905x29}
      - {series: 'jobmem_limit_warnings_total{instance="bad"}', values: 2x55 3x4}
      - {series: 'jobmem_limit_warnings_total{instance="good"}', values: 2x30 3x24 0x4}
      - {series: 'jobmem_oom_killed_jobs{instance="bad"}', values: 1x60}
      - {series: 'jobmem_oom_killed_jobs{instance="good"}', values: 0x50 1x9}
      - {series: 'jobmem_node_installed_bytes{instance="bad"}', values: 100x60}
      - {series: 'jobmem_node_available_bytes{instance="bad"}', values: 4x60}
      - {series: 'jobmem_running_jobs{instance="bad"}', values: 2x60}
      - {series: 'jobmem_node_installed_bytes{instance="good"}', values: 100x60}
      - {series: 'jobmem_node_available_bytes{instance="good"}', values: 6x60}
      - {series: 'jobmem_running_jobs{instance="good"}', values: 2x60}
      - {series: 'jobmem_node_needed_bytes{instance="capped"}', values: 49x60}
      - {series: 'jobmem_node_cap_bytes{instance="capped"}', values: 50x60}
      - {series: 'jobmem_up{instance="bad"}', values: 1x40 0x19}
      - {series: 'jobmem_up{instance="good"}', values: 1x57 0x2}
      - {series: 'jobmem_metrics_timestamp_seconds{instance="bad"}', values: 0+60x30 1800x29}
      - {series: 'jobmem_metrics_timestamp_seconds{instance="good"}', values: 0+60x60}
      - {series: 'jobmem_store_up{instance="bad"}', values: 0x60}
      - {series: 'jobmem_store_up{instance="good"}', values: 1x60}
      - {series: 'jobmem_untracked_jobs{instance="crowded"}', values: 3x60}
      - {series: 'jobmem_ticks_total{instance="slow"}', values: 0+40x60}
      - {series: 'jobmem_missed_ticks_total{instance="slow"}', values: 0+20x60}
      - {series: 'jobmem_ticks_total{instance="good"}', values: 0+59x60}
      - {series: 'jobmem_missed_ticks_total{instance="good"}', values: 0+1x60}
    promql_expr_test:
      - expr: sum by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="JobmemManyLimitKills",instance="bad"}', value: 1}
          - {labels: '{alertname="JobmemJobNearsLimit",instance="bad"}', value: 1}
          - {labels: '{alertname="JobmemJobRunsOnAfterKill",instance="bad"}', value: 1}
          - {labels: '{alertname="JobmemNodeNearlyFull",instance="bad"}', value: 1}
          - {labels: '{alertname="JobmemNodeNearlyFull",instance="capped"}', value: 1}
          - {labels: '{alertname="JobmemDown",instance="bad"}', value: 1}
          - {labels: '{alertname="JobmemMetricsStale",instance="bad"}', value: 1}
          - {labels: '{alertname="JobmemLosesData",instance="bad"}', value: 1}
          - {labels: '{alertname="JobmemLosesData",instance="crowded"}', value: 1}
          - {labels: '{alertname="JobmemLosesData",instance="slow"}', value: 1}
