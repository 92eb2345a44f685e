# Ten nodes of 8 GPUs in three racks. Three notebooks take a few GPUs, so no rack has four whole nodes free.
# docs/gangs.md walks through this folder.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: urgent}
value: 1000
---
apiVersion: v1
kind: Node
metadata: {name: r1-a, labels: {kubernetes.io/hostname: r1-a, example.com/rack: r1}}
status: {allocatable: {cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "8"}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Node
metadata: {name: r1-b, labels: {kubernetes.io/hostname: r1-b, example.com/rack: r1}}
status: {allocatable: {cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "8"}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Node
metadata: {name: r1-c, labels: {kubernetes.io/hostname: r1-c, example.com/rack: r1}}
status: {allocatable: {cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "8"}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Node
metadata: {name: r1-d, labels: {kubernetes.io/hostname: r1-d, example.com/rack: r1}}
status: {allocatable: {cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "8"}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Node
metadata: {name: r2-a, labels: {kubernetes.io/hostname: r2-a, example.com/rack: r2}}
status: {allocatable: {cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "8"}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Node
metadata: {name: r2-b, labels: {kubernetes.io/hostname: r2-b, example.com/rack: r2}}
status: {allocatable: {cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "8"}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Node
metadata: {name: r2-c, labels: {kubernetes.io/hostname: r2-c, example.com/rack: r2}}
status: {allocatable: {cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "8"}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Node
metadata: {name: r2-d, labels: {kubernetes.io/hostname: r2-d, example.com/rack: r2}}
status: {allocatable: {cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "8"}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Node
metadata: {name: r3-a, labels: {kubernetes.io/hostname: r3-a, example.com/rack: r3}}
status: {allocatable: {cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "8"}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Node
metadata: {name: r3-b, labels: {kubernetes.io/hostname: r3-b, example.com/rack: r3}}
status: {allocatable: {cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "8"}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: notebook-1, namespace: lab}
spec:
  nodeName: r1-a
  terminationGracePeriodSeconds: 0
  containers: [{name: main, image: registry.example/notebook:1, resources: {limits: {nvidia.com/gpu: "2"}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: notebook-2, namespace: lab}
spec:
  nodeName: r1-b
  terminationGracePeriodSeconds: 0
  containers: [{name: main, image: registry.example/notebook:1, resources: {limits: {nvidia.com/gpu: "2"}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: notebook-3, namespace: lab}
spec:
  nodeName: r2-a
  terminationGracePeriodSeconds: 0
  containers: [{name: main, image: registry.example/notebook:1, resources: {limits: {nvidia.com/gpu: "1"}}}]
