# The first six objects shape the rest.
{apiVersion: v1, kind: Namespace, metadata: {name: limited}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: defaults, namespace: limited}
spec:
  limits:
    - {type: Container, default: {cpu: "2"}, defaultRequest: {cpu: 250m}, max: {memory: 4Gi}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: standard
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: kubernetes.io/no-provisioner
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sandbox}
handler: sandbox
overhead: {podFixed: {cpu: 250m}}
scheduling:
  nodeSelector: {sandbox: "true"}
  tolerations: [{key: sandbox, operator: Exists}]
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: polite}, value: 50, preemptionPolicy: Never}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: usual}, value: 10, globalDefault: true}
---
apiVersion: v1
kind: Pod
metadata: {name: limits}
spec:
  hostNetwork: true
  initContainers:
    - {name: sidecar, image: proxy, restartPolicy: Always, resources: {limits: {cpu: 100m}}, ports: [{containerPort: 53, protocol: UDP}]}
  containers:
    - name: main
      image: web
      ports: [{containerPort: 80}]
      resources: {requests: {cpu: "0.5"}, limits: {cpu: "1", memory: 1Gi, nvidia.com/gpu: "1"}}
  volumes:
    - {name: old, rbd: {monitors: [ceph], image: disk}}
---
apiVersion: v1
kind: Pod
metadata: {name: pod-level}
spec:
  priorityClassName: polite
  runtimeClassName: sandbox
  resources: {limits: {cpu: "4", memory: 2Gi}}
  containers: [{name: main, image: web, resources: {requests: {cpu: "1"}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: guaranteed}
spec:
  priorityClassName: system-node-critical
  tolerations: [{operator: Exists}]
  containers: [{name: main, image: web, resources: {limits: {cpu: "1", memory: 1Gi}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: label-keys, labels: {app: web, revision: r1, tenant: t}}
spec:
  containers: [{name: main, image: web}]
  topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}, matchLabelKeys: [revision, absent]}
  affinity:
    podAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 1, podAffinityTerm: {topologyKey: zone, labelSelector: {}, matchLabelKeys: [revision]}}
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - {topologyKey: zone, labelSelector: {}, mismatchLabelKeys: [tenant]}
---
apiVersion: v1
kind: Pod
metadata: {name: ranged, namespace: limited}
spec:
  containers:
    - {name: bare, image: web}
    - {name: capped, image: web, resources: {limits: {cpu: "1"}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: small}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], csi: {driver: disk.example.com, volumeHandle: h}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 5Gi}}}
---
{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disk.example.com}, spec: {}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: gpus}
spec:
  devices:
    requests:
      - {name: one, exactly: {deviceClassName: gpu}}
      - {name: any, firstAvailable: [{name: all, deviceClassName: gpu, allocationMode: All}, {name: small, deviceClassName: gpu}]}
