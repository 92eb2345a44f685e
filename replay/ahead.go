package replay

import (
	"context"
	"iter"
	"sync"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// Events are handed over in pieces, so that the first need not wait for a whole frame's drafts, and few are held at once.
const (
	pieceEvents = 256
	piecesAhead = 16
)

// piece is some of a frame's events, with a draft for each.
type piece struct {
	eventlog.Chunk
	drafts []projector.Predecoded
	last   bool // of its frame
}

// cutPiece takes the next piece off a chunk.
func cutPiece(rest *eventlog.Chunk) piece {
	p := piece{Chunk: *rest, last: len(rest.Events) <= pieceEvents}
	p.drafts = make([]projector.Predecoded, min(len(rest.Events), pieceEvents))
	p.Events, rest.Events = rest.Events[:len(p.drafts)], rest.Events[len(p.drafts):]
	for i, e := range p.Events {
		p.drafts[i] = projector.Predecode(e)
	}
	return p
}

// readAhead yields what a Cursor would, in pieces, and has another core fetch, check and decode the next frames meanwhile.
func readAhead(ctx context.Context, log eventlog.Log, after eventlog.Position) iter.Seq2[piece, error] {
	type read struct {
		piece piece
		err   error
	}
	return func(yield func(piece, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		reads, left := make(chan read, piecesAhead), make(chan struct{})
		var reader sync.WaitGroup
		reader.Go(func() {
			defer close(reads)
			for chunk, err := range eventlog.NewCursor(after).Read(ctx, log) {
				for p := (piece{}); !p.last; {
					p = cutPiece(&chunk)
					select {
					case reads <- read{p, err}:
					case <-left: // not ctx: its end must arrive as an error, or the log would seem to end here
						return
					}
				}
			}
		})
		defer func() { close(left); cancel(); reader.Wait() }()
		for r := range reads {
			if !yield(r.piece, r.err) {
				return
			}
		}
	}
}
