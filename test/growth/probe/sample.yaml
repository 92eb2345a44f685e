# The first element of each list is the model for those that are added to it.
pod:
  metadata:
    namespace: tenant
    labels: {app: web}
  spec:
    priority: 10
    overhead: {cpu: "2"} # so that it fits only where a victim is gone
    initContainers:
      - {name: sidecar, image: "proxy:1", restartPolicy: Always, resources: {requests: {cpu: 1m}}}
      - {name: init, image: "app:1", resources: {requests: {cpu: 1m}}}
    containers:
      - name: app
        image: "app:1"
        ports: [{hostPort: 1000, containerPort: 1000}]
        resources: {requests: {cpu: 1m}}
    nodeSelector: {disk: ssd}
    tolerations: [{key: old, operator: Exists}, {key: spot, operator: Exists}]
    topologySpreadConstraints:
      - {topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, nodeTaintsPolicy: Honor, labelSelector: &web {
          matchExpressions: [{key: app, operator: In, values: [web]}]}, matchLabelKeys: [app]}
      - {topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, labelSelector: *web}
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - &ssd
              matchExpressions: [{key: disk, operator: In, values: [ssd]}]
              matchFields: [{key: metadata.name, operator: NotIn, values: [gone]}]
        preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: *ssd}]
      podAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: disk, labelSelector: *web, namespaces: [tenant]}
        preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 1, podAffinityTerm: &near {topologyKey: zone, labelSelector: *web, namespaceSelector: {matchLabels: {team: red}}}}
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: kubernetes.io/hostname, labelSelector: *web, namespaceSelector: {}}
        preferredDuringSchedulingIgnoredDuringExecution: [{weight: 2, podAffinityTerm: *near}]
    volumes:
      - {name: data, persistentVolumeClaim: {claimName: data}, rbd: {image: shared, monitors: [ceph], readOnly: true}}
    resourceClaims:
      - {name: gpu, resourceClaimTemplateName: gpu}
      - {name: shared, resourceClaimName: shared}
  status:
    containerStatuses: [{name: app, resources: {requests: {cpu: 2m}}}]
    initContainerStatuses: [{name: sidecar, resources: {requests: {cpu: 2m}}}]
    resourceClaimStatuses: [{name: gpu}]
victim:
  metadata:
    namespace: tenant
    labels: {app: batch}
  spec:
    containers: [{name: batch, image: "batch:1", resources: {requests: {cpu: "3"}}}]
node:
  metadata:
    labels: {disk: ssd}
  spec:
    taints: [{key: spot, effect: PreferNoSchedule}]
  status:
    allocatable: {cpu: "4", memory: 1Ti, pods: "10000"}
    images: [{names: ["app:1"], sizeBytes: 500000000}]
    conditions: [{type: Ready, status: "True"}]
namespace:
  metadata:
    labels: {team: red}
service:
  metadata: {namespace: tenant}
  spec:
    selector: {app: web}
budget:
  metadata: {namespace: tenant}
  spec:
    selector:
      matchExpressions: [{key: app, operator: In, values: [batch]}]
class:
  provisioner: disk.example.com
  volumeBindingMode: WaitForFirstConsumer
csiNode:
  spec:
    drivers: [{name: disk.example.com, allocatable: {count: 300}}]
volume:
  spec:
    storageClassName: disk
    accessModes: [ReadWriteMany]
    capacity: {storage: 1Gi}
    csi: {driver: disk.example.com, volumeHandle: one}
    nodeAffinity:
      required:
        nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: In, values: [ssd]}]}]
  status: {phase: Available}
volumeClaim:
  metadata: {namespace: tenant}
  spec:
    storageClassName: disk
    accessModes: [ReadWriteMany]
    resources: {requests: {storage: 1Gi}}
deviceClaim:
  metadata: {namespace: tenant}
  spec:
    devices:
      requests: [{name: gpu, exactly: {deviceClassName: gpu, allocationMode: ExactCount, count: 1}}]
  status:
    allocation:
      devices:
        results: [{request: gpu, driver: gpu.example.com, pool: all, device: first}]
      nodeSelector:
        nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: In, values: [ssd]}]}]
