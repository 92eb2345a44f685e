package explain

import (
	"cmp"
	"context"
	"slices"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// podCase is a pod's life, together with what the cluster's state at a few moments adds to it.
// Those states may be read at the same time, so each stateRead fills in fields that no other touches.
type podCase struct {
	*lookup
	*life
	focus  eventlog.Event // the attempt to explain, if there is one
	pinned bool           // the request named that attempt

	attempt      *Attempt                // the focus, recomputed
	nodesThen    map[string]*corev1.Node // the nodes just before it
	hadGroups    bool                    // the cluster had any just before it
	wakerBefore  *projector.Object       // the object whose change woke it, as it was before that change
	wakerManager string                  // the field manager that made that change, if the record proves one

	preemption *Attempt // the decision that evicted the pod or made room for it, recomputed
	preemptor  int32    // the priority of that decision's pod

	cordoned  bool // the pod's node was cordoned when the pod ended
	unwatched bool // the pod ended while nothing was recording

	// The rest is as of the horizon.
	today          *Attempt // the pod, tried once more
	nodesNow       map[string]*corev1.Node
	shadow, synced bool
	nominated      string           // the node on which room is kept for the pod
	heldNode       string           // the node on which room is held for it, as a member
	gang           *Gang            // nil for a lone pod
	served         []string         // the scheduler names that Berth serves; nil if any will do
	pause          *projector.Pause // of the pod's namespace
}

func newCase(q *lookup, l *life, pinned eventlog.Event) *podCase {
	return &podCase{lookup: q, life: l, focus: cmp.Or(pinned, l.tried), pinned: pinned.Seq != 0}
}

// gather reads the states that the story needs, and recomputes its attempts on them.
func (c *podCase) gather(ctx context.Context) error {
	var reads []stateRead
	before := func(seq uint64, look func(*projector.State, error)) {
		if seq <= c.span.Oldest.Seq { // trying to read it would also fail the reads that share its state
			look(nil, errors.Newf("event %d is older than the log", seq))
			return
		}
		reads = append(reads, stateRead{seq: seq - 1, look: look})
	}
	if c.focus.Seq != 0 {
		before(c.focus.Seq, func(state *projector.State, err error) {
			c.attempt = c.recompute(ctx, c.focus, state, err)
			c.nodesThen = nodesOf(state)
			c.hadGroups = err == nil && state.HasGroups()
		})
	}
	if e := c.preemptionEvent(); e.Seq != 0 {
		before(e.Seq, func(state *projector.State, err error) {
			c.preemption = c.recompute(ctx, e, state, err)
			if err != nil {
				return
			}
			if pod := state.Pod(decisionOf(e).Pod.Key); pod != nil {
				c.preemptor = corev1helpers.PodPriority(pod.Value)
			}
		})
	}
	if o, seq := c.waker(ctx); o != nil {
		before(seq, func(state *projector.State, err error) {
			if err == nil {
				c.wakerBefore = state.Get(o.Kind, o.Key)
				c.wakerManager = journal.Manager(state, o)
			}
		})
	}
	if _, observed := c.fateEvent().Body.(*eventlog.Observed); observed && c.fate().ended() {
		before(c.fateEvent().Seq, c.lookAtEnd)
	}
	if c.wantsToday() {
		look := func(state *projector.State, err error) { c.today = c.tryToday(ctx, state, err) }
		reads = append(reads, stateRead{seq: c.horizon.Seq, look: look})
	}
	readStates(ctx, c.log, reads)
	return errors.WithStack(ctx.Err())
}

func (c *podCase) lookAtEnd(state *projector.State, err error) {
	if err == nil {
		node := state.Node(c.node())
		c.cordoned = node != nil && node.Spec.Unschedulable
		c.unwatched = !state.Synced() && !c.timeless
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

// waker returns the change that woke the attempt, unless reading the state before it would take another snapshot.
func (c *podCase) waker(ctx context.Context) (*eventlog.Observed, uint64) {
	d := decisionOf(c.focus)
	if d == nil || d.Cause != eventlog.CauseChange || d.WokenBy <= c.span.Oldest.Seq || c.focus.Seq-d.WokenBy > maxFoldDistance {
		return nil, 0
	}
	e, _ := c.event(ctx, d.WokenBy) // without it, the life names the event by its number
	o, _ := e.Body.(*eventlog.Observed)
	return o, d.WokenBy
}

// wantsToday says whether to try the pod once more. There is no need if the question is how it ended.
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

// recompute makes a recorded attempt again, on the state just before it. err says why there is no such state.
func (c *podCase) recompute(ctx context.Context, e eventlog.Event, state *projector.State, err error) *Attempt {
	a := &Attempt{Sequence: e.Seq, Time: e.Time, Check: Matched, decision: decisionOf(e)}
	a.Verdict, _ = e.Body.(*eventlog.Verdict)
	if a.Verdict != nil {
		a.decision = &eventlog.Decision{Pod: a.Verdict.Pod, Action: eventlog.ActionBind, Node: a.Verdict.Node}
	}
	a.Placement = simulate.NewPlacement(a.decision, nil)
	if err == nil && a.Verdict == nil && state.Run() != nil {
		a.run = state.Run()
		state, err = c.stateBeforeRun(ctx, a.run)
	}
	if err == nil {
		err = a.check(ctx, state, c.options)
	}
	if err != nil {
		a.Check = Failed
		a.Trouble = err.Error()
	}
	return a
}

func (a *Attempt) check(ctx context.Context, state *projector.State, options scheduler.Options) error {
	core, err := scheduler.New(state, options)
	if err != nil {
		return err
	}
	recorded := a.decision
	var report *scheduler.Report
	if a.run != nil {
		report, err = explainMemberAgain(ctx, core, a.run.GroupDecision, recorded.Pod.Key, options.Overrides())
	} else {
		report, err = explainAgain(ctx, core, recorded, options.Overrides())
	}
	if err != nil {
		return err
	}
	if report.Question != nil {
		return errors.Newf("it needs an answer (%s) that the log does not hold", report.Question.Topic)
	}
	quotation := core.Quotation()
	if report.Group != nil {
		quotation = report.Group.Run.Quotation
	}
	same := replay.SameDecision(recorded, report.Decision, quotation)
	if a.Verdict != nil {
		verdict, err := core.Judge(recorded.Pod.Key, recorded.Node)
		same = err == nil && replay.SameVerdict(a.Verdict, verdict, core.Quotation())
	}
	if !same {
		a.Check = Differs
		a.Recomputed = report.Decision
	}
	a.take(report, core)
	return nil
}

// explainAgain tries a recorded decision's pod with the answers that it read. Other
// rules may ask for other devices, so with mayAllocate the allocator is run where the log has no answer that applies.
func explainAgain(ctx context.Context, core *scheduler.Core, recorded *eventlog.Decision, mayAllocate bool) (*scheduler.Report, error) {
	key := recorded.Pod.Key
	answers := core.LoggedAnswers(key, recorded.Answers)
	if hasOtherRelease(core) {
		answers = slices.DeleteFunc(answers, aboutDevices)
	}
	report, err := core.Explain(key, answers)
	if err != nil || !mayAllocate || report.Question == nil || report.Question.Topic != eventlog.TopicDevices {
		return report, err
	}
	allocated := projector.Answer{Answer: report.Question.Allocate(ctx)}
	report.Question.Complete(allocated.Answer)
	return core.Explain(key, slices.Insert(slices.DeleteFunc(answers, aboutDevices), 0, allocated))
}

func aboutDevices(answer projector.Answer) bool { return answer.Topic == eventlog.TopicDevices }

// hasOtherRelease reports whether a core decides by another release than its Epoch's.
func hasOtherRelease(core *scheduler.Core) bool {
	epoch, _ := core.State().Epoch()
	if epoch == nil {
		return false
	}
	rules, err := config.RulesOf(epoch)
	return err == nil && rules.Release != core.Config().Release
}

func (a *Attempt) take(report *scheduler.Report, core *scheduler.Core) {
	a.Release = core.Config().Release
	a.decision = report.Decision
	a.byNomination = report.ByNomination
	a.Nodes = append(a.Nodes, report.Nodes...)
	a.Profile = report.Profile
	a.Gate = report.Gate
	a.Group = simulate.GroupPlacementOf(report)
}

func (c *podCase) tryToday(ctx context.Context, state *projector.State, err error) *Attempt {
	a := &Attempt{Sequence: c.horizon.Seq, Time: c.horizon.Time, Check: Unrecorded}
	if err == nil {
		err = c.retry(ctx, a, state)
	}
	if err != nil {
		a.Check = Failed
		a.Trouble = err.Error()
		a.Placement = simulate.NewPlacement(&eventlog.Decision{Pod: c.Ref}, nil)
	}
	return a
}

func (c *podCase) retry(ctx context.Context, a *Attempt, state *projector.State) error {
	c.nodesNow = nodesOf(state)
	c.synced = state.Synced()
	c.pause = state.Paused(c.Key.Namespace)
	scratch, err := simulate.NewScratch(state, c.options)
	if err != nil {
		return err
	}
	if state.Mode() != eventlog.ModeSimulated {
		c.shadow = state.Mode() == eventlog.ModeShadow
		c.served = scratch.Core().Config().ProfileNames()
	}
	stored := state.PodOf(c.Ref)
	stillPending := stored != nil && stored.Pending()
	if stillPending {
		c.nominated = stored.Nominated
		c.heldNode = stored.Held
	} else {
		scratch.Delete(eventlog.KindPod, c.Key)
		scratch.Put(afresh(cmp.Or(c.unbound, c.last)))
	}
	report, err := scratch.Explain(ctx, c.Key)
	if err != nil {
		return err
	}
	a.Placement = simulate.NewPlacement(report.Decision, nil)
	a.Notes = scratch.Caveats()
	a.scratch = scratch
	a.take(report, scratch.Core())
	return nil
}

// foreign reports whether the pod is another scheduler's to place.
func (c *podCase) foreign() bool {
	return c.shadow || c.served != nil && !slices.Contains(c.served, c.last.Spec.SchedulerName)
}

// afresh returns the pod as if it had just been created.
func afresh(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.Spec.NodeName = ""
	pod.DeletionTimestamp = nil
	pod.Status = corev1.PodStatus{ResourceClaimStatuses: pod.Status.ResourceClaimStatuses}
	return pod
}

func nodesOf(state *projector.State) map[string]*corev1.Node {
	if state == nil {
		return nil
	}
	nodes := make(map[string]*corev1.Node, state.Len(eventlog.KindNode))
	for _, node := range state.Nodes() {
		nodes[node.Name] = node
	}
	return nodes
}

// finalFate refines the fate that the pod's own events give with what the cluster's state adds.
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
