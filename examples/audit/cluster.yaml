# A cluster in which two of the rules in rules.yaml are violated:
#
#   berth simulate -f examples/audit/cluster.yaml --data-dir sim
#   berth audit --from sim --rules examples/audit/rules.yaml
#
# The pod blog/thumbnails tolerates every taint, and the only node with room for it is the one for card workloads.
apiVersion: v1
kind: Namespace
metadata: {name: payments, labels: {pci: "true"}}
---
apiVersion: v1
kind: Namespace
metadata: {name: blog}
---
apiVersion: v1
kind: Node
metadata: {name: cards-1, labels: {pci: "true", topology.kubernetes.io/region: eu-west-1}}
spec: {taints: [{key: pci, effect: NoSchedule}]}
status: {allocatable: {cpu: 16, memory: 64Gi, pods: 110}}
---
apiVersion: v1
kind: Node
metadata: {name: general-1, labels: {topology.kubernetes.io/region: eu-west-1}}
status: {allocatable: {cpu: 2, memory: 8Gi, pods: 110}}
---
apiVersion: v1
kind: Pod
metadata: {name: checkout, namespace: payments}
spec:
  nodeSelector: {pci: "true"}
  tolerations: [{key: pci, operator: Exists}]
  containers: [{name: app, image: checkout, resources: {requests: {cpu: 1, memory: 1Gi}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: blog}
spec:
  containers: [{name: app, image: web, resources: {requests: {cpu: 1, memory: 1Gi}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: thumbnails, namespace: blog}
spec:
  tolerations: [{operator: Exists}]
  containers: [{name: app, image: thumbnails, resources: {requests: {cpu: 2, memory: 2Gi}}}]
