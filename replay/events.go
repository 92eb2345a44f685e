package replay

import (
	"context"
	"iter"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// EventsFor yields the events after a position, for the caller to apply to state one by one.
// Another goroutine fetches and decodes them meanwhile, which spares the fold that work.
func EventsFor(ctx context.Context, log eventlog.Log, state *projector.State, after eventlog.Position) iter.Seq2[eventlog.Event, error] {
	return func(yield func(eventlog.Event, error) bool) {
		for next, err := range readAhead(ctx, log, after) {
			if err != nil {
				yield(eventlog.Event{}, err)
				return
			}
			for i, e := range next.events {
				state.UsePredecoded(next.objects[i])
				if !yield(e, nil) {
					return
				}
			}
		}
	}
}
