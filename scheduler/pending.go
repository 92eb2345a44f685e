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

	groups   map[likeness]*group
	watching map[*group]struct{} // those that a change on any node may help
	changes  []numbered          // not yet offered to the groups
	flooded  bool                // there were too many changes to keep
	changed  uint64              // the last event that might help some pod
	sweep    time.Time           // when the safety net next looks
	trial    cluster.NodeCopy

	asking     map[eventlog.Key]*inquiry
	preempting map[eventlog.Ref]uint64 // by preemptor: its decision that has no outcome yet
	conflicted map[eventlog.Key]bool   // pods to try again as soon as their new version shows
	doubts     []uint64                // open decisions to review
}

// inquiry is an attempt that spans questions.
type inquiry struct {
	since   uint64
	answers []uint64
}

// queued returns the queue's keeper, or nil where no decision may be made. Every pending pod starts active.
func (c *Core) queued() *pending {
	if c.pending != nil || !c.state.Synced() || c.mode() == eventlog.ModeShadow {
		return c.pending
	}
	backoff := queue.Backoff{Initial: c.config.InitialBackoff, Max: c.config.MaxBackoff, CutShort: c.behaviours.SchedulerPopFromBackoffQ}
	p := &pending{
		core: c, queue: queue.New(backoff, c.state.Time()), groups: map[likeness]*group{}, watching: map[*group]struct{}{},
		asking: map[eventlog.Key]*inquiry{}, preempting: map[eventlog.Ref]uint64{}, conflicted: map[eventlog.Key]bool{},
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
		p.enter(c.layout().Pod(pod.Key), why)
	}
	for _, open := range c.state.OpenDecisions() {
		if p.doubts = append(p.doubts, open.Seq); open.Action == eventlog.ActionPreempt && open.Result == 0 {
			p.preempting[open.Pod] = open.Seq
		}
	}
	c.layout()
	c.pending = p
	return p
}

func (p *pending) enter(pod *cluster.Pod, why queue.Wakeup) {
	if !p.core.serves(pod) {
		return
	}
	item := p.queue.Add(pod.Key, pod.Priority)
	item.Reported = p.core.state.Pod(pod.Key).Last.Time
	if pod.Node == nil {
		p.queue.Activate(item, why)
	}
}

func (p *pending) follow(change *cluster.Change, seq uint64) {
	if change.Kind == eventlog.KindPod {
		p.followPod(change.Key, change.Before, change.After, seq)
	}
	p.record(change, seq)
}

func (p *pending) followPod(key eventlog.Key, before, after *cluster.Pod, seq uint64) {
	if before != nil && p.preempting[before.Ref] != 0 {
		p.doubts = append(p.doubts, p.preempting[before.Ref])
	}
	item, unbound := p.queue.Get(key), after != nil && after.Value.Spec.NodeName == ""
	switch {
	case item == nil && unbound:
		p.enter(after, queue.Wakeup{Cause: eventlog.CauseArrived, By: seq})
	case item == nil:
	case !unbound:
		p.queue.Remove(item)
		delete(p.asking, key)
		delete(p.conflicted, key)
	case after.Node != nil:
		p.queue.Hold(item)
	case before.Node != nil, p.asking[key] != nil && item.Held():
		// The outcome or the answer says what follows.
	case p.differs(before, after) || p.conflicted[key] && after.Version != before.Version:
		why := queue.Wakeup{Cause: eventlog.CauseChange, By: seq}
		if item.Attempts == 0 {
			why.Cause = eventlog.CauseArrived
		}
		p.queue.Activate(item, why)
	}
}

// differs reports whether a pending pod changed in a way that its answer may
// depend on. Berth's own writes to its status, and its own nominating, do not count.
func (p *pending) differs(before, after *cluster.Pod) bool {
	if before.Terminating != after.Terminating { // also a victim that is spared after all
		return true
	}
	if before.Value == after.Value {
		state := p.core.state.Pod(after.Key)
		return before.Nominated != nil && after.Nominated == nil && state.Last.Message == "" // displaced
	}
	return before.Shape != after.Shape || before.Cohort != after.Cohort || controllerOf(before) != controllerOf(after) ||
		len(before.Value.Status.ResourceClaimStatuses) != len(after.Value.Status.ResourceClaimStatuses) ||
		p.core.profileOf(after).private && !maps.Equal(before.Value.Annotations, after.Value.Annotations)
}

// followEvent takes what an event means beyond the objects that it touched. concluded is an Outcome's decision.
func (p *pending) followEvent(e eventlog.Event, concluded *projector.Open) {
	switch body := e.Body.(type) {
	case *eventlog.Answer:
		if open := p.asking[body.Pod.Key]; open != nil {
			open.answers = append(open.answers, e.Seq)
			p.queue.Resume(p.queue.Get(body.Pod.Key))
		}
	case *eventlog.Pause:
		if body.Lifted {
			p.queue.Lift(body.Namespace)
		} else {
			p.queue.Pause(body.Namespace)
		}
	case *eventlog.SetAside:
		if item := p.queue.Get(body.Pod.Key); item != nil {
			p.queue.Activate(item, queue.Wakeup{Cause: eventlog.CauseChange, By: e.Seq})
		}
	case *eventlog.Decision:
		if body.Action == eventlog.ActionPreempt {
			p.preempting[body.Pod] = e.Seq
		}
	case *eventlog.Outcome:
		if concluded != nil {
			p.conclude(concluded, e.Seq)
		}
	case *eventlog.Synced:
		p.recover(e.Seq)
	}
}

func (p *pending) conclude(open *projector.Open, seq uint64) {
	key := open.Pod.Key
	evicted := p.preempting[open.Pod] == open.Seq
	if evicted {
		delete(p.preempting, open.Pod)
	}
	if open.Result == eventlog.ResultDone && !evicted {
		return
	}
	item, pod := p.queue.Get(key), p.core.cluster.Pod(key)
	if item == nil || pod.Node != nil || p.asking[key] != nil {
		return
	}
	switch {
	case open.Result == eventlog.ResultDone || pod.UID != open.Pod.UID:
		if item.Held() { // it was woken while its victims were being evicted
			p.queue.Resume(item)
		}
	case open.Result == eventlog.ResultConflict && pod.Version != open.Version:
		p.queue.Activate(item, queue.Wakeup{Cause: eventlog.CauseBackoff, By: seq})
	default:
		p.conflicted[key] = open.Result == eventlog.ResultConflict
		p.queue.Retry(item, seq)
	}
}

// recover activates the pods whose acknowledged binding a restore of etcd took back.
func (p *pending) recover(seq uint64) {
	for _, touch := range p.core.state.Touched() {
		if item := p.queue.Get(touch.Key); touch.Kind == eventlog.KindPod && item != nil && p.core.cluster.Pod(touch.Key).Node == nil {
			p.queue.Activate(item, queue.Wakeup{Cause: eventlog.CauseChange, By: seq})
		}
	}
}
