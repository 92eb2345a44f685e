package projector

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

// Predecoded is as much of an observed object as can be decoded without the state, and so on any goroutine.
type Predecoded struct {
	of          *eventlog.Observed
	value       eventlog.Object // a pod lacks its spec, which the state may have already
	hasMetadata bool
}

// Predecode returns the zero Predecoded for an event with no whole object, or with one that the fold will refuse.
func Predecode(e eventlog.Event) Predecoded {
	o, ok := e.Body.(*eventlog.Observed)
	if !ok || o.Op == eventlog.OpDeleted || len(o.Delta) > 0 {
		return Predecoded{}
	}
	draft := Predecoded{of: o, value: o.Kind.New(), hasMetadata: o.Op == eventlog.OpAdded}
	pod, isPod := draft.value.(*corev1.Pod)
	if !isPod {
		if draft.value.Unmarshal(o.Object) != nil {
			return Predecoded{}
		}
		return draft
	}
	metadata, rest, err := splitPod(o.Object)
	if err != nil || pod.Status.Unmarshal(rest.status) != nil || draft.hasMetadata && pod.ObjectMeta.Unmarshal(metadata.value) != nil {
		return Predecoded{}
	}
	return draft
}

// UsePredecoded gives a Predecoded to the Apply of its event, which must come next. It saves time and changes no result.
func (s *State) UsePredecoded(draft Predecoded) { s.draft = draft }

func (s *State) takeDraft(o *eventlog.Observed) (draft Predecoded) {
	if s.draft.of == o {
		draft, s.draft = s.draft, Predecoded{}
	}
	return draft
}
