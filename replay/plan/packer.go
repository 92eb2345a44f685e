package plan

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
)

// These bound the search for room for one pod.
const (
	longestChain     = 5   // of pods that make room for one another
	evictionsPerPod  = 60  // evictions that are tried in all
	swapsPerLink     = 3   // that are tried at each link of a chain
	nodesWeighed     = 150 // the roomiest
	nodesAsked       = 30  // of those, about the other rules
	mostPodsForPairs = 40  // on a node
)

// packer moves pods in a trial, so that none is ever left pending. It never chooses a node: it only finds out which
// evictions, in which order, the scheduler answers well.
type packer struct {
	*player
	gauge    *gauge
	eviction Eviction
	// makesRoom lets it first move pods that are in the way, from nodes that stay.
	makesRoom bool
	// spared are the nodes from which no pod is moved to make room.
	spared    sets.Set[string]
	evictions int // that were tried
	// onCordoned says that a replacement has landed on a cordoned node.
	onCordoned bool

	names   []string // of all nodes
	reaches *reaches
	rooms   map[string]*room // a node's is dropped when a pod comes or goes
}

// room is a node's free resources, and the pods that could add to them.
type room struct {
	node string
	free amounts
	size float64
	pods []*projector.Pod // smallest first
}

// swap is pods whose eviction would free enough of a node.
type swap struct {
	node string
	pods []*projector.Pod
	size float64
}

func newPacker(p *player, g *gauge, eviction Eviction) *packer {
	nodes := p.state.Nodes()
	k := &packer{player: p, gauge: g.on(p), eviction: eviction, reaches: newReaches(p, nodes), rooms: map[string]*room{}}
	for _, node := range nodes {
		k.names = append(k.names, node.Name)
	}
	return k
}

// atomically keeps what try does, unless that returns a blocker.
func (k *packer) atomically(try func() *Blocker) *Blocker {
	began := k.begin()
	blocker := try()
	for _, removal := range k.Removals()[began.removals:] {
		delete(k.rooms, removal.Node)
		pod := k.state.PodOf(removal.Replacement)
		if pod != nil {
			delete(k.rooms, pod.Node())
		}
	}
	if blocker == nil {
		k.KeepTrial()
	} else {
		k.rollback(began)
	}
	return blocker
}

// move evicts a pod if its replacement then gets a node. Otherwise it changes nothing, and returns why.
func (k *packer) move(pod *projector.Pod) *Blocker {
	if !k.makesRoom {
		return k.moveWithin(pod, 0, 0)
	}
	return k.moveWithin(pod, longestChain, k.evictions+evictionsPerPod)
}

// moveWithin makes room by a chain of so many links, until the packer's count of evictions reaches last.
// The end of the chain moves first, so that each pod finds its room ready.
func (k *packer) moveWithin(pod *projector.Pod, links, last int) *Blocker {
	if k.state.PodOf(pod.Ref) == nil { // It was preempted on the way, and has a node.
		return nil
	}
	var swaps []swap
	blocker := k.atomically(func() *Blocker {
		first := len(k.Removals())
		blocker := k.evictAndCheck(pod)
		if blocker != nil && blocker.Cause == BlockedByNoRoom && links > 0 && k.evictions < last {
			swaps = k.swapsFor(k.state.PodOf(k.Removals()[first].Replacement))
		}
		return blocker
	})
	for _, s := range swaps {
		if k.evictions >= last {
			break
		}
		failure := k.atomically(func() *Blocker { return k.moveAfter(s, pod, links-1, last) })
		if failure == nil {
			return nil
		}
	}
	return blocker
}

func (k *packer) moveAfter(s swap, pod *projector.Pod, links, last int) *Blocker {
	blocker := k.vacate(s, links, last)
	if blocker != nil {
		return blocker
	}
	return k.moveWithin(pod, 0, 0)
}

