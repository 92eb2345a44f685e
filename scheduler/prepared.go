package scheduler

import (
	"strconv"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

const maxPreparedSpecs = 256

// preparedSpec holds the results of the local plugins' PreFilter and PreScore for one pod spec.
// A local plugin reads nothing of a pod but its spec, so all replicas share one preparedSpec.
type preparedSpec struct {
	profile         *profile
	localFilterings []framework.Filtering // in the order of profile.filters; zero for a plugin that is not local
	localScorings   []framework.Scoring   // likewise for profile.scorers
	scoredAt        uint64                // the version of the Node objects that PreScore saw
	localKey        string                // equal for specs that the local plugins treat alike
	excess          excess                // if the spec is past a limit, no plugin sees it

	extenderUse
}

// prepare returns the preparedSpec for a pod, from the cache if possible.
func (c *Core) prepare(pod *cluster.Pod) *preparedSpec {
	// No plugin runs for a pod that is set aside, since any of them may have been the cause.
	setAside := c.state.SetAside(pod.Key) != nil
	if !setAside {
		if cached, ok := c.specs.Get(pod.Shape); ok {
			return cached
		}
	}
	p := &preparedSpec{profile: c.profileOf(pod)}
	p.localFilterings = make([]framework.Filtering, len(p.profile.filters))
	if setAside {
		return p
	}
	if c.behaviours.LimitsPodSize {
		p.excess = excessOf(pod)
	}
	for i, f := range p.profile.filters {
		if f.local() && p.excess.limit == "" {
			p.localFilterings[i] = f.plugin.PreFilter(framework.Input{Cluster: c.cluster, Pod: pod})
		}
	}
	p.extenderUse = c.extenderUseOf(pod)
	c.specs.Put(pod.Shape, p)
	return p
}

// refreshScorings runs the local plugins' PreScore again if a Node object has changed, and renews localKey.
func (p *preparedSpec) refreshScorings(in framework.Input) {
	version := in.Cluster.Version(eventlog.KindNode)
	if p.localScorings != nil && p.scoredAt == version {
		return
	}
	p.localScorings = make([]framework.Scoring, len(p.profile.scorers))
	p.scoredAt = version
	key := strconv.AppendQuote(make([]byte, 0, 512), p.profile.name)
	for i, f := range p.localFilterings {
		if f.Filter != nil {
			key = appendKey(key, p.profile.filters[i].id, f.Key)
		}
	}
	for i, s := range p.profile.scorers {
		if !s.local() {
			continue
		}
		scoring := s.plugin.PreScore(in)
		p.localScorings[i] = scoring
		if scoring.Scorer != nil {
			key = appendKey(key, s.id, scoring.Key)
		}
	}
	p.localKey = string(key)
}

// appendKey appends "id:length:part". The length keeps different lists of parts from giving the same key.
func appendKey(key []byte, id int, part string) []byte {
	key = append(strconv.AppendInt(key, int64(id), 10), ':')
	key = append(strconv.AppendInt(key, int64(len(part)), 10), ':')
	return append(key, part...)
}

// checkLocal returns the first local filter that rejects a node, with its code, or nil and Pass.
func (p *preparedSpec) checkLocal(node *cluster.Node) (framework.Filter, framework.Code) {
	for _, i := range p.profile.filterOrder {
		if f := p.localFilterings[i].Filter; f != nil {
			if code := f.Check(node); code != framework.Pass {
				return f, code
			}
		}
	}
	return nil, framework.Pass
}
