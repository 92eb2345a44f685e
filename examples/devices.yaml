# GPUs through Dynamic Resource Allocation. train takes both large GPUs, so tune has to wait for one.
#
#   berth simulate -f examples/devices.yaml
apiVersion: v1
kind: Node
metadata:
  name: small-gpus
  labels: {kubernetes.io/hostname: small-gpus}
status:
  capacity: {cpu: "16", memory: 64Gi, pods: "110"}
  allocatable: {cpu: "16", memory: 64Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: large-gpus
  labels: {kubernetes.io/hostname: large-gpus}
status:
  capacity: {cpu: "16", memory: 64Gi, pods: "110"}
  allocatable: {cpu: "16", memory: 64Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: gpu
  # Beside kube-scheduler, Berth allocates only from classes with this label.
  labels: {berth/allocate: "true"}
spec:
  selectors: [{cel: {expression: 'device.driver == "gpu.example.com"'}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: small-gpus}
spec:
  driver: gpu.example.com
  nodeName: small-gpus
  pool: {name: small-gpus, generation: 1, resourceSliceCount: 1}
  devices:
    - {name: gpu-0, capacity: {memory: {value: 16Gi}}}
    - {name: gpu-1, capacity: {memory: {value: 16Gi}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: large-gpus}
spec:
  driver: gpu.example.com
  nodeName: large-gpus
  pool: {name: large-gpus, generation: 1, resourceSliceCount: 1}
  devices:
    - {name: gpu-0, capacity: {memory: {value: 80Gi}}}
    - {name: gpu-1, capacity: {memory: {value: 80Gi}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: train}
spec:
  devices:
    requests:
      - name: gpus
        exactly:
          deviceClassName: gpu
          count: 2
          selectors: [{cel: {expression: 'device.capacity["gpu.example.com"].memory.compareTo(quantity("40Gi")) >= 0'}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: tune}
spec:
  devices:
    requests:
      - name: gpus
        exactly:
          deviceClassName: gpu
          count: 1
          selectors: [{cel: {expression: 'device.capacity["gpu.example.com"].memory.compareTo(quantity("40Gi")) >= 0'}}]
---
apiVersion: v1
kind: Pod
metadata: {name: train, labels: {app: train}}
spec:
  schedulerName: berth
  resourceClaims: [{name: gpus, resourceClaimName: train}]
  containers:
    - {name: train, image: registry.example/train:1, resources: {requests: {cpu: "4", memory: 16Gi}, claims: [{name: gpus}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: tune, labels: {app: tune}}
spec:
  schedulerName: berth
  resourceClaims: [{name: gpus, resourceClaimName: tune}]
  containers:
    - {name: tune, image: registry.example/tune:1, resources: {requests: {cpu: "4", memory: 16Gi}, claims: [{name: gpus}]}}
