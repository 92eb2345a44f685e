package scheduler

import (
	"maps"
	"math"
	"reflect"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/podgroup"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/queue"
)

// gatherFor is how long a live scheduler says nothing of a group that is short of members. They mostly
// come within moments of each other, and a write to each one's status would only get in the way of its binding.
const gatherFor = time.Second

// beforeAll is the priority in the queue of a gang that has lost a binding.
const beforeAll = math.MaxInt32

// gang is a group in the queue. Its item stands for all its pending members, which have none of their own.
type gang struct {
	key  eventlog.GroupKey
	item *queue.Item

	changed bool // the group or a member has changed since the last attempt, and not only the room
	untried bool // so has a pending member, which must not be kept waiting by a backoff
	mayHold bool // its wait for a hold, or its hold, is over

	gatherUntil time.Time
	last        *groupAttempt // nil unless it waits for room
	room        gangRoom      // as the last attempt found it

	// These are for an attempt that needs answers.
	asking  bool
	answers []uint64
	since   uint64 // the last event before it began
}

// failedRuns counts a group's runs in a row of which a write failed.
type failedRuns struct {
	count int
	last  uint64
}

// itemKey can be no pod's key, because no name has a slash.
func itemKey(key eventlog.GroupKey) eventlog.Key {
	return eventlog.Key{Namespace: key.Namespace, Name: strconv.Itoa(int(key.Kind)) + "/" + key.Name}
}

// ensureGang returns a group's entry, which is held if it is new. Its priority becomes at least the given one.
func (p *pending) ensureGang(key eventlog.GroupKey, priority int32) *gang {
	g := p.gangs[key]
	if g == nil {
		g = &gang{key: key, item: p.queue.Add(itemKey(key), priority)}
		p.gangs[key] = g
		p.gangsByItem[g.item] = g
		if isBelowMinimum(p.core.state.Group(key)) {
			p.queue.PutFirst(g.item)
		}
	} else if priority > g.item.Priority {
		p.reprioritize(g, priority)
	}
	return g
}

// isBelowMinimum is isPartlyPlaced without the roles. It reads only the state, so it may be called in the middle of a change.
func isBelowMinimum(stored *projector.Group) bool {
	if stored == nil || stored.Model == nil {
		return false
	}
	placed := 0
	for member := range stored.Members() {
		if member.Node() != "" && !member.Terminating() {
			placed++
		}
	}
	return placed > 0 && placed < stored.Model.Minimum
}

// reprioritize gives a gang a new item, which is held.
func (p *pending) reprioritize(g *gang, priority int32) {
	old := g.item
	p.queue.Remove(old)
	delete(p.gangsByItem, old)
	g.item = p.queue.Add(old.Key, priority)
	g.item.Since = old.Since
	g.item.Attempts = old.Attempts
	g.item.Wakeup = old.Wakeup
	if old.GoesFirst {
		p.queue.PutFirst(g.item)
	}
	p.gangsByItem[g.item] = g
}

func (p *pending) dropGang(g *gang) {
	p.queue.Remove(g.item)
	delete(p.gangsByItem, g.item)
	delete(p.gangs, g.key)
}

// activateGang has a gang tried in full. One with a question out is tried when the answer comes.
func (p *pending) activateGang(g *gang, cause eventlog.Cause, by uint64) {
	g.changed = true
	if g.item.Attempts == 0 && cause == eventlog.CauseChange {
		cause = eventlog.CauseArrived
	}
	if !g.asking {
		p.queue.Activate(g.item, queue.Wakeup{Cause: cause, By: by})
	}
}

// addMember queues the gang of a pending member.
func (p *pending) addMember(pod *cluster.Pod, why queue.Wakeup) *gang {
	g := p.ensureGang(pod.Group.Key, pod.Priority)
	p.activateGang(g, why.Cause, why.By)
	return g
}

// onGroupChange follows a group's object. Berth's own writes to its status do not count.
func (p *pending) onGroupChange(change *cluster.Change, seq uint64) {
	key := eventlog.GroupKey{Kind: change.Kind, Key: change.Key}
	p.holds.current = false
	if change.Old != nil && change.New != nil && reflect.DeepEqual(podgroup.Of(change.Old.Value()), podgroup.Of(change.New.Value())) {
		return
	}
	g := p.gangs[key]
	if g == nil {
		g = p.addIfAdmissible(key)
	}
	if g != nil {
		g.untried = true
		p.activateGang(g, eventlog.CauseChange, seq)
	}
}

// addIfAdmissible enters a Volcano group that may need a decision before it has any pod. It returns nil for any other.
func (p *pending) addIfAdmissible(key eventlog.GroupKey) *gang {
	if key.Kind != eventlog.KindVolcanoPodGroup {
		return nil
	}
	found := p.core.group(key)
	if found == nil || !found.admissible {
		return nil
	}
	return p.ensureGang(key, found.priority)
}

