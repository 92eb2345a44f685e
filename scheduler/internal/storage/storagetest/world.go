// Package storagetest lets tests of the volume plugins fold events into a cluster, with no core around it.
package storagetest

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// World is a cluster that a test changes one event at a time.
type World struct {
	*cluster.Cluster
	// Watch, if set, sees each change.
	Watch func(*cluster.Change)

	t testing.TB
}

// New returns an empty world in which decisions may be made.
func New(t testing.TB) *World {
	w := &World{Cluster: cluster.New(projector.New(), config.Behaviours{Gates: config.Gates{VolumeAttributesClass: true}}, true), t: t}
	w.Apply(&eventlog.Epoch{Mode: eventlog.ModeLive})
	w.Apply(&eventlog.Synced{})
	return w
}

// Apply folds one event in, and returns its number.
func (w *World) Apply(body eventlog.Body) uint64 {
	if err := w.State.Apply(eventlog.Event{Seq: w.State.Seq() + 1, Body: body}); err != nil {
		w.t.Fatal(err)
	}
	for _, touch := range w.State.Touched() {
		if change := w.Sync(touch); w.Watch != nil {
			w.Watch(&change)
		}
	}
	return w.State.Seq()
}

// Put adds or replaces objects. An object's UID is its name, and its version is the number of its event.
func (w *World) Put(objects ...eventlog.Object) {
	for _, object := range objects {
		object.SetUID(types.UID(object.GetName()))
		raw, err := object.Marshal()
		if err != nil {
			w.t.Fatal(err)
		}
		observed := w.observe(object, eventlog.OpChanged)
		if observed.Object = raw; w.State.Get(observed.Kind, observed.Key) == nil {
			observed.Op = eventlog.OpAdded
		}
		w.Apply(observed)
	}
}

// Delete removes an object, if it exists.
func (w *World) Delete(object eventlog.Object) {
	if observed := w.observe(object, eventlog.OpDeleted); w.State.Get(observed.Kind, observed.Key) != nil {
		w.Apply(observed)
	}
}

func (w *World) observe(object eventlog.Object, op eventlog.Op) *eventlog.Observed {
	kind, _ := eventlog.KindOf(object)
	ref := eventlog.Ref{Key: eventlog.Key{Namespace: object.GetNamespace(), Name: object.GetName()}, UID: types.UID(object.GetName())}
	return &eventlog.Observed{Kind: kind, Op: op, Ref: ref, Version: w.State.Seq() + 1}
}

// Input is an attempt for the pod of that name.
func (w *World) Input(pod string) framework.Input {
	return framework.Input{Cluster: w.Cluster, Pod: w.Pod(Ref(pod).Key)}
}

// Bind decides for a node, with the volumes that a filter, which may be nil, chooses there.
func (w *World) Bind(pod, node string, filter framework.Filter) (uint64, *eventlog.Decision) {
	decision := &eventlog.Decision{Pod: Ref(pod), Action: eventlog.ActionBind, Node: node}
	if chooser, ok := filter.(framework.Chooser); ok {
		chooser.Choose(w.Node(node), decision)
	}
	return w.Apply(decision), decision
}
