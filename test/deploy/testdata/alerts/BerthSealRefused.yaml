- name: the sealer refuses the log
  fires: true
  at: 2m
  series:
    'berth_seal_refused{job="sealer"}': '0 0 1'
- name: it seals
  fires: false
  at: 2m
  series:
    'berth_seal_refused{job="sealer"}': '0x2'
