package compare

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berth-scheduler/berth/scheduler/config"
)

const (
	numericTaint      = "service-level"
	overlappingBudget = "overlapping"
)

func (s *scenario) addDeclaredFeatures() {
	for _, node := range s.nodes {
		if s.chance(80) {
			node.Status.DeclaredFeatures = some(s.dice, "RestartAllContainersOnContainerExits", "UserNamespacesHostNetworkSupport", "VolumeBindMountOptions")
		}
	}
	for _, pod := range s.probes {
		container := &pod.Spec.Containers[0]
		if len(pod.Spec.InitContainers) > 0 {
			container = &pod.Spec.InitContainers[0]
		}
		if s.leaning(onOneNode, 30) {
			if container.RestartPolicy == nil {
				container.RestartPolicy = new(corev1.ContainerRestartPolicyNever)
			}
			container.RestartPolicyRules = []corev1.ContainerRestartRule{{
				Action:    corev1.ContainerRestartRuleActionRestartAllContainers,
				ExitCodes: &corev1.ContainerRestartRuleOnExitCodes{Operator: corev1.ContainerRestartRuleOnExitCodesOpIn, Values: []int32{42}},
			}}
		}
		// On the host's network, a container's port must equal its host port.
		if s.leaning(onOneNode, 20) && len(pod.Spec.Containers[0].Ports) == 0 {
			pod.Spec.HostNetwork = true
			pod.Spec.HostUsers = new(s.chance(25))
		}
		if s.leaning(onOneNode, 15) && config.Reached(s.release, "1.37") {
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "scratch"})
			container.VolumeMounts = []corev1.VolumeMount{{Name: "scratch", MountPath: "/scratch", BindMountOptions: []string{"noexec"}}}
		}
	}
}

// addComparingTolerations does nothing without the gate, because Berth then refuses such a pod on purpose.
func (s *scenario) addComparingTolerations() {
	if s.gates == "" {
		return
	}
	for _, node := range s.nodes {
		if s.leaning(onOneNode, 60) {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{
				Key: numericTaint, Value: pick(s.dice, "0", "500", "900", "950", "0950", "high"),
				Effect: pick(s.dice, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule),
			})
		}
	}
	for _, pod := range s.probes {
		if s.chance(50) {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{
				Key: numericTaint, Operator: pick(s.dice, corev1.TolerationOpGt, corev1.TolerationOpLt), Value: pick(s.dice, "-1", "500", "900", "1000"),
				Effect: pick(s.dice, "", "", corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule),
			})
		}
	}
}

func (s *scenario) addImageVolumes() {
	for _, pod := range s.probes {
		for i := range pick(s.dice, 0, 0, 0, 0, 1, 2) {
			image := &corev1.ImageVolumeSource{Reference: pick(s.dice, "example/small:1", "example/medium", "example/large:2", "example/unseen:1")}
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: fmt.Sprint("image-", i), VolumeSource: corev1.VolumeSource{Image: image}})
		}
	}
}

// addOverlappingBudget covers pods that the budget of their app may cover too.
func (s *scenario) addOverlappingBudget() {
	s.add(&policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: overlappingBudget},
		Spec: policyv1.PodDisruptionBudgetSpec{
			MinAvailable: new(intstr.FromInt32(1)),
			Selector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
				{Key: "version", Operator: metav1.LabelSelectorOpIn, Values: some(s.dice, "v1", "v2")},
			}},
		},
		Status: policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: pick[int32](s.dice, 0, 1, 1, 2)},
	})
}

// addContainerResizes splits some residents into several containers, whose statuses differ from their specs.
func (s *scenario) addContainerResizes() {
	for pod := range each[*corev1.Pod](s) {
		if s.chance(65) {
			continue
		}
		spec := &pod.Spec
		whole := spec.Containers[0].Resources.Requests
		if s.chance(70) {
			part := corev1.Container{Name: "part", Image: "example/small:1", Resources: corev1.ResourceRequirements{Requests: s.scaled(whole, 20, 80)}}
			for name, amount := range part.Resources.Requests {
				rest := whole[name]
				rest.Sub(amount)
				whole[name] = rest
			}
			switch s.IntN(3) {
			case 0:
				spec.Containers = append(spec.Containers, part)
			case 1:
				part.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
				spec.InitContainers = append(spec.InitContainers, part)
			default:
				spec.InitContainers = append(spec.InitContainers, part)
			}
		}
		pod.Status.ContainerStatuses = s.containerStatuses(spec.Containers)
		pod.Status.InitContainerStatuses = s.containerStatuses(spec.InitContainers)
		s.addResizeCondition(pod)
	}
}

func (s *scenario) containerStatuses(containers []corev1.Container) []corev1.ContainerStatus {
	var statuses []corev1.ContainerStatus
	for _, container := range containers {
		if s.chance(10) {
			continue
		}
		status := corev1.ContainerStatus{Name: container.Name, Image: container.Image}
		status.AllocatedResources, status.Resources = s.resizeUnderWay(container.Resources.Requests)
		statuses = append(statuses, status)
	}
	return statuses
}

// addPodResizes gives some residents the kubelet's figures for the whole pod, and most of those pod-level requests.
func (s *scenario) addPodResizes() {
	for pod := range each[*corev1.Pod](s) {
		if s.chance(75) {
			continue
		}
		total := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
		if s.chance(70) && !total.Cpu().IsZero() {
			pod.Spec.Resources = &corev1.ResourceRequirements{Requests: corev1.ResourceList{}}
			for _, name := range some(s.dice, corev1.ResourceCPU, corev1.ResourceMemory) {
				pod.Spec.Resources.Requests[name] = total[name]
			}
		}
		pod.Status.AllocatedResources, pod.Status.Resources = s.resizeUnderWay(total)
		s.addResizeCondition(pod)
	}
}

// resizeUnderWay returns what the kubelet has allocated and what runs. Either may be missing.
func (s *scenario) resizeUnderWay(requests corev1.ResourceList) (allocated corev1.ResourceList, running *corev1.ResourceRequirements) {
	if s.chance(80) {
		allocated = s.scaled(requests, 40, 150)
	}
	if s.chance(80) {
		running = &corev1.ResourceRequirements{Requests: s.scaled(requests, 40, 150)}
	}
	return allocated, running
}

func (s *scenario) addResizeCondition(pod *corev1.Pod) {
	if s.chance(40) {
		reason := pick(s.dice, corev1.PodReasonInfeasible, corev1.PodReasonDeferred)
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodResizePending, Status: corev1.ConditionTrue, Reason: reason}}
	}
}

// scaled returns the list's cpu and memory, each at a percentage between low and high.
func (s *scenario) scaled(list corev1.ResourceList, low, high int) corev1.ResourceList {
	if list.Cpu().IsZero() {
		return nil
	}
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(list.Cpu().MilliValue()*int64(s.between(low, high))/100, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(list.Memory().Value()*int64(s.between(low, high))/100, resource.BinarySI),
	}
}
