package plan

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/replay/words"
)

// AddQuery asks which nodes to add so that the pending pods, and those of some manifests, run.
type AddQuery struct {
	// Shapes are the nodes to choose from. With none, they are the cluster's own.
	Shapes []*Shape
	// Objects come from manifest.Set.Admit.
	Objects []eventlog.Object
	// Survive, if set, is a label. The cluster must then survive the loss of any one of its values.
	Survive string
}

// Addition is the nodes to add.
type Addition struct {
	Count  int          `json:"count"`
	Cost   float64      `json:"cost"`
	Shapes []ShapeCount `json:"shapes"`
}

// ShapeCount is how many nodes of one shape to add in one place.
type ShapeCount struct {
	Shape string  `json:"shape"`
	Zone  string  `json:"zone,omitempty"`
	Count int     `json:"count"`
	Price float64 `json:"price"` // of one
	// Domain is the value of the label to survive, if that is not the zone or the node.
	Domain string `json:"domain,omitempty"`
}

// growing is what a search for nodes to add knows of the cluster. It is shared between the workers, which only read it.
type growing struct {
	cluster *Cluster
	query   *AddQuery
	survive string // the label in full
	gauge   *gauge
	present sets.Set[string] // the nodes that the cluster has

	shapes    []*Shape
	capacity  []amounts // by shape, beside the DaemonSets
	estimated bool
	bound     float64
	scarcest  string
}

// Add finds the cheapest nodes to add.
func (c *Cluster) Add(ctx context.Context, q AddQuery) (*Plan, error) {
	g, attempts, err := c.searchAdditions(ctx, &q)
	if err != nil {
		return nil, err
	}
	timedOut := c.timedOut()
	const mostProofs = 12
	var best *Plan
	for range mostProofs {
		found := attempts[0]
		attempts = attempts[1:]
		p, plan, err := c.prove(ctx, "add", func(p *player) { g.play(p, found) })
		if err != nil {
			return nil, err
		}
		isProved := len(plan.Stranded) <= found.stranded
		plan.TimedOut = timedOut
		g.report(p, plan)
		if !isProved {
			attempts = slices.DeleteFunc(append(attempts, g.extend(p, found)), func(a *grown) bool { return a == nil })
			slices.SortStableFunc(attempts, (*grown).compare)
		}
		if p.Err() != nil {
			return nil, p.Err()
		}
		if best == nil || len(plan.Stranded) < len(best.Stranded) {
			best = plan
		}
		if isProved || len(attempts) == 0 {
			break
		}
	}
	return best, nil
}

func (c *Cluster) searchAdditions(ctx context.Context, q *AddQuery) (*growing, []*grown, error) {
	w, err := c.newWorkers(ctx)
	if err != nil {
		return nil, nil, err
	}
	p := w.players[0]
	g := &growing{cluster: c, query: q, present: sets.New[string]()}
	for _, node := range p.state.Nodes() {
		g.present.Insert(node.Name)
	}
	if err := g.findShapes(p); err != nil {
		return nil, nil, err
	}
	g.gauge = newGauge(p, append(p.state.Nodes(), g.shapeNodes()...)).on(nil)
	for _, shape := range g.shapes {
		began := p.begin()
		name := p.add(shape)
		p.Rest(ctx)
		g.capacity = append(g.capacity, g.gauge.on(p).free(name))
		p.rollback(began)
	}
	g.setBound(p)
	attempts, err := g.search(ctx, w)
	return g, attempts, err
}

func (g *growing) shapeNodes() (nodes []*corev1.Node) {
	for _, shape := range g.shapes {
		nodes = append(nodes, shape.node)
	}
	return nodes
}

func (g *growing) findShapes(p *player) (err error) {
	g.shapes = g.query.Shapes
	g.survive = labelNamed(g.query.Survive, append(p.state.Nodes(), g.shapeNodes()...))
	if len(g.shapes) == 0 {
		g.shapes, err = p.ownShapes(labelsInUse(g.allPods(p), g.survive))
		if err != nil {
			return err
		}
	}
	g.shapes = inEachDomain(g.shapes, corev1.LabelTopologyZone, p.domains(corev1.LabelTopologyZone))
	if g.survive != "" && g.survive != corev1.LabelHostname {
		g.shapes = inEachDomain(g.shapes, g.survive, p.domains(g.survive))
		if !slices.ContainsFunc(g.shapes, func(s *Shape) bool { return s.node.Labels[g.survive] != "" }) {
			return noSuchLabel(g.survive)
		}
	}
	prices := make([]float64, len(g.shapes))
	for i, shape := range g.shapes {
		prices[i] = shape.Price
	}
	g.estimated = fillPrices(prices, g.shapeNodes())
	for i, shape := range g.shapes {
		g.shapes[i] = new(*shape)
		g.shapes[i].Price = prices[i]
	}
	return nil
}

