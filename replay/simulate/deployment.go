package simulate

import (
	"cmp"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/projector"
)

// revisions counts the pods of a Deployment that are created and not terminating, split by their ReplicaSet.
type revisions struct {
	current                string // the newest ReplicaSet; empty if that cannot be told
	updated, old           int
	updatedReady, oldReady int
}

func (m *Model) replicaSet(namespace, name string) *appsv1.ReplicaSet {
	return projector.Find[*appsv1.ReplicaSet](m.state, eventlog.KindReplicaSet, namespace, name)
}

// revisionOf is 0 for a ReplicaSet that has no number, or is not recorded.
func (m *Model) revisionOf(namespace, name string) (revision int) {
	set := m.replicaSet(namespace, name)
	if set != nil {
		revision = trim.RevisionNumber(set)
	}
	return revision
}

// currentReplicaSet returns the ReplicaSet that a Deployment rolls towards, or "" if the state does not say.
func (m *Model) currentReplicaSet(w Workload) (current string) {
	f := m.index.family(w)
	if len(f.held) > 0 {
		return m.index.pods[f.held[0]].controller
	}
	highest := -1
	for name := range f.active {
		revision := m.revisionOf(w.Namespace, name)
		if revision > highest {
			highest = revision
			current = name
		} else if revision == highest {
			current = ""
		}
	}
	return current
}

// revisionsOf visits only the pods that are not ready, since a rollout may take a step for each pod.
func (m *Model) revisionsOf(w Workload) revisions {
	f := m.index.family(w)
	r := revisions{current: m.currentReplicaSet(w)}
	for name, count := range f.active {
		if name == r.current {
			r.updated = count
		} else {
			r.old += count
		}
	}
	r.updatedReady = r.updated
	r.oldReady = r.old
	for key := range f.unready {
		pod := m.index.pods[key]
		switch {
		case pod.status == statusTerminating:
		case pod.controller == r.current:
			r.updatedReady--
		default:
			r.oldReady--
		}
	}
	return r
}

// oldPods returns, in no fixed order, the active pods of all ReplicaSets but one.
func (m *Model) oldPods(w Workload, current string) (old []*projector.Pod) {
	for key := range m.index.family(w).pods {
		pod := m.index.pods[key]
		if pod.controller != current && (pod.status == statusReady || pod.status == statusUnready) {
			old = append(old, m.state.Pod(key))
		}
	}
	return old
}

// activePods returns the pods that are created and not terminating, which are those that a controller counts as replicas.
func (m *Model) activePods(w Workload) []*projector.Pod {
	return slices.DeleteFunc(m.PodsOf(w), func(pod *projector.Pod) bool { return pod.Terminating() || isHeld(pod.Value) })
}

// rollOut takes one step of the Deployment controller. What it changes puts the Deployment back in the queue.
func (m *Model) rollOut(w Workload) {
	deployment := projector.As[*appsv1.Deployment](m.state.Get(eventlog.KindDeployment, w.Key))
	if deployment == nil || deployment.Spec.Paused || m.FollowsRecord && !m.applied.Has(w) {
		return
	}
	r := m.revisionsOf(w)
	if r.current == "" {
		return
	}
	touched := append(slices.Sorted(maps.Keys(m.index.family(w).active)), r.current)
	replicas := int(ptr.Deref(deployment.Spec.Replicas, 1))
	if deployment.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		m.recreate(w, r, replicas)
	} else {
		m.rollingUpdate(w, r, replicas, deployment.Spec.Strategy.RollingUpdate)
	}
	for _, name := range touched {
		m.putReplicas(w, name)
	}
}

// recreate starts the new pods only when every old one is gone, which one on a lost node never is.
func (m *Model) recreate(w Workload, r revisions, replicas int) {
	m.scaleDown(m.oldPods(w, r.current), r.old)
	isStuck := func(pod *projector.Pod) bool {
		return controllerName(pod.Value) != r.current && isUnreachable(m.state.Node(pod.Node()))
	}
	if !slices.ContainsFunc(m.PodsOf(w), isStuck) {
		m.scaleUp(w, r.current, replicas-r.updated)
	}
}

