package config

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"
)

func (r *resolver) nodeAffinityArgs(given givenArgs) (args configv1.NodeAffinityArgs) {
	r.decodeArgs(given, &args)
	if args.AddedAffinity == nil {
		return args
	}
	path := given.path.Child("addedAffinity")
	required := args.AddedAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if required != nil {
		if _, err := nodeaffinity.NewNodeSelector(required); err != nil {
			r.failf(path.Child("requiredDuringSchedulingIgnoredDuringExecution"), "%v", err)
		}
	}
	if _, err := nodeaffinity.NewPreferredSchedulingTerms(args.AddedAffinity.PreferredDuringSchedulingIgnoredDuringExecution); err != nil {
		r.failf(path.Child("preferredDuringSchedulingIgnoredDuringExecution"), "%v", err)
	}
	return args
}

func (r *resolver) interPodAffinityArgs(given givenArgs) (args configv1.InterPodAffinityArgs) {
	r.decodeArgs(given, &args)
	args.HardPodAffinityWeight = new(ptr.Deref(args.HardPodAffinityWeight, 1))
	r.inRange(given.path.Child("hardPodAffinityWeight"), int64(*args.HardPodAffinityWeight), 0, 100)
	return args
}

func (r *resolver) spreadArgs(given givenArgs) (args configv1.PodTopologySpreadArgs) {
	r.decodeArgs(given, &args)
	if args.DefaultingType == "" {
		args.DefaultingType = configv1.SystemDefaulting
		if !r.gates.DefaultPodTopologySpread {
			args.DefaultingType = configv1.ListDefaulting
		}
	}
	args.DefaultConstraints = nilIfEmpty(args.DefaultConstraints)
	path := given.path.Child("defaultingType")
	r.oneOf(path, string(args.DefaultingType), string(configv1.SystemDefaulting), string(configv1.ListDefaulting))
	if args.DefaultingType == configv1.SystemDefaulting && len(args.DefaultConstraints) > 0 {
		r.failf(path, "must be List when there are defaultConstraints")
	}
	for i, c := range args.DefaultConstraints {
		r.checkConstraint(given.path.Child("defaultConstraints").Index(i), c, args.DefaultConstraints[:i])
	}
	return args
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

func (r *resolver) nodeConditionsArgs(given givenArgs) NodeConditionsArgs {
	args := everyCondition
	r.decodeArgs(given, &args)
	return args
}

func (r *resolver) checkPreemptionArgs(given givenArgs) {
	const why = "preemption weighs every node"
	var args configv1.DefaultPreemptionArgs
	r.decodeArgs(given, &args)
	percentage := args.MinCandidateNodesPercentage
	if percentage != nil {
		path := given.path.Child("minCandidateNodesPercentage")
		r.inRange(path, int64(*percentage), 0, 100)
		r.noEffect(path, why)
	}
	absolute := args.MinCandidateNodesAbsolute
	if absolute != nil {
		path := given.path.Child("minCandidateNodesAbsolute")
		r.atLeast(path, int64(*absolute), 0)
		r.noEffect(path, why)
		if *absolute == 0 && percentage != nil && *percentage == 0 {
			r.failf(path, "cannot be 0 while minCandidateNodesPercentage is")
		}
	}
}