// vacate cordons the swap's node while its pods leave, or their replacements might come back to it.
func (k *packer) vacate(s swap, links, last int) *Blocker {
	k.takeOn(ActionCordon, s.node)
	for _, inTheWay := range s.pods {
		blocker := k.moveWithin(inTheWay, links, last)
		if blocker != nil {
			return blocker
		}
	}
	k.takeOn(ActionUncordon, s.node)
	return nil
}

// admit makes room for a pod that is pending already. It reports whether that, or another pod, took the room.
func (k *packer) admit(pod *projector.Pod) bool {
	last := k.evictions + evictionsPerPod
	waiting := len(k.Waiting())
	for _, s := range k.swapsFor(pod) {
		failure := k.atomically(func() *Blocker {
			blocker := k.vacate(s, longestChain, last)
			if blocker != nil {
				return blocker
			}
			k.wait()
			if len(k.Waiting()) >= waiting {
				return &Blocker{Node: s.node, Cause: BlockedByNoRoom}
			}
			return nil
		})
		if failure == nil {
			clear(k.rooms) // Any waiting pod may have been placed.
			return true
		}
	}
	return false
}

func (k *packer) evictAndCheck(pod *projector.Pod) *Blocker {
	k.evictions++
	node := pod.Node()
	first := len(k.Removals())
	// A pod that was pending at the start may have come to the node since that was looked at.
	blocker := k.obstacle(pod, k.eviction.forScaleDown(pod.Value))
	if blocker == nil {
		blocker = k.evict(pod)
	}
	if blocker != nil {
		return blocker
	}
	unplaced := k.unplaced(first)
	if len(unplaced) > 0 {
		stranded := k.strandedBy(&unplaced[0])
		return &Blocker{Node: node, Pod: stranded.Pod, Cause: stranded.Cause, Message: stranded.Reason}
	}
	for _, removal := range k.Removals()[first:] {
		landed := k.state.PodOf(removal.Replacement)
		if landed != nil && k.state.Node(landed.Node()).Spec.Unschedulable {
			k.onCordoned = true
		}
	}
	return nil
}

// swapsFor returns the most promising swaps for a pending pod, which may be nil: those that displace and waste the least.
func (k *packer) swapsFor(pod *projector.Pod) (chosen []swap) {
	if pod == nil || !pod.Pending() {
		return nil
	}
	var rooms, allowed []*room
	for i, name := range k.names {
		if !k.state.Node(name).Spec.Unschedulable {
			rooms = append(rooms, k.roomOf(name))
			if k.reaches.of(pod).allows[i] && !k.spared.Has(name) {
				allowed = append(allowed, k.roomOf(name))
			}
		}
	}
	var swaps []swap
	rooms = roomiest(rooms)
	for _, r := range roomiest(allowed) {
		s := k.smallestSwap(r, pod, rooms)
		if len(s.pods) > 0 {
			// Room that is left over after a swap is mostly too little for anything.
			const wasteWeight = 3
			s.size += wasteWeight * (r.size + s.size - k.gauge.size(pod))
			swaps = append(swaps, s)
		}
	}
	slices.SortStableFunc(swaps, func(a, b swap) int { return cmp.Compare(a.size, b.size) })
	for _, s := range swaps[:min(len(swaps), nodesAsked)] {
		if len(chosen) < swapsPerLink && k.lacksOnlyResources(pod, s.node) {
			chosen = append(chosen, s)
		}
	}
	return chosen
}

func roomiest(rooms []*room) []*room {
	slices.SortFunc(rooms, func(a, b *room) int { return cmp.Or(cmp.Compare(b.size, a.size), cmp.Compare(a.node, b.node)) })
	return rooms[:min(len(rooms), nodesWeighed)]
}

func (k *packer) roomOf(node string) *room {
	if k.rooms[node] == nil {
		r := &room{node: node, free: k.gauge.free(node)}
		r.size = r.free.dot(k.gauge.weights)
		r.pods = slices.DeleteFunc(k.movable(node), func(pod *projector.Pod) bool { return !k.movesForOthers(pod) })
		slices.SortStableFunc(r.pods, func(a, b *projector.Pod) int { return k.gauge.largestFirst(b, a) })
		k.rooms[node] = r
	}
	return k.rooms[node]
}

