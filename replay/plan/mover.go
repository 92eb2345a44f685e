package plan

import (
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// mostRefusals ends the moves, since the scheduler then has rules that the arrangement does not know.
const mostRefusals = 20

// mover evicts pods until they run as an arrangement has them. Like pods stand in for one another.
type mover struct {
	*shrinkRun
	goal    *arrangement
	numbers map[string]int // of the nodes

	// lacking has, by node, a piece for each pod that is still to come there.
	lacking map[string][]*piece
	// surplus has the pods that are still to go from the nodes that stay, and evacuees those on the nodes that leave.
	surplus, evacuees sources
	surplusOrder      []*piece // the keys of surplus
	// overGoal is how many more pods a zone has than it should end with.
	overGoal map[pieceInZone]int

	// toFill are the nodes that may have room for a pod that they lack.
	toFill   []string
	refusals int
}

// sources are running pods that are to move.
type sources map[*piece][]source

type source struct {
	pod  eventlog.Ref
	zone string
}

// moveInto first moves pods among the nodes that stay, while those still have the room that the leaving nodes' pods will
// take. Where nodes wait for one another's room, a pod goes by way of a leaving node. The pods that it cannot
// move stay where they are. In the end just the leaving nodes are cordoned, besides those that were before.
func (r *shrinkRun) moveInto(goal *arrangement) {
	m := newMover(r, goal)
	for before := -1; len(r.Removals()) > before; {
		before = len(r.Removals())
		m.toFill = slices.Clone(r.names)
		m.fill(m.surplus)
		for _, p := range m.surplusOrder {
			m.parkAll(p)
		}
		m.toFill = slices.Clone(r.names)
		m.fill(m.evacuees)
	}
	for node, name := range r.names {
		switch {
		case r.leaving.Has(node) && !r.state.Node(name).Spec.Unschedulable:
			r.takeOn(ActionCordon, name)
		case !r.leaving.Has(node) && !r.plan.nodes[node].Spec.Unschedulable:
			r.reopen(name)
		}
	}
}

func newMover(r *shrinkRun, goal *arrangement) *mover {
	m := &mover{
		shrinkRun: r, goal: goal, numbers: map[string]int{},
		lacking: map[string][]*piece{}, surplus: sources{}, evacuees: sources{}, overGoal: map[pieceInZone]int{},
	}
	for _, b := range goal.bins {
		name := r.names[b.node]
		for _, one := range b.items {
			m.lacking[name] = append(m.lacking[name], one.piece)
			m.overGoal[pieceInZone{piece: one.piece, zone: b.zone}]--
		}
	}
	for node, name := range r.names {
		m.numbers[name] = node
		now := goal.binOf(node, name, r.movesForOthers)
		// The goal has room for the pinned pods where they are, and no like pod may take that from them.
		for _, pinned := range []bool{true, false} {
			for _, one := range now.items {
				if one.pinned == pinned {
					m.classify(one, now)
				}
			}
		}
	}
	return m
}

// classify finds out whether a pod that runs at the start must move.
func (m *mover) classify(one item, now *bin) {
	m.overGoal[pieceInZone{piece: one.piece, zone: now.zone}]++
	name := m.names[now.node]
	found := source{pod: one.pod, zone: now.zone}
	switch {
	case m.leaving.Has(now.node):
		m.evacuees[one.piece] = append(m.evacuees[one.piece], found)
	case m.lacks(name, one.piece):
		m.noteArrival(name, one.piece)
	default:
		if m.surplus[one.piece] == nil {
			m.surplusOrder = append(m.surplusOrder, one.piece)
		}
		m.surplus[one.piece] = append(m.surplus[one.piece], found)
	}
}

func (m *mover) lacks(node string, p *piece) bool { return slices.Contains(m.lacking[node], p) }

func (m *mover) noteArrival(node string, p *piece) {
	i := slices.Index(m.lacking[node], p)
	m.lacking[node] = slices.Delete(m.lacking[node], i, i+1)
}

func (m *mover) zoneOfNode(node string) string { return zoneOf(m.plan.nodes[m.numbers[node]]) }

// takesNow reports whether a node has room for a pod at present, and would have it.
func (m *mover) takesNow(node string, p *piece) bool {
	return m.gauge.free(node).covers(p.requests) && m.goal.binOf(m.numbers[node], node, m.movesForOthers).allows(p, nil)
}

func (m *mover) givesUp() bool { return m.refusals >= mostRefusals || m.stopped() }

// fill moves pods to the nodes in toFill, and then to the nodes that those pods have left.
func (m *mover) fill(from sources) {
	for len(m.toFill) > 0 && !m.givesUp() {
		node := m.toFill[0]
		m.toFill = m.toFill[1:]
		for _, p := range slices.Clone(m.lacking[node]) {
			m.fetch(from, p, node)
		}
	}
}

// fetch brings a node the pods of a piece that it lacks. A pod may land on another node that lacks it, and one more is then fetched.
func (m *mover) fetch(from sources, p *piece, node string) {
	lacksIt := func(node string) bool { return m.lacks(node, p) }
	for lacksIt(node) && !m.givesUp() {
		i := m.sourceFor(from[p], p, m.zoneOfNode(node))
		if i < 0 || !m.takesNow(node, p) {
			return
		}
		landed := m.moveOne(p, from[p][i], node, lacksIt)
		if landed == nil {
			return
		}
		from[p] = slices.Delete(from[p], i, i+1)
		m.noteArrival(landed.Node(), p)
	}
}

// sourceFor returns the index of a pod that can move to a zone, or -1. A pod that is counted by zone changes its zone only towards the goal.
func (m *mover) sourceFor(candidates []source, p *piece, zone string) int {
	return slices.IndexFunc(candidates, func(s source) bool {
		isTowardsGoal := m.overGoal[pieceInZone{piece: p, zone: s.zone}] > 0 && m.overGoal[pieceInZone{piece: p, zone: zone}] < 0
		wasPreempted := m.state.PodOf(s.pod) == nil
		return !wasPreempted && (p.zones == nil || s.zone == zone || isTowardsGoal)
	})
}

// parkAll moves a piece's surplus to leaving nodes, one pod at a time. The room that each frees may spare the next that.
func (m *mover) parkAll(p *piece) {
	isLeaving := func(node string) bool { return m.leaving.Has(m.numbers[node]) }
	for _, node := range m.names {
		for isLeaving(node) && !m.givesUp() {
			i := m.sourceFor(m.surplus[p], p, m.zoneOfNode(node))
			if i < 0 || !m.takesNow(node, p) {
				break
			}
			landed := m.moveOne(p, m.surplus[p][i], node, isLeaving)
			if landed == nil {
				break
			}
			m.surplus[p] = slices.Delete(m.surplus[p], i, i+1)
			m.evacuees[p] = append(m.evacuees[p], source{pod: landed.Ref, zone: m.zoneOfNode(landed.Node())})
			m.fill(m.surplus)
		}
	}
}

// moveOne evicts a pod, and returns its replacement. It changes nothing and returns nil if the scheduler would put
// that neither on the target nor on another node that wants it.
func (m *mover) moveOne(p *piece, s source, target string, wants func(node string) bool) *projector.Pod {
	pod := m.state.PodOf(s.pod)
	home := pod.Node()
	zone := m.zoneOfNode(target)
	isCounted := p.zones != nil || p.zone != ""
	isAsGood := func(node string) bool { return wants(node) && (!isCounted || m.zoneOfNode(node) == zone) }
	landed := m.steer(target, isAsGood, func() *projector.Pod {
		// Otherwise the replacement might come back, if the old pod happens to be gone before it is tried.
		m.cordonForAWhile(home)
		first := len(m.Removals())
		blocker := m.evictAndCheck(pod)
		if blocker != nil || m.Err() != nil {
			return nil
		}
		return m.state.PodOf(m.Removals()[first].Replacement)
	})
	if landed == nil {
		m.refusals++
		return nil
	}
	m.overGoal[pieceInZone{piece: p, zone: s.zone}]--
	m.overGoal[pieceInZone{piece: p, zone: zone}]++
	m.toFill = append(m.toFill, home)
	return landed
}
