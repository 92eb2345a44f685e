package journal

import (
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
)

// noteArrival adds a pod that has just been observed to the filter, if it matches Arrivals. A deleted pod is nil.
func (f *Filter) noteArrival(pod *projector.Pod) {
	if pod == nil || len(f.Arrivals) == 0 {
		return
	}
	known := store.Pod{Ref: pod.Ref, Owner: store.OwnerOf(pod.Value)}
	if !slices.ContainsFunc(f.Arrivals, func(q store.Query) bool { return q.Matches(known) }) {
		return
	}
	if f.arrived == nil {
		f.arrived = map[eventlog.Key]bool{}
	}
	f.arrived[pod.Key] = true
}
