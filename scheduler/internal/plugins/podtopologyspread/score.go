package podtopologyspread

import (
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

func (p *plugin) PreScore(in framework.Input) framework.Scoring {
	soft, err := p.constraints(in, corev1.ScheduleAnyway)
	if len(soft) == 0 {
		return framework.Scoring{Err: err}
	}
	// The system defaults must work on clusters whose nodes have no zone.
	s := &scorer{requireAllKeys: len(in.Pod.Value.Spec.TopologySpreadConstraints) > 0 || !p.systemDefaults}
	var required []constraint
	if s.requireAllKeys {
		required = soft
	}
	finder := &domainFinder{in: in, required: required}
	s.constraints = make([]softConstraint, len(soft))
	for i, c := range soft {
		s.constraints[i] = newSoftConstraint(in, c, finder)
	}
	return framework.Scoring{Scorer: s}
}

// softConstraint is a ScheduleAnyway constraint with its counts.
type softConstraint struct {
	constraint
	*cluster.Topology
	perHost   bool
	binCounts // by slot if perHost, else by domain
}

func newSoftConstraint(in framework.Input, c constraint, finder *domainFinder) softConstraint {
	if c.TopologyKey == corev1.LabelHostname {
		counts := hostCounter(in.Cluster).count(in, c.selector)
		return softConstraint{constraint: c, Topology: in.Cluster.Topology(c.TopologyKey), perHost: true, binCounts: counts}
	}
	f := finder.of(c)
	byDomain := softConstraint{constraint: c, Topology: f.Topology, binCounts: f.counter.count(in, c.selector)}
	if len(byDomain.pods) > 0 {
		byDomain.fewest = slices.Min(byDomain.pods)
	}
	return byDomain
}

// podsAround returns the matching pods in a node's domain, and whether the node has the label.
func (c *softConstraint) podsAround(slot int) (pods int32, labelled bool) {
	switch domain := c.Domain[slot]; {
	case domain < 0:
		return 0, false
	case c.perHost:
		return c.pods[slot], true
	default:
		return c.pods[domain], true
	}
}

// domainCount counts the domains of the ranked nodes. Those without the label make one, as if its value were empty.
func (c *softConstraint) domainCount(slots []int32, sums []float64) (domainCount int) {
	seen := make([]bool, len(c.Values)+1)
	unlabelled := int32(len(c.Values))
	if empty := slices.Index(c.Values, ""); empty >= 0 {
		unlabelled = int32(empty)
	}
	most := len(c.Values)
	if c.HasUnlabelled {
		most++
	}
	for i := 0; i < len(slots) && domainCount < most; i++ {
		domain := c.Domain[slots[i]]
		if domain < 0 {
			domain = unlabelled
		}
		if !seen[domain] && !math.IsNaN(sums[i]) {
			seen[domain] = true
			domainCount++
		}
	}
	return domainCount
}

// add puts the constraint's term on each labelled node's sum, and returns the range of the sums.
func (c *softConstraint) add(slots []int32, sums []float64, weight float64) (lowest, highest float64) {
	domains, pods := c.Domain, c.pods
	perHost := c.perHost
	slack := float64(c.MaxSkew - 1)
	lowest = math.MaxFloat64
	sums = sums[:len(slots)]
	for i, slot := range slots {
		sum := sums[i]
		if domain := domains[slot]; domain >= 0 {
			if perHost {
				domain = slot
			}
			sum += float64(float64(pods[domain])*weight) + slack
			sums[i] = sum
		}
		if sum < lowest {
			lowest = sum
		}
		if sum > highest {
			highest = sum
		}
	}
	return lowest, highest
}

type scorer struct {
	constraints    []softConstraint
	requireAllKeys bool // a node that lacks a label is not ranked
}

// Score follows kube-scheduler: each constraint adds pods * ln(domains + 2) + maxSkew - 1 to a node's sum, and the lowest sum is best.
func (s *scorer) Score(nodes cluster.Set, scores []int64) {
	sums := nodes.Scratch.Sums.Zeros(len(nodes.Slots))
	ranked := len(sums) - s.exclude(nodes.Slots, sums)
	s.score(nodes, ranked, sums, scores)
}

func (s *scorer) AppendExceptions(c *cluster.Cluster, slots []int32) ([]int32, bool) {
	for j := range s.constraints {
		soft := &s.constraints[j]
		// A sample must have a node of every feasible domain, or it would not tell how many they are.
		if !soft.perHost && !c.PoolsShare(soft.TopologyKey) {
			return slots, false
		}
		exceptions, ok := c.Exceptions(soft.TopologyKey, soft.Topology, soft.tally)
		if !ok {
			return slots, false
		}
		slots = append(slots, exceptions...)
	}
	return slots, true
}

func (s *scorer) ScoreSample(sample cluster.Set, sampling framework.Sampling, scores []int64) {
	sums := sample.Scratch.Sums.Zeros(len(sample.Slots))
	s.exclude(sample.Slots, sums)
	// The number of ranked nodes is only multiplied by the pods on a host, so it matters only if some host has any.
	hasPodsOnHost := func(c softConstraint) bool {
		return c.perHost && slices.ContainsFunc(sample.Slots, func(slot int32) bool { return c.pods[slot] > 0 })
	}
	ranked := 0
	if slices.ContainsFunc(s.constraints, hasPodsOnHost) {
		for i, weight := range sampling.Weights() {
			if !math.IsNaN(sums[i]) {
				ranked += int(weight)
			}
		}
	}
	s.score(sample, ranked, sums, scores)
}

// score takes the sums as exclude left them, and the number of feasible nodes that are ranked.
func (s *scorer) score(nodes cluster.Set, ranked int, sums []float64, scores []int64) {
	var lowest, highest float64
	for j := range s.constraints {
		c := &s.constraints[j]
		domainCount := ranked
		if !c.perHost {
			domainCount = c.domainCount(nodes.Slots, sums)
		}
		// A pod weighs more where the domains are many and small.
		lowest, highest = c.add(nodes.Slots, sums, logarithm(domainCount+2))
	}
	normalize(sums, int64(math.Round(min(lowest, highest))), int64(math.Round(highest)), scores)
}

// HasTopScore is true where every count is the least. One pod more adds over 1 to the sum, which no rounding hides.
func (s *scorer) HasTopScore(node *cluster.Node) bool {
	for j := range s.constraints {
		c := &s.constraints[j]
		if !s.requireAllKeys && len(c.Values) == 0 {
			continue
		}
		// Unless all keys are required, a node that lacks the label has the lowest sum.
		unlabelledWins := c.HasUnlabelled && !s.requireAllKeys
		pods, labelled := c.podsAround(node.Slot)
		if !labelled || pods > c.fewest || unlabelledWins {
			return false
		}
	}
	return true
}

// exclude counts the nodes that are not ranked, and makes their sums NaN, which no addition changes and no comparison picks.
func (s *scorer) exclude(slots []int32, sums []float64) (unranked int) {
	for j := range s.constraints {
		c := &s.constraints[j]
		if !s.requireAllKeys || !c.HasUnlabelled {
			continue
		}
		for i, slot := range slots {
			if c.Domain[slot] < 0 && !math.IsNaN(sums[i]) {
				sums[i] = math.NaN()
				unranked++
			}
		}
	}
	return unranked
}

// normalize rounds the sums of the ranked nodes, and gives the least the best score.
func normalize(sums []float64, least, most int64, scores []int64) {
	// Neighbours often have equal sums, so the last score is reused.
	last := math.NaN()
	var score int64
	scores = scores[:len(sums)]
	for i, sum := range sums {
		if sum != last {
			last = sum
			score = scoreOf(sum, least, most)
		}
		scores[i] = score
	}
}

func scoreOf(sum float64, least, most int64) int64 {
	switch {
	case math.IsNaN(sum):
		return 0
	case most == 0:
		return framework.MaxScore
	default:
		return framework.MaxScore * (most + least - int64(math.Round(sum))) / most
	}
}

// logarithm is the natural one, by a series whose every step is rounded, so
// that it is the same on every CPU. math.Log makes no such promise.
func logarithm(n int) float64 {
	fraction, exponent := math.Frexp(float64(n))
	z := (fraction - 1) / (fraction + 1)
	var series float64
	for k := 41.0; k >= 1; k -= 2 {
		series = float64(series*float64(z*z)) + 1/k
	}
	return float64(float64(exponent)*math.Ln2) + float64(2*z*series)
}

func (s *scorer) Explain(node *cluster.Node) string {
	var parts []string
	for j := range s.constraints {
		c := &s.constraints[j]
		switch pods, labelled := c.podsAround(node.Slot); {
		case !labelled:
			parts = append(parts, "no label "+c.TopologyKey)
		case c.perHost:
			parts = append(parts, fmt.Sprintf("%d like pod(s)", pods))
		default:
			parts = append(parts, fmt.Sprintf("%d like pod(s) in %s", pods, c.Values[c.Domain[node.Slot]]))
		}
	}
	return "had " + strings.Join(parts, ", ")
}
