package store

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// Moment is the instant just after an event.
type Moment struct {
	Seq  uint64    `json:"sequence"`
	Time time.Time `json:"time"`
}

// MomentOf returns the moment just after an event.
func MomentOf(e eventlog.Event) Moment { return Moment{Seq: e.Seq, Time: e.Time} }

// MomentOfState returns the moment just after the last event that a state has folded.
func MomentOfState(state *projector.State) Moment {
	return Moment{Seq: state.Seq(), Time: state.Time()}
}

func (m Moment) String() string {
	return fmt.Sprintf("event %d (%s)", m.Seq, m.Time.UTC().Format(time.RFC3339Nano))
}

// Range is the moments that a log can be asked about. It is zero for an empty log.
type Range struct {
	Oldest Moment `json:"oldest"`
	Newest Moment `json:"newest"`
}

// RangeOf returns the range of a log.
func RangeOf(ctx context.Context, log eventlog.Log) (Range, error) {
	c, err := readCatalog(ctx, log)
	if err != nil {
		return Range{}, err
	}
	span, err := eventlog.SpanOf(ctx, log)
	if err != nil {
		return Range{}, err
	}
	r := Range{Oldest: c.snapshots[0].moment(), Newest: Moment{Seq: span.End.Seq, Time: span.To}}
	if span.End.Seq == 0 {
		r.Newest = r.Oldest
	} else if r.Oldest.Seq == 0 {
		r.Oldest = Moment{Seq: 1, Time: span.From}
	}
	return r, nil
}

// Snapshots returns the moments of a log's snapshots, oldest first.
func Snapshots(ctx context.Context, log eventlog.Log) ([]Moment, error) {
	c, err := readCatalog(ctx, log)
	var moments []Moment
	for _, id := range c.snapshots {
		if id.frame > 0 {
			moments = append(moments, id.moment())
		}
	}
	return moments, err
}

// Oldest returns the first state that a log can give, and the position from which its events go on.
// For a log that has its first frame, these are the empty state and the zero position.
func Oldest(ctx context.Context, log eventlog.Log) (*projector.State, eventlog.Position, error) {
	c, err := readCatalog(ctx, log)
	if err != nil {
		return nil, eventlog.Position{}, err
	}
	return c.restore(ctx, c.snapshots[0])
}

// Nearest is like Oldest for the last sound snapshot at or before event seq.
func Nearest(ctx context.Context, log eventlog.Log, seq uint64) (*projector.State, eventlog.Position, error) {
	c, err := readCatalog(ctx, log)
	if err != nil {
		return nil, eventlog.Position{}, err
	}
	err = errors.Mark(errors.Newf("the log holds no state before event %d", c.snapshots[0].seq), eventlog.ErrPurged)
	for _, id := range slices.Backward(c.snapshots) {
		if id.seq > seq {
			continue
		}
		var state *projector.State
		var at eventlog.Position
		state, at, err = c.restore(ctx, id)
		if !isDamage(err) && !errors.Is(err, eventlog.ErrNoBlob) {
			return state, at, err
		}
	}
	return nil, eventlog.Position{}, err
}

// Restore returns the state in the snapshot that was taken after event seq, its position, and the digest of its stored entries.
func Restore(ctx context.Context, log eventlog.Log, seq uint64) (state *projector.State, at eventlog.Position, digest string, err error) {
	s, err := snapshotAfter(ctx, log, seq)
	if err != nil {
		return nil, at, "", err
	}
	state, err = s.restore()
	return state, s.at, s.digest, err
}

// snapshotAfter reads the snapshot that was taken after event seq.
func snapshotAfter(ctx context.Context, log eventlog.Log, seq uint64) (snapshot, error) {
	c, err := readCatalog(ctx, log)
	if err != nil {
		return snapshot{}, err
	}
	i := slices.IndexFunc(c.snapshots, func(id snapshotID) bool { return id.seq == seq })
	if i < 0 {
		return snapshot{}, errors.Wrapf(eventlog.ErrNoBlob, "the snapshot after event %d", seq)
	}
	return c.snapshot(ctx, c.snapshots[i])
}

func (c catalog) restore(ctx context.Context, id snapshotID) (*projector.State, eventlog.Position, error) {
	if id.frame == 0 {
		return projector.New(), eventlog.Position{}, nil
	}
	s, err := c.snapshot(ctx, id)
	if err != nil {
		return nil, eventlog.Position{}, err
	}
	state, err := s.restore()
	if err != nil {
		return nil, eventlog.Position{}, id.damaged(err)
	}
	return state, s.at, nil
}

// End stands for the last event of a log in StateAt and Export.
const End uint64 = math.MaxUint64

// StateAt returns the state just after event seq.
func StateAt(ctx context.Context, log eventlog.Log, seq uint64) (*projector.State, error) {
	state, at, err := Nearest(ctx, log, seq)
	if err != nil || state.Seq() == seq {
		return state, err
	}
	for chunk, err := range eventlog.NewCursor(at).Read(ctx, log) {
		if err != nil {
			return nil, err
		}
		if err := fold(state, chunk, seq); err != nil {
			return nil, err
		}
		if state.Seq() == seq {
			return state, nil
		}
	}
	if seq != End {
		return nil, errors.Newf("the log has no event %d: it ends at event %d", seq, state.Seq())
	}
	return state, nil
}

// fold applies a chunk's events, up to event last.
func fold(state *projector.State, chunk eventlog.Chunk, last uint64) error {
	for _, e := range chunk.Events {
		if e.Seq > last {
			break
		}
		if err := state.Apply(e); err != nil {
			return &eventlog.Damage{Frame: chunk.Frame.Index, Seq: e.Seq, Cause: err.Error()}
		}
	}
	return nil
}

// Check folds a whole log, which checks its chain and its head but no decision.
// It returns how far the log is sound, also with an error.
func Check(ctx context.Context, log eventlog.Log) (last Moment, end eventlog.Position, err error) {
	state, end, err := Oldest(ctx, log)
	if err != nil {
		return Moment{}, end, err
	}
	last = MomentOfState(state)
	for chunk, err := range eventlog.NewCursor(end).Read(ctx, log) {
		if err == nil {
			err = fold(state, chunk, End)
		}
		if err != nil {
			return last, end, err
		}
		last = MomentOfState(state)
		end = chunk.Frame.End()
	}
	return last, end, nil
}
