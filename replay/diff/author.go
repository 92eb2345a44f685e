package diff

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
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
	binding, eviction, claim *projector.Open
	report                   uint64
}

// versionOf must be called before the event is folded, as that ends the reservations.
func versionOf(state *projector.State, e eventlog.Event, o *eventlog.Observed) version {
	v := version{seen: Author{Sequence: e.Seq, Time: e.Time, Manager: o.Manager}}
	if pod := state.Pod(o.Key); o.Kind == eventlog.KindPod && pod != nil {
		v.binding, v.eviction, v.report = pod.Placement, pod.Eviction, pod.Last.Seq
	} else if holders := state.Holders(o.Kind, o.Key); len(holders) > 0 {
		v.claim = holders[0]
	}
	return v
}

const (
	pathNode     = "spec.nodeName"
	pathDeletion = "metadata.deletionTimestamp"
)

func (v *version) authorOf(path string) Author {
	by := v.seen
	under := func(prefixes ...string) bool {
		for _, prefix := range prefixes {
			if strings.HasPrefix(path, prefix) {
				return true
			}
		}
		return false
	}
	pod, _ := v.object.(*corev1.Pod)
	bound, scheduled := pod != nil && pod.Spec.NodeName != "", "status.conditions[PodScheduled]"
	switch {
	case bound && v.binding != nil && v.binding.Node == pod.Spec.NodeName && under(pathNode, scheduled, "status.nominatedNodeName"):
		by.Manager, by.Decision = "", v.binding.Seq
	case v.eviction != nil && under("metadata.deletion", "status.conditions[DisruptionTarget]"):
		by.Manager, by.Decision, by.For = "", v.eviction.Seq, v.eviction.Pod.String()
	case !bound && v.report != 0 && under(scheduled, "status.nominatedNodeName"):
		by.Manager, by.Decision = "", v.report
	case v.claim != nil && under("spec.claimRef", "status.allocation", "status.reservedFor", "metadata.annotations[volume.kubernetes.io/selected-node]"):
		by.Manager, by.Decision, by.For = "", v.claim.Seq, v.claim.Pod.String()
	case under("metadata.deletion") || bound && under(pathNode, scheduled):
		by.Manager = "" // neither a delete nor a binding names a manager, so this one is an earlier change's
	}
	return by
}
