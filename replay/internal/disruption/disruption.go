// Package disruption holds the arithmetic of the disruption controller, which gives a PodDisruptionBudget its status,
// and the rules by which the Eviction API reads that status.
package disruption

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth-scheduler/berth/eventlog"
)

// Finder returns an object of the cluster, or nil.
type Finder func(eventlog.Kind, eventlog.Key) eventlog.Object

// Healthy reports whether a pod counts towards its budgets. One that has a node and no Ready condition does:
// it was written by hand, bound by a simulation, or recorded before readiness was.
func Healthy(pod *corev1.Pod) bool {
	isUnready := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status != corev1.ConditionTrue }
	return pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil && !slices.ContainsFunc(pod.Status.Conditions, isUnready)
}

// Count is what a status needs to know of the pods that a budget covers.
type Count struct {
	pods, healthy int32
	// scale sums the replicas that the pods' controllers want. It is 0 if one of them cannot say, as a Job cannot.
	scale int32
}

// CountPods counts pods that have not finished.
func CountPods(pods []*corev1.Pod, find Finder) Count {
	count := Count{pods: int32(len(pods))}
	owned := map[controller]int32{}
	for _, pod := range pods {
		if Healthy(pod) {
			count.healthy++
		}
		owner := metav1.GetControllerOfNoCopy(pod)
		if owner != nil && pod.DeletionTimestamp == nil {
			owned[controller{kind: owner.Kind, key: eventlog.Key{Namespace: pod.Namespace, Name: owner.Name}}]++
		}
	}
	replicas := map[controller]int32{}
	for c, pods := range owned {
		if c.kind == "Job" || c.kind == "DaemonSet" || c.kind == "Node" {
			return count
		}
		scaled, wanted := c.replicas(find)
		if wanted == nil {
			wanted = &pods
		}
		replicas[scaled] = *wanted
	}
	for _, wanted := range replicas {
		count.scale += wanted
	}
	return count
}

type controller struct {
	kind string
	key  eventlog.Key
}

// replicas returns what a controller wants, or nil if that is not known. A Deployment answers for its ReplicaSets.
func (c controller) replicas(find Finder) (controller, *int32) {
	kind, recorded := eventlog.ParseKind(c.kind)
	if !recorded {
		return c, nil
	}
	switch object := find(kind, c.key).(type) {
	case *appsv1.ReplicaSet:
		owner := metav1.GetControllerOfNoCopy(object)
		if owner != nil && owner.Kind == "Deployment" {
			deployment, wanted := controller{kind: owner.Kind, key: eventlog.Key{Namespace: c.key.Namespace, Name: owner.Name}}.replicas(find)
			if wanted != nil {
				return deployment, wanted
			}
		}
		return c, object.Spec.Replicas
	case *appsv1.Deployment:
		return c, object.Spec.Replicas
	case *appsv1.StatefulSet:
		return c, object.Spec.Replicas
	case *corev1.ReplicationController:
		return c, object.Spec.Replicas
	}
	return c, nil
}

// Status returns the status that the controller would write. An amount that does not parse counts as 0, and no server holds one.
func Status(budget *policyv1.PodDisruptionBudget, count Count) policyv1.PodDisruptionBudgetStatus {
	status := policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: budget.Generation,
		DisruptedPods:      budget.Status.DisruptedPods,
		CurrentHealthy:     count.healthy,
	}
	ofScale := func(amount *intstr.IntOrString) int32 {
		value, _ := intstr.GetScaledValueFromIntOrPercent(amount, int(count.scale), true)
		return int32(value)
	}
	spec := &budget.Spec
	switch {
	case spec.MaxUnavailable != nil:
		status.ExpectedPods = count.scale
		status.DesiredHealthy = max(0, count.scale-ofScale(spec.MaxUnavailable))
	case spec.MinAvailable == nil:
	case spec.MinAvailable.Type == intstr.Int:
		status.ExpectedPods = count.pods
		status.DesiredHealthy = spec.MinAvailable.IntVal
	default:
		status.ExpectedPods = count.scale
		status.DesiredHealthy = ofScale(spec.MinAvailable)
	}
	return WithHealthy(status, count.healthy)
}

// WithHealthy returns a status with another number of healthy pods, and the disruptions which that allows.
func WithHealthy(status policyv1.PodDisruptionBudgetStatus, healthy int32) policyv1.PodDisruptionBudgetStatus {
	status.CurrentHealthy = healthy
	status.DisruptionsAllowed = 0
	if status.ExpectedPods > 0 {
		status.DisruptionsAllowed = max(0, healthy-status.DesiredHealthy)
	}
	return status
}
