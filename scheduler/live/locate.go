package live

import (
	"context"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
)

// locateRecent is eventlog.Locate for an event that is likely to be near the end. It searches ever longer
// tails of the log, so that a takeover reads no more of a long log than of a short one.
func locateRecent(ctx context.Context, log eventlog.Log, seq uint64) (eventlog.Frame, error) {
	bounds, err := log.Bounds(ctx)
	if err != nil {
		return eventlog.Frame{}, err
	}
	for length := uint64(4); bounds.First+length <= bounds.Last; length *= 8 {
		tail := logTail{Log: log, bounds: bounds}
		tail.bounds.First = bounds.Last - length + 1
		frame, err := eventlog.Locate(ctx, tail, seq)
		if !errors.Is(err, eventlog.ErrPurged) {
			return frame, err
		}
	}
	return eventlog.Locate(ctx, log, seq)
}

// logTail is a log that seems to begin later than it does.
type logTail struct {
	eventlog.Log
	bounds eventlog.Bounds
}

func (t logTail) Bounds(context.Context) (eventlog.Bounds, error) { return t.bounds, nil }
