package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/cockroachdb/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/filter"
	"github.com/berth-scheduler/berth/replay/words"
)

// DrainQuery asks whether some nodes can be drained.
type DrainQuery struct {
	// The nodes are those that are named, or else those that the Selector matches.
	Names    []string
	Selector filter.Selector
	// Add holds nodes, and whatever else they need, to apply first. They come from manifest.Set.Admit.
	Add []eventlog.Object
	// Batch is how many nodes are emptied together. With 0 it is one, or all if only that works.
	Batch int
	// Uncordon puts each batch back into service before the next is cordoned.
	Uncordon bool
	Eviction
}

// Batch is nodes that a drain empties together.
type Batch struct {
	Nodes []string `json:"nodes"`
	// Evicted counts the pods that leave them.
	Evicted int `json:"evicted"`
}

// drainOrder is one way to drain.
type drainOrder struct {
	batch int
	// first holds the pods that an earlier order stranded. They, and their nodes, go before the others.
	first sets.Set[string]
}

// Drain plans a drain. If the first order strands pods it tries a few more, and returns the best.
func (c *Cluster) Drain(ctx context.Context, q DrainQuery) (*Plan, error) {
	const mostOrders = 6
	var best *Plan
	order := drainOrder{batch: max(q.Batch, 1), first: sets.New[string]()}
	for tried := 1; tried <= mostOrders; tried++ {
		plan, err := c.proveDrain(ctx, &q, order)
		if err != nil {
			return nil, err
		}
		if best == nil || len(plan.Blockers) < len(best.Blockers) {
			best = plan
		}
		next := order.after(plan)
		if q.Batch == 0 && !q.Uncordon && tried == mostOrders/2 {
			next.batch = len(plan.Nodes)
		}
		if !plan.lacksRoom() {
			break
		}
		if c.timedOut() {
			best.TimedOut = true
			break
		}
		order = next
	}
	return best, nil
}

func (o drainOrder) after(plan *Plan) drainOrder {
	o.first = o.first.Clone()
	for _, pod := range plan.Stranded {
		o.first.Insert(pod.Pod)
	}
	return o
}

func (c *Cluster) proveDrain(ctx context.Context, q *DrainQuery, order drainOrder) (*Plan, error) {
	var d *draining
	_, plan, err := c.prove(ctx, "drain", func(p *player) { d = p.drain(q, order) })
	if err != nil {
		return nil, err
	}
	plan.Batches = d.batches
	blocked := sets.New[string]()
	for _, pod := range plan.Stranded {
		plan.Blockers = append(plan.Blockers, Blocker{Node: pod.From, Pod: pod.Pod, Cause: pod.Cause, Message: pod.Reason})
		blocked.Insert(pod.From)
	}
	for i, node := range plan.Nodes {
		if node.Fate == FateDrained && blocked.Has(node.Name) {
			plan.Nodes[i].Fate = FateBlocked
		}
	}
	if plan.lacksRoom() {
		plan.Limit.Text = "None of the orders that were tried finds room for every pod."
	}
	plan.Answer = drainAnswer(plan, len(d.nodes))
	return plan, nil
}

// selectNodes returns the nodes that are named, or else those that match.
func (p *player) selectNodes(names []string, selector filter.Selector) []string {
	for _, name := range names {
		if p.state.Node(name) == nil {
			p.Fail(errors.WithHint(errors.Newf("there is no node %q", name), "'berth state nodes' lists them"))
			return nil
		}
	}
	if len(names) > 0 {
		return sets.List(sets.New(names...))
	}
	var matching []string
	for _, node := range p.state.Nodes() {
		if selector.Matches(node.Labels) {
			matching = append(matching, node.Name)
		}
	}
	if len(matching) == 0 {
		p.Fail(errors.WithHint(errors.Newf("no node matches the selector %q", selector.String()), "'berth state nodes' lists them"))
	}
	return matching
}

// draining is the state of one drain.
type draining struct {
	*player
	query *DrainQuery
	order drainOrder
	gauge *gauge

	nodes   []string
	batches []Batch
}

func (p *player) drain(q *DrainQuery, order drainOrder) *draining {
	p.mayDelete = true
	nodes := p.selectNodes(q.Names, q.Selector)
	if len(q.Add) > 0 {
		p.apply(q.Add)
		p.wait()
	}
	d := &draining{player: p, query: q, order: order, gauge: newGauge(p, p.state.Nodes()), nodes: nodes}
	d.sortNodes(nodes)
	if !q.Uncordon {
		p.takeOn(ActionCordon, nodes...)
	}
	for batch := range slices.Chunk(nodes, order.batch) {
		p.cluster.progress(len(d.batches)*order.batch, len(nodes))
		first := len(p.steps)
		d.drainBatch(batch)
		d.noteBatch(batch, p.steps[first:])
		if d.stopsHere() {
			break
		}
	}
	if !q.Uncordon {
		d.checkEmpty(nodes)
	}
	return d
}

