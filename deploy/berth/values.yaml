image:
  # No image is published: build the Dockerfile and push it to your registry.
  repository: berth
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

# More than one replica needs nats.url or nats.secret.url.
replicas: 1

# Record and judge another scheduler's bindings, with read access only.
shadow: false

# Top-level fields of the KubeSchedulerConfiguration. Without profiles, Berth serves the scheduler name
# "berth", and in shadow mode "default-scheduler".
config:
  # kube-scheduler's default of 50 requests a second would limit Berth to as many bindings.
  clientConnection: {qps: 1000, burst: 2000}

# Shadow mode takes no Lease.
lease:
  # Berth's own, in the release's namespace.
  name: "" # the release's name
  # The one that kube-scheduler holds, as namespace/name. With a default-scheduler profile Berth takes this one instead.
  kubeScheduler: "" # kube-system/kube-scheduler

# An external NATS cluster for the log. Without a URL the log is on Berth's own volume.
nats:
  url: ""
  stream: "" # give each Kubernetes cluster that shares the servers its own
  # The servers' monitoring addresses, with commas. Berth asks them whether they sync each write, and refuses one that does not.
  monitorURL: ""
  allowUnsynced: false # accept such a server, though a power cut can then lose decisions
  # A Secret, and the names of those of its keys that you use.
  secret:
    name: ""
    url: "" # in place of nats.url, for a URL that holds a password or token
    creds: ""
    nkey: ""
    ca: ""
    cert: ""
    key: ""

retention:
  age: "" # Berth's default
  size: ""
  # A PersistentVolumeClaim that receives history as bundles before it is removed.
  archiveClaim: ""

# Seals, which let an auditor check the log. See docs/audit.md.
seal:
  # The sealer's public keys. With them, retention removes only what it has stored, wherever it runs.
  publicKeys: []
  # To run the sealer here, give it s3://BUCKET/PREFIX or a PersistentVolumeClaim.
  to: ""
  claim: ""
  # A Secret with its private keys, and the names of those that sign.
  keySecret: ""
  keys: [seal.key]
  # A Secret whose keys become its variables, such as AWS_ACCESS_KEY_ID, and further variables.
  envSecret: ""
  env: []
  # For a cloud's workload identity. With an embedded log the sealer shares Berth's pod and service account.
  serviceAccountAnnotations: {}
  # Such as --interval=30s, --lock-for=400d or --accept-break=1234.
  extraArgs: []
  port: 10260 # metrics, over plain HTTP
  resources:
    requests: {cpu: 20m, memory: 128Mi}

# Lets whoever has the role view in a namespace run `kubectl berth explain POD`. Only one release in a cluster can serve this.
# While no pod answers for it, Kubernetes cannot finish deleting any namespace.
tenants:
  enabled: false
  replicas: 2 # with external NATS; otherwise it is a container in Berth's pod
  port: 10261
  # A Secret of type kubernetes.io/tls for NAME-tenants.NAMESPACE.svc. Without one the chart makes a certificate for ten years.
  tlsSecret: ""
  caBundle: "" # the PEM of that Secret's authority
  apiServiceAnnotations: {} # such as cert-manager.io/inject-ca-from, in place of caBundle
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {cpu: "1", memory: 2Gi}
  extraArgs: []

# Each replica's volume: the embedded log, or with external NATS the projection and the log's last known head.
storage:
  size: 20Gi
  className: ""
  # A folder on the node instead of a claim. It must be writable by user 65532, and needs placement.nodeNames.
  hostPath: ""

# Berth cannot place its own pods: another scheduler does, or nodeNames pins one replica to each named node.
placement:
  schedulerName: default-scheduler
  nodeNames: []
  nodeSelector: {}
  tolerations:
    - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
  priorityClassName: system-cluster-critical

# Health routes and metrics, over TLS.
port: 10259
# A Secret of type kubernetes.io/tls. Without one Berth signs its own certificate.
tlsSecret: ""

resources:
  requests: {cpu: 200m, memory: 256Mi}

extraArgs: []
# For files that the configuration names, such as an extender's certificates.
extraVolumes: []
extraVolumeMounts: []

# Objects of the Prometheus Operator.
monitoring:
  enabled: false
  labels: {}
  # Prometheus's service account, which is given the rights to find Berth and to read /metrics.
  serviceAccount: {name: prometheus-k8s, namespace: monitoring}
  tlsConfig: {insecureSkipVerify: true}
