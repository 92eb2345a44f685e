package plan

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/simulate"
)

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
	var held *heldPods
	switch attempt.order {
	case linedUp:
		held, result.objects = r.holdBack(pending)
		r.createInLine(held)
	case arranged:
		held, result.objects = r.holdBack(pending)
		r.createArranged(held, attempt.seed)
	case largestFirst, apartFirst, asTheyAre:
		p.apply(result.objects)
		p.wait()
	}
	if len(attempt.together) > 0 && sorts && !g.query.NoCordons {
		r.makeRoom()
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
		result.moved += len(step.deleted)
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
