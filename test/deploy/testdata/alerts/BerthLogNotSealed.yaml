- name: the sealer has been silent for ten minutes
  fires: true
  at: 10m
  series:
    'berth_log_seal_age_seconds{job="berth", instance="a"}': '0+60x10'
- name: it seals every minute, and an idle scheduler looks once a minute
  fires: false
  at: 10m
  series:
    'berth_log_seal_age_seconds{job="berth", instance="a"}': '130x10'
- name: there is no sealer
  fires: false
  at: 10m
  series:
    'berth_log_seal_age_seconds{job="berth", instance="a"}': '0x10'
