package plan

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// lineUp is the pending replicas in an order in which each run of them fills one new node. If the nodes then come one
// at a time, the scheduler has only one place for each pod, so the scores do not matter.
type lineUp struct {
	pods   []*projector.Pod
	shapes []int
	counts []int // of the pods for each node
	cost   float64
}

// podClass is waiting pods that are alike.
type podClass struct {
	pods     []*projector.Pod
	requests amounts
	value    float64
	rank     float64 // the highest is placed first
	allowed  []bool  // by shape
	apart    bool
	maxSkew  int            // over zones; 0 if there is no such rule
	byZone   map[string]int // its pods that have a node
}

// requeueInLine is for replicas that are pending already. The real queue keeps their order only while it wakes them all
// for each node, so the proof may well differ.
func (r *growRun) requeueInLine() {
	line := r.bestLineUp(func(*projector.Pod) bool { return true })
	for _, pod := range line.pods {
		r.evict(pod)
	}
	for _, shape := range line.shapes {
		r.gain([]int{shape}, always)
	}
}

// scaleInLine is for the new workloads of the manifests. It applies them with only the replicas that fit as things are,
// and scales them up as each node comes, so no pod waits. It returns what was applied at first.
func (r *growRun) scaleInLine() []eventlog.Object {
	objects := r.plan.query.Objects
	stated := map[eventlog.Key]*corev1.Pod{}
	for _, object := range objects {
		pod, isPod := object.(*corev1.Pod)
		if isPod && len(r.PodsOf(r.WorkloadOf(pod))) == 0 {
			stated[eventlog.KeyOf(pod)] = pod
		}
	}
	r.grow()
	began := r.begin()
	r.apply(objects)
	r.wait()
	line := r.bestLineUp(func(pod *projector.Pod) bool { return stated[pod.Key] != nil })
	var later []*corev1.Pod
	isLater := map[eventlog.Object]bool{}
	for _, pod := range line.pods {
		later = append(later, stated[pod.Key])
		isLater[stated[pod.Key]] = true
	}
	r.rollback(began)
	first := slices.DeleteFunc(slices.Clone(objects), func(object eventlog.Object) bool { return isLater[object] })
	r.apply(first)
	r.wait()
	for i, shape := range line.shapes {
		r.addAll([]int{shape})
		for _, pod := range later[:line.counts[i]] {
			r.take(Step{Action: ActionScale, Workload: r.WorkloadOf(pod), created: pod})
		}
		later = later[line.counts[i]:]
		r.wait()
	}
	return first
}

// bestLineUp lines up the waiting replicas for which takes is true. It tries several orders of preference, by sums alone.
func (r *growRun) bestLineUp(takes func(*projector.Pod) bool) *lineUp {
	const mostPods, mostTries = 4000, 36
	waiting := slices.DeleteFunc(r.waiting(), func(pod *projector.Pod) bool { return !r.canRequeue(pod) || !takes(pod) })
	if len(waiting) == 0 || len(waiting) > mostPods {
		return &lineUp{}
	}
	slices.SortFunc(waiting, func(a, b *projector.Pod) int { return cmp.Compare(a.Since, b.Since) })
	random := rand.New(rand.NewPCG(1, 1))
	var best *lineUp
	for try := range min(2*mostPods/len(waiting), mostTries) {
		classes := r.classesOf(waiting)
		for _, class := range classes {
			class.rank = class.value * (1 + float64(try%4)*0.2*random.Float64())
			// Pods that rules keep apart would each need a node if they were left for last.
			if class.apart || class.maxSkew > 0 && try%2 == 1 {
				class.rank += float64(try%3) * 0.03 * float64(len(class.pods)) * r.plan.shapes[0].Price
			}
		}
		slices.SortStableFunc(classes, func(a, b *podClass) int { return cmp.Compare(b.rank, a.rank) })
		line := r.lineUp(classes)
		if best == nil || cmp.Or(cmp.Compare(len(best.pods), len(line.pods)), cmp.Compare(line.cost, best.cost)) < 0 {
			best = line
		}
		if best.cost <= r.plan.bound+tolerance || r.cluster.timedOut() {
			break
		}
	}
	return best
}

