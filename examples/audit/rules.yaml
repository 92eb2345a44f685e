# Rules for berth audit. Each must be true of every placed pod at every moment.
# docs/reference/audit-rules.md lists what a rule can read.
rules:
  - name: card-nodes
    description: Card workloads run on the nodes that are set aside for them, and nothing else does.
    expression: >-
      pod.daemon || ('pci' in namespaceObject.labels) == ('pci' in node.labels)

  - name: one-tenant-per-node
    description: No two namespaces share a node, apart from the pods of DaemonSets.
    expression: >-
      neighbours.all(p, p.daemon || pod.daemon || p.namespaceName == pod.namespaceName)

  - name: stays-in-europe
    description: Every pod runs in a European region.
    expression: >-
      node.labels['topology.kubernetes.io/region'].startsWith('eu-')
