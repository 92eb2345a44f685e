- name: the standby is not ready
  fires: true
  at: 15m
  series:
    'leader_election_master_status{job="berth", instance="a", name="berth"}': '1x15'
    'berth_ready{job="berth", instance="a"}': '1x15'
    'leader_election_master_status{job="berth", instance="b", name="berth"}': '0x15'
    'berth_ready{job="berth", instance="b"}': '0x15'
- name: only the leader is not ready
  fires: false
  at: 15m
  series:
    'leader_election_master_status{job="berth", instance="a", name="berth"}': '1x15'
    'berth_ready{job="berth", instance="a"}': '0x15'
    'leader_election_master_status{job="berth", instance="b", name="berth"}': '0x15'
    'berth_ready{job="berth", instance="b"}': '1x15'
