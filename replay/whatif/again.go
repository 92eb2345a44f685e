package whatif

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/cockroachdb/errors"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay"
	"github.com/berth-scheduler/berth/scheduler"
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
	case *eventlog.GroupDecision:
		return r.decideGroupAgain(ctx, e, body)
	case *eventlog.Decision:
		r.report.Decisions++
		if r.core.State().Run() != nil {
			return false, nil // It was compared at its header.
		}
		if body.Action == eventlog.ActionWithdraw {
			if r.core.Review(body.Withdraws) != nil {
				return false, nil
			}
			stands := r.core.State().Open(body.Withdraws)
			if stands == nil {
				return false, errors.Newf("decision %d is not open", body.Withdraws)
			}
			return true, r.differ(e, body, stands.Decision, func(core *scheduler.Core) (bool, error) {
				return core.Review(body.Withdraws) != nil, nil
			})
		}
		d, err := r.suppose(ctx, r.core, body.Pod, body.Answers)
		if err != nil {
			return false, err
		}
		r.overlay.add(e, body, d)
		if !sameEffect(body, d) {
			return true, r.differ(e, body, d, func(core *scheduler.Core) (bool, error) {
				other, err := r.suppose(ctx, core, body.Pod, body.Answers)
				return err == nil && sameEffect(body, other), err
			})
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
	d, err := r.instead(ctx, recorded)
	if err != nil {
		return false, err
	}
	binding := &eventlog.Decision{Pod: recorded.Pod, Action: eventlog.ActionBind, Node: recorded.Node}
	r.overlay.add(e, binding, d)
	return true, r.differ(e, binding, d, func(core *scheduler.Core) (bool, error) {
		verdict, err := core.Judge(recorded.Pod.Key, recorded.Node)
		return err == nil && verdict.Agreement == eventlog.AgreementTop, err
	})
}

// instead returns what Berth would have done with the pod of a verdict.
func (r *replayer) instead(ctx context.Context, v *eventlog.Verdict) (*eventlog.Decision, error) {
	if !r.core.GroupOf(v.Pod.Key).IsZero() {
		a, err := r.core.Assess(v.Pod.Key, v.Node, nil)
		if err == nil && a.Question == nil {
			return a.Decision, nil
		}
	}
	return r.suppose(ctx, r.core, v.Pod, nil)
}

// differ lists a difference in the report.
func (r *replayer) differ(e eventlog.Event, recorded, other *eventlog.Decision, agrees agreesFunc) error {
	rule, err := r.ruleToBlame(agrees)
	r.report.differ(e, recorded, other, rule)
	return err
}

// ruleToBlame finds the rule behind a difference under another release. Otherwise it returns "".
func (r *replayer) ruleToBlame(agrees agreesFunc) (string, error) {
	if r.blame == nil {
		return "", nil
	}
	notes := maps.Clone(r.notes) // What the search assumes is no part of the answer.
	rule, err := r.blame.rule(agrees)
	r.notes = notes
	return rule, err
}

// suppose decides a pod again. It starts from the logged answers that the recorded decision read, and makes up those that are missing.
func (r *replayer) suppose(ctx context.Context, core *scheduler.Core, pod eventlog.Ref, read []uint64) (*eventlog.Decision, error) {
	answers := core.LoggedAnswers(pod.Key, read)
	if r.blame != nil { // Another release may allocate other devices.
		answers = slices.DeleteFunc(answers, func(a projector.Answer) bool { return a.Topic == eventlog.TopicDevices })
	}
	for range mostQuestions {
		d, question, err := core.Decide(pod.Key, answers)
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
		return x.Claim == y.Claim && sameDevices(x.Allocation, y.Allocation)
	}
	return a.Action == b.Action && a.Node == b.Node && slices.Equal(a.Victims, b.Victims) && slices.Equal(a.Requeued, b.Requeued) &&
		slices.Equal(a.Volumes, b.Volumes) && slices.EqualFunc(a.Claims, b.Claims, sameClaim)
}

// sameDevices compares two allocations by their devices alone. Their times and share IDs differ from one run to the next.
func sameDevices(a, b []byte) bool {
	if bytes.Equal(a, b) {
		return true
	}
	var first, second resourcev1.AllocationResult
	if err := errors.Join(first.Unmarshal(a), second.Unmarshal(b)); err != nil {
		return false
	}
	return slices.EqualFunc(first.Devices.Results, second.Devices.Results, func(x, y resourcev1.DeviceRequestAllocationResult) bool {
		return x.Request == y.Request && x.Driver == y.Driver && x.Pool == y.Pool && x.Device == y.Device
	})
}
