- name: an old file is damaged
  fires: true
  at: 5m
  series:
    berth_log_damaged{job="berth"}: "0 0 1x10"
- name: retention has removed it
  fires: false
  at: 10m
  series:
    berth_log_damaged{job="berth"}: "1x5 0x10"
