package plan

import (
	"cmp"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-scheduler/berth/projector"
)

// demand is what some pods need of a set of nodes, outside which they cannot run.
type demand struct {
	*reach
	amounts amounts
	// apart is the most pods of one workload that each need a node of their own.
	apart int
	// likely is amounts with the pods that could also stay where they are, outside the set. It guides, but bounds nothing.
	likely amounts
}

// inventory is the nodes of a cluster, by name, and the demands on them.
type inventory struct {
	nodes     []*corev1.Node
	resources []corev1.ResourceName
	capacity  []amounts // for the pods that can move
	load      []float64
	demands   []*demand
}

// newInventory takes the running pods for which counts is true, and some that wait.
func newInventory(p *player, g *gauge, counts func(*projector.Pod) bool, waiting []*projector.Pod) *inventory {
	inv := &inventory{nodes: p.state.Nodes(), resources: g.resources}
	reaches := newReaches(p, inv.nodes)
	own := demandSet{gauge: g, byReach: map[*reach]*demand{}}
	zonal := demandSet{gauge: g, byReach: map[*reach]*demand{}}
	zones := zoneReaches(inv.nodes)
	apart := newApartCounter(p, inv.nodes)
	for i, node := range inv.nodes {
		capacity := g.free(node.Name)
		load := 0.0
		for _, pod := range p.movable(node.Name) {
			requests := g.requests(pod)
			capacity.add(requests, 1)
			load += g.size(pod)
			if !counts(pod) {
				continue
			}
			d := own.of(reaches.of(pod))
			d.likely.add(requests, 1)
			if d.allows[i] {
				d.amounts.add(requests, 1)
				d.apart = max(d.apart, apart.add(pod))
			}
			if keepsItsZone(pod.Value) {
				zonal.of(zones[zoneOf(node)]).likely.add(requests, 1)
			}
		}
		inv.capacity = append(inv.capacity, capacity)
		inv.load = append(inv.load, load)
	}
	for _, pod := range waiting {
		d := own.of(reaches.of(pod))
		d.amounts.add(g.requests(pod), 1)
		d.apart = max(d.apart, apart.add(pod))
	}
	own.of(own.union(inv.nodes))
	inv.demands = append(own.nested(), zonal.inOrder...)
	return inv
}

// apartCounter counts the nodes that like pods need, if they avoid one another.
type apartCounter struct {
	holds    bool // the scheduler heeds anti-affinity, and each node is a domain of its own
	counts   map[alike]int
	lastNode map[alike]string
}

func newApartCounter(p *player, nodes []*corev1.Node) *apartCounter {
	lacksName := func(node *corev1.Node) bool { return node.Labels[corev1.LabelHostname] == "" }
	holds := p.alwaysFilters("InterPodAffinity") && !slices.ContainsFunc(nodes, lacksName)
	return &apartCounter{holds: holds, counts: map[alike]int{}, lastNode: map[alike]string{}}
}

// add returns the count for the pod and its like so far. It must be given the pods node by node,
// since those that share a node against their rule may go on doing so.
func (c *apartCounter) add(pod *projector.Pod) int {
	if !c.holds || !avoidsItsLike(pod.Value) {
		return 0
	}
	like := alikeOf(pod)
	if pod.Pending() || c.lastNode[like] != pod.Node() {
		c.counts[like]++
	}
	c.lastNode[like] = pod.Node()
	return c.counts[like]
}

// alike is equal for pods that no rule can tell apart.
type alike struct {
	namespace, labels string
	spec              *projector.Spec
}

func alikeOf(pod *projector.Pod) alike {
	return alike{namespace: pod.Namespace, labels: labels.FormatLabels(pod.Value.Labels), spec: pod.Spec}
}

type demandSet struct {
	gauge   *gauge
	byReach map[*reach]*demand
	inOrder []*demand
}

func (s *demandSet) of(r *reach) *demand {
	if s.byReach[r] == nil {
		s.byReach[r] = &demand{reach: r, amounts: s.gauge.zero(), likely: s.gauge.zero()}
		s.inOrder = append(s.inOrder, s.byReach[r])
	}
	return s.byReach[r]
}

// union returns the nodes that any of the demands allows.
func (s *demandSet) union(nodes []*corev1.Node) *reach {
	union := &reach{allows: make([]bool, len(nodes))}
	for i := range nodes {
		if slices.ContainsFunc(s.inOrder, func(d *demand) bool { return d.allows[i] }) {
			union.allows[i] = true
			union.count++
		}
	}
	return union
}

// nested returns the widest demands, each with those that lie within it added. To leave some out only loosens a bound.
func (s *demandSet) nested() (nested []*demand) {
	const most = 48
	widest := slices.SortedStableFunc(slices.Values(s.inOrder), func(a, b *demand) int { return cmp.Compare(b.count, a.count) })
	for _, outer := range widest[:min(len(widest), most)] {
		sum := &demand{reach: outer.reach, amounts: s.gauge.zero(), likely: s.gauge.zero()}
		for _, inner := range s.inOrder {
			if inner.count > 0 && outer.contains(inner.reach) {
				sum.amounts.add(inner.amounts, 1)
				sum.likely.add(inner.likely, 1)
				sum.apart = max(sum.apart, inner.apart)
			}
		}
		nested = append(nested, sum)
	}
	return nested
}

// avoidsItsLike reports whether a pod cannot share a node with another of the same namespace and labels.
func avoidsItsLike(pod *corev1.Pod) bool {
	return slices.ContainsFunc(requiredAntiAffinity(pod), func(term corev1.PodAffinityTerm) bool {
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		inOwnNamespace := len(term.Namespaces) == 0 && term.NamespaceSelector == nil
		return err == nil && term.TopologyKey == corev1.LabelHostname && inOwnNamespace && selector.Matches(labels.Set(pod.Labels))
	})
}

