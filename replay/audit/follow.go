package audit

import (
	"cmp"
	"context"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/coverage"
	"github.com/berth-scheduler/berth/replay/source"
)

// UpdateType says what an Update tells.
type UpdateType string

// The types of update.
const (
	UpdateBegan    UpdateType = "began"
	UpdateEnded    UpdateType = "ended"
	UpdateDoubt    UpdateType = "doubt"
	UpdateNote     UpdateType = "note"
	UpdateCaughtUp UpdateType = "caughtUp" // all that the log held at first has been judged
)

// Update is news from a log that is being followed.
type Update struct {
	Type UpdateType `json:"type"`
	// Finding has begun or ended. It may change once the update has been handled.
	*Finding
	// Doubt says in a sentence what time is unknown, and Gap is set if that is a gap.
	Doubt string        `json:"doubt,omitempty"`
	Gap   *coverage.Gap `json:"gap,omitempty"`
	// Note says where the audit begins, if the log has lost what came before.
	Note string `json:"note,omitempty"`
}

// Follow audits a log from the start of a stretch on, and then each new event, until ctx ends or the log cannot grow.
// It hands over each update, keeps the metrics current, and returns the result so far.
func Follow(ctx context.Context, src *source.Source, rules []*Rule, stretch Stretch, metrics *Metrics, handle func(Update) error) (Result, error) {
	f := &follower{metrics: metrics, handle: handle}
	gaps, err := coverage.TrackerAt(ctx, src, stretch.First-1)
	if err != nil {
		return Unknown, err
	}
	a, err := start(ctx, src, rules, stretch, f.tellOfFinding)
	if err != nil {
		return Unknown, err
	}
	for _, note := range StartNotes(stretch.Coverage) {
		f.tell(Update{Type: UpdateNote, Note: note})
	}
	f.tellDoubts(doubtsOfStart(a, stretch.Coverage))
	missesChanges := func() bool { return !a.judging() || gaps.Open() != nil || len(a.omissions.overdrafts) > 0 }
	metrics.setProgress(a.objects.moment.Seq, missesChanges() || stretch.Coverage.Writer == coverage.WriterStopped)
	if stretch.First > stretch.Last {
		f.tell(Update{Type: UpdateCaughtUp})
	}
	for e, err := range src.Follow(ctx, stretch.First) {
		if err != nil {
			return Unknown, err
		}
		gap := gaps.Add(e)
		if gap != nil && gap.After != 0 {
			f.tell(Update{Type: UpdateDoubt, Doubt: doubtOfGap(*gap), Gap: gap})
		}
		f.tellDoubts(a.omissions.add(e))
		err = a.apply(ctx, e)
		if err != nil || f.err != nil {
			return Unknown, cmp.Or(err, f.err)
		}
		// A Tick that no decision follows is a clean stop.
		metrics.setProgress(e.Seq, missesChanges() || e.Body.Type() == eventlog.TypeTick)
		if e.Seq == stretch.Last {
			f.tell(Update{Type: UpdateCaughtUp})
		}
	}
	if !a.judging() || gaps.Open() != nil {
		f.tell(Update{Type: UpdateDoubt, Doubt: "The end is unknown: the scheduler had not caught up with the cluster."})
	}
	f.tellDoubts(a.omissions.endOverdrafts(a.objects.moment.Time))
	return f.result, f.err
}

// follower passes updates on, and keeps the first error in doing so.
type follower struct {
	metrics *Metrics
	handle  func(Update) error
	result  Result
	err     error
}

func (f *follower) tellOfFinding(finding *Finding) {
	if finding.Ongoing {
		f.tell(Update{Type: UpdateBegan, Finding: finding})
	} else {
		f.tell(Update{Type: UpdateEnded, Finding: finding})
	}
}

func (f *follower) tellDoubts(doubts []string) {
	for _, doubt := range doubts {
		f.tell(Update{Type: UpdateDoubt, Doubt: doubt})
	}
}

func (f *follower) tell(u Update) {
	if u.Type == UpdateBegan {
		f.result = max(f.result, u.Result)
	}
	if u.Type == UpdateDoubt {
		f.result = max(f.result, Unknown)
	}
	f.metrics.count(u)
	if f.err == nil {
		f.err = f.handle(u)
	}
}
