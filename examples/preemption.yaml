# Three full nodes and an urgent pod. It evicts batch from n2: on n1 it would break a disruption budget,
# and on n3 nothing has a lower priority.
#
#   berth simulate -f examples/preemption.yaml
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: low}
value: 100
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 1000
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels: {kubernetes.io/hostname: n1}
status:
  capacity: {cpu: "4", memory: 16Gi, pods: "110"}
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: n2
  labels: {kubernetes.io/hostname: n2}
status:
  capacity: {cpu: "4", memory: 16Gi, pods: "110"}
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: n3
  labels: {kubernetes.io/hostname: n3}
status:
  capacity: {cpu: "4", memory: 16Gi, pods: "110"}
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: cache}
spec: {minAvailable: 1, selector: {matchLabels: {app: cache}}}
status: {disruptionsAllowed: 0}
---
apiVersion: v1
kind: Pod
metadata: {name: cache, labels: {app: cache}}
spec:
  schedulerName: berth
  nodeName: n1
  priorityClassName: low
  terminationGracePeriodSeconds: 0
  containers:
    - {name: cache, image: registry.example/cache:1, resources: {requests: {cpu: "3", memory: 4Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: batch, labels: {app: batch}}
spec:
  schedulerName: berth
  nodeName: n2
  priorityClassName: low
  terminationGracePeriodSeconds: 0
  containers:
    - {name: batch, image: registry.example/batch:1, resources: {requests: {cpu: "3", memory: 4Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: api, labels: {app: api}}
spec:
  schedulerName: berth
  nodeName: n3
  priorityClassName: high
  terminationGracePeriodSeconds: 0
  containers:
    - {name: api, image: registry.example/api:1, resources: {requests: {cpu: "3", memory: 4Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: urgent, labels: {app: urgent}}
spec:
  schedulerName: berth
  priorityClassName: high
  containers:
    - {name: urgent, image: registry.example/urgent:1, resources: {requests: {cpu: "4", memory: 4Gi}}}
