package journal

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/filter"
)

// Filter selects the events that match all of its fields that are set.
type Filter struct {
	// Filter applies to the event's object. For a decision that is its pod, a victim or a displaced nominee.
	filter.Filter
	Pods     []eventlog.Key  // as subject, victim or displaced nominee
	Arrivals []store.Query   // a pod that is observed to match one of these joins Pods
	Node     filter.Pattern  // the node, the pods on it, and the decisions that name it
	Kinds    []eventlog.Kind // a decision, and what goes with it, counts as a Pod's
	Types    []eventlog.Type
}

// selector applies a Filter to a log's events, in order.
type selector struct {
	Filter
	pods map[eventlog.Key]bool
	// decisions are those that matched and have no Outcome yet. By then their pods, and so their labels, may be gone.
	decisions map[uint64]bool
}

func newSelector(f Filter) *selector {
	s := &selector{Filter: f, pods: map[eventlog.Key]bool{}, decisions: map[uint64]bool{}}
	for _, key := range f.Pods {
		s.pods[key] = true
	}
	return s
}

// noteArrival adds a pod that has just been observed to the wanted ones, if it matches Arrivals.
func (s *selector) noteArrival(state *projector.State, o *eventlog.Observed) {
	if len(s.Arrivals) == 0 || o.Kind != eventlog.KindPod || o.Op == eventlog.OpDeleted {
		return
	}
	known := store.Pod{Ref: o.Ref, Owner: store.OwnerOf(state.Pod(o.Key).Value)}
	if slices.ContainsFunc(s.Arrivals, func(q store.Query) bool { return q.Matches(known) }) {
		s.pods[o.Key] = true
	}
}

// about is what an event concerns, which is all that a Filter looks at.
type about struct {
	kind  eventlog.Kind
	keys  []eventlog.Key    // the event's own object, then any victims and displaced pods
	nodes []string          // the node where it happened, then any others that it names
	group eventlog.GroupKey // of a run's header and its Decisions
}

// matches takes labels from the state.
func (s *selector) matches(e eventlog.Event, a *about, state *projector.State) bool {
	matched := s.matchesSubject(a, state)
	switch body := e.Body.(type) {
	case *eventlog.Decision:
		if matched && !s.Labels.Empty() {
			s.decisions[e.Seq] = true
		}
	case *eventlog.Outcome:
		matched = matched || s.decisions[body.Decision]
		delete(s.decisions, body.Decision)
	}
	return matched && (len(s.Types) == 0 || slices.Contains(s.Types, e.Body.Type()))
}

func (s *selector) matchesSubject(a *about, state *projector.State) bool {
	isWanted := func(key eventlog.Key) bool { return s.pods[key] }
	isKept := func(key eventlog.Key) bool {
		objects := s.Filter.Filter
		// A namespace counts as being in itself.
		if a.kind == eventlog.KindNamespace && objects.Namespace.Matches(key.Name) {
			objects.Namespace = ""
		}
		return objects.MatchesIn(state, a.kind, key)
	}
	return (len(s.Kinds) == 0 || slices.Contains(s.Kinds, a.kind)) &&
		(len(s.Pods)+len(s.Arrivals) == 0 || a.kind == eventlog.KindPod && slices.ContainsFunc(a.keys, isWanted) || s.wantsGroup(a, state)) &&
		(s.Node == "" || slices.ContainsFunc(a.nodes, s.Node.Matches)) &&
		(s.Empty() || slices.ContainsFunc(a.keys, isKept))
}

// wantsGroup reports whether an event is about the group of a wanted pod.
func (s *selector) wantsGroup(a *about, state *projector.State) bool {
	if !a.kind.IsGroup() {
		return false
	}
	group := state.Group(eventlog.GroupKey{Kind: a.kind, Key: a.keys[0]})
	if group == nil {
		return false
	}
	for member := range group.Members() {
		if s.pods[member.Key] {
			return true
		}
	}
	return false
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
		if run := state.Run(); run != nil {
			a.group = run.Group
		}
	case *eventlog.GroupDecision:
		a.kind = body.Group.Kind
		a.keys = []eventlog.Key{body.Group.Key}
		a.group = body.Group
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
	case *eventlog.Overdraft:
		a.kind = eventlog.KindNamespace
		a.keys = []eventlog.Key{{Name: body.Namespace}}
	case *eventlog.Verdict:
		a.keys = []eventlog.Key{body.Pod.Key}
		a.at(body.Node)
		a.at(body.Chosen)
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
