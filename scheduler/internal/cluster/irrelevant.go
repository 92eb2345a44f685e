package cluster

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/projector"
)

// Irrelevant reports whether a change is confined to what is recorded only for the history's sake: a pod's
// readiness, a controller's replicas, a budget's health, or most optional kinds. No plugin reads these.
func (c *Change) Irrelevant() bool {
	if c.Kind.Optional() && c.Kind != eventlog.KindDeviceTaintRule {
		return true
	}
	if c.Old == nil || c.New == nil || c.Old == c.New {
		return false
	}
	switch now := c.New.Value().(type) {
	case *corev1.Pod:
		return c.onlyReadiness()
	case *appsv1.ReplicaSet:
		return equality.Semantic.DeepEqual(projector.As[*appsv1.ReplicaSet](c.Old).Spec.Selector, now.Spec.Selector)
	case *appsv1.StatefulSet:
		return equality.Semantic.DeepEqual(projector.As[*appsv1.StatefulSet](c.Old).Spec.Selector, now.Spec.Selector)
	case *corev1.ReplicationController:
		return maps.Equal(projector.As[*corev1.ReplicationController](c.Old).Spec.Selector, now.Spec.Selector)
	case *policyv1.PodDisruptionBudget:
		old := projector.As[*policyv1.PodDisruptionBudget](c.Old)
		return old.Status.DisruptionsAllowed == now.Status.DisruptionsAllowed &&
			equality.Semantic.DeepEqual(old.Status.DisruptedPods, now.Status.DisruptedPods) &&
			equality.Semantic.DeepEqual(old.Spec.Selector, now.Spec.Selector)
	default:
		return false
	}
}

func (c *Change) onlyReadiness() bool {
	if c.Before == nil || c.After == nil || c.Before.Shape != c.After.Shape {
		return false
	}
	before, after := c.Before.Value, c.After.Value
	// The cheap tests come first, since most changes fail them.
	if before.Spec.NodeName != after.Spec.NodeName || before.Status.Phase != after.Status.Phase || trim.Readiness(before) == trim.Readiness(after) {
		return false
	}
	return equality.Semantic.DeepEqual(&before.ObjectMeta, &after.ObjectMeta) &&
		equality.Semantic.DeepEqual(WithoutReadiness(before.Status), WithoutReadiness(after.Status))
}

func isReadiness(condition corev1.PodCondition) bool { return condition.Type == corev1.PodReady }

// WithoutReadiness returns a status as the rules may see it. It does not change the one that it is given.
func WithoutReadiness(status corev1.PodStatus) corev1.PodStatus {
	status.Conditions = slices.DeleteFunc(slices.Clone(status.Conditions), isReadiness)
	return status
}
