package scheduler

import (
	"slices"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/queue"
)

// Step is what came of taking one pod from the queue. Its Decision, unless it is a Repeat, must be the next
// Decision applied, and its Question must get an Answer. With neither, the pod could not be tried.
type Step struct {
	Pod      eventlog.Ref
	Profile  string
	Decision *eventlog.Decision
	Question *Question
	Repeat   bool // the decision says what the pod's last one did, and is not logged
	Deleting bool // the pod is being deleted, and was dropped
	Missed   bool // only the safety net found room for the pod: a wake-up was missed

	Limit string // the limit on its size that the pod was refused for

	Work int // what the attempt counts for in the turns that pods take; see work.go

	Attempts int
	Queued   time.Time
}

// takesRoom reports whether the step leads to a binding or to evictions.
func (s *Step) takesRoom() bool {
	d := s.Decision
	return d != nil && !s.Repeat && (d.Action == eventlog.ActionBind || d.Action == eventlog.ActionPreempt)
}

// Next tries the next pod in the queue. It is false if there is none.
func (c *Core) Next() (Step, bool) {
	p := c.queued()
	if p == nil {
		return Step{}, false
	}
	p.wake()
	item := p.queue.Pop()
	if item == nil {
		return Step{}, false
	}
	pod := c.cluster.Pod(item.Key)
	step := Step{Pod: pod.Ref, Profile: c.profileOf(pod).name, Queued: item.Since, Deleting: pod.Terminating}
	open := p.asking[item.Key]
	delete(p.asking, item.Key)
	delete(p.conflicted, item.Key)
	c.trying(&pod.Ref)
	if _, evicting := p.preempting[pod.Ref]; evicting || step.Deleting {
		p.queue.Hold(item)
	} else if reason, waker := c.gate(pod); reason != "" {
		p.gate(item, pod, waker)
	} else {
		p.try(&step, item, open)
	}
	c.trying(nil)
	if step.Question == nil {
		p.queue.EndTurn(item, step.takesRoom())
	}
	return step, true
}

func (p *pending) try(step *Step, item *queue.Item, open *inquiry) {
	if open == nil {
		open = &inquiry{since: p.core.state.Seq(), answers: standing(p.core.state.Pod(item.Key))}
		item.Attempts++
	}
	a, _ := p.core.prepare(item.Key, p.core.LoggedAnswers(item.Key, open.answers)) // a queued pod that is not held is pending
	a.run()
	step.Attempts, step.Work = item.Attempts, a.work()
	p.queue.Charge(item, step.Work)
	if a.question != nil {
		step.Question, p.asking[item.Key] = a.question, new(*open)
		return
	}
	d := a.decision
	if d.Refusal == eventlog.RefusalTooLarge {
		step.Limit = a.excess.limit
	}
	d.Cause, d.WokenBy = item.Wakeup.Cause, item.Wakeup.By
	if item.Attempts == 1 && d.Cause == eventlog.CauseChange && p.core.state.Pod(item.Key).Last.Seq == 0 {
		d.Cause = eventlog.CauseArrived // its gate was lifted
	}
	step.Decision, step.Repeat = d, p.repeats(d, item)
	if !step.Repeat && d.Action != eventlog.ActionBind {
		item.Reported = p.queue.Now()
	}
	found := d.Action == eventlog.ActionBind || d.Action == eventlog.ActionPreempt
	step.Missed = found && !step.Repeat && d.Cause == eventlog.CausePeriodic && !a.extendersFilter && !a.extendersPreempt
	switch {
	case d.Action == eventlog.ActionBind:
		p.queue.Hold(item)
	case d.Action == eventlog.ActionError, a.blockers.anything && p.changed > open.since:
		p.queue.Retry(item, 0)
	default:
		p.wait(item, a, !step.Repeat)
	}
}

// standing returns the allocator's last answer, if no decision has used it up and time played no part in it. The
// plugin checks it against the state, so a pod whose devices have not changed needs no new one, and logs nothing.
func standing(pod *projector.Pod) []uint64 {
	for _, answer := range pod.Answers {
		if answer.Topic == eventlog.TopicDevices && answer.Error == "" &&
			!slices.ContainsFunc(answer.Nodes, func(n eventlog.NodeAnswer) bool { return n.Reason != "" }) {
			return []uint64{answer.Seq}
		}
	}
	return nil
}

// repeats reports whether a decision would tell the log and the pod nothing new.
func (p *pending) repeats(d *eventlog.Decision, item *queue.Item) bool {
	if d.Action == eventlog.ActionBind || len(d.Claims)+len(d.Displaced) > 0 {
		return false
	}
	pod := p.core.state.Pod(d.Pod.Key)
	if pod.Last.Seq == 0 || pod.Nominated != d.Node ||
		slices.ContainsFunc(d.Victims, func(v eventlog.Ref) bool { return !p.core.cluster.Pod(v.Key).Terminating }) {
		return false
	}
	// An earlier writer, under an older revision, may have given the same message with another reason.
	if _, epoch := p.core.state.Epoch(); d.Refusal != 0 && pod.Last.Seq < epoch && markedUnschedulable(pod.Value) {
		return false
	}
	// In a crowd, counts that drift with every change would flood the log, so they are renewed only now and then.
	return pod.Last.Message == d.Message ||
		p.crowded() && p.queue.Now().Sub(item.Reported) < safetyNet && sameReasons(pod.Last.Message, d.Message)
}

func sameReasons(a, b string) bool {
	words := func(message string) []string {
		list := strings.FieldsFunc(message, func(r rune) bool { return strings.ContainsRune("0123456789 ,.", r) })
		slices.Sort(list)
		return list
	}
	return slices.Equal(words(a), words(b))
}

func controllerOf(pod *cluster.Pod) string {
	for i := range pod.Value.OwnerReferences {
		if owner := &pod.Value.OwnerReferences[i]; owner.Controller != nil && *owner.Controller {
			return owner.APIVersion + "/" + owner.Kind + "/" + owner.Name
		}
	}
	return ""
}

// Advance tells the queue the time, which ends backoffs. No decision depends on it, only which pod is next.
func (c *Core) Advance(now time.Time) {
	if p := c.queued(); p != nil {
		p.queue.Advance(now)
		p.castSafetyNet()
	}
}

// Due returns when Advance next has something to do, or the zero time.
func (c *Core) Due() time.Time {
	p := c.pending
	if p == nil {
		return time.Time{}
	}
	due := p.queue.Due()
	if len(p.groups) > 0 && !c.options.NoSafetyNet && (due.IsZero() || p.sweep.Before(due)) {
		return p.sweep
	}
	return due
}

// Pending counts the pods in each part of the queue.
func (c *Core) Pending() queue.Counts {
	if c.pending == nil {
		return queue.Counts{}
	}
	return c.pending.queue.Counts()
}
