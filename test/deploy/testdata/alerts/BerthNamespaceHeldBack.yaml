- name: a namespace keeps reaching its limit
  fires: true
  at: 6m
  series:
    'berth_limited_namespaces{job="berth", instance="a"}': '0 0 0 1 0 1 0'
- name: it was held back long ago
  fires: false
  at: 20m
  series:
    'berth_limited_namespaces{job="berth", instance="a"}': '1 1 0x20'
