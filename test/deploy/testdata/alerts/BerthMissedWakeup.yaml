- name: a pod was missed
  fires: true
  at: 10m
  series:
    'berth_missed_wakeups_total{job="berth", instance="a"}': '0x5 1x5'
- name: none was missed
  fires: false
  at: 10m
  series:
    'berth_missed_wakeups_total{job="berth", instance="a"}': '0x10'
- name: one was missed over an hour ago
  fires: false
  at: 70m
  series:
    'berth_missed_wakeups_total{job="berth", instance="a"}': '0 1x70'
