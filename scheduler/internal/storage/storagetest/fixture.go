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

// Fixture is a cluster that a test changes one event at a time.
type Fixture struct {
	*cluster.Cluster
	// Watch, if set, sees each change.
	Watch func(*cluster.Change)

	t testing.TB
}

// New returns an empty cluster in which decisions may be made.
func New(t testing.TB) *Fixture {
	f := &Fixture{Cluster: cluster.New(projector.New(), config.Behaviours{Gates: config.Gates{VolumeAttributesClass: true}}, true), t: t}
	f.Apply(&eventlog.Epoch{Mode: eventlog.ModeLive})
	f.Apply(&eventlog.Synced{})
	return f
}

// Apply folds one event in, and returns its number.
func (f *Fixture) Apply(body eventlog.Body) uint64 {
	if err := f.State.Apply(eventlog.Event{Seq: f.State.Seq() + 1, Body: body}); err != nil {
		f.t.Fatal(err)
	}
	for _, touch := range f.State.Touched() {
		change := f.Sync(touch)
		if f.Watch != nil {
			f.Watch(&change)
		}
	}
	return f.State.Seq()
}

// Put adds or replaces objects. An object's UID is its name, and its version is the number of its event.
func (f *Fixture) Put(objects ...eventlog.Object) {
	for _, object := range objects {
		object.SetUID(types.UID(object.GetName()))
		raw, err := object.Marshal()
		if err != nil {
			f.t.Fatal(err)
		}
		observed := f.observe(object, eventlog.OpChanged)
		observed.Object = raw
		if f.State.Get(observed.Kind, observed.Key) == nil {
			observed.Op = eventlog.OpAdded
		}
		f.Apply(observed)
	}
}

// Delete removes an object, if it exists.
func (f *Fixture) Delete(object eventlog.Object) {
	if observed := f.observe(object, eventlog.OpDeleted); f.State.Get(observed.Kind, observed.Key) != nil {
		f.Apply(observed)
	}
}

func (f *Fixture) observe(object eventlog.Object, op eventlog.Op) *eventlog.Observed {
	kind, _ := eventlog.KindOf(object)
	ref := eventlog.Ref{Key: eventlog.Key{Namespace: object.GetNamespace(), Name: object.GetName()}, UID: types.UID(object.GetName())}
	return &eventlog.Observed{Kind: kind, Op: op, Ref: ref, Version: f.State.Seq() + 1}
}

// Input is an attempt for the pod of that name.
func (f *Fixture) Input(pod string) framework.Input {
	return framework.Input{Cluster: f.Cluster, Pod: f.Pod(Ref(pod).Key)}
}

// Bind decides for a node, with the volumes that a filter, which may be nil, chooses there.
func (f *Fixture) Bind(pod, node string, filter framework.Filter) (uint64, *eventlog.Decision) {
	decision := &eventlog.Decision{Pod: Ref(pod), Action: eventlog.ActionBind, Node: node}
	if chooser, ok := filter.(framework.Chooser); ok {
		chooser.Choose(f.Node(node), decision)
	}
	return f.Apply(decision), decision
}
