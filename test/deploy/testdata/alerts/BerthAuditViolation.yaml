- name: a pod has been in violation for long
  fires: true
  at: 30m
  series:
    'berth_audit_violations{job="berth-audit", rule="card-nodes"}': '1x30'
    'berth_audit_violations_total{job="berth-audit", rule="card-nodes"}': '1x30'
- name: a violation came and went between two scrapes
  fires: true
  at: 30m
  series:
    'berth_audit_violations{job="berth-audit", rule="card-nodes"}': '0x30'
    'berth_audit_violations_total{job="berth-audit", rule="card-nodes"}': '0x25 1x5'
- name: the log held old violations when the audit started
  fires: false
  at: 5m
  series:
    'berth_audit_violations{job="berth-audit", rule="card-nodes"}': '0x5'
    'berth_audit_violations_total{job="berth-audit", rule="card-nodes"}': '7x5'
