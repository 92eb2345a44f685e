- name: a webhook keeps refusing one pod
  fires: true
  at: 15m
  series:
    'berth_admission_refusals_total{job="berth", instance="a", webhook="guard.example.com"}': '1+6x15'
- name: a webhook was down for a minute
  fires: false
  at: 15m
  series:
    'berth_admission_refusals_total{job="berth", instance="a", webhook="guard.example.com"}': '1 40x14'
