# For the job `tamiz`. A service is named by the label `service` under Compose, and by `process`
# under `tamiz run`. After a change: promtool test rules deploy/prometheus/alerts_test.yml
groups:
  - name: tamiz
    rules:
      # Without the API, whose callers may check any text.
      - record: tamiz:scored:rate15m
        expr: sum(rate(tamiz_scored_total{service!="api", process!~"api.*"}[15m]))
      - record: tamiz:flagged:rate15m
        expr: sum(rate(tamiz_flagged_total{service!="api", process!~"api.*"}[15m]))
      - record: tamiz:flagged_share:15m
        expr: tamiz:flagged:rate15m / (tamiz:scored:rate15m > 0)
      # An hour back, so that a change does not at once become what is usual.
      - record: tamiz:flagged_share:usual
        expr: >
          sum_over_time(tamiz:flagged:rate15m[1d] offset 1h)
          / (sum_over_time(tamiz:scored:rate15m[1d] offset 1h) > 0)

      - alert: TamizLag
        expr: max by (service, process) (tamiz_lag_seconds) > 60
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A service is over a minute behind. If it is the worker, add workers.

      - alert: TamizDeadLetters
        # The second half is for those that came before a process's first scrape.
        expr: >
          sum(
            increase(tamiz_dead_lettered_total[15m]) > 0
            or (tamiz_dead_lettered_total unless tamiz_dead_lettered_total offset 15m)
          ) > 0
        labels: { severity: warning }
        annotations:
          summary: Messages could not be read or scored. `tamiz dead --since 1h` says why.

      - alert: TamizLostOffsets
        # Not its rise: a loss is mostly found at the start, before the first scrape.
        expr: max by (service, process) (max_over_time(tamiz_lost_records[1h])) > 0
        labels: { severity: critical }
        annotations:
          summary: >-
            Kafka deleted records before they were read; the log has their offsets after LOST
            MESSAGES. Raise the topic's retention. This ends an hour after the service is restarted.

      - alert: TamizFlaggedShareChanged
        # Three times or a third of the usual share, and 20 flags more or fewer than it would give,
        # as a few flags in a quiet chat are chance.
        expr: >
          (
            tamiz:flagged_share:15m > 3 * tamiz:flagged_share:usual
            or tamiz:flagged_share:15m < tamiz:flagged_share:usual / 3
          )
          and abs(tamiz:flagged:rate15m - tamiz:flagged_share:usual * tamiz:scored:rate15m) * 900 > 20
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: >-
            The share of messages flagged has changed suddenly. Look for a pile-on, or for a new
            model, policy or mapping.

      - alert: TamizWaiting
        expr: max by (service, process) (tamiz_troubles) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: A service is waiting for Kafka, MongoDB or storage. Its log says which.

      - alert: TamizDown
        # A container that has stopped is no longer a target, so `up == 0` would miss it.
        expr: >
          group by (service) (max_over_time(up{job="tamiz"}[1d]))
          unless on (service) up{job="tamiz"} == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: A service that was there in the last day does not answer. Its log says why.

      - alert: TamizRestarting
        expr: increase(tamiz_restarts_total[15m]) > 2
        labels: { severity: critical }
        annotations:
          summary: A process keeps ending and being started again. The log says why.
