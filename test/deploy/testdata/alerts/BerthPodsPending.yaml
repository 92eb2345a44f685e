- name: a pod fits nowhere
  fires: true
  at: 35m
  series:
    'scheduler_pending_pods{job="berth", instance="a", queue="unschedulable"}': '1x35'
    'scheduler_pending_pods{job="berth", instance="b", queue="unschedulable"}': '0x35'
- name: pods wait behind scheduling gates
  fires: false
  at: 35m
  series:
    'scheduler_pending_pods{job="berth", instance="a", queue="unschedulable"}': '0x35'
    'scheduler_pending_pods{job="berth", instance="a", queue="gated"}': '3x35'
