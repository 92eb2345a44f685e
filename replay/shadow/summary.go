package shadow

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
)

// Conclusion is the answer to whether the two schedulers differ.
type Conclusion string

// The conclusions.
const (
	Same      Conclusion = "same" // sampling and races explain every disagreement
	Different Conclusion = "different"
	Undecided Conclusion = "unknown" // nothing could be judged
)

// Cause is why the other scheduler's answer is not Berth's.
type Cause string

// The causes.
const (
	CauseSampling Cause = "sampling" // it did not look at the better nodes
	CauseRace     Cause = "race"     // it saw the cluster otherwise than the log shows it at that moment
	CauseReal     Cause = "real"
	CauseUnknown  Cause = "unknown" // the answer could not be judged
)

// Kind is what the other scheduler did with a pod.
type Kind string

// The kinds of answer.
const (
	KindBinding    Kind = "binding"
	KindPreemption Kind = "preemption"
	KindPending    Kind = "pending"
)

// Summary says how another scheduler's answers stand among Berth's.
type Summary struct {
	Conclusion Conclusion `json:"verdict"`
	// These count the disagreements of all kinds by cause.
	Sampling int `json:"sampling"`
	Race     int `json:"race"`
	Real     int `json:"real"`
	Unjudged int `json:"unjudged"`
	// Differences groups the real ones, with the most frequent first.
	Differences []Difference `json:"differences"`

	Bindings   int `json:"bindings"`
	Top        int `json:"top"`        // on one of Berth's top-scored nodes
	Same       int `json:"same"`       // those of Top that are on the very node that Berth would have taken
	Lower      int `json:"lower"`      // on a feasible node with a lower score
	Infeasible int `json:"infeasible"` // on a node that Berth's filters reject
	Unknown    int `json:"unknown"`    // those that could not be judged
	// Agreement is Top as a share of the bindings that could be judged, from 0 to 1; nil if there are none.
	Agreement *float64        `json:"agreement"`
	Rest      []*Disagreement `json:"rest"` // all bindings that are not Top, oldest first

	Preemptions Answers `json:"preemptions"`
	Pending     Answers `json:"pending"` // the pods that it found no node for

	// Recorded says that a shadow was recording at some time in the stretch.
	Recorded bool `json:"-"`
}

// Answers sums up the other scheduler's answers of one kind.
type Answers struct {
	Seen   int             `json:"seen"`
	Agreed int             `json:"agreed"`
	Rest   []*Disagreement `json:"rest"`
}

// Disagreement is an answer that is not Berth's, or that could not be judged.
type Disagreement struct {
	Sequence uint64       `json:"sequence"`
	Time     time.Time    `json:"time"`
	Kind     Kind         `json:"kind"`
	Pod      eventlog.Ref `json:"pod"`
	Node     string       `json:"node"`             // where the other scheduler bound or nominated it
	Chosen   string       `json:"chosen,omitempty"` // where Berth would have
	// These three are as in a Verdict, and only a binding has them.
	Agreement eventlog.Agreement `json:"agreement,omitempty"`
	Score     int64              `json:"score"`
	BestScore int64              `json:"bestScore"`

	Reason string `json:"reason,omitempty"`
	Cause  Cause  `json:"cause"`
	Plugin string `json:"plugin,omitempty"` // the rule of a real difference, if the record shows it

	weight *WeightChange // set if the difference is one of weights
}

// Difference is the real disagreements of one kind under one rule.
type Difference struct {
	Kind   Kind   `json:"kind"`
	Plugin string `json:"plugin"`
	Count  int    `json:"count"`
	*WeightChange
	Example *Disagreement `json:"example"`
}

// WeightChange says that the other scheduler acts as if a score plugin had another weight.
type WeightChange struct {
	Profile string `json:"profile"`
	Weight  int64  `json:"weight"` // Berth's
	// LikelyWeight is an estimate. It is negative if the other scheduler prefers the nodes that the plugin scores low.
	LikelyWeight int64 `json:"likelyWeight"`
}

// Disagreements returns those of every kind, oldest first.
func (s *Summary) Disagreements() []*Disagreement {
	all := slices.Concat(s.Rest, s.Preemptions.Rest, s.Pending.Rest)
	slices.SortStableFunc(all, func(a, b *Disagreement) int { return cmp.Compare(a.Sequence, b.Sequence) })
	return all
}

func (s *Summary) countBinding(v *eventlog.Verdict) {
	s.Bindings++
	switch v.Agreement {
	case eventlog.AgreementTop:
		s.Top++
		if v.Node == v.Chosen {
			s.Same++
		}
	case eventlog.AgreementLower:
		s.Lower++
	case eventlog.AgreementInfeasible:
		s.Infeasible++
	case eventlog.AgreementUnknown:
		s.Unknown++
	}
}

// conclude fills in all that follows from the disagreements, once their causes are final.
func (s *Summary) conclude() {
	for _, d := range s.Disagreements() {
		switch d.Cause {
		case CauseSampling:
			s.Sampling++
		case CauseRace:
			s.Race++
		case CauseReal:
			s.Real++
			s.addDifference(d)
		case CauseUnknown:
			s.Unjudged++
		}
	}
	slices.SortStableFunc(s.Differences, func(a, b Difference) int { return cmp.Compare(b.Count, a.Count) })
	judged := s.Bindings - s.Unknown
	if judged > 0 {
		s.Agreement = new(float64(s.Top) / float64(judged))
	}
	s.Preemptions.Agreed = s.Preemptions.Seen - len(s.Preemptions.Rest)
	s.Pending.Agreed = s.Pending.Seen - len(s.Pending.Rest)
	switch {
	case s.Real > 0:
		s.Conclusion = Different
	case s.Bindings+s.Preemptions.Seen+s.Pending.Seen > s.Unjudged:
		s.Conclusion = Same
	default:
		s.Conclusion = Undecided
	}
}

func (s *Summary) addDifference(d *Disagreement) {
	i := slices.IndexFunc(s.Differences, func(other Difference) bool {
		return other.Kind == d.Kind && other.Plugin == d.Plugin && other.WeightChange == d.weight && other.Example.Agreement == d.Agreement
	})
	if i < 0 {
		i = len(s.Differences)
		s.Differences = append(s.Differences, Difference{Kind: d.Kind, Plugin: d.Plugin, WeightChange: d.weight, Example: d})
	}
	s.Differences[i].Count++
}
