# A cluster for local development, with no kubelet: pods are bound but never run.
#
#   docker compose up          # or, without Docker: make dev
#   export KUBECONFIG=$PWD/deploy/dev/kubeconfig BERTH_FROM=nats://127.0.0.1:4222 BERTH_NATS_NKEY=$PWD/deploy/dev/nats.nk
#
# `make dev` and a test run these command lines as local processes. For that, each service names its program
# in `entrypoint`, and every port that it listens on in `ports` or `expose`.
name: berth

services:
  credentials:
    build: {context: ., target: credentials}
    entrypoint: [credentials]
    command:
      - --dir=/credentials
      - --server=https://kube-apiserver:6443
      - --host-dir=/host
      - --host-server=https://127.0.0.1:6443
      - --nats-config=/etc/nats/berth.conf
    volumes: [credentials:/credentials, ./deploy/dev:/host, ./deploy/dev/nats.conf:/etc/nats/berth.conf:ro]

  etcd:
    image: registry.k8s.io/etcd:3.6.5-0
    entrypoint: [etcd]
    command:
      - --data-dir=/var/lib/etcd
      - --listen-client-urls=http://0.0.0.0:2379
      - --advertise-client-urls=http://etcd:2379
      - --listen-peer-urls=http://127.0.0.1:2380
    expose: ["2379", "2380"]
    volumes: [etcd:/var/lib/etcd]

  kube-apiserver:
    image: registry.k8s.io/kube-apiserver:v1.34.3
    entrypoint: [kube-apiserver]
    command:
      - --etcd-servers=http://etcd:2379
      - --bind-address=0.0.0.0
      - --secure-port=6443
      - --advertise-address=127.0.0.1
      - --endpoint-reconciler-type=none
      - --tls-cert-file=/credentials/server.crt
      - --tls-private-key-file=/credentials/server.key
      - --token-auth-file=/credentials/tokens.csv
      - --authorization-mode=RBAC
      - --service-account-issuer=https://kubernetes.default.svc
      - --service-account-key-file=/credentials/accounts.key
      - --service-account-signing-key-file=/credentials/accounts.key
      - --service-cluster-ip-range=10.96.0.0/16
      - --shutdown-watch-termination-grace-period=1s
      # These add what only a controller or a kubelet would take away again.
      - --disable-admission-plugins=ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection
    ports: ["127.0.0.1:6443:6443"]
    volumes: [credentials:/credentials:ro]
    restart: on-failure
    depends_on:
      credentials: {condition: service_completed_successfully}
      etcd: {condition: service_started}

  nats:
    image: nats:2.15.3-alpine
    entrypoint: [nats-server]
    command: [--config=/credentials/nats.conf, --jetstream, --store_dir=/var/lib/nats, --addr=0.0.0.0, --port=4222]
    ports: ["127.0.0.1:4222:4222"]
    volumes: [nats:/var/lib/nats, credentials:/credentials:ro]
    depends_on:
      credentials: {condition: service_completed_successfully}

  berth:
    build: {context: .}
    entrypoint: [berth]
    command:
      - run
      - --kubeconfig=/credentials/kubeconfig
      - --nats-url=nats://nats:4222
      - --data-dir=/var/lib/berth/data
      - --bind-address=0.0.0.0
      - --secure-port=10259
      - --sealer-key=/credentials/seal.key.pub
    environment: {BERTH_FROM: "nats://nats:4222", BERTH_NATS_NKEY: /credentials/nats.nk}
    ports: ["127.0.0.1:10259:10259"]
    volumes: [credentials:/credentials:ro, berth:/var/lib/berth]
    depends_on:
      credentials: {condition: service_completed_successfully}
      kube-apiserver: {condition: service_started}
      nats: {condition: service_started}

  ui:
    build: {context: .}
    entrypoint: [berth]
    command: [ui, --from=nats://nats:4222, --listen=0.0.0.0:8080, --token-file=/credentials/ui-token]
    environment: {BERTH_NATS_NKEY: /credentials/nats.nk}
    ports: ["127.0.0.1:8080:8080"]
    volumes: [credentials:/credentials:ro]
    depends_on:
      credentials: {condition: service_completed_successfully}
      berth: {condition: service_started}

  # docker compose exec sealer berth verify --from /var/lib/berth/archive --key /credentials/seal.key.pub
  sealer:
    build: {context: .}
    entrypoint: [berth]
    command: [seal, --from=nats://nats:4222, --to=/var/lib/berth/archive, --key=/credentials/seal.key]
    environment: {BERTH_NATS_NKEY: /credentials/nats.nk}
    volumes: [credentials:/credentials:ro, archive:/var/lib/berth]
    depends_on:
      credentials: {condition: service_completed_successfully}
      berth: {condition: service_started}

  samples:
    image: registry.k8s.io/kubectl:v1.34.3
    entrypoint: [kubectl]
    command: [apply, --kubeconfig=/credentials/kubeconfig, --cache-dir=, --filename=/examples/shop.yaml]
    volumes: [credentials:/credentials:ro, ./examples:/examples:ro]
    restart: on-failure # until the API server is up
    depends_on:
      credentials: {condition: service_completed_successfully}
      kube-apiserver: {condition: service_started}

volumes:
  credentials: {}
  etcd: {}
  nats: {}
  berth: {}
  archive: {}
