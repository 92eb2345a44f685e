package simulate

import (
	"context"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// VirtualStep is the time that a simulated decision takes.
const VirtualStep = time.Millisecond

// Result is how the pods that were pending at the start ended up.
type Result struct {
	Bound         int `json:"bound"`
	Unschedulable int `json:"unschedulable"`
	Decisions     int `json:"decisions"`
	// DecideSeconds is all the time from the first decision to the last, queue and fold included.
	DecideSeconds float64           `json:"decideSeconds"`
	Placements    map[string]string `json:"placements"` // pod to node
	Pending       map[string]string `json:"pending"`    // pod to the reason; gated pods too
	Preempted     map[string]string `json:"preempted"`  // victim to preemptor
}

// Run schedules the pending pods among the objects, which all exist before the
// first decision and queue in their order. It writes its events to log, unless that is nil.
func Run(ctx context.Context, objects []eventlog.Object, settings *config.Config, options scheduler.Options, log eventlog.Store) (*Result, error) {
	s, err := NewScratch(projector.New(), options)
	if err != nil {
		return nil, err
	}
	var recording *store.Recording
	if log != nil {
		recording = store.NewRecording(log, eventlog.Position{})
		s.Sink = func(e eventlog.Event) error { return recording.Add(ctx, e) }
	}
	if err := s.Begin(settings, objects); err != nil {
		return nil, err
	}
	result := &Result{Placements: map[string]string{}, Pending: map[string]string{}, Preempted: map[string]string{}}
	var effective []*eventlog.Decision // These are the decisions that bind or evict.
	decided := func(d *eventlog.Decision) {
		s.Now = s.Now.Add(VirtualStep)
		result.Decisions++
		if d.Action == eventlog.ActionBind || len(d.Victims) > 0 {
			effective = append(effective, d)
		}
		if recording != nil {
			s.checkpoint(ctx, recording)
		}
	}
	s.core.Advance(s.Now) // This fills the queue, which is no part of the time that is measured.
	terminating := s.terminatingVictims()
	start := time.Now()
	s.Settle(ctx, decided)
	if len(terminating) > 0 {
		s.Now = s.Now.Add(settings.MaxBackoff) // The pods that the deletions wake must not be backing off.
		for _, victim := range terminating {
			s.Remove(victim)
		}
		s.Settle(ctx, decided)
	}
	result.DecideSeconds = time.Since(start).Seconds()
	if s.err == nil && recording != nil {
		s.err = recording.Flush(ctx)
	}
	if s.err != nil {
		return nil, s.err
	}
	result.summarize(s, effective)
	return result, nil
}

// terminatingVictims returns the pods that an earlier preemption left terminating. No kubelet is there to end them.
func (s *Scratch) terminatingVictims() (victims []eventlog.Ref) {
	for pod := range s.state.Pods() {
		if pod.Preempted() {
			victims = append(victims, pod.Ref)
		}
	}
	slices.SortFunc(victims, func(a, b eventlog.Ref) int { return a.Compare(b.Key) })
	return victims
}

func (s *Scratch) checkpoint(ctx context.Context, recording *store.Recording) {
	checkpoint, err := recording.Checkpoint(ctx, s.state)
	s.Fail(err)
	if checkpoint != nil {
		s.Emit(checkpoint)
	}
}

func (r *Result) summarize(s *Scratch, decisions []*eventlog.Decision) {
	for _, d := range decisions {
		if d.Action == eventlog.ActionBind {
			r.Placements[d.Pod.String()] = d.Node
		}
		for _, victim := range d.Victims {
			r.Preempted[victim.String()] = d.Pod.String()
			delete(r.Placements, victim.String())
		}
	}
	for _, key := range s.state.Keys(eventlog.KindPod) {
		pod := s.state.Pod(key)
		if !pod.Pending() || pod.Terminating() {
			continue
		}
		reason := pod.Last.Message
		if pod.Last.Seq == 0 { // A pod that was never tried is gated.
			reason = s.core.Gate(key)
		}
		r.Pending[key.String()] = reason
	}
	r.Bound = len(r.Placements)
	r.Unschedulable = len(r.Pending)
}
