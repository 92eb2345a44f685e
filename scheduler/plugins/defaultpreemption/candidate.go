package defaultpreemption

import (
	"cmp"
	"math"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// Candidate is a node on which the preemptor fits once the victims are gone.
type Candidate struct {
	Node       *cluster.Node
	Victims    []*cluster.Pod // at least one; most important first
	Violations int            // victims whose eviction breaks a budget
	Budgets    []eventlog.Key // the budgets that they break
}

// Compare orders candidates from the best, and says what makes the worse one worse.
func Compare(a, b *Candidate) (order int, loser string) {
	topA, topB := a.Victims[0], b.Victims[0]
	switch {
	case a.Violations != b.Violations:
		return cmp.Compare(a.Violations, b.Violations), "breaks more disruption budgets"
	case topA.Priority != topB.Priority:
		return cmp.Compare(topA.Priority, topB.Priority), "evicts a pod of higher priority"
	case a.loss() != b.loss():
		return cmp.Compare(a.loss(), b.loss()), "evicts more priority in sum"
	case len(a.Victims) != len(b.Victims):
		return cmp.Compare(len(a.Victims), len(b.Victims)), "evicts more pods"
	case topA.Started != topB.Started:
		return cmp.Compare(topB.Started, topA.Started), "evicts a pod that has run for longer"
	case a.Node.Before(b.Node):
		return -1, "lost a tie"
	default:
		return 1, "lost a tie"
	}
}

// Unbeatable reports whether a node that must lose so many pods cannot give a better
// candidate, since its best case, losing the least important ones, is already worse.
func (c *Candidate) Unbeatable(node *cluster.Node, victims int) bool {
	order, _ := Compare(c, &Candidate{Node: node, Victims: node.Pods[len(node.Pods)-victims:]})
	return order < 0
}

// loss shifts priorities above zero, so that more victims never sum to less.
func (c *Candidate) loss() (sum int64) {
	for _, victim := range c.Victims {
		sum += int64(victim.Priority) - math.MinInt32
	}
	return sum
}
