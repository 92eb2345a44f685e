package diff

import (
	"slices"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/journal"
)

// Author says when a change was observed and who made it. With neither Manager nor Decision, the log cannot tell.
type Author struct {
	Sequence uint64    `json:"sequence"`
	Time     time.Time `json:"time"`
	Manager  string    `json:"manager,omitempty"`  // the field manager
	Decision uint64    `json:"decision,omitempty"` // Berth's own, that the change carries out
	For      string    `json:"for,omitempty"`      // that decision's pod, if it is not the object itself
}

// version is one state of an object, with the decisions that were at work on it just before.
type version struct {
	object                   eventlog.Object
	seen                     Author
	binding, eviction, claim *projector.Open // the open decisions that place the pod, evict it, or hold the claim or volume
	lastAttempt              uint64          // the decision whose result is written to a pending pod's status
}

// versionOf must be called before the event is folded, as that ends the reservations.
func versionOf(state *projector.State, e eventlog.Event, o *eventlog.Observed) version {
	v := version{seen: Author{Sequence: e.Seq, Time: e.Time, Manager: journal.Manager(state, o)}}
	if pod := state.Pod(o.Key); o.Kind == eventlog.KindPod && pod != nil {
		v.binding = pod.Placement
		if !pod.Requeuing() {
			v.eviction = pod.Eviction
		}
		v.lastAttempt = pod.Last.Seq
	} else if holders := state.Holders(o.Kind, o.Key); len(holders) > 0 {
		v.claim = holders[0]
	}
	return v
}

const (
	pathNode     = "spec.nodeName"
	pathDeletion = "metadata.deletionTimestamp"
)

// authorOf says who changed a field in this version. Berth's own writes are recognised by their
// fields, since the field manager does not say which decision they carry out.
func (v *version) authorOf(path string) Author {
	const scheduled, nominated = "status.conditions[PodScheduled]", "status.nominatedNodeName"
	under := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
	}
	node := nodeOf(v.object)
	bound := node != ""
	by := Author{Sequence: v.seen.Sequence, Time: v.seen.Time}
	switch {
	case bound && v.binding != nil && v.binding.Node == node && under(pathNode, scheduled, nominated):
		by.Decision = v.binding.Seq
	case !bound && v.binding != nil && under(nominated):
		by.Decision = v.binding.Seq
	case v.eviction != nil && under("metadata.deletion", "status.conditions[DisruptionTarget]"):
		by.Decision = v.eviction.Seq
		by.For = v.eviction.Pod.String()
	case !bound && v.lastAttempt != 0 && under(scheduled, nominated):
		by.Decision = v.lastAttempt
	case v.claim != nil && under("spec.claimRef", "status.allocation", "status.reservedFor", "metadata.annotations[volume.kubernetes.io/selected-node]"):
		by.Decision = v.claim.Seq
		by.For = v.claim.Pod.String()
	case under("metadata.deletion") || bound && under(pathNode, scheduled):
		// Neither a delete nor a binding names a manager, so the object's last manager made some earlier change.
	default:
		by.Manager = v.seen.Manager
	}
	return by
}
