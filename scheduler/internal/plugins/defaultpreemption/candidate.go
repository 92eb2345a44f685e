package defaultpreemption

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// Candidate is a node on which the preemptor fits once the victims are gone.
type Candidate struct {
	Node       *cluster.Node
	Victims    []*cluster.Pod // at least one; most important first
	Violations int            // victims whose eviction breaks a budget
	Budgets    []eventlog.Key // the budgets that they break
	risk       int32          // the highest among the victims; see Refusals.risk
}

// breaks counts a victim that violates a budget, which may be nil.
func (c *Candidate) breaks(violated *budget) {
	if violated == nil {
		return
	}
	c.Violations++
	if !slices.Contains(c.Budgets, violated.key) {
		c.Budgets = append(c.Budgets, violated.key)
	}
}

// Compare orders candidates from the best, and says what makes the worse one worse.
func Compare(a, b *Candidate) (order int, reason string) {
	if order, reason := a.Cost().Compare(b.Cost()); order != 0 {
		return order, reason
	}
	if a.Node.Before(b.Node) {
		return -1, "lost a tie"
	}
	return 1, "lost a tie"
}

// VictimsTie reports whether a victim is as important as an unlike pod on its node. Berth then goes by their names, and
// kube-scheduler by no fixed order, so it may find other victims, and more or fewer.
func (c *Candidate) VictimsTie() bool {
	return slices.ContainsFunc(c.Victims, func(victim *cluster.Pod) bool {
		return slices.ContainsFunc(c.Node.Pods, func(other *cluster.Pod) bool {
			return other.Priority == victim.Priority && other.Started == victim.Started && other.Shape != victim.Shape
		})
	})
}

// MayTie reports whether kube-scheduler may find the candidate as cheap as the best. The order of equally important
// pods does not change the priority of the most important victim.
func (c *Candidate) MayTie(best *Candidate) bool {
	own, least := c.Cost(), best.Cost()
	return own == least || own.violations == least.violations && own.topPriority == least.topPriority && (c.VictimsTie() || best.VictimsTie())
}

// Cost is all that ranks a candidate, short of a tie.
type Cost struct {
	risk                int32
	violations, victims int32
	topPriority         int32 // the priority of the most important victim
	prioritySum         int64 // priorities are shifted above zero, so that more victims never sum to less
	started             int64 // of the most important victim
}

// Cost sums the victims up.
func (c *Candidate) Cost() Cost {
	cost := Cost{violations: int32(c.Violations), victims: int32(len(c.Victims)), topPriority: c.Victims[0].Priority, started: c.Victims[0].Started}
	cost.risk = c.risk
	for _, victim := range c.Victims {
		cost.prioritySum += int64(victim.Priority) - math.MinInt32
	}
	return cost
}

// Plus returns the cost of two sets of victims together.
func (c Cost) Plus(other Cost) Cost {
	if c.victims == 0 {
		return other
	}
	return Cost{
		risk:        max(c.risk, other.risk),
		violations:  c.violations + other.violations,
		victims:     c.victims + other.victims,
		topPriority: max(c.topPriority, other.topPriority),
		prioritySum: c.prioritySum + other.prioritySum,
		started:     min(c.started, other.started),
	}
}

// SharedBy returns the cost for each of several members of a gang, when the same victims make room for them all.
func (c Cost) SharedBy(members int) Cost {
	c.prioritySum /= int64(members)
	return c
}

// MinCost is the least that a node can cost if it must lose so many pods: that of its least important ones.
func MinCost(node *cluster.Node, victims int) Cost {
	return (&Candidate{Victims: node.Pods[len(node.Pods)-victims:]}).Cost()
}

// Compare orders costs from the lowest, and says what makes the higher one higher.
func (c Cost) Compare(other Cost) (order int, reason string) {
	switch {
	case c.risk != other.risk:
		return cmp.Compare(c.risk, other.risk), "evicts a pod whose deletion a webhook is likely to refuse"
	case c.violations != other.violations:
		return cmp.Compare(c.violations, other.violations), "breaks more disruption budgets"
	case c.topPriority != other.topPriority:
		return cmp.Compare(c.topPriority, other.topPriority), "evicts a pod of higher priority"
	case c.prioritySum != other.prioritySum:
		return cmp.Compare(c.prioritySum, other.prioritySum), "evicts more priority in sum"
	case c.victims != other.victims:
		return cmp.Compare(c.victims, other.victims), "evicts more pods"
	default:
		return cmp.Compare(other.started, c.started), "evicts a pod that has run for longer"
	}
}
