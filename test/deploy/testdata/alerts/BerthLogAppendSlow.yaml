- name: one append in ten takes about a second
  fires: true
  at: 20m
  series:
    'berth_log_append_duration_seconds_bucket{job="berth", instance="a", le="0.128"}': '0+900x20'
    'berth_log_append_duration_seconds_bucket{job="berth", instance="a", le="0.512"}': '0+900x20'
    'berth_log_append_duration_seconds_bucket{job="berth", instance="a", le="2.048"}': '0+1000x20'
    'berth_log_append_duration_seconds_bucket{job="berth", instance="a", le="+Inf"}': '0+1000x20'
- name: one append in a thousand takes about a second
  fires: false
  at: 20m
  series:
    'berth_log_append_duration_seconds_bucket{job="berth", instance="a", le="0.128"}': '0+999x20'
    'berth_log_append_duration_seconds_bucket{job="berth", instance="a", le="0.512"}': '0+999x20'
    'berth_log_append_duration_seconds_bucket{job="berth", instance="a", le="2.048"}': '0+1000x20'
    'berth_log_append_duration_seconds_bucket{job="berth", instance="a", le="+Inf"}': '0+1000x20'
- name: an idle cluster
  fires: false
  at: 20m
  series:
    'berth_log_append_duration_seconds_bucket{job="berth", instance="a", le="0.128"}': '5x20'
    'berth_log_append_duration_seconds_bucket{job="berth", instance="a", le="+Inf"}': '9x20'
