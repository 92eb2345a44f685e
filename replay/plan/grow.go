package plan

import (
	"cmp"
	"context"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

// growAttempt is one way to try. It adds some nodes together, and then more, one at a time, for as long as pods wait.
type growAttempt struct {
	together []int // shapes
	order    queueOrder
	seed     int // for an arrangement
}

// queueOrder is how an attempt has the pods come to the queue.
type queueOrder int

const (
	largestFirst queueOrder = iota // so that the small ones fill the gaps
	apartFirst                     // as largestFirst, but after the pods that each need a node of their own
	asTheyAre
	// These two are only for nodes that come one at a time.
	linedUp  // see lineUp
	arranged // see arrangement
)

// compare orders two pods, whose values are given.
func (o queueOrder) compare(a, b *corev1.Pod, valueA, valueB float64) int {
	switch {
	case o != apartFirst || avoidsItsLike(a) == avoidsItsLike(b):
		return cmp.Compare(valueB, valueA)
	case avoidsItsLike(a):
		return -1
	}
	return 1
}

// grown is a plan as it ended in a trial.
type grown struct {
	objects []eventlog.Object // the manifests, in the order in which they are applied
	steps   []Step
	shapes  []int
	cost    float64
	// stranded counts the pods that end without a node, moved those that are preempted, evicted or scaled away, and waits the rounds of new nodes.
	stranded, moved, waits int
	// exposed sums the pods that each of the losses to survive strands.
	exposed int
}

// compare prefers the plan that does more, then the cheaper, and then the one that is easier to carry out.
func (a *grown) compare(b *grown) int {
	return cmp.Or(cmp.Compare(a.stranded, b.stranded), cmp.Compare(a.exposed, b.exposed), cmp.Compare(roundCost(a.cost), roundCost(b.cost)),
		cmp.Compare(a.moved, b.moved), cmp.Compare(a.waits, b.waits))
}

// search returns the plans that it found, the best first. It first adds nodes one at a time, each the shape that
// does most for its price. That fills each node in the queue's order, whatever the scores. It then tries to do with
// fewer by adding them together, which lets the scores spread large pods evenly.
func (g *growing) search(ctx context.Context, w *workers) (found []*grown, err error) {
	const rounds = 8
	try := func(round int, together []int) error {
		g.cluster.progress(round, rounds+1)
		orders := []queueOrder{largestFirst, apartFirst, asTheyAre}
		if len(together) == 0 {
			orders = append(orders, linedUp)
		}
		results, err := inTrials(ctx, w, len(orders), func(p *player, i int) *grown {
			return g.try(p, growAttempt{together: together, order: orders[i]})
		})
		if err != nil {
			return err
		}
		found = append(found, results...)
		slices.SortStableFunc(found, (*grown).compare)
		return nil
	}
	if err := try(0, nil); err != nil {
		return nil, err
	}
	var tried [][]int
	for round := 1; round < rounds && !g.cluster.timedOut(); round++ {
		together := g.nextMix(found[0], round, round == rounds-1)
		if len(together) == 0 || slices.ContainsFunc(tried, func(other []int) bool { return slices.Equal(other, together) }) {
			continue
		}
		tried = append(tried, together)
		if err := try(round, together); err != nil {
			return nil, err
		}
	}
	g.cluster.progress(rounds, rounds+1)
	cheaper, err := g.searchArrangements(ctx, w, found[0])
	found = append(found, cheaper...)
	slices.SortStableFunc(found, (*grown).compare)
	return found, err
}

// searchArrangements is for when the best plan so far is not close to the bound. It returns the plans that cost clearly less.
func (g *growing) searchArrangements(ctx context.Context, w *workers, best *grown) ([]*grown, error) {
	if g.query.NoCordons || g.cluster.timedOut() || !isWorthSeeking(best.cost-g.bound, g.bound) {
		return nil, nil
	}
	results, err := inTrials(ctx, w, workerCount, func(p *player, seed int) *grown {
		return g.try(p, growAttempt{order: arranged, seed: seed})
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(results, func(r *grown) bool { return !isWorthSteering(best.cost-r.cost, g.bound) }), nil
}

// nextMix returns nodes to add together. In the last round they are just those of the best plan, which would make that simpler.
func (g *growing) nextMix(best *grown, round int, last bool) []int {
	switch {
	case last || best.cost <= g.bound+tolerance:
		return best.shapes
	case round <= 2:
		return g.oneShape(round - 1)
	}
	// The nodes that came first did the most for their price.
	target := g.bound + (best.cost-g.bound)*float64(round-3)/4
	cost := 0.0
	for i, shape := range best.shapes {
		cost += g.shapes[shape].Price
		if cost > target+tolerance {
			return best.shapes[:i]
		}
	}
	return best.shapes
}

// oneShape returns as many nodes of one shape, in each of its places in turn, as the bound pays for. rank 0 is the shape
// that has the scarcest resource at the lowest price.
func (g *growing) oneShape(rank int) (mix []int) {
	scarcest := slices.Index(g.gauge.resources, corev1.ResourceName(g.scarcest))
	if scarcest < 0 {
		return nil
	}
	var firsts []int
	for i := range g.shapes {
		if g.family(i)[0] == i {
			firsts = append(firsts, i)
		}
	}
	yield := func(shape int) float64 { return g.capacity[shape][scarcest] / g.shapes[shape].Price }
	slices.SortStableFunc(firsts, func(a, b int) int { return cmp.Compare(yield(b), yield(a)) })
	if rank >= len(firsts) {
		return nil
	}
	return inTurn(g.family(firsts[rank]), int(math.Floor(g.bound/g.shapes[firsts[rank]].Price+tolerance)))
}

// family returns the shapes that are as large and cost as much as one, and so differ in where they are or whom they admit.
func (g *growing) family(shape int) (family []int) {
	for i, other := range g.shapes {
		if other.Price == g.shapes[shape].Price && slices.Equal(g.capacity[i], g.capacity[shape]) {
			family = append(family, i)
		}
	}
	return family
}

func inTurn(shapes []int, count int) (mix []int) {
	for i := range count {
		mix = append(mix, shapes[i%len(shapes)])
	}
	return mix
}
