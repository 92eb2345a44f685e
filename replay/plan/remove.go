package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/filter"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/replay/words"
)

// RemoveQuery asks which nodes can go.
type RemoveQuery struct {
	Selector filter.Selector
	// Shapes, if any, give the prices of the nodes of their instance types.
	Shapes []*Shape
	// ByCount seeks the most nodes, even if they have prices.
	ByCount bool
	// NodeByNode allows only a plan that empties one node after the other, and moves no pod from a node that stays.
	NodeByNode bool
	Eviction
}

// Removal is the nodes that can go. The plan's Blockers say why each of the other candidates stays.
type Removal struct {
	Nodes      []string `json:"nodes"` // in the order in which they become empty
	Count      int      `json:"count"`
	Candidates int      `json:"candidates"`
	// Cost is the sum of their prices, if they have any.
	Cost float64 `json:"cost,omitempty"`
	// NodeByNode says that each node is emptied before the next is begun, and that no other node loses a pod.
	NodeByNode bool `json:"nodeByNode"`
}

// shrinking is what a search for nodes to remove knows of the cluster. It is shared between the workers, which only read it.
type shrinking struct {
	*inventory
	cluster *Cluster
	query   *RemoveQuery
	gauge   *gauge

	costs     []float64 // by node; 0 for one that cannot go
	totalCost float64   // of all the nodes
	priced    bool
	estimated bool
	selected  int
	pinned    []Blocker
	order     []int // the nodes that may go, the best first
	pending   []eventlog.Key
	// bound is the most that any plan can remove, and scarcest the resource that counts most in that.
	bound    float64
	scarcest string
}

// Remove finds the most nodes, or the most cost, that can go without stranding a pod.
func (c *Cluster) Remove(ctx context.Context, q RemoveQuery) (*Plan, error) {
	s, attempts, err := c.searchRemovals(ctx, &q)
	if err != nil {
		return nil, err
	}
	timedOut := c.timedOut()
	// The last resort starts from the empty plan, and removes what can go one node at a time.
	for _, found := range append(attempts, &shrunk{}) {
		var staying []Blocker
		_, plan, err := c.prove(ctx, "remove", func(p *player) { staying = s.play(p, found, timedOut) })
		if err != nil {
			return nil, err
		}
		if plan.OK {
			plan.TimedOut = timedOut
			s.report(plan, staying)
			return plan, nil
		}
	}
	return nil, errors.WithHint(errors.New("each plan that was found strands a pod when it is played with the real queue"), "give -l fewer nodes")
}

func (c *Cluster) searchRemovals(ctx context.Context, q *RemoveQuery) (*shrinking, []*shrunk, error) {
	w, err := c.newWorkers(ctx)
	if err != nil {
		return nil, nil, err
	}
	s, err := newShrinking(w.players[0], q)
	if err != nil {
		return nil, nil, err
	}
	attempts, err := s.search(ctx, w)
	if err != nil {
		return nil, nil, err
	}
	best := &shrunk{}
	if len(attempts) > 0 {
		best = attempts[0]
	}
	tighter, err := s.searchArrangements(ctx, w, best)
	attempts = append(attempts, tighter...)
	slices.SortStableFunc(attempts, (*shrunk).compare)
	return s, attempts, err
}

func newShrinking(p *player, q *RemoveQuery) (*shrinking, error) {
	selected := sets.New(p.selectNodes(nil, q.Selector)...)
	g := newGauge(p, p.state.Nodes())
	s := &shrinking{cluster: p.cluster, query: q, gauge: g.on(nil), selected: len(selected)}
	s.inventory = newInventory(p, g, func(pod *projector.Pod) bool {
		return p.WorkloadOf(pod.Value).Kind != "Pod" || !q.forScaleDown(pod.Value).Force
	}, nil)
	for _, pod := range p.state.PodsWhere(p.isWanted) {
		s.pending = append(s.pending, pod.Key)
	}
	if err := s.setCosts(); err != nil {
		return nil, err
	}
	for i, node := range s.nodes {
		s.totalCost += s.costs[i]
		if !selected.Has(node.Name) {
			s.costs[i] = 0
			continue
		}
		blocker := p.pin(node, q.Eviction)
		if blocker != nil {
			s.costs[i] = 0
			s.pinned = append(s.pinned, *blocker)
		} else {
			s.order = append(s.order, i)
		}
	}
	s.sortCandidates()
	s.setBound()
	return s, p.Err()
}

func (s *shrinking) setCosts() (err error) {
	s.costs = make([]float64, len(s.nodes))
	for i, node := range s.nodes {
		s.costs[i], err = priceOf(node)
		if err != nil {
			return err
		}
		kind := node.Labels[corev1.LabelInstanceTypeStable]
		for _, shape := range s.query.Shapes {
			if kind != "" && kind == cmp.Or(shape.node.Labels[corev1.LabelInstanceTypeStable], shape.Name) {
				s.costs[i] = cmp.Or(s.costs[i], shape.Price)
			}
		}
		s.priced = s.priced || s.costs[i] > 0 && !s.query.ByCount
	}
	if s.priced {
		s.estimated = fillPrices(s.costs, s.nodes)
	} else {
		s.costs = slices.Repeat([]float64{1}, len(s.nodes))
	}
	return nil
}

// controlPlaneLabel marks a node that looks empty, since the control plane runs in static pods.
const controlPlaneLabel = "node-role.kubernetes.io/control-plane"

