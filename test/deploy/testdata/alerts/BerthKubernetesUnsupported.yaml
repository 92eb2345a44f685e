- name: the cluster was upgraded past the newest release
  fires: true
  at: 25m
  series:
    'berth_kubernetes_unsupported{job="berth", instance="a"}': '0x5 1x20'
- name: Berth was upgraded soon after the cluster
  fires: false
  at: 25m
  series:
    'berth_kubernetes_unsupported{job="berth", instance="a"}': '1x10 0x15'
