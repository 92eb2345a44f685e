package stream

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/sleep"
)

// markLostTail is called when the log seems to lack a position that it had reached. It looks again, and marks the loss
// if a power cut explains it. It reports whether the log may go on.
func (s *Stream) markLostTail(ctx context.Context, reached eventlog.Position) (bool, error) {
	// A deposed leader may answer for a moment with a log that is behind, and the shared head lags the writer.
	if err := sleep.For(ctx, 2*shareEvery); err != nil {
		return false, err
	}
	// counted has the server's own sequence numbers, and info has the numbers of the frames that are really there.
	counted, err := s.leaderInfo(ctx, s.name)
	if err != nil {
		return false, err
	}
	numbers, err := s.learnNumbering(counted)
	if err != nil {
		return false, err
	}
	info := numbers.inFrames(counted)
	markedMeanwhile, err := s.adoptGeneration(info)
	if err != nil || markedMeanwhile {
		return err == nil, err
	}
	info.State.LastSeq, err = s.lastHeld(ctx, info)
	if err != nil {
		return false, err
	}
	replaced, err := s.replaced(ctx, info, reached)
	nothingLost := !replaced && info.State.LastSeq >= reached.Frame
	if err != nil || nothingLost {
		return err == nil, err
	}
	// No power cut explains a loss on servers that sync, and a restore that was cut short must be done again.
	restoredUpTo := numberIn(info, breakAfterKey)
	restoreCutShort := info.State.LastSeq < restoredUpTo && reached.Frame <= restoredUpTo
	if s.syncs || restoreCutShort {
		return false, nil
	}
	shared, err := s.shared.read(ctx)
	if err != nil {
		return false, err
	}
	shared = shared.of(generationOf(info))
	heads := []head{shared, s.currentHead()}
	if replaced {
		explained, err := s.leadsToSharedHead(ctx, reached.Frame, shared)
		if err != nil || !explained {
			return false, err
		}
		heads = []head{shared}
	}
	end, err := s.soundEnd(ctx, info, heads)
	if err != nil {
		return false, err
	}
	skips, err := numbers.goingOnFrom(end.Frame, counted.State.LastSeq)
	if err != nil {
		return false, err
	}

	goesOn := fmt.Sprintf("goes on from event %d", end.Seq)
	if end.Frame == 0 {
		goesOn = "no frame is left, so a new chain begins"
	}
	switch {
	case replaced:
		goesOn = "another replica went on in its place, at an earlier Epoch that records no break"
	case shared.Frame <= end.Frame && info.State.LastSeq == numbers.frame(counted.State.LastSeq):
		// Only this replica knows of the loss, so nothing kept another from writing the frames that now end the log.
		goesOn += ", unless another replica had already gone on at an earlier Epoch"
	}
	text := fmt.Sprintf("NATS lost the end of the log, as a server without sync_interval: always can in a power cut: "+
		"it had reached %s or later, and %s", describeReached(reached), goesOn)
	err = s.beginGeneration(ctx, generationOf(info), end, text, skips)
	return err == nil, err
}

// beginGeneration notes in the stream's metadata, and in this replica's head, that the log goes on from a position.
func (s *Stream) beginGeneration(ctx context.Context, former string, end eventlog.Position, text, skips string) error {
	// NATS cannot update a stream on a condition. So the name is a hash, on which replicas that notice at the same time agree.
	sum := sha256.Sum256(fmt.Append(nil, s.ID(), former, end.Hash))
	generation := fmt.Sprintf("%.13X", sum[:])
	err := s.updateStream(ctx, s.name, func(info *jetstream.StreamInfo) {
		if generationOf(info) != former {
			generation = generationOf(info) // Another replica was quicker.
			return
		}
		metadata := info.Config.Metadata
		metadata[generationKey] = generation
		metadata[lostKey] = text
		metadata[lostAfterKey] = strconv.FormatUint(end.Seq, 10)
		if end.Frame < numberIn(info, breakAfterKey) {
			// The Epoch that recorded a restore is lost too, so the next one records it again.
			metadata[breakAfterKey] = strconv.FormatUint(end.Frame, 10)
		}
		if skips != "" {
			metadata[skipsKey] = skips
		}
	})
	if err != nil {
		return errors.Wrap(err, "marking the log's lost tail")
	}
	s.logger.Warn("the log has lost its tail; going on from what is left, with a marked break", "break", text)
	return s.record(func(h *head) { *h = head{Position: end, generation: generation} })
}

func describeReached(p eventlog.Position) string {
	if p.Hash == (eventlog.Hash{}) {
		return fmt.Sprintf("frame %d", p.Frame)
	}
	return fmt.Sprintf("event %d (frame %d, hash %s)", p.Seq, p.Frame, p.Hash)
}

// soundEnd returns the position of the stream's last frame, once each of the heads that the stream still reaches agrees with it.
func (s *Stream) soundEnd(ctx context.Context, info *jetstream.StreamInfo, heads []head) (eventlog.Position, error) {
	if info.State.LastSeq < max(info.State.FirstSeq, 1) {
		// Without a frame there is no position to go on from, and the snapshots may be lost as well.
		return eventlog.Position{}, nil
	}
	for _, h := range heads {
		replaced, err := s.replaced(ctx, info, h.of(generationOf(info)).Position)
		if err != nil {
			return eventlog.Position{}, err
		}
		if replaced {
			return eventlog.Position{}, eventlog.Damaged(h.Frame, "it differs from the recorded head: it or a frame before it was rewritten")
		}
	}
	last, err := s.Frame(ctx, info.State.LastSeq)
	return last.End(), err
}
