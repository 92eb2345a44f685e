package scenarios

import (
	"math/rand/v2"
	"testing"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
)

func TestARolledBackTrialChangesNothing(t *testing.T) {
	for seed := range seeds(t, 30) {
		st := seeded{t, seed}
		plain, want := play(st, seed, scheduler.Options{}, func(*world) {})
		g := trialGenerator(seed)
		tried, got := play(st, seed, scheduler.Options{}, func(w *world) { g.trial(st, w, 0, func() {}) })
		sameDecisions(st, got, want)
		if plain.state().Digest() != tried.state().Digest() {
			st.Fatalf("the trials changed the state")
		}
	}
}

func TestATrialAnswersAsARestoredCopyDoes(t *testing.T) {
	for seed := range seeds(t, 10) {
		st := seeded{t, seed}
		g := trialGenerator(seed)
		play(st, seed, scheduler.Options{}, func(w *world) {
			if g.chance(0.3) {
				g.trial(st, w, 0, func() { w.checkAgainstCopy(st) })
			}
		})
	}
}

func TestATrialRefusesAnEpoch(t *testing.T) {
	w, _ := play(t, 1, scheduler.Options{}, func(*world) {})
	before := w.state().Digest()
	epoch, _ := w.state().Epoch()
	w.Core().Begin()
	err := w.Core().Apply(eventlog.Event{Seq: w.state().Seq() + 1, Time: w.Now, Body: epoch})
	w.Core().Rollback()
	if err == nil || w.state().Digest() != before {
		t.Fatalf("the Epoch was folded: %v", err)
	}
}

// trialGenerator names its pods apart from those of the history.
func trialGenerator(seed uint64) *generator {
	return &generator{Rand: rand.New(rand.NewPCG(seed, 2)), nodes: 10, gangs: true, serial: 1_000_000}
}

// trial makes random changes and decisions, some in trials of their own, and takes them all back. It calls check
// before and after the rollback.
func (g *generator) trial(t tester, w *world, depth int, check func()) {
	before := w.state().Digest()
	sink, now := w.Sink, w.Now
	w.Sink = nil
	w.Core().Begin()
	for range g.IntN(8) {
		switch {
		case depth < 2 && g.chance(0.1):
			g.trial(t, w, depth+1, check)
		case g.chance(0.5):
			g.decideOne(t, w)
		default:
			g.change(w, nil)
		}
	}
	must(t, w.Err())
	check()
	w.Core().Rollback()
	w.Sink, w.Now = sink, now
	if w.state().Digest() != before {
		t.Fatalf("a rollback left another state")
	}
	check()
}

func (g *generator) decideOne(t tester, w *world) {
	pending := pendingPods(w.state())
	if len(pending) == 0 {
		return
	}
	d, _, err := w.Core().Decide(pick(g, pending...), nil)
	must(t, err)
	seq := w.Emit(d)
	if g.chance(0.5) {
		w.CarryOut(seq)
	}
}

func pendingPods(state *projector.State) (keys []eventlog.Key) {
	for _, key := range state.Keys(eventlog.KindPod) {
		if state.Pod(key).Pending() {
			keys = append(keys, key)
		}
	}
	return keys
}

// checkAgainstCopy compares the answer for each pending pod with that of a core which has only the stored state.
func (w *world) checkAgainstCopy(t tester) {
	restored, err := projector.Restore(w.state().Entries())
	must(t, err)
	fresh, err := simulate.NewScratch(restored, scheduler.Options{NoCaches: true})
	must(t, err)
	for _, key := range pendingPods(restored) {
		got, _, err := w.Core().Decide(key, nil)
		must(t, err)
		want, _, err := fresh.Core().Decide(key, nil)
		must(t, err)
		sameDecisions(t, []*eventlog.Decision{got}, []*eventlog.Decision{want})
	}
}
