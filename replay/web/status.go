package web

import (
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
)

// status is the answer of /api/v1/status.
type status struct {
	State string `json:"state"` // waiting, loading or ready
	*problem
	Source string        `json:"source,omitempty"`
	Mode   eventlog.Mode `json:"mode,omitempty"`
	Live   bool          `json:"live"`
	Now    time.Time     `json:"now"`
	Oldest store.Moment  `json:"oldest,omitzero"`
	Newest store.Moment  `json:"newest,omitzero"`
	Read   uint64        `json:"read"` // the last event that the timeline, the search and nodes' histories know
}

func (s *server) status() status {
	answer := status{State: "waiting", problem: s.trouble.Load(), Now: time.Now().UTC()}
	r := s.reading.Load()
	if r == nil {
		return answer
	}
	answer.State = "ready"
	answer.Source = r.source.Name
	answer.Live = r.source.Live()
	r.mu.RLock()
	defer r.mu.RUnlock()
	answer.Mode = r.history.mode
	answer.Oldest = r.span.Oldest
	answer.Newest = r.span.Newest
	answer.Read = r.history.last.Seq
	if answer.Read >= answer.Newest.Seq {
		answer.Newest = r.history.last
	} else if answer.problem == nil {
		answer.State = "loading"
	}
	return answer
}
