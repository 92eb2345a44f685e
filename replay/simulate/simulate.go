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
	var decisions []*eventlog.Decision
	s.core.Advance(s.Now) // the pods arrive, and the queue fills, before the first decision
	leaving := s.leavingVictims()
	decided := func(d *eventlog.Decision) {
		s.Now, decisions = s.Now.Add(VirtualStep), append(decisions, d)
		if recording != nil {
			s.checkpoint(ctx, recording)
		}
	}
	start := time.Now()
	if s.Settle(ctx, decided); len(leaving) > 0 {
		s.Now = s.Now.Add(settings.MaxBackoff) // so that the pods which they wake are ready
		for _, victim := range leaving {
			s.evict(victim)
		}
		s.Settle(ctx, decided)
	}
	result := &Result{Decisions: len(decisions), DecideSeconds: time.Since(start).Seconds()}
	if s.err == nil && recording != nil {
		s.err = recording.Flush(ctx)
	}
	if s.err != nil {
		return nil, s.err
	}
	result.tally(s, decisions)
	return result, nil
}

// leavingVictims returns the pods that an earlier preemption left terminating. No kubelet is there to end them.
func (s *Scratch) leavingVictims() (victims []eventlog.Ref) {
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
	if s.fail(err); checkpoint != nil {
		s.Emit(checkpoint)
	}
}

// Settle decides and carries out until nothing is left but pods that wait for a
// change, or that keep failing. decided sees each decision once it is carried out.
func (s *Scratch) Settle(ctx context.Context, decided func(*eventlog.Decision)) {
	for progress := true; progress && s.err == nil; {
		progress = s.Drain(ctx, decided)
		if progress = progress && s.core.Pending().Backoff > 0; progress {
			s.Now = s.Now.Add(s.core.Config().MaxBackoff)
		}
	}
}

// Drain is like Settle, but lets no time pass. It reports whether it logged a decision.
func (s *Scratch) Drain(ctx context.Context, decided func(*eventlog.Decision)) (progress bool) {
	s.core.Advance(s.Now)
	for s.err == nil {
		step, ok := s.core.Next()
		switch {
		case !ok:
			return progress
		case step.Question != nil:
			s.Answer(ctx, step.Question)
		case step.Decision != nil && !step.Repeat:
			s.CarryOut(s.Emit(step.Decision))
			decided(step.Decision)
			progress = true
		}
		if err := ctx.Err(); err != nil {
			s.fail(err)
		}
	}
	return progress
}

func (r *Result) tally(s *Scratch, decisions []*eventlog.Decision) {
	r.Placements, r.Pending, r.Preempted = map[string]string{}, map[string]string{}, map[string]string{}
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
		if r.Pending[key.String()] = pod.Last.Message; pod.Last.Seq == 0 {
			r.Pending[key.String()] = s.core.Gate(key)
		}
	}
	r.Bound, r.Unschedulable = len(r.Placements), len(r.Pending)
}
