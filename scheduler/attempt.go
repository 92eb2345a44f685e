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
	*preparedSpec
	columns *column.Cache // if nil, every plugin is run on every node
	answers []projector.Answer
	// classKey is equal for pods that the cached plugins treat alike, which share a ranking.
	classKey column.Key

	candidates  cluster.Set                   // all nodes, unless a PreFilter narrowed them
	narrowedBy  *filterPlugin                 // the plugin that did so
	confined    bool                          // the candidates are those of a gang's topology domain
	within      *domain                       // that domain, if a member is being reported on or judged
	rejectedAll *eventlog.Rejection           // set if a PreFilter rejected every node
	blockers    blockers                      // what the pod will wait on if it is not bound
	dryRunPods  int                           // the pods on the nodes where preemption might help
	notes       map[*cluster.Node]*Preemption // nil unless a Report is being made

	decision  *eventlog.Decision
	question  *Question
	quotation Quotation

	*buffers
}

// buffers is the memory that each attempt takes over from the one before, so that it allocates little.
type buffers struct {
	filterings  []framework.Filtering
	filters     []filter
	scorers     []scorer
	poolSearch  poolSearch
	slots       []int32
	raw, totals []int64
	class       column.Class
	nodeCopy    cluster.NodeCopy
	resolvable  []*cluster.Node
	unanswered  []*cluster.Node
	costBounds  costBounds
}

// Decide tries one pending pod on the state as it is, and changes nothing. It returns either a decision or
// a question. It takes a member of a group for a lone pod; see DecideGroup. The answers are to earlier questions, at most one for each topic, and need not be in the log.
func (c *Core) Decide(key eventlog.Key, answers []projector.Answer) (*eventlog.Decision, *Question, error) {
	a, err := c.begin(key, answers)
	if err != nil {
		return nil, nil, err
	}
	a.run()
	if a.question != nil {
		return nil, a.question, nil
	}
	return a.decision, nil, nil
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

// begin sets up an attempt, which is valid until the next one begins.
func (c *Core) begin(key eventlog.Key, answers []projector.Answer) (*attempt, error) {
	if !c.isPending(key) {
		return nil, errors.Newf("pod %s is not pending", key)
	}
	pod := c.layout().Pod(key)
	c.cluster.Scratch.Reclaim()
	a := &c.attempt
	*a = attempt{
		Input:        framework.Input{Cluster: c.cluster, Pod: pod},
		preparedSpec: c.prepare(pod),
		columns:      c.columns,
		answers:      answers,
		candidates:   c.cluster.AllNodes(),
		decision:     &eventlog.Decision{Pod: pod.Ref, Version: pod.Version, Cause: eventlog.CauseArrived},
		buffers:      &c.buffers,
	}
	a.filters = a.filters[:0]
	a.scorers = a.scorers[:0]
	a.Devices = a.answer(eventlog.TopicDevices)
	for _, answer := range answers {
		a.decision.Answers = append(a.decision.Answers, answer.Seq)
	}
	return a, nil
}

func (c *Core) isPending(key eventlog.Key) bool {
	stored := c.state.Pod(key)
	return c.config != nil && stored != nil && stored.Pending()
}

// run carries the attempt out, and leaves the result in a.question or, if that is nil, in a.decision.
func (a *attempt) run() {
	refusal, message := a.refusal()
	if refusal != 0 {
		a.refuse(refusal, message)
		return
	}
	if len(a.Cluster.Nodes) == 0 {
		a.rejectUnfiltered("no nodes available to schedule pods")
		return
	}
	proceed := a.preFilter()
	if !proceed {
		return
	}
	if a.within != nil {
		a.confineTo(a.within)
	}
	node := a.feasibleNominatedNode()
	if node == nil {
		node = a.choose()
	}
	switch {
	case a.decision.Action == eventlog.ActionError: // a plugin failed, and the decision says so
	case node == nil:
		a.reject()
	default:
		a.bind(node)
	}
}

// feasibleNominatedNode returns the pod's nominated node if the pod fits
// there, or nil. As in kube-scheduler, that node wins whatever its score.
func (a *attempt) feasibleNominatedNode() *cluster.Node {
	node := a.Pod.Nominated
	if node == nil || node.Object == nil {
		return nil
	}
	result := a.checkWithNominees(node)
	if !result.passed() {
		return nil
	}
	return node
}

func (a *attempt) bind(node *cluster.Node) {
	a.decision.Action = eventlog.ActionBind
	a.decision.Node = node.Name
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
	a.decision.Action = eventlog.ActionReject
	a.decision.Message = message
	a.blockers.unfiltered = true
}

// abort ends the attempt with a plugin's error. The cause may be in a library's words, so it counts as a quotation.
func (a *attempt) abort(format, plugin, cause string) {
	a.fail(fmt.Sprintf(format, plugin) + ": " + cause)
	a.quotation = Quotation(cause)
}

// fail ends the attempt with an error, and drops whatever had been decided so far.
func (a *attempt) fail(message string) {
	d := a.decision
	*d = eventlog.Decision{Pod: d.Pod, Version: d.Version, Cause: d.Cause, Answers: d.Answers, Action: eventlog.ActionError, Message: message}
}

// answer returns the attempt's answer on a topic, or nil.
func (a *attempt) answer(topic eventlog.Topic) *eventlog.Answer {
	for _, answer := range a.answers {
		if answer.Topic == topic {
			return answer.Answer
		}
	}
	return nil
}
