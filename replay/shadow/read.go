package shadow

import (
	"context"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/filter"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/scheduler"
)

// margin is how many events before and after an answer are at hand when it is judged.
const margin = 8192

// Options choose what to judge.
type Options struct {
	First, Last uint64 // the events
	Core        scheduler.Options
	Pods        filter.Filter
}

// reader folds the log ahead of the judging, so that what followed an answer is known when it is judged.
type reader struct {
	Options
	src     *source.Source
	state   *projector.State
	summary *Summary
	tallies tallies
	// pending has the pods that the other scheduler found no node for, each with its disagreement or nil.
	pending map[eventlog.Ref]*Disagreement

	judge   *judge // nil while no shadow is recording
	verdict uint64 // the number of the last Verdict
}

// Summarize judges the other scheduler's answers among the events First to Last.
func Summarize(ctx context.Context, src *source.Source, options Options) (*Summary, error) {
	held, err := src.Range(ctx)
	if err != nil {
		return nil, err
	}
	start := max(options.First-min(options.First, margin), min(held.Oldest.Seq, options.First-1))
	state, err := store.StateAt(ctx, src.Log, start)
	if err != nil {
		return nil, err
	}
	r := &reader{
		Options: options, src: src, state: state, pending: map[eventlog.Ref]*Disagreement{},
		summary: &Summary{
			Differences: []Difference{}, Rest: []*Disagreement{},
			Preemptions: Answers{Rest: []*Disagreement{}}, Pending: Answers{Rest: []*Disagreement{}},
		},
	}
	if err := r.beginIfRecording(ctx); err != nil {
		return nil, err
	}
	for e, err := range src.Events(ctx, start+1, min(options.Last+margin, held.Newest.Seq)) {
		if err == nil {
			err = r.take(ctx, e)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := r.finish(ctx); err != nil {
		return nil, err
	}
	for _, t := range r.tallies {
		t.blame()
	}
	r.summary.Pending.Seen = len(r.pending)
	r.summary.conclude()
	return r.summary, nil
}

func (r *reader) take(ctx context.Context, e eventlog.Event) error {
	switch body := e.Body.(type) {
	case *eventlog.Epoch:
		if err := r.finish(ctx); err != nil {
			return err
		}
	case *eventlog.Verdict:
		r.verdict = e.Seq
	case *eventlog.Observed:
		if r.judge != nil {
			return r.observe(ctx, e, body)
		}
	}
	if err := r.state.Apply(e); err != nil {
		return err
	}
	return r.beginIfRecording(ctx)
}

func (r *reader) observe(ctx context.Context, e eventlog.Event, o *eventlog.Observed) error {
	c := &change{seq: e.Seq, time: e.Time, id: objectID{kind: o.Kind, key: o.Key}, before: r.state.Get(o.Kind, o.Key)}
	if r.verdict == e.Seq-1 {
		c.seq = r.verdict
		c.binds = true
	}
	specBefore := r.specOf(o)
	if err := r.state.Apply(e); err != nil {
		return err
	}
	c.after = r.state.Get(o.Kind, o.Key)
	c.disturbs = !c.binds && c.movesAnything(specBefore != r.specOf(o))
	return r.judge.add(ctx, c)
}

func (r *reader) specOf(o *eventlog.Observed) *projector.Spec {
	pod := r.state.Pod(o.Key)
	if o.Kind != eventlog.KindPod || pod == nil {
		return nil
	}
	return pod.Spec
}

// beginIfRecording starts the judging once a shadow has reconciled the log with the cluster.
func (r *reader) beginIfRecording(ctx context.Context) error {
	if r.judge != nil || r.state.Mode() != eventlog.ModeShadow || !r.state.Synced() || r.state.Seq() > r.Last {
		return nil
	}
	own, err := store.StateAt(ctx, r.src.Log, r.state.Seq())
	if err != nil {
		return err
	}
	r.judge, err = newJudge(r, own)
	return err
}

// finish judges what is left of a shadow's Epoch.
func (r *reader) finish(ctx context.Context) error {
	j := r.judge
	r.judge = nil
	if j == nil || r.state.Seq() < r.First {
		return nil
	}
	r.summary.Recorded = true
	return j.finish(ctx, store.MomentOfState(r.state))
}
