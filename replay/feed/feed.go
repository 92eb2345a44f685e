package feed

import (
	"context"
	"io"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/replay/source"
)

// saveEvery bounds what a crash repeats while the feed is catching up. One that has caught up saves at once.
const saveEvery = time.Second

// Options say what a feed holds, and where it goes.
type Options struct {
	// Cursor is the file that keeps the feed's place. If it is empty, none is kept.
	Cursor string
	// First returns the first event of a new feed. It is not called for one that resumes.
	First func() (uint64, error)
	// Last is the last event. Follow waits for new ones in its place.
	Last   uint64
	Follow bool
	// WithState opens a new feed with the objects as they stood before its first event.
	WithState bool
	Filter    journal.Filter

	Out  io.Writer
	Warn func(message string) // hears of the gaps before events that the filter leaves out
}

// Feed writes one feed. Run may be called again after a failure, and goes on from the last line that was written.
type Feed struct {
	options Options
	out     output
	at      *cursor // nil until the feed has begun
	saved   cursor
	savedAt time.Time
}

// Open reads the cursor file, if there is one.
func Open(options Options) (*Feed, error) {
	f := &Feed{options: options, out: newOutput(options.Out)}
	if options.Cursor == "" {
		return f, nil
	}
	var err error
	f.at, err = loadCursor(options.Cursor)
	if err != nil || f.at == nil {
		return f, err
	}
	f.saved = *f.at
	return f, f.out.endTornLine()
}

// Run writes the lines that are due. When it follows, it returns once ctx ends.
func (f *Feed) Run(ctx context.Context, src *source.Source) error {
	if err := f.begin(ctx, src); err != nil {
		return err
	}
	reader, err := journal.NewReader(ctx, src, f.at.Sequence+1, f.options.Filter)
	if err != nil {
		return err
	}
	if err := f.writeState(ctx, reader); err != nil {
		return err
	}
	err = f.writeEvents(ctx, src, reader)
	return errors.CombineErrors(err, f.save())
}

func (f *Feed) begin(ctx context.Context, src *source.Source) error {
	if f.at != nil {
		return f.at.check(ctx, src, f.options.Cursor)
	}
	first, err := f.options.First()
	if err != nil {
		return err
	}
	at, err := cursorAt(ctx, src, first-1)
	if err != nil {
		return err
	}
	at.StateDue = f.options.WithState
	f.at = at
	return f.save()
}

func (f *Feed) writeState(ctx context.Context, reader *journal.Reader) error {
	if !f.at.StateDue {
		return nil
	}
	frame, err := eventlog.ParseHash(f.at.Hash)
	if err != nil {
		return err
	}
	for object := range reader.Objects(frame) {
		if err := errors.CombineErrors(ctx.Err(), f.out.Encode(&object)); err != nil {
			return errors.WithStack(err)
		}
	}
	f.at.StateDue = false
	return f.save()
}

func (f *Feed) writeEvents(ctx context.Context, src *source.Source, reader *journal.Reader) error {
	chunks := src.Chunks(ctx, f.at.Sequence+1, f.options.Last)
	if f.options.Follow {
		chunks = src.FollowChunks(ctx, f.at.Sequence+1)
	}
	for chunk, err := range chunks {
		if err != nil {
			return err
		}
		if err := f.writeChunk(ctx, reader, chunk); err != nil {
			return err
		}
		caughtUp := len(chunk.Events) == 0
		if !caughtUp && time.Since(f.savedAt) < saveEvery {
			continue
		}
		if err := f.save(); err != nil {
			return err
		}
	}
	return nil
}

// writeChunk also moves past the events that the filter leaves out, or a narrow feed's cursor would expire.
func (f *Feed) writeChunk(ctx context.Context, reader *journal.Reader, chunk eventlog.Chunk) error {
	for entry, err := range reader.Entries(ctx, chunk) {
		if err != nil {
			return err
		}
		if entry.Filtered {
			f.options.Warn(entry.GapWarning())
		} else if err := f.out.Encode(&entry); err != nil {
			return errors.WithStack(err)
		}
	}
	if n := len(chunk.Events); n > 0 {
		f.at.Sequence = chunk.Events[n-1].Seq
		f.at.Hash = chunk.Frame.Hash.String()
	}
	return nil
}

func (f *Feed) save() error {
	if f.options.Cursor == "" || *f.at == f.saved {
		return nil
	}
	if err := f.out.sync(); err != nil {
		return err
	}
	if err := f.at.save(f.options.Cursor); err != nil {
		return err
	}
	f.saved = *f.at
	f.savedAt = time.Now()
	return nil
}
