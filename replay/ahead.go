package replay

import (
	"context"
	"iter"
	"sync"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// Events are handed over in small batches, so that the first need not wait until a whole frame is decoded, and few are held at once.
const (
	batchEvents  = 256
	batchesAhead = 16
)

// batch is some of a frame's events, each with its object already decoded.
type batch struct {
	frame     eventlog.Frame
	events    []eventlog.Event
	objects   []projector.Predecoded
	endsFrame bool
	err       error
}

// readAhead yields what a Cursor would, in batches. Meanwhile another goroutine fetches, checks and decodes the next frames.
func readAhead(ctx context.Context, log eventlog.Log, after eventlog.Position) iter.Seq2[batch, error] {
	return func(yield func(batch, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		batches := make(chan batch, batchesAhead)
		// The reader does not stop sending when ctx ends. That must arrive as an error, or the log would seem to end there.
		abandoned := make(chan struct{})
		var reader sync.WaitGroup
		reader.Go(func() {
			defer close(batches)
			sendBatches(eventlog.NewCursor(after).Read(ctx, log), batches, abandoned)
		})
		defer reader.Wait()
		defer cancel()
		defer close(abandoned)
		for next := range batches {
			if !yield(next, next.err) {
				return
			}
		}
	}
}

// sendBatches sends at least one batch for each frame, even if no event ends in it.
func sendBatches(chunks iter.Seq2[eventlog.Chunk, error], batches chan<- batch, abandoned <-chan struct{}) {
	for chunk, err := range chunks {
		for from := 0; from == 0 || from < len(chunk.Events); from += batchEvents {
			to := min(from+batchEvents, len(chunk.Events))
			next := batch{frame: chunk.Frame, events: chunk.Events[from:to], endsFrame: to == len(chunk.Events), err: err}
			next.objects = make([]projector.Predecoded, len(next.events))
			for i, e := range next.events {
				next.objects[i] = projector.Predecode(e)
			}
			select {
			case batches <- next:
			case <-abandoned:
				return
			}
		}
	}
}
