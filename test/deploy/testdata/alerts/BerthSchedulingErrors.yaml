- name: an error every second
  fires: true
  at: 20m
  series:
    'scheduler_schedule_attempts_total{job="berth", instance="a", profile="berth", result="error"}': '0+60x20'
- name: an error a minute among many pods that do not fit
  fires: false
  at: 20m
  series:
    'scheduler_schedule_attempts_total{job="berth", instance="a", profile="berth", result="error"}': '0+1x20'
    'scheduler_schedule_attempts_total{job="berth", instance="a", profile="berth", result="unschedulable"}': '0+600x20'
