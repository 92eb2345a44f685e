package stream

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/durable"
)

// Recover takes an error that ended the writing or following of the log, and reports whether to load it again:
// its tail was lost, and this or another replica has marked that. It waits while the log is down.
func (s *Stream) Recover(ctx context.Context, cause error) (again bool, err error) {
	damage := eventlog.AsDamage(cause)
	if !s.external() || damage == nil {
		return false, nil
	}
	err = retry(ctx, s.logger, Unavailable, func() error {
		info, err := s.streamInfo(ctx, s.name)
		if err != nil || idOf(info) != s.ID() {
			return err
		}
		again, err = s.adoptGeneration(info)
		if again || err != nil || !s.remembered.Load() {
			return err
		}
		reached := damage.Reached
		if reached.Frame == 0 {
			reached, err = s.countedButLost(ctx)
		}
		if err != nil || reached.Frame == 0 {
			return err
		}
		again, err = s.markLostTail(ctx, reached)
		return err
	})
	return again, err
}

// LostTail returns what the next Epoch must say about a lost tail, given the number of the log's last Epoch.
// It is empty if there was none, or an Epoch has said it. It waits while the log is down.
func (s *Stream) LostTail(ctx context.Context, lastEpoch uint64) (text string, err error) {
	if !s.external() {
		return "", nil
	}
	err = retry(ctx, s.logger, Unavailable, func() error {
		info, err := s.streamInfo(ctx, s.name)
		if err != nil {
			return err
		}
		if lastEpoch <= numberIn(info, lostAfterKey) {
			text = info.Config.Metadata[lostKey]
		}
		_, err = s.adoptGeneration(info)
		return err
	})
	return text, err
}

// Remember notes that all which the data directory holds agrees with this external log. From then on, a directory
// that is ahead of the log shows a lost tail. Until then it may belong to another log, and is refused.
func (s *Stream) Remember() error {
	if !s.external() {
		return nil
	}
	already := s.remembered.Swap(true)
	if already || s.options.Dir == "" {
		return nil
	}
	return durable.WriteBytes(s.idFile(), []byte(s.ID()))
}

func (s *Stream) idFile() string { return filepath.Join(s.options.Dir, "external-id") }

// rememberedID is empty if Remember was never called with this data directory.
func (s *Stream) rememberedID() string {
	if s.options.Dir == "" {
		return ""
	}
	id, _ := os.ReadFile(s.idFile())
	return string(id)
}

// adoptRemoteHead is adoptHead for a log that may have lost its tail while this process was down.
func (s *Stream) adoptRemoteHead(ctx context.Context, path string, local head, origin *Origin) error {
	id := s.rememberedID()
	s.remembered.Store(id == s.ID())
	cause := s.adoptHead(ctx, path, local, origin)
	if origin == nil && id == s.ID() {
		cause = s.checkOwnHead(ctx, cause)
	}
	reached, err := s.lostAtOpen(ctx, cause, id, local)
	if err != nil {
		return err
	}
	if reached.Frame == 0 {
		return cause
	}
	marked, err := s.markLostTail(ctx, reached)
	if err != nil {
		return err
	}
	if !marked {
		return cmp.Or(cause, eventlog.Damaged(reached.Frame, "the stream %s has lost it", s.name))
	}
	s.stream, err = s.lookUp(ctx)
	if err != nil {
		return err
	}
	return s.adoptHead(ctx, path, s.currentHead(), origin)
}

// lostAtOpen returns a position that this very log had reached and seems to have lost, if there is one.
// cause is what the check of the head found, and id the stream that the data directory remembers.
func (s *Stream) lostAtOpen(ctx context.Context, cause error, id string, local head) (eventlog.Position, error) {
	damage := eventlog.AsDamage(cause)
	otherError := cause != nil && damage == nil
	otherStream := id != "" && id != s.ID()
	if otherError || otherStream {
		return eventlog.Position{}, nil
	}
	if damage == nil || damage.Reached.Frame == 0 {
		if id == "" && local.Frame > 0 {
			return eventlog.Position{}, nil // the directory may belong to another log
		}
		return s.countedButLost(ctx)
	}
	if id != "" {
		return damage.Reached, nil
	}
	// A new replica has only the shared head to go by, which may have outlived a stream that was made anew.
	recorded, written, err := s.shared.readWithTime(ctx)
	if err != nil || recorded.Frame < damage.Frame || !written.After(s.stream.CachedInfo().Created) {
		return eventlog.Position{}, err
	}
	return damage.Reached, nil
}

// countedButLost returns the stream's last frame if the server counts it and cannot return it, as happens when its
// index has outlived the data. Only the frame's number is known then.
func (s *Stream) countedButLost(ctx context.Context) (eventlog.Position, error) {
	info, err := s.streamInfo(ctx, s.name)
	if err != nil {
		return eventlog.Position{}, err
	}
	held, err := s.lastHeld(ctx, info)
	if err != nil || held == info.State.LastSeq {
		return eventlog.Position{}, err
	}
	return eventlog.Position{Frame: info.State.LastSeq}, nil
}

// adoptGeneration forgets this replica's head if another replica has given the log a new generation, and reports that.
func (s *Stream) adoptGeneration(info *jetstream.StreamInfo) (bool, error) {
	generation := generationOf(info)
	if generation == "" || generation == s.currentHead().generation {
		return false, nil
	}
	return true, s.record(func(h *head) { *h = head{generation: generation} })
}