func (g *growing) allPods(p *player) (pods []*corev1.Pod) {
	for pod := range p.state.Pods() {
		pods = append(pods, pod.Value)
	}
	for _, object := range g.query.Objects {
		if pod, isPod := object.(*corev1.Pod); isPod {
			pods = append(pods, pod)
		}
	}
	return pods
}

// setBound finds a cost below which the nodes cannot have the resources that the pods ask for.
func (g *growing) setBound(p *player) {
	began := p.begin()
	defer p.rollback(began)
	p.apply(g.query.Objects)
	measure := g.gauge.on(p)
	nodes := p.state.Nodes()
	reaches := newReaches(p, append(slices.Clip(nodes), g.shapeNodes()...))
	demands := demandSet{gauge: measure, byReach: map[*reach]*demand{}}
	for _, pod := range p.state.PodsWhere(p.isWanted) {
		// A pod that waits for a rollout takes an old one's room, and one that no shape can hold is given up.
		isSurplus := simulate.WhyNotCreated(pod.Value) != "" && p.WorkloadOf(pod.Value).Kind != "StatefulSet"
		if !isSurplus && g.fractionalPrice(measure.requests(pod), reaches.of(pod).allows[len(nodes):]) > 0 {
			demands.of(reaches.of(pod)).amounts.add(measure.requests(pod), 1)
		}
	}
	lack := measure.zero()
	for _, d := range demands.inOrder {
		lack.add(d.amounts, 1)
	}
	byDomain := map[string]amounts{}
	for i, node := range nodes {
		isOfUse := g.survive != "" && census.Unusable(node) == "" || slices.ContainsFunc(demands.inOrder, func(d *demand) bool { return d.allows[i] })
		if isOfUse {
			lack.add(measure.free(node.Name), -1)
		}
		name := domainOf(node, g.survive)
		if name != "" {
			if byDomain[name] == nil {
				byDomain[name] = measure.zero()
			}
			byDomain[name].add(measure.free(node.Name), 1)
			for _, pod := range p.movable(node.Name) {
				byDomain[name].add(measure.requests(pod), 1)
			}
		}
	}
	g.raiseBound(g.lackToSurvive(lack, byDomain))
}

// lackToSurvive adds to a lack what the loss of a domain takes away. New nodes are lost with their domain too.
func (g *growing) lackToSurvive(lack amounts, byDomain map[string]amounts) amounts {
	staysInDomains := len(byDomain) > 1 && !slices.ContainsFunc(g.shapes, func(s *Shape) bool { return byDomain[s.node.Labels[g.survive]] == nil })
	needed := slices.Clone(lack)
	for r := range lack {
		sum := 0.0
		for _, lost := range byDomain {
			needed[r] = max(needed[r], lack[r]+lost[r])
			sum += max(lack[r]+lost[r], 0)
		}
		if staysInDomains && g.survive != corev1.LabelHostname {
			needed[r] = max(needed[r], sum/float64(len(byDomain)-1))
		}
	}
	return needed
}

// raiseBound prices a lack by each resource, and by mixes of two. No shape gives more of any mix for its price than the best.
func (g *growing) raiseBound(lack amounts) {
	const mixes = 20
	for a := range lack {
		for b := range lack[:a+1] {
			for step := 0; step <= mixes && lack[a] > 0 && lack[b] > 0; step++ {
				share := float64(step) / mixes
				best := 0.0
				for i, shape := range g.shapes {
					best = max(best, (share*g.capacity[i][a]/lack[a]+(1-share)*g.capacity[i][b]/lack[b])/shape.Price)
				}
				if best > 0 && 1/best > g.bound+tolerance {
					g.bound = 1 / best
					g.scarcest = string(g.gauge.resources[b])
					if share > 0.5 {
						g.scarcest = string(g.gauge.resources[a])
					}
				}
			}
		}
	}
	var prices []float64
	for _, shape := range g.shapes {
		prices = append(prices, shape.Price)
	}
	if allEqual(prices) {
		g.bound = math.Ceil(g.bound/prices[0]-tolerance) * prices[0]
	} else if g.bound > 0 {
		g.bound = max(g.bound, slices.Min(prices))
	}
	g.bound = roundCost(g.bound)
}