// onMemberChange wakes the gangs that a pod's change concerns. It reports whether the pod is now a member of one.
func (p *pending) onMemberChange(change *cluster.Change, seq uint64) (isMember bool) {
	if len(p.gangs) == 0 && !p.core.state.HasGroups() {
		return false
	}
	var was eventlog.GroupKey
	if old := projector.As[*corev1.Pod](change.Old); old != nil {
		was = eventlog.GroupOf(old)
	}
	is := p.core.GroupOf(change.Key)
	if g := p.gangs[was]; g != nil && was != is {
		delete(p.conflicted, change.Key)
		p.holds.current = false
		p.activateGang(g, eventlog.CauseChange, seq)
	}
	if is.IsZero() {
		return false
	}
	before, after := change.Before, change.After
	if was == is && !p.affectsGang(before, after) {
		return true
	}
	delete(p.conflicted, change.Key)
	p.holds.current = false
	if after != nil && after.Node == nil && p.core.serves(after) {
		g := p.addMember(after, queue.Wakeup{Cause: eventlog.CauseChange, By: seq})
		// If a reservation has ended, onMemberOutcome decides what follows.
		g.untried = g.untried || before == nil || before.Node == nil
	} else if g := p.gangs[is]; g != nil {
		p.activateGang(g, eventlog.CauseChange, seq)
	}
	return true
}

// affectsGang reports whether a member changed in a way that its gang's decision may depend on. The gang's own decisions do not count.
func (p *pending) affectsGang(before, after *cluster.Pod) bool {
	switch {
	case before == nil || after == nil:
		return true
	case before.Node != after.Node:
		return after.Reserved == 0
	case after.Node != nil:
		return before.Terminating != after.Terminating
	default:
		conflictSeen := p.conflicted[after.Key] && after.Version != before.Version
		return conflictSeen || p.affectsDecision(before, after) || !maps.Equal(before.Value.Annotations, after.Value.Annotations)
	}
}

// onMemberOutcome is onOutcome for a member of a group.
func (p *pending) onMemberOutcome(open *projector.Open, seq uint64) {
	pod := p.core.cluster.Pod(open.Pod.Key)
	if pod == nil {
		return
	}
	key := pod.Group.Key
	g := p.gangs[key]
	if open.Result == eventlog.ResultDone {
		if open.Action == eventlog.ActionBind {
			delete(p.failedRuns, key)
		}
		if g != nil && g.item.Held() && !g.asking { // it was woken while its victims were being evicted
			p.queue.Resume(g.item)
		}
		return
	}
	if g == nil || g.asking || pod.Node != nil {
		return
	}
	g.changed = true
	keptItsNode := open.Action == eventlog.ActionBind && p.core.state.Pod(pod.Key).Nominated != ""
	if keptItsNode {
		p.ensureGang(key, beforeAll)
	}
	failures := p.failedRuns[key]
	if failures.last != open.Run {
		failures = failedRuns{count: failures.count + 1, last: open.Run}
		p.failedRuns[key] = failures
	}
	conflict := open.Result == eventlog.ResultConflict
	// A binding that Berth took back itself says nothing about the next one.
	takenBack := keptItsNode && open.Withdrawn && failures.count == 1
	if g.untried || takenBack || conflict && pod.Version != open.Version {
		failures.count = 0
	} else if conflict {
		p.conflicted[pod.Key] = true
	}
	p.queue.Delay(g.item, failures.count, queue.Wakeup{Cause: eventlog.CauseBackoff, By: seq})
}

// onGangAnswer resumes the gang that asked about a member, if any did.
func (p *pending) onGangAnswer(pod eventlog.Ref, seq uint64) {
	g := p.askedFor[pod]
	if g == nil {
		return
	}
	delete(p.askedFor, pod)
	g.answers = append(g.answers, seq)
	g.asking = false
	p.queue.Resume(g.item)
}

// abandonQuestion is for a member that is no longer pending, about which no Answer can be logged.
func (p *pending) abandonQuestion(pod eventlog.Ref) {
	if g := p.askedFor[pod]; g != nil {
		delete(p.askedFor, pod)
		g.asking = false
		p.queue.Resume(g.item)
	}
}

// tryGang is Next for a gang.
func (p *pending) tryGang(g *gang) Step {
	c := p.core
	step := Step{Queued: g.item.Since, Work: attemptWork, gang: g}
	found := c.group(g.key)
	if found == nil || found.pending() == 0 && !found.admissible {
		delete(p.failedRuns, g.key)
		p.dropGang(g)
		return step
	}
	priority := found.priority
	if c.lostABinding(found) {
		priority = beforeAll
	}
	if priority != g.item.Priority {
		p.reprioritize(g, priority)
		p.queue.Resume(g.item)
		return step
	}
	p.queue.Resize(g.item, found.pending())
	switch {
	case c.isEvicting(found):
		p.queue.Hold(g.item)
	case p.isGathering(g, found):
		p.queue.DelayUntil(g.item, g.gatherUntil)
	default:
		p.attemptGang(&step, g, found)
	}
	c.trying(nil)
	if !g.asking {
		p.queue.EndTurn(g.item, step.takesRoom())
	}
	return step
}

