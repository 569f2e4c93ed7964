# promtool test rules deploy/prometheus/alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: lag that lasts
    interval: 1m
    input_series:
      - { series: 'tamiz_lag_seconds{service="worker"}', values: 0 300 300 0 300x10 }
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - expr: *firing
        eval_time: 10m
        exp_samples: [{ labels: '{alertname="TamizLag"}', value: 1 }]

  - name: a dead letter
    interval: 1m
    input_series:
      - { series: 'tamiz_dead_lettered_total{service="worker"}', values: 0x20 1x30 }
    promql_expr_test:
      - expr: *firing
        eval_time: 19m
        exp_samples: []
      - expr: *firing
        eval_time: 22m
        exp_samples: [{ labels: '{alertname="TamizDeadLetters"}', value: 1 }]
      - expr: *firing
        eval_time: 45m
        exp_samples: []

  - name: a dead letter before the first scrape
    interval: 1m
    input_series:
      - { series: 'tamiz_dead_lettered_total{service="worker"}', values: 4x30 }
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: [{ labels: '{alertname="TamizDeadLetters"}', value: 1 }]
      - expr: *firing
        eval_time: 25m
        exp_samples: []

  - name: a loss before the first scrape, and then a restart
    interval: 1m
    input_series:
      - { series: 'tamiz_lost_records{service="worker"}', values: 9x5 0x90 }
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples: [{ labels: '{alertname="TamizLostOffsets"}', value: 1 }]
      - expr: *firing
        eval_time: 70m
        exp_samples: []

  - name: the share flagged jumps
    interval: 1m
    input_series:
      - { series: 'tamiz_scored_total{service="worker"}', values: 0+1000x150 }
      - { series: 'tamiz_flagged_total{service="worker"}', values: 0+20x120 2600+200x29 }
    promql_expr_test:
      - expr: *firing
        eval_time: 119m
        exp_samples: []
      - expr: *firing
        eval_time: 140m
        exp_samples: [{ labels: '{alertname="TamizFlaggedShareChanged"}', value: 1 }]

  - name: nothing is flagged any more
    interval: 1m
    input_series:
      - { series: 'tamiz_scored_total{process="worker-1"}', values: 0+1000x150 }
      - { series: 'tamiz_flagged_total{process="worker-1"}', values: 0+20x120 2400x29 }
    promql_expr_test:
      - expr: *firing
        eval_time: 119m
        exp_samples: []
      - expr: *firing
        eval_time: 145m
        exp_samples: [{ labels: '{alertname="TamizFlaggedShareChanged"}', value: 1 }]

  - name: a few flags in a quiet chat, and many through the API
    interval: 1m
    input_series:
      - { series: 'tamiz_scored_total{service="worker"}', values: 0+2x150 }
      - { series: 'tamiz_flagged_total{service="worker"}', values: 0x120 1+1x29 }
      - { series: 'tamiz_scored_total{service="api"}', values: 0+100x150 }
      - { series: 'tamiz_flagged_total{service="api"}', values: 0x120 100+100x29 }
    promql_expr_test:
      - expr: *firing
        eval_time: 145m
        exp_samples: []

  - name: the broker is down
    interval: 1m
    input_series:
      - { series: 'tamiz_troubles{service="worker"}', values: 0 1x10 }
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: []
      - expr: *firing
        eval_time: 8m
        exp_samples: [{ labels: '{alertname="TamizWaiting"}', value: 1 }]

  - name: a container is gone, and one of two workers
    interval: 1m
    input_series:
      - { series: 'up{job="tamiz",service="capture"}', values: 1x5 stale }
      - { series: 'up{job="tamiz",service="worker",instance="a"}', values: 1x5 stale }
      - { series: 'up{job="tamiz",service="worker",instance="b"}', values: 1x20 }
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples: [{ labels: '{alertname="TamizDown"}', value: 1 }]

  - name: a process keeps failing
    interval: 1m
    input_series:
      - { series: 'tamiz_restarts_total{process="capture-1"}', values: 0x20 1+1x10 }
    promql_expr_test:
      - expr: *firing
        eval_time: 21m
        exp_samples: []
      - expr: *firing
        eval_time: 28m
        exp_samples: [{ labels: '{alertname="TamizRestarting"}', value: 1 }]
