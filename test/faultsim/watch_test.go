package faultsim

import (
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/recorder"
	"github.com/berth-scheduler/berth/eventlog/trim"
)

var kinds = []eventlog.Kind{
	eventlog.KindPod, eventlog.KindNode, eventlog.KindStorageClass, eventlog.KindPersistentVolume, eventlog.KindPersistentVolumeClaim,
	eventlog.KindDeviceClass, eventlog.KindResourceSlice, eventlog.KindResourceClaim,
}

// watch brings one kind to one replica, at a pace of its own. It is ruder than
// the recorder: its lists may be older than the log, and its deltas may come again.
type watch struct {
	replica *replica
	kind    eventlog.Kind
	listed  bool
	seen    int // a length of the server's history
	due     bool
}

func (x *watch) notify() {
	if x.due || x.replica.dead {
		return
	}
	x.due = true
	w := x.replica.world
	// What is sent now is old when it arrives.
	upTo := len(w.server.history)
	x.replica.after(w.latency(), func() {
		x.due = false
		if x.deliver(upTo); !x.listed || x.behind() {
			x.notify()
		}
	})
}

func (x *watch) behind() bool {
	return slices.ContainsFunc(x.replica.world.server.history[x.seen:], func(r trim.Record) bool { return r.Kind == x.kind })
}

func (x *watch) deliver(upTo int) {
	w := x.replica.world
	if !x.listed || w.strikes(w.weather.relist, "relists") {
		x.list(upTo)
		return
	}
	from := x.seen
	if w.strikes(w.weather.repeat, "repeated deltas") {
		from = w.IntN(from + 1)
	}
	for _, record := range w.server.history[from:upTo] {
		if record.Kind == x.kind {
			x.replica.writer.Observe(recorder.Item{Record: record})
		}
	}
	x.seen = upTo
}

func (x *watch) list(upTo int) {
	w := x.replica.world
	if w.strikes(w.weather.repeat, "stale lists") {
		upTo = max(upTo-w.IntN(30), 0)
	}
	if x.replica.writer.Observe(recorder.Item{View: w.planted.onList(w.server.view(x.kind, upTo))}) {
		x.listed, x.seen = true, upTo
	} else {
		w.tally["lists refused"]++
	}
}
