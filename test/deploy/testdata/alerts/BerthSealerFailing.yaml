- name: the bucket stays down
  fires: true
  at: 6m
  series:
    'berth_seal_failures_total{job="sealer"}': '0+20x6'
- name: it was down for a minute
  fires: false
  at: 5m
  series:
    'berth_seal_failures_total{job="sealer"}': '0 20x6'
