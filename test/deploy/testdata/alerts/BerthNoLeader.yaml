- name: both replicas stand by
  fires: true
  at: 5m
  series:
    'leader_election_master_status{job="berth", instance="a", name="berth"}': '1 0x9'
    'leader_election_master_status{job="berth", instance="b", name="berth"}': '0x10'
- name: a takeover
  fires: false
  at: 5m
  series:
    'leader_election_master_status{job="berth", instance="a", name="berth"}': '1x3 0x6'
    'leader_election_master_status{job="berth", instance="b", name="berth"}': '0x4 1x5'
