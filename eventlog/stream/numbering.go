package stream

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/berth-scheduler/berth/eventlog"
)

// numbering maps frames to the sequence numbers of the stream's messages. They are the same until a server loses its last
// messages and goes on counting them. It never gives out those numbers again, while frames must be consecutive.
//
// It is kept in the stream's metadata, oldest first, and only grows. A later skip overrides an earlier one.
type numbering []skip

// skip says that the frames after Frame are the messages after Sequence.
type skip struct {
	Frame    uint64 `json:"frame"`
	Sequence uint64 `json:"sequence"`
}

func numberingOf(info *jetstream.StreamInfo) (numbering, error) {
	text := info.Config.Metadata[skipsKey]
	if text == "" {
		return nil, nil
	}
	var n numbering
	if err := json.Unmarshal([]byte(text), &n); err != nil {
		return nil, eventlog.Damaged(0, "the metadata %s of the stream %s cannot be read: %v", skipsKey, info.Config.Name, err)
	}
	return n, nil
}

// goingOnFrom returns the metadata for a stream whose next message is to be the frame after the given one.
// It is empty if frames and messages still have the same numbers.
func (n numbering) goingOnFrom(frame, lastSequence uint64) (string, error) {
	// A skip among the lost frames must be overridden too, or it would apply to the frames that take their numbers.
	outdated := slices.ContainsFunc(n, func(s skip) bool { return s.Frame > frame })
	if outdated || n.sequence(frame+1) != lastSequence+1 {
		n = append(slices.Clone(n), skip{Frame: frame, Sequence: lastSequence})
	}
	if len(n) == 0 {
		return "", nil
	}
	text, err := json.Marshal(n)
	return string(text), errors.WithStack(err)
}

// sequence returns the number of a frame's message.
func (n numbering) sequence(frame uint64) uint64 {
	for _, s := range slices.Backward(n) {
		if frame > s.Frame {
			return s.Sequence + (frame - s.Frame)
		}
	}
	return frame
}

// frame returns the last frame whose message has at most the given number.
func (n numbering) frame(sequence uint64) uint64 {
	// A message that a later skip passes over holds no frame, so it counts as the last frame before that skip.
	highest := uint64(math.MaxUint64)
	for _, s := range slices.Backward(n) {
		if sequence >= s.Sequence {
			return min(s.Frame+(sequence-s.Sequence), highest)
		}
		highest = min(highest, s.Frame)
	}
	return min(sequence, highest)
}

// inFrames returns a copy of info whose FirstSeq and LastSeq are numbers of frames.
func (n numbering) inFrames(info *jetstream.StreamInfo) *jetstream.StreamInfo {
	converted := *info
	if info.State.FirstSeq > 0 {
		converted.State.FirstSeq = n.frame(info.State.FirstSeq-1) + 1
	}
	converted.State.LastSeq = n.frame(info.State.LastSeq)
	return &converted
}

// learnNumbering returns the numbering in info, and keeps it unless a later one is known.
func (c *client) learnNumbering(info *jetstream.StreamInfo) (numbering, error) {
	n, err := numberingOf(info)
	c.numberingMu.Lock()
	defer c.numberingMu.Unlock()
	if len(n) > len(c.numbering) {
		c.numbering = n
	}
	return n, err
}

func (c *client) knownNumbering() numbering {
	c.numberingMu.Lock()
	defer c.numberingMu.Unlock()
	return c.numbering
}
