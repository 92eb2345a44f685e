package sealer

import (
	"cmp"
	"context"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/archive"
	"github.com/berth-scheduler/berth/eventlog/seal"
	"github.com/berth-scheduler/berth/projector/store"
)

const (
	// mostBytes bounds the frames that wait for a seal. At the bound a seal is due at once.
	mostBytes = 16 << 20
	// shortFor is how long a log may end too early before it is refused. A NATS server that has just lost
	// its leadership, or a directory that is being copied, looks so for a moment.
	shortFor = 3 * time.Second
)

var errShort = errors.New("the log ends before frames that the sealer has seen")

// follow reads the log's new frames into the next seal, or puts a refusal there.
func (s *Sealer) follow(ctx context.Context) error {
	defer s.publish()
	switch {
	case s.next.Refusal == nil:
	case s.last.Refusal == nil:
		return nil // The refusal has yet to be stored.
	case s.options.AcceptBreak != s.last.Number:
		return s.refusal()
	}
	if s.log == nil {
		log, err := s.options.Open(ctx)
		if err != nil {
			return err
		}
		s.log = log
	}
	err := s.read(ctx, s.log.Log)
	if err != nil {
		// A reader remembers a directory's files, which may have been replaced.
		s.closeLog()
	}
	return err
}

func (s *Sealer) closeLog() {
	if s.log != nil {
		s.log.Close()
	}
	s.log = nil
	s.polled = eventlog.Bounds{}
}

func (s *Sealer) read(ctx context.Context, log eventlog.Log) error {
	bounds, err := log.Bounds(ctx)
	if err != nil {
		return err
	}
	// The chain is checked before each seal, even if the log claims to be unchanged.
	if bounds == s.polled && bounds.Last == s.next.End.Frame && s.options.Now().Before(s.due) {
		return nil
	}
	switch {
	case s.next.Chain == "":
		err = s.beginChain(ctx, log, bounds)
	case s.next.Refusal != nil:
		err = s.acceptBreak(ctx, log, bounds)
	default:
		err = s.checkExtends(ctx, log, bounds)
	}
	if err != nil || s.next.Refusal != nil {
		return err
	}
	s.polled = bounds
	return s.readFrames(ctx, log)
}

// beginChain starts at the oldest state that the log can give.
func (s *Sealer) beginChain(ctx context.Context, log eventlog.Log, bounds eventlog.Bounds) error {
	if bounds.Empty() {
		return errors.Newf("the log in %s holds no event yet", s.log.Name)
	}
	state, start, err := store.Oldest(ctx, log)
	if err != nil {
		return err
	}
	s.next = seal.Seal{Generation: bounds.Generation, Chain: archive.NewChain(s.last.Number + 1), Start: start, End: start}
	if epoch, _ := state.Epoch(); epoch != nil {
		s.next.Cluster = epoch.Cluster
	}
	s.frames = nil
	s.waitingBytes = 0
	s.unsealed = nil
	return nil
}

// acceptBreak goes on in the same chain if it can, as after the restore of a backup that held all that was sealed.
func (s *Sealer) acceptBreak(ctx context.Context, log eventlog.Log, bounds eventlog.Bounds) error {
	damage, err := s.divergence(ctx, log)
	if err == nil && damage != nil {
		err = s.beginChain(ctx, log, bounds)
	}
	if err != nil {
		return err
	}
	s.next.Refusal = nil
	s.next.AcceptsBreak = true
	s.next.Generation = bounds.Generation
	return nil
}

// checkExtends puts a refusal in the next seal unless the log goes on from all that the sealer has seen.
func (s *Sealer) checkExtends(ctx context.Context, log eventlog.Log, bounds eventlog.Bounds) error {
	damage, err := s.divergence(ctx, log)
	if err != nil {
		return err
	}
	replaced := bounds.Generation != s.next.Generation
	if damage == nil && !replaced {
		s.shortSince = time.Time{}
		s.unsealed = nil
		return nil
	}
	if !replaced && damage.Reached.Frame > 0 {
		now := s.options.Now()
		s.shortSince = cmp.Or(s.shortSince, now)
		if now.Sub(s.shortSince) < shortFor {
			return errShort
		}
	}
	refusal := &seal.Refusal{Frame: s.next.End.Frame + 1, Seq: s.next.End.Seq + 1}
	if damage != nil {
		refusal = &seal.Refusal{Frame: damage.Frame, Seq: damage.Seq, Cause: damage.Cause}
	}
	if replaced {
		refusal.Cause = "the log was restored or repaired, or lost its tail"
	}
	s.shortSince = time.Time{}
	s.next.Refusal = refusal
	return nil
}

func (s *Sealer) divergence(ctx context.Context, log eventlog.Log) (*eventlog.Damage, error) {
	seen := seenLog{Log: s.options.Archive.LogAt(s.last), next: s.next, frames: s.frames}
	for _, archived := range append([]eventlog.Log{seen}, s.unsealed...) {
		damage, err := eventlog.Divergence(ctx, archived, log)
		if err != nil || damage != nil {
			return damage, err
		}
	}
	return nil, nil
}

// seenLog is the archive followed by the frames that wait for a seal, as far as eventlog.Divergence reads a log.
type seenLog struct {
	eventlog.Log
	next   seal.Seal
	frames []eventlog.Frame
}

func (l seenLog) Bounds(context.Context) (eventlog.Bounds, error) {
	return eventlog.Bounds{First: l.next.Start.Frame + 1, Last: l.next.End.Frame, Head: l.next.End}, nil
}

func (l seenLog) Frame(ctx context.Context, index uint64) (eventlog.Frame, error) {
	if len(l.frames) > 0 && index >= l.frames[0].Index {
		return l.frames[index-l.frames[0].Index], nil
	}
	return l.Log.Frame(ctx, index)
}

// readFrames stops only where an event ends, since no reading can go on from the middle of one.
func (s *Sealer) readFrames(ctx context.Context, log eventlog.Log) error {
	if s.full() {
		return nil
	}
	var pieces []eventlog.Frame
	for chunk, err := range eventlog.NewCursor(s.next.End).Read(ctx, log) {
		if err != nil {
			return err
		}
		pieces = append(pieces, chunk.Frame)
		if len(chunk.Events) == 0 {
			continue
		}
		for _, f := range pieces {
			s.next.Bytes += int64(len(f.Data))
			s.waitingBytes += len(f.Data)
		}
		s.frames = append(s.frames, pieces...)
		pieces = pieces[:0]
		s.next.End = chunk.Frame.End()
		for _, e := range chunk.Events {
			if epoch, ok := e.Body.(*eventlog.Epoch); ok {
				s.next.Cluster = epoch.Cluster
			}
		}
		if s.full() {
			break
		}
	}
	return nil
}

func (s *Sealer) full() bool { return s.waitingBytes >= mostBytes }
