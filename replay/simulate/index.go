package simulate

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/internal/disruption"
	"github.com/berth-scheduler/berth/replay/manifest"
)

// index finds pods as the controllers' informers do, so that a step costs what it touches. It is derived from the state.
// Like the core's caches it only goes forward: an object that a rollback puts back is one more change.
type index struct {
	scratch  *Scratch
	pods     map[eventlog.Key]*indexedPod
	byNode   map[string]sets.Set[eventlog.Key] // with the pending pods of DaemonSets, which belong to one node too
	families map[Workload]*family
	zones    zones
	budgets  budgetIndex

	// These are the controllers' work queues. They are empty whenever the model is at rest.
	statefulSets, deployments sets.Set[Workload]

	roomFreed uint64 // rises whenever a pending pod of any workload may have gained room
}

// podStatus is as much of a pod's status as a controller acts on.
type podStatus uint8

const (
	statusHeld    podStatus = iota + 1 // its controller has not created it yet
	statusUnready                      // pending, or on a node and not ready
	statusReady
	statusTerminating
)

type indexedPod struct {
	workload   Workload
	controller string
	node       string
	bound      bool
	status     podStatus
	labels     map[string]string
	budgets    []*indexedBudget
}

// family is the pods of one workload.
type family struct {
	pods    sets.Set[eventlog.Key]
	unready sets.Set[eventlog.Key] // with those that are terminating
	held    []eventlog.Key         // by ordinal
	// active counts, by controller, the pods that are created and not terminating. A Deployment has several during a rollout.
	active  map[string]int
	version uint64
}

func newIndex(s *Scratch) *index {
	x := &index{
		scratch:      s,
		pods:         make(map[eventlog.Key]*indexedPod, s.state.Len(eventlog.KindPod)),
		byNode:       map[string]sets.Set[eventlog.Key]{},
		families:     map[Workload]*family{},
		zones:        newZones(),
		budgets:      newBudgetIndex(s.state),
		statefulSets: sets.New[Workload](),
		deployments:  sets.New[Workload](),
	}
	for _, node := range s.state.Nodes() {
		x.zones.follow(node.Name, node)
	}
	for pod := range s.state.Pods() {
		x.followPod(pod.Key)
	}
	x.budgets.healthChanges = map[eventlog.Key]int32{} // A cleared map would stay large, and each trial copies it.
	// A rollout that is under way in the input goes on only when something happens to its pods.
	maps.DeleteFunc(x.deployments, func(w Workload, _ sets.Empty) bool { return len(x.families[w].held) == 0 })
	return x
}

// family returns an empty one for a workload that has no pods.
func (x *index) family(w Workload) *family {
	f := x.families[w]
	if f != nil {
		return f
	}
	return &family{}
}

// follow takes in what the last event or rollback touched.
func (x *index) follow() {
	state := x.scratch.state
	for _, touch := range state.Touched() {
		switch touch.Kind {
		case eventlog.KindPod:
			x.followPod(touch.Key)
		case eventlog.KindNode:
			node := projector.As[*corev1.Node](state.Get(touch.Kind, touch.Key))
			x.zones.follow(touch.Key.Name, node)
			if takesPods(node) {
				x.roomFreed++
			}
		case eventlog.KindPodDisruptionBudget:
			x.budgets.follow(touch.Key)
		default:
		}
	}
}

func (x *index) followPod(key eventlog.Key) {
	old := x.pods[key]
	now := x.describe(x.scratch.state.Pod(key), old)
	if old != nil {
		x.remove(key, old)
		left := old.bound && (now == nil || now.node != old.node)
		if left && takesPods(x.scratch.state.Node(old.node)) {
			x.roomFreed++
		}
	}
	if now != nil {
		x.add(key, now)
	}
}

