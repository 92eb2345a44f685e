package web

import (
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/coverage"
)

// status is the answer of /api/v1/status.
type status struct {
	State string `json:"state"` // waiting, loading or ready
	*problem
	Source string        `json:"source,omitempty"`
	Mode   eventlog.Mode `json:"mode,omitempty"`
	Plan   bool          `json:"plan,omitempty"` // the log is that of a plan
	coverage.Liveness
	Now time.Time `json:"now"`
	// CurrentAt is the last time at which the log's end is known to have been the present.
	CurrentAt time.Time    `json:"currentAt,omitzero"`
	Oldest    store.Moment `json:"oldest,omitzero"`
	Newest    store.Moment `json:"newest,omitzero"`
	Read      uint64       `json:"read"` // the last event that the timeline and the search know
}

func (s *server) status() status {
	answer := status{State: "waiting", problem: s.trouble.Load(), Now: time.Now().UTC()}
	r := s.reading.Load()
	if r == nil {
		return answer
	}
	answer.State = "ready"
	answer.Source = r.source.Name
	answer.Plan = r.planFile() != ""
	r.mu.RLock()
	defer r.mu.RUnlock()
	answer.Mode = r.history.mode
	answer.Oldest = r.span.Oldest
	answer.Newest = r.span.Newest
	answer.Read = r.history.last.Seq
	answer.Liveness = r.liveness()
	answer.CurrentAt = r.currentAt(answer.Now)
	if r.reply.NATSDown() {
		answer.problem = nil // the notice says it
	}
	// The page cannot be live past an event that it cannot read.
	answer.Live = answer.Live && answer.problem == nil
	if answer.Read >= answer.Newest.Seq {
		answer.Newest = r.history.last
	} else if answer.problem == nil {
		answer.State = "loading"
	}
	return answer
}
