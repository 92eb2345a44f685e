# The nodes that can be bought, with their prices for an hour. A shape with no zone is offered in each of the cluster's.
apiVersion: v1
kind: Node
metadata:
  name: small
  labels: {pool: new}
  annotations: {berth/price: "0.20"}
status:
  allocatable: {cpu: 4, memory: 16Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: large
  labels: {pool: new}
  annotations: {berth/price: "0.36"}
status:
  allocatable: {cpu: 8, memory: 32Gi, pods: 110}
