package simulate

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// DrainOptions are the flags of kubectl drain. The pods of DaemonSets are always ignored.
type DrainOptions struct {
	Force              bool // evict pods that have no controller
	DeleteEmptyDirData bool // evict pods that have an emptyDir volume
	// Refuse, if set, is asked about each pod before any on its node is evicted. It returns why the pod must stay, or nil.
	Refuse func(*projector.Pod) *Blocker
}

// BlockedBy is the kind of thing that blocks a drain.
type BlockedBy string

// The kinds of blocker.
const (
	BlockedByBudget         BlockedBy = "budget"
	BlockedBySeveralBudgets BlockedBy = "severalBudgets"
	BlockedByNoController   BlockedBy = "noController"
	BlockedByEmptyDir       BlockedBy = "emptyDir"
	BlockedByLostNode       BlockedBy = "lostNode"
)

// Blocker is a pod that keeps a node from being drained.
type Blocker struct {
	Pod     eventlog.Key `json:"pod"`
	Cause   BlockedBy    `json:"cause"`
	Budgets []string     `json:"budgets,omitempty"`
	Message string       `json:"message"`
}

// Drain is how the drain of one node ended. A node that is blocked stays cordoned, with the pods that were not evicted.
type Drain struct {
	Node     string    `json:"node"`
	Blocked  bool      `json:"blocked"`
	Evicted  int       `json:"evicted"`
	Blockers []Blocker `json:"blockers,omitempty"`
}

// DrainNodes does what kubectl drain does: it cordons all the nodes, then empties one after the other. It evicts in
// waves, since a budget recovers only when a replacement is ready. A node is blocked when a wave evicts nothing.
// The model is at rest afterwards.
func (m *Model) DrainNodes(ctx context.Context, names []string, options DrainOptions) []Drain {
	m.indexed()
	m.assumed.Insert(assumeDrain)
	m.Cordon(names...)
	drains := make([]Drain, len(names))
	for i, name := range names {
		drains[i] = m.drainNode(ctx, name, options)
	}
	m.Rest(ctx)
	return drains
}

func (m *Model) drainNode(ctx context.Context, name string, options DrainOptions) Drain {
	drain := Drain{Node: name}
	// The pods are listed once, so a replacement that tolerates the cordon is not chased.
	var left []eventlog.Ref
	for _, pod := range m.PodsOn(name) {
		if m.WorkloadOf(pod.Value).TiedToNode() {
			continue
		}
		left = append(left, pod.Ref)
		blocker := m.FilterBlocker(pod, options)
		if blocker != nil {
			drain.Blockers = append(drain.Blockers, *blocker)
		}
	}
	if len(drain.Blockers) == 0 {
		m.run(ctx, func() bool {
			var evicted []*projector.Pod
			evicted, left, drain.Blockers = m.evictAllowed(left)
			drain.Evicted += len(evicted)
			m.endGracePeriods(ctx, evicted)
			return len(evicted) > 0
		})
	}
	drain.Blocked = len(drain.Blockers) > 0
	return drain
}

// FilterBlocker returns what makes kubectl refuse a whole node before it evicts anything, or what it would wait for in vain.
func (m *Model) FilterBlocker(pod *projector.Pod, options DrainOptions) *Blocker {
	hasEmptyDir := slices.ContainsFunc(pod.Value.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil })
	switch {
	case isUnreachable(m.state.Node(pod.Node())):
		return &Blocker{Pod: pod.Key, Cause: BlockedByLostNode, Message: "its node is unreachable, so its deletion never ends"}
	case hasEmptyDir && !options.DeleteEmptyDirData:
		return &Blocker{Pod: pod.Key, Cause: BlockedByEmptyDir, Message: "it has an emptyDir volume, whose data would be lost (--delete-emptydir-data)"}
	case controllerName(pod.Value) == "" && !options.Force:
		return &Blocker{Pod: pod.Key, Cause: BlockedByNoController, Message: "it has no controller, so it would not come back (--force)"}
	case options.Refuse != nil:
		return options.Refuse(pod)
	}
	return nil
}

// evictAllowed sends one wave of evictions. It returns the pods that are now terminating, and the others with their blockers.
func (m *Model) evictAllowed(refs []eventlog.Ref) (evicted []*projector.Pod, refused []eventlog.Ref, blockers []Blocker) {
	for _, ref := range refs {
		pod := m.state.PodOf(ref)
		if pod == nil || pod.Finished() || m.err != nil {
			continue
		}
		blocker := m.BudgetBlocker(pod)
		if blocker != nil {
			refused = append(refused, ref)
			blockers = append(blockers, *blocker)
			continue
		}
		if m.FollowsRecord && pod.Terminating() { // The record has its end and its replacement.
			continue
		}
		m.spareBudgets(pod)
		m.terminate(pod, CauseEvicted)
		evicted = append(evicted, pod)
	}
	return evicted, refused, blockers
}

// endGracePeriods removes evicted pods. The replacements that exist are tried first, while those pods still hold their place.
func (m *Model) endGracePeriods(ctx context.Context, evicted []*projector.Pod) {
	finish := func(pod *projector.Pod) {
		if m.state.PodOf(pod.Ref) != nil {
			m.finishDeletion(pod, CauseEvicted)
		}
	}
	for _, pod := range evicted {
		if ptr.Deref(pod.Value.Spec.TerminationGracePeriodSeconds, 1) == 0 {
			finish(pod)
		}
	}
	if len(evicted) > 0 {
		m.schedule(ctx)
	}
	for _, pod := range evicted {
		finish(pod)
	}
}

// EvictPending evicts a pod that has no node, which no budget protects. Call [Model.Rest] to play what follows.
func (m *Model) EvictPending(pod *projector.Pod) { m.finishDeletion(pod, CauseEvicted) }

// Evict sends one eviction and lets the cluster come to rest, unless the API server would refuse it. It then returns why.
func (m *Model) Evict(ctx context.Context, pod eventlog.Ref) *Blocker {
	m.indexed()
	evicted, _, blockers := m.evictAllowed([]eventlog.Ref{pod})
	if len(blockers) > 0 {
		return &blockers[0]
	}
	m.endGracePeriods(ctx, evicted)
	m.run(ctx, nil)
	return nil
}