// keepsItsZone guesses whether a pod's replacement must run in the same zone.
func keepsItsZone(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, spreadsOverZones) || hasClaimedVolume(pod)
}

func hasClaimedVolume(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
}

// supply is what the nodes that stay have for each demand.
type supply struct {
	*inventory
	amounts []amounts
	counts  []int
}

// emptySupply has no node yet.
func (inv *inventory) emptySupply() *supply {
	s := &supply{inventory: inv, counts: make([]int, len(inv.demands))}
	for range inv.demands {
		s.amounts = append(s.amounts, make(amounts, len(inv.resources)))
	}
	return s
}

func (inv *inventory) newSupply() *supply {
	s := inv.emptySupply()
	for node := range inv.nodes {
		s.change(node, +1)
	}
	return s
}

// change adds a node or takes it away.
func (s *supply) change(node, sign int) {
	for i, d := range s.demands {
		if d.allows[node] {
			s.amounts[i].add(s.capacity[node], float64(sign))
			s.counts[i] += sign
		}
	}
}

// lackWithout names what the other nodes would be short of if a node went, or returns "". needs gives a demand's amount of a resource.
func (s *supply) lackWithout(node int, needs func(d *demand, resource int) float64) string {
	for i, d := range s.demands {
		if !d.allows[node] {
			continue
		}
		for r, name := range s.resources {
			if s.capacity[node][r] > 0 && s.amounts[i][r]-s.capacity[node][r] < needs(d, r) {
				return string(name)
			}
		}
		if s.counts[i] <= d.apart {
			return lackOfNodes
		}
	}
	return ""
}

// lackOfNodes stands for a resource where anti-affinity sets the limit.
const lackOfNodes = "InterPodAffinity"

func certainNeed(d *demand, resource int) float64 { return d.amounts[resource] }

// leastCost is given the least that it costs to meet one demand, and the resource that counts most in that.
// It returns the same for all the demands. Those on nodes that are apart add up.
func (inv *inventory) leastCost(of func(*demand) (float64, string)) (least float64, resource string) {
	costs := map[*demand]float64{}
	resources := map[*demand]string{}
	for _, d := range inv.demands {
		costs[d], resources[d] = of(d)
	}
	dearest := slices.SortedStableFunc(slices.Values(inv.demands), func(a, b *demand) int { return cmp.Compare(costs[b], costs[a]) })
	for start := range dearest {
		var chosen []*demand
		sum := 0.0
		for _, d := range dearest[start:] {
			if costs[d] > 0 && !slices.ContainsFunc(chosen, func(other *demand) bool { return d.overlaps(other.reach) }) {
				chosen = append(chosen, d)
				sum += costs[d]
			}
		}
		if sum > least {
			least = sum
			resource = resources[dearest[start]]
		}
	}
	return least, resource
}

// leastKept returns a cost that the nodes which stay for a demand cannot be under. A node that cannot go has the cost 0.
func (inv *inventory) leastKept(d *demand, costs []float64) (least float64, resource string) {
	byResource := map[string]float64{lackOfNodes: cheapestCover(d.reach, float64(d.apart), costs, func(int) float64 { return 1 })}
	for r, name := range inv.resources {
		byResource[string(name)] = cheapestCover(d.reach, d.amounts[r], costs, func(node int) float64 { return inv.capacity[node][r] })
	}
	resource = slices.MaxFunc(slices.Sorted(maps.Keys(byResource)), func(a, b string) int { return cmp.Compare(byResource[a], byResource[b]) })
	least = byResource[resource]
	scarcest := slices.Index(inv.resources, corev1.ResourceName(resource))
	for other := range inv.resources {
		// A resource that comes cheaply with the others changes nothing.
		if scarcest >= 0 && other != scarcest && byResource[string(inv.resources[other])] > byResource[resource]/2 {
			least = max(least, inv.leastKeptForBoth(d, costs, scarcest, other))
		}
	}
	return least, resource
}

// leastKeptForBoth is for nodes of several shapes, where those that have one resource cheaply have too little of the other.
// The nodes that stay must cover any mix of the two.
func (inv *inventory) leastKeptForBoth(d *demand, costs []float64, a, b int) (least float64) {
	const mixes = 20
	for step := 1; step < mixes; step++ {
		share := float64(step) / mixes
		holds := func(node int) float64 {
			return share*inv.capacity[node][a]/d.amounts[a] + (1-share)*inv.capacity[node][b]/d.amounts[b]
		}
		least = max(least, cheapestCover(d.reach, 1-tolerance, costs, holds)) // Rounding must not call for one more node.
	}
	return least
}

// cheapestCover is the least cost of nodes that hold an amount, if part of a node could be kept. Where all cost the same, none can.
func cheapestCover(among *reach, amount float64, costs []float64, holds func(node int) float64) (cost float64) {
	var nodes []int
	var prices []float64
	for node, allowed := range among.allows {
		switch {
		case !allowed || amount <= 0 || holds(node) <= 0:
		case costs[node] == 0:
			amount -= holds(node)
		default:
			nodes = append(nodes, node)
			prices = append(prices, costs[node])
		}
	}
	slices.SortFunc(nodes, func(a, b int) int { return cmp.Compare(costs[a]/holds(a), costs[b]/holds(b)) })
	whole := allEqual(prices)
	for _, node := range nodes {
		if amount <= 0 {
			break
		}
		share := min(amount/holds(node), 1)
		if whole {
			share = math.Ceil(share)
		}
		cost += share * costs[node]
		amount -= holds(node)
	}
	return cost
}
