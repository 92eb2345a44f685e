package projector

import (
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
)

// decide opens a decision. It takes effect on the state at once, before anything is written to the API server.
func (s *State) decide(e eventlog.Event, decision *eventlog.Decision) error {
	if !s.synced {
		return errors.New("no decision may come before Synced")
	}
	if decision.Action == eventlog.ActionWithdraw {
		return s.withdraw(decision)
	}
	pod, err := s.pendingPod(decision.Pod)
	if err != nil {
		return err
	}
	if decision.Action == eventlog.ActionBind && decision.Node == "" {
		return errors.New("the binding names no node")
	}
	if earlier := s.open[pod.Last.Seq]; earlier != nil && earlier.OnlyReports() {
		saveKey(s, s.open, earlier.Seq)
		delete(s.open, earlier.Seq)
		s.markDirty(entryID{table: tableOpen, seq: earlier.Seq})
	}
	open := &Open{Seq: e.Seq, Time: e.Time, Decision: decision}
	if s.run != nil {
		open.Run = s.run.Seq
	}
	saveKey(s, s.open, e.Seq)
	s.open[e.Seq] = open
	s.markDirty(entryID{table: tableOpen, seq: e.Seq})
	s.editScheduling(pod)
	pod.Last = Attempt{}
	pod.Answers = nil
	pod.Held = decision.Held
	if decision.Action == eventlog.ActionBind {
		s.reserveBinding(open)
		return nil
	}
	pod.Nominated = decision.Node
	pod.Last = Attempt{Seq: e.Seq, Time: e.Time, Message: decision.Message}
	s.applyPreemption(open)
	return nil
}

// OnlyReports reports whether the decision asks for nothing but a status
// write, so that the pod's next decision makes it needless.
func (o *Open) OnlyReports() bool {
	return (o.Action == eventlog.ActionReject || o.Action == eventlog.ActionError) && len(o.Claims) == 0
}

// reserveBinding holds the pod's room, and the volumes and claims that were chosen with the node.
func (s *State) reserveBinding(open *Open) {
	s.hold(open, eventlog.KindPod, open.Pod.Key)
	node := eventlog.Key{Name: open.Node}
	if s.Get(eventlog.KindNode, node) != nil {
		s.saveChosen(open.Node)
		s.chosen[open.Node] = open.Seq
		s.markDirty(entryID{table: tableChosen, key: node})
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

// applyPreemption marks the victims, and takes the nomination from the less important pods that no longer fit.
func (s *State) applyPreemption(open *Open) {
	for _, ref := range open.Victims {
		if victim := s.PodOf(ref); victim != nil && !victim.Terminating() {
			s.hold(open, eventlog.KindPod, ref.Key)
		}
	}
	s.withdrawRequeued(open)
	for _, ref := range open.Displaced {
		if pod := s.PodOf(ref); pod != nil {
			s.editScheduling(pod)
			pod.Nominated = ""
			pod.Held = ""
			pod.Last.Message = ""
		}
	}
}

// withdraw only marks a decision, whose write may be on its way. What it holds is freed by its
// outcome, once the binder has made sure that the write cannot succeed any more.
func (s *State) withdraw(decision *eventlog.Decision) error {
	open := s.open[decision.Withdraws]
	if open == nil || open.Result != 0 {
		return errors.Newf("decision %d is not open", decision.Withdraws)
	}
	s.saveOpen(open)
	open.Withdrawn = true
	s.markDirty(entryID{table: tableOpen, seq: open.Seq})
	return nil
}

func (s *State) progress(p *eventlog.Progress) error {
	open := s.open[p.Decision]
	if open == nil || open.Result != 0 || open.Action != eventlog.ActionBind {
		return errors.Newf("decision %d is not an open binding", p.Decision)
	}
	s.saveOpen(open)
	switch p.Step {
	case eventlog.StepBindByUID:
		open.ByUID = true
	case eventlog.StepGiveUp:
		open.ByUID = false
		open.Withdrawn = true
	case eventlog.StepWithdrawn:
		open.Withdrawn = true
	case eventlog.StepClaimCreated:
		return nil
	case eventlog.StepBlocked:
		// A webhook that blocks a victim's withdrawal must not keep the room from the preemptor.
		ended := s.endRequeuing(open)
		if !ended {
			return nil
		}
		open.WithdrawalBlocked = true
	}
	s.markDirty(entryID{table: tableOpen, seq: open.Seq})
	return nil
}

// applyOutcome ends the holds on what the binder did not write. The others last until the write is observed.
func (s *State) applyOutcome(outcome *eventlog.Outcome) {
	open := s.open[outcome.Decision]
	if open == nil || open.Result != 0 {
		return // A later decision replaced this report while it was being written.
	}
	s.saveOpen(open)
	open.Result = outcome.Result
	failed := outcome.Result != eventlog.ResultDone
	if pod := s.Pod(open.Pod.Key); pod != nil && failed {
		s.applyFailure(pod, open, outcome)
	}
	s.endRequeuing(open)
	// If an object was written twice, the first version counts.
	written := map[objectID]uint64{}
	for _, write := range slices.Backward(outcome.Written) {
		written[objectID{write.Kind, write.Key}] = write.Version
	}
	s.release(open, func(hold *Hold) bool {
		if hold.Kind == eventlog.KindPod && open.Action == eventlog.ActionBind {
			return failed
		}
		if hold.Kind == eventlog.KindPod && open.requeues(hold.Key) {
			return false
		}
		version, wasWritten := written[objectID{hold.Kind, hold.Key}]
		if !wasWritten || hold.Kind == eventlog.KindPod {
			return !wasWritten
		}
		// The watch may have shown the write before its outcome was logged.
		hold.Until = version
		object := s.Get(hold.Kind, hold.Key)
		if object == nil {
			return !open.creates(hold)
		}
		return object.Version >= hold.Until
	})
	s.releaseDeletedClaim(open, s.Highest(eventlog.KindResourceClaim))
}

// applyFailure updates the pod of a decision that was not carried out.
func (s *State) applyFailure(pod *Pod, open *Open, outcome *eventlog.Outcome) {
	save(s, pod)
	if pod.Last.Seq == open.Seq {
		// The answer did not reach the pod, so the next one is no repeat.
		pod.Last = Attempt{}
		// A webhook may refuse a preemption for ever. One that has evicted nobody must not keep the node's free room from others.
		if open.Action == eventlog.ActionPreempt && outcome.Webhook != "" && len(outcome.Written) == 0 {
			s.touch(eventlog.KindPod, pod.Key)
			pod.Nominated = ""
		}
		if outcome.RefusedVictim != (eventlog.Ref{}) {
			pod.rememberRefusal(outcome.RefusedVictim)
		}
		s.markDirty(entryID{table: tableScheduling, key: pod.Key})
	}
	if pod.Placement == open && open.Run != 0 && pod.Group != nil {
		s.keepNodeOfMember(pod, open.Node)
		return
	}
	// A conflict says only that the pod had changed, so a preemptor keeps the room that it made.
	if pod.Placement == open && outcome.Result != eventlog.ResultConflict {
		pod.Nominated = ""
		s.markDirty(entryID{table: tableScheduling, key: pod.Key})
	}
}
