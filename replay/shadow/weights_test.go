package shadow

import (
	"testing"

	"github.com/berth-scheduler/berth/scheduler"
)

// bindings feeds a tally that has one plugin, of weight 2.
type bindings struct {
	*tally
	seq uint64
}

func newBindings() *bindings {
	var all tallies
	return &bindings{tally: all.of(&scheduler.Assessment{Weights: []scheduler.Weight{{Plugin: "Spread", Weight: 2, Default: 2}}})}
}

// add counts bindings that the weights for which reproduces is true would make. Those that weight 2 would not make passed over the node best.
func (b *bindings) add(count int, best string, reproduces func(weight int64) bool) (last *Disagreement) {
	chance := map[bool]float64{true: 0.2}
	for range count {
		b.seq++
		l := b.newLikelihoods()
		l.own = chance[reproduces(2)]
		for i, h := range b.hypotheses {
			l.others[i] = chance[reproduces(h.weight)]
		}
		last = &Disagreement{Sequence: b.seq, Cause: CauseSampling}
		b.count(b.seq, l, lowerBinding{Disagreement: last, best: offer{node: best}, sampledShare: 0.5})
	}
	return last
}

func anyWeight(int64) bool        { return true }
func noWeight(int64) bool         { return false }
func higher(weight int64) bool    { return weight > 2 }
func notHigher(weight int64) bool { return weight <= 2 }

func (b *bindings) expect(t *testing.T, name string, d *Disagreement, cause Cause, plugin string) {
	t.Helper()
	b.blame()
	if d.Cause != cause || d.Plugin != plugin {
		t.Errorf("%s: the cause is %q and the plugin %q, want %q and %q", name, d.Cause, d.Plugin, cause, plugin)
	}
}

func TestAFewBindingsProveAWeightIfNothingSpeaksAgainstIt(t *testing.T) {
	for _, c := range []struct {
		name                string
		pro, contra, strays int
		cause               Cause
		plugin              string
	}{
		{name: "three", pro: 3, strays: 1, cause: CauseReal, plugin: "Spread"},
		{name: "two", pro: 2, cause: CauseSampling},
		{name: "one against", pro: 3, contra: 1, cause: CauseSampling},
		{name: "among many that nothing explains", pro: 3, strays: 5, cause: CauseSampling},
	} {
		b := newBindings()
		b.add(100, "n1", anyWeight)
		b.add(c.contra, "n1", notHigher)
		b.add(c.strays, "n1", noWeight)
		b.expect(t, c.name, b.add(c.pro, "n1", higher), c.cause, c.plugin)
	}
}

func TestANodeThatIsNeverTakenShowsAFilter(t *testing.T) {
	b := newBindings()
	b.expect(t, "seen too seldom", b.add(19, "n1", noWeight), CauseSampling, "")
	b.expect(t, "never taken", b.add(1, "n1", noWeight), CauseReal, "")

	b = newBindings()
	b.taken[offer{node: "n1"}] = true
	b.expect(t, "taken once", b.add(50, "n1", noWeight), CauseSampling, "")

	b = newBindings()
	b.add(15, "n1", notHigher)
	b.expect(t, "a weight fits poorly", b.add(50, "n1", higher), CauseReal, "")

	b = newBindings()
	b.add(10, "n1", noWeight)
	b.expect(t, "ties explain only most", b.add(40, "n1", func(weight int64) bool { return weight == 0 }), CauseReal, "")

	b = newBindings()
	b.expect(t, "a weight fits well", b.add(50, "n1", higher), CauseReal, "Spread")
}
