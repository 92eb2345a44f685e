package store

import (
	"context"
	"iter"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// recordingBatch keeps frames small enough that reading one pod's life stays cheap.
const recordingBatch = 256 << 10

// Recording writes a log on the caller's goroutine, for a simulation or a test.
type Recording struct {
	// SnapshotEvery is the number of events between snapshots.
	SnapshotEvery uint64

	log      eventlog.Store
	at       eventlog.Position
	batch    eventlog.Batch
	snapshot uint64 // the event at which the last one was taken
}

// NewRecording goes on from a position of a log: the zero position, if it is empty.
func NewRecording(log eventlog.Store, after eventlog.Position) *Recording {
	return &Recording{SnapshotEvery: defaultSnapshotEvery, log: log, at: after, snapshot: after.Seq}
}

// NewRecordingOf begins an empty log, which starts at a position after the first frame, with a snapshot of the state there.
func NewRecordingOf(ctx context.Context, log eventlog.Store, at eventlog.Position, when time.Time, entries iter.Seq[projector.Entry]) (*Recording, error) {
	s, err := newSnapshot(at, entries)
	if err != nil {
		return nil, err
	}
	id := snapshotID{frame: at.Frame, seq: at.Seq, time: when}
	return NewRecording(log, at), log.PutBlob(ctx, id.String()+stateBlob, s.encode())
}

// Add takes the next event. It is in the log after Flush at the latest.
func (r *Recording) Add(ctx context.Context, e eventlog.Event) error {
	r.batch.Add(e)
	if r.batch.Size() < recordingBatch {
		return nil
	}
	return r.Flush(ctx)
}

// Flush appends the events that wait. After an error the Recording is of no further use.
func (r *Recording) Flush(ctx context.Context) error {
	for _, f := range eventlog.BuildFrames(r.at, &r.batch) {
		if err := r.log.Append(ctx, f); err != nil {
			return err
		}
		r.at = f.End()
	}
	r.batch.Reset()
	return nil
}

// Position returns the end of what has been appended.
func (r *Recording) Position() eventlog.Position { return r.at }

// Checkpoint returns nil, cheaply, unless a snapshot is due. Then it stores one of state, which must
// be the fold of the events added so far, and returns the body for the caller to number and add.
func (r *Recording) Checkpoint(ctx context.Context, state *projector.State) (*eventlog.Checkpoint, error) {
	if state.Seq() < r.snapshot+r.SnapshotEvery {
		return nil, nil
	}
	if err := r.Flush(ctx); err != nil {
		return nil, err
	}
	r.snapshot = state.Seq()
	return takeSnapshot(ctx, r.log, r.at, state.Entries())
}
