package projector

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

// Draft is as much of an observed object as can be decoded without the state, and so on any goroutine.
type Draft struct {
	of          *eventlog.Observed
	value       eventlog.Object // a pod lacks its spec, which the state may have already
	hasMetadata bool
}

// DraftOf returns the zero Draft for an event with no whole object, or with one that the fold will refuse.
func DraftOf(e eventlog.Event) Draft {
	o, ok := e.Body.(*eventlog.Observed)
	if !ok || o.Op == eventlog.OpDeleted || len(o.Delta) > 0 {
		return Draft{}
	}
	draft := Draft{of: o, value: o.Kind.New(), hasMetadata: o.Op == eventlog.OpAdded}
	pod, isPod := draft.value.(*corev1.Pod)
	if !isPod {
		if draft.value.Unmarshal(o.Object) != nil {
			return Draft{}
		}
		return draft
	}
	metadata, rest, err := splitPod(o.Object)
	if err != nil || pod.Status.Unmarshal(rest.status) != nil || draft.hasMetadata && pod.ObjectMeta.Unmarshal(metadata.value) != nil {
		return Draft{}
	}
	return draft
}

// Offer gives a Draft to the Apply of its event, which must come next. It saves time and changes no result.
func (s *State) Offer(draft Draft) { s.draft = draft }

func (s *State) takeDraft(o *eventlog.Observed) (draft Draft) {
	if s.draft.of == o {
		draft, s.draft = s.draft, Draft{}
	}
	return draft
}
