package simulate

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/projector"
)

// revisions is the pods of a Deployment that are created and not terminating, split by their ReplicaSet.
type revisions struct {
	current      string // the newest ReplicaSet; empty if that cannot be told
	updated, old []*projector.Pod
}

func (m *Model) replicaSet(namespace, name string) *appsv1.ReplicaSet {
	return projector.Find[*appsv1.ReplicaSet](m.state, eventlog.KindReplicaSet, namespace, name)
}

// revisionOf is 0 for a ReplicaSet that has no number, or is not recorded.
func (m *Model) revisionOf(namespace, name string) (revision int) {
	set := m.replicaSet(namespace, name)
	if set != nil {
		revision, _ = strconv.Atoi(set.Annotations[trim.RevisionAnnotation])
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

func (m *Model) revisionsOf(w Workload) revisions {
	r := revisions{current: m.currentReplicaSet(w)}
	for _, pod := range m.activePods(w) {
		if controllerName(pod.Value) == r.current {
			r.updated = append(r.updated, pod)
		} else {
			r.old = append(r.old, pod)
		}
	}
	return r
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
	for _, pod := range r.old {
		m.discard(pod)
	}
	isStuck := func(pod *projector.Pod) bool {
		return controllerName(pod.Value) != r.current && isUnreachable(m.node(pod.Node()))
	}
	if !slices.ContainsFunc(m.PodsOf(w), isStuck) {
		m.scaleUp(w, r.updated, replicas-len(r.updated))
	}
}

func (m *Model) rollingUpdate(w Workload, r revisions, replicas int, stated *appsv1.RollingUpdateDeployment) {
	surge, unavailable := rollingLimits(stated, replicas)
	total := len(r.updated) + len(r.old)
	created := m.scaleUp(w, r.updated, min(replicas+surge-total, replicas-len(r.updated)))
	if created > 0 {
		return
	}
	// Old pods that are not ready go first, and then as many ready ones as availability allows.
	leastAvailable := replicas - unavailable
	updatedReady := countReady(r.updated)
	oldReady := countReady(r.old)
	mayGo := len(r.old) + updatedReady - leastAvailable
	if mayGo <= 0 {
		return
	}
	unreadyGoing := min(len(r.old)-oldReady, mayGo)
	readyGoing := min(max(updatedReady+oldReady-leastAvailable, 0), oldReady)
	m.scaleDown(r.old, unreadyGoing+readyGoing)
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

func countReady(pods []*projector.Pod) (ready int) {
	for _, pod := range pods {
		if statusOf(pod) == statusReady {
			ready++
		}
	}
	return ready
}

// scaleUp creates up to count pods: those that are held, and then copies of a sibling. It returns how many it could.
func (m *Model) scaleUp(w Workload, siblings []*projector.Pod, count int) (created int) {
	f := m.index.family(w)
	for ; created < count && m.err == nil; created++ {
		switch {
		case len(f.held) > 0:
			m.release(f.held[0])
		case len(siblings) > 0:
			m.assumed.Insert(assumeCopies)
			m.createLike(siblings[0].Value, false)
		default:
			return created
		}
	}
	return created
}

// scaleDown deletes pods in the ReplicaSet controller's order: pending, then not ready, then crowded on one node, then new.
func (m *Model) scaleDown(pods []*projector.Pod, count int) {
	onNode := map[string]int{}
	for _, pod := range pods {
		onNode[pod.Node()]++
	}
	worth := func(pod *projector.Pod) int {
		if pod.Pending() {
			return 0
		}
		return int(statusOf(pod))
	}
	pods = slices.Clone(pods)
	slices.SortStableFunc(pods, func(a, b *projector.Pod) int {
		return cmp.Or(worth(a)-worth(b), onNode[b.Node()]-onNode[a.Node()], b.Value.CreationTimestamp.Compare(a.Value.CreationTimestamp.Time))
	})
	for _, pod := range pods[:count] {
		m.discard(pod)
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
