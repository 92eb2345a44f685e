package scheduler

import (
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/defaultpreemption"
)

// Report is an attempt with the result for every node. It may name any pod, so it is for those who may read the log.
type Report struct {
	Profile string
	Gate    string // what keeps the pod from being tried; the rest says how it would fare
	// One of Decision and Question is set. With a question there are no Nodes.
	Decision *eventlog.Decision
	Question *Question
	// ByNomination says that the pod took its nominated node, whatever the scores.
	ByNomination bool
	Nodes        []NodeReport // by name

	// These are set only by ExplainMember. Overruled says that the search put the pod on a node that another outscores.
	Group     *GroupReport
	Overruled bool
}

// NodeReport is what the plugins made of one node.
type NodeReport struct {
	Name       string      `json:"name"`
	Feasible   bool        `json:"feasible"`
	Reasons    []string    `json:"reasons"`            // of the first failing plugin, in kube-scheduler's words
	Failures   []Failure   `json:"failures,omitempty"` // of every failing plugin, in order
	Scores     Scores      `json:"scores"`             // weighted
	Total      int64       `json:"total"`
	Why        Remarks     `json:"why,omitempty"` // what about the node made each score
	Preemption *Preemption `json:"preemption,omitempty"`
	// NotAsked says that the node passes every plugin, and is not Feasible only because the extenders were not asked about it.
	NotAsked bool `json:"notAsked,omitempty"`
	// HeldFor is the gang for which the node's room is held, if the pod would fit there otherwise.
	HeldFor eventlog.GroupKey `json:"heldFor,omitzero"`
	// NotNamed says that the pod names other nodes, as a DaemonSet's does, so that nothing else about this one matters.
	NotNamed bool `json:"-"`
}

const notAskedDetail = "passes every plugin, but the extenders were not asked about it, and approved another node"

// Scores are by plugin name.
type Scores map[string]int64

// Remarks are by plugin name.
type Remarks map[string]string

// Failure is one plugin's objection to a node.
type Failure struct {
	Plugin  string  `json:"plugin"`
	Detail  string  `json:"detail"`
	Fix     string  `json:"fix,omitempty"`
	Lacks   string  `json:"lacks,omitempty"`
	Effort  float64 `json:"-"` // ranks near misses: 1 is one edit to the pod or the node
	Curable bool    `json:"curableByPreemption"`

	Cause framework.Cause `json:"-"`
}

// Preemption is what evicting pods on a node would do.
type Preemption struct {
	Victims []eventlog.Ref `json:"victims,omitempty"`
	Budgets []eventlog.Key `json:"brokenBudgets,omitempty"`
	Why     string         `json:"whyNot,omitempty"` // empty for the chosen node
	// Cheapest says that no node costs less, in at least one order of equally important pods. The chosen node is one of those.
	Cheapest bool `json:"-"`
	// VictimsTie says that another such order may give other victims.
	VictimsTie bool `json:"-"`
}

// Explain is like Decide, but reports on every node.
func (c *Core) Explain(key eventlog.Key, answers []projector.Answer) (*Report, error) {
	return c.report(key, answers, (*attempt).reportNodes)
}

// ExplainNode is like Explain, but reports only the filters' results on one node, so it costs little more than Decide.
func (c *Core) ExplainNode(key eventlog.Key, answers []projector.Answer, name string) (*Report, error) {
	return c.report(key, answers, func(a *attempt) []NodeReport { return a.reportNode(name) })
}

func (a *attempt) reportNode(name string) []NodeReport {
	node := a.Cluster.Node(name)
	if node == nil {
		return nil
	}
	r := NodeReport{Name: name}
	a.reportFilters(&r, node)
	r.Feasible = len(r.Failures) == 0
	return []NodeReport{r}
}

func (c *Core) report(key eventlog.Key, answers []projector.Answer, nodes func(*attempt) []NodeReport) (*Report, error) {
	a, err := c.begin(key, answers)
	if err != nil {
		return nil, err
	}
	r := &Report{Profile: a.profile.name}
	r.Gate, _ = c.gate(a.Pod)
	a.notes = map[*cluster.Node]*Preemption{}
	a.run()
	if a.question != nil {
		r.Question = a.question
		return r, nil
	}
	r.Decision = a.decision
	r.ByNomination = r.Decision.Action == eventlog.ActionBind && a.Pod.Nominated != nil && a.Pod.Nominated.Name == r.Decision.Node
	if r.Decision.Action != eventlog.ActionError && !a.blockers.unfiltered {
		// The report scores nodes that the decision may have skipped. If that aborts, it must overwrite only a copy.
		a.decision = new(*a.decision)
		r.Nodes = nodes(a)
	}
	return r, nil
}