// fractionalPrice is the least that a pod's share of a node costs, among the allowed shapes. It is 0 if none holds the pod.
func (g *growing) fractionalPrice(requests amounts, allowed []bool) (least float64) {
	for i, shape := range g.shapes {
		if !allowed[i] || !g.capacity[i].covers(requests) {
			continue
		}
		share := tolerance
		for r, amount := range requests {
			if amount > 0 {
				share = max(share, amount/g.capacity[i][r])
			}
		}
		least = min(cmp.Or(least, math.Inf(1)), share*shape.Price)
	}
	return least
}

// play is the proof.
func (g *growing) play(p *player, found *grown) {
	p.wanted = slices.DeleteFunc(slices.Clone(p.pendingAtStart), func(ref eventlog.Ref) bool {
		pod := p.state.PodOf(ref)
		return pod == nil || pod.Pending() && !p.isWanted(pod)
	})
	for _, step := range found.steps {
		if p.applied == nil && (step.Action == ActionApply || step.Action == ActionScale) {
			g.applyWanted(p, found.objects)
		}
		if step.Action != ActionApply {
			p.take(step)
		}
	}
	if p.applied == nil {
		g.applyWanted(p, found.objects)
	}
	p.applied.Rest(p.ctx)
}

func (g *growing) applyWanted(p *player, objects []eventlog.Object) {
	before := p.state.Seq()
	p.apply(objects)
	for _, pod := range p.state.PodsWhere(func(pod *projector.Pod) bool { return pod.Since > before && p.isWanted(pod) }) {
		p.wanted = append(p.wanted, pod.Ref)
	}
}

func (g *growing) report(p *player, plan *Plan) {
	plan.Add = g.addition(plan.Steps)
	plan.Limit = Limit{Bound: &g.bound, Unit: "cost", Resource: g.scarcest, Text: "no plan can cost less than " + costText(g.bound)}
	if g.estimated {
		plan.Assumptions = append(plan.Assumptions, assumeSizes)
	}
	if g.survive != "" {
		for _, d := range p.domains(g.survive) {
			began := p.begin()
			p.lose(d)
			plan.Losses = append(plan.Losses, p.loss(d, began.removals))
			p.rollback(began)
		}
		slices.SortStableFunc(plan.Losses, worstFirst)
		plan.OK = plan.OK && plan.failingLosses() == 0
		plan.Assumptions = append(p.Assumptions(), slices.DeleteFunc(plan.Assumptions, func(text string) bool { return slices.Contains(p.Assumptions(), text) })...)
	}
	plan.Answer = addAnswer(plan)
}

func (g *growing) addition(steps []Step) *Addition {
	addition := &Addition{Shapes: []ShapeCount{}}
	for _, shape := range g.shapes {
		row := ShapeCount{Shape: shape.Name, Zone: shape.zone(), Price: roundCost(shape.Price)}
		if g.survive != corev1.LabelTopologyZone && g.survive != corev1.LabelHostname {
			row.Domain = shape.node.Labels[g.survive]
		}
		for _, step := range steps {
			if step.shape == shape {
				row.Count++
			}
		}
		if row.Count > 0 {
			addition.Shapes = append(addition.Shapes, row)
			addition.Count += row.Count
			addition.Cost = roundCost(addition.Cost + float64(row.Count)*shape.Price)
		}
	}
	return addition
}

func addAnswer(plan *Plan) string {
	add := fmt.Sprintf("Add %s at a cost of %s", words.Plural(plan.Add.Count, "node"), costText(plan.Add.Cost))
	if plan.Add.Count == 0 {
		add = "Add no node"
	}
	switch {
	case len(plan.Stranded) > 0 && plan.TimedOut:
		return fmt.Sprintf("The time ran out with %s still stranded. %s for the others.", words.Plural(len(plan.Stranded), "pod"), add)
	case len(plan.Stranded) > 0:
		return fmt.Sprintf("No: more nodes of these shapes do not help %s, such as %s. %s for the others.", words.Plural(len(plan.Stranded), "pod"), plan.Stranded[0].Pod, add)
	case !plan.OK:
		worst := plan.Losses[0]
		return fmt.Sprintf("No: even with more nodes, losing %s strands %s. %s for the rest.", worst.Domain, words.Plural(worst.Stranded, "pod"), add)
	case plan.Add.Count > 0:
		add += "; " + plan.Limit.Text
	}
	add += ". Every pod then runs"
	if len(plan.Losses) > 0 {
		add += ", and the cluster survives any one loss"
	}
	return add + "." + plan.sideEffects()
}
