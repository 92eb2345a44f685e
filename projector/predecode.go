package projector

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

// Predecoded is as much of an observed object as can be decoded without the state, and so on any goroutine.
type Predecoded struct {
	event       *eventlog.Observed
	value       eventlog.Object // a pod lacks its spec, which the state may have already
	hasMetadata bool
}

// Predecode lets a reader of the log decode events in parallel, ahead of the fold. It returns the zero
// value for an event with no whole object, or with a damaged one, which the fold then refuses itself.
func Predecode(e eventlog.Event) Predecoded {
	observed, ok := e.Body.(*eventlog.Observed)
	if !ok || observed.Op == eventlog.OpDeleted || len(observed.Delta) > 0 {
		return Predecoded{}
	}
	early := Predecoded{event: observed, value: observed.Kind.New(), hasMetadata: observed.Op == eventlog.OpAdded}
	if err := early.unmarshal(observed.Object); err != nil {
		return Predecoded{}
	}
	return early
}

func (p Predecoded) unmarshal(raw []byte) error {
	pod, isPod := p.value.(*corev1.Pod)
	if !isPod {
		return p.value.Unmarshal(raw)
	}
	parts, err := splitPod(raw)
	if err == nil {
		err = pod.Status.Unmarshal(parts.status)
	}
	if err == nil && p.hasMetadata {
		err = pod.ObjectMeta.Unmarshal(parts.metadata.value)
	}
	return err
}

// UsePredecoded hands a value to the Apply of its event, which must come next. It saves time and changes no result.
func (s *State) UsePredecoded(early Predecoded) { s.early = early }

func (s *State) takePredecoded(observed *eventlog.Observed) Predecoded {
	early := s.early
	if early.event != observed {
		return Predecoded{}
	}
	s.early = Predecoded{}
	return early
}
