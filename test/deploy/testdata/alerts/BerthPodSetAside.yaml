- name: a pod is set aside
  fires: true
  at: 2m
  series:
    'berth_pod_set_aside{job="berth", instance="a", namespace="tenant", pod="odd"}': '1x2'
- name: the pod was deleted
  fires: false
  at: 3m
  series:
    'berth_pod_set_aside{job="berth", instance="a", namespace="tenant", pod="odd"}': '1 1 stale'
