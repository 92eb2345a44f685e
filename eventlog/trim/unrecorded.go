package trim

// Unrecorded names what a log lacks because the allow-list was shorter when it was written.
type Unrecorded struct {
	// ForDrains is what bears on emptying and adding nodes.
	ForDrains []string
	// ForScheduling is what no rule of Kubernetes 1.34 reads, but a later release's or a custom plugin may.
	ForScheduling []string
}

// UnrecordedBy returns what a writer of a rules revision could not record. The allow-list only grows, and does so with the revision.
func UnrecordedBy(revision uint32) Unrecorded {
	if revision >= 2 {
		return Unrecorded{}
	}
	return Unrecorded{
		ForDrains: []string{
			"DaemonSets", "Deployments", "Jobs", "controllers' replicas and policies", "pods' readiness", "emptyDir and hostPath volumes",
			"the mirror and do-not-evict annotations", "budgets' health counts and eviction policy",
		},
		ForScheduling: []string{
			"nodes' declaredFeatures", "pods' hostUsers, restartPolicyRules, bindMountOptions and image volumes",
			"resources in the status of whole pods", "claims for extended resources", "devices' conditions and allocation times",
			"preventPodSchedulingIfMissing", "DeviceTaintRules", "PodGroups", "pods' Volcano annotations",
		},
	}
}
