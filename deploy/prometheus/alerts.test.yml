# For `promtool test rules`. Each case holds series that must fire beside some that must not.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a target that stays down, but not a restart
    interval: 1m
    input_series:
      - {series: 'up{job="edgelife",instance="a"}', values: 1 0x5}
      - {series: 'up{job="edgelife",instance="b"}', values: 1 1 1 0 0 1}
    alert_rule_test:
      - eval_time: 4m
        alertname: EdgelifeUnreachable
        exp_alerts:
          - exp_labels: {severity: warning, job: edgelife, instance: a}
            exp_annotations: {summary: "a does not answer; see whether it runs, and read its log."}

  - name: a service's last replica goes, but not one of two
    interval: 1m
    input_series:
      - {series: 'edgelife_ready{service="rul",instance="a"}', values: 1 1 stale}
      - {series: 'edgelife_ready{service="features",instance="b"}', values: 1 1 stale}
      - {series: 'edgelife_ready{service="features",instance="c"}', values: 1x5}
    alert_rule_test:
      - eval_time: 5m
        alertname: EdgelifeServiceGone
        exp_alerts:
          - exp_labels: {severity: critical, service: rul}
            exp_annotations: {summary: No replica of rul is running.}

  - name: a service that is ready only for moments, but not a short outage
    interval: 15s
    input_series:
      - {series: 'edgelife_ready{service="history",instance="a"}', values: 0x7 1 0x7 1 0x7}
      - {series: 'edgelife_ready{service="rul",instance="b"}', values: 1x16 0 0 1x6}
    alert_rule_test:
      - eval_time: 5m
        alertname: EdgelifeServiceWaiting
        exp_alerts:
          - exp_labels: {severity: critical, service: history, instance: a}
            exp_annotations:
              summary: history lacks the broker, database or disk; its log says which.

  - name: a crash loop, but not an upgrade
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="edgelife",instance="a"}', values: 0+60x5}
      - {series: 'process_start_time_seconds{job="edgelife",instance="b"}', values: 0 0 99x3}
    alert_rule_test:
      - eval_time: 5m
        alertname: EdgelifeRestarting
        exp_alerts:
          - exp_labels: {severity: critical, job: edgelife, instance: a}
            exp_annotations: {summary: a keeps restarting; its last line of log says why.}

  - name: most batches are late, but not a few
    interval: 30s
    input_series:
      - {series: 'edgelife_latency_seconds_bucket{service="rul",le="15"}', values: 0+1x20}
      - {series: 'edgelife_latency_seconds_bucket{service="rul",le="60"}', values: 0+10x20}
      - {series: 'edgelife_latency_seconds_bucket{service="rul",le="+Inf"}', values: 0+10x20}
      - {series: 'edgelife_latency_seconds_bucket{service="history",le="15"}', values: 0+9x20}
      - {series: 'edgelife_latency_seconds_bucket{service="history",le="60"}', values: 0+10x20}
      - {series: 'edgelife_latency_seconds_bucket{service="history",le="+Inf"}', values: 0+10x20}
    alert_rule_test:
      - eval_time: 8m
        alertname: EdgelifeFallingBehind
        exp_alerts:
          - exp_labels: {severity: warning, service: rul}
            exp_annotations:
              summary: rul is over 15 s behind; add a replica, or check the clocks.

  - name: a spool past half, but not a service that acquires nothing
    interval: 1m
    input_series:
      - {series: 'edgelife_spool_bytes{instance="a"}', values: 60x3}
      - {series: 'edgelife_spool_limit_bytes{instance="a"}', values: 100x3}
      - {series: 'edgelife_spool_bytes{instance="b"}', values: 40x3}
      - {series: 'edgelife_spool_limit_bytes{instance="b"}', values: 100x3}
      - {series: 'edgelife_spool_bytes{instance="c"}', values: 5x3}
      - {series: 'edgelife_spool_limit_bytes{instance="c"}', values: 0x3}
    alert_rule_test:
      - eval_time: 2m
        alertname: EdgelifeSpoolFilling
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "The spool of a is half full; once full, signals are lost."}

  - name: a first gap or dead letter, until it is old
    interval: 1m
    input_series:
      - {series: 'edgelife_gaps_total{service="features"}', values: 0 0 1x20}
      - {series: 'edgelife_gaps_total{service="daq"}', values: 7x22}
      - {series: 'edgelife_dead_letters_total{service="rul"}', values: 0 0 1x20}
    alert_rule_test:
      - eval_time: 3m
        alertname: EdgelifeGaps
        exp_alerts:
          - exp_labels: {severity: warning, service: features}
            exp_annotations:
              summary: features found a gap; the gap events name the machine and cause.
      - eval_time: 3m
        alertname: EdgelifeDeadLetters
        exp_alerts:
          - exp_labels: {severity: warning, service: rul}
            exp_annotations: {summary: "rul set records aside; see `edgelife dead-letters`."}
      - {eval_time: 15m, alertname: EdgelifeGaps}
      - {eval_time: 15m, alertname: EdgelifeDeadLetters}

  - name: a bundle that keeps failing, but not one that loads
    interval: 30s
    input_series:
      - {series: 'edgelife_model_reloads_total{model="lathe",result="failed"}', values: 0+1x10}
      - {series: 'edgelife_model_reloads_total{model="mill",result="loaded"}', values: 0+1x10}
    alert_rule_test:
      - eval_time: 4m
        alertname: EdgelifeModelRefused
        exp_alerts:
          - exp_labels: {severity: warning, model: lathe}
            exp_annotations: {summary: The active version of lathe will not load; roll it back.}

  - name: a webhook that takes nothing, and figures that grow old
    interval: 1m
    input_series:
      - {series: 'edgelife_webhook_oldest_seconds{webhook="mes"}', values: 0+60x6}
      - {series: 'edgelife_webhook_oldest_seconds{webhook="cmms"}', values: 20x6}
      - {series: 'edgelife_machine_status_age_seconds{machine="lathe"}', values: 0+60x6}
      - {series: 'edgelife_machine_status_age_seconds{machine="mill"}', values: 3x6}
    alert_rule_test:
      - eval_time: 6m
        alertname: EdgelifeWebhookStuck
        exp_alerts:
          - exp_labels: {severity: warning, webhook: mes}
            exp_annotations: {summary: Events have waited over 5 minutes for the webhook mes.}
      - eval_time: 6m
        alertname: EdgelifeFiguresStale
        exp_alerts:
          - exp_labels: {severity: critical, machine: lathe}
            exp_annotations: {summary: The board's figures for lathe are over a minute old.}

  - name: alarms that last, once for two fleet replicas, but not those answered or shelved
    interval: 1m
    input_series:
      - series: edgelife_alarms{instance="a",machine="lathe",tool="T1",kind="breakage",state="unacknowledged"}
        values: 1x12
      - series: edgelife_alarms{instance="b",machine="lathe",tool="T1",kind="breakage",state="unacknowledged"}
        values: 1x12
      - series: edgelife_alarms{machine="lathe",tool="T2",kind="change_now",state="acknowledged"}
        values: 1x12
      - series: edgelife_alarms{machine="lathe",kind="sensor_fault",state="acknowledged"}
        values: 1x12
      - series: edgelife_alarms{machine="mill",kind="machine_silent",state="shelved"}
        values: 1x12
    alert_rule_test:
      - {eval_time: 4m, alertname: EdgelifeAlarmUnanswered}
      - eval_time: 6m
        alertname: EdgelifeAlarmUnanswered
        exp_alerts:
          - exp_labels: {severity: critical, machine: lathe, tool: T1, kind: breakage}
            exp_annotations: {summary: Nobody has answered breakage on lathe T1.}
      - eval_time: 11m
        alertname: EdgelifeMachineUnwatched
        exp_alerts:
          - exp_labels: {severity: warning, machine: lathe, kind: sensor_fault}
            exp_annotations: {summary: lathe has had the alarm sensor_fault for 10 minutes.}
