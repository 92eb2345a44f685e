package scenarios

import (
	"context"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// tester is what *testing.T and *rapid.T share.
type tester interface {
	Context() context.Context
	Fatalf(format string, args ...any)
}

func must(t tester, err error) {
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// world is the core with its log, and with the five-minute retry turned off.
type world struct {
	*simulate.Scratch
	log       *eventlog.Memory
	recording *store.Recording

	runs []*scheduler.GroupRun // all that settle has logged
}

func newWorld(t tester, settings *config.Config, options scheduler.Options) *world {
	options.HoldsInSimulation = true
	scratch, err := simulate.NewScratch(projector.New(), options)
	must(t, err)
	w := &world{Scratch: scratch, log: &eventlog.Memory{}}
	w.recording = store.NewRecording(w.log, eventlog.Position{})
	w.Sink = func(e eventlog.Event) error { return w.recording.Add(t.Context(), e) }
	must(t, w.Begin(settings, nil))
	return w
}

func (w *world) state() *projector.State { return w.Core().State() }

// settle decides until all is quiet. With hold, the decisions that bind or evict stay open.
func (w *world) settle(t tester, hold bool) (decisions []*eventlog.Decision) {
	const endless = 10_000
	for rested := false; len(decisions) < endless && w.Err() == nil; {
		step, ok := w.next()
		switch {
		case !ok && (rested || w.Core().Pending().Backoff == 0):
			return decisions
		case !ok:
			rested, w.Now = true, w.Now.Add(w.Core().Config().MaxBackoff)
		case step.Question != nil:
			w.Answer(t.Context(), step.Question)
		case step.Tick:
			w.Emit(&eventlog.Tick{})
		case step.Group != nil && !step.Repeat:
			rested, decisions = false, append(decisions, step.Group.Decisions...)
			w.logRun(t, step.Group, hold)
		case step.Decision != nil && !step.Repeat:
			d := step.Decision
			rested, decisions = false, append(decisions, d)
			w.checkVictims(t, d)
			seq := w.Emit(d)
			if d.Action == eventlog.ActionWithdraw {
				w.CarryOut(d.Withdraws)
			} else if !hold || d.Action == eventlog.ActionReject || d.Action == eventlog.ActionError {
				w.CarryOut(seq)
			}
		}
	}
	t.Fatalf("not quiet after %d decisions: %v", len(decisions), w.Err())
	return nil
}

func (w *world) logRun(t tester, run *scheduler.GroupRun, hold bool) {
	const endless = 10_000
	w.runs = append(w.runs, run)
	if len(w.runs) > endless {
		t.Fatalf("not quiet after %d runs: %+v", len(w.runs), run.Header)
	}
	seqs := w.EmitRun(run)
	must(t, w.Err())
	w.checkRun(t, run.Header)
	for i, seq := range seqs {
		if !hold || run.Decisions[i].Action == eventlog.ActionReject {
			w.CarryOut(seq)
		}
	}
}

func (w *world) next() (scheduler.Step, bool) {
	w.Core().Advance(w.Now)
	if withdrawal := w.Core().Withdrawal(); withdrawal != nil {
		return scheduler.Step{Decision: withdrawal}, true
	}
	return w.Core().Next()
}

func (w *world) finish() {
	for _, open := range w.state().OpenDecisions() {
		w.CarryOut(open.Seq)
	}
}

func (w *world) failOpen(pod eventlog.Key) {
	for _, open := range w.state().OpenDecisions() {
		if open.Pod.Key == pod && open.Result == 0 {
			w.Emit(&eventlog.Outcome{Decision: open.Seq, Pod: pod, Result: eventlog.ResultFailed, Error: "refused"})
		}
	}
}

func (w *world) restart(settings *config.Config) {
	w.Emit(&eventlog.Epoch{Identity: "again", Rules: scheduler.Rules, Release: settings.Release, Mode: eventlog.ModeSimulated, Config: settings.Encode()})
	w.Emit(&eventlog.Synced{})
}
