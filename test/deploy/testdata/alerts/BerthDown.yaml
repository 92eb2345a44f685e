- name: no replica answers
  fires: true
  at: 5m
  series:
    'up{job="berth", instance="a"}': '1 0x9'
    'up{job="berth", instance="b"}': '1 0x9'
- name: no replica was ever discovered
  fires: true
  at: 5m
  series:
    'up{job="other"}': '1x10'
- name: one of two replicas answers
  fires: false
  at: 5m
  series:
    'up{job="berth", instance="a"}': '0x10'
    'up{job="berth", instance="b"}': '1x10'
- name: a restart
  fires: false
  at: 5m
  series:
    'up{job="berth", instance="a"}': '1x3 0 0 1x5'
