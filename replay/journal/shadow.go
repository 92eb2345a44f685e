package journal

import (
	"context"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/source"
)

// ShadowSummary says how another scheduler's bindings stand among Berth's choices.
type ShadowSummary struct {
	Bindings int `json:"bindings"`
	// Top counts those on one of Berth's top-scored nodes; Same, those of them on the very node that Berth would have taken.
	Top        int `json:"top"`
	Same       int `json:"same"`
	Lower      int `json:"lower"`
	Infeasible int `json:"infeasible"`
	Unknown    int `json:"unknown"`
	// Agreement is Top as a share of the bindings that could be judged, from 0 to 1; nil if there are none.
	Agreement *float64  `json:"agreement"`
	Rest      []Verdict `json:"rest"` // all that are not Top, oldest first
}

// Verdict is a logged verdict with its place.
type Verdict struct {
	Sequence uint64    `json:"sequence"`
	Time     time.Time `json:"time"`
	*eventlog.Verdict
}

// SummarizeShadow reads the events first to last.
func SummarizeShadow(ctx context.Context, src *source.Source, first, last uint64) (*ShadowSummary, error) {
	s := &ShadowSummary{Rest: []Verdict{}}
	for e, err := range src.Events(ctx, first, last) {
		if err != nil {
			return nil, err
		}
		if verdict, ok := e.Body.(*eventlog.Verdict); ok {
			s.count(Verdict{e.Seq, e.Time, verdict})
		}
	}
	if judged := s.Bindings - s.Unknown; judged > 0 {
		s.Agreement = new(float64(s.Top) / float64(judged))
	}
	return s, nil
}

func (s *ShadowSummary) count(v Verdict) {
	s.Bindings++
	switch v.Agreement {
	case eventlog.AgreementTop:
		if s.Top++; v.Node == v.Chosen {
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