func (m *Model) rollingUpdate(w Workload, r revisions, replicas int, stated *appsv1.RollingUpdateDeployment) {
	surge, unavailable := rollingLimits(stated, replicas)
	created := m.scaleUp(w, r.current, min(replicas+surge-r.updated-r.old, replicas-r.updated))
	if created > 0 {
		return
	}
	// Old pods that are not ready go first, and then as many ready ones as availability allows.
	leastAvailable := replicas - unavailable
	mayGo := r.old + r.updatedReady - leastAvailable
	if mayGo <= 0 {
		return
	}
	unreadyGoing := min(r.old-r.oldReady, mayGo)
	readyGoing := min(max(r.updatedReady+r.oldReady-leastAvailable, 0), r.oldReady)
	m.scaleDown(m.oldPods(w, r.current), unreadyGoing+readyGoing)
}

// rollingLimits rounds the surge up and the unavailable pods down. If both come to 0, one pod may be unavailable.
func rollingLimits(stated *appsv1.RollingUpdateDeployment, replicas int) (surge, unavailable int) {
	limits := ptr.Deref(stated, appsv1.RollingUpdateDeployment{})
	quarter := intstr.FromString("25%")
	surge = scaled(limits.MaxSurge, quarter, replicas, true)
	unavailable = min(scaled(limits.MaxUnavailable, quarter, replicas, false), replicas)
	if surge == 0 && unavailable == 0 {
		unavailable = 1
	}
	return surge, unavailable
}

// scaled resolves a count or a percentage. One that does not parse counts as 0.
func scaled(amount *intstr.IntOrString, fallback intstr.IntOrString, total int, roundUp bool) int {
	value, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(amount, &fallback), total, roundUp)
	return max(value, 0)
}

// scaleUp creates up to count pods: those that are held, and then copies of one of a ReplicaSet's. It returns how many it could.
func (m *Model) scaleUp(w Workload, replicaSet string, count int) (created int) {
	f := m.index.family(w)
	for ; created < count && len(f.held) > 0 && m.err == nil; created++ {
		m.release(f.held[0])
	}
	if created >= count {
		return created
	}
	active := m.activePods(w)
	sibling := slices.IndexFunc(active, func(pod *projector.Pod) bool { return controllerName(pod.Value) == replicaSet })
	for ; created < count && sibling >= 0 && m.err == nil; created++ {
		m.assumed.Insert(assumeCopies)
		m.createLike(active[sibling].Value, false)
	}
	return created
}

// scaleDown deletes pods in the ReplicaSet controller's order: pending, then not ready, then crowded on one node, then new.
func (m *Model) scaleDown(pods []*projector.Pod, count int) {
	if count == 0 {
		return
	}
	onNode := map[string]int{}
	for _, pod := range pods {
		onNode[pod.Node()]++
	}
	type candidate struct {
		pod               *projector.Pod
		worth, neighbours int
	}
	candidates := make([]candidate, len(pods))
	for i, pod := range pods {
		candidates[i] = candidate{pod: pod, neighbours: onNode[pod.Node()]}
		if !pod.Pending() {
			candidates[i].worth = int(statusOf(pod))
		}
	}
	goesFirst := func(a, b candidate) int {
		order := cmp.Or(a.worth-b.worth, b.neighbours-a.neighbours)
		if order != 0 {
			return order
		}
		return cmp.Or(b.pod.Value.CreationTimestamp.Compare(a.pod.Value.CreationTimestamp.Time), a.pod.Compare(b.pod.Key))
	}
	if count == 1 { // A rollout that replaces one pod at a time must not sort all for each.
		m.discard(slices.MinFunc(candidates, goesFirst).pod)
		return
	}
	slices.SortFunc(candidates, goesFirst)
	for _, c := range candidates[:count] {
		m.discard(c.pod)
	}
}

// putReplicas makes a Deployment's ReplicaSet want the pods that it has.
func (m *Model) putReplicas(w Workload, name string) {
	set := m.replicaSet(w.Namespace, name)
	replicas := int32(m.index.family(w).active[name])
	if set != nil && ptr.Deref(set.Spec.Replicas, 1) != replicas {
		set.Spec.Replicas = &replicas // The state decodes a new copy of a ReplicaSet on each use.
		m.putTrimmed(eventlog.KindReplicaSet, set)
	}
}
