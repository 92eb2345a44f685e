package journal

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
)

// welcome takes a pod that has just been observed, or nil if it was deleted.
func (f *Filter) welcome(pod *projector.Pod) {
	if pod == nil || !slices.ContainsFunc(f.Arrivals, func(q store.Query) bool { return selects(q, pod) }) {
		return
	}
	if f.arrived == nil {
		f.arrived = map[eventlog.Key]bool{}
	}
	f.arrived[pod.Key] = true
}

// selects must agree with the log's index, which answers the same query for the past.
func selects(q store.Query, pod *projector.Pod) bool {
	return (q.Namespace == "" || q.Namespace == pod.Namespace) && (q.Name == "" || q.Name == pod.Name) &&
		(q.UID == "" || q.UID == pod.UID) && (q.Owner.Name == "" || descends(metav1.GetControllerOfNoCopy(pod.Value), q.Owner))
}

func descends(controller *metav1.OwnerReference, from store.Owner) bool {
	if controller == nil {
		return false
	}
	is := func(kind string) bool { return from.Kind == "" || strings.EqualFold(from.Kind, kind) }
	switch suffix, derived := strings.CutPrefix(controller.Name, from.Name+"-"); {
	case !derived:
		return controller.Name == from.Name && is(controller.Kind)
	case controller.Kind == "ReplicaSet":
		return is("Deployment") && !strings.Contains(suffix, "-")
	default:
		return controller.Kind == "Job" && is("CronJob") && strings.Trim(suffix, "0123456789") == ""
	}
}
