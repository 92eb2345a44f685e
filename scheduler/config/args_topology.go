package config

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"
)

func (r *resolver) nodeAffinityArgs(g givenArgs) (a configv1.NodeAffinityArgs) {
	r.decodeArgs(g, &a)
	if a.AddedAffinity == nil {
		return a
	}
	path := g.path.Child("addedAffinity")
	if required := a.AddedAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		if _, err := nodeaffinity.NewNodeSelector(required); err != nil {
			r.failf(path.Child("requiredDuringSchedulingIgnoredDuringExecution"), "%v", err)
		}
	}
	if _, err := nodeaffinity.NewPreferredSchedulingTerms(a.AddedAffinity.PreferredDuringSchedulingIgnoredDuringExecution); err != nil {
		r.failf(path.Child("preferredDuringSchedulingIgnoredDuringExecution"), "%v", err)
	}
	return a
}

func (r *resolver) interPodAffinityArgs(g givenArgs) (a configv1.InterPodAffinityArgs) {
	r.decodeArgs(g, &a)
	a.HardPodAffinityWeight = ptr.To(ptr.Deref(a.HardPodAffinityWeight, 1))
	r.inRange(g.path.Child("hardPodAffinityWeight"), int64(*a.HardPodAffinityWeight), 0, 100)
	return a
}

func (r *resolver) spreadArgs(g givenArgs) (a configv1.PodTopologySpreadArgs) {
	r.decodeArgs(g, &a)
	if a.DefaultingType == "" {
		a.DefaultingType = configv1.SystemDefaulting
		if !r.gates.DefaultPodTopologySpread {
			a.DefaultingType = configv1.ListDefaulting
		}
	}
	a.DefaultConstraints = nilIfEmpty(a.DefaultConstraints)
	path := g.path.Child("defaultingType")
	r.oneOf(path, string(a.DefaultingType), string(configv1.SystemDefaulting), string(configv1.ListDefaulting))
	if a.DefaultingType == configv1.SystemDefaulting && len(a.DefaultConstraints) > 0 {
		r.failf(path, "must be List when there are defaultConstraints")
	}
	for i, c := range a.DefaultConstraints {
		r.checkConstraint(g.path.Child("defaultConstraints").Index(i), c, a.DefaultConstraints[:i])
	}
	return a
}

func (r *resolver) checkConstraint(path *field.Path, c corev1.TopologySpreadConstraint, earlier []corev1.TopologySpreadConstraint) {
	r.atLeast(path.Child("maxSkew"), int64(c.MaxSkew), 1)
	r.checkName(path.Child("topologyKey"), c.TopologyKey)
	r.oneOf(path.Child("whenUnsatisfiable"), string(c.WhenUnsatisfiable), string(corev1.DoNotSchedule), string(corev1.ScheduleAnyway))
	if c.LabelSelector != nil {
		r.failf(path.Child("labelSelector"), "must be left out: it is worked out for each pod")
	}
	if slices.ContainsFunc(earlier, func(e corev1.TopologySpreadConstraint) bool {
		return e.TopologyKey == c.TopologyKey && e.WhenUnsatisfiable == c.WhenUnsatisfiable
	}) {
		r.failf(path, "repeats the topologyKey and whenUnsatisfiable of an earlier constraint")
	}
}

var everyCondition = NodeConditionsArgs{Ready: true, MemoryPressure: true, DiskPressure: true, PIDPressure: true}

func (r *resolver) nodeConditionsArgs(g givenArgs) NodeConditionsArgs {
	a := everyCondition
	r.decodeArgs(g, &a)
	return a
}

func (r *resolver) checkPreemptionArgs(g givenArgs) {
	const why = "preemption weighs every node"
	var a configv1.DefaultPreemptionArgs
	r.decodeArgs(g, &a)
	if percentage, path := a.MinCandidateNodesPercentage, g.path.Child("minCandidateNodesPercentage"); percentage != nil {
		r.inRange(path, int64(*percentage), 0, 100)
		r.noEffect(path, why)
	}
	if absolute, path := a.MinCandidateNodesAbsolute, g.path.Child("minCandidateNodesAbsolute"); absolute != nil {
		r.atLeast(path, int64(*absolute), 0)
		r.noEffect(path, why)
		if *absolute == 0 && ptr.Equal(a.MinCandidateNodesPercentage, absolute) {
			r.failf(path, "cannot be 0 while minCandidateNodesPercentage is")
		}
	}
}
