package scheduler

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/defaultpreemption"
)

// planHold returns the node to hold for each member of the minimum, or nil if no hold would help. Free room is always taken first.
func (a *groupAttempt) planHold() map[eventlog.Key]string {
	var plan *clearingPlan
	switch {
	case a.Holding(): // the nodes that have begun to empty are not given up for others
		plan = a.planWaitingFor(a.podsOnHeldNodes())
	case a.Holds > 0: // the node with least to clear may have a pod that never leaves
		plan = a.planWaitingFor(a.podsSinceLastHold)
	}
	if plan == nil {
		plan = a.planWaitingFor(a.everyMovablePod)
	}
	if plan == nil {
		return nil
	}
	return heldNodes(plan.placements)
}

func (a *groupAttempt) planWaitingFor(leaving removal) *clearingPlan {
	return a.planClearing(func() *defaultpreemption.DryRun {
		dryRun := defaultpreemption.NewDryRun(a.cluster, math.MaxInt32, nil)
		dryRun.Removable = leaving
		dryRun.OnlyWaits = true
		return dryRun
	})
}

// everyMovablePod is the removal that empties a node. A DaemonSet's pods and static pods never leave it.
func (a *groupAttempt) everyMovablePod(node *cluster.Node) []*cluster.Pod {
	return slices.DeleteFunc(slices.Clone(node.Pods), func(pod *cluster.Pod) bool {
		owner := metav1.GetControllerOfNoCopy(pod.Value)
		_, static := pod.Value.Annotations[corev1.MirrorPodAnnotationKey]
		return pod.Group == a.Group || static || owner != nil && owner.Kind == "DaemonSet"
	})
}

// podsOnHeldNodes returns the removal that empties only the nodes on which the gang holds room.
func (a *groupAttempt) podsOnHeldNodes() removal {
	held := map[string]bool{}
	for _, m := range a.members {
		held[m.heldNode()] = true
	}
	return func(node *cluster.Node) []*cluster.Pod {
		if !held[node.Name] {
			return nil
		}
		return a.everyMovablePod(node)
	}
}

// podsSinceLastHold is the removal of the pods that have not outlasted the gang's last hold.
func (a *groupAttempt) podsSinceLastHold(node *cluster.Node) []*cluster.Pod {
	began := a.WaitingSince.Add(-holdLength(a.Holds - 1)).Unix()
	return slices.DeleteFunc(a.everyMovablePod(node), func(pod *cluster.Pod) bool { return pod.Started < began })
}

func (m *member) heldNode() string {
	if !m.Held || m.Nominated == nil {
		return ""
	}
	return m.Nominated.Name
}

// heldNodes shares a plan's nodes out so that like members keep those that they hold, since each change costs a Decision.
func heldNodes(placements []placement) map[eventlog.Key]string {
	type seat struct {
		shape *memberShape
		node  string
	}
	free := map[seat]int{}
	for _, p := range placements {
		free[seat{p.member.shape, p.decision.Node}]++
	}
	held := map[eventlog.Key]string{}
	moving := map[*memberShape][]*member{}
	for _, p := range placements {
		m := p.member
		own := seat{m.shape, m.heldNode()}
		if free[own] == 0 {
			moving[m.shape] = append(moving[m.shape], m)
			continue
		}
		free[own]--
		held[m.Key] = own.node
	}
	for _, p := range placements {
		planned := seat{p.member.shape, p.decision.Node}
		if free[planned] > 0 {
			free[planned]--
			held[moving[planned.shape][0].Key] = planned.node
			moving[planned.shape] = moving[planned.shape][1:]
		}
	}
	return held
}
