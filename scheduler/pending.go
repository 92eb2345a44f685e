package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/queue"
)

// pending keeps the queue in step with the state, for one Epoch.
type pending struct {
	core  *Core
	queue *queue.Queue

	// These belong to waiting.go and wake.go.
	sets       map[waitKey]*waitSet
	global     map[*waitSet]struct{} // the sets that a change anywhere in the cluster may help
	changes    []wakeEvent           // not yet offered to the sets
	overflowed bool                  // there were more than maxChanges
	lastChange uint64                // the last event that might help some pod
	lastRelief uint64                // the last of those that was more than a pod coming to a node
	nextSweep  time.Time             // when the safety net next runs
	nodeCopy   cluster.NodeCopy

	// These belong to open.go and yield.go.
	open      map[eventlog.Key]*openAttempt
	opened    uint64 // how many attempts have been kept open
	lines     []*line
	protected []*openAttempt        // the attempts whose room others must leave
	lostRoom  map[eventlog.Key]bool // pods whose room was taken while they waited for the extenders

	// These belong to groupqueue.go and grouphold.go.
	gangs       map[eventlog.GroupKey]*gang
	gangsByItem map[*queue.Item]*gang
	askedFor    map[eventlog.Ref]*gang // by the member that a question is about
	failedRuns  map[eventlog.GroupKey]failedRuns
	holds       holdTimer

	preempting map[eventlog.Ref]uint64 // by preemptor: its decision that has no outcome yet
	conflicted map[eventlog.Key]bool   // pods to try again as soon as their new version is observed
	toReview   []uint64                // open decisions that may have to be withdrawn
}

// ensurePending returns the pending pods, and on the first call of an Epoch makes them all active.
// It returns nil where no decision may be made: before the state is synced, in shadow mode and in a trial.
func (c *Core) ensurePending() *pending {
	if c.InTrial() {
		return nil
	}
	if c.pending != nil || !c.state.Synced() || c.state.Mode() == eventlog.ModeShadow {
		return c.pending
	}
	c.layout()
	backoff := queue.Backoff{Initial: c.config.InitialBackoff, Max: c.config.MaxBackoff, CutShort: c.behaviours.SchedulerPopFromBackoffQ}
	p := &pending{
		core:       c,
		queue:      queue.New(backoff, c.state.Time()),
		sets:       map[waitKey]*waitSet{},
		global:     map[*waitSet]struct{}{},
		open:       map[eventlog.Key]*openAttempt{},
		lostRoom:   map[eventlog.Key]bool{},
		preempting: map[eventlog.Ref]uint64{},
		conflicted: map[eventlog.Key]bool{},

		gangs:       map[eventlog.GroupKey]*gang{},
		gangsByItem: map[*queue.Item]*gang{},
		askedFor:    map[eventlog.Ref]*gang{},
		failedRuns:  map[eventlog.GroupKey]failedRuns{},
	}
	for _, pause := range c.state.Pauses() {
		p.queue.Pause(pause.Namespace)
	}
	var unbound []*projector.Pod
	for pod := range c.state.Pods() {
		if pod.Value.Spec.NodeName == "" && !pod.Finished() {
			unbound = append(unbound, pod)
		}
	}
	slices.SortFunc(unbound, func(a, b *projector.Pod) int { return cmp.Compare(a.Since, b.Since) })
	_, epoch := c.state.Epoch()
	for _, pod := range unbound {
		why := queue.Wakeup{Cause: eventlog.CauseArrived, By: pod.Since}
		if pod.Since < epoch || pod.Last.Seq != 0 {
			why = queue.Wakeup{Cause: eventlog.CauseEpoch, By: epoch}
		}
		p.add(c.cluster.Pod(pod.Key), why)
	}
	for _, key := range slices.SortedFunc(maps.Keys(p.gangs), eventlog.GroupKey.Compare) {
		if c.GroupGoesBeforeAll(key) {
			g := p.ensureGang(key, beforeAll)
			p.activateGang(g, eventlog.CauseEpoch, epoch)
		}
	}
	for _, key := range c.state.Keys(eventlog.KindVolcanoPodGroup) {
		g := p.addIfAdmissible(eventlog.GroupKey{Kind: eventlog.KindVolcanoPodGroup, Key: key})
		if g != nil {
			p.activateGang(g, eventlog.CauseEpoch, epoch)
		}
	}
	for _, open := range c.state.OpenDecisions() {
		p.toReview = append(p.toReview, open.Seq)
		if open.Action == eventlog.ActionPreempt && open.Result == 0 {
			p.preempting[open.Pod] = open.Seq
		}
	}
	c.pending = p
	return p
}

// add queues an unbound pod. One that has room reserved already is held until its binding's outcome is known.
func (p *pending) add(pod *cluster.Pod, why queue.Wakeup) {
	if !p.core.serves(pod) {
		return
	}
	if pod.Group != nil {
		if pod.Node == nil {
			g := p.addMember(pod, why)
			g.untried = true
		}
		return
	}
	item := p.queue.Add(pod.Key, pod.Priority)
	item.Reported = p.core.state.Pod(pod.Key).Last.Time
	if pod.Node == nil {
		p.queue.Activate(item, why)
	}
}

// onChange is called for each object that an event changed.
func (p *pending) onChange(change *cluster.Change, seq uint64) {
	switch {
	case change.Kind == eventlog.KindPod:
		p.onPodChange(change, seq)
	case change.Kind == eventlog.KindNode:
		p.holds.current = false
	case change.Kind.IsGroup():
		p.onGroupChange(change, seq)
	}
	p.record(change, seq)
}

