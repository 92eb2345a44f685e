package web

import (
	"context"
	"net/url"
	"time"

	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/source"
)

// moment is what ?at= became, and the answer of /api/v1/moment.
type moment struct {
	store.Moment
	// AsOf is the time that was asked for, which may be later than the last event. Waits count up to it.
	AsOf time.Time `json:"asOf"`
}

func (r *reading) moment(ctx context.Context, query url.Values) (moment, error) {
	at := query.Get("at")
	now := time.Now().UTC()
	event, err := r.source.At(ctx, at, now)
	if err != nil {
		return moment{}, badRequest(err)
	}
	m := moment{Moment: event, AsOf: event.Time}
	if asked, err := time.Parse(time.RFC3339, at); err == nil {
		m.AsOf = asked.UTC()
	} else if age, err := source.ParseAge(at); err == nil {
		m.AsOf = now.Add(-age)
	} else if at == "" && r.source.Live() {
		m.AsOf = now
	}
	return m, nil
}
