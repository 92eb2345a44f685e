package cluster

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// Change is what one event did to one object.
type Change struct {
	Kind eventlog.Kind
	Key  eventlog.Key
	// Old and New are nil where the object did not or does not exist. They are
	// the same if only what is reserved of the object changed.
	Old, New *projector.Object
	// Before and After are set for a pod.
	Before, After *Pod
}

// AffectsTopology reports whether a node came, went, or changed its labels or taints,
// any of which can move the borders of topology domains.
func (c *Change) AffectsTopology() bool {
	if c.Kind != eventlog.KindNode {
		return false
	}
	old, now := projector.As[*corev1.Node](c.Old), projector.As[*corev1.Node](c.New)
	if old == nil || now == nil {
		return true
	}
	sameTaint := func(a, b corev1.Taint) bool { return a.MatchTaint(&b) && a.Value == b.Value }
	return !maps.Equal(old.Labels, now.Labels) || !slices.EqualFunc(old.Spec.Taints, now.Spec.Taints, sameTaint)
}

// Moves returns the version of a pod that stopped counting on its node and the
// one that began to. A relabelled pod does both; either may be nil.
func (c *Change) Moves() (left, came *Pod) {
	if c.Before != nil && c.Before.Node != nil {
		left = c.Before
	}
	if c.After != nil && c.After.Node != nil {
		came = c.After
	}
	stayed := left != nil && came != nil && left.Node == came.Node
	if stayed && left.Cohort == came.Cohort && left.Terminating == came.Terminating {
		return nil, nil
	}
	return left, came
}
