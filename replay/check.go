package replay

import (
	"context"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
)

// verifyEvent checks an event against the state before it, and then folds it.
func (s *sectionVerifier) verifyEvent(ctx context.Context, e eventlog.Event, frame eventlog.Hash) error {
	if err := s.checkBody(ctx, e); err != nil {
		return err
	}
	if err := s.checkAnchors(e, frame); err != nil {
		return err
	}
	isEpoch := e.Body.Type() == eventlog.TypeEpoch
	err := s.core.Apply(e)
	switch {
	case err != nil && isEpoch:
		// The log may be sound: the Epoch names a plugin or a rules revision that this program lacks.
		return err
	case err != nil:
		return &Problem{Sequence: e.Seq, Message: err.Error()}
	case isEpoch:
		// The objects that follow take longer to decode than to fold, so there is time to index them as they come.
		s.core.LayOut()
	}
	s.noteRelease()
	s.pods.follow(e)
	s.progress.events++
	if s.verifier.isBoundary(e.Seq) {
		s.noteDigest()
	}
	return nil
}

func (s *sectionVerifier) checkBody(ctx context.Context, e eventlog.Event) error {
	if s.core.State().Run() != nil && e.Body.Type() != eventlog.TypeEpoch {
		return s.checkInRun(e)
	}
	switch body := e.Body.(type) {
	case *eventlog.GroupDecision:
		return s.checkGroupDecision(e.Seq, body)
	case *eventlog.Epoch:
		return s.checkEpoch(e, body)
	case *eventlog.Decision:
		s.progress.decisions++
		return s.checkDecision(e.Seq, body)
	case *eventlog.Verdict:
		s.progress.verdicts++
		return s.checkVerdict(e.Seq, body)
	case *eventlog.Deferral:
		if !s.core.MayDefer(body) {
			return problemAt(e.Seq, "the rules give %s no reason to wait for the extenders", body.Pod.Key)
		}
		return nil
	case *eventlog.Checkpoint:
		return s.checkCheckpoint(ctx, e.Seq, body)
	default:
		return nil
	}
}

func (s *sectionVerifier) checkEpoch(e eventlog.Event, epoch *eventlog.Epoch) error {
	previous, _ := s.core.State().Epoch()
	if previous != nil && epoch.Rules < previous.Rules {
		return problemAt(e.Seq, "rules revision %d follows revision %d, and revisions only rise", epoch.Rules, previous.Rules)
	}
	if epoch.Break != "" {
		s.record(func(h *history) { h.noteBreak(epoch.Break, e.Time) })
	}
	return nil
}

func (s *sectionVerifier) checkCheckpoint(ctx context.Context, seq uint64, checkpoint *eventlog.Checkpoint) error {
	err := s.checkInOrder(func(h *history) error {
		digest, known := h.digests[checkpoint.At]
		if known && digest != checkpoint.Digest {
			return problemAt(seq, "the state after event %d has the digest %.12s, and its Checkpoint says %.12s", checkpoint.At, digest, checkpoint.Digest)
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = store.CheckSnapshot(ctx, s.verifier.log, checkpoint)
	if errors.Is(err, eventlog.ErrNoBlob) {
		// Retention and exports leave snapshots out.
		return nil
	}
	return err
}

func (s *sectionVerifier) checkDecision(seq uint64, recorded *eventlog.Decision) error {
	epoch, _ := s.core.State().Epoch()
	if epoch == nil || epoch.Mode == eventlog.ModeShadow {
		return problemAt(seq, "a decision where no writer may decide")
	}
	if recorded.Action == eventlog.ActionWithdraw {
		recomputed := s.core.Review(recorded.Withdraws)
		if recomputed == nil {
			return wrongDecision(seq, recorded, "the rules give no reason to withdraw decision %d", recorded.Withdraws)
		}
		return s.comparer.check(seq, recorded, recomputed, "")
	}
	key := recorded.Pod.Key
	if group := s.core.GroupOf(key); !group.IsZero() {
		return wrongDecision(seq, recorded, "%s was decided without its group %s", key, group.Key)
	}
	recomputed, question, err := s.core.Decide(key, s.core.LoggedAnswers(key, recorded.Answers))
	if err != nil {
		return wrongDecision(seq, recorded, "the decision is for a pod that was not pending, %s", key)
	}
	if question != nil {
		return wrongDecision(seq, recorded, "the decision for %s needs an answer (%s) that the log does not hold", key, question.Topic)
	}
	if err := s.comparer.check(seq, recorded, recomputed, s.core.Quotation()); err != nil {
		return err
	}
	return s.checkTurn(seq, recorded)
}

func wrongDecision(seq uint64, recorded *eventlog.Decision, format string, args ...any) *Problem {
	problem := problemAt(seq, format, args...)
	problem.Recorded = recorded
	return problem
}

func (s *sectionVerifier) checkVerdict(seq uint64, recorded *eventlog.Verdict) error {
	recomputed, err := s.core.Judge(recorded.Pod.Key, recorded.Node)
	if err != nil {
		return problemAt(seq, "the verdict is for a pod that was not pending, %s", recorded.Pod.Key)
	}
	if SameVerdict(recorded, recomputed, s.core.Quotation()) {
		return nil
	}
	problem := problemAt(seq, "the verdict on %s is not what the rules give", recorded.Pod.Key)
	problem.Recorded = recorded
	problem.Recomputed = recomputed
	return problem
}
