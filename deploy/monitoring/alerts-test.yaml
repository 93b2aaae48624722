# promtool test rules deploy/monitoring/alerts-test.yaml
# Each namespace is one story, a minute to a value. "well" is a healthy cluster, and fires nothing.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - { series: 'evalpipe_window_items{namespace="well",with="agents"}', values: 32x70 }
      - { series: 'evalpipe_stage_partitions{namespace="well",stage="scorer",pod="a"}', values: 12x70 }
      - { series: 'evalpipe_stage_partitions{namespace="well",stage="scorer",pod="gone"}', values: 6x5 }
      - { series: 'evalpipe_stage_lag{namespace="well",stage="scorer"}', values: 50x70 }
      - { series: 'evalpipe_stage_latency_seconds_count{namespace="well",stage="scorer"}', values: 0+100x70 }
      - { series: 'evalpipe_results_total{namespace="well",error="none"}', values: 0+100x70 }
      - { series: 'evalpipe_results_total{namespace="well",error="model_error"}', values: 0+1x70 }
      - { series: 'evalpipe_model_tries_total{namespace="well",model="m",outcome="reply"}', values: 0+100x70 }
      - { series: 'evalpipe_model_tries_total{namespace="well",model="m",outcome="throttled"}', values: 0+20x70 }
      - { series: 'evalpipe_dead_letters_total{namespace="well",stage="agent"}', values: 0x70 }

      - { series: 'evalpipe_window_items{namespace="idle",with="agents"}', values: 0x70 }
      - { series: 'evalpipe_stage_partitions{namespace="idle",stage="scorer"}', values: 12x5 }

      - { series: 'evalpipe_window_items{namespace="long-items",with="agents"}', values: 8x70 }
      - { series: 'evalpipe_model_tries_total{namespace="long-items",model="m",outcome="reply"}', values: 0+2x70 }

      - { series: 'evalpipe_window_items{namespace="no-scorer",with="scorers"}', values: 9x70 }
      - { series: 'evalpipe_stage_partitions{namespace="no-scorer",stage="scorer"}', values: 12x5 }

      - { series: 'evalpipe_stage_partitions{namespace="no-loader",stage="agent"}', values: 12x70 }

      - { series: 'evalpipe_stage_lag{namespace="ill",stage="scorer"}', values: 5000x70 }
      - { series: 'evalpipe_stage_latency_seconds_count{namespace="ill",stage="scorer"}', values: 0+100x70 }
      - { series: 'evalpipe_results_total{namespace="ill",error="none"}', values: 0+90x70 }
      - { series: 'evalpipe_results_total{namespace="ill",error="model_error"}', values: 0+10x70 }
      - { series: 'evalpipe_model_tries_total{namespace="ill",model="a",outcome="fault"}', values: 0+5x70 }
      - { series: 'evalpipe_model_tries_total{namespace="ill",model="b",outcome="throttled"}', values: 0+5x70 }
      - { series: 'evalpipe_sandbox_failures_total{namespace="ill",kind="sandbox_setup"}', values: 0+1x70 }
      - { series: 'evalpipe_dead_letters_total{namespace="ill",stage="agent"}', values: 0x60 1x9 }
    promql_expr_test:
      - expr: count by (alertname, namespace) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - { labels: '{alertname="EvalpipeStageHasNoWorker",namespace="no-scorer"}', value: 1 }
          - { labels: '{alertname="EvalpipeRunsAreStalled",namespace="no-scorer"}', value: 1 }
          - { labels: '{alertname="EvalpipeLoaderIsDown",namespace="no-loader"}', value: 1 }
          - { labels: '{alertname="EvalpipeScorersAreBehind",namespace="ill"}', value: 1 }
          - { labels: '{alertname="EvalpipeItemsEndInErrors",namespace="ill"}', value: 1 }
          - { labels: '{alertname="EvalpipeModelIsFailing",namespace="ill"}', value: 1 }
          - { labels: '{alertname="EvalpipeModelIsThrottled",namespace="ill"}', value: 1 }
          - { labels: '{alertname="EvalpipeSandboxesAreFailing",namespace="ill"}', value: 1 }
          - { labels: '{alertname="EvalpipeDeadLetters",namespace="ill"}', value: 1 }
