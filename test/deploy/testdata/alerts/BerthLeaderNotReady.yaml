- name: the leader is not ready
  fires: true
  at: 10m
  series:
    'leader_election_master_status{job="berth", instance="a", name="berth"}': '1x10'
    'berth_ready{job="berth", instance="a"}': '1 0x9'
- name: only the standby is not ready
  fires: false
  at: 10m
  series:
    'leader_election_master_status{job="berth", instance="a", name="berth"}': '1x10'
    'berth_ready{job="berth", instance="a"}': '1x10'
    'leader_election_master_status{job="berth", instance="b", name="berth"}': '0x10'
    'berth_ready{job="berth", instance="b"}': '0x10'
