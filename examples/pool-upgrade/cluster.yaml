# A pool of four old nodes in two zones, and what runs on it. docs/planning.md upgrades it.
apiVersion: v1
kind: Node
metadata:
  name: old-1
  labels: {kubernetes.io/hostname: old-1, topology.kubernetes.io/zone: a, pool: old}
status:
  allocatable: {cpu: 4, memory: 16Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: old-2
  labels: {kubernetes.io/hostname: old-2, topology.kubernetes.io/zone: b, pool: old}
status:
  allocatable: {cpu: 4, memory: 16Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: old-3
  labels: {kubernetes.io/hostname: old-3, topology.kubernetes.io/zone: a, pool: old}
status:
  allocatable: {cpu: 4, memory: 16Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: old-4
  labels: {kubernetes.io/hostname: old-4, topology.kubernetes.io/zone: b, pool: old}
status:
  allocatable: {cpu: 4, memory: 16Gi, pods: 110}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  replicas: 2
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: api}}}
      containers:
        - {name: main, image: registry.example/api, resources: {requests: {cpu: 3, memory: 6Gi}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: api}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: api}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 4
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: main, image: registry.example/web, resources: {requests: {cpu: 1, memory: 2Gi}}}
