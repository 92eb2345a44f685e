- name: a node lacks the label that a rule reads
  fires: true
  at: 15m
  series:
    'berth_audit_unknown{job="berth-audit", rule="stays-in-europe"}': '3x15'
- name: the scheduler has stopped
  fires: true
  at: 15m
  series:
    'berth_audit_in_gap{job="berth-audit"}': '1x15'
- name: the audit is down
  fires: true
  at: 15m
  series:
    'up{job="berth-audit"}': '0x15'
- name: the scheduler restarts
  fires: false
  at: 15m
  series:
    'up{job="berth-audit"}': '1x15'
    'berth_audit_in_gap{job="berth-audit"}': '0x12 1x2'
