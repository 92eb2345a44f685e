package scheduler

import (
	"slices"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// These bounds belong to the rules revision: changing one changes decisions. They count attempts for members, never time.
const (
	// In one domain the search gets triesForEachMember, which is enough for its first descent, and spare tries to
	// revisit choices. It gets fewer of those in a large domain, where each takes a pass over many nodes.
	triesForEachMember = 4
	maxSpareTries      = 6000
	spareNodeChecks    = 2_000_000
	// backtrackedDomains is how many domains get such a search.
	backtrackedDomains = 4

	// At each step it weighs this many classes, or fewer in a gang of more than smallGang, and takes the hardest first.
	classesWeighed        = 8
	classesWeighedIfLarge = 2
)

// memberClass is members that can take each other's places.
type memberClass struct {
	members  []*member
	placed   int
	excluded []*cluster.Node // no further member of the class goes there
}

func (c *memberClass) remaining() int { return len(c.members) - c.placed }

// backtracking is a depth-first search in one domain. Each step takes a class and a node, and either puts the class's
// next member there, or else rules that node out for the whole class. So no two orders of like members are both tried.
type backtracking struct {
	*groupAttempt
	in      *domain
	classes []*memberClass
	lastTry int // the value of tries at which it gives up
	toWeigh int
}

// backtrackIn returns the first of the domains in which the search places the quota, or nil.
func (a *groupAttempt) backtrackIn(domains []*domain) *domain {
	if !a.orderMatters() {
		return nil
	}
	// Where no member fits even alone, there is no choice to revisit.
	domains = slices.DeleteFunc(slices.Clone(domains), func(in *domain) bool { return in.fit == 0 })
	for _, in := range domains[:min(len(domains), backtrackedDomains)] {
		a.begin()
		found := a.backtrack(in)
		if found {
			a.fill(in, a.members, func() bool { return false })
			a.accept(in)
			return in
		}
		a.rollback()
	}
	return nil
}

// orderMatters reports whether other choices than the greedy ones might place the quota. They cannot
// if one member is enough, or if the members are alike and only local filters judge them.
func (a *groupAttempt) orderMatters() bool {
	return a.needed() > 1 && (len(a.shapes) > 1 || a.entangled)
}

// backtrack searches within the open trial, and leaves there the placements that it finds.
func (a *groupAttempt) backtrack(in *domain) bool {
	b := &backtracking{groupAttempt: a, in: in, classes: a.classes(), toWeigh: classesWeighed}
	b.lastTry = a.tries + triesForEachMember*len(a.members) + min(maxSpareTries, spareNodeChecks/len(in.slots))
	if len(a.members) > smallGang {
		b.toWeigh = classesWeighedIfLarge
	}
	return b.descend()
}

// classes tells members apart by their labels only if some member has a rule that reads those. An indexed Job gives each pod its own.
func (a *groupAttempt) classes() (classes []*memberClass) {
	type key struct {
		shape  *memberShape
		cohort *cluster.Cohort
		role   string
	}
	readsLabels := slices.ContainsFunc(a.shapes, func(s *memberShape) bool {
		return s.first.Shape.Terms != nil || len(s.first.Value.Spec.TopologySpreadConstraints) > 0
	})
	byKey := map[key]*memberClass{}
	for _, m := range a.members {
		k := key{shape: m.shape, role: m.role}
		if readsLabels {
			k.cohort = m.Cohort
		}
		if byKey[k] == nil {
			byKey[k] = &memberClass{}
			classes = append(classes, byKey[k])
		}
		byKey[k].members = append(byKey[k].members, m)
	}
	return classes
}

func (b *backtracking) descend() bool {
	if b.satisfied() {
		return true
	}
	if b.tries >= b.lastTry {
		return false
	}
	class, node := b.nextChoice()
	if class == nil {
		return false
	}

	b.begin()
	found := b.placeOn(class.members[class.placed], node)
	if found {
		class.placed++
		found = b.descend()
		class.placed--
	}
	if found {
		b.keep()
		return true
	}
	b.rollback()

	class.excluded = append(class.excluded, node)
	found = b.descend()
	class.excluded = class.excluded[:len(class.excluded)-1]
	return found
}

// nextChoice returns the class that has fewest nodes left, with the one of those that it fills most tightly.
// It returns nil if the quota is out of reach from here.
func (b *backtracking) nextChoice() (hardest *memberClass, tightest *cluster.Node) {
	reachable := len(b.placements)
	for _, class := range b.classes {
		reachable += class.remaining()
	}
	var weighed, fewest int
	for _, class := range b.classes {
		if class.remaining() == 0 {
			continue
		}
		if weighed == b.toWeigh || b.tries >= b.lastTry {
			break
		}
		m := class.members[class.placed]
		nodes := b.nodesFor(class)
		if !mayGainNodes(m) {
			room := 0
			for _, node := range nodes {
				room += m.shape.copies(node)
			}
			reachable -= max(class.remaining()-room, 0)
		}
		if reachable < b.needed() {
			return nil, nil
		}
		if len(nodes) == 0 {
			continue
		}
		weighed++
		if hardest == nil || len(nodes) < fewest {
			hardest = class
			fewest = len(nodes)
			tightest = tightestFor(m, nodes)
		}
	}
	return hardest, tightest
}

func (b *backtracking) nodesFor(class *memberClass) []*cluster.Node {
	one, proceed := b.attemptFor(class.members[class.placed], b.in)
	if !proceed {
		return nil
	}
	nodes := one.feasible(one.copyOf(one.candidates.Slots)).List()
	return slices.DeleteFunc(nodes, func(node *cluster.Node) bool { return slices.Contains(class.excluded, node) })
}

// mayGainNodes reports whether a node that rejects a member may take it once others are placed.
func mayGainNodes(m *member) bool {
	terms := m.Shape.Terms
	return terms != nil && len(terms.Affinity) > 0 || len(m.Value.Spec.TopologySpreadConstraints) > 0
}

// tightestFor returns the node that has least left of what the member asks, which keeps the larger gaps for others.
func tightestFor(m *member, nodes []*cluster.Node) (tightest *cluster.Node) {
	var least float64
	for _, node := range nodes {
		var left float64
		for _, amount := range m.Usage.Request {
			size, used := node.Amounts(amount.Name)
			left += float64(size-used) / float64(max(amount.Value, 1))
		}
		if tightest == nil || left < least || left == least && node.Name < tightest.Name {
			tightest = node
			least = left
		}
	}
	return tightest
}
