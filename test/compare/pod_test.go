package compare

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

func (s *scenario) basePod(name string) *corev1.Pod {
	pod := cluster.Pod(pick(s.dice, namespaces...)+"/"+name, "", "", "app="+pick(s.dice, apps...), "version="+pick(s.dice, "v1", "v2"))
	pod.Spec.Containers[0].Image = pick(s.dice, "example/small:1", "example/medium", "example/large:2", "example/unseen:1")
	pod.Spec.PriorityClassName = pick(s.dice, priorities...)
	return pod
}

func (s *scenario) probe(name string) *corev1.Pod {
	pod := s.basePod(name)
	s.addRequests(pod)
	for _, feature := range []struct {
		theme   theme
		percent int
		add     func(*corev1.Pod)
	}{
		{onOneNode, 50, s.addTolerations},
		{onOneNode, 70, s.addNodeAffinity},
		{onOneNode, 35, s.addHostPort},
		{topology, 60, s.addPodAffinity},
		{topology, 60, s.addSpread},
		{volumes, 90, s.mountClaims},
		{devices, 90, s.claimDevices},
	} {
		if s.leaning(feature.theme, feature.percent) {
			feature.add(pod)
		}
	}
	return pod
}

func (s *scenario) addRequests(pod *corev1.Pod) {
	requests := func(scale int) corev1.ResourceRequirements {
		list := corev1.ResourceList{}
		if s.chance(85) {
			list[corev1.ResourceCPU] = s.quantity(0, 1000*scale, "m")
		}
		if s.chance(85) {
			list[corev1.ResourceMemory] = s.quantity(1, 2000*scale, "Mi")
		}
		if s.chance(10) {
			list[corev1.ResourceEphemeralStorage] = s.quantity(1, 30, "Gi")
		}
		return corev1.ResourceRequirements{Requests: list}
	}
	spec := &pod.Spec
	spec.Containers[0].Resources = requests(pick(s.dice, 1, 1, 2, 6))
	if s.theme == preemption {
		spec.Containers[0].Resources = requests(s.between(3, 9))
	}
	if s.chance(12) {
		askForAccelerators(&spec.Containers[0], s.quantity(1, 3, ""))
	}
	switch {
	case s.leaning(onOneNode, 40):
		for i := range s.between(1, 3) {
			container := corev1.Container{Name: fmt.Sprint("init-", i), Image: "example/small:1", Resources: requests(2)}
			if s.chance(50) {
				container.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
			}
			spec.InitContainers = append(spec.InitContainers, container)
		}
	case s.leaning(onOneNode, 20):
		whole := spec.Containers[0].Resources.Requests[corev1.ResourceCPU].DeepCopy()
		whole.Add(s.quantity(100, 900, "m"))
		spec.Resources = &corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: whole}}
	case s.chance(15):
		spec.Containers = append(spec.Containers, corev1.Container{Name: "second", Image: "example/medium", Resources: requests(1)})
	}
}

func askForAccelerators(container *corev1.Container, count resource.Quantity) {
	container.Resources.Requests[accelerator] = count
	container.Resources.Limits = corev1.ResourceList{accelerator: count}
}

func (s *scenario) addHostPort(pod *corev1.Pod) {
	pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{
		ContainerPort: 80, HostPort: pick[int32](s.dice, 80, 80, 443), HostIP: pick(s.dice, "", "", "127.0.0.1", "127.0.0.2"),
		Protocol: pick(s.dice, corev1.ProtocolTCP, corev1.ProtocolTCP, corev1.ProtocolUDP),
	}}
}

func (s *scenario) addTolerations(pod *corev1.Pod) {
	for _, key := range some(s.dice, append(taintKeys, corev1.TaintNodeUnschedulable)...) {
		toleration := pick(s.dice,
			corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists},
			corev1.Toleration{Key: key, Value: "a"},
			corev1.Toleration{Operator: corev1.TolerationOpExists})
		toleration.Effect = pick(s.dice, "", corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule)
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, toleration)
	}
}

func affinityOf(pod *corev1.Pod) *corev1.Affinity {
	if pod.Spec.Affinity == nil {
		pod.Spec.Affinity = &corev1.Affinity{}
	}
	return pod.Spec.Affinity
}

