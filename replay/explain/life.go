package explain

import (
	"context"
	"slices"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/journal"
)

// life is what the log says of one pod (one UID), up to the horizon. An event that did not happen has Seq 0.
type life struct {
	store.Pod
	events []eventlog.Event
	// first is the oldest known version and last the newest. unbound is the newest that had no node, if one is known.
	first, last, unbound *corev1.Pod
	inherited            versions // where the events start from, if the pod is older than the log

	seen        eventlog.Event // its first appearance, which has no Body if the pod is older than the log
	tried       eventlog.Event // the last decision or verdict
	attempts    int
	rejected    eventlog.Event // the last decision that found no node
	deferred    eventlog.Event // its first attempt had to wait for the extenders
	triedBefore bool           // it had been tried before the log begins
	failure     string         // why the last decision was not carried out
	obstacle    obstacle
	preempting  eventlog.Event // its last decision to evict others
	bound       eventlog.Event // first seen on a node
	marked      eventlog.Event // the decision that made it a victim, to be deleted
	requeued    eventlog.Event // the last decision that took its room before it was bound
	displaced   eventlog.Event // the last decision that took its nomination
	evicted     bool           // the binder says that it carried that out
	finished    eventlog.Event
	ending      eventlog.Event // first seen terminating, or gone
}

func (q *lookup) readLife(ctx context.Context, pod store.Pod) (*life, error) {
	events, err := store.Life(ctx, q.log, pod)
	if err != nil {
		return nil, err
	}
	l := &life{Pod: pod, events: slices.DeleteFunc(events, func(e eventlog.Event) bool { return e.Seq > q.horizon.Seq })}
	if len(l.events) == 0 || l.events[0].Seq != pod.First {
		if err := q.inherit(ctx, l); err != nil {
			return nil, err
		}
	}
	history := l.inherited
	for _, e := range l.events {
		l.follow(e, &history)
	}
	if l.last == nil {
		return nil, errors.Newf("the log holds no readable version of the pod %s", pod.Key)
	}
	return l, nil
}

// inherit begins the life of a pod that is older than the log with what the first snapshot has of it.
func (q *lookup) inherit(ctx context.Context, l *life) (err error) {
	if q.oldest == nil {
		q.oldest, _, err = store.Oldest(ctx, q.log)
		if err != nil {
			return err
		}
	}
	if stored := q.oldest.PodOf(l.Ref); stored != nil {
		l.see(eventlog.Event{Seq: q.oldest.Seq(), Time: q.oldest.Time()}, stored.Value)
		l.inherited = versions{raw: stored.Raw(), pod: stored.Value, manager: stored.Manager}
		l.triedBefore = stored.Last.Seq != 0
		for _, open := range []*projector.Open{q.oldest.Open(stored.Last.Seq), stored.Placement, stored.Eviction} {
			if open != nil {
				l.resume(open)
			}
		}
	}
	return nil
}

// resume takes up a decision whose event is gone, and that the first snapshot holds because it was still open.
func (l *life) resume(open *projector.Open) {
	l.decide(eventlog.Event{Seq: open.Seq, Time: open.Time, Body: open.Decision}, open.Decision)
	switch {
	case slices.Contains(open.Requeued, l.Ref):
	case open.Pod != l.Ref:
		l.evicted = open.Result != 0 // a victim's mark outlasts the outcome only if it was evicted
	case open.Withdrawn:
		l.failure = "it was withdrawn"
	}
}

func (l *life) follow(e eventlog.Event, history *versions) {
	l.followObstacle(e)
	switch body := e.Body.(type) {
	case *eventlog.Deferral:
		l.deferred = e
	case *eventlog.Observed:
		pod, ok := history.next(body)
		if ok {
			l.see(e, pod)
		} else if body.Op == eventlog.OpDeleted {
			once(&l.ending, e, true)
		}
	case *eventlog.Verdict:
		l.tried = e
	case *eventlog.Decision:
		l.decide(e, body)
	case *eventlog.Outcome:
		if body.Decision == l.tried.Seq && body.Result != eventlog.ResultDone && l.failure == "" {
			l.failure = outcomeWords(body)
		}
		if body.Decision == l.marked.Seq && evicts(body, l.Key) {
			l.evicted = true
		}
	}
}

