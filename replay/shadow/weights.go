package shadow

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth-scheduler/berth/scheduler"
)

const (
	// stray is the likelihood that every binding has beside its chance in the samples. It stands for all that the
	// model lacks, and keeps any one binding from deciding the matter.
	stray = 1e-3

	// A hypothesis is proven by a gain of leastGain, which is what some five bindings give that only it reproduces. The gain
	// must also be leastShare of all that the bindings say for and against it, so that a slight bias cannot add up in a long log.
	leastGain  = 25
	leastShare = 0.4
	// leastGainInPart is for a part of the log, as when the other scheduler's configuration changed on the way. It is
	// higher, because the part is picked to suit the hypothesis.
	leastGainInPart = 250
	// So few bindings prove a weight too, if nearly nothing speaks against it and they are most of those that need explaining.
	fewestBindings  = 3
	undisputedShare = 0.9
	// closeFitShare is the share with which a weight is a better explanation than a filter.
	closeFitShare = 0.75
	nearlyAll     = 0.95
	// defaultBonus settles the choice between hypotheses that fit alike: one plugin's weight up, or another's down.
	defaultBonus = 2
)

// otherWeights are the weights that are tried for each plugin, beside its default and the negative of its own.
var otherWeights = []int64{0, 1, 2, 3, 4, 5, 7, 10, 15, 25, 50, 100}

// hypothesis is that the other scheduler gives one plugin another weight.
type hypothesis struct {
	plugin int // an index into tally.weights
	weight int64

	whole   evidence // of all bindings
	part    evidence // of the run of bindings that speaks most for it
	running evidence // of the bindings since it last had nothing in its favour
	// reproduced counts the bindings that it reproduces, and Berth's own weights do not.
	reproduced int
}

// evidence is what the bindings among some events say about a hypothesis.
type evidence struct {
	// gain sums the logarithm of how much likelier it makes each than Berth's own weights do. said sums the absolute values.
	gain, said  float64
	first, last uint64
}

func (e *evidence) add(seq uint64, gain float64) {
	e.gain += gain
	e.said += math.Abs(gain)
	e.first = cmp.Or(e.first, seq)
	e.last = seq
}

func (e evidence) proves(least float64) bool { return e.gain >= least && e.hasShare(leastShare) }

func (e evidence) hasShare(least float64) bool { return e.gain >= least*e.said }

func (h *hypothesis) add(seq uint64, gain float64) {
	h.whole.add(seq, gain)
	h.running.add(seq, gain)
	if h.running.gain <= 0 {
		h.running = evidence{}
	}
	if h.running.gain > h.part.gain {
		h.part = h.running
	}
}

// proof returns the evidence that proves a hypothesis, if there is any.
func (t *tally) proof(i int) (_ evidence, proven bool) {
	h := &t.hypotheses[i]
	isUndisputed := h.reproduced >= fewestBindings && 2*h.reproduced > len(t.lower) && h.whole.hasShare(undisputedShare)
	if isUndisputed || h.whole.proves(leastGain) {
		return h.whole, true
	}
	return h.part, h.part.proves(leastGainInPart)
}

// tally weighs the hypotheses about one profile.
type tally struct {
	profile    string
	weights    []scheduler.Weight
	hypotheses []hypothesis
	lower      []lowerBinding
	taken      map[offer]bool // by any binding
}

// lowerBinding is a binding that Berth's own weights do not reproduce in any sample.
type lowerBinding struct {
	*Disagreement
	reproducedBy []bool // by hypothesis
	best         offer  // Berth's choice
	sampledShare float64
}

type tallies []*tally

// of returns the tally for a profile with these weights. A later Epoch may have others.
func (all *tallies) of(a *scheduler.Assessment) *tally {
	for _, t := range *all {
		if t.profile == a.Profile && slices.Equal(t.weights, a.Weights) {
			return t
		}
	}
	t := &tally{profile: a.Profile, weights: a.Weights, taken: map[offer]bool{}}
	for plugin, own := range a.Weights {
		weights := append([]int64{own.Default}, otherWeights...)
		slices.Sort(weights)
		for _, weight := range append(slices.Compact(weights), -own.Weight) {
			if weight != own.Weight {
				t.hypotheses = append(t.hypotheses, hypothesis{plugin: plugin, weight: weight})
			}
		}
	}
	*all = append(*all, t)
	return t
}

// likelihoods say how likely one binding is with Berth's own weights, and under each hypothesis.
type likelihoods struct {
	own    float64
	others []float64
}