// pin returns what keeps a node from going however much room there is, or nil.
func (p *player) pin(node *corev1.Node, e Eviction) *Blocker {
	if _, runsControlPlane := node.Labels[controlPlaneLabel]; runsControlPlane {
		return &Blocker{Node: node.Name, Cause: BlockedByControlPlane, Message: "it runs the control plane"}
	}
	blocker := nodeAnnotationBlocker(node)
	if blocker != nil && !e.IgnoreAnnotations {
		return blocker
	}
	for _, pod := range p.movable(node.Name) {
		obstacle := p.obstacle(pod, e.forScaleDown(pod.Value))
		if obstacle != nil {
			return obstacle
		}
	}
	return nil
}

// sortCandidates puts first the nodes that cost the most for what they hold. Among like ones it takes from each zone
// in proportion, and there the emptiest first.
func (s *shrinking) sortCandidates() {
	type kind struct {
		worth float32 // Rounding makes nodes alike that differ by a few bytes.
		zone  string
	}
	kindOf := func(node int) kind {
		return kind{worth: float32(s.capacity[node].dot(s.gauge.weights) / s.costs[node]), zone: zoneOf(s.nodes[node])}
	}
	slices.SortStableFunc(s.order, func(a, b int) int { return cmp.Compare(s.load[a], s.load[b]) })
	kinds := make([]kind, len(s.nodes))
	turn := make([]float64, len(s.nodes))
	counts := map[kind]float64{}
	for _, node := range s.order {
		kinds[node] = kindOf(node)
		counts[kinds[node]]++
		turn[node] = counts[kinds[node]]
	}
	for _, node := range s.order {
		turn[node] /= counts[kinds[node]] + 1
	}
	slices.SortStableFunc(s.order, func(a, b int) int {
		return cmp.Or(cmp.Compare(kinds[a].worth, kinds[b].worth), cmp.Compare(turn[a], turn[b]))
	})
}

func (s *shrinking) setBound() {
	kept, resource := s.leastCost(func(d *demand) (float64, string) { return s.leastKept(d, s.costs) })
	s.bound = roundCost(max(s.costOf(s.order)-kept, 0))
	s.scarcest = resource
}

func (s *shrinking) costOf(nodes []int) (cost float64) {
	for _, node := range nodes {
		cost += s.costs[node]
	}
	return cost
}

// play is the proof. After the steps that were found it tries each other candidate, and returns why those must stay that do.
func (s *shrinking) play(p *player, found *shrunk, timedOut bool) (staying []Blocker) {
	p.mayDelete = true
	for _, step := range found.steps {
		p.take(step)
	}
	if len(p.blockers) > 0 || len(p.unplaced(p.start)) > 0 {
		return nil
	}
	run := s.newRun(p, found.leaving)
	for _, node := range run.others() {
		blocker := run.lack(node)
		if blocker == nil && timedOut {
			blocker = &Blocker{Node: s.nodes[node].Name, Cause: BlockedByTimeout, Message: "the time ran out before it was tried"}
		}
		if blocker == nil {
			blocker = run.removeForGood(node)
		}
		if blocker != nil {
			staying = append(staying, *blocker)
		}
	}
	p.takeOn(ActionDelete, run.inOrderOfEmptying()...)
	p.Rest(p.ctx)
	return staying
}

func (s *shrinking) report(plan *Plan, staying []Blocker) {
	removal := &Removal{Nodes: []string{}, Candidates: s.selected}
	for _, step := range plan.Steps {
		if step.Action == ActionDelete {
			removal.Nodes = append(removal.Nodes, step.Node)
		}
	}
	removal.Count = len(removal.Nodes)
	removal.NodeByNode = isNodeByNode(plan.Steps, sets.New(removal.Nodes...))
	plan.Remove = removal
	plan.OK = removal.Count > 0
	plan.Blockers = append(append(plan.Blockers, s.pinned...), staying...)
	slices.SortFunc(plan.Blockers, func(a, b Blocker) int { return cmp.Compare(a.Node, b.Node) })
	plan.Limit = Limit{Bound: new(s.bound), Unit: "nodes", Resource: s.scarcest, Text: "no plan can remove more than " + costText(s.bound)}
	plan.Answer = fmt.Sprintf("Remove %d of %s", removal.Count, words.Plural(s.selected, "node"))
	if s.priced {
		removed := sets.New(removal.Nodes...)
		removal.Cost = roundCost(s.costOf(slices.DeleteFunc(slices.Clone(s.order), func(node int) bool { return !removed.Has(s.nodes[node].Name) })))
		plan.Answer += ", which saves " + costText(removal.Cost)
		plan.Limit.Unit = "cost"
		plan.Limit.Text = "no plan can save more than " + costText(s.bound)
	}
	if plan.OK {
		plan.Answer += fmt.Sprintf("; %s. That moves %s.%s", plan.Limit.Text, words.Plural(len(plan.Placements), "pod"), plan.sideEffects())
	} else {
		plan.Answer = fmt.Sprintf("No: none of %s can be removed; %s.", words.Plural(s.selected, "node"), plan.Limit.Text)
	}
	if s.estimated {
		plan.Assumptions = append(plan.Assumptions, assumeSizes)
	}
	if !removal.NodeByNode {
		plan.Assumptions = append(plan.Assumptions, "The evictions go back and forth between nodes, which kubectl drain does not. --node-by-node finds a plan that does without.")
	}
}

func isNodeByNode(steps []Step, removed sets.Set[string]) bool {
	begun := sets.New[string]()
	current := ""
	for _, step := range steps {
		if step.Action != ActionEvict || step.Node == current {
			continue
		}
		if begun.Has(step.Node) || !removed.Has(step.Node) {
			return false
		}
		current = step.Node
		begun.Insert(current)
	}
	return true
}

// isReplica reports whether a workload replaces a pod at once, and at no cost to itself.
func isReplica(w simulate.Workload) bool {
	return w.Kind == "Deployment" || w.Kind == "ReplicaSet" || w.Kind == "ReplicationController"
}
