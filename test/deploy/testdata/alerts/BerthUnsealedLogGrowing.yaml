- name: unsealed frames take three tenths of the room
  fires: true
  at: 10m
  series:
    'berth_log_unsealed_bytes{job="berth", instance="a"}': '300x10'
    'berth_log_limit_bytes{job="berth", instance="a"}': '1000x10'
- name: after a start, the scheduler hears from the sealer within two minutes
  fires: false
  at: 6m
  series:
    'berth_log_unsealed_bytes{job="berth", instance="a"}': '500 500 1x8'
    'berth_log_limit_bytes{job="berth", instance="a"}': '1000x10'