// onPodChange moves the changed pod itself within the queue. What the change means for other pods is left to wake.
func (p *pending) onPodChange(change *cluster.Change, seq uint64) {
	key := change.Key
	before, after := change.Before, change.After
	if before != nil && p.preempting[before.Ref] != 0 {
		p.toReview = append(p.toReview, p.preempting[before.Ref])
	}
	if len(p.askedFor) > 0 && before != nil && (after == nil || after.Node != nil) {
		p.abandonQuestion(before.Ref)
	}
	isMember := p.onMemberChange(change, seq)
	item := p.queue.Get(key)
	// A member has no item of its own.
	unbound := after != nil && after.Value.Spec.NodeName == "" && !isMember
	switch {
	case item == nil:
		if unbound {
			p.add(after, queue.Wakeup{Cause: eventlog.CauseArrived, By: seq})
		}
	case !unbound:
		p.queue.Remove(item)
		p.closeAttempt(key)
		delete(p.lostRoom, key)
		delete(p.conflicted, key)
	case after.Node != nil: // a decision has reserved room for it
		p.queue.Hold(item)
	case before.Node != nil: // its reservation ended, and onOutcome decides what follows
	case p.open[key] != nil && item.Held(): // its attempt will be resumed
	case p.affectsDecision(before, after), p.conflicted[key] && after.Version != before.Version:
		why := queue.Wakeup{Cause: eventlog.CauseChange, By: seq}
		if item.Attempts == 0 {
			why.Cause = eventlog.CauseArrived
		}
		p.queue.Activate(item, why)
	}
}

// affectsDecision reports whether a pending pod changed in a way that its decision may
// depend on. Berth's own writes to its status, and its own nomination of it, do not count.
func (p *pending) affectsDecision(before, after *cluster.Pod) bool {
	// This also covers a victim that is spared after all.
	if before.Terminating != after.Terminating {
		return true
	}
	// If the object is the same, all that matters is whether a more important pod took its nomination away.
	if before.Value == after.Value {
		lostNomination := before.Nominated != nil && after.Nominated == nil
		return lostNomination && p.core.state.Pod(after.Key).Last.Message == ""
	}
	return waitKeyOf(before) != waitKeyOf(after) ||
		len(before.Value.Status.ResourceClaimStatuses) != len(after.Value.Status.ResourceClaimStatuses) ||
		p.core.profileOf(after).hasCustomFilter && !maps.Equal(before.Value.Annotations, after.Value.Annotations)
}

// onEvent handles what an event means beyond the objects that it changed. For an Outcome, concluded is its decision.
func (p *pending) onEvent(e eventlog.Event, concluded *projector.Open) {
	switch body := e.Body.(type) {
	case *eventlog.GroupDecision:
		p.holds.current = false
	case *eventlog.Answer:
		p.onGangAnswer(body.Pod, e.Seq)
		if open := p.open[body.Pod.Key]; open != nil {
			open.answers = append(open.answers, e.Seq)
			p.queue.Resume(p.queue.Get(body.Pod.Key))
		}
	case *eventlog.Pause:
		if body.Lifted {
			p.queue.Lift(body.Namespace)
		} else {
			p.queue.Pause(body.Namespace)
			p.stopProtectingIn(body.Namespace)
		}
	case *eventlog.SetAside:
		if g := p.gangs[p.core.GroupOf(body.Pod.Key)]; g != nil {
			p.abandonQuestion(body.Pod)
			p.activateGang(g, eventlog.CauseChange, e.Seq)
		}
		if item := p.queue.Get(body.Pod.Key); item != nil {
			p.queue.Activate(item, queue.Wakeup{Cause: eventlog.CauseChange, By: e.Seq})
		}
	case *eventlog.Decision:
		if body.Action == eventlog.ActionPreempt {
			p.preempting[body.Pod] = e.Seq
		}
	case *eventlog.Outcome:
		if concluded != nil {
			p.onOutcome(concluded, e.Seq)
		}
	case *eventlog.Synced:
		p.onSynced(e.Seq)
	}
}

// onOutcome puts a pod back in the queue if its binding failed, or if its evictions are over.
func (p *pending) onOutcome(open *projector.Open, seq uint64) {
	key := open.Pod.Key
	wasPreemption := p.preempting[open.Pod] == open.Seq
	if wasPreemption {
		delete(p.preempting, open.Pod)
	}
	if !p.core.GroupOf(key).IsZero() {
		p.onMemberOutcome(open, seq)
		return
	}
	done := open.Result == eventlog.ResultDone
	if done && !wasPreemption {
		return
	}
	item := p.queue.Get(key)
	pod := p.core.cluster.Pod(key)
	if item == nil || pod.Node != nil || p.open[key] != nil {
		return
	}
	conflict := open.Result == eventlog.ResultConflict
	switch {
	case done || pod.UID != open.Pod.UID:
		if item.Held() { // it was woken while its victims were being evicted, and Next held it back
			p.queue.Resume(item)
		}
	case conflict && pod.Version != open.Version: // the version that caused the conflict is known already
		p.queue.Activate(item, queue.Wakeup{Cause: eventlog.CauseBackoff, By: seq})
	default:
		p.conflicted[key] = conflict
		p.queue.Retry(item, seq)
	}
}

// onSynced activates the pods whose acknowledged binding was undone by a restore of etcd.
func (p *pending) onSynced(seq uint64) {
	for _, touch := range p.core.state.Touched() {
		item := p.queue.Get(touch.Key)
		if touch.Kind == eventlog.KindPod && item != nil && p.core.cluster.Pod(touch.Key).Node == nil {
			p.queue.Activate(item, queue.Wakeup{Cause: eventlog.CauseChange, By: seq})
		}
	}
}
