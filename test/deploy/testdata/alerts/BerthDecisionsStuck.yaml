- name: a decision has no outcome
  fires: true
  at: 25m
  series:
    'berth_oldest_open_decision_age_seconds{job="berth", instance="a"}': '0+60x25'
- name: a pod waits ten minutes for its volume
  fires: false
  at: 25m
  series:
    'berth_oldest_open_decision_age_seconds{job="berth", instance="a"}': '0x14 0+60x10'
