groups:
  - name: weftscan
    rules:
      - alert: WeftscanDown
        expr: up{job="weftscan"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "weftscan does not answer."}
      - alert: WeftscanNotInspecting
        expr: sum without (state) (weftscan_state{state=~"not inspecting|starting"}) == 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Cloth is not being inspected. `weftscan status` says why."}
      - alert: WeftscanStorageFailing
        expr: weftscan_storage_up == 0
        for: 30s
        labels: {severity: critical}
        annotations: {summary: "Results cannot be stored."}
      - alert: WeftscanCameraDisconnected
        expr: weftscan_camera_connected == 0
        for: 30s
        labels: {severity: critical}
        annotations: {summary: "Camera {{ $labels.camera }} is disconnected."}
      - alert: WeftscanClothUninspected
        expr: increase(weftscan_uninspected_meters_total[5m]) > 0.4
        labels: {severity: warning}
        annotations: {summary: "Cloth went uninspected: {{ $labels.cause }}."}
      - alert: WeftscanNearOverload
        expr: avg_over_time(weftscan_frame_budget_ratio[2m]) > 0.8
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "The workers have less than a fifth of their time to spare."}
      - alert: WeftscanLatencyHigh
        # Slow cloth takes long to fill a tile, so the limit holds only above 60 m/min.
        expr: >
          histogram_quantile(0.99, rate(weftscan_latency_seconds_bucket[5m])) > 0.15
          and min_over_time(weftscan_speed_meters_per_second[5m]) > 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Findings take over 150 ms."}
      - alert: WeftscanProcessRestarting
        expr: increase(weftscan_process_restarts_total[15m]) > 2
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.role }} process keeps dying."}
      - alert: WeftscanDiskLow
        expr: weftscan_disk_free_bytes < 5e9
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Less than 5 GB is free for the data."}
      - alert: WeftscanWarning
        expr: weftscan_warnings > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The line needs attention. `weftscan status` lists the warnings."}
