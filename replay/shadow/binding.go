package shadow

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler"
)

const extendersNotCalled = "an extender has a say on the pod, and a shadow calls none"

func (j *judge) judgeBinding(ctx context.Context, s *subject, node string) error {
	if j.world.orders == nil {
		j.world.orders = nodeOrdersOf(j.world.state)
	}
	a, err := s.assess(ctx, s.base, node)
	if err != nil {
		return err
	}
	v := a.Verdict
	d := s.disagreement(KindBinding, node)
	switch {
	case v.Agreement == eventlog.AgreementTop:
		j.summary.countBinding(v)
		if !s.wasScored(node) || a.Extended || !j.serves(s.pod) {
			return nil
		}
		_, err := s.weigh(ctx, a, nil)
		return err
	case !j.serves(s.pod):
		v = unjudged(v, d, "the pod is for the scheduler "+s.pod.Spec.SchedulerName+", which has no profile")
	case a.Unanswered:
		v = unjudged(v, d, "the device allocator gave no reply for the node")
	case v.Agreement == eventlog.AgreementLower && a.Extended:
		v = unjudged(v, d, extendersNotCalled)
	case v.Agreement == eventlog.AgreementLower:
		err = s.explainLower(ctx, a, d)
	default:
		err = s.explainRejected(ctx, a, d)
	}
	d.Agreement = v.Agreement
	d.Chosen = v.Chosen
	d.Score = v.Score
	d.BestScore = v.BestScore
	d.Reason = v.Reason
	j.summary.countBinding(v)
	j.summary.Rest = append(j.summary.Rest, d)
	return err
}

func unjudged(v *eventlog.Verdict, d *Disagreement, reason string) *eventlog.Verdict {
	d.Cause = CauseUnknown
	return &eventlog.Verdict{Pod: v.Pod, Node: v.Node, Agreement: eventlog.AgreementUnknown, Reason: reason}
}

func (s *subject) assess(ctx context.Context, v view, node string) (*scheduler.Assessment, error) {
	return s.world.assess(ctx, v, s.object.Key, node)
}

// wasScored is false for a nominated node, which wins whatever its score.
func (s *subject) wasScored(node string) bool { return s.pod.Status.NominatedNodeName != node }

// inAnyView reports whether the pod's assessment is accepted in one of the views that the other scheduler may have had.
func (s *subject) inAnyView(ctx context.Context, node string, accept func(*scheduler.Assessment) bool) (bool, error) {
	for v := range s.views(node) {
		a, err := s.assess(ctx, v, node)
		if err != nil {
			return false, err
		}
		if accept(a) {
			return true, nil
		}
	}
	return false, nil
}

func isFeasible(a *scheduler.Assessment) bool {
	return a.Verdict.Agreement == eventlog.AgreementTop || a.Verdict.Agreement == eventlog.AgreementLower
}

// explainRejected finds the cause of a binding to a node that Berth rejects or does not know, or of a pod that it refuses.
func (s *subject) explainRejected(ctx context.Context, a *scheduler.Assessment, d *Disagreement) error {
	plugin := a.Plugin
	nodeUnknown := s.world.state.Node(d.Node) == nil
	raced, err := s.inAnyView(ctx, d.Node, isFeasible)
	switch {
	case raced:
		d.Cause = CauseRace
	case nodeUnknown:
		d.Cause = CauseUnknown
	default:
		d.Cause = CauseReal
		d.Plugin = plugin
	}
	return err
}

// explainLower finds the cause of a binding to a node that others beat.
func (s *subject) explainLower(ctx context.Context, a *scheduler.Assessment, d *Disagreement) error {
	all := rankAll(a)
	fewEnough := len(all.better(a)) <= unscored(a)
	plugin := costliestPlugin(a, all)
	cause, err := s.weigh(ctx, a, d)
	switch {
	case err != nil || cause != "":
		d.Cause = cause
		return err
	case fewEnough: // for a sample that is no window
		d.Cause = CauseSampling
		return nil
	}
	raced, err := s.mayHaveWon(ctx, d.Node)
	d.Cause = CauseRace
	if !raced {
		d.Cause = CauseReal
		d.Plugin = plugin
	}
	return err
}

// weigh takes a binding as evidence about the weights. It returns what it took for Berth's own weights to reproduce
// the binding, or "" if they did not. d is nil if the binding went to a top-scored node.
func (s *subject) weigh(ctx context.Context, logged *scheduler.Assessment, d *Disagreement) (cause Cause, _ error) {
	// A view in the true order of the queue differs little from the log. A larger one is slow, and only a last resort.
	const mostLikelyMoved = 128
	t := s.tallies.of(logged)
	l := t.newLikelihoods()
	t.raise(l, logged, s.world.orders)
	if l.own > 0 {
		cause = CauseSampling
	}
	// These are tried even then, or a race would count against the true weights whenever it happens to suit Berth's.
	views := s.inQueueOrders()
	if unschedulable(s.pod) {
		// Pods that are tried again come in no known order. Without these views, their races would speak against spreading.
		views = slices.AppendSeq(views, s.favouringAmongPeers(logged.Verdict.Node))
	}
	for _, v := range views {
		if l.own > 0 && len(v) > mostLikelyMoved {
			continue
		}
		a, err := s.assess(ctx, v, logged.Verdict.Node)
		if err != nil {
			return "", err
		}
		if isFeasible(a) {
			t.raise(l, a, s.world.orders)
		}
	}
	if l.own > 0 {
		cause = cmp.Or(cause, CauseRace)
	}
	t.taken[offerOf(logged.Verdict.Node, s.pod)] = true
	t.count(s.Seq, l, lowerBinding{Disagreement: d, best: offerOf(logged.Verdict.Chosen, s.pod), sampledShare: sampledShare(logged)})
	return cause, nil
}

// mayHaveWon reports whether there is a view in which each better node may have been left out of the sample, or been
// in another state than the view has. The views cannot try every mixture of the changes in doubt.
func (s *subject) mayHaveWon(ctx context.Context, node string) (bool, error) {
	disturbed := s.disturbed()
	return s.inAnyView(ctx, node, func(a *scheduler.Assessment) bool {
		if !isFeasible(a) {
			return false
		}
		surelyBetter := slices.DeleteFunc(rankAll(a).better(a), func(name string) bool { return disturbed[name] })
		return a.Verdict.Agreement == eventlog.AgreementTop || len(surelyBetter) <= unscored(a)
	})
}

// costliestPlugin returns the plugin at which the taken node loses most to the best one.
func costliestPlugin(a *scheduler.Assessment, all *ranking) (name string) {
	best := slices.Index(all.totals, slices.Max(all.totals))
	var most int64
	for plugin, scores := range all.scores {
		if scores == nil {
			continue
		}
		lost := a.Weights[plugin].Weight * (scores[best] - scores[all.taken])
		if lost > most {
			most = lost
			name = a.Weights[plugin].Plugin
		}
	}
	return name
}

// inWords says what Berth would have done with a pod.
func inWords(d *eventlog.Decision) string {
	switch d.Action {
	case eventlog.ActionBind:
		return "Berth would bind it to " + d.Node
	case eventlog.ActionPreempt:
		return fmt.Sprintf("Berth would preempt %d pod(s) on %s", len(d.Victims), d.Node)
	default:
		return "Berth would leave it pending: " + d.Message
	}
}
