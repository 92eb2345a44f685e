package scheduler

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/queue"
)

// Step is what came of taking one pod from the queue. If it has a Decision that is not a Repeat, that must be the
// next Decision applied. If it has a Question, that must get an Answer. With neither, the pod could not be tried,
// or its attempt waits for another pod's. A Deferral must be logged before the next step is taken.
//
// For a gang, Group takes the place of Decision, and Pod is set only with a Question.
type Step struct {
	Pod      eventlog.Ref
	Profile  string
	Decision *eventlog.Decision
	Question *Question
	Deferral *eventlog.Deferral
	Group    *GroupRun
	// Tick asks for a Tick at the queue's time to be logged before the next step, because a gang's wait or hold is over.
	Tick     bool
	Repeat   bool // the decision says what the pod's last one did, and is not logged
	Deleting bool // the pod is being deleted, and was dropped
	Missed   bool // only the safety net found room for the pod, so a wake-up was missed

	Limit    string    // the name of the size limit that the pod was refused for, if any
	Work     int       // what the attempt counts for in the queue's turns; see work.go
	Attempts int       // the pod's attempts so far, with this one
	Queued   time.Time // when the pod entered the queue

	Domains DomainCounts // of a gang's attempt

	gang *gang
}

// DomainCounts are the topology domains that a gang could go to, and those of them that were tried. Without a topology there is one.
type DomainCounts struct{ Candidates, Feasible, Infeasible int }

// takesRoom reports whether the step leads to a binding or to evictions.
func (s *Step) takesRoom() bool {
	if s.Group != nil {
		header := s.Group.Header
		return header.Count > 0 && (header.Action == eventlog.GroupBind || header.Action == eventlog.GroupPreempt)
	}
	d := s.Decision
	return d != nil && !s.Repeat && (d.Action == eventlog.ActionBind || d.Action == eventlog.ActionPreempt)
}

// Next tries the next pod in the queue. It returns false if no pod is ready.
func (c *Core) Next() (Step, bool) {
	p := c.ensurePending()
	if p == nil {
		return Step{}, false
	}
	p.wake()
	needsTick := p.checkHolds()
	if needsTick {
		return Step{Tick: true}, true
	}
	item := p.pop()
	if item == nil {
		return Step{}, false
	}
	if g := p.gangsByItem[item]; g != nil {
		return p.tryGang(g), true
	}
	pod := c.cluster.Pod(item.Key)
	step := Step{Pod: pod.Ref, Profile: c.profileOf(pod).name, Queued: item.Since, Deleting: pod.Terminating}
	delete(p.conflicted, item.Key)
	c.trying(&pod.Ref)
	waits := false
	if _, evicting := p.preempting[pod.Ref]; evicting || step.Deleting {
		p.queue.Hold(item)
	} else if reason, waker := c.gate(pod); reason != "" {
		p.waitGated(item, pod, waker)
	} else {
		waits = p.tryOrDefer(&step, item)
	}
	c.trying(nil)
	if !waits {
		p.closeAttempt(item.Key)
		p.queue.EndTurn(item, step.takesRoom())
	}
	return step, true
}

// tryOrDefer reports whether the attempt stays open. If a pod's first attempt has to wait for the extenders,
// less important pods may be decided before it. The step then has a Deferral, which tells verification why.
func (p *pending) tryOrDefer(step *Step, item *queue.Item) (waits bool) {
	resumed := p.open[item.Key]
	p.try(step, item, resumed)
	yieldsTo := p.yield(step, resumed)
	if step.Decision != nil {
		return false
	}
	asksAllocator := step.Question != nil && step.Question.Topic == eventlog.TopicDevices
	if resumed == nil && item.Attempts == 1 && !asksAllocator {
		step.Deferral = &eventlog.Deferral{Pod: step.Pod}
		if yieldsTo != nil {
			step.Deferral.YieldsTo = p.core.cluster.Pod(yieldsTo.item.Key).Ref
		}
	}
	return true
}

