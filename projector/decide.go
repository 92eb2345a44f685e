package projector

import (
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
)

func (s *State) decide(e eventlog.Event, d *eventlog.Decision) error {
	if !s.synced {
		return errors.New("no decision may come before Synced")
	}
	if d.Action == eventlog.ActionWithdraw {
		return s.withdraw(d)
	}
	pod, err := s.pendingPod(d.Pod)
	if err != nil {
		return err
	}
	if d.Action == eventlog.ActionBind && d.Node == "" {
		return errors.New("the binding names no node")
	}
	if earlier := s.open[pod.Last.Seq]; earlier != nil && earlier.OnlyReports() {
		delete(s.open, earlier.Seq)
		s.mark(entryID{table: tableOpen, seq: earlier.Seq})
	}
	open := &Open{Seq: e.Seq, Time: e.Time, Decision: d}
	s.open[e.Seq] = open
	s.mark(entryID{table: tableOpen, seq: e.Seq})
	s.mark(entryID{table: tableFacts, key: pod.Key})
	s.touch(eventlog.KindPod, pod.Key)
	pod.Last, pod.Answers = Attempt{}, nil
	if d.Action == eventlog.ActionBind {
		s.reserve(open)
		return nil
	}
	pod.Nominated, pod.Last = d.Node, Attempt{e.Seq, e.Time, d.Message}
	s.evict(open)
	return nil
}

// OnlyReports reports whether the decision asks for nothing but a status
// write, so that the pod's next decision makes it needless.
func (o *Open) OnlyReports() bool {
	return (o.Action == eventlog.ActionReject || o.Action == eventlog.ActionError) && len(o.Claims) == 0
}

func (s *State) reserve(open *Open) {
	s.hold(open, eventlog.KindPod, open.Pod.Key)
	node := eventlog.Key{Name: open.Node}
	if s.Get(eventlog.KindNode, node) != nil {
		s.chosen[open.Node] = open.Seq
		s.mark(entryID{table: tableChosen, key: node})
	}
	for _, choice := range open.Volumes {
		if choice.Volume == "" {
			s.hold(open, eventlog.KindPersistentVolumeClaim, choice.Claim.Key)
		} else {
			s.hold(open, eventlog.KindPersistentVolume, eventlog.Key{Name: choice.Volume})
		}
	}
	for _, choice := range open.Claims {
		s.hold(open, eventlog.KindResourceClaim, choice.Claim.Key)
	}
}

func (s *State) evict(open *Open) {
	for _, ref := range open.Victims {
		if victim := s.Pod(ref.Key); victim != nil && victim.UID == ref.UID && !victim.Terminating() {
			s.hold(open, eventlog.KindPod, ref.Key)
		}
	}
	for _, ref := range open.Displaced {
		if pod := s.Pod(ref.Key); pod != nil && pod.UID == ref.UID {
			pod.Nominated, pod.Last.Message = "", ""
			s.touch(eventlog.KindPod, ref.Key)
			s.mark(entryID{table: tableFacts, key: ref.Key})
		}
	}
}

// withdraw frees nothing: the outcome does, once the binder has made sure that the decision cannot land.
func (s *State) withdraw(d *eventlog.Decision) error {
	open := s.open[d.Withdraws]
	if open == nil || open.Result != 0 {
		return errors.Newf("decision %d is not open", d.Withdraws)
	}
	open.Withdrawn = true
	s.mark(entryID{table: tableOpen, seq: open.Seq})
	return nil
}

func (s *State) progress(p *eventlog.Progress) error {
	open := s.open[p.Decision]
	if open == nil || open.Result != 0 || open.Action != eventlog.ActionBind {
		return errors.Newf("decision %d is not an open binding", p.Decision)
	}
	switch p.Step {
	case eventlog.StepBindByUID:
		open.ByUID = true
	case eventlog.StepGiveUp:
		open.ByUID = false
		open.Withdrawn = true
	case eventlog.StepBlocked:
		return nil
	}
	s.mark(entryID{table: tableOpen, seq: open.Seq})
	return nil
}

func (s *State) conclude(outcome *eventlog.Outcome) {
	open := s.open[outcome.Decision]
	if open == nil || open.Result != 0 {
		return // a report that a later decision replaced while it was being written
	}
	open.Result = outcome.Result
	if pod := s.Pod(open.Pod.Key); pod != nil && pod.Last.Seq == open.Seq && outcome.Result != eventlog.ResultDone {
		// The answer did not reach the pod, so the next one is no repeat.
		pod.Last = Attempt{}
		// A webhook may refuse a preemption for ever. One that has evicted nobody must not keep the node's free room from others.
		if open.Action == eventlog.ActionPreempt && outcome.Webhook != "" && len(outcome.Written) == 0 {
			s.touch(eventlog.KindPod, pod.Key)
			pod.Nominated = ""
		}
		s.mark(entryID{table: tableFacts, key: pod.Key})
	}
	// A conflict says only that the pod had changed, so a preemptor keeps the room that it made.
	if pod := s.Pod(open.Pod.Key); pod != nil && pod.Placement == open && outcome.Result != eventlog.ResultDone && outcome.Result != eventlog.ResultConflict {
		pod.Nominated = ""
		s.mark(entryID{table: tableFacts, key: pod.Key})
	}
	written := map[objectID]uint64{}
	for _, w := range slices.Backward(outcome.Written) {
		written[objectID{w.Kind, w.Key}] = w.Version
	}
	s.release(open, func(h *Hold) bool {
		if h.Kind == eventlog.KindPod && open.Action == eventlog.ActionBind {
			return outcome.Result != eventlog.ResultDone
		}
		version, wasWritten := written[objectID{h.Kind, h.Key}]
		if !wasWritten || h.Kind == eventlog.KindPod {
			return !wasWritten
		}
		h.Until = version
		object := s.Get(h.Kind, h.Key)
		return object == nil || object.Version >= h.Until
	})
}
