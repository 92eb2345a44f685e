- name: history was just removed early
  fires: true
  at: 80m
  series:
    berth_retention_early_removals_total{job="berth"}: "0x70 1x19"
    berth_log_heaviest_writer_ratio{job="berth", writer_namespace="tenant", kind="Pod", manager="kubectl"}: "0.9x90"
- name: it was removed before the first scrape
  fires: true
  at: 5m
  series:
    berth_retention_early_removals_total{job="berth"}: "1x90"
    berth_log_heaviest_writer_ratio{job="berth", writer_namespace="tenant", kind="Pod", manager="kubectl"}: "0.9x90"
- name: the last early removal is over an hour ago
  fires: false
  at: 85m
  series:
    berth_retention_early_removals_total{job="berth"}: "0x10 1x79"
    berth_log_heaviest_writer_ratio{job="berth", writer_namespace="tenant", kind="Pod", manager="kubectl"}: "0.9x90"
- name: history goes only by age
  fires: false
  at: 30m
  series:
    berth_retention_early_removals_total{job="berth"}: "0x90"
    berth_log_heaviest_writer_ratio{job="berth", writer_namespace="tenant", kind="Pod", manager="kubectl"}: "0.9x90"
