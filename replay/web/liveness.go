package web

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/sleep"
	"github.com/berth-scheduler/berth/replay/coverage"
)

const askEvery = time.Second

// errNATSDown stands for whatever the NATS client makes of an outage.
var errNATSDown = withStatus(http.StatusServiceUnavailable, errors.New("NATS, which holds the log, does not answer"))

// keepAsking keeps the scheduler's reply fresh until ctx ends. It has its own goroutine, because reading the log
// waits out an outage, and the page must hear of one at once.
func (r *reading) keepAsking(ctx context.Context) {
	for {
		if err := sleep.For(ctx, askEvery); err != nil {
			return
		}
		r.ask(ctx)
	}
}

func (r *reading) ask(ctx context.Context) {
	asked := time.Now().UTC()
	reply := coverage.Ask(ctx, r.source)
	onServer := r.source.Live()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reply = reply
	r.reachesNow = r.reachesNow || onServer
	if r.liveness().Live {
		r.lastLive = asked
	}
}

// liveness needs the reading's lock, as do currentAt and gaps.
func (r *reading) liveness() coverage.Liveness { return r.history.tracker.Liveness(r.reply) }

// natsDown reports whether a request to the log would only wait.
func (r *reading) natsDown() bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.reply.NATSDown()
}

// currentAt returns the last time at which the log's end is known to have been the present.
func (r *reading) currentAt(now time.Time) time.Time {
	liveness := r.liveness()
	open := r.history.tracker.Open()
	switch {
	case liveness.Live:
		return now
	case !liveness.CutOffAt.IsZero():
		return liveness.CutOffAt
	case open != nil:
		return later(r.lastLive, open.From)
	default:
		return later(r.lastLive, r.span.Newest.Time)
	}
}

// gaps returns the stretches in which nothing was recording, up to a time.
func (r *reading) gaps(until time.Time) []coverage.Gap {
	if r.history.last.Seq < r.span.Newest.Seq {
		return slices.Concat(r.history.gaps, r.history.tracker.Unended("", time.Time{})) // the rest is still to be read
	}
	return slices.Concat(r.history.gaps, r.history.tracker.Unended(r.liveness().Writer, until))
}

// mayGoOn reports whether a scheduler may yet add to the log, so that a time after its end is one that was not recorded.
func (r *reading) mayGoOn() bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.source.Grows() && r.history.mode != eventlog.ModeSimulated
}
