groups:
  - name: crosscurrent
    rules:
      - alert: CrosscurrentDown
        expr: up{job="crosscurrent"} == 0 unless max_over_time(up{port="spare"}[1d]) == 0
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "The job does not answer. Start it again; it goes on from its last commit." }

      - alert: CrosscurrentNotCommitting
        expr: crosscurrent_last_commit_age_seconds > 300
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "The job is running but has stopped committing." }

      - alert: CrosscurrentRecordsLost
        expr: increase(crosscurrent_lost_records_total[1h]) > 0
        labels: { severity: critical }
        annotations: { summary: "Kafka dropped records of {{ $labels.input }} before they were read." }

      - alert: CrosscurrentInputFailing
        expr: crosscurrent_input_failing == 1
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "The input {{ $labels.input }} is failing. The others go on." }

      - alert: CrosscurrentFallingBehind
        expr: crosscurrent_lag_records > 10000 and deriv(crosscurrent_lag_records[15m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.input }} fills faster than it is read. Give it more shards." }

      - alert: CrosscurrentManyRejects
        expr: rate(crosscurrent_rejects_total[15m]) > 0.1 * rate(crosscurrent_documents_total[15m])
        for: 15m
        labels: { severity: warning }
        annotations: { summary: "Many records of {{ $labels.source }} are set aside. The table `rejects` says why." }

      - alert: CrosscurrentRestarting
        expr: increase(crosscurrent_restarts_total[30m]) > 3
        labels: { severity: warning }
        annotations: { summary: "Actors keep dying. Look for lost nodes or a lack of memory." }
