# A small shop on four nodes. checkout prefers an on-demand node and still lands on a spot node,
# the web pods spread over two zones, and report fits nowhere.
#
#   berth simulate -f examples/shop.yaml
apiVersion: v1
kind: Node
metadata:
  name: ondemand
  labels: {kubernetes.io/hostname: ondemand, topology.kubernetes.io/zone: east, capacity: on-demand}
spec:
  taints: [{key: upgrade-soon, effect: PreferNoSchedule}]
status:
  capacity: {cpu: "4", memory: 16Gi, pods: "110"}
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: spot-east
  labels: {kubernetes.io/hostname: spot-east, topology.kubernetes.io/zone: east, capacity: spot}
status:
  capacity: {cpu: "4", memory: 16Gi, pods: "110"}
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: spot-west
  labels: {kubernetes.io/hostname: spot-west, topology.kubernetes.io/zone: west, capacity: spot}
status:
  capacity: {cpu: "8", memory: 32Gi, pods: "110"}
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: database
  labels: {kubernetes.io/hostname: database, topology.kubernetes.io/zone: west, role: database}
spec:
  taints: [{key: dedicated, value: database, effect: NoSchedule}]
status:
  capacity: {cpu: "16", memory: 64Gi, pods: "110"}
  allocatable: {cpu: "16", memory: 64Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
# The preference is worth 200 points, but that node's soft taint costs 300.
apiVersion: v1
kind: Pod
metadata: {name: checkout, labels: {app: checkout}}
spec:
  schedulerName: berth
  affinity:
    nodeAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 100, preference: {matchExpressions: [{key: capacity, operator: In, values: [on-demand]}]}}
  containers:
    - {name: checkout, image: registry.example/checkout:1, resources: {requests: {cpu: "1", memory: 2Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: postgres, labels: {app: postgres}}
spec:
  schedulerName: berth
  nodeSelector: {role: database}
  tolerations: [{key: dedicated, value: database, effect: NoSchedule}]
  containers:
    - {name: postgres, image: registry.example/postgres:1, resources: {requests: {cpu: "8", memory: 32Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: web-1, labels: {app: web}}
spec:
  schedulerName: berth
  topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
  containers:
    - {name: web, image: registry.example/web:1, resources: {requests: {cpu: "500m", memory: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: web-2, labels: {app: web}}
spec:
  schedulerName: berth
  topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
  containers:
    - {name: web, image: registry.example/web:1, resources: {requests: {cpu: "500m", memory: 1Gi}}}
---
# Only the database node has this much memory, and its taint keeps the pod out.
apiVersion: v1
kind: Pod
metadata: {name: report, labels: {app: report}}
spec:
  schedulerName: berth
  containers:
    - {name: report, image: registry.example/report:1, resources: {requests: {cpu: "6", memory: 48Gi}}}
