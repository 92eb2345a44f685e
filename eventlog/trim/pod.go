package trim

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog/quantity"
)

// podConditions are those that a rule or an explanation reads, in the order in which they are kept.
var podConditions = [...]corev1.PodConditionType{corev1.PodScheduled, corev1.DisruptionTarget, corev1.PodResizePending}

// trimPodSpec leaves out what tells replicas apart (a hostname, a token
// volume's name), because the core shares work between pods with equal specs.
func trimPodSpec(spec *corev1.PodSpec) corev1.PodSpec {
	return corev1.PodSpec{
		NodeName:                      spec.NodeName,
		SchedulerName:                 spec.SchedulerName,
		SchedulingGates:               spec.SchedulingGates,
		SchedulingGroup:               spec.SchedulingGroup,
		Priority:                      spec.Priority,
		PriorityClassName:             spec.PriorityClassName,
		PreemptionPolicy:              spec.PreemptionPolicy,
		TerminationGracePeriodSeconds: spec.TerminationGracePeriodSeconds,
		NodeSelector:                  spec.NodeSelector,
		Affinity:                      spec.Affinity,
		Tolerations:                   spec.Tolerations,
		TopologySpreadConstraints:     spec.TopologySpreadConstraints,
		HostNetwork:                   spec.HostNetwork,
		HostUsers:                     spec.HostUsers,
		RuntimeClassName:              spec.RuntimeClassName,
		Overhead:                      spec.Overhead,
		Resources:                     spec.Resources,
		ResourceClaims:                spec.ResourceClaims,
		InitContainers:                trimContainers(spec.InitContainers),
		Containers:                    trimContainers(spec.Containers),
		Volumes:                       trimVolumes(spec.Volumes),
	}
}

func trimContainers(containers []corev1.Container) []corev1.Container {
	kept := make([]corev1.Container, len(containers))
	for i := range containers {
		c := &containers[i]
		kept[i] = corev1.Container{Name: c.Name, Image: c.Image, Resources: c.Resources, RestartPolicy: c.RestartPolicy}
		for _, port := range c.Ports {
			if port.HostPort > 0 {
				kept[i].Ports = append(kept[i].Ports, corev1.ContainerPort{
					HostPort: port.HostPort, ContainerPort: port.ContainerPort, Protocol: port.Protocol, HostIP: port.HostIP,
				})
			}
		}
		// These two say which features a node must declare.
		for _, rule := range c.RestartPolicyRules {
			kept[i].RestartPolicyRules = append(kept[i].RestartPolicyRules, corev1.ContainerRestartRule{Action: rule.Action})
		}
		for j := range c.VolumeMounts {
			if options := c.VolumeMounts[j].BindMountOptions; len(options) > 0 {
				kept[i].VolumeMounts = append(kept[i].VolumeMounts, corev1.VolumeMount{BindMountOptions: options})
			}
		}
	}
	return kept
}

func trimPodStatus(pod *corev1.Pod) corev1.PodStatus {
	status := &pod.Status
	kept := corev1.PodStatus{
		Phase:                       status.Phase,
		Reason:                      status.Reason,
		NominatedNodeName:           status.NominatedNodeName,
		StartTime:                   status.StartTime,
		QOSClass:                    status.QOSClass,
		ResourceClaimStatuses:       status.ResourceClaimStatuses,
		ExtendedResourceClaimStatus: status.ExtendedResourceClaimStatus,
	}
	for i := range status.NodeAllocatableResourceClaimStatuses {
		// A copy, because marshalling a quantity caches its text inside it.
		claim := status.NodeAllocatableResourceClaimStatuses[i].DeepCopy()
		kept.NodeAllocatableResourceClaimStatuses = append(kept.NodeAllocatableResourceClaimStatuses, *claim)
	}
	resizing := false
	for _, wanted := range podConditions {
		if i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == wanted }); i >= 0 {
			c := &status.Conditions[i]
			kept.Conditions = append(kept.Conditions, corev1.PodCondition{Type: c.Type, Status: c.Status, Reason: c.Reason})
			resizing = resizing || wanted == corev1.PodResizePending
		}
	}
	// Readiness goes without its reason, which changes while the pod stays unready.
	if i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady }); i >= 0 {
		kept.Conditions = append(kept.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: status.Conditions[i].Status})
	}
	kept.InitContainerStatuses = resizedContainers(pod.Spec.InitContainers, status.InitContainerStatuses, resizing)
	kept.ContainerStatuses = resizedContainers(pod.Spec.Containers, status.ContainerStatuses, resizing)
	// From Kubernetes 1.37 the pod's own figures overrule its containers', so they are kept whenever those are.
	if resizing || len(kept.InitContainerStatuses)+len(kept.ContainerStatuses) > 0 || TotalDiffersFromSpec(pod) {
		kept.Resources = status.Resources
		kept.AllocatedResources = status.AllocatedResources
	}
	return kept
}

// TotalDiffersFromSpec reports whether the kubelet's figures for the whole pod differ from what its spec adds up to.
func TotalDiffersFromSpec(pod *corev1.Pod) bool {
	status := &pod.Status
	if status.Resources == nil && status.AllocatedResources == nil {
		return false
	}
	withoutOverhead := corev1.PodSpec{InitContainers: pod.Spec.InitContainers, Containers: pod.Spec.Containers, Resources: pod.Spec.Resources}
	total := quantity.PodRequests(&withoutOverhead, quantity.SumOptions{PodLevel: true})
	return differsFromSpec(requestsOf(status.Resources), total) || differsFromSpec(status.AllocatedResources, total)
}

func requestsOf(resources *corev1.ResourceRequirements) corev1.ResourceList {
	if resources == nil {
		return nil
	}
	return resources.Requests
}

// resizedContainers keeps the statuses that can make a container count for something other than its spec.
func resizedContainers(containers []corev1.Container, statuses []corev1.ContainerStatus, resizing bool) []corev1.ContainerStatus {
	byName := map[string]int{}
	for i := range slices.Backward(statuses) {
		byName[statuses[i].Name] = i
	}
	var kept []corev1.ContainerStatus
	for i := range containers {
		at, reported := byName[containers[i].Name]
		if !reported || statuses[at].Resources == nil && statuses[at].AllocatedResources == nil {
			continue
		}
		status, requests := &statuses[at], containers[i].Resources.Requests
		// From Kubernetes 1.37 a container's status stands in for its whole spec, so a resource that it leaves out matters too.
		differs := func(reported corev1.ResourceList) bool {
			return len(reported) > 0 && len(reported) < len(requests) || differsFromSpec(reported, requests)
		}
		if resizing || differs(requestsOf(status.Resources)) || differs(status.AllocatedResources) {
			kept = append(kept, corev1.ContainerStatus{
				Name: status.Name, Resources: status.Resources, AllocatedResources: status.AllocatedResources,
			})
		}
	}
	return kept
}

// differsFromSpec ignores resources that are not reported: the rule takes a maximum, so they count as in the spec.
func differsFromSpec(reported, spec corev1.ResourceList) bool {
	for name, amount := range reported {
		if !amount.Equal(spec[name]) {
			return true
		}
	}
	return false
}
