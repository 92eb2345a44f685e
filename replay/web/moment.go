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
	_, asOf := source.ParseMoment(at, now, r.newest().Time)
	if at == "" && r.source.Live() {
		asOf = now
	}
	return moment{Moment: event, AsOf: later(event.Time, asOf).UTC()}, nil
}
