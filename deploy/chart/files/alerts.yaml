groups:
  - name: berth
    rules:
      - alert: BerthHasNoLeader
        expr: max by (lease) (berth_leader{lease!="karmada-descheduler"}) == 0 or absent(berth_leader)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No Berth scheduler holds the lease. Unless Karmada's does, nothing is being placed.
      - alert: BerthCacheIsStale
        expr: berth_cache_age_seconds > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has not heard of {{ $labels.kind }} objects for {{ $value | humanizeDuration }}."
      - alert: BerthEstimatorIsDown
        expr: max by (cluster) (berth_estimator_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Room in {{ $labels.cluster }} is being judged by its status summary alone.
      - alert: BerthBindingsAreWaiting
        expr: sum by (reason) (berth_pending_bindings) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} bindings are {{ $labels.reason }}. `berth explain` says why."
      - alert: BerthReplicasAreNotRunning
        expr: max by (cluster) (berth_unready_replicas) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} replicas placed in {{ $labels.cluster }} are not Ready. `berth status` says why."
      - alert: BerthQueueIsNotDraining
        expr: min_over_time(berth_queue_depth{state=~"ready|backoff"}[10m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.state }} queue has not been empty for 15 minutes.
      - alert: BerthCannotReadObjects
        expr: berth_unreadable_objects_total > 0 unless berth_unreadable_objects_total == berth_unreadable_objects_total offset 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} skipped a malformed {{ $labels.kind }}. Its log names the object and the field."
