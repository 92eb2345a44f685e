package audit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/eventlog/archive"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/coverage"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/replay/words"
)

// Stretch is the events to audit, as Source.Between returns them, and what the log covers of their time.
type Stretch struct {
	First, Last uint64
	Coverage    *coverage.Coverage
}

// Report is the answer to an audit.
type Report struct {
	// OK is true only if every rule is known to have held throughout.
	OK     bool   `json:"ok"`
	Result Result `json:"result"`
	Source string `json:"source"`
	// Cluster is the UID of its kube-system namespace.
	Cluster string `json:"cluster,omitempty"`
	// From and To are the ends of the stretch, as far as the log has them.
	From   store.Moment `json:"from"`
	To     store.Moment `json:"to"`
	Events uint64       `json:"events"`
	Pods   int          `json:"pods"`

	Rules []RuleSummary `json:"rules"`
	// Violations and Unknown are in the order in which they began.
	Violations []*Finding `json:"violations"`
	Unknown    []*Finding `json:"unknown"`
	// Doubts say in whole sentences why no rule can pass, such as a gap.
	Doubts   []string           `json:"doubts"`
	Coverage *coverage.Coverage `json:"coverage"`
	// Seals is nil if none were checked.
	Seals *archive.Report `json:"seals"`
}

// RuleSummary is a rule with its result, and the numbers of its findings.
type RuleSummary struct {
	*Rule
	Result     Result `json:"result"`
	Violations int    `json:"violations"`
	Unknown    int    `json:"unknown"`
}

// Run audits a stretch of a log.
func Run(ctx context.Context, src *source.Source, rules []*Rule, stretch Stretch) (*Report, error) {
	var findings []*Finding
	a, err := start(ctx, src, rules, stretch, func(f *Finding) {
		if f.Ongoing {
			findings = append(findings, f)
		}
	})
	if err != nil {
		return nil, err
	}
	r := &Report{Source: src.Name, From: opening(a, stretch), Coverage: stretch.Coverage, Violations: []*Finding{}, Unknown: []*Finding{}}
	doubts := append(doubtsOfStart(a, stretch.Coverage), doubtsOfRest(stretch.Coverage)...)
	for e, err := range src.Events(ctx, stretch.First, stretch.Last) {
		if err != nil {
			return nil, err
		}
		if err := a.apply(ctx, e); err != nil {
			return nil, err
		}
		doubts = append(doubts, a.omissions.add(e)...)
		r.Events++
		// If the stretch begins with its first event, what that event ends lay before it.
		if r.Events == 1 && e.Time.Equal(r.From.Time) && r.From.Seq > stretch.Coverage.Log.Oldest.Seq {
			findings = slices.DeleteFunc(findings, func(f *Finding) bool { return !f.Ongoing })
		}
	}
	r.finish(a, findings, doubts)
	return r, nil
}

// start returns an auditor that has judged the pods that were already placed, unless the stretch begins in a gap.
func start(ctx context.Context, src *source.Source, rules []*Rule, stretch Stretch, notify func(*Finding)) (*auditor, error) {
	state, err := store.StateAt(ctx, src.Log, stretch.First-1)
	if err != nil {
		return nil, err
	}
	objects, err := objectsAt(state, rules)
	if err != nil {
		return nil, err
	}
	a := &auditor{rules: rules, objects: objects, notify: notify}
	moment := opening(a, stretch)
	a.omissions = omissionsAfter(state, rules, moment.Time)
	if !state.Synced() || stretch.Coverage.GapAt(moment.Time) != nil {
		return a, nil
	}
	return a, a.judgeEverything(ctx, moment)
}

// opening is the first moment of a stretch, for an auditor that has taken none of its events.
func opening(a *auditor, stretch Stretch) store.Moment {
	c := stretch.Coverage
	return store.Moment{Seq: a.objects.moment.Seq, Time: slices.MaxFunc([]time.Time{c.From, c.Log.Oldest.Time, a.objects.moment.Time}, time.Time.Compare)}
}

