package replay

import (
	"context"
	"fmt"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler"
)

// VerifyOptions add to what Verify checks.
type VerifyOptions struct {
	// Core must hold the registry that the log's scheduler had. Each section of the log gets plugins of its own from
	// it, and sections run at the same time.
	Core scheduler.Options
	// Head, if set, is a frame's hash that the chain must hold.
	Head *eventlog.Hash
	// HeadEvent, if set, is an event of that frame. It tells a head that retention has removed from one that the log should hold.
	HeadEvent uint64
	// Anchors are bound pods' annotations, read before the log was opened.
	Anchors []Anchor
	// Excerpt says that the log may end before the anchors do, as a bundle does.
	Excerpt bool
	// Digest asks for the digest of the state at the end.
	Digest bool
	// Workers is the most sections that are verified at once. Zero means GOMAXPROCS.
	Workers int
	// Progress, if set, is called after each frame, one call at a time. It is given the event that a single core would
	// have reached with the work done so far.
	Progress func(seq uint64)
}

// Verification is what Verify found. If there is a problem, the counts go up to it.
type Verification struct {
	OK        bool   `json:"ok"`
	Events    uint64 `json:"events"`
	Decisions int    `json:"decisions"`
	Head      string `json:"head"` // The hash of the last frame that was verified.
	Verdicts  int    `json:"verdicts"`
	First     uint64 `json:"first"` // The sequence numbers of the first and last events that were verified.
	Last      uint64 `json:"last"`
	Digest    string `json:"digest,omitempty"`

	// Releases are the Kubernetes releases by whose rules the log was verified, in the order in which they first came.
	Releases []string `json:"releases,omitempty"`

	Breaks  []string      `json:"breaks,omitempty"` // What a repair, a restore or a lost tail left out.
	Anchors *AnchorCounts `json:"anchors,omitempty"`
	// ExpiredHead says why the head could not be checked, in a log that is otherwise sound. OK is then false, with no Problem.
	ExpiredHead string   `json:"expiredHead,omitempty"`
	Problem     *Problem `json:"problem,omitempty"`
}

// Problem is the first thing that does not verify.
type Problem struct { //nolint:errname // it is a result first, and an error only on its way out of the verifier
	Message    string        `json:"message"`
	Hint       string        `json:"hint,omitempty"`
	Sequence   uint64        `json:"sequence,omitempty"`
	Frame      uint64        `json:"frame,omitempty"`
	Recorded   eventlog.Body `json:"recorded,omitempty"`
	Recomputed eventlog.Body `json:"recomputed,omitempty"`
}

func (p *Problem) Error() string { return p.Message }

func problemAt(seq uint64, format string, args ...any) *Problem {
	return &Problem{Sequence: seq, Message: fmt.Sprintf("event %d: ", seq) + fmt.Sprintf(format, args...)}
}

// Damaged describes damage that was met while opening or reading a log.
func Damaged(err error, damage *eventlog.Damage) *Problem {
	return &Problem{Message: err.Error(), Hint: damage.ErrorHint(), Sequence: damage.Seq, Frame: damage.Frame}
}

// Verify checks a log's chain, and makes every decision in it again. An error
// means that it could not tell; a log that is wrong is a Verification that is not OK.
func Verify(ctx context.Context, log eventlog.Log, options VerifyOptions) (*Verification, error) {
	v := &verifier{log: log, options: options, anchors: newAnchors(options.Anchors)}
	v.history.digests = map[uint64]string{}
	err := v.run(ctx)
	result := v.history.Verification
	var damage *eventlog.Damage
	switch {
	case err == nil:
		result.OK = result.ExpiredHead == ""
	case errors.As(err, &result.Problem):
	case errors.As(err, &damage):
		result.Problem = Damaged(err, damage)
	default:
		return nil, err
	}
	return &result, nil
}
