groups:
  - name: soak
    rules:
      - alert: SoakFinding
        expr: soak_findings > 0
        # A leak is provisional while the run goes on: a cache that fills looks like one.
        for: 15m
        annotations:
          summary: "soak found a {{ $labels.kind }} on {{ $labels.instance }}"
      - alert: SoakSilent
        expr: soak_running == 1 and time() - soak_last_update_timestamp_seconds > 300
        annotations:
          summary: "soak on {{ $labels.instance }} was killed or is stuck"
