package projector

import (
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
)

// Overdrafts returns the namespaces whose Overdraft is not over, in the order in which they began.
func (s *State) Overdrafts() []string { return s.overdrafts }

// overdraft makes a new list, since a caller may still have the old one.
func (s *State) overdraft(o *eventlog.Overdraft) {
	if s.inTrial() { // a trial has no limit, and could not undo this
		return
	}
	s.overdrafts = slices.DeleteFunc(slices.Clone(s.overdrafts), func(namespace string) bool { return namespace == o.Namespace })
	if !o.Over {
		s.overdrafts = append(s.overdrafts, o.Namespace)
	}
}
