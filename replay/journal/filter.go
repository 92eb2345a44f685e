package journal

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
)

// Filter selects the events that match all of its fields that are set.
type Filter struct {
	Pods      []eventlog.Key // as subject, victim or displaced nominee
	Arrivals  []store.Query  // a pod that is observed to match one of these joins Pods
	Node      string         // the node, the pods on it, and the decisions that name it
	Namespace string
	Kinds     []eventlog.Kind // a decision, and what goes with it, counts as a Pod's
	Types     []eventlog.Type

	arrived map[eventlog.Key]bool
}

// about is what an event concerns, which is all that a Filter looks at.
type about struct {
	kind  eventlog.Kind
	keys  []eventlog.Key // the event's own object, then any victims and displaced pods
	nodes []string       // the node where it happened, then any others that it names
}

func (f *Filter) matches(t eventlog.Type, a *about) bool {
	isWanted := func(k eventlog.Key) bool { return f.arrived[k] || slices.Contains(f.Pods, k) }
	inNamespace := func(k eventlog.Key) bool {
		return k.Namespace == f.Namespace || a.kind == eventlog.KindNamespace && k.Name == f.Namespace
	}
	return (len(f.Types) == 0 || slices.Contains(f.Types, t)) &&
		(len(f.Kinds) == 0 || slices.Contains(f.Kinds, a.kind)) &&
		(len(f.Pods)+len(f.Arrivals) == 0 || a.kind == eventlog.KindPod && slices.ContainsFunc(a.keys, isWanted)) &&
		(f.Namespace == "" || slices.ContainsFunc(a.keys, inNamespace)) &&
		(f.Node == "" || slices.Contains(a.nodes, f.Node))
}

// aboutOf reads the state before the event, which alone knows where a deleted pod was and what an Outcome is for.
func aboutOf(body eventlog.Body, state *projector.State) about {
	a := about{kind: eventlog.KindPod}
	switch body := body.(type) {
	case *eventlog.Observed:
		a.kind = body.Kind
		a.keys = []eventlog.Key{body.Key}
		a.place(state.Get(body.Kind, body.Key))
	case *eventlog.Decision:
		a.decision(body)
		a.openDecision(state, body.Withdraws)
	case *eventlog.Outcome:
		a.keys = []eventlog.Key{body.Pod}
		a.openDecision(state, body.Decision)
	case *eventlog.Progress:
		a.keys = []eventlog.Key{body.Pod.Key}
		a.openDecision(state, body.Decision)
	case *eventlog.Answer:
		a.keys = []eventlog.Key{body.Pod.Key}
	case *eventlog.Deferral:
		a.keys = []eventlog.Key{body.Pod.Key}
	case *eventlog.SetAside:
		a.keys = []eventlog.Key{body.Pod.Key}
	case *eventlog.Pause:
		a.kind = eventlog.KindNamespace
		a.keys = []eventlog.Key{{Name: body.Namespace}}
	case *eventlog.Verdict:
		a.keys = []eventlog.Key{body.Pod.Key}
		a.nodes = []string{body.Node, body.Chosen}
	default:
		a.kind = 0
	}
	return a
}

func (a *about) openDecision(state *projector.State, seq uint64) {
	if open := state.Open(seq); open != nil {
		a.decision(open.Decision)
	}
}

func (a *about) decision(d *eventlog.Decision) {
	a.keys = append(a.keys, d.Pod.Key)
	for _, other := range slices.Concat(d.Victims, d.Displaced) {
		a.keys = append(a.keys, other.Key)
	}
	a.at(d.Node)
}

func (a *about) place(object *projector.Object) {
	if object == nil {
		return
	}
	switch value := object.Value().(type) {
	case *corev1.Node, *storagev1.CSINode:
		a.at(object.Name)
	case *corev1.Pod:
		a.at(value.Spec.NodeName)
	case *storagev1.VolumeAttachment:
		a.at(value.Spec.NodeName)
	}
}

func (a *about) at(node string) {
	if node != "" {
		a.nodes = append(a.nodes, node)
	}
}
