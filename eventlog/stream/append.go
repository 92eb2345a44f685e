package stream

import (
	"bytes"
	"context"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/berth-scheduler/berth/eventlog"
)

const (
	attemptTimeout = 2 * time.Second

	// errWrongSequenceInFlight is a cluster's refusal while an earlier message is being replicated.
	errWrongSequenceInFlight jetstream.ErrorCode = 10164
)

var errUnchained = errors.New("the log does not hold the frame before it")

// Append implements eventlog.Store. While the log is down or full it tries
// again, and says so, until ctx ends. Calls take turns: one frame is in flight.
func (s *Stream) Append(ctx context.Context, f eventlog.Frame) error {
	s.appending.Lock()
	defer s.appending.Unlock()
	defer s.outage.Store(nil)
	defer s.full.Store(false)
	transient := func(err error) bool {
		return !errors.IsAny(err, eventlog.ErrFenced, errUnchained, nats.ErrConnectionClosed)
	}
	err := retry(ctx, s.logger, transient, func() error {
		err := s.noteRefusal(ctx, s.attempt(ctx, f))
		if err != nil {
			s.outage.Store(&err)
		}
		return err
	})
	if err != nil {
		return errors.Wrapf(err, "appending frame %d", f.Index)
	}
	s.acked = f.End()
	err = s.record(func(h *head) {
		if f.Index > h.Frame {
			h.Position = f.End()
		}
	})
	if err != nil {
		// The frame is durable, and a head that lags is only a weaker check.
		s.logger.Error("recording the log's head", "err", err.Error())
	}
	return nil
}

func (s *Stream) attempt(ctx context.Context, f eventlog.Frame) error {
	if s.server != nil {
		return s.server.store(func() error { return s.publish(ctx, f) })
	}
	return s.publish(ctx, f)
}

func (s *Stream) publish(ctx context.Context, f eventlog.Frame) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	// The server compares only sequence numbers, so it would accept this frame after another writer's.
	// That can also happen after a reconnection, since a restarted server may have lost our last frames.
	reconnects := s.conn.Stats().Reconnects
	if f.Start() != s.acked || reconnects != s.reconnects || s.generationChanged.Load() {
		if err := s.confirm(ctx, f.Start()); err != nil {
			return err
		}
	}
	s.reconnects = reconnects
	s.generationChanged.Store(false) // If this hides a later change, watchGeneration sets it again.
	// No message id is ever sent. A cluster acknowledges a different body under a known id,
	// and one mismatch of Nats-Expected-Last-Msg-Id leaves a replicated stream dead.
	_, err := s.js.PublishMsg(ctx, &nats.Msg{Subject: subjectOf(s.name), Data: f.Data},
		jetstream.WithExpectLastSequence(s.knownNumbering().sequence(f.Index)-1), jetstream.WithRetryAttempts(0))
	if refusedWith(err, jetstream.JSErrCodeStreamWrongLastSequence, errWrongSequenceInFlight) {
		return s.checkRefused(ctx, f)
	}
	return errors.WithStack(err)
}

// checkRefused reads the message that has a refused frame's place. If it has our own bytes, only the acknowledgement was lost.
func (s *Stream) checkRefused(ctx context.Context, f eventlog.Frame) error {
	stored, err := s.Frame(ctx, f.Index)
	switch {
	case err == nil && bytes.Equal(stored.Data, f.Data):
		return nil
	case err == nil || errors.Is(err, eventlog.ErrPurged) || errors.HasType(err, &eventlog.NewerFormat{}):
		return eventlog.ErrFenced
	default:
		s.acked = eventlog.Position{} // This makes the next attempt check that the log still has the frame before.
		return errors.Newf("the frame was refused, and what has its place is not known: %v", err)
	}
}

// confirm checks that a position is on the stored chain.
func (s *Stream) confirm(ctx context.Context, p eventlog.Position) error {
	info, err := s.streamInfo(ctx, s.name)
	if err != nil {
		return err
	}
	last := info.State.LastSeq
	if s.external() {
		last, err = s.lastHeld(ctx, info)
		if err != nil {
			return err
		}
	}
	if p.Frame > last {
		return errors.Mark(eventlog.CutTail(last, p), errUnchained)
	}
	if s.external() && s.markedByAnother(info) {
		// Recover takes it from here, and the Epoch that follows records the break.
		return errors.Mark(eventlog.Damaged(0, "another replica has found that the log lost frames"), errUnchained)
	}
	if p.Frame < max(info.State.FirstSeq, 1) {
		return nil // the stream is empty, or the server will refuse the sequence
	}
	stored, err := s.Frame(ctx, p.Frame)
	if err == nil && stored.End() != p {
		return eventlog.ErrFenced
	}
	return err
}

// Purge implements eventlog.Store. It is the only call that removes frames.
func (s *Stream) Purge(ctx context.Context, first uint64) error {
	bounds, err := s.Bounds(ctx)
	if err != nil {
		return err
	}
	// The server takes 0 to mean everything, and a sequence past the end moves the end.
	if first <= 1 || first > bounds.Last {
		return errors.Newf("cannot purge up to frame %d of %d", first, bounds.Last)
	}
	if s.fullFiles != nil {
		if err := s.fullFiles.checkPurge(first); err != nil {
			return err
		}
	}
	// The head records the purge first, so that a start after a crash does not take the missing frames for damage.
	if err := s.record(func(h *head) { h.first = max(h.first, first) }); err != nil {
		return err
	}
	if err := s.syncHead(); err != nil {
		return err
	}
	if err := s.stream.Purge(ctx, jetstream.WithPurgeSequence(s.knownNumbering().sequence(first))); err != nil {
		return errors.Wrapf(err, "purging up to frame %d", first)
	}
	s.full.Store(false) // until the next attempt to append says otherwise
	if objects, ok := s.blobStore.(objectBlobs); ok {
		return errors.Wrap(objects.sweep(ctx), "removing unfinished snapshots")
	}
	return nil
}

// PutBlob implements eventlog.Store.
func (s *Stream) PutBlob(ctx context.Context, name string, data []byte) error {
	if s.external() {
		s.reserve(ctx, len(data))
	}
	return s.put(ctx, name, data)
}

// DeleteBlob implements eventlog.Store.
func (s *Stream) DeleteBlob(ctx context.Context, name string) error { return s.delete(ctx, name) }
