package replay

import (
	"context"
	"iter"
	"sync"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// chunksAhead bounds what is decoded and not yet used.
const chunksAhead = 8

// drafted is a chunk with a draft for each event.
type drafted struct {
	eventlog.Chunk
	drafts []projector.Draft
}

func draft(chunk eventlog.Chunk) drafted {
	drafts := make([]projector.Draft, len(chunk.Events))
	for i, e := range chunk.Events {
		drafts[i] = projector.DraftOf(e)
	}
	return drafted{chunk, drafts}
}

// readAhead yields what a Cursor would, and has another core fetch, check and decode the next frames meanwhile.
func readAhead(ctx context.Context, log eventlog.Log, after eventlog.Position) iter.Seq2[drafted, error] {
	type read struct {
		chunk drafted
		err   error
	}
	return func(yield func(drafted, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		reads, left := make(chan read, chunksAhead), make(chan struct{})
		var reader sync.WaitGroup
		reader.Go(func() {
			defer close(reads)
			for chunk, err := range eventlog.NewCursor(after).Read(ctx, log) {
				select {
				case reads <- read{draft(chunk), err}:
				case <-left: // not ctx: its end must arrive as an error, or the log would seem to end here
					return
				}
			}
		})
		defer func() { close(left); cancel(); reader.Wait() }()
		for r := range reads {
			if !yield(r.chunk, r.err) {
				return
			}
		}
	}
}
