package stream

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/durable"
)

// An external server that does not sync can lose its last frames in a power cut. What is left is still a sound
// chain, and the cluster holds the truth about the rest, so the log goes on from its end. It gets a new
// generation, which voids every replica's record of the lost frames, and the next Epoch says what happened.

// Recover takes an error that ended the writing or following of the log, and reports whether to load it again:
// its tail was lost, and this or another replica has marked that. It waits while the log is down.
func (s *Stream) Recover(ctx context.Context, cause error) (again bool, err error) {
	var damage *eventlog.Damage
	if !s.external() || !errors.As(cause, &damage) {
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
		after, _ := strconv.ParseUint(info.Config.Metadata[lostAfterKey], 10, 64) // absent with the text
		if lastEpoch <= after {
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
	if !s.external() || s.remembered.Swap(true) || s.options.Dir == "" {
		return nil
	}
	return durable.WriteFile(s.idFile(), func(file *os.File) error {
		_, err := file.WriteString(s.ID())
		return errors.WithStack(err)
	})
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
		return cause
	}
	if s.stream, err = s.lookUp(ctx); err != nil {
		return err
	}
	return s.adoptHead(ctx, path, s.currentHead(), origin)
}

// lostAtOpen returns a position that this very log had reached and seems to have lost, if there is one.
// cause is what the check of the head found, and id the stream that the data directory remembers.
func (s *Stream) lostAtOpen(ctx context.Context, cause error, id string, local head) (eventlog.Position, error) {
	var damage *eventlog.Damage
	damaged := errors.As(cause, &damage)
	if cause != nil && !damaged || id != "" && id != s.ID() {
		return eventlog.Position{}, nil
	}
	if !damaged || damage.Reached.Frame == 0 {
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

// markLostTail reports whether the log may go on, though it was seen to lack a position that it had reached.
func (s *Stream) markLostTail(ctx context.Context, reached eventlog.Position) (bool, error) {
	// A deposed leader may answer for a moment with a log that is behind, and the shared head lags the writer.
	select {
	case <-ctx.Done():
		return false, errors.WithStack(ctx.Err())
	case <-time.After(2 * shareEvery):
	}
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
	if err != nil || !replaced && info.State.LastSeq >= reached.Frame {
		return err == nil, err
	}
	restoredUpTo, _ := strconv.ParseUint(info.Config.Metadata[breakAfterKey], 10, 64) // absent unless it was restored
	if s.syncs || info.State.LastSeq < restoredUpTo {
		return false, nil // no power cut explains that, and a restore that was cut short is to be done again
	}
	shared, err := s.shared.read(ctx)
	if err != nil {
		return false, err
	}
	former := info.Config.Metadata[generationKey]
	shared = shared.of(former)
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

	// Replicas that notice at the same time arrive at the same generation.
	sum := sha256.Sum256(fmt.Append(nil, s.ID(), former, end.Hash))
	generation := fmt.Sprintf("%.13X", sum[:])
	goesOn := fmt.Sprintf("goes on from event %d", end.Seq)
	switch {
	case replaced:
		goesOn = "another replica went on in its place, at an earlier Epoch that records no break"
	case shared.Frame <= end.Frame && info.State.LastSeq == numbers.frame(counted.State.LastSeq):
		// Only this replica knows of the loss, so nothing kept another from writing the frames that now end the log.
		goesOn += ", unless another replica had already gone on at an earlier Epoch"
	}
	text := fmt.Sprintf("NATS lost the end of the log, as a server without sync_interval: always can in a power cut: "+
		"it had reached %s or later, and %s", describeReached(reached), goesOn)
	err = s.updateStream(ctx, s.name, func(info *jetstream.StreamInfo) {
		if info.Config.Metadata[generationKey] != former {
			generation = info.Config.Metadata[generationKey] // another replica was quicker
			return
		}
		info.Config.Metadata[generationKey] = generation
		info.Config.Metadata[lostKey] = text
		info.Config.Metadata[lostAfterKey] = strconv.FormatUint(end.Seq, 10)
		if skips != "" {
			info.Config.Metadata[skipsKey] = skips
		}
	})
	if err != nil {
		return false, errors.Wrap(err, "marking the log's lost tail")
	}
	s.logger.Warn("the log has lost its tail; going on from what is left, with a marked break", "break", text)
	return true, s.record(func(h *head) { *h = head{Position: end, first: h.first, generation: generation} })
}

func describeReached(p eventlog.Position) string {
	if p.Hash == (eventlog.Hash{}) {
		return fmt.Sprintf("frame %d", p.Frame)
	}
	return fmt.Sprintf("event %d (frame %d, hash %s)", p.Seq, p.Frame, p.Hash)
}

// soundEnd returns the position of the stream's last frame, once each of the heads that the stream still reaches agrees with it.
func (s *Stream) soundEnd(ctx context.Context, info *jetstream.StreamInfo, heads []head) (eventlog.Position, error) {
	if info.State.LastSeq == 0 {
		return eventlog.Position{}, nil
	}
	for _, h := range heads {
		h = h.of(info.Config.Metadata[generationKey])
		if h.Frame < max(info.State.FirstSeq, 1) || h.Frame > info.State.LastSeq {
			continue
		}
		f, err := s.Frame(ctx, h.Frame)
		if err != nil {
			return eventlog.Position{}, err
		}
		if f.Hash != h.Hash {
			return eventlog.Position{}, eventlog.Damaged(h.Frame, "it differs from the recorded head: it or a frame before it was rewritten")
		}
	}
	last, err := s.Frame(ctx, info.State.LastSeq)
	return last.End(), err
}

// adoptGeneration forgets this replica's head if another replica has given the log a new generation, and reports that.
func (s *Stream) adoptGeneration(info *jetstream.StreamInfo) (bool, error) {
	generation := info.Config.Metadata[generationKey]
	if generation == "" || generation == s.currentHead().generation {
		return false, nil
	}
	return true, s.record(func(h *head) { *h = head{first: h.first, generation: generation} })
}
