package explain

import (
	"cmp"
	"context"
	"slices"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// podCase is a life and what the states around it add. Each visit fills in fields of its own.
type podCase struct {
	*inquiry
	*life
	focus  eventlog.Event // the attempt to explain, if there is one
	pinned bool           // the request named it

	attempt, preemption, today *Attempt
	nodesThen, nodesNow        map[string]*corev1.Node
	preemptor                  int32             // the priority of the pod that evicted this one
	cordoned                   bool              // its node, when it was evicted
	unwatched                  bool              // its end was found by a writer that was still reading the cluster
	wakerBefore                *projector.Object // what woke the attempt, as it was until then
	shadow, synced             bool              // at the horizon
	served                     []string          // the scheduler names at the horizon; nil if any will do
	pause                      *projector.Pause  // of its namespace, at the horizon
}

func newCase(q *inquiry, l *life, pinned eventlog.Event) *podCase {
	return &podCase{inquiry: q, life: l, focus: cmp.Or(pinned, l.tried), pinned: pinned.Seq != 0}
}

func (c *podCase) gather(ctx context.Context) error {
	var visits []visit
	before := func(seq uint64, look func(*projector.State, error)) {
		if seq <= c.span.Oldest.Seq { // as a visit, it would fail those that share its walk
			look(nil, errors.Newf("event %d is older than the log", seq))
			return
		}
		visits = append(visits, visit{seq - 1, look})
	}
	if c.focus.Seq != 0 {
		before(c.focus.Seq, func(state *projector.State, err error) {
			c.attempt, c.nodesThen = c.recompute(c.focus, state, err), nodesOf(state)
		})
	}
	if e := c.preemptionEvent(); e.Seq != 0 {
		before(e.Seq, func(state *projector.State, err error) {
			if c.preemption = c.recompute(e, state, err); err == nil {
				c.preemptor = priority(projector.As[*corev1.Pod](state.Get(eventlog.KindPod, decisionOf(e).Pod.Key)))
			}
		})
	}
	if o, seq := c.waker(ctx); o != nil {
		before(seq, func(state *projector.State, err error) {
			if err == nil {
				c.wakerBefore = state.Get(o.Kind, o.Key)
			}
		})
	}
	if _, observed := c.sealed().Body.(*eventlog.Observed); observed && c.fate().ended() {
		before(c.sealed().Seq, c.lookAtEnd)
	}
	if c.wantsToday() {
		visits = append(visits, visit{c.horizon.Seq, func(state *projector.State, err error) { c.today = c.tryToday(ctx, state, err) }})
	}
	tour(ctx, c.log, visits)
	return errors.WithStack(ctx.Err())
}

func (c *podCase) lookAtEnd(state *projector.State, err error) {
	if err == nil {
		node := projector.Find[*corev1.Node](state, eventlog.KindNode, "", c.node())
		c.cordoned, c.unwatched = node != nil && node.Spec.Unschedulable, !state.Synced() && !c.timeless
	}
}

func (c *podCase) preemptionEvent() eventlog.Event {
	switch {
	case c.fate() == Preempted && !c.pinned:
		return c.marked
	case c.preempting.Seq < c.focus.Seq:
		return c.preempting
	}
	return eventlog.Event{}
}

// waker returns the change that woke the attempt, if the state before it lies on the way.
func (c *podCase) waker(ctx context.Context) (*eventlog.Observed, uint64) {
	d := decisionOf(c.focus)
	if d == nil || d.Cause != eventlog.CauseChange || d.WokenBy <= c.span.Oldest.Seq || c.focus.Seq-d.WokenBy > stride {
		return nil, 0
	}
	e, _ := c.event(ctx, d.WokenBy) // without it, the life names the event by its number
	o, _ := e.Body.(*eventlog.Observed)
	return o, d.WokenBy
}

// wantsToday is false where the question is how the pod ended, not where it went.
func (c *podCase) wantsToday() bool {
	switch fate := c.fate(); {
	case fate.waiting():
		return true
	case c.focus.Seq == 0:
		return fate == Bound
	default:
		return c.pinned || fate != Preempted && fate != Evicted
	}
}

// recompute makes a recorded attempt again, on the state just before it.
func (c *podCase) recompute(e eventlog.Event, state *projector.State, err error) *Attempt {
	a := &Attempt{Sequence: e.Seq, Time: e.Time, Check: Matched, decision: decisionOf(e)}
	if a.Verdict, _ = e.Body.(*eventlog.Verdict); a.Verdict != nil {
		a.decision = &eventlog.Decision{Pod: a.Verdict.Pod, Action: eventlog.ActionBind, Node: a.Verdict.Node}
	}
	a.Placement = simulate.NewPlacement(a.decision, nil)
	if err == nil {
		err = a.check(state, c.options)
	}
	if err != nil {
		a.Check, a.Trouble = Failed, err.Error()
	}
	return a
}

func (a *Attempt) check(state *projector.State, options scheduler.Options) error {
	core, err := scheduler.New(state, options)
	if err != nil {
		return err
	}
	recorded := a.decision
	report, err := core.Explain(recorded.Pod.Key, recorded.Answers)
	if err != nil {
		return err
	}
	if report.Question != nil {
		return errors.Newf("it needs an answer (%s) that the log does not hold", report.Question.Topic)
	}
	same := replay.SameDecision(recorded, report.Decision, core.Quotation())
	if a.Verdict != nil {
		verdict, err := core.Judge(recorded.Pod.Key, recorded.Node)
		same = err == nil && replay.SameVerdict(a.Verdict, verdict, core.Quotation())
	}
	if !same {
		a.Check, a.Recomputed = Differs, report.Decision
	}
	a.take(report)
	return nil
}

func (a *Attempt) take(report *scheduler.Report) {
	a.decision, a.byNomination = report.Decision, report.ByNomination
	a.Nodes, a.Profile, a.Gate = append(a.Nodes, report.Nodes...), report.Profile, report.Gate
}

func (c *podCase) tryToday(ctx context.Context, state *projector.State, err error) *Attempt {
	a := &Attempt{Sequence: c.horizon.Seq, Time: c.horizon.Time, Check: Unrecorded}
	if err == nil {
		err = c.retry(ctx, a, state)
	}
	if err != nil {
		a.Check, a.Trouble, a.Placement = Failed, err.Error(), simulate.NewPlacement(&eventlog.Decision{Pod: c.Ref}, nil)
	}
	return a
}

func (c *podCase) retry(ctx context.Context, a *Attempt, state *projector.State) error {
	c.nodesNow, c.synced = nodesOf(state), state.Synced()
	c.pause = state.Paused(c.Key.Namespace)
	scratch, err := simulate.NewScratch(state, c.options)
	if err != nil {
		return err
	}
	if epoch, _ := state.Epoch(); epoch != nil && epoch.Mode != eventlog.ModeSimulated {
		c.shadow, c.served = epoch.Mode == eventlog.ModeShadow, profileNames(scratch.Core().Config())
	}
	if stored := state.Pod(c.Key); stored == nil || stored.UID != c.UID || !stored.Pending() {
		scratch.Delete(eventlog.KindPod, c.Key)
		scratch.Put(afresh(cmp.Or(c.unbound, c.last)))
	}
	report, err := scratch.Explain(ctx, c.Key)
	if err != nil {
		return err
	}
	a.Placement = simulate.NewPlacement(report.Decision, nil)
	a.Notes = scratch.Caveats()
	a.take(report)
	return nil
}

func profileNames(settings *config.Config) (names []string) {
	for _, profile := range settings.Profiles {
		names = append(names, profile.Name)
	}
	return names
}

func (c *podCase) foreign() bool {
	return c.shadow || c.served != nil && !slices.Contains(c.served, c.last.Spec.SchedulerName)
}

// afresh returns the pod as if it had just been created.
func afresh(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.Spec.NodeName, pod.DeletionTimestamp = "", nil
	pod.Status = corev1.PodStatus{ResourceClaimStatuses: pod.Status.ResourceClaimStatuses}
	return pod
}

func nodesOf(state *projector.State) map[string]*corev1.Node {
	if state == nil {
		return nil
	}
	nodes := make(map[string]*corev1.Node, state.Len(eventlog.KindNode))
	for object := range state.Objects(eventlog.KindNode) {
		nodes[object.Name] = projector.As[*corev1.Node](object)
	}
	return nodes
}

func priority(pod *corev1.Pod) int32 {
	if pod == nil || pod.Spec.Priority == nil {
		return 0
	}
	return *pod.Spec.Priority
}

func (c *podCase) finalFate() Fate {
	switch fate := c.fate(); {
	case fate == Evicted && c.cordoned && journal.Disruption(c.last) == byEvictionAPI:
		return Drained
	case fate == Untried && c.foreign():
		return Foreign
	case fate == Untried && c.today.Gate != "":
		return Gated
	case fate == Untried && c.pause != nil:
		return Pending
	default:
		return fate
	}
}
