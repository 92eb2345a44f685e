package journal

import (
	"context"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/source"
)

// ShadowSummary says how another scheduler's bindings stand among Berth's choices.
type ShadowSummary struct {
	Bindings   int `json:"bindings"`
	Top        int `json:"top"`        // on one of Berth's top-scored nodes
	Same       int `json:"same"`       // those of Top that are on the very node that Berth would have taken
	Lower      int `json:"lower"`      // on a feasible node with a lower score
	Infeasible int `json:"infeasible"` // on a node that Berth's filters reject
	Unknown    int `json:"unknown"`    // those that could not be judged
	// Agreement is Top as a share of the bindings that could be judged, from 0 to 1; nil if there are none.
	Agreement *float64       `json:"agreement"`
	Rest      []VerdictEvent `json:"rest"` // all that are not Top, oldest first
}

// VerdictEvent is a verdict with its place in the log.
type VerdictEvent struct {
	Sequence uint64    `json:"sequence"`
	Time     time.Time `json:"time"`
	*eventlog.Verdict
}

// SummarizeShadow counts the verdicts among the events first to last.
func SummarizeShadow(ctx context.Context, src *source.Source, first, last uint64) (*ShadowSummary, error) {
	s := &ShadowSummary{Rest: []VerdictEvent{}}
	for e, err := range src.Events(ctx, first, last) {
		if err != nil {
			return nil, err
		}
		if verdict, ok := e.Body.(*eventlog.Verdict); ok {
			s.count(VerdictEvent{Sequence: e.Seq, Time: e.Time, Verdict: verdict})
		}
	}
	if judged := s.Bindings - s.Unknown; judged > 0 {
		s.Agreement = new(float64(s.Top) / float64(judged))
	}
	return s, nil
}

func (s *ShadowSummary) count(v VerdictEvent) {
	s.Bindings++
	switch v.Agreement {
	case eventlog.AgreementTop:
		s.Top++
		if v.Node == v.Chosen {
			s.Same++
		}
		return
	case eventlog.AgreementLower:
		s.Lower++
	case eventlog.AgreementInfeasible:
		s.Infeasible++
	case eventlog.AgreementUnknown:
		s.Unknown++
	}
	s.Rest = append(s.Rest, v)
}
