package scheduler

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/defaultpreemption"
)

// Once one domain has a plan, others are weighed only while the tries for all of them stay within these. They belong to the rules revision.
const (
	clearingTriesForEachMember = 8
	clearingSpareTries         = 2000
)

// clearingPlan says where the members go once some pods have left. It serves a preemption, which
// evicts those pods, and a hold, which waits for them. A trial has placed the quota without them.
type clearingPlan struct {
	in         *domain
	placements []placement
	cost       defaultpreemption.Cost
	victims    int
}

func (p *clearingPlan) isCheaperThan(other *clearingPlan) bool {
	if p.victims == 0 || other.victims == 0 {
		return p.victims < other.victims
	}
	order, _ := p.cost.Compare(other.cost)
	return order < 0
}

// clearing makes the plan for one domain.
type clearing struct {
	*groupAttempt
	plan   clearingPlan
	dryRun *defaultpreemption.DryRun
	// offers has, for each shape, the nodes on which victims make room, cheapest first. A
	// cost is from when the node was last weighed, and is checked before the node is taken.
	offers map[*memberShape][]offer
	// unplaced counts each shape's members that have no node yet.
	unplaced map[*memberShape]int
}

type offer struct {
	node *cluster.Node
	cost defaultpreemption.Cost // for each member that the victims make room for
}

func compareOffers(a, b offer) int {
	order, _ := a.cost.Compare(b.cost)
	return cmp.Or(order, strings.Compare(a.node.Name, b.node.Name))
}

// planClearing returns the cheapest plan among the domains, or nil. newDryRun says which pods may leave.
func (a *groupAttempt) planClearing(newDryRun func() *defaultpreemption.DryRun) (best *clearingPlan) {
	removable := newDryRun().Removable
	candidates := slices.DeleteFunc(slices.Clone(a.domains), func(in *domain) bool { return a.capacity(in, removable) < a.needed() })
	for _, in := range candidates {
		in.capacity = a.capacity(in, noPod)
	}
	slices.SortStableFunc(candidates, func(x, y *domain) int { return cmp.Compare(y.capacity, x.capacity) })

	lastTry := a.tries + clearingTriesForEachMember*len(a.members) + clearingSpareTries
	for i, in := range candidates {
		if best != nil && a.tries >= lastTry {
			break
		}
		plan := a.clear(in, newDryRun(), (*clearing).placeGreedily)
		if plan == nil && best == nil && a.orderMatters() && i < backtrackedDomains {
			plan = a.clearAfterSearch(in, newDryRun())
		}
		if plan != nil && (best == nil || plan.isCheaperThan(best)) {
			best = plan
		}
	}
	return best
}

// clear runs place in a trial, and returns the plan if that met the quota.
func (a *groupAttempt) clear(in *domain, dryRun *defaultpreemption.DryRun, place func(*clearing)) *clearingPlan {
	c := &clearing{
		groupAttempt: a, plan: clearingPlan{in: in}, dryRun: dryRun,
		offers: map[*memberShape][]offer{}, unplaced: map[*memberShape]int{},
	}
	a.begin()
	defer a.rollback()
	place(c)
	if !a.satisfied() {
		return nil
	}
	c.plan.placements = slices.Clone(a.placements)
	return &c.plan
}

// placeGreedily uses the free room first, and then makes room for one member after another where that costs least.
// It stops at the quota. For a group that has its minimum, each member is worth its victims, as a lone pod would be.
func (c *clearing) placeGreedily() {
	members := c.members
	if c.needed() < len(members) {
		members = c.smallestFirst()
	}
	members = c.neededFirst(members)
	enough := func() bool { return c.quota.least() > 0 && c.satisfied() }
	c.fill(c.plan.in, members, enough)
	for _, m := range members {
		if !m.placed {
			c.unplaced[m.shape]++
		}
	}
	failed := map[waitKey]bool{}
	for _, m := range members {
		if enough() {
			return
		}
		fillsNoGap := len(c.placements) >= c.needed() && c.quota.least() > 0 && !c.lacksRole(m.role)
		if m.placed || failed[m.like] || fillsNoGap {
			continue
		}
		// The last member's victims may have left room for this one too.
		placed := c.placeAnywhere(m, c.plan.in)
		if !placed {
			placed = c.makeRoom(m)
		}
		failed[m.like] = !placed
		c.unplaced[m.shape]--
	}
}

