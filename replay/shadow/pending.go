package shadow

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/scheduler"
)

const (
	// sweepEvery is how often, in the log's time, the pods that the other scheduler leaves pending are tried again.
	sweepEvery = 5 * time.Minute
	// patience is how long it may take to try a pod again after a change. Its backoff is 10 s at most by default.
	patience = 30 * time.Second
)

// sweep judges the pods that are still pending. The record shows only the first of the other scheduler's rejections.
// Before the end, a pod that has only just come to fit is no disagreement.
func (j *judge) sweep(ctx context.Context, at store.Moment, isEnd bool) error {
	j.world.show(nil)
	var left []*projector.Object
	for pod := range j.world.state.Pods() {
		waits := pod.Pending() && !pod.Terminating() && pod.Nominated == "" && unschedulable(pod.Value)
		if waits && j.serves(pod.Value) && j.wanted(pod.Value) {
			left = append(left, pod.Object)
		}
	}
	slices.SortFunc(left, func(a, b *projector.Object) int { return a.Compare(b.Key) })
	for _, pod := range left {
		s := j.subjectOf(pod, at, patience)
		if s.isAnsweredSoon() {
			continue
		}
		// The world numbers its events by itself. All changes within the patience count, whenever the pod came.
		s.object = new(*pod)
		s.object.Since = 0
		if err := j.judgePending(ctx, s, isEnd); err != nil {
			return err
		}
	}
	return nil
}

// isAnsweredSoon reports whether the other scheduler is about to bind or nominate the pod.
func (s *subject) isAnsweredSoon() bool {
	for _, c := range s.later() {
		if c.time.Sub(s.Time) > patience {
			return false
		}
		if s.owns(c) && (c.binds || c.nominates() != "") {
			return true
		}
	}
	return false
}

// isJustHandedOver reports whether it was Berth that found no node for the pod, and the other scheduler may not have tried it yet.
func (s *subject) isJustHandedOver() bool {
	return s.rejectedByBerth[s.object.Ref] && s.Time.Sub(s.began) < patience
}

// judgePending judges that the other scheduler found no node for a pod. A pod has at most one disagreement.
func (j *judge) judgePending(ctx context.Context, s *subject, listRace bool) error {
	listed := j.pending[s.object.Ref]
	j.pending[s.object.Ref] = listed // it has been seen
	if listed != nil && listed.Cause != CauseRace || !j.standsForGang(s.object.Key) {
		return nil
	}
	staysPending := func(a *scheduler.Assessment) bool {
		return a.Decision.Action != eventlog.ActionBind && a.Decision.Action != eventlog.ActionPreempt && !movesGang(a)
	}
	a, err := s.assess(ctx, s.base, "")
	if err != nil || staysPending(a) {
		return err
	}
	d := s.disagreement(KindPending, "")
	d.Chosen = a.Decision.Node
	d.Reason = inWords(a.Decision)
	if movesGang(a) {
		d.Reason = fmt.Sprintf("Berth would %s for %d pod(s) of its gang", gangVerbs[a.Group.Action], a.Group.Fit)
	}
	extended := a.Extended
	preempts := a.Decision.Action == eventlog.ActionPreempt
	raced, err := s.inAnyView(ctx, "", staysPending)
	raced = raced || s.isJustHandedOver()
	switch {
	case raced && (listed != nil || !listRace):
		return nil
	case raced:
		d.Cause = CauseRace
	case extended:
		d.Cause = CauseUnknown
		d.Reason = extendersNotCalled
	case preempts:
		d.Cause = CauseReal
		d.Plugin = preemptionPlugin
	default:
		d.Cause = CauseReal // the record has no message, so it does not show which of its filters objects
	}
	rest := &j.summary.Pending.Rest
	if listed != nil {
		*rest = slices.DeleteFunc(*rest, func(other *Disagreement) bool { return other == listed })
	}
	*rest = append(*rest, d)
	j.pending[s.object.Ref] = d
	return err
}
