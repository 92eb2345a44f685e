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
	for _, c := range soft {
		s.crowds = append(s.crowds, newCrowd(in, c, required))
	}
	return framework.Scoring{Scorer: s}
}

// crowd is one soft constraint with its counts.
type crowd struct {
	constraint
	*cluster.Topology
	perHost bool
	pods    []int32 // by slot if perHost, else by domain
	weight  float64
}

func newCrowd(in framework.Input, c constraint, required []constraint) crowd {
	if c.TopologyKey != corev1.LabelHostname {
		f := fieldOf(in, c, required)
		return crowd{constraint: c, Topology: f.Topology, pods: f.tally(in, c)}
	}
	pods := in.Cluster.Scratch.Counts.Zeros(len(in.Cluster.Nodes))
	for spot := range in.Cluster.Spots(c.selector, in.Pod.Namespace) {
		pods[spot.Node.Slot] += spot.Live
	}
	return crowd{constraint: c, Topology: in.Cluster.Topology(c.TopologyKey), perHost: true, pods: pods}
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
func (c *crowd) size(slots []int32, scores []int64) (size int) {
	seen := make([]bool, len(c.Values)+1)
	unlabelled := int32(len(c.Values))
	if empty := slices.Index(c.Values, ""); empty >= 0 {
		unlabelled = int32(empty)
	}
	for i, slot := range slots {
		domain := c.Domain[slot]
		if domain < 0 {
			domain = unlabelled
		}
		if scores[i] != unranked && !seen[domain] {
			seen[domain] = true
			size++
		}
	}
	return size
}

const unranked = -1

type scorer struct {
	crowds []crowd
	strict bool // a node that lacks a label is not ranked
}

func (s *scorer) Score(nodes cluster.Set, scores []int64) {
	scores = scores[:len(nodes.Slots)]
	s.weigh(nodes.Slots, scores)
	sums := nodes.Scratch.Sums.Zeros(len(nodes.Slots))
	for j := range s.crowds {
		c := &s.crowds[j]
		domains, pods, perHost, weight, slack := c.Domain, c.pods, c.perHost, c.weight, float64(c.MaxSkew-1)
		for i, slot := range nodes.Slots {
			if domain := domains[slot]; domain >= 0 {
				if perHost {
					domain = slot
				}
				sums[i] += float64(float64(pods[domain])*weight) + slack
			}
		}
	}
	normalize(sums, scores)
}

// normalize rounds the sums of the ranked nodes, and gives the lowest the best score.
func normalize(sums []float64, scores []int64) {
	lowest, highest := math.MaxFloat64, 0.0
	for i, sum := range sums {
		if scores[i] != unranked && sum < lowest {
			lowest = sum
		}
		if scores[i] != unranked && sum > highest {
			highest = sum
		}
	}
	least, most := int64(math.Round(min(lowest, highest))), int64(math.Round(highest))
	last, score := lowest, int64(framework.MaxScore) // neighbours often have equal sums
	for i, sum := range sums {
		if scores[i] == unranked {
			scores[i] = 0
			continue
		}
		if sum != last && most > 0 {
			last, score = sum, framework.MaxScore*(most+least-int64(math.Round(sum)))/most
		}
		scores[i] = score
	}
}

// weigh marks the unranked nodes, and makes a pod weigh more where the domains are many and small.
func (s *scorer) weigh(slots []int32, scores []int64) {
	clear(scores)
	ranked := len(slots)
	for j := range s.crowds {
		c := &s.crowds[j]
		for i := 0; s.strict && c.Gaps && i < len(slots); i++ {
			if c.Domain[slots[i]] < 0 && scores[i] != unranked {
				scores[i] = unranked
				ranked--
			}
		}
	}
	for j := range s.crowds {
		c, size := &s.crowds[j], ranked
		if !c.perHost {
			size = c.size(slots, scores)
		}
		c.weight = logarithm(size + 2)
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