// noteBatch lists a batch that is done, and gives its number to its steps.
func (d *draining) noteBatch(nodes []string, steps []Step) {
	batch := Batch{Nodes: nodes}
	for i := range steps {
		steps[i].Batch = len(d.batches) + 1
		if steps[i].Action == ActionEvict {
			batch.Evicted++
		}
	}
	d.batches = append(d.batches, batch)
}

func (d *draining) hardestFirst(a, b *projector.Pod) int {
	rank := func(pod *projector.Pod) int {
		if len(d.order.first) > 0 && d.order.first.Has(d.origin(pod.Ref).String()) {
			return 0
		}
		return 1
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), d.gauge.largestFirst(a, b))
}

// sortNodes orders nodes by their hardest pod. Empty ones come first.
func (d *draining) sortNodes(nodes []string) {
	hardest := map[string]*projector.Pod{}
	for _, node := range nodes {
		pods := d.movable(node)
		if len(pods) > 0 {
			hardest[node] = slices.MinFunc(pods, d.hardestFirst)
		}
	}
	slices.SortStableFunc(nodes, func(a, b string) int {
		switch {
		case hardest[a] == hardest[b]:
			return 0
		case hardest[a] == nil:
			return -1
		case hardest[b] == nil:
			return 1
		}
		return d.hardestFirst(hardest[a], hardest[b])
	})
}

func (d *draining) drainBatch(nodes []string) {
	if d.query.Uncordon {
		d.takeOn(ActionCordon, nodes...)
	}
	known := len(d.blockers)
	var pods []*projector.Pod
	for _, node := range nodes {
		d.fates[node] = FateDrained
		pods = append(pods, d.evictable(node)...)
	}
	slices.SortStableFunc(pods, d.hardestFirst)
	d.evictAll(pods)
	for _, blocker := range d.blockers[known:] {
		d.fates[blocker.Node] = FateBlocked
	}
	if d.query.Uncordon {
		d.checkEmpty(nodes)
	}
	if d.query.Uncordon && !d.stopsHere() {
		d.takeOn(ActionUncordon, nodes...)
		d.wait()
	}
}

// stopsHere ends an upgrade in place at the batch that strands a pod, which would be down until its node returned.
func (d *draining) stopsHere() bool { return d.query.Uncordon && len(d.unplaced(d.start)) > 0 }

// evictable returns nothing if any pod is refused, since kubectl drain then leaves the whole node alone.
// It then also notes what is known to block the other pods, so that one plan names all that must be put right.
func (d *draining) evictable(node string) []*projector.Pod {
	pods := d.movable(node)
	if !slices.ContainsFunc(pods, func(pod *projector.Pod) bool { return d.refusal(pod, d.query.Eviction) != nil }) {
		return pods
	}
	for _, pod := range pods {
		d.block(d.obstacle(pod, d.query.Eviction))
	}
	return nil
}

// evictAll tries the refused pods again for as long as others go, since that may restore a budget.
func (d *draining) evictAll(pods []*projector.Pod) {
	for {
		var refused []*projector.Pod
		var blockers []Blocker
		for _, pod := range pods {
			if d.state.PodOf(pod.Ref) == nil { // It was preempted, or its Job failed.
				continue
			}
			blocker := d.evict(pod)
			if blocker != nil {
				refused = append(refused, pod)
				blockers = append(blockers, *blocker)
			}
		}
		if len(refused) == len(pods) {
			d.blockers = append(d.blockers, blockers...)
			return
		}
		pods = refused
	}
}

// checkEmpty finds the replacements that came back to a drained node.
func (d *draining) checkEmpty(nodes []string) {
	for _, node := range nodes {
		if d.fates[node] != FateDrained {
			continue
		}
		for _, pod := range d.movable(node) {
			const message = "it tolerates the cordon, so its replacement lands on a node that is being drained"
			d.block(&Blocker{Node: node, Pod: d.origin(pod.Ref).String(), Cause: BlockedByToleratedCordon, Message: message})
			d.fates[node] = FateBlocked
		}
	}
}

func drainAnswer(plan *Plan, asked int) string {
	nodes := words.Plural(asked, "node")
	if plan.OK {
		return fmt.Sprintf("Yes: %s can be drained, which moves %s.", nodes, words.Plural(len(plan.Placements), "pod")) + plan.sideEffects()
	}
	first := plan.Blockers[0]
	answer := "No: the drain of " + nodes + " is blocked"
	if len(plan.Stranded) > 0 {
		answer += ", and strands " + words.Plural(len(plan.Stranded), "pod")
	}
	if first.Cause == BlockedByNoRoom {
		first.Message = "no other node has room for it"
	}
	return fmt.Sprintf("%s. On %s, %s: %s.", answer, first.Node, first.Pod, first.Message) + plan.sideEffects()
}

func (plan *Plan) lacksRoom() bool {
	return slices.ContainsFunc(plan.Stranded, func(s Stranded) bool { return s.Cause == BlockedByNoRoom })
}
