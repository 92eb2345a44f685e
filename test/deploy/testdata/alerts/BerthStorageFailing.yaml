- name: a failure every minute
  fires: true
  at: 20m
  series:
    'berth_storage_failures_total{job="berth", instance="a"}': '0+1x20'
- name: one failure
  fires: false
  at: 20m
  series:
    'berth_storage_failures_total{job="berth", instance="a"}': '0 1x19'
