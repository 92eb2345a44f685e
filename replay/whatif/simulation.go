package whatif

import (
	"context"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/simulate"
)

// simulation is the closed loop after it has left the record. Recorded events are now its input:
// it takes what came from outside, and drops what followed from the recorded decisions.
type simulation struct {
	*simulate.Model
	*replayer
	change
	since uint64          // the first event that was not followed
	epoch *eventlog.Epoch // the record's
	awake bool            // the recorded scheduler was deciding; its outages are kept
	stale bool            // something happened since the queue was last drained

	inputs       inputs
	replacements replacements

	// placed has the pods whose node is the simulation's to choose, and says whether their run time has begun.
	placed map[eventlog.Ref]bool

	endings  []ending                    // soonest last
	settled  map[objectID]choice         // claims that the simulation's decisions, or those it took over, have settled
	deferred map[eventlog.Ref][]objectID // claims that go when their pod does
}

type ending struct {
	time time.Time
	pod  eventlog.Ref
}

func (r *replayer) leaveRecord(ctx context.Context, e eventlog.Event) error {
	state := r.core.State()
	epoch, _ := state.Epoch()
	s := &simulation{
		Model: simulate.NewModel(simulate.TakeOver(r.core, r.Core.Registry)), replayer: r, change: newChange(),
		replacements: replacements{latest: map[eventlog.Ref]eventlog.Ref{}, original: map[eventlog.Ref]eventlog.Ref{}},
		since:        e.Seq, epoch: epoch, awake: true, stale: true,
		placed: map[eventlog.Ref]bool{}, settled: map[objectID]choice{}, deferred: map[eventlog.Ref][]objectID{},
	}
	s.inputs = inputsOf(state)
	r.sim = s
	r.report.SimulatedFrom = &store.Moment{Seq: e.Seq, Time: e.Time}
	r.notes.add(assumeSimulated)
	r.notes.add(assumeArrivals)
	if !r.ChangesCluster() {
		s.Now = e.Time
	}
	s.Sink = s.seen
	s.Respond = s.answer
	s.Decided = s.decided
	s.ReplaceVictims = s.replacesVictim
	s.FollowsRecord = r.First <= r.Last
	s.Templates = r.templates
	for _, key := range state.Keys(eventlog.KindPod) {
		s.adopt(state.Pod(key))
	}
	for _, open := range state.OpenDecisions() {
		noteChoices(s.settled, open.Seq, open.Decision)
		s.Complete(open)
		s.begin(open.Decision)
	}
	// The simulation's writes never fail, and nothing else would lift a pause.
	for _, pause := range state.Pauses() {
		s.Emit(&eventlog.Pause{Namespace: pause.Namespace, Lifted: true})
	}
	s.restart()
	if !r.ChangesCluster() || r.controlFrom != 0 {
		return s.Err()
	}
	return s.changeCluster(ctx)
}

// seen is given each simulated event.
func (s *simulation) seen(e eventlog.Event) error {
	if _, restart := e.Body.(*eventlog.Epoch); restart {
		s.run.profiles = nil // other schedulers' pods are not let in while they are pending
	} else {
		s.run.follow(e)
	}
	if decision, ok := e.Body.(*eventlog.Decision); ok {
		noteChoices(s.settled, e.Seq, decision)
	}
	s.stale = true
	return nil
}

// restart gives the core a new queue, under the recorded Epoch's configuration unless there is another.
func (s *simulation) restart() {
	epoch := *s.epoch
	if epoch.Mode == eventlog.ModeShadow {
		epoch.Mode = eventlog.ModeSimulated
	}
	s.Emit(&epoch)
	// Versions are the simulation's own from here, so no reservation may wait for a recorded one.
	synced := &eventlog.Synced{}
	for _, kind := range []eventlog.Kind{eventlog.KindPersistentVolume, eventlog.KindPersistentVolumeClaim, eventlog.KindResourceClaim} {
		synced.Kinds = append(synced.Kinds, eventlog.SyncedKind{Kind: kind, Version: s.core.State().Highest(kind), Restored: true})
	}
	s.Emit(synced)
}

func (s *simulation) event(ctx context.Context, e eventlog.Event) {
	switch body := e.Body.(type) {
	case *eventlog.Epoch:
		s.advance(ctx, s.Now)
		s.epoch = body
		s.awake = false
	case *eventlog.Synced:
		if !s.awake {
			s.advance(ctx, e.Time)
			s.restart()
			s.awake = true
		}
	case *eventlog.Observed:
		if e.Time.After(s.Now) {
			s.advance(ctx, e.Time)
		}
		whole, err := s.inputs.expand(body)
		if err != nil {
			s.Fail(err)
			return
		}
		s.observe(whole)
	}
}

// advance decides all that is ready, and lets time pass. Pods end and backoffs run out on the way.
func (s *simulation) advance(ctx context.Context, to time.Time) {
	for s.Err() == nil {
		if s.stale && s.awake {
			s.rest(ctx)
			s.stale = false
		}
		due := s.core.Due()
		backoffEnds := s.awake && due.After(s.Now) && !due.After(to)
		limit := to
		if backoffEnds {
			limit = due
		}
		switch {
		case s.podEndsBy(limit):
			s.passTo(s.endings[len(s.endings)-1].time)
			for s.podEndsBy(s.Now) {
				last := len(s.endings) - 1
				s.remove(s.endings[last].pod)
				s.endings = s.endings[:last]
			}
		case backoffEnds:
			s.Now = due
			s.stale = true
		default:
			s.passTo(to)
			return
		}
	}
}

func (s *simulation) podEndsBy(then time.Time) bool {
	return len(s.endings) > 0 && !s.endings[len(s.endings)-1].time.After(then)
}

func (s *simulation) passTo(then time.Time) {
	if then.After(s.Now) {
		s.Now = then
	}
}

// decided is given each simulated decision once it is carried out.
func (s *simulation) decided(decision *eventlog.Decision) {
	s.begin(decision)
	if s.epoch.Mode == eventlog.ModeSimulated {
		s.Now = s.Now.Add(simulate.VirtualStep) // The recorded decisions took this long too.
	}
}

// finish lets the last backoffs run out, as a simulation of manifests does.
func (s *simulation) finish(ctx context.Context, end time.Time) {
	s.advance(ctx, end)
	if s.core.Pending().Backoff > 0 {
		s.Now = s.Now.Add(s.core.Config().MaxBackoff)
		if s.awake {
			s.Settle(ctx, s.decided)
		}
	}
	if s.awake {
		s.nextDrain = s.Now
		s.rest(ctx)
	}
	s.countAssumptions()
	s.reportWorkloads(ctx)
	s.mergeReplacements()
}

// countAssumptions adds those that only the end shows.
func (s *simulation) countAssumptions() {
	for ref, l := range s.run.lives {
		switch was := s.record.lives[ref]; {
		case was == nil:
		case was.preempted >= s.since && l.preempted == 0 && l.node != "":
			s.notes.add(assumeSurvivors)
		case was.node == "" && l.node != "":
			s.notes.add(assumeUnbound)
		}
	}
	if len(s.settled) > 0 {
		s.notes.add(assumeVolumes)
	}
}
