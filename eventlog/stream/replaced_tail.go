package stream

import (
	"context"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/berth-scheduler/berth/eventlog"
)

// A power cut can take the shared head along with the log's tail. A replica that never saw that tail then writes other
// frames in its place, and only a replica that did see it can tell. That one marks the loss, and the writer records it.

// checkOwnHead takes the result of eventlog.CheckHead, which looks only at the later of the two heads. It returns that
// result, unless the log has another frame in the place of this replica's own head.
func (s *Stream) checkOwnHead(ctx context.Context, found error) error {
	if found != nil && eventlog.AsDamage(found) == nil {
		return found
	}
	info, err := s.streamInfo(ctx, s.name)
	if err != nil {
		return err
	}
	own := s.currentHead().of(generationOf(info)).Position
	replaced, err := s.replaced(ctx, info, own)
	if err != nil || !replaced {
		return errors.CombineErrors(found, err)
	}
	return &eventlog.Damage{
		Frame: own.Frame, Reached: own,
		Cause: "it differs from this replica's recorded head: it or a frame before it was rewritten",
	}
}

// replaced reports whether the log has another frame in the place of a position whose hash is known.
func (s *Stream) replaced(ctx context.Context, info *jetstream.StreamInfo, p eventlog.Position) (bool, error) {
	if p.Hash == (eventlog.Hash{}) || p.Frame < max(info.State.FirstSeq, 1) || p.Frame > info.State.LastSeq {
		return false, nil
	}
	f, err := s.Frame(ctx, p.Frame)
	return err == nil && f.End() != p, err
}

// leadsToSharedHead reports whether an unbroken chain runs through a frame and on to the shared head. That shows
// that a replica wrote the frame. A shared head that comes before the frame says nothing about it.
func (s *Stream) leadsToSharedHead(ctx context.Context, frame uint64, shared head) (bool, error) {
	bounds, err := s.Bounds(ctx)
	if err != nil || shared.Frame < frame || shared.Frame > bounds.Last {
		return false, err
	}
	first := max(frame-1, bounds.First)
	var at eventlog.Position
	for f, err := range s.Frames(ctx, first, shared.Frame) {
		if err != nil {
			return false, err
		}
		if f.Index > first && f.Start() != at {
			return false, nil
		}
		at = f.End()
	}
	return at == shared.Position, nil
}

// watchGeneration has the next Append look closer if another replica seems to have marked a lost tail.
func (s *Stream) watchGeneration(ctx context.Context) {
	info, err := s.streamInfo(ctx, s.name)
	if err == nil && s.markedByAnother(info) { // after a failure the next call looks again
		s.generationChanged.Store(true)
	}
}

func (s *Stream) markedByAnother(info *jetstream.StreamInfo) bool {
	generation := generationOf(info)
	return idOf(info) == s.ID() && generation != "" && generation != s.currentHead().generation
}
