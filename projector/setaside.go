package projector

import (
	"bytes"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
)

// SetAside returns why a pending pod is set aside, or nil.
func (s *State) SetAside(key eventlog.Key) *eventlog.SetAside { return s.setAside[key] }

// PodsSetAside returns the pods that are set aside, sorted.
func (s *State) PodsSetAside() []eventlog.Key {
	return slices.SortedFunc(maps.Keys(s.setAside), eventlog.Key.Compare)
}

func (s *State) setPodAside(event *eventlog.SetAside) error {
	if _, err := s.pendingPod(event.Pod); err != nil {
		return err
	}
	saveKey(s, s.setAside, event.Pod.Key)
	s.setAside[event.Pod.Key] = event
	s.markDirty(entryID{table: tableSetAside, key: event.Pod.Key})
	return nil
}

func (s *State) endSetAside(key eventlog.Key) {
	if s.setAside[key] != nil {
		saveKey(s, s.setAside, key)
		delete(s.setAside, key)
		s.markDirty(entryID{table: tableSetAside, key: key})
	}
}

// reviewSetAside gives a pod another try if its spec or labels differ from the version before, since
// an edit is how a user asks for one. A pod that is no longer pending is not set aside either.
func (s *State) reviewSetAside(pod, before *Pod) {
	if !pod.Pending() || pod.Spec != before.Spec || !maps.Equal(pod.Value.Labels, before.Value.Labels) {
		s.endSetAside(pod.Key)
	}
}

// retrySetAside gives every pod another try under an Epoch that may have cured the cause. A mere restart gives none.
func (s *State) retrySetAside(next *eventlog.Epoch) {
	if s.epoch == nil || s.epoch.Version == next.Version && bytes.Equal(s.epoch.Config, next.Config) {
		return
	}
	for key := range s.setAside {
		s.endSetAside(key)
	}
}
