# For `promtool test rules`: a healthy job raises no alert, and a sick one raises each.
rule_files: [../../deploy/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="crosscurrent"}', values: 1x60 }
      - { series: 'up{job="crosscurrent", port="spare"}', values: 0x60 }
      - { series: crosscurrent_last_commit_age_seconds, values: 59x60 }
      - { series: crosscurrent_lost_records_total, values: 5x60 }
      - { series: crosscurrent_input_failing, values: 0x55 1x4 }
      - { series: crosscurrent_lag_records, values: 900000-1000x60 }
      - { series: crosscurrent_documents_total, values: 0+1000x60 }
      - { series: crosscurrent_rejects_total, values: 0+10x60 }
      - { series: crosscurrent_restarts_total, values: 7x45 8x14 }
    promql_expr_test:
      - { expr: 'count(ALERTS{alertstate="firing"})', eval_time: 1h, exp_samples: [] }
  - interval: 1m
    input_series:
      - { series: 'up{job="crosscurrent"}', values: 0x60 }
      - { series: 'up{job="crosscurrent", port="spare"}', values: 1x30 0x29 }
      - { series: crosscurrent_last_commit_age_seconds, values: 0+60x60 }
      - { series: crosscurrent_lost_records_total, values: 0x30 500x29 }
      - { series: crosscurrent_input_failing, values: 1x60 }
      - { series: crosscurrent_lag_records, values: 0+1000x60 }
      - { series: crosscurrent_documents_total, values: 0+1000x60 }
      - { series: crosscurrent_rejects_total, values: 0+500x60 }
      - { series: crosscurrent_restarts_total, values: 0+1x60 }
    promql_expr_test:
      - { expr: 'count(ALERTS{alertstate="firing"})', eval_time: 1h, exp_samples: [{ labels: "{}", value: 8 }] }
