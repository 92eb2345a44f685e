package simulate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

var (
	cordonTaint      = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	unreachableTaint = corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule}
	evictionTaint    = corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute}
)

// PodsOn returns the pods on a node by name, with the pending pods that DaemonSets have for it.
func (m *Model) PodsOn(node string) []*projector.Pod { return m.sortedPods(m.indexed().byNode[node]) }

// readiness is that of the Ready condition. A node that has none was written by hand, and is ready.
func readiness(node *corev1.Node) corev1.ConditionStatus {
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c.Status
		}
	}
	return corev1.ConditionTrue
}

func isUnreachable(node *corev1.Node) bool {
	return node != nil && readiness(node) == corev1.ConditionUnknown
}

// takesPods reports whether a node exists, and is neither cordoned nor lost.
func takesPods(node *corev1.Node) bool {
	return node != nil && !node.Spec.Unschedulable && !isUnreachable(node)
}

func withTaint(taints []corev1.Taint, taint corev1.Taint) []corev1.Taint {
	if slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }) {
		return taints
	}
	return append(slices.Clip(taints), taint)
}

// Cordoned returns a node as it is once it has been cordoned.
func Cordoned(node *corev1.Node) *corev1.Node {
	cordoned := *node
	cordoned.Spec.Unschedulable = true
	cordoned.Spec.Taints = withTaint(node.Spec.Taints, cordonTaint)
	return &cordoned
}

// Cordon keeps new pods off nodes. Like the methods that follow, it passes over a name that no node has.
func (m *Model) Cordon(names ...string) {
	for _, name := range names {
		node := m.state.Node(name)
		if node != nil && !node.Spec.Unschedulable {
			m.putTrimmed(eventlog.KindNode, Cordoned(node))
		}
	}
}

// Uncordon lets pods onto nodes again.
func (m *Model) Uncordon(names ...string) {
	for _, name := range names {
		node := m.state.Node(name)
		if node != nil && node.Spec.Unschedulable {
			open := *node
			open.Spec.Unschedulable = false
			open.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool { return t.MatchTaint(&cordonTaint) })
			m.putTrimmed(eventlog.KindNode, &open)
		}
	}
}

// Lose has nodes fall silent together. They stay, tainted, and their pods are deleted whatever their budgets. But no
// kubelet confirms that, so those pods stay terminating, and a controller that waits until they are gone replaces none.
func (m *Model) Lose(names ...string) {
	x := m.indexed()
	m.assumed.Insert(assumeLoss)
	var lost []*corev1.Node
	for _, name := range names {
		node := m.state.Node(name)
		if node != nil && !isUnreachable(node) {
			node = silent(node)
			x.zones.follow(name, node) // Whether any is tainted for eviction depends on how many fall silent.
			lost = append(lost, node)
		}
	}
	for _, node := range lost {
		if x.zones.evictsFrom(node) {
			node.Spec.Taints = withTaint(node.Spec.Taints, evictionTaint)
		}
		m.putTrimmed(eventlog.KindNode, node)
	}
	for _, node := range lost {
		for _, pod := range m.PodsOn(node.Name) {
			m.losePod(pod, x.zones.evictsFrom(node))
		}
	}
}

func silent(old *corev1.Node) *corev1.Node {
	node := *old
	node.Spec.Taints = withTaint(old.Spec.Taints, unreachableTaint)
	others := slices.DeleteFunc(slices.Clone(old.Status.Conditions), func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady })
	unknown := corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, Reason: "NodeStatusUnknown"}
	node.Status.Conditions = slices.Insert(others, 0, unknown)
	return &node
}

func (m *Model) losePod(pod *projector.Pod, evicts bool) {
	if pod.Pending() || pod.Terminating() {
		return
	}
	removal := m.removal(pod.Value, CauseNodeLost)
	switch {
	case removal.Workload.TiedToNode():
		m.markUnready(pod)
		return
	case !evicts:
		removal.Lost = "the node controller evicts nothing, because most of the zone or all of the cluster is down"
		m.markUnready(pod)
	case toleratesForEver(pod.Value, &evictionTaint):
		removal.Lost = "it tolerates an unreachable node for ever, so it is never evicted"
		m.markUnready(pod)
	case m.waitsUntilGone(removal.Workload):
		removal.Lost = "its " + removal.Workload.Kind + " replaces it only once it is force-deleted, or the Node is deleted or marked out of service"
		m.terminate(pod, CauseNodeLost)
	default:
		m.terminate(pod, CauseNodeLost)
		return
	}
	m.removals = append(m.removals, removal)
}

// toleratesForEver goes by the first toleration that matches, as the taint eviction controller does.
func toleratesForEver(pod *corev1.Pod, taint *corev1.Taint) bool {
	for _, toleration := range pod.Spec.Tolerations {
		if corehelpers.TolerationsTolerateTaint(klog.Logger{}, []corev1.Toleration{toleration}, taint, false) {
			return toleration.TolerationSeconds == nil
		}
	}
	return false
}

func (m *Model) markUnready(pod *projector.Pod) {
	unready := *pod.Value
	others := slices.DeleteFunc(slices.Clone(unready.Status.Conditions), func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady })
	unready.Status.Conditions = append(others, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse})
	m.putTrimmed(eventlog.KindPod, &unready)
}

// DeleteNode deletes a Node object. The pods that are still on it are collected, whatever their budgets, and replaced.
func (m *Model) DeleteNode(name string) {
	m.Delete(eventlog.KindNode, eventlog.Key{Name: name})
	m.Delete(eventlog.KindCSINode, eventlog.Key{Name: name})
	for _, pod := range m.PodsOn(name) {
		m.Collect(pod)
	}
}

// Collect removes a pod whose node has been deleted, and has it replaced.
func (m *Model) Collect(pod *projector.Pod) { m.finishDeletion(pod, CauseNodeDeleted) }
