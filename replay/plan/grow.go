package plan

import (
	"cmp"
	"context"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/simulate"
)

// growAttempt is one way to try. It adds some nodes together, and then more, one at a time, for as long as pods wait.
type growAttempt struct {
	together []int // shapes
	order    queueOrder
}

// queueOrder is the order in which an attempt has the pods queue.
type queueOrder int

const (
	largestFirst queueOrder = iota // so that the small ones fill the gaps
	apartFirst                     // as largestFirst, but after the pods that each need a node of their own
	asTheyAre
	linedUp // see lineUp; only for nodes that come one at a time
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
	// stranded counts the pods that end without a node, moved those that are preempted or evicted, and waits the rounds of new nodes.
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
		g.cluster.progress(round, rounds)
		orders := int(linedUp)
		if len(together) == 0 {
			orders++
		}
		results, err := inTrials(ctx, w, orders, func(p *player, i int) *grown {
			return g.try(p, growAttempt{together: together, order: queueOrder(i)})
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
	return found, nil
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

// growRun is the state of one attempt.
type growRun struct {
	*player
	plan    *growing
	gauge   *gauge
	reaches *reaches // among the shapes
	values  map[*projector.Spec]float64
	added   []int
	// barred is the domain that is lost, in which no node can be added.
	barred string
	// yields has, for each shape, the value of the pods that the last such node took, over its price.
	yields []float64
}

func (g *growing) newRun(p *player) *growRun {
	return &growRun{player: p, plan: g, gauge: g.gauge.on(p), reaches: newReaches(p, g.shapeNodes()), values: map[*projector.Spec]float64{}}
}

// extend is for a plan whose proof has stranded pods, because the real queue took them in another order. It returns
// the plan with the nodes that those need, or nil if none helps.
func (g *growing) extend(p *player, found *grown) *grown {
	began := p.begin()
	defer p.rollback(began)
	for _, pod := range p.state.PodsWhere(p.isWanted) {
		p.Try(pod.Key)
	}
	r := g.newRun(p)
	r.grow()
	if g.survive != "" {
		r.addSpares()
	}
	if len(r.added) == 0 {
		return nil
	}
	extended := *found
	extended.steps = slices.Concat(found.steps, p.steps[began.steps:])
	extended.cost += g.costOf(r.added)
	return &extended
}

func (g *growing) try(p *player, attempt growAttempt) *grown {
	r := g.newRun(p)
	result := &grown{objects: g.query.Objects}
	pending := p.state.PodsWhere(p.isWanted)
	sorts := attempt.order == largestFirst || attempt.order == apartFirst
	if sorts {
		result.objects = r.sortManifests(attempt.order)
		r.requeue(pending, attempt.order)
	}
	for _, pod := range pending {
		p.Try(pod.Key)
	}
	r.addAll(attempt.together)
	if attempt.order == linedUp && len(result.objects) > 0 {
		result.objects = r.scaleInLine()
	} else {
		p.apply(result.objects)
		p.wait()
	}
	if len(attempt.together) > 0 && sorts {
		r.makeRoom()
	}
	if attempt.order == linedUp {
		r.requeueInLine()
	}
	r.grow()
	result.stranded = len(r.waiting())
	for _, removal := range p.Removals()[p.start:] {
		result.moved++
		if removal.Lost != "" {
			result.stranded++
		}
	}
	if g.survive != "" {
		result.exposed = r.addSpares()
	}
	result.steps = slices.Clone(p.steps)
	result.shapes = r.added
	result.cost = g.costOf(r.added)
	for _, step := range result.steps {
		if step.Action == ActionWait {
			result.waits++
		}
	}
	return result
}

func (g *growing) costOf(shapes []int) (cost float64) {
	for _, shape := range shapes {
		cost += g.shapes[shape].Price
	}
	return cost
}

// sortManifests moves the pods to the end of the manifests, and sorts them. A workload's pods are alike, so they stay together.
func (r *growRun) sortManifests(order queueOrder) (objects []eventlog.Object) {
	everywhere := slices.Repeat([]bool{true}, len(r.plan.shapes))
	values := map[*corev1.Pod]float64{}
	var pods []*corev1.Pod
	for _, object := range r.plan.query.Objects {
		pod, isPod := object.(*corev1.Pod)
		if !isPod {
			objects = append(objects, object)
			continue
		}
		pods = append(pods, pod)
		values[pod] = r.plan.fractionalPrice(r.gauge.amountsOf(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})), everywhere)
	}
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return order.compare(a, b, values[a], values[b]) })
	for _, pod := range pods {
		objects = append(objects, pod)
	}
	return objects
}

