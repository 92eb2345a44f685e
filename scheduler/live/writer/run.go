package writer

import (
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/binder"
)

// logRun logs the decision for a group. Its events share one batch, so no order, snapshot or other event comes between them.
func (w *Writer) logRun(run *scheduler.GroupRun, now time.Time) {
	header := w.emit(run.Header)
	for _, d := range run.Decisions {
		w.emit(d)
		w.pace.decided(now)
	}
	if w.err != nil {
		return
	}
	members := make([]*projector.Open, len(run.Decisions))
	for i := range members {
		members[i] = w.state.Open(header + 1 + uint64(i))
	}
	w.submitRun(run.Header.Group, members, false)
	w.groupChanged(run.Header.Group)
}

// resumeRun finishes what an earlier writer left open of one run.
func (w *Writer) resumeRun(members []*projector.Open) {
	var group eventlog.GroupKey
	for _, open := range members {
		if pod := w.state.PodOf(open.Pod); pod != nil && pod.Group != nil {
			group = pod.Group.Key
		}
	}
	if len(members) > 0 {
		w.submitRun(group, members, true)
	}
}

// submitRun hands the members' decisions to the binder after the ack. Only the last of them count towards the window,
// and take at most half of it. So other pods are decided while a large gang is bound, yet the core cannot run far ahead.
func (w *Writer) submitRun(key eventlog.GroupKey, members []*projector.Open, inherited bool) {
	awaitsGang := w.needsBarrier(key, members, inherited)
	if awaitsGang {
		w.addToBarrier(key, members, inherited)
	}
	outside := len(members) - max(w.binder.Window()/2, 1)
	for i, open := range members {
		order := w.orderOf(open, inherited)
		order.Group = w.groupRef(key)
		order.AwaitsGang = awaitsGang
		order.OutsideWindow = i < outside
		w.submitAfterAck(order)
	}
}

func (w *Writer) groupRef(key eventlog.GroupKey) binder.GroupRef {
	ref := binder.GroupRef{GroupKey: key}
	if group := w.state.Group(key); group != nil && group.Object != nil {
		ref.UID = group.Object.UID
	}
	return ref
}