func (r *Report) finish(a *auditor, findings []*Finding, doubts []string) {
	r.Pods = a.podCount
	// A log's first reading of the cluster is no gap, so the report must not claim to cover it.
	if a.placed != nil && r.Coverage.GapAt(r.From.Time) == nil {
		r.From = a.began
	}
	if epoch := a.objects.epoch; epoch != nil {
		r.Cluster = epoch.Cluster
	}
	r.To = store.Moment{Seq: a.objects.moment.Seq, Time: r.Coverage.To}
	if endsTooEarly(r.Coverage) {
		r.To.Time = r.Coverage.Log.Newest.Time
	}
	lastKnown := r.To
	if !a.judging() || r.Coverage.GapAt(r.To.Time) != nil {
		lastKnown = a.judged
	}

	summaries := map[string]*RuleSummary{}
	r.Rules = make([]RuleSummary, len(a.rules))
	for i, rule := range a.rules {
		r.Rules[i].Rule = rule
		summaries[rule.Name] = &r.Rules[i]
	}
	for _, f := range findings {
		if f.Ongoing {
			f.To = lastKnown
		}
		r.add(f, summaries[f.Rule])
	}
	r.OK = r.Result == Passed
	r.Doubts = []string{}
	for _, doubt := range slices.Concat(doubts, a.omissions.endOverdrafts(r.To.Time)) {
		r.addDoubt(doubt)
	}
	if a.placed == nil && len(r.Doubts) == 0 {
		r.addDoubt("The stretch ends before the log holds the whole cluster.")
	}
}

func (r *Report) add(f *Finding, summary *RuleSummary) {
	r.Result = max(r.Result, f.Result)
	summary.Result = max(summary.Result, f.Result)
	if f.Result == Violated {
		r.Violations = append(r.Violations, f)
		summary.Violations++
	} else {
		r.Unknown = append(r.Unknown, f)
		summary.Unknown++
	}
}

// SetSeals adds a check of the log's seals, which may be nil. A log whose seals are wrong proves no pass, and nor does
// one that replaced another, for the time before it did.
func (r *Report) SetSeals(seals *archive.Report) {
	r.Seals = seals
	switch {
	case seals == nil:
	case !seals.OK:
		r.addDoubt(fmt.Sprintf("The log cannot be trusted, since its seals do not verify: %s.", seals.Problem))
	case r.From.Time.Before(seals.Replaced):
		r.addDoubt(fmt.Sprintf("The time before %s is unknown: this log then took the place of the one that had been sealed. Audit that one too.", words.Timestamp(seals.Replaced)))
	}
}

// addDoubt adds a reason why no rule can be said to have passed.
func (r *Report) addDoubt(sentence string) {
	r.Doubts = append(r.Doubts, sentence)
	r.OK = false
	r.Result = max(r.Result, Unknown)
	for i := range r.Rules {
		r.Rules[i].Result = max(r.Rules[i].Result, Unknown)
	}
}

// doubtsOfStart names what is missing before the first moment that can be judged. The auditor has taken no event yet.
func doubtsOfStart(a *auditor, c *coverage.Coverage) (doubts []string) {
	switch {
	case c.BeforeLog && c.Trimmed:
		doubts = append(doubts, fmt.Sprintf("The time before %s is unknown: retention removed the events up to %d, or an export left them out.",
			words.Timestamp(c.Log.Oldest.Time), c.Log.Oldest.Seq))
	case c.BeforeLog:
		doubts = append(doubts, fmt.Sprintf("The time before %s is unknown: the log begins then.", words.Timestamp(c.Log.Oldest.Time)))
	}
	// Coverage takes a gap whose start was trimmed away for a log's first reading of the cluster, and does not list it.
	if c.Trimmed && !a.judging() && c.GapAt(c.From) == nil {
		doubts = append(doubts, "The start is unknown: a scheduler was still catching up with the cluster.")
	}
	return doubts
}

// StartNotes say where a log starts that has lost its first events, if the question had no start of its own to doubt.
func StartNotes(c *coverage.Coverage) []string {
	if c.BeforeLog {
		return nil
	}
	start, _ := c.NotesOnEnds()
	return start
}

// doubtsOfRest names the gaps, and the time after the log's end.
func doubtsOfRest(c *coverage.Coverage) (doubts []string) {
	for _, gap := range c.Gaps {
		doubts = append(doubts, doubtOfGap(gap))
	}
	if endsTooEarly(c) && c.GapAt(c.To) == nil {
		doubts = append(doubts, fmt.Sprintf("The time from %s to %s is unknown: the log has no later event, and does not show that a scheduler was still recording.",
			words.Timestamp(c.Log.Newest.Time), words.Timestamp(c.To)))
	}
	return doubts
}

func doubtOfGap(gap coverage.Gap) string { return fmt.Sprintf("A gap is unknown, since %s.", gap) }

// endsTooEarly reports whether the question goes past the log's last event, with nothing to show that the cluster was just idle.
func endsTooEarly(c *coverage.Coverage) bool {
	return c.To.After(c.Log.Newest.Time) && c.Writer != coverage.WriterRunning
}
