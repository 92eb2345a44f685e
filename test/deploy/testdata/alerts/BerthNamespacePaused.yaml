- name: a namespace stays paused
  fires: true
  at: 5m
  series:
    'berth_namespace_paused{job="berth", instance="a", target_namespace="shop", webhook="guard.example.com"}': '1x5'
- name: a pause was lifted within a minute
  fires: false
  at: 5m
  series:
    'berth_namespace_paused{job="berth", instance="a", target_namespace="shop", webhook="guard.example.com"}': '1 stale'
