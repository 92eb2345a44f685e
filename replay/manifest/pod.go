package manifest

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

const highestUserPriority = 1_000_000_000

// systemPriorities are the classes that every cluster has.
var systemPriorities = map[string]int32{"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}

// completePod changes nothing the second time, so a pod that Berth printed reads back the same.
func (a *admission) completePod(c *checker, pod *corev1.Pod) {
	c.pod(pod)
	if len(c.problems) > 0 {
		return
	}
	spec := &pod.Spec
	markIfNotStarted(pod)
	pod.Generation = cmp.Or(pod.Generation, 1)
	pod.Status.Phase = cmp.Or(pod.Status.Phase, corev1.PodPending)
	spec.SchedulerName = cmp.Or(spec.SchedulerName, corev1.DefaultSchedulerName)
	setDefault(&spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	for container := range Containers(spec) {
		for i := range container.Ports {
			port := &container.Ports[i]
			port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
			if spec.HostNetwork {
				port.HostPort = cmp.Or(port.HostPort, port.ContainerPort)
			}
		}
	}
	for i := range spec.Volumes {
		rbd := spec.Volumes[i].RBD
		if rbd != nil {
			rbd.RBDPool = cmp.Or(rbd.RBDPool, "rbd")
		}
	}
	a.completeResources(pod)
	a.applyPriority(c, spec)
	addDefaultTolerations(spec)
	a.applyRuntimeClass(c, spec)
	mergeLabelKeys(pod)
}

// markIfNotStarted keeps what a manifest means by the phase Pending beside a node. Otherwise a pod with a node and no
// Ready condition counts as ready. A pod that has a generation may have got its phase from completePod.
func markIfNotStarted(pod *corev1.Pod) {
	if pod.Generation == 0 && pod.Spec.NodeName != "" && pod.Status.Phase == corev1.PodPending && len(pod.Status.Conditions) == 0 {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}}
	}
}

// applyPriority lets a stated priority stand when there is no class to contradict it.
func (a *admission) applyPriority(c *checker, spec *corev1.PodSpec) {
	class := find[*schedulingv1.PriorityClass](a, "", spec.PriorityClassName)
	if value, ok := systemPriorities[spec.PriorityClassName]; ok && class == nil {
		class = &schedulingv1.PriorityClass{Value: value}
	}
	if spec.PriorityClassName == "" && spec.Priority == nil && a.defaultPriority != nil {
		class = a.defaultPriority
		spec.PriorityClassName = class.Name
	}
	if class == nil {
		if spec.PriorityClassName != "" && spec.Priority == nil {
			c.add(field.NotFound(specPath.Child("priorityClassName"), spec.PriorityClassName))
		}
		setDefault(&spec.Priority, 0)
		setDefault(&spec.PreemptionPolicy, corev1.PreemptLowerPriority)
		return
	}
	policy := ptr.Deref(class.PreemptionPolicy, corev1.PreemptLowerPriority)
	setDefault(&spec.Priority, class.Value)
	if *spec.Priority != class.Value {
		c.invalid(specPath.Child("priority"), *spec.Priority, fmt.Sprintf("PriorityClass %s has %d", spec.PriorityClassName, class.Value))
	}
	setDefault(&spec.PreemptionPolicy, policy)
	if *spec.PreemptionPolicy != policy {
		c.invalid(specPath.Child("preemptionPolicy"), *spec.PreemptionPolicy, fmt.Sprintf("PriorityClass %s has %s", spec.PriorityClassName, policy))
	}
}

func (a *admission) applyRuntimeClass(c *checker, spec *corev1.PodSpec) {
	name := ptr.Deref(spec.RuntimeClassName, "")
	class := find[*nodev1.RuntimeClass](a, "", name)
	if class == nil {
		if name != "" && spec.Overhead == nil {
			c.add(field.NotFound(specPath.Child("runtimeClassName"), name))
		}
		return
	}
	if class.Overhead != nil {
		if spec.Overhead != nil && !equality.Semantic.DeepEqual(spec.Overhead, class.Overhead.PodFixed) {
			c.invalid(specPath.Child("overhead"), field.OmitValueType{}, "differs from that of RuntimeClass "+name)
		}
		spec.Overhead = class.Overhead.PodFixed.DeepCopy()
	}
	if class.Scheduling == nil {
		return
	}
	for key, value := range class.Scheduling.NodeSelector {
		if own, ok := spec.NodeSelector[key]; ok && own != value {
			c.invalid(specPath.Child("nodeSelector").Key(key), own, fmt.Sprintf("RuntimeClass %s has %q", name, value))
		}
	}
	if len(class.Scheduling.NodeSelector) > 0 {
		spec.NodeSelector = labels.Merge(spec.NodeSelector, class.Scheduling.NodeSelector)
	}
	// Tolerations that differ only in their seconds count as the same.
	present := map[corev1.Toleration]bool{}
	for _, toleration := range spec.Tolerations {
		toleration.TolerationSeconds = nil
		present[toleration] = true
	}
	for _, toleration := range class.Scheduling.Tolerations {
		key := toleration
		key.TolerationSeconds = nil
		if !present[key] {
			present[key] = true
			spec.Tolerations = append(spec.Tolerations, *toleration.DeepCopy())
		}
	}
}

// borrowClasses takes from an admitted pod what its classes gave it, if they are not at hand. Dumps seldom hold them.
func (a *admission) borrowClasses(spec, admitted *corev1.PodSpec) {
	if spec.PriorityClassName == admitted.PriorityClassName && find[*schedulingv1.PriorityClass](a, "", spec.PriorityClassName) == nil {
		spec.Priority = admitted.Priority
		spec.PreemptionPolicy = admitted.PreemptionPolicy
	}
	runtimeClass := ptr.Deref(spec.RuntimeClassName, "")
	if runtimeClass != "" && runtimeClass == ptr.Deref(admitted.RuntimeClassName, "") && find[*nodev1.RuntimeClass](a, "", runtimeClass) == nil {
		spec.Overhead = corev1.ResourceList{}
		fill(&spec.Overhead, admitted.Overhead)
	}
}

// addDefaultTolerations is the DefaultTolerationSeconds admission plugin.
func addDefaultTolerations(spec *corev1.PodSpec) {
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		covers := func(t corev1.Toleration) bool {
			return (t.Key == key || t.Key == "") && (t.Effect == corev1.TaintEffectNoExecute || t.Effect == "")
		}
		if !slices.ContainsFunc(spec.Tolerations, covers) {
			spec.Tolerations = append(spec.Tolerations, corev1.Toleration{
				Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300)),
			})
		}
	}
}
