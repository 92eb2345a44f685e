# The pool that takes the old one's place.
apiVersion: v1
kind: Node
metadata:
  name: new-1
  labels: {kubernetes.io/hostname: new-1, topology.kubernetes.io/zone: a, pool: new}
status:
  allocatable: {cpu: 8, memory: 32Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: new-2
  labels: {kubernetes.io/hostname: new-2, topology.kubernetes.io/zone: b, pool: new}
status:
  allocatable: {cpu: 8, memory: 32Gi, pods: 110}
