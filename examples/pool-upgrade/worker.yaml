# A workload that is to join the cluster.
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  replicas: 4
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec:
      containers:
        - {name: main, image: registry.example/worker, resources: {requests: {cpu: 2, memory: 4Gi}}}