// makeRoom is for the last few pods that wait. It moves replicas among the new nodes, and leaves alone what ran before.
func (r *growRun) makeRoom() {
	const mostWaiting, patience = 60, 4
	waiting := r.waiting()
	if len(waiting) > mostWaiting {
		return
	}
	slices.SortFunc(waiting, func(a, b *projector.Pod) int {
		return cmp.Or(cmp.Compare(r.value(b), r.value(a)), cmp.Compare(a.Since, b.Since))
	})
	k := newPacker(r.player, r.plan.gauge, Eviction{})
	k.gauge.weights = r.plan.weights()
	k.spared = r.plan.present
	failures := 0
	for _, pod := range waiting {
		if failures == patience || r.cluster.timedOut() {
			return
		}
		if r.state.PodOf(pod.Ref) == nil || !pod.Pending() {
			continue
		}
		admitted := k.admit(pod)
		if !admitted {
			failures++
		}
	}
}

// weights make a pod's size its share of the first shape, mostly by the resource that runs out first.
func (g *growing) weights() amounts {
	weights := g.gauge.zero()
	for r, amount := range g.capacity[0] {
		if amount > 0 {
			weights[r] = 0.1 / amount
		}
		if string(g.gauge.resources[r]) == g.scarcest {
			weights[r] *= 10
		}
	}
	return weights
}

// requeue evicts pending replicas, which disturbs nothing, so that their replacements queue behind the larger pods.
func (r *growRun) requeue(pending []*projector.Pod, order queueOrder) {
	pods := slices.DeleteFunc(slices.Clone(pending), func(pod *projector.Pod) bool { return !r.canRequeue(pod) })
	slices.SortStableFunc(pods, func(a, b *projector.Pod) int {
		return cmp.Or(order.compare(a.Value, b.Value, r.value(a), r.value(b)), cmp.Compare(a.Since, b.Since))
	})
	inPlace := 1
	for inPlace < len(pods) && pods[inPlace].Since > pods[inPlace-1].Since {
		inPlace++
	}
	for _, pod := range pods[min(inPlace, len(pods)):] {
		r.evict(pod)
	}
}

func (r *growRun) canRequeue(pod *projector.Pod) bool {
	return isReplica(r.WorkloadOf(pod.Value)) && pod.Group == nil && r.value(pod) > 0 && simulate.WhyNotCreated(pod.Value) == ""
}

// value is 0 for a pod that no shape can hold.
func (r *growRun) value(pod *projector.Pod) float64 {
	value, known := r.values[pod.Spec]
	if !known {
		value = r.plan.fractionalPrice(r.gauge.requests(pod), r.reaches.of(pod).allows)
		r.values[pod.Spec] = value
	}
	return value
}

func (r *growRun) waiting() []*projector.Pod {
	return slices.DeleteFunc(r.Waiting(), func(pod *projector.Pod) bool { return !r.isWanted(pod) })
}

// valueOf adds whole numbers, since waiting pods come in no fixed order.
func (r *growRun) valueOf(pods []*projector.Pod) float64 {
	var sum int64
	unit := r.plan.shapes[0].Price * tolerance
	for _, pod := range pods {
		sum += int64(math.Ceil(r.value(pod) / unit))
	}
	return float64(sum) * unit
}

func (r *growRun) addAll(shapes []int) {
	for _, shape := range shapes {
		r.add(r.plan.shapes[shape])
	}
	r.added = append(r.added, shapes...)
}

// gain adds nodes in a trial, and returns the value of the waiting pods that then get a node. It counts those, and not
// the ones that are left, since a rollout creates a pod for each that is placed. The nodes stay if keep says so.
func (r *growRun) gain(shapes []int, keep func(gain float64) bool) (gain float64, kept bool) {
	waiting := r.Waiting()
	began := r.begin()
	r.addAll(shapes)
	r.wait()
	gain = r.valueOf(slices.DeleteFunc(waiting, func(pod *projector.Pod) bool {
		now := r.state.PodOf(pod.Ref)
		return now == nil || now.Pending() || r.WorkloadOf(now.Value).TiedToNode()
	}))
	if gain > 0 && keep(gain) {
		r.KeepTrial()
		return gain, true
	}
	r.rollback(began)
	r.added = r.added[:len(r.added)-len(shapes)]
	return gain, false
}

func never(float64) bool  { return false }
func always(float64) bool { return true }

// grow adds nodes until no pod waits, or no shape helps.
func (r *growRun) grow() {
	r.yields = slices.Repeat([]float64{math.Inf(1)}, len(r.plan.shapes))
	for r.Err() == nil {
		shapes := r.usefulShapes()
		if len(shapes) == 0 {
			return
		}
		helped := r.addOne(shapes)
		if !helped {
			helped = r.addSeveral(shapes)
		}
		if !helped {
			return
		}
		if r.cluster.timedOut() {
			r.hurry()
		}
	}
}

