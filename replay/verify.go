package replay

import (
	"context"
	"fmt"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/scheduler"
)

// VerifyOptions add to what Verify checks.
type VerifyOptions struct {
	Core scheduler.Options
	// Head, if set, is a frame's hash that the chain must hold.
	Head *eventlog.Hash
	// Anchors are bound pods' annotations, read before the log was opened.
	Anchors []Anchor
	// Excerpt says that the log may end before the anchors do, as a bundle does.
	Excerpt bool
	// Digest asks for that of the state at the end.
	Digest bool
	// Progress, if set, hears of the last event after each frame.
	Progress func(seq uint64)
}

// Verification is what Verify found.
type Verification struct {
	OK        bool   `json:"ok"`
	Events    uint64 `json:"events"`
	Decisions int    `json:"decisions"`
	Head      string `json:"head"` // of the last frame that was verified
	Verdicts  int    `json:"verdicts"`
	First     uint64 `json:"first"` // event
	Last      uint64 `json:"last"`
	Digest    string `json:"digest,omitempty"`

	Breaks  []string      `json:"breaks,omitempty"` // what a repair, a restore or a lost tail left out
	Anchors *AnchorCounts `json:"anchors,omitempty"`
	Problem *Problem      `json:"problem,omitempty"`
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

type verifier struct {
	Verification
	options   VerifyOptions
	log       eventlog.Log
	core      *scheduler.Core
	untried   untried
	anchors   anchors
	comparer  comparer
	snapshots []store.Moment    // those yet to be passed
	digests   map[uint64]string // of the state at each that was
	frame     uint64
}

// Verify checks a log's chain, and makes every decision in it again. An error
// means that it could not tell; a log that is wrong is a Verification that is not OK.
func Verify(ctx context.Context, log eventlog.Log, options VerifyOptions) (*Verification, error) {
	v := &verifier{options: options, log: log, digests: map[uint64]string{}, anchors: newAnchors(options.Anchors)}
	err := v.run(ctx)
	var damage *eventlog.Damage
	switch {
	case err == nil:
		if v.OK = true; options.Digest {
			v.Digest = v.core.State().Digest()
		}
	case errors.As(err, &v.Problem):
		v.Problem.Frame = v.frame
	case errors.As(err, &damage):
		v.Problem = Damaged(err, damage)
	default:
		return nil, err
	}
	return &v.Verification, nil
}

// Damaged describes damage that was met while opening or reading a log.
func Damaged(err error, damage *eventlog.Damage) *Problem {
	return &Problem{Message: err.Error(), Hint: damage.ErrorHint(), Sequence: damage.Seq, Frame: damage.Frame}
}

func (v *verifier) run(ctx context.Context) error {
	state, start, err := store.Oldest(ctx, v.log)
	if err != nil {
		return err
	}
	if v.snapshots, err = store.Snapshots(ctx, v.log); err != nil {
		return err
	}
	if v.core, err = scheduler.New(state, v.options.Core); err != nil {
		return err
	}
	v.untried, v.First, v.Last = newUntried(v.core), start.Seq+1, start.Seq
	v.anchors.start(state)
	headSeen := v.options.Head == nil || *v.options.Head == start.Hash
	for piece, err := range readAhead(ctx, v.log, start) {
		if err != nil {
			return err
		}
		v.frame = piece.Frame.Index
		for i, e := range piece.Events {
			state.UsePredecoded(piece.drafts[i])
			if err := v.event(ctx, e, piece.Frame.Hash); err != nil {
				return err
			}
		}
		if !piece.last {
			continue
		}
		v.Head, headSeen = piece.Frame.Hash.String(), headSeen || *v.options.Head == piece.Frame.Hash
		if v.options.Progress != nil {
			v.options.Progress(v.Last)
		}
	}
	if v.frame = 0; !headSeen {
		return &Problem{Message: "no frame has the hash " + v.options.Head.String() + ": the log was cut short or rewritten, or retention has removed that frame"}
	}
	if v.options.Anchors != nil {
		v.Anchors = &v.anchors.counts
	}
	return v.anchors.finish(state, v.options.Excerpt)
}

func (v *verifier) event(ctx context.Context, e eventlog.Event, frame eventlog.Hash) error {
	state := v.core.State()
	for len(v.snapshots) > 0 && v.snapshots[0].Seq <= state.Seq() {
		if v.snapshots[0].Seq == state.Seq() {
			v.digests[state.Seq()] = state.Digest()
		}
		v.snapshots = v.snapshots[1:]
	}
	if err := v.check(ctx, e); err != nil {
		return err
	}
	if err := v.anchors.check(state, e, frame); err != nil {
		return err
	}
	_, isEpoch := e.Body.(*eventlog.Epoch)
	switch err := v.core.Apply(e); {
	case err != nil && isEpoch:
		return err // a plugin or a rules revision that this program lacks
	case err != nil:
		return &Problem{Sequence: e.Seq, Message: err.Error()}
	case isEpoch:
		v.core.LayOut() // the objects that follow take longer to decode than to fold
	}
	v.untried.follow(e)
	v.Events, v.Last = v.Events+1, e.Seq
	return nil
}

func (v *verifier) check(ctx context.Context, e eventlog.Event) error {
	switch body := e.Body.(type) {
	case *eventlog.Epoch:
		if previous, _ := v.core.State().Epoch(); previous != nil && body.Rules < previous.Rules {
			return problemAt(e.Seq, "rules revision %d follows revision %d, and revisions only rise", body.Rules, previous.Rules)
		}
		if body.Break != "" && !slices.Contains(v.Breaks, body.Break) {
			v.Breaks = append(v.Breaks, body.Break)
			v.anchors.brokenAt = e.Time
		}
	case *eventlog.Decision:
		v.Decisions++
		return v.decision(e.Seq, body)
	case *eventlog.Verdict:
		v.Verdicts++
		return v.verdict(e.Seq, body)
	case *eventlog.Checkpoint:
		if digest, known := v.digests[body.At]; known && digest != body.Digest {
			return problemAt(e.Seq, "the state after event %d has the digest %.12s, and its Checkpoint says %.12s", body.At, digest, body.Digest)
		}
		if err := store.CheckSnapshot(ctx, v.log, body); !errors.Is(err, eventlog.ErrNoBlob) {
			return err
		}
	}
	return nil
}
