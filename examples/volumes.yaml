# Local disks decide. db-0 follows the only disk that is large enough to the smaller node, and db-1 finds none left.
#
#   berth simulate -f examples/volumes.yaml
apiVersion: v1
kind: Node
metadata:
  name: large
  labels: {kubernetes.io/hostname: large}
status:
  capacity: {cpu: "32", memory: 128Gi, pods: "110"}
  allocatable: {cpu: "32", memory: 128Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: small
  labels: {kubernetes.io/hostname: small}
status:
  capacity: {cpu: "4", memory: 16Gi, pods: "110"}
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: local}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: ssd}
spec:
  storageClassName: local
  capacity: {storage: 50Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /mnt/disk}
  nodeAffinity:
    required:
      nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [large]}]}]
status: {phase: Available}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: hdd}
spec:
  storageClassName: local
  capacity: {storage: 500Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /mnt/disk}
  nodeAffinity:
    required:
      nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [small]}]}]
status: {phase: Available}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db-0}
spec: {storageClassName: local, accessModes: [ReadWriteOnce], resources: {requests: {storage: 100Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db-1}
spec: {storageClassName: local, accessModes: [ReadWriteOnce], resources: {requests: {storage: 100Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: db-0, labels: {app: db}}
spec:
  schedulerName: berth
  volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-0}}]
  containers:
    - {name: db, image: registry.example/db:1, resources: {requests: {cpu: "1", memory: 4Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: db-1, labels: {app: db}}
spec:
  schedulerName: berth
  volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-1}}]
  containers:
    - {name: db, image: registry.example/db:1, resources: {requests: {cpu: "1", memory: 4Gi}}}
