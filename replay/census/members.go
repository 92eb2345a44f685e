package census

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/scheduler"
)

// Outcome is how one of a workload's pods stands.
type Outcome string

// The outcomes. A Workload counts both OutcomePlaced and OutcomeOnDeadNode as placed.
const (
	OutcomePending     Outcome = "pending"
	OutcomeOnDeadNode  Outcome = "onDeadNode"
	OutcomeTerminating Outcome = "terminating"
	OutcomePlaced      Outcome = "placed"
	OutcomeFinished    Outcome = "finished"
)

// Outcomes lists every outcome, the gravest first.
var Outcomes = []Outcome{OutcomePending, OutcomeOnDeadNode, OutcomeTerminating, OutcomePlaced, OutcomeFinished}

// OutcomeOf says how a pod stands.
func OutcomeOf(state *projector.State, pod *projector.Pod) Outcome {
	switch {
	case pod.Finished():
		return OutcomeFinished
	case pod.Value.DeletionTimestamp != nil:
		return OutcomeTerminating
	case pod.Pending():
		return OutcomePending
	case isDead(state, pod.Node()):
		return OutcomeOnDeadNode
	default:
		return OutcomePlaced
	}
}

// ZoneOf returns a node's zone, or "" if it has none or is gone.
func ZoneOf(state *projector.State, name string) string {
	node := state.Node(name)
	if node == nil {
		return ""
	}
	return cmp.Or(node.Labels[corev1.LabelTopologyZone], node.Labels[corev1.LabelFailureDomainBetaZone])
}

// Member is one of a workload's pods.
type Member struct {
	eventlog.Ref
	Outcome Outcome `json:"outcome"`
	Node    string  `json:"node,omitempty"`
	Zone    string  `json:"zone,omitempty"`
	// These are of a pending pod.
	Why           string  `json:"why,omitempty"`
	NominatedNode string  `json:"nominatedNode,omitempty"`
	WaitSeconds   float64 `json:"waitSeconds,omitempty"`
}

// MembersOf lists the pods that WorkloadOf counts, in the order of Outcomes and then by name.
func MembersOf(core *scheduler.Core, namespace string, owner store.Owner, now time.Time) []Member {
	state := core.State()
	members := []Member{}
	reasons := groupReasons{}
	for _, pod := range podsOf(state, namespace, owner) {
		m := Member{Ref: pod.Ref, Outcome: OutcomeOf(state, pod), Node: cmp.Or(pod.Node(), pod.Value.Spec.NodeName)}
		m.Zone = ZoneOf(state, m.Node)
		if m.Outcome == OutcomePending {
			pending := pendingOf(core, pod, now, reasons)
			m.Why = pending.Why()
			m.NominatedNode = pending.NominatedNode
			m.WaitSeconds = pending.WaitSeconds
		}
		members = append(members, m)
	}
	slices.SortStableFunc(members, func(a, b Member) int { return slices.Index(Outcomes, a.Outcome) - slices.Index(Outcomes, b.Outcome) })
	return members
}

// Tally is a workload, with the number of its pods that have each outcome.
type Tally struct {
	WorkloadName
	Pods map[Outcome]int `json:"pods"`
}

// Tallies lists the workloads that have pods or want some, by namespace and name.
func Tallies(state *projector.State) []Tally {
	owners := NewOwners(state)
	byName := map[WorkloadName]map[Outcome]int{}
	tallies := []Tally{}
	for pod := range state.Pods() {
		name := owners.WorkloadOf(pod.Value)
		if name.Name == "" {
			continue
		}
		if byName[name] == nil {
			byName[name] = map[Outcome]int{}
			tallies = append(tallies, Tally{WorkloadName: name, Pods: byName[name]})
		}
		byName[name][OutcomeOf(state, pod)]++
	}
	for word, kind := range controllerKinds {
		if kind == eventlog.KindDeployment {
			continue // Its ReplicaSets speak for it.
		}
		for _, key := range state.Keys(kind) {
			name := NameOf(key.Namespace, owners.TopOf(key.Namespace, store.Owner{Kind: word, Name: key.Name}))
			if byName[name] == nil && wantsPods(state, word, key) {
				byName[name] = map[Outcome]int{}
				tallies = append(tallies, Tally{WorkloadName: name, Pods: byName[name]})
			}
		}
	}
	slices.SortFunc(tallies, func(a, b Tally) int { return cmp.Or(a.Compare(b.Key), cmp.Compare(a.Kind, b.Kind)) })
	return tallies
}

// wantsPods reports whether a controller that has no pods should have some.
func wantsPods(state *projector.State, kind string, key eventlog.Key) bool {
	w := &Workload{Kind: kind, Namespace: key.Namespace, Name: key.Name}
	w.countWanted(state, nil)
	return w.Wanted != nil && *w.Wanted > 0
}