func (r *growRun) classesOf(pods []*projector.Pod) (classes []*podClass) {
	known := map[likePods]*podClass{}
	for _, pod := range pods {
		like := likePods{workload: r.WorkloadOf(pod.Value), spec: pod.Spec}
		if known[like] == nil {
			known[like] = r.newClass(pod)
			classes = append(classes, known[like])
		}
		known[like].pods = append(known[like].pods, pod)
	}
	return classes
}

func (r *growRun) newClass(pod *projector.Pod) *podClass {
	class := &podClass{requests: r.gauge.requests(pod), value: r.value(pod), allowed: r.reaches.of(pod).allows, apart: avoidsItsLike(pod.Value), byZone: map[string]int{}}
	for _, spread := range pod.Value.Spec.TopologySpreadConstraints {
		if spread.TopologyKey == corev1.LabelTopologyZone && spread.WhenUnsatisfiable == corev1.DoNotSchedule {
			class.maxSkew = int(spread.MaxSkew)
		}
	}
	if class.maxSkew == 0 {
		return class
	}
	for i, shape := range r.plan.shapes {
		if class.allowed[i] {
			class.byZone[shape.zone()] = 0
		}
	}
	for _, sibling := range r.PodsOf(r.WorkloadOf(pod.Value)) {
		node := r.state.Node(sibling.Node())
		if node != nil {
			class.byZone[node.Labels[corev1.LabelTopologyZone]]++
		}
	}
	return class
}

// most is how many of the class a new node may take, whatever its size.
func (c *podClass) most(shape int, zone string) int {
	most := len(c.pods)
	if c.apart {
		most = min(most, 1)
	}
	if !c.allowed[shape] {
		return 0
	}
	if c.maxSkew > 0 && len(c.byZone) > 1 {
		most = min(most, c.maxSkew+slices.Min(slices.Collect(maps.Values(c.byZone)))-c.byZone[zone])
	}
	return most
}

// lineUp fills one node after another, each of the shape that then does the most for its price. It uses the classes up.
func (r *growRun) lineUp(classes []*podClass) *lineUp {
	line := &lineUp{}
	spent := map[string]float64{}
	for {
		var best *mix
		for i, shape := range r.plan.shapes {
			m := bestMix(classes, i, shape, r.plan.capacity[i])
			if m.yield > 0 && (best == nil || cmp.Or(cmp.Compare(float32(m.yield), float32(best.yield)), cmp.Compare(spent[best.zone], spent[m.zone])) > 0) {
				best = m
			}
		}
		if best == nil {
			return line
		}
		for _, class := range best.classes {
			line.pods = append(line.pods, class.pods[0])
			class.pods = class.pods[1:]
			class.byZone[best.zone]++
		}
		classes = slices.DeleteFunc(classes, func(c *podClass) bool { return len(c.pods) == 0 })
		line.shapes = append(line.shapes, best.shape)
		line.counts = append(line.counts, len(best.classes))
		line.cost += r.plan.shapes[best.shape].Price
		spent[best.zone] += r.plan.shapes[best.shape].Price
	}
}

// mix is pods for one new node, with a class for each.
type mix struct {
	shape   int
	zone    string
	classes []*podClass
	yield   float64 // their value over the node's price
}

// bestMix takes the first pod that fits, since large pods must not be left for last, and searches for the best company for it.
func bestMix(classes []*podClass, index int, shape *Shape, capacity amounts) *mix {
	best := &mix{shape: index, zone: shape.zone()}
	left := make([]int, len(classes))
	for i, class := range classes {
		left[i] = class.most(index, best.zone)
	}
	free := slices.Clone(capacity)
	steps := len(classes) + 3000
	var chosen []*podClass
	var extend func(first int, value float64)
	extend = func(first int, value float64) {
		if value/shape.Price > best.yield+tolerance {
			best.yield = value / shape.Price
			best.classes = slices.Clone(chosen)
		}
		for i := first; i < len(classes) && steps > 0; i++ {
			steps--
			if left[i] <= 0 || !free.covers(classes[i].requests) {
				continue
			}
			left[i]--
			free.add(classes[i].requests, -1)
			chosen = append(chosen, classes[i])
			extend(i, value+classes[i].value)
			chosen = chosen[:len(chosen)-1]
			free.add(classes[i].requests, +1)
			left[i]++
			if len(chosen) == 0 || best.yield >= 1-tolerance {
				return
			}
		}
	}
	extend(0, 0)
	return best
}
