package scheduler

import (
	"fmt"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/column"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// attempt is one try at placing one pod. It ends with a decision or with a question.
type attempt struct {
	framework.Input
	*plan
	columns *column.Cache // nil: every plugin is run on every node
	answers []projector.Answer

	candidates    cluster.Set // all nodes, unless a plugin narrowed them
	narrower      *check
	outright      *eventlog.Rejection // a plugin's refusal of every node
	blockers      blockers
	podsOnCurable int                           // on the nodes where preemption might help
	notes         map[*cluster.Node]*Preemption // nil unless a Report is being made

	decision  *eventlog.Decision
	question  *Question
	quotation Quotation

	scratch
}

// scratch is the memory that one attempt leaves to the next.
type scratch struct {
	filterings  []framework.Filtering
	filters     []filter
	scorers     []scorer
	voices      []*scorer
	hopes       []placing
	slots       []int32
	raw, totals []int64
	class       column.Class
	trial       cluster.NodeCopy
	curable     []*cluster.Node
	floors      floors
}

func (c *Core) begin(pod *cluster.Pod, answers []projector.Answer) *attempt {
	c.cluster.Scratch.Reclaim()
	a := &c.attempt
	*a = attempt{
		Input: framework.Input{Cluster: c.cluster, Pod: pod}, plan: c.plan(pod), columns: c.columns,
		answers: answers, candidates: c.cluster.AllNodes(), scratch: a.scratch,
		decision: &eventlog.Decision{Pod: pod.Ref, Version: pod.Version, Cause: eventlog.CauseArrived},
	}
	a.filters, a.scorers, a.Devices = a.filters[:0], a.scorers[:0], a.answer(eventlog.TopicDevices)
	for _, answer := range answers {
		a.decision.Answers = append(a.decision.Answers, answer.Seq)
	}
	return a
}

func (a *attempt) run() {
	if a.refuse() {
		return
	}
	if len(a.Cluster.Nodes) == 0 {
		a.rejectUnfiltered("no nodes available to schedule pods")
		return
	}
	if !a.preFilter() {
		return
	}
	node := a.Pod.Nominated
	if node == nil || node.Object == nil || a.judge(node).code != framework.Pass {
		node = a.choose()
	}
	switch {
	case a.decision.Action == eventlog.ActionError:
	case node == nil:
		a.reject()
	default:
		a.bind(node)
	}
}

func (a *attempt) bind(node *cluster.Node) {
	a.decision.Action, a.decision.Node = eventlog.ActionBind, node.Name
	for i := range a.filters {
		if f := &a.filters[i]; !f.local() {
			if chooser, ok := f.Filter.(framework.Chooser); ok {
				chooser.Choose(node, a.decision)
			}
		}
	}
}

// rejectUnfiltered ends an attempt in which no filter ran.
func (a *attempt) rejectUnfiltered(message string) {
	a.decision.Action, a.decision.Message = eventlog.ActionReject, message
	a.blockers.anyNode = true
}

// abort ends the attempt with a plugin's error, whose text may be a library's.
func (a *attempt) abort(format, plugin, cause string) {
	a.fail(fmt.Sprintf(format, plugin) + ": " + cause)
	a.quotation = Quotation(cause)
}

func (a *attempt) fail(message string) {
	d := a.decision
	*d = eventlog.Decision{Pod: d.Pod, Version: d.Version, Cause: d.Cause, Answers: d.Answers, Action: eventlog.ActionError, Message: message}
}

func (a *attempt) answer(topic eventlog.Topic) *eventlog.Answer {
	if i := slices.IndexFunc(a.answers, func(answer projector.Answer) bool { return answer.Topic == topic }); i >= 0 {
		return a.answers[i].Answer
	}
	return nil
}

// Decide tries one pending pod on the state as it is, reading the logged
// Answers with these sequence numbers. It changes nothing, and gives either a decision or a question.
func (c *Core) Decide(key eventlog.Key, answers []projector.Answer) (*eventlog.Decision, *Question, error) {
	a, err := c.prepare(key, answers)
	if err != nil {
		return nil, nil, err
	}
	if a.run(); a.question != nil {
		return nil, a.question, nil
	}
	return a.decision, nil, nil
}

func (c *Core) prepare(key eventlog.Key, answers []projector.Answer) (*attempt, error) {
	stored := c.state.Pod(key)
	if c.config == nil || stored == nil || !stored.Pending() {
		return nil, errors.Newf("pod %s is not pending", key)
	}
	return c.begin(c.layout().Pod(key), answers), nil
}

// LoggedAnswers returns those of a pod's logged Answers that have these sequence numbers.
func (c *Core) LoggedAnswers(key eventlog.Key, seqs []uint64) (answers []projector.Answer) {
	if stored := c.state.Pod(key); stored != nil {
		for _, answer := range stored.Answers {
			if slices.Contains(seqs, answer.Seq) {
				answers = append(answers, answer)
			}
		}
	}
	return answers
}

// gate returns what keeps a pod from being tried at all, and the plugin that says so.
func (c *Core) gate(pod *cluster.Pod) (string, framework.Waker) {
	if c.state.SetAside(pod.Key) != nil {
		return "", nil // a gate may have been the cause, and the attempt only refuses the pod
	}
	for _, gate := range c.profileOf(pod).gates {
		if reason := gate.plugin.Gate(framework.Input{Cluster: c.cluster, Pod: pod}); reason != "" {
			return reason, gate.waker
		}
	}
	return "", nil
}

// Gate returns what keeps a pending pod from being tried, or "".
func (c *Core) Gate(key eventlog.Key) (reason string) {
	if pod := c.layout().Pod(key); pod != nil {
		reason, _ = c.gate(pod)
	}
	return reason
}

// Readiness says whether a pod is one that the scheduler should be placing.
type Readiness uint8

// The degrees of readiness.
const (
	NotReady Readiness = iota // bound, gone, gated, being deleted, or another scheduler's
	Ready
	ReadyToAsk // it may be waiting for the device allocator, which the log does not show
)

// Readiness looks a pod up.
func (c *Core) Readiness(key eventlog.Key) Readiness {
	if stored := c.state.Pod(key); c.config == nil || stored == nil || !stored.Pending() || stored.Terminating() {
		return NotReady
	}
	pod := c.layout().Pod(key)
	if reason, _ := c.gate(pod); reason != "" || !c.serves(pod) {
		return NotReady
	}
	if len(pod.Value.Spec.ResourceClaims) > 0 {
		return ReadyToAsk
	}
	return Ready
}
