- name: a binding overfilled a node
  fires: true
  at: 10m
  series:
    'berth_overfilling_bindings_total{job="berth", instance="a"}': '0x5 1x5'
- name: none did
  fires: false
  at: 10m
  series:
    'berth_overfilling_bindings_total{job="berth", instance="a"}': '0x10'
- name: one did over an hour ago
  fires: false
  at: 70m
  series:
    'berth_overfilling_bindings_total{job="berth", instance="a"}': '0 1x70'
