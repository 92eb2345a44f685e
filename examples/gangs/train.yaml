# Four pods of 8 GPUs that must start together, in one rack.
apiVersion: batch/v1
kind: Job
metadata: {name: train, namespace: ml}
spec:
  parallelism: 4
  completions: 4
  scheduling:
    schedulingPolicy: {gang: {minCount: 4}}
    schedulingConstraints: {topology: [{key: example.com/rack}]}
  template:
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers: [{name: main, image: registry.example/train:1, resources: {requests: {cpu: "32"}, limits: {nvidia.com/gpu: "8"}}}]
