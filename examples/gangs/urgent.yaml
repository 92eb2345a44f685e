# The same gang with a higher priority, so that it may preempt.
apiVersion: batch/v1
kind: Job
metadata: {name: urgent, namespace: ml}
spec:
  parallelism: 4
  completions: 4
  scheduling:
    schedulingPolicy: {gang: {minCount: 4}}
    schedulingConstraints: {topology: [{key: example.com/rack}]}
  template:
    spec:
      schedulerName: berth
      priorityClassName: urgent
      restartPolicy: Never
      containers: [{name: main, image: registry.example/train:1, resources: {requests: {cpu: "32"}, limits: {nvidia.com/gpu: "8"}}}]
