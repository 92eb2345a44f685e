package plan

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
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
	// NoCordons allows only a plan that cordons no node.
	NoCordons bool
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
		plan.TimedOut = timedOut
		g.report(p, plan)
		isProved := len(plan.Stranded) <= found.stranded && plan.exposed() <= found.exposed
		if !isProved {
			attempts = slices.DeleteFunc(append(attempts, g.extend(p, found)), func(a *grown) bool { return a == nil })
			slices.SortStableFunc(attempts, (*grown).compare)
		}
		if p.Err() != nil {
			return nil, p.Err()
		}
		if best == nil || cmp.Or(cmp.Compare(len(plan.Stranded), len(best.Stranded)), cmp.Compare(plan.exposed(), best.exposed())) < 0 {
			best = plan
		}
		if isProved || len(attempts) == 0 {
			break
		}
	}
	return best, nil
}

// exposed sums the pods that each loss strands.
func (plan *Plan) exposed() (pods int) {
	for _, loss := range plan.Losses {
		pods += loss.Stranded
	}
	return pods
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
	g.measureShapes(p)
	g.setBound(p)
	attempts, err := g.search(ctx, w)
	return g, attempts, err
}

// measureShapes finds the room that a new node has once the DaemonSets, with those of the manifests, have theirs.
func (g *growing) measureShapes(p *player) {
	began := p.begin()
	defer p.rollback(began)
	for _, object := range g.query.Objects {
		switch object.(type) {
		case *appsv1.DaemonSet, *schedulingv1.PriorityClass, *nodev1.RuntimeClass:
			p.Put(object)
		}
	}
	for _, shape := range g.shapes {
		name := p.add(shape)
		p.Rest(p.ctx)
		g.capacity = append(g.capacity, g.gauge.on(p).free(name))
	}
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
	for _, label := range []string{corev1.LabelOSStable, corev1.LabelArchStable} {
		g.shapes = withUsualLabel(g.shapes, label, p.domains(label))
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
	before := p.state.Seq()
	for _, step := range found.steps {
		isOfManifests := step.Action == ActionApply && step.created == nil || step.Action == ActionAdd && step.shape == nil
		if p.applied == nil && (isOfManifests || step.created != nil) {
			p.apply(found.objects)
		}
		if !isOfManifests {
			p.take(step)
		}
	}
	if p.applied == nil {
		p.apply(found.objects)
	}
	p.rest()
	g.listWanted(p, before)
}

// listWanted is for the end of the proof, since a rollout creates its pods on the way.
func (g *growing) listWanted(p *player, before uint64) {
	given := sets.New[simulate.Workload]()
	for _, object := range g.query.Objects {
		if _, isDaemonSet := object.(*appsv1.DaemonSet); isDaemonSet {
			given.Insert(simulate.Workload{Kind: "DaemonSet", Key: eventlog.KeyOf(object)})
		}
	}
	wasPending := sets.New(p.pendingAtStart...)
	for _, pod := range p.state.PodsWhere(func(pod *projector.Pod) bool { return pod.Since > before || wasPending.Has(pod.Ref) }) {
		workload := p.WorkloadOf(pod.Value)
		if p.isWanted(pod) || pod.Pending() && given.Has(workload) || !pod.Pending() && !workload.TiedToNode() {
			p.wanted = append(p.wanted, pod.Ref)
		}
	}
}

func (g *growing) report(p *player, plan *Plan) {
	plan.Add = g.addition(plan.Steps)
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
	if plan.OK { // The bound is on plans that do all that is asked, and any other may cost less.
		plan.Limit = Limit{Bound: &g.bound, Unit: "cost", Resource: g.scarcest, Text: "no plan can cost less than " + costText(g.bound)}
	}
	beyondHelp := p.state.PodsWhere(func(pod *projector.Pod) bool { return pod.Pending() && !pod.Terminating() && !p.isWanted(pod) })
	plan.Answer = addAnswer(plan, len(beyondHelp))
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

// addAnswer is given the number of pods that stay pending, but do not wait for a new node.
func addAnswer(plan *Plan, beyondHelp int) string {
	add := fmt.Sprintf("Add %s at a cost of %s", words.Plural(plan.Add.Count, "node"), costText(plan.Add.Cost))
	if plan.Add.Count == 0 {
		add = "Add no node"
	}
	switch {
	case len(plan.Stranded) > 0 && plan.TimedOut:
		return fmt.Sprintf("The time ran out with %s still stranded. %s for the others.", words.Plural(len(plan.Stranded), "pod"), add)
	case len(plan.Stranded) > 0:
		return fmt.Sprintf("No: more nodes of these shapes do not help %s, such as %s. %s for the others.", words.Plural(len(plan.Stranded), "pod"), plan.Stranded[0].Pod, add)
	case !plan.OK && plan.TimedOut:
		return fmt.Sprintf("The time ran out before the cluster could survive the loss of %s. %s for the rest.", plan.Losses[0].Domain, add)
	case !plan.OK:
		worst := plan.Losses[0]
		return fmt.Sprintf("No: even with more nodes, losing %s strands %s. %s for the rest.", worst.Domain, words.Plural(worst.Stranded, "pod"), add)
	case plan.Add.Count > 0:
		add += "; " + plan.Limit.Text
	}
	add += ". Every pod then runs"
	if beyondHelp > 0 {
		add += fmt.Sprintf(", except %d that a scheduling gate or a DaemonSet's own node holds back", beyondHelp)
	}
	if len(plan.Losses) > 0 {
		add += ", and the cluster survives any one loss"
	}
	return add + "." + plan.sideEffects()
}
