package replay

import (
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler"
)

func (v *verifier) decision(seq uint64, recorded *eventlog.Decision) error {
	if epoch, _ := v.core.State().Epoch(); epoch == nil || epoch.Mode == eventlog.ModeShadow {
		return problemAt(seq, "a decision where no writer may decide")
	}
	var recomputed *eventlog.Decision
	var question *scheduler.Question
	var quotation scheduler.Quotation
	var err error
	if recorded.Action == eventlog.ActionWithdraw {
		recomputed = v.core.Review(recorded.Withdraws)
	} else {
		recomputed, question, err = v.core.Decide(recorded.Pod.Key, v.core.LoggedAnswers(recorded.Pod.Key, recorded.Answers))
		quotation = v.core.Quotation()
	}
	var problem *Problem
	switch {
	case err != nil:
		problem = problemAt(seq, "the decision is for a pod that was not pending, %s", recorded.Pod.Key)
	case question != nil:
		problem = problemAt(seq, "the decision for %s needs an answer (%s) that the log does not hold", recorded.Pod.Key, question.Topic)
	case recomputed == nil:
		problem = problemAt(seq, "the rules give no reason to withdraw decision %d", recorded.Withdraws)
	case !v.comparer.same(recorded, recomputed, quotation):
		problem = problemAt(seq, "the decision for %s is not what the rules give", recorded.Pod.Key)
		recomputed.Cause, recomputed.WokenBy = recorded.Cause, recorded.WokenBy
		problem.Recomputed = recomputed
	case recorded.Action == eventlog.ActionWithdraw:
		return nil
	default:
		if problem = v.untried.checkTurn(seq, recorded.Pod.Key); problem == nil {
			return nil
		}
	}
	problem.Recorded = recorded
	return problem
}

func (v *verifier) verdict(seq uint64, recorded *eventlog.Verdict) error {
	recomputed, err := v.core.Judge(recorded.Pod.Key, recorded.Node)
	if err != nil {
		return problemAt(seq, "the verdict is for a pod that was not pending, %s", recorded.Pod.Key)
	}
	if !SameVerdict(recorded, recomputed, v.core.Quotation()) {
		problem := problemAt(seq, "the verdict on %s is not what the rules give", recorded.Pod.Key)
		problem.Recorded, problem.Recomputed = recorded, recomputed
		return problem
	}
	return nil
}
