// Package compare asks a real kube-scheduler and `berth fit` the same questions about random clusters, and expects the same
// feasible nodes, plugin scores, message and victims.
//
// BERTH_COMPARE_SEEDS chooses the clusters: a seed such as 17, or a range such as 100-400.
// BERTH_CONTROL_PLANE chooses the release of Kubernetes, such as 1.36.
package compare
