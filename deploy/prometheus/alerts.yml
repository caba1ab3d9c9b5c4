# These tell whoever runs edgelife that it needs attention. Operators get their alarms from the
# board and the webhooks; only those that nobody answers are repeated here.
groups:
  - name: edgelife-services
    rules:
      - alert: EdgelifeUnreachable
        expr: up{job="edgelife"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer; see whether it runs, and read its log."

      # A stopped container leaves service discovery, and takes its `up` with it.
      - alert: EdgelifeServiceGone
        expr: |
          group by (service) (last_over_time(edgelife_ready[1d]))
          unless group by (service) (edgelife_ready)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No replica of {{ $labels.service }} is running."

      - alert: EdgelifeServiceWaiting
        expr: max by (service, instance) (avg_over_time(edgelife_ready[2m])) < 0.5
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service }} lacks the broker, database or disk; its log says which."

      - alert: EdgelifeRestarting
        expr: changes(process_start_time_seconds{job="edgelife"}[15m]) >= 3
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting; its last line of log says why."

      - alert: EdgelifeFallingBehind
        expr: |
          histogram_quantile(0.5, sum by (service, le) (rate(edgelife_latency_seconds_bucket[2m])))
          > 15
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} is over 15 s behind; add a replica, or check the clocks."

  - name: edgelife-data
    rules:
      - alert: EdgelifeSpoolFilling
        expr: edgelife_spool_bytes / (edgelife_spool_limit_bytes > 0) > 0.5
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The spool of {{ $labels.instance }} is half full; once full, signals are lost."

      - alert: EdgelifeGaps
        expr: sum by (service) (increase(edgelife_gaps_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} found a gap; the gap events name the machine and cause."

      - alert: EdgelifeDeadLetters
        expr: sum by (service) (increase(edgelife_dead_letters_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} set records aside; see `edgelife dead-letters`."

      # A bundle that fails is tried again every 30 s.
      - alert: EdgelifeModelRefused
        expr: sum by (model) (increase(edgelife_model_reloads_total{result="failed"}[2m])) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The active version of {{ $labels.model }} will not load; roll it back."

      - alert: EdgelifeWebhookStuck
        expr: max by (webhook) (edgelife_webhook_oldest_seconds) > 300
        labels: {severity: warning}
        annotations:
          summary: "Events have waited over 5 minutes for the webhook {{ $labels.webhook }}."

  - name: edgelife-shop
    rules:
      - alert: EdgelifeFiguresStale
        expr: max by (machine) (edgelife_machine_status_age_seconds) > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The board's figures for {{ $labels.machine }} are over a minute old."

      - alert: EdgelifeMachineUnwatched
        expr: |
          group by (machine, kind) (
            edgelife_alarms{
              kind=~"sensor_fault|machine_silent|second_daq", state=~"unacknowledged|acknowledged"
            }
          )
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.machine }} has had the alarm {{ $labels.kind }} for 10 minutes."

      - alert: EdgelifeAlarmUnanswered
        expr: |
          group by (machine, tool, kind) (
            edgelife_alarms{kind=~"change_now|breakage", state="unacknowledged"}
          )
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Nobody has answered {{ $labels.kind }} on {{ $labels.machine }} {{ $labels.tool }}."
