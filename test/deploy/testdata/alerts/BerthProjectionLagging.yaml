- name: the lag grows
  fires: true
  at: 20m
  series:
    'berth_projection_lag_events{job="berth", instance="a"}': '0+10000x20'
- name: a burst is worked off
  fires: false
  at: 20m
  series:
    'berth_projection_lag_events{job="berth", instance="a"}': '0x14 90000x3 0x2'
