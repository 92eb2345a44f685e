package plan

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/berth-scheduler/berth/projector"
)

// These bound a mixer's search. A step is one look at one class.
const (
	mostLineUps    = 300
	stepsPerMix    = 3000
	stepsPerSearch = 60_000_000
)

// mixer packs waiting pods onto new nodes by sums alone. It fills one node after another with the mix of pods that
// is worth the most, and then begins again with what it has learned: a pod that ended on a poorly filled node is
// worth more, so that it finds company earlier. The method is known as sequential value correction.
type mixer struct {
	plan       *growing
	classes    []*podClass
	zones      []string
	shapeZones []int   // by shape, an index into zones
	weights    amounts // turn amounts into a size, in the unit of the prices
	least      float64 // no line-up costs less
	steps      int
}

// podClass is waiting pods that are alike.
type podClass struct {
	pods     []*projector.Pod
	requests amounts
	size     float64
	worth    float64
	allowed  []bool // by shape
	perNode  int    // the most on one node; 0 if there is no such limit
	maxSkew  int    // over zones; 0 if there is no such rule
	running  []int  // by zone; -1 for a zone that the rule does not count

	// These are of the line-up that is being made.
	taken  int
	byZone []int
}

func (r *growRun) newMixer(pods []*projector.Pod) *mixer {
	m := &mixer{plan: r.plan}
	all := &shortage{lack: r.gauge.zero(), capacity: r.plan.capacity, names: make([]string, len(r.gauge.resources))}
	for _, shape := range r.plan.shapes {
		if !slices.Contains(m.zones, shape.zone()) {
			m.zones = append(m.zones, shape.zone())
		}
		m.shapeZones = append(m.shapeZones, slices.Index(m.zones, shape.zone()))
		all.prices = append(all.prices, shape.Price)
	}
	known := map[alike]*podClass{}
	for _, pod := range pods {
		like := alikeOf(pod)
		if known[like] == nil {
			known[like] = m.newClass(r, pod)
			m.classes = append(m.classes, known[like])
		}
		known[like].pods = append(known[like].pods, pod)
		all.lack.add(r.gauge.requests(pod), 1)
	}
	m.countRunning(r.state, known)
	m.least, _ = all.leastCost()
	m.weights = all.weights()
	for _, class := range m.classes {
		class.size = max(class.requests.dot(m.weights), tolerance*m.least)
		class.worth = class.size * m.favour(class)
	}
	return m
}

func (m *mixer) newClass(r *growRun, pod *projector.Pod) *podClass {
	class := &podClass{requests: r.gauge.requests(pod), allowed: r.reaches.of(pod).allows, perNode: mostPerNode(pod.Value)}
	class.running = slices.Repeat([]int{-1}, len(m.zones))
	for _, rule := range zoneRulesOf(pod.Value) {
		if rule.countsItself {
			class.maxSkew = min(cmp.Or(class.maxSkew, rule.maxSkew), rule.maxSkew)
		}
	}
	if class.maxSkew == 0 {
		return class
	}
	for shape, zone := range m.shapeZones {
		if class.allowed[shape] {
			class.running[zone] = 0
		}
	}
	return class
}

func (m *mixer) countRunning(state *projector.State, classes map[alike]*podClass) {
	for pod := range state.Pods() {
		node := state.Node(pod.Node())
		if node == nil || len(zoneRulesOf(pod.Value)) == 0 {
			continue
		}
		class := classes[alikeOf(pod)]
		zone := slices.Index(m.zones, zoneOf(node))
		if class != nil && zone >= 0 && class.running[zone] >= 0 {
			class.running[zone]++
		}
	}
}

// favour makes a large pod worth a little more than small ones of the same sum, which are better kept for the gaps.
func (m *mixer) favour(class *podClass) float64 {
	return math.Pow(class.size/m.plan.shapes[0].Price, 0.02)
}

// search returns the line-up that places the most pods, and of those the cheapest.
func (m *mixer) search() (best *lineUp) {
	random := rand.New(rand.NewPCG(1, 1))
	for range mostLineUps {
		line, mixes := m.lineUp()
		if best == nil || cmp.Or(cmp.Compare(best.placed, line.placed), cmp.Compare(line.cost, best.cost)) < 0 {
			best = line
		}
		if best.cost <= m.least+tolerance || m.steps > stepsPerSearch || m.plan.cluster.timedOut() {
			break
		}
		m.learn(mixes, random)
	}
	return best
}