// movesForOthers reports whether a pod may be moved to make room for another. Only a stateless replica may,
// and only from a node that no annotation protects.
func (k *packer) movesForOthers(pod *projector.Pod) bool {
	node := k.state.Node(pod.Node())
	if node != nil && nodeAnnotationBlocker(node) != nil && !k.eviction.IgnoreAnnotations {
		return false
	}
	return isReplica(k.WorkloadOf(pod.Value)) && pod.Group == nil && k.obstacle(pod, k.eviction.forScaleDown(pod.Value)) == nil
}

// smallestSwap returns one pod, or else two, that free enough of a room. They are easier to place than the pod that
// wants it: they are smaller, or one of the other rooms is large enough.
func (k *packer) smallestSwap(r *room, pod *projector.Pod, others []*room) swap {
	lack := slices.Clone(k.gauge.requests(pod))
	lack.add(r.free, -1)
	wanted := k.gauge.size(pod)
	best := swap{node: r.node}
	for _, one := range r.pods {
		requests := k.gauge.requests(one)
		if !requests.covers(lack) {
			continue
		}
		if k.gauge.size(one) < wanted || slices.ContainsFunc(others, func(o *room) bool { return o != r && o.free.covers(requests) }) {
			return swap{node: r.node, pods: []*projector.Pod{one}, size: k.gauge.size(one)}
		}
	}
	pods := r.pods[:min(len(r.pods), mostPodsForPairs)]
	rest := k.gauge.zero()
	for i, larger := range pods {
		copy(rest, lack)
		rest.add(k.gauge.requests(larger), -1)
		j := slices.IndexFunc(pods[:i], func(smaller *projector.Pod) bool { return k.gauge.requests(smaller).covers(rest) })
		if j < 0 || k.gauge.size(larger) >= wanted {
			continue
		}
		size := k.gauge.size(larger) + k.gauge.size(pods[j])
		if best.pods == nil || size < best.size {
			best = swap{node: r.node, pods: []*projector.Pod{larger, pods[j]}, size: size}
		}
	}
	return best
}

func (k *packer) lacksOnlyResources(pod *projector.Pod, node string) bool {
	report, err := k.Core().ExplainNode(pod.Key, nil, node)
	if err != nil || len(report.Nodes) == 0 {
		return false
	}
	return !slices.ContainsFunc(report.Nodes[0].Failures, func(f scheduler.Failure) bool { return len(f.Cause.Missing) == 0 })
}

// hardestFirst sorts pods: those with the fewest nodes to go to, then the largest, since small pods can fill the gaps.
// With apartFirst, pods that each need a node of their own come before the large ones.
func (k *packer) hardestFirst(pods []*projector.Pod, apartFirst bool) {
	type ranked struct {
		pod          *projector.Pod
		reach, mixes int
		size         float64
	}
	all := make([]ranked, len(pods))
	for i, pod := range pods {
		all[i] = ranked{pod: pod, reach: k.reaches.of(pod).count, size: k.gauge.size(pod)}
		if apartFirst && !avoidsItsLike(pod.Value) {
			all[i].mixes = 1
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(a.reach, b.reach), cmp.Compare(a.mixes, b.mixes), cmp.Compare(b.size, a.size))
	})
	for i := range all {
		pods[i] = all[i].pod
	}
}

// empty moves all the pods off a cordoned node, or none.
func (k *packer) empty(node string) *Blocker {
	pods := k.movable(node)
	k.hardestFirst(pods, false)
	return k.atomically(func() *Blocker {
		for _, pod := range pods {
			blocker := k.move(pod)
			if blocker != nil {
				return blocker
			}
		}
		return nil
	})
}
