package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// arranging is an attempt that puts the held pods into an arrangement of the nodes that there are and of new ones.
type arranging struct {
	*growRun
	held *heldPods
	goal *arrangement
	// existing are the nodes that there are. The goal's nodes are these, and then the shapes.
	existing []*corev1.Node
	names    map[*bin]string       // of the new nodes that have been added
	created  sets.Set[*corev1.Pod] // of the held pods
}

// createArranged starts from a line-up, tightens it, and then creates the held pods one by one, each where it belongs.
func (r *growRun) createArranged(held *heldPods, seed int) {
	a := &arranging{growRun: r, held: held, names: map[*bin]string{}, created: sets.New[*corev1.Pod]()}
	a.existing = slices.DeleteFunc(r.state.Nodes(), func(node *corev1.Node) bool { return node.Spec.Unschedulable })
	k := newPacker(r.player, r.plan.gauge, Eviction{})
	k.gauge.weights = r.plan.weights()

	began := r.begin()
	line := r.tryHeld(held)
	a.goal = newArrangement(k.gauge, newReaches(r.player, slices.Concat(a.existing, r.plan.shapeNodes())), seed)
	a.startFrom(line)
	r.rollback(began)

	newCutter(a.goal).tighten(a.substitutes)
	a.createAll(k)
}

// startFrom takes the held pods that have found room as they run, and the others as they are lined up.
func (a *arranging) startFrom(line *lineUp) {
	isHeld := func(pod *projector.Pod) bool { return a.held.byKey[pod.Key] != nil }
	reaches := sets.New[*reach]()
	for key := range a.held.byKey {
		if pod := a.state.Pod(key); pod != nil {
			reaches.Insert(a.goal.reaches.of(pod))
		}
	}
	all := reaches.UnsortedList()
	for i, node := range a.existing {
		if slices.ContainsFunc(all, func(r *reach) bool { return r.allows[i] }) {
			a.goal.bins = append(a.goal.bins, a.goal.binOf(i, node.Name, isHeld))
		}
	}
	for i, shape := range line.shapes {
		b := a.newBin(shape)
		for _, pod := range line.runs[i] {
			b.put(item{piece: a.goal.of(pod, b.zone), pod: pod.Ref})
		}
		a.goal.bins = append(a.goal.bins, b)
	}
	for _, b := range a.goal.bins { // This does not go over those that are appended.
		a.separate(b)
	}
}

// separate gives a new node of its own to each held pod that breaks a rule where it is. A line-up knows fewer of
// the rules, and a spread over nodes lets more pods share one while the nodes are few.
func (a *arranging) separate(b *bin) {
	for i, one := range slices.Backward(b.items) {
		if one.pinned || b.allows(one.piece, []int{i}) {
			continue
		}
		for shape := range a.plan.shapes {
			own := a.newBin(shape)
			if own.zone == b.zone && own.room.covers(one.requests) && own.allows(one.piece, nil) {
				own.put(b.take(i))
				a.goal.bins = append(a.goal.bins, own)
				break
			}
		}
	}
}

func (a *arranging) newBin(shape int) *bin {
	b := a.goal.emptyBin(len(a.existing)+shape, a.plan.capacity[shape])
	b.price = a.plan.shapes[shape].Price
	return b
}

// shapeOf is negative for a node that exists.
func (a *arranging) shapeOf(b *bin) int { return b.node - len(a.existing) }

// substitutes returns enough new nodes of each shape for any trade.
func (a *arranging) substitutes() (bins []*bin) {
	for shape := range a.plan.shapes {
		for range mostTradedIn {
			bins = append(bins, a.newBin(shape))
		}
	}
	return bins
}

// delivery is a held pod that is still to be created, and its bin.
type delivery struct {
	item
	to *bin
}

// createAll fills one node after the other. It then creates the pods that are left, wherever they may land.
func (a *arranging) createAll(k *packer) {
	var left []delivery
	for _, b := range a.goal.bins {
		for _, one := range b.items {
			if !one.pinned {
				left = append(left, delivery{item: one, to: b})
			}
		}
	}
	for len(left) > 0 && !a.stopped() {
		left = a.deliver(k, left)
	}
	for _, step := range slices.Clone(a.steps) {
		if step.steers {
			a.reopen(step.Node)
		}
	}
	a.create(slices.DeleteFunc(slices.Clone(a.held.inOrder), a.created.Has)...)
	a.wait()
}

// deliver returns the deliveries for the next round. A rule may not let a pod onto its node yet, as when its zone is
// ahead of the others. Its like in that zone then wait too. If no pod could be created at all, those that were tried are given up.
func (a *arranging) deliver(k *packer, deliveries []delivery) (next []delivery) {
	var refused []delivery
	waits := sets.New[pieceInZone]()
	progress := false
	for _, d := range deliveries {
		like := pieceInZone{piece: d.piece, zone: d.to.zone}
		if waits.Has(like) || a.stopped() {
			next = append(next, d)
			continue
		}
		pod := a.held.byKey[d.pod.Key]
		landed := a.createOn(k, pod, a.provide(d.to))
		if landed {
			a.created.Insert(pod)
			progress = true
		} else {
			refused = append(refused, d)
			waits.Insert(like)
		}
	}
	if progress {
		next = append(next, refused...)
	}
	return next
}

// provide returns the name of a bin's node, which it adds if that does not exist yet.
func (a *arranging) provide(b *bin) string {
	shape := a.shapeOf(b)
	if shape < 0 {
		return a.existing[b.node].Name
	}
	if a.names[b] == "" {
		a.names[b] = a.add(a.plan.shapes[shape])
		a.added = append(a.added, shape)
	}
	return a.names[b]
}

// createOn reports whether it could bring a pod about on a node. If not, it changes nothing.
func (a *arranging) createOn(k *packer, pod *corev1.Pod, node string) bool {
	isTheNode := func(name string) bool { return name == node }
	landed := k.steer(node, isTheNode, func() *projector.Pod {
		a.create(pod)
		// Without this look, each node that would take the pod is cordoned in vain.
		report, err := a.Core().ExplainNode(eventlog.KeyOf(pod), nil, node)
		if err != nil || len(report.Nodes) > 0 && !report.Nodes[0].Feasible {
			return nil
		}
		a.wait()
		return a.state.Pod(eventlog.KeyOf(pod))
	})
	return landed != nil
}
