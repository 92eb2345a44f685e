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
	s := &scorer{strict: len(in.Pod.Value.Spec.TopologySpreadConstraints) > 0 || !p.systemDefaults}
	var required []constraint
	if s.strict {
		required = soft
	}
	fields := newFields(in, required)
	s.crowds = make([]crowd, len(soft))
	for i, c := range soft {
		s.crowds[i] = newCrowd(in, c, fields)
	}
	return framework.Scoring{Scorer: s}
}

// crowd is one soft constraint with its counts.
type crowd struct {
	constraint
	*cluster.Topology
	perHost bool
	pods    []int32 // by slot if perHost, else by domain
	fewest  int32   // no domain has fewer
}

func newCrowd(in framework.Input, c constraint, fields *fields) crowd {
	if c.TopologyKey == corev1.LabelHostname {
		byHost := crowd{constraint: c, Topology: in.Cluster.Topology(c.TopologyKey), perHost: true}
		byHost.pods, byHost.fewest = hostCounter(in.Cluster).count(in, c.selector)
		return byHost
	}
	f := fields.of(c)
	byDomain := crowd{constraint: c, Topology: f.Topology}
	byDomain.pods, _ = f.counter.count(in, c.selector)
	if len(byDomain.pods) > 0 {
		byDomain.fewest = slices.Min(byDomain.pods)
	}
	return byDomain
}

func (c *crowd) around(slot int) (pods int32, labelled bool) {
	switch domain := c.Domain[slot]; {
	case domain < 0:
		return 0, false
	case c.perHost:
		return c.pods[slot], true
	default:
		return c.pods[domain], true
	}
}

// size counts the domains of the ranked nodes. Those without the label make one, as if its value were empty.
func (c *crowd) size(slots []int32, sums []float64) (size int) {
	seen := make([]bool, len(c.Values)+1)
	unlabelled := int32(len(c.Values))
	if empty := slices.Index(c.Values, ""); empty >= 0 {
		unlabelled = int32(empty)
	}
	most := len(c.Values)
	if c.HasUnlabelled {
		most++
	}
	for i := 0; i < len(slots) && size < most; i++ {
		domain := c.Domain[slots[i]]
		if domain < 0 {
			domain = unlabelled
		}
		if !seen[domain] && !math.IsNaN(sums[i]) {
			seen[domain] = true
			size++
		}
	}
	return size
}

// add puts the constraint's term on each labelled node's sum, and returns the range of the sums.
func (c *crowd) add(slots []int32, sums []float64, weight float64) (lowest, highest float64) {
	domains, pods, perHost, slack := c.Domain, c.pods, c.perHost, float64(c.MaxSkew-1)
	lowest, sums = math.MaxFloat64, sums[:len(slots)]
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
	crowds []crowd
	strict bool // a node that lacks a label is not ranked
}

func (s *scorer) Score(nodes cluster.Set, scores []int64) {
	sums := nodes.Scratch.Sums.Zeros(len(nodes.Slots))
	ranked := len(sums) - s.exclude(nodes.Slots, sums)
	var lowest, highest float64
	for j := range s.crowds {
		c, size := &s.crowds[j], ranked
		if !c.perHost {
			size = c.size(nodes.Slots, sums)
		}
		// A pod weighs more where the domains are many and small.
		lowest, highest = c.add(nodes.Slots, sums, logarithm(size+2))
	}
	normalize(sums, int64(math.Round(min(lowest, highest))), int64(math.Round(highest)), scores)
}

// HasTopScore holds where every count is the least. One pod more adds over 1 to the sum, which no rounding hides.
func (s *scorer) HasTopScore(node *cluster.Node) bool {
	for j := range s.crowds {
		c := &s.crowds[j]
		if !s.strict && len(c.Values) == 0 {
			continue
		}
		// Unless the rule is strict, a node that lacks the label has the lowest sum.
		if pods, labelled := c.around(node.Slot); !labelled || pods > c.fewest || c.HasUnlabelled && !s.strict {
			return false
		}
	}
	return true
}

// exclude counts the nodes that are not ranked, and makes their sums NaN, which no addition changes and no comparison picks.
func (s *scorer) exclude(slots []int32, sums []float64) (unranked int) {
	for j := range s.crowds {
		c := &s.crowds[j]
		for i := 0; s.strict && c.HasUnlabelled && i < len(slots); i++ {
			if c.Domain[slots[i]] < 0 && !math.IsNaN(sums[i]) {
				sums[i] = math.NaN()
				unranked++
			}
		}
	}
	return unranked
}

// normalize rounds the sums of the ranked nodes, and gives the least the best score.
func normalize(sums []float64, least, most int64, scores []int64) {
	last, score := math.NaN(), int64(0) // neighbours often have equal sums
	scores = scores[:len(sums)]
	for i, sum := range sums {
		if sum != last {
			last, score = sum, scoreOf(sum, least, most)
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
	for j := range s.crowds {
		c := &s.crowds[j]
		switch pods, labelled := c.around(node.Slot); {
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