// learn moves each class's worth towards the share of their nodes' price that its pods took. Chance keeps it from going in circles.
func (m *mixer) learn(mixes []*mix, random *rand.Rand) {
	const rate, mostRise = 0.3, 2
	rises := map[*podClass]float64{}
	for _, one := range mixes {
		size := 0.0
		for _, class := range one.classes {
			size += class.size
		}
		whole := m.plan.shapes[one.shape].Price
		for _, class := range one.classes {
			rises[class] += min(whole/size, mostRise) / float64(class.taken)
		}
	}
	for _, class := range m.classes {
		if class.taken > 0 {
			class.worth += rate * random.Float64() * (rises[class]*class.size*m.favour(class) - class.worth)
		}
	}
}

// lineUp fills one node after another, each of the shape that then does the most for its price.
func (m *mixer) lineUp() (line *lineUp, mixes []*mix) {
	for _, class := range m.classes {
		class.taken = 0
		class.byZone = slices.Clone(class.running)
	}
	left := slices.SortedStableFunc(slices.Values(m.classes), func(a, b *podClass) int { return cmp.Compare(b.worth/b.size, a.worth/a.size) })
	line = &lineUp{}
	spent := make([]float64, len(m.zones))
	for {
		var best *mix
		for shape, zone := range m.shapeZones {
			one := m.bestMix(left, shape)
			if one.yield == 0 {
				continue
			}
			// Of mixes that are about as good, the one in the zone that has had least wins.
			if best == nil || cmp.Or(cmp.Compare(float32(one.yield), float32(best.yield)), cmp.Compare(spent[m.shapeZones[best.shape]], spent[zone])) > 0 {
				best = one
			}
		}
		if best == nil {
			return line, mixes
		}
		var run []*projector.Pod
		for _, class := range best.classes {
			run = append(run, class.pods[class.taken])
			class.taken++
			if class.maxSkew > 0 {
				class.byZone[m.shapeZones[best.shape]]++
			}
		}
		left = slices.DeleteFunc(left, func(c *podClass) bool { return c.taken == len(c.pods) })
		mixes = append(mixes, best)
		line.shapes = append(line.shapes, best.shape)
		line.runs = append(line.runs, run)
		line.placed += len(run)
		line.cost += m.plan.shapes[best.shape].Price
		spent[m.shapeZones[best.shape]] += m.plan.shapes[best.shape].Price
	}
}

// most is how many of the class a new node may take, whatever its size.
func (c *podClass) most(shape, zone int) int {
	if !c.allowed[shape] {
		return 0
	}
	most := len(c.pods) - c.taken
	if c.perNode > 0 {
		most = min(most, c.perNode)
	}
	for other, count := range c.byZone {
		if count >= 0 && other != zone {
			most = min(most, c.maxSkew+count-c.byZone[zone])
		}
	}
	return most
}

// mix is pods for one new node, with a class for each.
type mix struct {
	shape   int
	classes []*podClass
	yield   float64 // their worth over the node's price
}

// bestMix searches depth first. The classes come in the order of their worth for their size, so a branch ends when
// all the free room, filled at the next class's rate, would not beat the best.
func (m *mixer) bestMix(classes []*podClass, shape int) *mix {
	left := make([]int, len(classes))
	for i, class := range classes {
		left[i] = class.most(shape, m.shapeZones[shape])
	}
	m.steps += len(classes)
	last := m.steps + len(classes) + stepsPerMix
	free := slices.Clone(m.plan.capacity[shape])
	var chosen, best []*podClass
	bestWorth := 0.0
	var extend func(first int, worth, room float64)
	extend = func(first int, worth, room float64) {
		if worth > bestWorth {
			bestWorth = worth
			best = append(best[:0], chosen...)
		}
		for i := first; i < len(classes) && m.steps < last; i++ {
			m.steps++
			class := classes[i]
			if left[i] <= 0 || !free.covers(class.requests) {
				continue
			}
			if worth+max(room/class.size, 1)*class.worth <= bestWorth*(1+tolerance) {
				return
			}
			left[i]--
			free.add(class.requests, -1)
			chosen = append(chosen, class)
			extend(i, worth+class.worth, room-class.size)
			chosen = chosen[:len(chosen)-1]
			free.add(class.requests, +1)
			left[i]++
		}
	}
	extend(0, 0, free.dot(m.weights))
	return &mix{shape: shape, classes: best, yield: bestWorth / m.plan.shapes[shape].Price}
}
