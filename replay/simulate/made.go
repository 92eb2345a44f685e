package simulate

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/eventlog"
)

// madePods are the pods of a cluster that the manifest package made from its workloads.
type madePods struct {
	keys []eventlog.Key
	// dumped are the workloads that came from an API server together with its pods. What was made for them does not exist.
	dumped sets.Set[Workload]
}

func madeIn(objects []eventlog.Object) (made madePods) {
	stored := sets.New[Workload]()
	listsPods := false
	for _, object := range objects {
		wasStored := !object.GetCreationTimestamp().Time.IsZero()
		pod, isPod := object.(*corev1.Pod)
		switch {
		case isPod && isMade(pod):
			made.keys = append(made.keys, eventlog.KeyOf(pod))
		case isPod && wasStored:
			listsPods = true
		case wasStored:
			if w, isWorkload := workloadNamed(object); isWorkload {
				stored.Insert(w)
			}
		}
	}
	if listsPods {
		made.dumped = stored
	}
	return made
}

// placeMadePods is for a cluster that was given as manifests. The pods of its workloads would be running, and have no nodes yet.
func (f *fitting) placeMadePods(ctx context.Context) {
	for _, key := range f.made.keys {
		pod := f.state.Pod(key)
		if pod != nil && !f.made.dumped.Has(f.WorkloadOf(pod.Value)) {
			f.Try(key)
		}
	}
	if len(f.waiting) > 0 {
		f.Rest(ctx)
		clear(f.waiting)
	}
}
