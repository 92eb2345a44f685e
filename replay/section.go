package replay

import (
	"context"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/scheduler"
)

// section is what one worker found in some consecutive stretches. It holds no core, so it is cheap to keep.
type section struct {
	startSeq uint64
	isFirst  bool

	// started is closed once assumed is set. That stays nil if the snapshot could not be used.
	started chan struct{}
	assumed *assumption

	// done is closed once the fields below are final.
	done       chan struct{}
	progress   progress
	deferred   []deferredCheck
	matched    int // The anchors that agree with their events.
	headSeen   bool
	untried    map[eventlog.Key]untriedPod
	err        error
	next       *section         // The section that takes over from this one, if any.
	finalState *projector.State // Set if the section reached the end of the log.
}

// assumption is what a section took from its snapshot without proof. The section before it must confirm all of it.
type assumption struct {
	position eventlog.Position
	digest   string
	pending  map[eventlog.Key]untriedPod
}

// progress is how far a section has come.
type progress struct {
	events              uint64
	decisions, verdicts int
	head                string // The hash of the last whole frame.
	frame               uint64 // The frame that is being read.
}

// sectionVerifier is a section while it is being verified.
type sectionVerifier struct {
	*section
	verifier *verifier
	position eventlog.Position // The end of the last whole frame.
	digest   string            // Of the state at the last boundary.
	core     *scheduler.Core
	pods     untriedPods
	comparer comparer
	expected *scheduler.GroupRun // The last run that was recomputed.
	release  string              // The last one that was noted in the history.
}

func newSectionVerifier(v *verifier, s *section, state *projector.State, start eventlog.Position) (*sectionVerifier, error) {
	core, err := scheduler.New(state, v.options.Core)
	if err != nil {
		return nil, err
	}
	return &sectionVerifier{section: s, verifier: v, position: start, core: core, pods: newUntriedPods(core)}, nil
}

// runFromSnapshot verifies a section other than the first.
func (s *section) runFromSnapshot(ctx context.Context, v *verifier) {
	restored, err := s.restore(ctx, v)
	close(s.started)
	if err != nil {
		// The section before this one goes on through it, and reports whatever is wrong with the snapshot.
		return
	}
	restored.run(ctx)
}

func (s *section) restore(ctx context.Context, v *verifier) (_ *sectionVerifier, err error) {
	defer recoverAs(&err)
	state, position, digest, err := store.Restore(ctx, v.log, s.startSeq)
	if err != nil {
		return nil, err
	}
	restored, err := newSectionVerifier(v, s, state, position)
	if err != nil {
		return nil, err
	}
	s.assumed = &assumption{position: position, digest: digest, pending: restored.pods.inheritPending()}
	return restored, nil
}

// recoverAs turns a panic into an error. A forged snapshot may hold a state that no log can lead to,
// and what the core makes of such a state must not end the program.
func recoverAs(err *error) {
	if cause := recover(); cause != nil {
		*err = errors.Newf("a panic while verifying: %v", cause)
	}
}

func (s *sectionVerifier) run(ctx context.Context) {
	s.err = s.readFrames(ctx)
	s.untried = s.pods.byKey
	close(s.done)
}

// readFrames verifies until the log ends, something is wrong, or another section takes over.
func (s *sectionVerifier) readFrames(ctx context.Context) (err error) {
	defer recoverAs(&err)
	v := s.verifier
	state := s.core.State()
	if s.isFirst && s.startSeq > 0 {
		s.noteDigest()
	}
	addedWorker := false
	for batch, err := range readAhead(ctx, v.log, s.position) {
		if err != nil {
			return err
		}
		// Until the anchors have their first view they still change, so only the first section may run.
		if !addedWorker && v.anchors.viewed {
			v.addWorker(ctx, state)
			addedWorker = true
		}
		s.progress.frame = batch.frame.Index
		for i, e := range batch.events {
			state.UsePredecoded(batch.objects[i])
			if err := s.verifyEvent(ctx, e, batch.frame.Hash); err != nil {
				return err
			}
		}
		if !batch.endsFrame {
			continue
		}
		s.endFrame(batch.frame)
		// A frame without events holds part of a large one, and no reader can begin after it.
		if len(batch.events) > 0 && v.isBoundary(state.Seq()) {
			s.next = s.successor()
		}
		if s.next != nil {
			return nil
		}
	}
	s.finalState = state
	return nil
}

func (s *sectionVerifier) endFrame(frame eventlog.Frame) {
	end := frame.End()
	s.verifier.reportProgress(end.Seq - s.position.Seq)
	s.position = end
	s.progress.head = frame.Hash.String()
	s.headSeen = s.headSeen || s.verifier.options.isHead(frame)
}

// noteDigest keeps the digest of the state at a snapshot, for the next section and for the snapshot's Checkpoint.
func (s *sectionVerifier) noteDigest() {
	seq := s.core.State().Seq()
	digest := s.core.State().Digest()
	s.digest = digest
	s.record(func(h *history) { h.digests[seq] = digest })
}

// successor returns the section that begins at this boundary, if all that it assumed is true. With nil, this section goes on.
func (s *sectionVerifier) successor() *section {
	owner := s.verifier.claim(s.position.Seq, s.section)
	if owner.startSeq != s.position.Seq {
		return nil
	}
	<-owner.started
	assumed := owner.assumed
	// Only the section that has read the header of a run can check its Decisions.
	if s.core.State().Run() != nil {
		return nil
	}
	if assumed == nil || assumed.position != s.position || assumed.digest != s.digest || !s.pods.allIn(assumed.pending) {
		return nil
	}
	return owner
}
