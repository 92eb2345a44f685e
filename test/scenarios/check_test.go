package scenarios

import (
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
)

// check is what must hold of every history once all is quiet.
func (w *world) check(t tester) {
	w.checkNothingFits(t)
	must(t, w.recording.Flush(t.Context()))
	for _, noCaches := range []bool{false, true} {
		result, err := replay.Verify(t.Context(), w.log, replay.VerifyOptions{Core: scheduler.Options{NoCaches: noCaches}, Digest: true})
		must(t, err)
		if !result.OK {
			t.Fatalf("with NoCaches %v, %s\nrecorded   %+v\nrecomputed %+v", noCaches, result.Problem.Message, result.Problem.Recorded, result.Problem.Recomputed)
		}
		if digest := w.state().Digest(); result.Digest != digest {
			t.Fatalf("the log folds to %s, and the writer had %s", result.Digest, digest)
		}
	}
}

// checkVictims holds a preemption, which passes over the nodes that cannot win, against a report, which weighs them all.
func (w *world) checkVictims(t tester, d *eventlog.Decision) {
	if d.Action != eventlog.ActionPreempt || len(d.Answers) > 0 {
		return
	}
	report, err := w.Core().Explain(d.Pod.Key, nil)
	if must(t, err); !replay.SameDecision(d, report.Decision, "") {
		t.Fatalf("the decision is\n%s\nand with every node weighed\n%s", describe(d), describe(report.Decision))
	}
}

// checkNothingFits asks a core that starts from the stored state alone, with no caches and no memory of wake-ups.
func (w *world) checkNothingFits(t tester) {
	restored, err := projector.Restore(w.state().Entries())
	must(t, err)
	fresh, err := simulate.NewScratch(restored, scheduler.Options{NoCaches: true, Config: w.Core().Config()})
	must(t, err)
	w.checkNoGangFits(t, fresh)
	for _, key := range restored.Keys(eventlog.KindPod) {
		if fresh.Core().Readiness(key) == scheduler.NotReady || w.evicting(key) || !fresh.Core().GroupOf(key).IsZero() {
			continue
		}
		d, question, err := fresh.Core().Decide(key, nil)
		must(t, err)
		if question != nil {
			report, err := fresh.Explain(t.Context(), key)
			must(t, err)
			d = report.Decision
		}
		if d.Action == eventlog.ActionBind || slices.ContainsFunc(d.Victims, func(v eventlog.Ref) bool { return !restored.Pod(v.Key).Terminating() }) {
			t.Fatalf("a pod was left pending: %s", describe(d))
		}
	}
}

func (w *world) evicting(pod eventlog.Key) bool {
	return slices.ContainsFunc(w.state().OpenDecisions(), func(open *projector.Open) bool { return open.Pod.Key == pod && open.Result == 0 })
}