// describe returns nil for a pod that is gone or has finished.
func (x *index) describe(pod *projector.Pod, old *indexedPod) *indexedPod {
	if pod == nil || pod.Finished() {
		return nil
	}
	p := &indexedPod{
		workload:   x.scratch.WorkloadOf(pod.Value),
		controller: controllerName(pod.Value),
		node:       pod.Node(),
		bound:      !pod.Pending(),
		status:     statusOf(pod),
		labels:     pod.Value.Labels,
	}
	if p.workload.Kind == kindDaemonSet && !p.bound {
		p.node = manifest.DaemonNode(pod.Value)
	}
	if old != nil && maps.Equal(old.labels, p.labels) {
		p.budgets = old.budgets
	} else {
		p.budgets = x.budgets.covering(pod.Namespace, p.labels)
	}
	return p
}

func statusOf(pod *projector.Pod) podStatus {
	switch {
	case pod.Terminating():
		return statusTerminating
	case disruption.Healthy(pod.Value):
		return statusReady
	case isHeld(pod.Value):
		return statusHeld
	default:
		return statusUnready
	}
}

func (x *index) add(key eventlog.Key, p *indexedPod) {
	x.pods[key] = p
	x.budgets.addPod(key, p)
	if p.node != "" {
		if x.byNode[p.node] == nil {
			x.byNode[p.node] = sets.New[eventlog.Key]()
		}
		x.byNode[p.node].Insert(key)
	}
	if p.workload.Kind == kindPod {
		return
	}
	f := x.families[p.workload]
	if f == nil {
		f = &family{pods: sets.New[eventlog.Key](), unready: sets.New[eventlog.Key](), active: map[string]int{}}
		x.families[p.workload] = f
	}
	f.add(key, p)
	x.enqueue(p.workload, f)
}

func (x *index) remove(key eventlog.Key, p *indexedPod) {
	delete(x.pods, key)
	x.budgets.removePod(key, p)
	delete(x.byNode[p.node], key)
	f := x.families[p.workload]
	if f != nil {
		f.remove(key, p)
		x.enqueue(p.workload, f)
	}
}

func (x *index) enqueue(w Workload, f *family) {
	switch {
	case w.Kind == kindStatefulSet && len(f.held) > 0:
		x.statefulSets.Insert(w)
	case w.Kind == kindDeployment && (len(f.held) > 0 || len(f.active) > 1):
		x.deployments.Insert(w)
	}
}

func (f *family) add(key eventlog.Key, p *indexedPod) {
	f.version++
	f.pods.Insert(key)
	if p.status == statusHeld {
		at, _ := slices.BinarySearchFunc(f.held, key, compareOrdinals)
		f.held = slices.Insert(f.held, at, key)
		return
	}
	if p.status != statusReady {
		f.unready.Insert(key)
	}
	if p.status != statusTerminating {
		f.active[p.controller]++
	}
}

func (f *family) remove(key eventlog.Key, p *indexedPod) {
	f.version++
	f.pods.Delete(key)
	f.unready.Delete(key)
	switch p.status {
	case statusHeld:
		at, _ := slices.BinarySearchFunc(f.held, key, compareOrdinals)
		if at == 0 { // This is the usual case, and copying the rest each time would be quadratic.
			f.held = f.held[1:]
		} else {
			f.held = slices.Delete(f.held, at, at+1)
		}
	case statusReady, statusUnready:
		f.active[p.controller]--
		if f.active[p.controller] == 0 {
			delete(f.active, p.controller)
		}
	case statusTerminating:
	}
}

// sortedPods looks pods up, and orders them by name.
func (m *Model) sortedPods(keys sets.Set[eventlog.Key]) []*projector.Pod {
	pods := make([]*projector.Pod, 0, len(keys))
	for key := range keys {
		pods = append(pods, m.state.Pod(key))
	}
	slices.SortFunc(pods, func(a, b *projector.Pod) int { return a.Compare(b.Key) })
	return pods
}

// takeAll empties a work queue, and returns what it held in a fixed order.
func takeAll(queue sets.Set[Workload]) []Workload {
	if len(queue) == 0 {
		return nil
	}
	all := slices.SortedFunc(maps.Keys(queue), Workload.Compare)
	clear(queue)
	return all
}