func (s *scenario) addNodeAffinity(pod *corev1.Pod) {
	affinity := &corev1.NodeAffinity{}
	affinityOf(pod).NodeAffinity = affinity
	if s.chance(20) {
		pod.Spec.NodeSelector = map[string]string{"disk": pick(s.dice, "ssd", "hdd", "tape")}
	}
	if s.chance(50) {
		affinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: some(s.dice, s.nodeTerm(), s.nodeTerm())}
	}
	for range s.between(0, 3) {
		affinity.PreferredDuringSchedulingIgnoredDuringExecution = append(affinity.PreferredDuringSchedulingIgnoredDuringExecution,
			corev1.PreferredSchedulingTerm{Weight: 1 + s.Int32N(100), Preference: s.nodeTerm()})
	}
}

func (s *scenario) nodeTerm() corev1.NodeSelectorTerm {
	type requirement = corev1.NodeSelectorRequirement
	if s.chance(15) {
		name := requirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{pick(s.dice, s.nodeNames()...)}}
		return corev1.NodeSelectorTerm{MatchFields: []requirement{name}}
	}
	return corev1.NodeSelectorTerm{MatchExpressions: some(s.dice,
		pick(s.dice,
			requirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: some(s.dice, zones...)},
			requirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpNotIn, Values: some(s.dice, zones...)},
			requirement{Key: corev1.LabelTopologyZone, Operator: pick(s.dice, corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist)}),
		requirement{
			Key: "generation", Operator: pick(s.dice, corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt), Values: []string{fmt.Sprint(s.between(2, 4))},
		},
	)}
}

func (s *scenario) podSelector() *metav1.LabelSelector {
	if s.chance(70) {
		return &metav1.LabelSelector{MatchLabels: map[string]string{"app": pick(s.dice, apps...)}}
	}
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: "app", Operator: pick(s.dice, metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn), Values: some(s.dice, apps...)},
	}}
}

func (s *scenario) podTerm() corev1.PodAffinityTerm {
	term := corev1.PodAffinityTerm{
		LabelSelector: s.podSelector(), TopologyKey: pick(s.dice, corev1.LabelHostname, corev1.LabelHostname, corev1.LabelTopologyZone),
	}
	switch s.IntN(8) {
	case 0:
		term.Namespaces = []string{"default", "other"}
	case 1:
		term.NamespaceSelector = &metav1.LabelSelector{}
	case 2:
		term.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"team": "other"}}
	case 3:
		term.MatchLabelKeys = []string{"version"}
	}
	return term
}

func (s *scenario) addPodAffinity(pod *corev1.Pod) {
	terms := func() (required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		for range pick(s.dice, 0, 0, 0, 1, 1, 2) {
			required = append(required, s.podTerm())
		}
		for range s.between(0, 2) {
			preferred = append(preferred, corev1.WeightedPodAffinityTerm{Weight: 1 + s.Int32N(100), PodAffinityTerm: s.podTerm()})
		}
		return required, preferred
	}
	with, apart := &corev1.PodAffinity{}, &corev1.PodAntiAffinity{}
	with.RequiredDuringSchedulingIgnoredDuringExecution, with.PreferredDuringSchedulingIgnoredDuringExecution = terms()
	apart.RequiredDuringSchedulingIgnoredDuringExecution, apart.PreferredDuringSchedulingIgnoredDuringExecution = terms()
	affinityOf(pod).PodAffinity, affinityOf(pod).PodAntiAffinity = with, apart
}

func (s *scenario) addSpread(pod *corev1.Pod) {
	policy := func() *corev1.NodeInclusionPolicy {
		return pick(s.dice, nil, new(corev1.NodeInclusionPolicyHonor), new(corev1.NodeInclusionPolicyIgnore))
	}
	for _, key := range some(s.dice, corev1.LabelTopologyZone, corev1.LabelHostname) {
		constraint := corev1.TopologySpreadConstraint{
			MaxSkew: pick[int32](s.dice, 1, 1, 2), TopologyKey: key, LabelSelector: s.podSelector(),
			WhenUnsatisfiable:  pick(s.dice, corev1.DoNotSchedule, corev1.ScheduleAnyway),
			NodeAffinityPolicy: policy(), NodeTaintsPolicy: policy(),
		}
		if constraint.WhenUnsatisfiable == corev1.DoNotSchedule && s.chance(25) {
			constraint.MinDomains = new(2 + s.Int32N(4))
		}
		if s.chance(15) {
			constraint.MatchLabelKeys = []string{"version"}
		}
		pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints, constraint)
	}
}
