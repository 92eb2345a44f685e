package podtopologyspread

import (
	"fmt"
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// PreFilter counts the pods for each hard constraint. The filter's code is the number of the first
// that fails, from 1. It is negative if the node lacks the label, since evicting pods would not help then.
func (p *plugin) PreFilter(in framework.Input) framework.Filtering {
	hard, err := p.constraints(in, corev1.DoNotSchedule)
	if len(hard) == 0 {
		return framework.Filtering{Err: err}
	}
	f := &filter{namespace: in.Pod.Namespace, constraints: make([]hardConstraint, len(hard))}
	finder := &domainFinder{in: in, required: hard}
	for i, c := range hard {
		f.constraints[i] = newHardConstraint(in, c, finder.of(c))
	}
	return framework.Filtering{Filter: f}
}

// hardConstraint is a DoNotSchedule constraint with its counts.
type hardConstraint struct {
	constraint
	*eligibleDomains
	binCounts        // by domain
	self       int32 // 1 if the pod matches its own selector
	least      int32
	emptiest   int32 // the domain that has the least
	nextLeast  int32 // the least of the others, for when a nominee is added to the emptiest
	fewDomains bool  // fewer than minDomains, which makes the least 0
}

func newHardConstraint(in framework.Input, c constraint, f *eligibleDomains) hardConstraint {
	s := hardConstraint{constraint: c, eligibleDomains: f, binCounts: f.counter.count(in, c.selector), emptiest: -1}
	if c.selector.Matches(in.Pod.Cohort.Labels) {
		s.self = 1
	}
	s.fewDomains = len(f.domains) < int(max(ptr.Deref(c.MinDomains, 1), 1))
	// If two domains are sure to be empty, as with a small app spread over hosts, there is no need to look for them.
	if s.tally != nil && len(s.tally.Slots)+2 <= len(f.domains) {
		return s
	}
	s.least = math.MaxInt32
	s.nextLeast = math.MaxInt32
	for _, domain := range f.domains {
		if n := s.pods[domain]; n < s.least {
			s.nextLeast = s.least
			s.least = n
			s.emptiest = domain
		} else if n < s.nextLeast {
			s.nextLeast = n
		}
	}
	if s.fewDomains {
		s.least = 0
		s.nextLeast = 0
	}
	return s
}

// measure returns the pods in the node's domain and in the emptiest one. For a copy of a node, it allows for the pods added and removed.
func (f *filter) measure(s *hardConstraint, node *cluster.Node, domain int32) (here, least int32) {
	here = s.pods[domain]
	least = s.least
	if node.Altered() && s.counter.binOf[node.Slot] >= 0 {
		here += node.MatchDelta(func(pod *cluster.Pod) bool { return isCounted(pod, f.namespace, s.selector) })
		if domain == s.emptiest {
			least = s.nextLeast
		}
		least = min(least, here)
	}
	return here, least
}

type filter struct {
	namespace   string
	constraints []hardConstraint
}

func (f *filter) Check(node *cluster.Node) framework.Code {
	for i := range f.constraints {
		s := &f.constraints[i]
		domain := s.Domain[node.Slot]
		if domain < 0 {
			return -framework.Code(i + 1)
		}
		if here, least := f.measure(s, node, domain); int64(here) > s.limit(least) {
			return framework.Code(i + 1)
		}
	}
	return framework.Pass
}

func (f *filter) Sift(nodes cluster.Set) []int32 {
	slots := nodes.Slots
	for i := range f.constraints {
		slots = f.constraints[i].sift(slots)
	}
	return slots
}

func (f *filter) AppendExceptions(c *cluster.Cluster, slots []int32) ([]int32, bool) {
	for i := range f.constraints {
		s := &f.constraints[i]
		exceptions, ok := c.Exceptions(s.TopologyKey, s.Topology, s.tally)
		if !ok {
			return slots, false
		}
		slots = append(slots, exceptions...)
	}
	return slots, true
}

func (s *hardConstraint) sift(slots []int32) []int32 {
	domains, pods := s.Domain, s.pods
	limit := s.limit(s.least)
	if s.HasUnlabelled {
		slots = cluster.Keep(slots, func(slot int32) bool { return domains[slot] >= 0 })
	}
	return cluster.Keep(slots, func(slot int32) bool { return int64(pods[domains[slot]]) <= limit })
}

// limit is the most pods that a domain may have for the pod to join it.
func (s *hardConstraint) limit(least int32) int64 { return int64(s.MaxSkew) + int64(least-s.self) }

func (*filter) Reasons(code framework.Code) []string {
	const reason = "node(s) didn't match pod topology spread constraints"
	if code < 0 {
		return []string{reason + " (missing required label)"}
	}
	return []string{reason}
}

func (f *filter) Explain(node *cluster.Node, code framework.Code) framework.Detail {
	if code < 0 {
		key := f.constraints[-code-1].TopologyKey
		return framework.Detail{Text: "lacks the spread label " + key, Fix: "label the node with " + key, Effort: 1, Cause: framework.Cause{TopologyKey: key}}
	}
	s := &f.constraints[code-1]
	domain := s.Domain[node.Slot]
	here, least := f.measure(s, node, domain)
	emptiest := fmt.Sprintf("the emptiest has %d", least)
	if s.fewDomains {
		emptiest = fmt.Sprintf("only %d domain(s) exist, fewer than minDomains", len(s.domains))
	}
	reached := here + s.self - least
	return framework.Detail{
		Text: fmt.Sprintf("spread: %s=%s has %d pod(s) matching %q and %s; skew %d exceeds maxSkew %d",
			s.TopologyKey, s.Values[domain], here, s.selector.String(), emptiest, reached, s.MaxSkew),
		Fix: fmt.Sprintf("raise maxSkew on %s to %d", s.TopologyKey, reached), Effort: 1 + float64(float64(reached-s.MaxSkew-1)/8),
		Cause: framework.Cause{TopologyKey: s.TopologyKey, Skew: reached},
	}
}
