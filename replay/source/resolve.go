package source

import (
	"context"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
)

// ErrTooEarly marks At's error for a time before the log's oldest moment.
var ErrTooEarly = errors.New("before the log")

// Range returns the moments that the source can be asked about. It is an error if there are none.
func (s *Source) Range(ctx context.Context) (store.Range, error) {
	if err := s.needLog(); err != nil {
		return store.Range{}, err
	}
	r, err := store.RangeOf(ctx, s.Log)
	if err == nil && r.Newest.Seq == 0 {
		err = errors.Newf("the log in %s holds no event yet", s.Name)
	}
	return r, err
}

// At resolves an --at to the last event at or before it. The empty text is the log's end.
func (s *Source) At(ctx context.Context, text string, now time.Time) (store.Moment, error) {
	r, err := s.Range(ctx)
	if err != nil {
		return store.Moment{}, err
	}
	if text == "" {
		return r.Newest, s.checkEnd(ctx, r)
	}
	w, err := parseWhen(text, now, r.Newest.Time)
	if err != nil {
		return store.Moment{}, err
	}
	seq, err := s.atOrBefore(ctx, r, w)
	if err != nil {
		return store.Moment{}, err
	}
	// An idle scheduler writes nothing, so a live log's last event holds until now.
	late := w.isTime && w.time.After(r.Newest.Time) && (!s.Live() || w.time.After(now))
	switch {
	case seq < r.Oldest.Seq && w.isTime:
		return store.Moment{}, errors.Mark(outside(w.describe(text)+" is", r), ErrTooEarly)
	case seq < r.Oldest.Seq || seq > r.Newest.Seq || late:
		return store.Moment{}, outside(w.describe(text)+" is", r)
	case seq == r.Oldest.Seq:
		return r.Oldest, nil
	}
	f, err := eventlog.Locate(ctx, s.Log, seq)
	if err != nil {
		return store.Moment{}, err
	}
	chunk, err := eventlog.ReadChunk(ctx, s.Log, f.Index)
	if err != nil {
		return store.Moment{}, err
	}
	return store.MomentOf(chunk.Events[seq-f.First]), nil
}

// Between resolves --since and --until, either of which may be empty, to the first and last event that
// the log holds between them. first is last+1 if nothing happened then. It is an error if they lie outside the log.
func (s *Source) Between(ctx context.Context, since, until string, now time.Time) (first, last uint64, err error) {
	return s.between(ctx, since, until, now, s.Live())
}

// Onward is Between for a reader that will Follow. A stopped log may be started again, so since may be just past its end.
func (s *Source) Onward(ctx context.Context, since string, now time.Time) (first, last uint64, err error) {
	return s.between(ctx, since, "", now, s.Grows())
}

func (s *Source) between(ctx context.Context, since, until string, now time.Time, open bool) (first, last uint64, err error) {
	r, err := s.Range(ctx)
	if err != nil {
		return 0, 0, err
	}
	span, err := eventlog.SpanOf(ctx, s.Log)
	if err != nil {
		return 0, 0, err
	}
	// The event at which the oldest snapshot was taken is itself gone.
	first = r.Oldest.Seq + 1
	last = r.Newest.Seq
	if span.End.Seq > 0 && span.Start.Frame == 0 {
		first = 1
	}
	var from, to when
	if since != "" {
		from, err = parseWhen(since, now, r.Newest.Time)
		if err != nil {
			return 0, 0, errors.Wrap(err, "--since")
		}
		seq, err := s.atOrAfter(ctx, r, from)
		if err != nil {
			return 0, 0, err
		}
		// A log that is still growing may be asked for the event that comes next.
		awaitsNext := open && !from.time.After(now) && seq == r.Newest.Seq+1
		if seq > r.Newest.Seq && !awaitsNext {
			return 0, 0, outside("--since "+from.describe(since)+" is", r)
		}
		first = max(first, seq)
	}
	if until != "" {
		to, err = parseWhen(until, now, r.Newest.Time)
		if err != nil {
			return 0, 0, errors.Wrap(err, "--until")
		}
		seq, err := s.atOrBefore(ctx, r, to)
		if err != nil {
			return 0, 0, err
		}
		if seq < r.Oldest.Seq {
			return 0, 0, outside("--until "+to.describe(until)+" is", r)
		}
		last = min(last, seq)
	}
	if until == "" || !to.isTime && to.seq > last {
		if err := s.checkEnd(ctx, r); err != nil {
			return 0, 0, err
		}
	}
	backwards := from.isTime == to.isTime && (from.seq > to.seq || from.time.After(to.time))
	if since != "" && until != "" && (first > last+1 || backwards) {
		return 0, 0, errors.Newf("--since %s is later than --until %s", from.describe(since), to.describe(until))
	}
	return first, last, nil
}

// checkEnd keeps the last readable event of a damaged log from passing for its end.
func (s *Source) checkEnd(ctx context.Context, r store.Range) error {
	err := eventlog.CheckHead(ctx, s.Log)
	if errors.HasType(err, &eventlog.Damage{}) {
		return errors.WithHintf(err, "To save what comes before the damage: berth export --until %d --to FILE", r.Newest.Seq)
	}
	return err
}

// atOrBefore returns 0 for a time before the log.
func (s *Source) atOrBefore(ctx context.Context, r store.Range, w when) (uint64, error) {
	if !w.isTime || w.time.Before(r.Oldest.Time) {
		return w.seq, nil
	}
	seq, err := eventlog.SeqAt(ctx, s.Log, w.time)
	return min(max(seq, r.Oldest.Seq), r.Newest.Seq), err
}

func (s *Source) atOrAfter(ctx context.Context, r store.Range, w when) (uint64, error) {
	if !w.isTime {
		return w.seq, nil
	}
	seq, err := s.atOrBefore(ctx, r, when{time: w.time.Add(-time.Nanosecond), isTime: true})
	return seq + 1, err
}

func (w when) describe(text string) string {
	if !w.isTime {
		return "event " + text
	}
	if utc := w.time.UTC().Format(time.RFC3339); utc != text {
		return text + " (" + utc + ")"
	}
	return text
}

func outside(what string, r store.Range) error {
	return errors.Newf("%s outside the log, which holds %s to %s", what, r.Oldest, r.Newest)
}