func (a *attempt) reportNodes() []NodeReport {
	reports := make([]NodeReport, len(a.Cluster.Nodes))
	feasible := cluster.Set{Cluster: a.Cluster}
	for slot, node := range a.Cluster.Nodes {
		r := &reports[slot]
		*r = NodeReport{Name: node.Name, Reasons: []string{}, Scores: Scores{}, Preemption: a.notes[node]}
		a.reportFilters(r, node)
		if len(r.Failures) == 0 {
			r.Feasible = true
			feasible.Slots = append(feasible.Slots, int32(slot))
		}
	}
	if len(feasible.Slots) > 0 {
		a.preScore()
		a.sumScores(feasible, func(s *scorer, node *cluster.Node, share int64) { reports[node.Slot].addScore(s, node, share) })
	}
	slices.SortFunc(reports, func(a, b NodeReport) int { return strings.Compare(a.Name, b.Name) })
	return reports
}

func (r *NodeReport) addScore(s *scorer, node *cluster.Node, share int64) {
	r.Scores[s.name] = share
	r.Total += share
	if explainer, ok := s.Scorer.(framework.Explainer); ok {
		if why := explainer.Explain(node); why != "" {
			if r.Why == nil {
				r.Why = Remarks{}
			}
			r.Why[s.name] = why
		}
	}
}

func (a *attempt) reportFilters(r *NodeReport, node *cluster.Node) {
	if all := a.rejectedAll; all != nil {
		r.Reasons = []string{all.Reason}
		r.Failures = []Failure{{Plugin: all.Plugin, Detail: all.Reason, Effort: 1}}
		return
	}
	outside := a.reportOutside(r, node)
	if outside {
		return
	}
	r.Failures = a.failures(node)
	if a.narrowedBy != nil && !slices.Contains(a.candidates.Slots, int32(node.Slot)) {
		r.Reasons = []string{narrowedOut(a.narrowedBy)}
		r.NotNamed = true
		r.Failures = narrowingFirst(r.Failures, a.narrowedBy.name)
	} else if len(r.Failures) > 0 {
		result := a.checkWithNominees(node)
		r.Reasons = result.reasons()
		r.NotAsked = result.code == framework.Unanswered && result.by.filterPlugin == extenders
		r.HeldFor = a.heldFor(node)
	}
}

// narrowingFirst leads with the plugin by which the pod names its nodes, since no filter is run on the others.
func narrowingFirst(failures []Failure, plugin string) []Failure {
	first := Failure{Plugin: plugin, Detail: "the pod names other nodes", Effort: 1, Cause: framework.Cause{Distance: framework.NotSelected}}
	if i := slices.IndexFunc(failures, func(f Failure) bool { return f.Plugin == plugin }); i >= 0 {
		first = failures[i]
		failures = slices.Delete(failures, i, i+1)
	}
	return slices.Insert(failures, 0, first)
}

func (a *attempt) heldFor(node *cluster.Node) eventlog.GroupKey {
	for _, nominee := range node.Nominees {
		if nominee.Held && nominee.Group != nil && yieldsTo(a.Pod, nominee) && a.check(node).passed() {
			return nominee.Group.Key
		}
	}
	return eventlog.GroupKey{}
}

// failures is like checkWithNominees, but goes on past the first filter that fails, and returns the details.
func (a *attempt) failures(node *cluster.Node) (list []Failure) {
	views := []*cluster.Node{node}
	fuller := a.withNominees(node)
	if fuller != nil {
		views = []*cluster.Node{fuller, node}
	}
	for i := range a.filters {
		f := &a.filters[i]
		for _, view := range views {
			code := f.Check(view)
			if code == framework.Pass || f.filterPlugin == extenders && node.Altered() {
				continue
			}
			if code != framework.Unanswered {
				detail := f.Explain(view, code)
				list = append(list, Failure{
					Plugin: f.name, Detail: detail.Text, Fix: detail.Fix, Lacks: detail.Lacks,
					Effort: detail.Effort, Curable: code.Resolvable(), Cause: detail.Cause,
				})
			} else if len(list) == 0 && f.filterPlugin == extenders {
				list = append(list, Failure{Plugin: f.name, Detail: notAskedDetail, Effort: 1})
			} else if len(list) == 0 {
				list = append(list, Failure{Plugin: f.name, Detail: "not asked about this node, or the reply no longer held", Effort: 1})
			}
			break
		}
	}
	return list
}

// note keeps what preemption found on a node, if a Report is being made.
func (a *attempt) note(node *cluster.Node, p Preemption) {
	if a.notes != nil {
		a.notes[node] = new(p)
	}
}

func (a *attempt) noteStillFails(node, emptied *cluster.Node) {
	if a.notes == nil {
		return
	}
	if failures := a.failures(emptied); len(failures) > 0 {
		a.note(node, Preemption{Why: "even without its lower pods, " + failures[0].Detail})
	}
}

func (a *attempt) noteCandidates(s *search) {
	if a.notes == nil {
		return
	}
	for i := range s.all {
		c := &s.all[i]
		p := Preemption{Victims: refs(c.Victims), Budgets: c.Budgets, Cheapest: c.MayTie(&s.best), VictimsTie: c.VictimsTie()}
		if c.Node != s.best.Node {
			_, p.Why = defaultpreemption.Compare(&s.best, c)
		}
		a.note(c.Node, p)
	}
}
