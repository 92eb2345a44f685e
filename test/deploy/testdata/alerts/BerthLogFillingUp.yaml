- name: the log is at 95% of its limit
  fires: true
  at: 20m
  series:
    'berth_log_size_bytes{job="berth", instance="a"}': '950x20'
    'berth_log_limit_bytes{job="berth", instance="a"}': '1000x20'
- name: retention keeps it at half
  fires: false
  at: 20m
  series:
    'berth_log_size_bytes{job="berth", instance="a"}': '500x20'
    'berth_log_limit_bytes{job="berth", instance="a"}': '1000x20'
- name: the limit is not known
  fires: false
  at: 20m
  series:
    'berth_log_size_bytes{job="berth", instance="a"}': '950x20'
    'berth_log_limit_bytes{job="berth", instance="a"}': '0x20'
