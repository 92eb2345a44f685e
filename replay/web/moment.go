package web

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/coverage"
	"github.com/berth-scheduler/berth/replay/source"
)

// moment is what ?at= became, and the answer of /api/v1/moment.
type moment struct {
	store.Moment
	// AsOf is the time that was asked for, which may be later than the last event. Waits count up to it.
	AsOf time.Time `json:"asOf"`
	// Gap is set if nothing was recording then, and Notes say so in words.
	Gap   *coverage.Gap `json:"gap,omitempty"`
	Notes []string      `json:"notes,omitempty"`
}

func (r *reading) moment(ctx context.Context, query url.Values) (moment, error) {
	at := query.Get("at")
	now := time.Now().UTC()
	end := r.newest().Time
	_, asked := source.ParseMoment(at, now, end)
	event, err := r.source.At(ctx, at, now)
	// A link that was copied from a quiet log must still open when its scheduler has crashed.
	if err != nil && asked.After(end) && !asked.After(now) && r.mayGoOn() {
		event, err = r.source.At(ctx, "", now)
	}
	if err != nil {
		return moment{}, badRequest(err)
	}
	m := moment{Moment: event, AsOf: later(event.Time, asked).UTC()}
	gaps, allRead := r.locate(&m, at == "", now)
	if !allRead {
		covered, err := coverage.OfMoment(ctx, r.source, event, at, now)
		if err != nil {
			return moment{}, err
		}
		gaps = covered.Gaps
	}
	if i := slices.IndexFunc(gaps, func(gap coverage.Gap) bool { return gap.Holds(m.Seq, m.AsOf) }); i >= 0 {
		m.Gap = &gaps[i]
		m.Notes = []string{m.Gap.MomentNote()}
	}
	return m, nil
}

// locate moves the log's end on to the last time that it is known to hold for. It returns the gaps that have been read, and
// whether those are all that could hold the moment. The end of a busy log is always a little ahead, and counts as read.
func (r *reading) locate(m *moment, isEnd bool, now time.Time) (gaps []coverage.Gap, allRead bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if isEnd {
		m.AsOf = later(m.AsOf, r.currentAt(now))
	}
	read := r.history.last.Seq
	return r.gaps(m.AsOf), isEnd || m.Seq < read || m.Seq == read && read >= r.span.Newest.Seq
}
