package scheduler

import (
	"strconv"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/column"
	"github.com/berth-scheduler/berth/scheduler/internal/extender"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

const planLimit = 256

// plan is what a profile's local plugins make of one shape of pod.
type plan struct {
	profile    *profile
	filterings []framework.Filtering // by check; zero for those that are not local
	scorings   []framework.Scoring   // by scorer, likewise
	scoredAt   uint64                // the version of the nodes that scorings saw
	class      column.Key
	excess     excess // if the pod is past a limit, no plugin sees it

	// Whether an extender wants a say on the nodes, and on the victims.
	extendersFilter, extendersPreempt bool
}

func (c *Core) plan(pod *cluster.Pod) *plan {
	// No plugin runs for a pod that is set aside, since any of them may have been the cause.
	if c.state.SetAside(pod.Key) != nil {
		profile := c.profileOf(pod)
		return &plan{profile: profile, filterings: make([]framework.Filtering, len(profile.checks))}
	}
	if p, ok := c.plans.Get(pod.Shape); ok {
		return p
	}
	p := &plan{profile: c.profileOf(pod)}
	if c.cluster.Behaviours.LimitsPodSize {
		p.excess = excessOf(pod)
	}
	p.filterings = make([]framework.Filtering, len(p.profile.checks))
	for i, check := range p.profile.checks {
		if check.local() && p.excess.limit == "" {
			p.filterings[i] = check.plugin.PreFilter(framework.Input{Cluster: c.cluster, Pod: pod})
		}
	}
	for i := range c.config.Extenders {
		if e := &c.config.Extenders[i]; c.callsExtenders() && extender.Interested(e, pod.Value) {
			p.extendersFilter = p.extendersFilter || e.FilterVerb != "" || e.PrioritizeVerb != ""
			p.extendersPreempt = p.extendersPreempt || e.PreemptVerb != ""
		}
	}
	c.plans.Put(pod.Shape, p)
	return p
}

// prepareScores brings the local scorings up to date with the Node objects.
func (p *plan) prepareScores(in framework.Input) {
	version := in.Cluster.Version(eventlog.KindNode)
	if p.scorings != nil && p.scoredAt == version {
		return
	}
	p.scorings, p.scoredAt = make([]framework.Scoring, len(p.profile.scorers)), version
	class := strconv.AppendQuote(nil, p.profile.name)
	for i, check := range p.profile.checks {
		if f := &p.filterings[i]; f.Filter != nil {
			class = appendClass(class, check.id, f.Key)
		}
	}
	for i, scorer := range p.profile.scorers {
		if !scorer.local() {
			continue
		}
		if p.scorings[i] = scorer.plugin.PreScore(in); p.scorings[i].Scorer != nil {
			class = appendClass(class, scorer.id, p.scorings[i].Key)
		}
	}
	p.class = column.Key{Input: string(class)}
}

func appendClass(class []byte, id int, key string) []byte {
	class = append(strconv.AppendInt(class, int64(id), 10), ':')
	return append(append(strconv.AppendInt(class, int64(len(key)), 10), ':'), key...)
}

// checkLocally returns the first local filter that a node fails.
func (p *plan) checkLocally(node *cluster.Node) (framework.Filter, framework.Code) {
	for _, i := range p.profile.filterOrder {
		if f := p.filterings[i].Filter; f != nil {
			if code := f.Check(node); code != framework.Pass {
				return f, code
			}
		}
	}
	return nil, framework.Pass
}