// clearAfterSearch is for members that do not fit in the greedy order. It searches with all
// removable pods gone, and then keeps on each member's node as many of them as it can.
func (a *groupAttempt) clearAfterSearch(in *domain, dryRun *defaultpreemption.DryRun) *clearingPlan {
	a.begin()
	for _, slot := range in.slots {
		a.remove(slices.Clone(dryRun.Removable(a.cluster.Nodes[slot])))
	}
	found := a.backtrack(in)
	wanted := slices.Clone(a.placements)
	a.rollback()
	if !found {
		return nil
	}
	return a.clear(in, dryRun, func(c *clearing) {
		for _, p := range wanted {
			node := a.cluster.Node(p.decision.Node)
			placed := c.placeOn(p.member, node)
			if !placed {
				c.evictFor(p.member, node)
			}
		}
	})
}

// makeRoom places a member on the node where that costs least.
func (c *clearing) makeRoom(m *member) bool {
	offers, known := c.offers[m.shape]
	if !known {
		offers = c.allOffers(m)
	}
	placed := false
	for len(offers) > 0 && !placed {
		stale := offers[0]
		offers = offers[1:]
		one, proceed := c.attemptFor(m, c.plan.in)
		if !proceed {
			break
		}
		current, candidate := c.weigh(one, m, stale.node)
		if candidate == nil {
			continue
		}
		stillCheapest := current == stale || len(offers) == 0 || compareOffers(current, offers[0]) < 0
		if stillCheapest {
			placed = c.evictFor(m, current.node)
		}
		if placed || !stillCheapest {
			at, _ := slices.BinarySearchFunc(offers, current, compareOffers)
			offers = slices.Insert(offers, at, current)
		}
	}
	c.offers[m.shape] = offers
	return placed
}

func (c *clearing) allOffers(m *member) (offers []offer) {
	one, proceed := c.attemptFor(m, c.plan.in)
	if !proceed {
		return nil
	}
	one.loadFilterColumns(framework.NodeObject)
	for _, node := range one.candidates.All() {
		found, candidate := c.weigh(one, m, node)
		if candidate != nil {
			offers = append(offers, found)
		}
	}
	slices.SortFunc(offers, compareOffers)
	return offers
}

// weigh finds the victims on a node, as for a lone preemptor. The candidate is nil if none would help, and is valid until the next call.
func (c *clearing) weigh(one *attempt, m *member, node *cluster.Node) (offer, *candidate) {
	fits := func(n *cluster.Node) bool { return one.checkWithNominees(n).passed() }
	if len(c.dryRun.Removable(node)) == 0 {
		return offer{}, nil
	}
	cleared := c.dryRun.RemoveLower(node)
	if !fits(cleared) {
		return offer{}, nil
	}
	found := c.dryRun.Reprieve(node, fits)
	if len(found.Victims) == 0 {
		return offer{}, nil
	}
	// One large victim that makes room for four members is cheaper than four small ones.
	wanted := c.unplaced[m.shape]
	if c.quota.least() > 0 {
		wanted = min(wanted, c.needed()-len(c.placements))
	}
	served := max(min(m.shape.copies(cleared), wanted), 1)
	return offer{node: node, cost: found.Cost().SharedBy(served)}, &found
}

// evictFor removes the victims that a member needs on a node, and places it there.
func (c *clearing) evictFor(m *member, node *cluster.Node) bool {
	one, proceed := c.attemptFor(m, c.plan.in)
	if !proceed {
		return false
	}
	_, found := c.weigh(one, m, node)
	if found == nil {
		return false
	}
	victims := slices.Clone(found.Victims)
	c.begin()
	c.remove(victims)
	placed := c.placeOn(m, node)
	if !placed {
		c.rollback()
		return false
	}
	c.keep()
	c.placements[len(c.placements)-1].victims = victims
	c.plan.cost = c.plan.cost.Plus(found.Cost())
	c.plan.victims += len(victims)
	c.dryRun.Spend(victims)
	return true
}

// remove deletes pods in the open trial.
func (a *groupAttempt) remove(pods []*cluster.Pod) {
	for _, pod := range pods {
		a.emit(&eventlog.Observed{Kind: eventlog.KindPod, Op: eventlog.OpDeleted, Ref: pod.Ref})
	}
}
