package whatif

import (
	"bytes"
	"context"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay"
)

// mostQuestions is far above what an attempt asks, since each reply here covers all that was asked.
const mostQuestions = 16

// decideAgain makes a recorded decision on the state before it, and reports whether anything in it differs.
// A rejection that differs only in its reasons is not listed in the report. It still ends the closed loop's
// following of the record, because other changes would now wake the pod.
func (r *replayer) decideAgain(ctx context.Context, e eventlog.Event) (differs bool, err error) {
	switch body := e.Body.(type) {
	case *eventlog.Verdict:
		return r.judgeAgain(ctx, e, body)
	case *eventlog.Decision:
		r.report.Decisions++
		if body.Action == eventlog.ActionWithdraw {
			if r.core.Review(body.Withdraws) != nil {
				return false, nil
			}
			stands := r.core.State().Open(body.Withdraws)
			if stands == nil {
				return false, errors.Newf("decision %d is not open", body.Withdraws)
			}
			r.report.differ(e, body, stands.Decision)
			return true, nil
		}
		d, err := r.suppose(ctx, body.Pod, body.Answers)
		if err != nil {
			return false, err
		}
		r.overlay.add(e, body, d)
		if !sameEffect(body, d) {
			r.report.differ(e, body, d)
		}
		return !replay.SameDecision(body, d, r.core.Quotation()), nil
	default:
		return false, nil
	}
}

// judgeAgain compares another scheduler's binding with what the configuration would do. Any top-scored node counts as agreeing.
func (r *replayer) judgeAgain(ctx context.Context, e eventlog.Event, recorded *eventlog.Verdict) (differs bool, err error) {
	r.report.Decisions++
	verdict, err := r.core.Judge(recorded.Pod.Key, recorded.Node)
	if err != nil || verdict.Agreement == eventlog.AgreementTop {
		return false, err
	}
	if verdict.Agreement == eventlog.AgreementUnknown {
		r.notes.add(assumeUnjudged)
		return false, nil
	}
	d, err := r.suppose(ctx, recorded.Pod, nil)
	if err != nil {
		return false, err
	}
	binding := &eventlog.Decision{Pod: recorded.Pod, Action: eventlog.ActionBind, Node: recorded.Node}
	r.overlay.add(e, binding, d)
	r.report.differ(e, binding, d)
	return true, nil
}

// suppose decides a pod again. It starts from the logged answers that the recorded decision read, and makes up those that are missing.
func (r *replayer) suppose(ctx context.Context, pod eventlog.Ref, read []uint64) (*eventlog.Decision, error) {
	var answers []projector.Answer
	if stored := r.core.State().Pod(pod.Key); stored != nil && len(read) > 0 {
		answers = slices.DeleteFunc(slices.Clone(stored.Answers), func(a projector.Answer) bool { return !slices.Contains(read, a.Seq) })
	}
	for range mostQuestions {
		d, question, err := r.core.Decide(pod.Key, answers)
		if question == nil {
			return d, err
		}
		answers = slices.DeleteFunc(answers, func(a projector.Answer) bool { return a.Topic >= question.Topic })
		answers = append(answers, projector.Answer{Answer: r.answer(ctx, question)})
	}
	return nil, errors.Newf("the attempt for %s does not stop asking questions", pod.Key)
}

func sameEffect(a, b *eventlog.Decision) bool {
	sameClaim := func(x, y eventlog.ClaimChoice) bool {
		return x.Claim == y.Claim && bytes.Equal(x.Allocation, y.Allocation)
	}
	return a.Action == b.Action && a.Node == b.Node && slices.Equal(a.Victims, b.Victims) &&
		slices.Equal(a.Volumes, b.Volumes) && slices.EqualFunc(a.Claims, b.Claims, sameClaim)
}