func (t *tally) newLikelihoods() *likelihoods {
	return &likelihoods{others: make([]float64, len(t.hypotheses))}
}

// raise gives each likelihood the value that it has in this assessment, if that is higher.
func (t *tally) raise(l *likelihoods, a *scheduler.Assessment, orders nodeOrders) {
	if unscored(a) == 0 {
		orders = orders[:1]
	}
	for _, places := range orders {
		sum := t.newLikelihoods()
		count := 0.0
		for sample := range samples(a, places) {
			count++
			t.addChances(sum, sample)
		}
		l.own = max(l.own, sum.own/count)
		for i := range l.others {
			l.others[i] = max(l.others[i], sum.others[i]/count)
		}
	}
}

func (t *tally) addChances(sum *likelihoods, sample *ranking) {
	own := sample.chance(0, 0)
	sum.own += own
	for i, h := range t.hypotheses {
		if sample.scores[h.plugin] == nil {
			sum.others[i] += own
		} else {
			sum.others[i] += sample.chance(h.plugin, h.weight-t.weights[h.plugin].Weight)
		}
	}
}

// count takes one binding as evidence. It has no Disagreement if it went to a top-scored node.
func (t *tally) count(seq uint64, l *likelihoods, b lowerBinding) {
	for i, other := range l.others {
		t.hypotheses[i].add(seq, math.Log((other+stray)/(l.own+stray)))
	}
	if b.Disagreement == nil || l.own > 0 {
		return
	}
	b.reproducedBy = make([]bool, len(l.others))
	for i, other := range l.others {
		if other > 0 {
			b.reproducedBy[i] = true
			t.hypotheses[i].reproduced++
		}
	}
	t.lower = append(t.lower, b)
}

// likeliest returns the index of the hypothesis with the most evidence, or -1. evidenceOf is false for one that is out of the question.
func (t *tally) likeliest(evidenceOf func(i int) (evidence, bool)) int {
	best := -1
	bestGain := math.Inf(-1)
	for i, h := range t.hypotheses {
		e, allowed := evidenceOf(i)
		gain := e.gain
		if h.weight == t.weights[h.plugin].Default {
			gain += defaultBonus
		}
		if allowed && gain > bestGain {
			best = i
			bestGain = gain
		}
	}
	return best
}

// blame settles the causes and the plugins of the lower bindings, once all evidence is in.
func (t *tally) blame() {
	proven := t.likeliest(t.proof)
	switch {
	case t.showsFilter() && !t.fitsClosely(proven):
		t.blameFilter()
	case proven >= 0:
		t.blameWeight(proven)
	default:
		t.blameSingly()
	}
}

// fitsClosely reports whether a proven hypothesis leaves no need for a filter. A negative weight packs pods, which
// also leaves the best-scored nodes unused.
func (t *tally) fitsClosely(proven int) bool {
	if proven < 0 {
		return false
	}
	h := &t.hypotheses[proven]
	// Without a plugin, many nodes tie, which explains most bindings of any scheduler. If that is the truth, it explains them all.
	if h.weight == 0 && float64(h.reproduced) < nearlyAll*float64(len(t.lower)) {
		return false
	}
	proof, _ := t.proof(proven)
	return h.weight < 0 || proof.hasShare(closeFitShare)
}

func (t *tally) blameWeight(proven int) {
	h := &t.hypotheses[proven]
	proof, _ := t.proof(proven)
	own := t.weights[h.plugin]
	change := &WeightChange{Profile: t.profile, Weight: own.Weight, LikelyWeight: h.weight}
	for _, b := range t.lower {
		covered := b.Sequence >= proof.first && b.Sequence <= proof.last
		// The weight is an estimate, so it also gets the blame for what nothing else explains.
		if covered && b.reproducedBy[proven] || b.Cause == CauseReal {
			b.Cause = CauseReal
			b.Plugin = own.Plugin
			b.weight = change
		}
	}
}

// blameSingly is for too little evidence to prove a weight. A binding that is a real difference by itself gets the
// plugin of the likeliest hypothesis that reproduces it, and otherwise keeps the one that it lost most points to.
func (t *tally) blameSingly() {
	for _, b := range t.lower {
		i := t.likeliest(func(i int) (evidence, bool) {
			whole := t.hypotheses[i].whole
			return whole, b.reproducedBy[i] && whole.gain > 0
		})
		if b.Cause == CauseReal && i >= 0 {
			b.Plugin = t.weights[t.hypotheses[i].plugin].Plugin
		}
	}
}
