# Prometheus alert rules for a cluster's services. docs/monitoring.md says what to do about each.
groups:
  - name: evalpipe
    rules:
      - alert: EvalpipeStageHasNoWorker
        expr: |
          (
            group by (namespace, stage) (last_over_time(evalpipe_stage_partitions[1d]))
            unless on (namespace, stage) evalpipe_stage_partitions > 0
          )
          and on (namespace) evalpipe_window_items > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Items are under way, but no worker reads for the stage {{ $labels.stage }}"

      - alert: EvalpipeLoaderIsDown
        expr: |
          group by (namespace) (evalpipe_stage_partitions)
          unless on (namespace) evalpipe_window_items
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No loader is running, so no run can start or go on

      - alert: EvalpipeRunsAreStalled
        expr: |
          sum by (namespace) (evalpipe_window_items) > 0
          unless on (namespace) rate(evalpipe_stage_latency_seconds_count[15m]) > 0
          unless on (namespace) rate(evalpipe_model_tries_total{outcome="reply"}[15m]) > 0
        for: 45m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} items are under way, but for an hour none has moved and no model has replied"

      - alert: EvalpipeItemsEndInErrors
        expr: |
          sum by (namespace) (rate(evalpipe_results_total{error!~"none|cancelled"}[10m]))
          / sum by (namespace) (rate(evalpipe_results_total[10m])) > 0.05
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of items end in an error, and so have no score"

      - alert: EvalpipeModelIsFailing
        expr: |
          sum by (namespace, model) (rate(evalpipe_model_tries_total{outcome=~"fault|unreachable"}[5m]))
          / sum by (namespace, model) (rate(evalpipe_model_tries_total[5m])) > 0.2
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests to {{ $labels.model }} fail"

      - alert: EvalpipeModelIsThrottled
        expr: |
          sum by (namespace, model) (rate(evalpipe_model_tries_total{outcome="throttled"}[5m]))
          / sum by (namespace, model) (rate(evalpipe_model_tries_total[5m])) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests to {{ $labels.model }} meet its rate limit"

      - alert: EvalpipeScorersAreBehind
        expr: |
          sum by (namespace) (evalpipe_stage_lag{stage="scorer"})
          > 600 * sum by (namespace) (rate(evalpipe_stage_latency_seconds_count{stage="scorer"}[10m]))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} attempts wait for scorers, which is over ten minutes of their work"

      - alert: EvalpipeSandboxesAreFailing
        expr: sum by (namespace, kind) (increase(evalpipe_sandbox_failures_total[10m])) > 5
        labels: { severity: warning }
        annotations:
          summary: "Sandboxes cannot be made: {{ $labels.kind }}"

      - alert: EvalpipeDeadLetters
        expr: sum by (namespace, stage) (increase(evalpipe_dead_letters_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "The stage {{ $labels.stage }} sent a record to the topic dead-letters"