// try runs an attempt, fills in the step, and puts the pod where it belongs in the queue.
// open is nil unless the attempt began earlier and had to wait.
func (p *pending) try(step *Step, item *queue.Item, open *openAttempt) {
	state := p.core.state
	stored := state.Pod(item.Key)
	if open == nil {
		open = &openAttempt{since: state.Seq(), answers: reusableAnswers(stored)}
		item.Attempts++
	}
	// This cannot fail, because a pod that the queue offers is pending.
	a, _ := p.core.begin(item.Key, p.core.LoggedAnswers(item.Key, open.answers))
	a.run()
	step.Attempts = item.Attempts
	step.Work = a.work()
	p.queue.Charge(item, step.Work)
	if a.lostItsRoom(open) {
		p.lostRoom[item.Key] = true
	}
	if a.question != nil {
		p.ask(step, p.keepOpen(item, open.since, open.answers), a)
		return
	}

	d := a.decision
	if d.Refusal == eventlog.RefusalTooLarge {
		step.Limit = a.excess.limit
	}
	d.Cause = item.Wakeup.Cause
	d.WokenBy = item.Wakeup.By
	// A pod whose gate was lifted is woken by a change, but this is its first attempt.
	if item.Attempts == 1 && d.Cause == eventlog.CauseChange && stored.Last.Seq == 0 {
		d.Cause = eventlog.CauseArrived
	}
	step.Decision = d
	step.Repeat = p.repeats(d, item)
	if !step.Repeat && d.Action != eventlog.ActionBind {
		item.Reported = p.queue.Now()
	}
	// An extender can change its mind without any event, so there the safety net is no sign of a fault.
	step.Missed = step.takesRoom() && d.Cause == eventlog.CausePeriodic && !a.usesExtenders()

	// A change that came while a question was out could not wake the pod, and may have made the answer stale.
	mayBeStale := a.blockers.unknown && p.lastChange > open.since
	switch {
	case d.Action == eventlog.ActionBind:
		p.queue.Hold(item)
	case d.Action == eventlog.ActionError, mayBeStale:
		p.queue.Retry(item, 0)
	default:
		p.wait(item, a, !step.Repeat)
	}
}

// reusableAnswers returns the device allocator's last answer, if no decision has used it up and it holds no error or timeout.
// The plugin checks it against the state, so a pod whose devices have not changed needs no new one, and logs nothing.
func reusableAnswers(pod *projector.Pod) []uint64 {
	hasReason := func(n eventlog.NodeAnswer) bool { return n.Reason != "" }
	for _, answer := range pod.Answers {
		if answer.Topic == eventlog.TopicDevices && answer.Error == "" && !slices.ContainsFunc(answer.Nodes, hasReason) {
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
	isNewVictim := func(victim eventlog.Ref) bool { return !p.core.cluster.Pod(victim.Key).Terminating }
	if pod.Last.Seq == 0 || pod.Nominated != d.Node || slices.ContainsFunc(d.Victims, isNewVictim) {
		return false
	}
	// An earlier writer, under an older revision, may have given the same message with another reason.
	if _, epoch := p.core.state.Epoch(); d.Refusal != 0 && pod.Last.Seq < epoch && markedUnschedulable(pod.Value) {
		return false
	}
	if pod.Last.Message == d.Message {
		return true
	}
	// While many pods wait, counts that drift with every change would flood the log, so they are renewed only now and then.
	reportedLately := p.queue.Now().Sub(item.Reported) < safetyNetAfter
	return p.manyWaiting() && reportedLately && sameButForCounts(pod.Last.Message, d.Message)
}

// sameButForCounts compares the words of two messages. It sorts them, because the counts decide the order of the reasons.
func sameButForCounts(a, b string) bool {
	words := func(message string) []string {
		found := strings.FieldsFunc(message, func(r rune) bool { return strings.ContainsRune("0123456789 ,.", r) })
		slices.Sort(found)
		return found
	}
	return slices.Equal(words(a), words(b))
}

// Postpone takes back the step that Next has just returned, instead of logging it. The pod is tried again after a backoff.
// A pod's first attempt must not be postponed, because verification would find that the pod was passed over.
func (c *Core) Postpone(step *Step) {
	if step.gang != nil {
		c.pending.postponeGang(step)
		return
	}
	c.pending.closeAttempt(step.Pod.Key)
	c.pending.queue.Retry(c.pending.queue.Get(step.Pod.Key), 0)
}

// Advance tells the queue the time, which ends backoffs. The time affects which pod is next, but never a pod's decision.
func (c *Core) Advance(now time.Time) {
	p := c.ensurePending()
	if p != nil {
		p.queue.Advance(now)
		p.runSafetyNet()
	}
}

// Due returns when Advance next has something to do, or the zero time.
func (c *Core) Due() time.Time {
	p := c.pending
	if p == nil {
		return time.Time{}
	}
	due := earlier(p.queue.Due(), p.holdDue())
	if p.needsSafetyNet() {
		return earlier(due, p.nextSweep)
	}
	return due
}

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// PendingGroups counts the gangs in each part of the queue, and those of the pods in Pending that are their members.
func (c *Core) PendingGroups() (groups, members queue.Counts) {
	if c.pending == nil {
		return groups, members
	}
	return queue.Count(maps.Keys(c.pending.gangsByItem))
}

// Pending counts the pods in each part of the queue.
func (c *Core) Pending() queue.Counts {
	if c.pending == nil {
		return queue.Counts{}
	}
	counts := c.pending.queue.Counts()
	counts.Active += c.pending.waitingInLines()
	return counts
}
