package web

import (
	"cmp"
	"context"
	"math"
	"net/url"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/coverage"
)

const (
	maxBuckets = 2000
	maxMarks   = 500
	axisTime   = "time"
	axisEvents = "events"
)

// timeline is the answer of /api/v1/timeline.
type timeline struct {
	Axis    string       `json:"axis"`
	From    store.Moment `json:"from"`
	To      store.Moment `json:"to"`
	Buckets []bucket     `json:"buckets"` // of equal width on the axis
	Marks   []mark       `json:"marks"`
	Gaps    []shade      `json:"gaps"`
}

// shade is a gap as the timeline shows it.
type shade struct {
	coverage.Gap
	Text string `json:"text"`
}

// bucket is a stretch of the log, and its moment is the last event up to its end.
type bucket struct {
	store.Moment
	counts
	Pending int `json:"pending"` // the most at any one moment
}

// edge is one end of the stretch in view: an event or a time. It is zero for that end of the log.
type edge struct {
	seq  uint64
	time time.Time
}

func edgeOf(query url.Values, name string) (edge, error) {
	if t, err := time.Parse(time.RFC3339Nano, query.Get(name)); err == nil {
		return edge{time: t.UTC()}, nil
	}
	seq, err := number(query, name, 0, 0, math.MaxInt64)
	return edge{seq: seq}, errors.WithHint(err, "A time such as 2026-03-14T09:26:53Z will do too.")
}

// stretch returns the first and last sample of the stretch between two edges.
func (s *series) stretch(from, to edge) (start, end int) {
	start = s.lastWhere(func(s sample) bool { return s.seq <= from.seq || s.moment().Time.Before(from.time) })
	end = len(s.samples) - 1
	switch {
	case !to.time.IsZero():
		end = s.lastWhere(func(s sample) bool { return !s.moment().Time.After(to.time) })
	case to.seq != 0:
		// A sample may stand for many events, and that which holds the last one must be in view.
		end = min(end, 1+s.lastWhere(func(s sample) bool { return s.seq < to.seq }))
	}
	return start, max(start, end)
}

func (r *reading) timeline(_ context.Context, query url.Values) (*timeline, error) {
	buckets, bucketsErr := number(query, "buckets", 200, 1, maxBuckets)
	from, fromErr := edgeOf(query, "from")
	to, toErr := edgeOf(query, "to")
	if err := cmp.Or(bucketsErr, fromErr, toErr); err != nil {
		return nil, err
	}
	if to.seq != 0 && to.seq < from.seq || !to.time.IsZero() && to.time.Before(from.time) {
		return nil, badRequest(errors.New("to is before from"))
	}
	axis := query.Get("axis")
	if axis != "" && axis != axisTime && axis != axisEvents {
		return nil, badRequest(errors.Newf("axis is %q: want time or events", axis))
	}

	r.mu.RLock()
	defer r.mu.RUnlock()
	s := &r.history.series
	from.seq = max(from.seq, r.span.Oldest.Seq)
	start, end := s.stretch(from, to)
	t := &timeline{Axis: axis, From: s.samples[start].moment(), To: s.samples[end].moment()}
	// An idle scheduler writes nothing, so the time since the last event is either quiet or a gap.
	if r.reachesNow && to == (edge{}) && t.To.Seq >= r.span.Newest.Seq {
		to.time = time.Now().UTC()
	}
	t.From.Time = later(t.From.Time, from.time)
	t.To.Time = later(t.To.Time, to.time)
	if t.Axis == "" {
		t.Axis = r.history.fittingAxis()
	}
	if !t.To.Time.After(t.From.Time) {
		t.Axis = axisEvents
	}
	if t.Axis == axisEvents {
		buckets = max(1, min(buckets, t.To.Seq-t.From.Seq))
	}
	t.fill(s.samples[start:end+1], int(buckets))
	t.Marks = slices.DeleteFunc(r.history.marksBetween(t.From.Seq, t.To.Seq), func(m mark) bool { return m.Time.Before(t.From.Time) })
	t.Gaps = []shade{}
	for _, gap := range r.gaps(t.To.Time) {
		if gap.Overlaps(t.From.Time, t.To.Time) {
			t.Gaps = append(t.Gaps, shade{Gap: gap, Text: gap.String()})
		}
	}
	t.Gaps = t.Gaps[max(0, len(t.Gaps)-maxMarks):]
	return t, nil
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// fill shares out all samples but the first, which is where the timeline starts.
func (t *timeline) fill(samples []sample, buckets int) {
	place := func(s sample) int64 { return s.micros - t.From.Time.UnixMicro() }
	width := t.To.Time.Sub(t.From.Time).Microseconds()
	if t.Axis == axisEvents {
		place = func(s sample) int64 { return int64(s.seq - t.From.Seq) }
		width = int64(t.To.Seq - t.From.Seq)
	}
	last, rest := samples[0], samples[1:]
	for i := range int64(buckets) {
		before, peak := last.total, last.pending
		for len(rest) > 0 && place(rest[0]) <= width*(i+1)/int64(buckets) {
			last = rest[0]
			rest = rest[1:]
			peak = max(peak, last.peak)
		}
		t.Buckets = append(t.Buckets, bucket{Moment: last.moment(), counts: last.total.minus(before), Pending: peak})
	}
}
