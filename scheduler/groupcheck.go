package scheduler

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1alpha3 "k8s.io/api/scheduling/v1alpha3"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/dynamicresources"
)

// isIncomplete reports whether the group's object or some of the members that it needs have yet to come.
func (g *group) isIncomplete() bool {
	return g.Model == nil || g.quotaBeyondReady().least() > 0
}

// quotaBeyondReady returns what would be left of the quota if every ready member were placed.
func (g *group) quotaBeyondReady() *quota {
	left := &quota{pods: g.quota.pods, byRole: maps.Clone(g.quota.byRole)}
	for _, pod := range g.ready {
		left.count(pod.Value)
	}
	return left
}

// refusal returns why the group must not be tried on any node, or zero.
func (a *groupAttempt) refusal() (eventlog.GroupReason, string) {
	if a.Model == nil {
		return eventlog.GroupMissing, fmt.Sprintf("%s waits for its PodGroup in %s, which does not exist or which Berth may not list.",
			a.name(), a.Key.Kind.Resource().Group)
	}
	if message := a.unsupported(); message != "" {
		return eventlog.GroupUnsupported, message
	}
	if problem := a.contradiction(); problem != "" {
		return eventlog.GroupInvalid, fmt.Sprintf("%s cannot be scheduled: %s.", a.name(), problem)
	}
	left := a.quotaBeyondReady()
	if left.pods > 0 {
		return eventlog.GroupTooFewMembers, fmt.Sprintf("%s needs %s, and too few are ready.", a.name(), countOf(a.Model.Minimum, "pod"))
	}
	if len(left.byRole) > 0 {
		role := slices.Min(slices.Collect(maps.Keys(left.byRole)))
		return eventlog.GroupTooFewMembers, fmt.Sprintf("%s needs %s of the role %q, and too few are ready.",
			a.name(), countOf(int(a.Model.RoleMinimums[role]), "pod"), role)
	}
	return 0, ""
}

func (a *groupAttempt) unsupported() string {
	switch {
	case a.Model.Parent != "" && a.parentsFormACycle():
		return fmt.Sprintf("Berth does not support composite groups, and the parents of %s form a cycle.", a.name())
	case a.Model.Parent != "":
		return fmt.Sprintf("Berth does not support composite groups, and %s is part of the CompositePodGroup %s.", a.name(), a.Model.Parent)
	case a.Model.HasClaims:
		return fmt.Sprintf("Berth does not support claims of a group, and %s has spec.resourceClaims.", a.name())
	}
	if claim := a.unevenlySharedClaim(); claim != "" {
		return fmt.Sprintf("Berth does not support claims of a group, and the pods of %s share the unallocated ResourceClaim %s beside others that they do not share.",
			a.name(), claim)
	}
	return ""
}

func (a *groupAttempt) parentsFormACycle() bool {
	seen := map[string]bool{}
	name := a.Model.Parent
	for !seen[name] {
		seen[name] = true
		parent := projector.Find[*schedulingv1alpha3.CompositePodGroup](a.core.state, eventlog.KindCompositePodGroup, a.Key.Namespace, name)
		if parent == nil || parent.Spec.ParentCompositePodGroupName == nil {
			return false
		}
		name = *parent.Spec.ParentCompositePodGroupName
	}
	return true
}

// unevenlySharedClaim returns an unallocated claim that keeps the minimum from being placed at once, or "". The members
// after the first take over its allocation. They can do so only if they need nothing else allocated, since the
// allocator is asked before the search, about all of a member's claims together.
func (a *groupAttempt) unevenlySharedClaim() string {
	claimsOfFirstUser := map[string][]string{}
	keptBack := 0
	shared := ""
	for _, pod := range a.ready {
		names := dynamicresources.UnallocatedClaims(a.cluster, pod)
		for _, name := range names {
			first, isShared := claimsOfFirstUser[name]
			if !isShared {
				claimsOfFirstUser[name] = names
			} else if !slices.Equal(first, names) {
				keptBack++
				shared = name
				break
			}
		}
	}
	if len(a.ready)-keptBack >= a.quota.least() {
		return ""
	}
	return shared
}

// contradiction says in what the members disagree with each other or with the group, or returns "".
func (a *groupAttempt) contradiction() string {
	members := slices.Concat(a.ready, a.foreign, a.placed)
	for _, pod := range members {
		first, spec := &members[0].Value.Spec, &pod.Value.Spec
		switch {
		case spec.SchedulerName != first.SchedulerName:
			return fmt.Sprintf("all pods in a single pod group should have the same schedulerName, got %q and %q", first.SchedulerName, spec.SchedulerName)
		case a.Model.Priority == nil: // the members of a custom group may differ in the rest
		case pod.Priority != *a.Model.Priority:
			return fmt.Sprintf("all pods in a single pod group should have the same priority as the pod group's priority, got %d and %d",
				pod.Priority, *a.Model.Priority)
		case neverPreempts(pod) != neverPreempts(members[0]):
			return "all pods in a single pod group should have the same preemptionPolicy"
		}
	}
	_, problem := a.domainOfPlaced()
	return problem
}

func neverPreempts(pod *cluster.Pod) bool {
	return ptr.Deref(pod.Value.Spec.PreemptionPolicy, "") == corev1.PreemptNever
}

// domainOfPlaced returns the topology domain of the members that have a node, or nil if none ties the group to any.
func (a *groupAttempt) domainOfPlaced() (domain *string, problem string) {
	key := a.Model.TopologyKey
	for _, pod := range a.placed {
		if key == "" || pod.Node.Object == nil {
			continue
		}
		value, labelled := pod.Node.Object.Labels[key]
		if !labelled {
			return nil, fmt.Sprintf("its pod %s is on a node without the label %s", pod.Name, key)
		}
		if domain != nil && value != *domain {
			return nil, fmt.Sprintf("its pods are in two domains of %s, %s and %s", key, *domain, value)
		}
		domain = &value
	}
	return domain, ""
}

// lackedResource returns one of the group's minResources of which the cluster has too little, or "".
// What the group's own pods take counts as free, and so does what the removable pods take.
func (a *groupAttempt) lackedResource(removable removal) string {
	wanted := a.Model.MinResources
	if len(wanted) == 0 {
		return ""
	}
	amounts := cluster.Amounts(wanted)
	if pods, stated := wanted[corev1.ResourcePods]; stated {
		amounts = append(amounts, cluster.Amount{Name: corev1.ResourcePods, Value: pods.Value()})
	}
	for _, amount := range amounts {
		// Devices that stand for a resource are in no node's allocatable.
		if a.cluster.ServingClass(amount.Name) == nil && !a.hasFree(amount, removable) {
			return amount.Format(amount.Value) + " " + string(amount.Name)
		}
	}
	return ""
}

func (a *groupAttempt) hasFree(amount cluster.Amount, removable removal) bool {
	lacking := amount.Value - usedBy(a.placed, amount.Name)
	for _, node := range a.cluster.Nodes {
		if lacking <= 0 {
			break
		}
		if node.Object.Spec.Unschedulable {
			continue
		}
		size, used := node.Amounts(amount.Name)
		if amount.Name == corev1.ResourcePods {
			size = int64(node.MaxPods)
			used = int64(len(node.Pods))
		}
		lacking -= max(size-used+usedBy(removable(node), amount.Name), 0)
	}
	return lacking <= 0
}

func usedBy(pods []*cluster.Pod, name corev1.ResourceName) (sum int64) {
	if name == corev1.ResourcePods {
		return int64(len(pods))
	}
	for _, pod := range pods {
		sum += pod.Usage.Get(name)
	}
	return sum
}
