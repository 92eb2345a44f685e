- name: two claims hold one device
  fires: true
  at: 10m
  series:
    'berth_devices_held_twice{job="berth", instance="a"}': '0x5 1x5'
- name: one of the claims is gone
  fires: false
  at: 10m
  series:
    'berth_devices_held_twice{job="berth", instance="a"}': '1x5 0x5'
