# A gang as Kubeflow or KubeRay makes it for the coscheduling plugin. It works on any Kubernetes release.
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata: {name: tune, namespace: ml}
spec: {minMember: 3}
---
apiVersion: batch/v1
kind: Job
metadata: {name: tune, namespace: ml}
spec:
  parallelism: 3
  completions: 3
  template:
    metadata: {labels: {scheduling.x-k8s.io/pod-group: tune}}
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers: [{name: main, image: registry.example/tune:1, resources: {limits: {nvidia.com/gpu: "4"}}}]
