package match

import (
	"slices"
	"strings"
)

// lifecyclePrefixes begin the keys of the taints that Kubernetes, autoscalers and node agents set and lift by themselves.
var lifecyclePrefixes = []string{
	"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "node.cluster.x-k8s.io/", "readiness.k8s.io/",
	"ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler",
	"startup-taint.cluster-autoscaler.kubernetes.io/", "status-taint.cluster-autoscaler.kubernetes.io/", "ignore-taint.cluster-autoscaler.kubernetes.io/",
	"karpenter.sh/disrupt", "karpenter.sh/unregistered",
	"aws-node-termination-handler/", "cloud.google.com/impending-node-termination", "weave.works/kured-node-reboot",
}

// IsLifecycleTaint reports whether a taint's key says that the node is down, or on its way in or out, rather than whom it is for.
func IsLifecycleTaint(key string) bool {
	begins := func(prefix string) bool { return strings.HasPrefix(key, prefix) }
	// Network and storage agents, such as Cilium, each have a key with this ending.
	return slices.ContainsFunc(lifecyclePrefixes, begins) || strings.HasSuffix(key, "/agent-not-ready")
}
