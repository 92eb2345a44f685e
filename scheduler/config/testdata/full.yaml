apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
podInitialBackoffSeconds: 2
podMaxBackoffSeconds: 30
clientConnection:
  qps: 200
leaderElection:
  leaderElect: false
profiles:
- schedulerName: default-scheduler
- schedulerName: packed
  plugins:
    multiPoint:
      disabled:
      - name: ImageLocality
    score:
      enabled:
      - name: NodeResourcesFit
        weight: 5
  pluginConfig:
  - name: NodeResourcesFit
    args:
      apiVersion: kubescheduler.config.k8s.io/v1
      kind: NodeResourcesFitArgs
      ignoredResources: [example.com/replaced]
      scoringStrategy:
        type: RequestedToCapacityRatio
        resources:
        - name: cpu
        - name: example.com/gpu
          weight: 3
        requestedToCapacityRatio:
          shape:
          - {utilization: 0, score: 0}
          - {utilization: 100, score: 10}
  - name: PodTopologySpread
    args:
      defaultingType: List
      defaultConstraints:
      - {maxSkew: 1, topologyKey: example.com/rack, whenUnsatisfiable: ScheduleAnyway}
  - name: NodeAffinity
    args:
      addedAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchExpressions:
            - {key: pool, operator: In, values: ["batch", "007", "no"]}
extenders:
- urlPrefix: http://localhost:8001/optional
  prioritizeVerb: score
  weight: 2
  ignorable: true
- urlPrefix: http://localhost:8002/licences
  filterVerb: filter
  httpTimeout: 30s
  managedResources:
  - name: example.com/licence
    ignoredByScheduler: true