func evicts(outcome *eventlog.Outcome, pod eventlog.Key) bool {
	return slices.ContainsFunc(outcome.Written, func(w eventlog.Write) bool { return w.Kind == eventlog.KindPod && w.Key == pod })
}

func (l *life) see(e eventlog.Event, pod *corev1.Pod) {
	l.last = pod
	if l.first == nil {
		l.first = pod
		l.seen = e
	}
	if pod.Spec.NodeName == "" {
		l.unbound = pod
	}
	once(&l.bound, e, pod.Spec.NodeName != "")
	once(&l.finished, e, trim.IsFinished(pod) && pod.DeletionTimestamp == nil)
	once(&l.ending, e, pod.DeletionTimestamp != nil)
}

// once keeps the first event at which something had happened.
func once(first *eventlog.Event, e eventlog.Event, happened bool) {
	if happened && first.Seq == 0 {
		*first = e
	}
}

func (l *life) decide(e eventlog.Event, d *eventlog.Decision) {
	switch {
	case slices.Contains(d.Requeued, l.Ref):
		l.requeued = e
		l.failure = "it was preempted by " + d.Pod.String()
	case d.Pod != l.Ref:
		if slices.Contains(d.Victims, l.Ref) && l.ending.Seq == 0 && !l.evicted {
			l.marked = e
		}
		if !slices.Contains(d.Victims, l.Ref) {
			l.displaced = e
		}
	case d.Action == eventlog.ActionWithdraw:
		if d.Withdraws == l.tried.Seq {
			l.failure = "it was withdrawn: " + d.Message
		}
	default:
		l.tried = e
		l.failure = ""
		l.attempts++
		if d.Action == eventlog.ActionPreempt {
			l.preempting = e
		}
		if d.Action == eventlog.ActionReject {
			l.rejected = e
		}
	}
}

func decisionOf(e eventlog.Event) *eventlog.Decision {
	d, _ := e.Body.(*eventlog.Decision)
	return d
}

// binds reports whether the last decision chose a node, and has not failed.
func (l *life) binds() bool {
	d := decisionOf(l.tried)
	return d != nil && d.Action == eventlog.ActionBind && l.failure == ""
}

func (l *life) node() string {
	if l.last.Spec.NodeName == "" && l.binds() {
		return decisionOf(l.tried).Node
	}
	return l.last.Spec.NodeName
}

// fate is as much as the pod's own events tell. Drained and Foreign also need the state, so finalFate adds them.
func (l *life) fate() Fate {
	disruption := journal.Disruption(l.last)
	over := l.ending.Seq != 0 || l.finished.Seq != 0
	switch {
	case l.evicted, over && disruption == corev1.PodReasonPreemptionByScheduler:
		return Preempted
	case over && (disruption != "" || l.last.Status.Reason == "Evicted"):
		return Evicted
	case l.finished.Seq != 0:
		return Finished
	case over:
		return Deleted
	case l.bound.Seq != 0:
		return Bound
	case l.binds():
		return Binding
	case l.tried.Seq != 0, l.triedBefore:
		return Pending
	case len(l.last.Spec.SchedulingGates) > 0:
		return Gated
	}
	return Untried
}

// fateEvent returns the event that gave the pod its fate.
func (l *life) fateEvent() eventlog.Event {
	if l.fate() == Preempted && l.marked.Seq != 0 {
		return l.marked
	}
	for _, e := range []eventlog.Event{l.finished, l.ending, l.bound, l.tried} {
		if e.Seq != 0 {
			return e
		}
	}
	return l.seen
}
