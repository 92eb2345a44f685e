- name: a pod is refused at each retry
  fires: true
  at: 30m
  series:
    'berth_pod_limit_refusals_total{job="berth", instance="a", limit="tolerations"}': '0x9 1x4 2x4 3x4 4x4 5'
- name: no pod is past a limit
  fires: false
  at: 30m
  series:
    'berth_pod_limit_refusals_total{job="berth", instance="a", limit="tolerations"}': '0x30'
- name: the pod was deleted long ago
  fires: false
  at: 30m
  series:
    'berth_pod_limit_refusals_total{job="berth", instance="a", limit="tolerations"}': '0 1x30'
