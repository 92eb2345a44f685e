package scheduler

import (
	"slices"

	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/extender"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// Assessment is a Verdict with all that it takes to find out why another scheduler chose as it did.
type Assessment struct {
	// If Question is set, nothing else is.
	Question *Question
	Verdict  *eventlog.Verdict
	Decision *eventlog.Decision // Berth's own
	// Group is Berth's decision for the pod's group, if that settled the assessment.
	Group   *eventlog.GroupDecision
	Profile string
	// Extended says that an extender has a say on the pod. None was called.
	Extended bool

	// Plugin is the filter that rejects the other scheduler's node, if one does.
	Plugin string
	// Unanswered says that the device allocator gave no reply for that node.
	Unanswered bool
	// Preemption is what evicting pods would do on that node, if Berth tried. Candidates counts the nodes where it would help.
	Preemption *Preemption
	Candidates int

	// Feasible are the nodes that pass every filter, and SampleSize is how many of them kube-scheduler scores at most.
	Feasible   []string
	SampleSize int
	Weights    []Weight

	attempt *attempt
	slots   []int32   // of Feasible
	scorers []*scorer // in the order of Weights; nil for a plugin that skips the pod
}

// Weight is a score plugin's weight in a profile, and by default. It is 0 where the plugin is not enabled.
type Weight struct {
	Plugin          string
	Weight, Default int64
}

// weights lists a profile's score plugins, and after them the default ones that it leaves out.
type weights struct {
	list    []Weight
	omitted []*scorePlugin
}

// Assess is like Judge, but tells more. The node is "" if the other scheduler chose none.
func (c *Core) Assess(key eventlog.Key, node string, answers []projector.Answer) (*Assessment, error) {
	ofGang := c.assessGang(key, node, answers)
	if ofGang != nil {
		return ofGang, nil
	}
	a, err := c.begin(key, answers)
	if err != nil {
		return nil, err
	}
	if node != "" {
		a.notes = map[*cluster.Node]*Preemption{}
	}
	verdict := a.judge(node)
	if a.question != nil {
		return &Assessment{Question: a.question}, nil
	}
	s := &Assessment{Verdict: verdict, Decision: a.decision, Profile: a.profile.name, attempt: a}
	s.Extended = c.isExtended(a.Pod)
	switch verdict.Agreement {
	case eventlog.AgreementInfeasible:
		s.noteRejection(a.Cluster.Node(node))
	case eventlog.AgreementTop, eventlog.AgreementLower:
		w, err := c.weightsOf(a.profile)
		if err != nil {
			return nil, err
		}
		s.prepareScores(w)
	default:
	}
	return s, nil
}

func (c *Core) isExtended(pod *cluster.Pod) bool {
	return slices.ContainsFunc(c.config.Extenders, func(e configv1.Extender) bool {
		return e.FilterVerb+e.PrioritizeVerb+e.PreemptVerb != "" && extender.Interested(&e, pod.Value)
	})
}

func (s *Assessment) noteRejection(node *cluster.Node) {
	a := s.attempt
	if a.within != nil && !a.within.has(node) {
		s.Plugin = topologyPlugin
		return
	}
	s.Preemption = a.notes[node]
	for _, note := range a.notes {
		if len(note.Victims) > 0 {
			s.Candidates++
		}
	}
	if a.rejectedAll != nil {
		s.Plugin = a.rejectedAll.Plugin
		return
	}
	result := a.checkWithNominees(node)
	switch {
	case !result.passed():
		s.Plugin = result.by.name
		s.Unanswered = result.code == framework.Unanswered
	case a.narrowedBy != nil:
		s.Plugin = a.narrowedBy.name
	}
}

func (s *Assessment) prepareScores(w *weights) {
	a := s.attempt
	s.slots = a.feasible(slices.Clone(a.candidates.Slots)).Slots
	s.Feasible = make([]string, len(s.slots))
	for i, slot := range s.slots {
		s.Feasible[i] = a.Cluster.Nodes[slot].Name
	}
	s.SampleSize = shortlistSize(len(a.candidates.Slots), a.profile.percentageOfNodesToScore)
	s.Weights = w.list
	s.scorers = make([]*scorer, len(w.list))
	for i := range a.scorers {
		at := slices.IndexFunc(w.list, func(weight Weight) bool { return weight.Plugin == a.scorers[i].name })
		s.scorers[at] = &a.scorers[i]
	}
	for i, p := range w.omitted {
		in := a.Input
		in.OwnFilter = a.filterOf(p.name)
		scoring := p.plugin.PreScore(in)
		if scoring.Scorer != nil && scoring.Err == nil {
			s.scorers[len(a.profile.scorers)+i] = &scorer{scorePlugin: p, Scoring: scoring}
		}
	}
}

// Scores scores some of the Feasible nodes, given by index, as if no other were feasible. The result has the unweighted
// scores of each plugin in Weights, or nil for one that skips the pod. Call it before the Core is used again.
func (s *Assessment) Scores(sample []int) [][]int64 {
	nodes := cluster.Set{Cluster: s.attempt.Cluster, Slots: make([]int32, len(sample))}
	for i, index := range sample {
		nodes.Slots[i] = s.slots[index]
	}
	scores := make([][]int64, len(s.scorers))
	for i, scorer := range s.scorers {
		if scorer != nil {
			scores[i] = slices.Clone(s.attempt.scores(scorer, scorer.column, nodes))
		}
	}
	return scores
}

func (c *Core) weightsOf(p *profile) (*weights, error) {
	if p.weights != nil {
		return p.weights, nil
	}
	defaults, err := config.Default(c.options.Registry.Catalog()).ForRelease(c.config.Release)
	if err != nil {
		return nil, err
	}
	w := &weights{}
	for _, scorer := range p.scorers {
		w.list = append(w.list, Weight{Plugin: scorer.name, Weight: scorer.weight})
	}
	b := &profileBuilder{
		registry: c.options.Registry, built: map[string]framework.Plugin{},
		settings: framework.Settings{Args: &c.config.Profile(p.name).Args, Behaviours: c.behaviours},
	}
	for _, usual := range defaults.Profiles[0].Score {
		at := slices.IndexFunc(w.list, func(weight Weight) bool { return weight.Plugin == usual.Name })
		if at >= 0 {
			w.list[at].Default = usual.Weight
			continue
		}
		w.list = append(w.list, Weight{Plugin: usual.Name, Default: usual.Weight})
		w.omitted = append(w.omitted, &scorePlugin{enabled: enable[framework.ScorePlugin](b, usual.Name)})
	}
	if b.err != nil {
		return nil, b.err
	}
	p.weights = w
	return w, nil
}
