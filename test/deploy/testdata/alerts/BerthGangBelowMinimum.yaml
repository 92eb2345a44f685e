- name: a gang stays partly bound
  fires: true
  at: 6m
  series:
    'berth_gang_below_minimum{job="berth", instance="a", target_namespace="ml", podgroup="train", api_group="scheduling.k8s.io"}': '2 2 1x4'
- name: a lost member was replaced within two minutes
  fires: false
  at: 6m
  series:
    'berth_gang_below_minimum{job="berth", instance="a", target_namespace="ml", podgroup="train", api_group="scheduling.k8s.io"}': '1 1 stale'
    'berth_gang_below_minimum{job="berth", instance="a"}': '_ _ 0x4'