func (p *pending) isGathering(g *gang, found *group) bool {
	now := p.queue.Now()
	gathering := p.core.state.Mode() == eventlog.ModeLive && found.isIncomplete() && !found.admissible && !g.mayHold
	if gathering && g.gatherUntil.IsZero() {
		g.gatherUntil = now.Add(gatherFor)
	}
	if gathering && now.Before(g.gatherUntil) {
		return true
	}
	g.gatherUntil = time.Time{}
	return false
}

func (p *pending) attemptGang(step *Step, g *gang, found *group) {
	c := p.core
	item := g.item
	a := c.newGroupAttempt(found, GroupInput{Answers: c.LoggedGroupAnswers(g.key, g.answers), MayHold: g.mayHold})
	if len(g.answers) == 0 {
		if p.isStillHopeless(g, a) {
			p.waitGang(g, g.last)
			return
		}
		g.since = c.state.Seq()
		item.Attempts++
	}
	a.decide()
	step.Profile = found.profile.name
	step.Attempts = item.Attempts
	step.Work = a.work()
	p.queue.Charge(item, step.Work)
	if a.question != nil {
		step.Pod = a.question.Pod
		step.Question = a.question
		p.queue.Hold(item)
		g.asking = true
		g.changed = true
		p.askedFor[a.question.Pod] = g
		return
	}

	// A change that came while a question was out could not wake the gang, and may have made the answer stale.
	mayBeStale := len(g.answers) > 0 && p.lastRelief > g.since
	*g = gang{key: g.key, item: item}
	if a.run != nil {
		step.takeRun(a, item.Wakeup)
	}
	if a.run != nil && !step.Repeat {
		item.Reported = p.queue.Now()
	}
	p.requeueGang(g, a, mayBeStale)
}

func (s *Step) takeRun(a *groupAttempt, why queue.Wakeup) {
	s.Group = a.run
	header := a.run.Header
	header.Cause = why.Cause
	header.WokenBy = why.By
	for _, decision := range a.run.Decisions {
		decision.Cause = why.Cause
		decision.WokenBy = why.By
	}
	s.Domains.Candidates = len(a.domains)
	for _, in := range a.domains {
		if in.feasible {
			s.Domains.Feasible++
		} else if in.tried {
			s.Domains.Infeasible++
		}
	}
	s.Repeat = a.repeats()
	s.Missed = s.takesRoom() && why.Cause == eventlog.CausePeriodic && !a.unknown
}

// repeats reports whether the run would tell the log, the group and its members nothing new.
func (a *groupAttempt) repeats() bool {
	now, last := a.run.Header, a.Last
	return last != nil && now.Count == 0 && now.UID == last.UID && now.Action == last.Action && now.Reason == last.Reason &&
		now.Message == last.Message && now.NoHoldAt == last.NoHoldAt && now.Priority == last.Priority
}

// requeueGang puts a gang where it belongs after an attempt.
func (p *pending) requeueGang(g *gang, a *groupAttempt, mayBeStale bool) {
	var action eventlog.GroupAction
	bound := 0
	if a.run != nil {
		action = a.run.Header.Action
	}
	if action == eventlog.GroupBind {
		bound = a.run.Header.Count
	}
	// A gang that holds room must hear of freed room before the pods that would take it.
	g.item.GoesFirst = action == eventlog.GroupHold || action != eventlog.GroupBind && a.isPartlyPlaced()
	switch {
	case action == eventlog.GroupAdmit, bound > 0 && bound < len(a.ready):
		// The members that are left need an answer of their own, and may preempt.
		g.untried = true
		p.activateGang(g, g.item.Wakeup.Cause, g.item.Wakeup.By)
	case bound > 0 && len(a.gated) == 0:
		p.dropGang(g)
	case bound == 0 && (a.failed || mayBeStale):
		g.changed = true
		p.queue.Retry(g.item, 0)
	default:
		if a.members != nil && bound == 0 {
			g.room = a.room()
		}
		p.waitGang(g, a)
	}
}

// postponeGang is Postpone for a gang, which a run that binds may have taken out of the queue.
func (p *pending) postponeGang(step *Step) {
	delete(p.askedFor, step.Pod)
	g := p.ensureGang(step.gang.key, step.gang.item.Priority)
	*g = gang{key: g.key, item: g.item, changed: true}
	p.holds.current = false
	p.queue.Retry(g.item, 0)
}
