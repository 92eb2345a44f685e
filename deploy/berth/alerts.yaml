# A Prometheus rule file, which expects Berth to be scraped as job="berth".
# docs/operations.md says what to do about each alert, and test/deploy/testdata/alerts shows when it fires.
groups:
  - name: berth
    rules:
      - alert: BerthDown
        expr: absent(up{job="berth"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: No replica of Berth can be scraped.}
      - alert: BerthNoLeader
        expr: max(leader_election_master_status{job="berth"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No replica is leading, so no pod is scheduled."}
      - alert: BerthLeaderNotReady
        expr: berth_ready{job="berth"} == 0 and ignoring (name) leader_election_master_status{job="berth"} == 1
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The leader cannot list the cluster or append to the log, so pods may not be scheduled."}
      - alert: BerthStandbyNotReady
        expr: berth_ready{job="berth"} == 0 and ignoring (name) leader_election_master_status{job="berth"} == 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: A replica could not take over.}
      - alert: BerthStorageFailing
        expr: increase(berth_storage_failures_total{job="berth"}[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Snapshots, retention or the state cache keep failing."}
      - alert: BerthLogDamaged
        expr: berth_log_damaged{job="berth"} == 1
        labels: {severity: warning}
        annotations: {summary: "A part of the log's history cannot be read. Scheduling goes on."}
      - alert: BerthLogAppendSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(berth_log_append_duration_seconds_bucket{job="berth"}[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Appends to the log are slow, and every binding waits for one."}
      - alert: BerthLogFillingUp
        expr: berth_log_size_bytes{job="berth"} / (berth_log_limit_bytes{job="berth"} > 0) > 0.9
        for: 15m
        labels: {severity: warning}
        annotations: {summary: The log is near the space that it may use.}
      - alert: BerthLogNotSealed
        expr: min(berth_log_seal_age_seconds{job="berth"}) > 240
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "The sealer has reported no new seal for some minutes, so seals are late and retention removes nothing new."}
      - alert: BerthUnsealedLogGrowing
        expr: berth_log_unsealed_bytes{job="berth"} / (berth_log_limit_bytes{job="berth"} > 0) > 0.25
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "A quarter of the log's room holds frames that the sealer has not stored. Scheduling stops if they fill it."}
      # The next two read the sealer's own metrics, under whatever job they are scraped.
      - alert: BerthSealRefused
        expr: berth_seal_refused == 1
        labels: {severity: critical}
        annotations: {summary: "The log does not extend its last seal: it was rolled back, rewritten, restored or repaired."}
      - alert: BerthSealerFailing
        expr: increase(berth_seal_failures_total[2m]) > 0
        for: 3m
        labels: {severity: warning}
        annotations: {summary: The sealer cannot store seals in its archive.}
      - alert: BerthHistoryCutShort
        # The last line is for a removal that came before the first scrape, which increase does not see.
        expr: |
          berth_log_heaviest_writer_ratio{job="berth"} and ignoring (writer_namespace, kind, manager) (
            increase(berth_retention_early_removals_total{job="berth"}[1h]) > 0
            or berth_retention_early_removals_total{job="berth"} > 0 unless berth_retention_early_removals_total{job="berth"} offset 1h
          )
        labels: {severity: warning}
        annotations:
          summary: History was removed before its age, for lack of room.
          description: >-
            The heaviest writer is kind "{{ $labels.kind }}" in namespace "{{ $labels.writer_namespace }}",
            by field manager "{{ $labels.manager }}", with {{ $value | humanizePercentage }} of the newest bytes.
      - alert: BerthProjectionLagging
        expr: berth_projection_lag_events{job="berth"} > 50000
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "A replica's stored state is far behind the log, which slows a restart or takeover."}
      - alert: BerthDecisionsStuck
        expr: berth_oldest_open_decision_age_seconds{job="berth"} > 900
        for: 5m
        labels: {severity: warning}
        annotations: {summary: A logged decision has had no outcome for 15 minutes and still reserves room.}
      - alert: BerthNamespaceHeldBack
        expr: max_over_time(berth_limited_namespaces{job="berth"}[5m]) > 0
        labels: {severity: warning}
        annotations: {summary: "A namespace has written all that it may to the log, so its new pods wait, and its other changes may too."}
      - alert: BerthSchedulingErrors
        expr: sum(rate(scheduler_schedule_attempts_total{job="berth", result="error"}[5m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: Scheduling attempts keep ending in errors.}
      - alert: BerthNamespacePaused
        expr: max by (target_namespace, webhook) (berth_namespace_paused{job="berth"}) == 1
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "Writes for the pods of the namespace {{ $labels.target_namespace }} keep failing or hanging. The webhook, if known: {{ $labels.webhook }}"}
      - alert: BerthWritesRefused
        expr: sum by (webhook) (increase(berth_admission_refusals_total{job="berth"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The admission webhook {{ $labels.webhook }} keeps refusing Berth's writes, or cannot be called."}
      - alert: BerthKubernetesUnsupported
        expr: max(berth_kubernetes_unsupported{job="berth"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The API server's release is outside the range that this Berth follows, so its answers may differ from kube-scheduler's."}
      - alert: BerthPodsPending
        expr: max(scheduler_pending_pods{job="berth", queue="unschedulable"}) > 0
        for: 30m
        labels: {severity: info}
        annotations: {summary: Some pods have fitted no node for 30 minutes.}
      - alert: BerthGangBelowMinimum
        expr: max by (target_namespace, podgroup) (berth_gang_below_minimum{job="berth"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The gang {{ $labels.target_namespace }}/{{ $labels.podgroup }} is partly bound, so its pods take room and cannot do their work."}
      - alert: BerthDeviceHeldTwice
        expr: max(berth_devices_held_twice{job="berth"}) > 0
        labels: {severity: critical}
        annotations: {summary: "A device, or a part of one, is given out twice, so two schedulers allocate from one pool."}
      - alert: BerthNodeOverfilled
        expr: increase(berth_overfilling_bindings_total{job="berth"}[1h]) > 0
        labels: {severity: warning}
        annotations: {summary: "Two schedulers gave out the same room on a node, so its kubelet will fail a pod."}
      - alert: BerthMissedWakeup
        expr: increase(berth_missed_wakeups_total{job="berth"}[1h]) > 0
        labels: {severity: warning}
        annotations: {summary: "A pod that fitted was found only by the periodic retry, which is a bug in Berth."}
      - alert: BerthPodTooLarge
        expr: sum by (limit) (increase(berth_pod_limit_refusals_total{job="berth"}[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: "A pod is not scheduled, because it is past the limit {{ $labels.limit }} on a pod's size."}
      - alert: BerthPodSetAside
        expr: max by (namespace, pod) (berth_pod_set_aside{job="berth"}) == 1
        labels: {severity: warning}
        annotations: {summary: "The pod {{ $labels.namespace }}/{{ $labels.pod }} is not scheduled, because an attempt for it ran too long or panicked."}
      - alert: BerthAuditViolation
        expr: berth_audit_violations{job="berth-audit"} > 0 or increase(berth_audit_violations_total{job="berth-audit"}[15m]) > 0
        labels: {severity: critical}
        annotations: {summary: "A pod violates the placement rule {{ $labels.rule }}, or did so in the last 15 minutes."}
      - alert: BerthAuditUnknown
        expr: berth_audit_unknown{job="berth-audit"} > 0 or berth_audit_in_gap{job="berth-audit"} == 1 or up{job="berth-audit"} == 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Some placement rules are not being checked, so a violation could go unnoticed."}
