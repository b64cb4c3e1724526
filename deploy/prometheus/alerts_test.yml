# promtool test rules alerts_test.yml
# Each line is healthy for ten minutes, and then has the fault.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="weftscan"}', values: 1x10 0x10}
    alert_rule_test:
      - {alertname: WeftscanDown, eval_time: 10m}
      - alertname: WeftscanDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: "critical", job: "weftscan"}
            exp_annotations: {summary: "weftscan does not answer."}
  - interval: 1m
    input_series:
      - {series: 'weftscan_state{state="standing"}', values: 1x10 0x10}
      - {series: 'weftscan_state{state="not inspecting"}', values: 0x10 1x10}
    alert_rule_test:
      - {alertname: WeftscanNotInspecting, eval_time: 10m}
      - alertname: WeftscanNotInspecting
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: "critical"}
            exp_annotations: {summary: "Cloth is not being inspected. `weftscan status` says why."}
  - interval: 1m
    input_series:
      - {series: 'weftscan_storage_up', values: 1x10 0x10}
    alert_rule_test:
      - {alertname: WeftscanStorageFailing, eval_time: 10m}
      - alertname: WeftscanStorageFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: "critical"}
            exp_annotations: {summary: "Results cannot be stored."}
  - interval: 1m
    input_series:
      - {series: 'weftscan_camera_connected{camera="1"}', values: 1x21}
      - {series: 'weftscan_camera_connected{camera="2"}', values: 1x10 0x10}
    alert_rule_test:
      - {alertname: WeftscanCameraDisconnected, eval_time: 10m}
      - alertname: WeftscanCameraDisconnected
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: "critical", camera: "2"}
            exp_annotations: {summary: "Camera 2 is disconnected."}
  - interval: 1m
    input_series:
      - {series: 'weftscan_uninspected_meters_total{cause="overload"}', values: 0+0.01x10 1+1x10}
    alert_rule_test:
      - {alertname: WeftscanClothUninspected, eval_time: 10m}
      - alertname: WeftscanClothUninspected
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: "warning", cause: "overload"}
            exp_annotations: {summary: "Cloth went uninspected: overload."}
  - interval: 1m
    input_series:
      - {series: 'weftscan_frame_budget_ratio', values: 0.3x10 0.9x10}
    alert_rule_test:
      - {alertname: WeftscanNearOverload, eval_time: 10m}
      - alertname: WeftscanNearOverload
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: "warning"}
            exp_annotations: {summary: "The workers have less than a fifth of their time to spare."}
  - interval: 1m
    input_series:
      - {series: 'weftscan_latency_seconds_bucket{le="0.1"}', values: 0+100x10 1000x15}
      - {series: 'weftscan_latency_seconds_bucket{le="0.25"}', values: 0+100x26}
      - {series: 'weftscan_latency_seconds_bucket{le="+Inf"}', values: 0+100x26}
      - {series: 'weftscan_speed_meters_per_second', values: 1.33x26}
    alert_rule_test:
      - {alertname: WeftscanLatencyHigh, eval_time: 10m}
      - alertname: WeftscanLatencyHigh
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: "warning"}
            exp_annotations: {summary: "Findings take over 150 ms."}
  - interval: 1m
    input_series:
      - {series: 'weftscan_process_restarts_total{role="worker"}', values: 0x5 1x4 2+1x10}
    alert_rule_test:
      - {alertname: WeftscanProcessRestarting, eval_time: 10m}
      - alertname: WeftscanProcessRestarting
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: "warning", role: "worker"}
            exp_annotations: {summary: "The worker process keeps dying."}
  - interval: 1m
    input_series:
      - {series: 'weftscan_disk_free_bytes', values: 9000000000x10 1000000000x10}
    alert_rule_test:
      - {alertname: WeftscanDiskLow, eval_time: 10m}
      - alertname: WeftscanDiskLow
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: "warning"}
            exp_annotations: {summary: "Less than 5 GB is free for the data."}
  - interval: 1m
    input_series:
      - {series: 'weftscan_warnings', values: 0x10 1x10}
    alert_rule_test:
      - {alertname: WeftscanWarning, eval_time: 10m}
      - alertname: WeftscanWarning
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: "warning"}
            exp_annotations: {summary: "The line needs attention. `weftscan status` lists the warnings."}
