package web

import (
	"cmp"
	"context"
	"math"
	"net/url"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/projector/store"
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
}

// bucket is a stretch of the log, and its moment is the last event up to its end.
type bucket struct {
	store.Moment
	counts
	Pending int `json:"pending"` // the most at any one moment
}

func (r *reading) timeline(_ context.Context, query url.Values) (*timeline, error) {
	buckets, err1 := number(query, "buckets", 200, 1, maxBuckets)
	first, err2 := number(query, "from", 0, 0, math.MaxInt64)
	last, err3 := number(query, "to", math.MaxInt64, first, math.MaxInt64)
	if err := cmp.Or(err1, err2, err3); err != nil {
		return nil, err
	}
	axis := query.Get("axis")
	if axis != "" && axis != axisTime && axis != axisEvents {
		return nil, badRequest(errors.Newf("axis is %q: want time or events", axis))
	}
	live := r.source.Live()

	r.mu.RLock()
	defer r.mu.RUnlock()
	s := &r.history.series
	first = max(first, r.span.Oldest.Seq)
	start := s.lastWhere(func(s sample) bool { return s.seq <= first })
	end := max(start, s.lastWhere(func(s sample) bool { return s.seq <= last }))
	t := &timeline{Axis: axis, From: s.samples[start].moment(), To: s.samples[end].moment()}
	// An idle scheduler writes nothing, so a live log's last event holds until now.
	now := time.Now().UTC()
	reachesEnd := query.Get("to") == "" && t.To.Seq >= r.span.Newest.Seq
	if live && reachesEnd && now.After(t.To.Time) {
		t.To.Time = now
	}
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
	t.Marks = r.history.marksBetween(t.From.Seq, t.To.Seq)
	return t, nil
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
