package scheduler

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/extender"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// The extenders' logged reply acts as the last filter and the last scorer, so
// the plugins check the nodes that it approves again, on the current state.
const extendersName = "Extenders"

var (
	extenders      = &filterPlugin{enabled: &enabled[framework.FilterPlugin]{name: extendersName, scope: framework.Everything}}
	extenderScores = &scorePlugin{enabled: &enabled[framework.ScorePlugin]{name: extendersName, scope: framework.Everything}, weight: 1}
)

// extenderUse is what the extenders want of one pod spec.
type extenderUse struct {
	// These say whether an extender wants a say on the nodes, and on the victims.
	extendersFilter, extendersPreempt bool
	extenders                         string // the indexes of those that do; pods with the same indexes wait in one line (see open.go)
	shortlists                        bool   // they are asked about the best-ranked nodes first
}

func (u *extenderUse) usesExtenders() bool { return u.extendersFilter || u.extendersPreempt }

func (c *Core) extenderUseOf(pod *cluster.Pod) extenderUse {
	use := extenderUse{shortlists: c.behaviours.AsksExtendersAboutBestNodes}
	for i := range c.config.Extenders {
		e := &c.config.Extenders[i]
		filters := e.FilterVerb != "" || e.PrioritizeVerb != ""
		preempts := e.PreemptVerb != ""
		if (filters || preempts) && c.callsExtenders() && extender.Interested(e, pod.Value) {
			use.extendersFilter = use.extendersFilter || filters
			use.extendersPreempt = use.extendersPreempt || preempts
			use.extenders += strconv.Itoa(i) + ","
		}
	}
	return use
}

// addExtenders adds the extenders' reply to the filters. It returns false if their failure ends the attempt.
func (a *attempt) addExtenders() bool {
	if !a.extendersFilter {
		return true
	}
	answer := cmp.Or(a.answer(eventlog.TopicFilter), &eventlog.Answer{})
	if answer.Error != "" {
		a.fail(answer.Error)
		return false
	}
	a.filters = append(a.filters, filter{filterPlugin: extenders, Filter: &extenderReplies{nodes: answer.Nodes}})
	return true
}

func replyFor(nodes []eventlog.NodeAnswer, node *cluster.Node) *eventlog.NodeAnswer {
	i, found := slices.BinarySearchFunc(nodes, node.Name, func(n eventlog.NodeAnswer, name string) int { return strings.Compare(n.Name, name) })
	if !found {
		return nil
	}
	return &nodes[i]
}

// extenderReplies numbers the distinct reasons, from 1, to make codes of them.
type extenderReplies struct {
	nodes   []eventlog.NodeAnswer
	reasons []string
}

func (e *extenderReplies) Check(node *cluster.Node) framework.Code {
	reply := replyFor(e.nodes, node)
	switch {
	case reply == nil:
		return framework.Unanswered
	case reply.Reply == eventlog.ReplyApproved:
		return framework.Pass
	case !slices.Contains(e.reasons, reply.Reason):
		e.reasons = append(e.reasons, reply.Reason)
	}
	code := framework.Code(slices.Index(e.reasons, reply.Reason) + 1)
	if reply.Reply == eventlog.ReplyUnresolvable {
		return -code
	}
	return code
}

func (e *extenderReplies) Reasons(code framework.Code) []string {
	i := max(code, -code) - 1
	return e.reasons[i : i+1]
}

func (e *extenderReplies) Explain(_ *cluster.Node, code framework.Code) framework.Detail {
	reason := cmp.Or(e.Reasons(code)[0], "no reason given")
	return framework.Detail{Text: "refused by an extender: " + reason, Fix: "satisfy the extender", Effort: 2}
}

func (e *extenderReplies) Score(nodes cluster.Set, scores []int64) {
	for i, node := range nodes.All() {
		scores[i] = 0
		reply := replyFor(e.nodes, node)
		if reply != nil {
			scores[i] = reply.Score
		}
	}
}

// applyExtenderVictims leaves in the search only the candidates that the extenders approve, with their victims.
// It returns false if it ends the attempt, with a question or with their failure.
func (a *attempt) applyExtenderVictims(s *search) bool {
	a.blockers.unknown = true
	answer := cmp.Or(a.answer(eventlog.TopicPreempt), &eventlog.Answer{})
	if answer.Error != "" {
		a.fail(answer.Error)
		return false
	}
	offered := s.all
	s.all = nil
	s.best = candidate{}
	unseen := false
	for _, c := range offered {
		reply := replyFor(answer.Nodes, c.Node)
		unseen = unseen || reply == nil
		if reply == nil || !isApproval(*reply) {
			continue
		}
		c.Violations = reply.Violations
		c.Victims = slices.DeleteFunc(slices.Clone(c.Node.Pods), func(pod *cluster.Pod) bool { return !slices.Contains(reply.Victims, pod.Ref) })
		if len(c.Victims) > 0 {
			s.all = append(s.all, c)
			s.offer(&c)
		}
	}
	if s.best.Node != nil || !unseen {
		return true
	}
	a.question = &Question{Pod: a.Pod.Ref, Topic: eventlog.TopicPreempt}
	for _, c := range offered {
		a.question.Candidates = append(a.question.Candidates, Candidate{
			Node: c.Node.Name, Victims: refs(c.Victims), Violations: c.Violations, Pods: refs(c.Node.Pods),
		})
	}
	slices.SortFunc(a.question.Candidates, func(a, b Candidate) int { return strings.Compare(a.Node, b.Node) })
	return false
}