// hurry adds at once, in the last node's family, half of what the waiting pods seem to need. So a plan is whole even if the time runs out.
func (r *growRun) hurry() {
	shapes := r.family(r.added[len(r.added)-1])
	count := int(r.valueOf(r.waiting()) / r.plan.shapes[shapes[0]].Price / 2)
	if count > 1 {
		r.gain(inTurn(shapes, count), always)
	}
}

func (r *growRun) family(shape int) []int { return slices.DeleteFunc(r.plan.family(shape), r.isBarred) }

func (r *growRun) isBarred(shape int) bool {
	return r.barred != "" && r.plan.shapes[shape].node.Labels[r.plan.survive] == r.barred
}

// usefulShapes returns those that might hold a waiting pod. Those in the places that have had the fewest new nodes come first.
func (r *growRun) usefulShapes() (useful []int) {
	waiting := r.waiting()
	for i := range r.plan.shapes {
		holds := func(pod *projector.Pod) bool {
			return r.reaches.of(pod).allows[i] && r.plan.capacity[i].covers(r.gauge.requests(pod))
		}
		if !r.isBarred(i) && slices.ContainsFunc(waiting, holds) {
			useful = append(useful, i)
		}
	}
	placeOf := func(shape int) string {
		labels := r.plan.shapes[shape].node.Labels
		if r.plan.survive == corev1.LabelHostname {
			return labels[corev1.LabelTopologyZone]
		}
		return labels[cmp.Or(r.plan.survive, corev1.LabelTopologyZone)]
	}
	spent := map[string]float64{}
	for _, shape := range r.added {
		spent[placeOf(shape)] += r.plan.shapes[shape].Price
	}
	slices.SortStableFunc(useful, func(a, b int) int { return cmp.Compare(spent[placeOf(a)], spent[placeOf(b)]) })
	return useful
}

// addOne adds the node that does the most for its price, and reports whether any does something. Yields mostly fall
// as pods are placed, so it stops at the first shape that nearly matches what the untried ones last gave.
func (r *growRun) addOne(shapes []int) bool {
	const nearly = 0.98
	lastYields := map[int]float64{}
	for _, shape := range shapes {
		for _, like := range r.plan.family(shape) {
			if slices.Contains(shapes, like) {
				lastYields[shape] = max(lastYields[shape], r.yields[like])
			}
		}
	}
	shapes = slices.SortedStableFunc(slices.Values(shapes), func(a, b int) int { return cmp.Compare(lastYields[b], lastYields[a]) })
	best := shapes[0]
	for i, shape := range shapes {
		rival := 0.0
		if i > 0 {
			rival = r.yields[best] / nearly * (1 + tolerance) // An earlier shape wins a tie.
		}
		if i+1 < len(shapes) {
			rival = max(rival, lastYields[shapes[i+1]])
		}
		price := r.plan.shapes[shape].Price
		gain, kept := r.gain([]int{shape}, func(gain float64) bool { return gain/price >= nearly*rival })
		r.yields[shape] = gain / price
		if kept {
			return true
		}
		if r.yields[shape] > r.yields[best] {
			best = shape
		}
		if i+1 < len(shapes) && r.yields[best] > 0 && r.yields[best] >= nearly*lastYields[shapes[i+1]] {
			break
		}
	}
	_, kept := r.gain([]int{best}, always)
	return kept
}

// addSeveral is for pods that no single node helps, such as a gang's. It adds the fewest nodes of one shape, or of one
// family in turn, that do the most for their price.
func (r *growRun) addSeveral(shapes []int) bool {
	most := 4
	for _, pod := range r.waiting() {
		if pod.Group != nil && pod.Group.Model != nil {
			most = max(most, pod.Group.Model.Minimum)
		}
	}
	var best []int
	bestYield := 0.0
	for _, shape := range shapes {
		choices := [][]int{{shape}}
		family := r.family(shape)
		if len(family) > 1 && family[0] == shape {
			choices = append(choices, family)
		}
		for _, choice := range choices {
			mix, gain := r.fewestThatHelp(choice, most)
			if gain > 0 && gain/r.plan.costOf(mix) > bestYield {
				best = mix
				bestYield = gain / r.plan.costOf(mix)
			}
		}
	}
	if best == nil {
		return false
	}
	_, kept := r.gain(best, always)
	return kept
}

// fewestThatHelp bisects. The gain is 0 if even the most nodes do not help.
func (r *growRun) fewestThatHelp(shapes []int, most int) (mix []int, gain float64) {
	gain, _ = r.gain(inTurn(shapes, most), never)
	for tooFew := 1; gain > 0 && most-tooFew > 1; {
		middle := (tooFew + most) / 2
		gained, _ := r.gain(inTurn(shapes, middle), never)
		if gained > 0 {
			most = middle
			gain = gained
		} else {
			tooFew = middle
		}
	}
	return inTurn(shapes, most), gain
}
