package manifest

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

const (
	requiredTerms  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredTerms = "preferredDuringSchedulingIgnoredDuringExecution"
)

func (c *checker) pod(pod *corev1.Pod) {
	spec := &pod.Spec
	c.require(specPath.Child("containers"), len(spec.Containers) > 0)
	c.containers(specPath.Child("containers"), spec.Containers)
	c.containers(specPath.Child("initContainers"), spec.InitContainers)
	if spec.Resources != nil {
		c.resources(specPath.Child("resources"), spec.Resources)
	}
	c.quantities(specPath.Child("overhead"), spec.Overhead)
	c.add(metavalidation.ValidateLabels(spec.NodeSelector, specPath.Child("nodeSelector"))...)
	unsetOrOneOf(c, specPath.Child("preemptionPolicy"), ptr.Deref(spec.PreemptionPolicy, ""), corev1.PreemptLowerPriority, corev1.PreemptNever)
	unsetOrOneOf(c, statusPath.Child("phase"), pod.Status.Phase, corev1.PodPending, corev1.PodRunning, corev1.PodSucceeded, corev1.PodFailed, "Unknown")
	for i := range spec.Tolerations {
		c.toleration(specPath.Child("tolerations").Index(i), &spec.Tolerations[i])
	}
	for i := range spec.TopologySpreadConstraints {
		c.spread(specPath.Child("topologySpreadConstraints").Index(i), &spec.TopologySpreadConstraints[i])
	}
	for i, claim := range spec.ResourceClaims {
		if (claim.ResourceClaimName == nil) == (claim.ResourceClaimTemplateName == nil) {
			c.invalid(specPath.Child("resourceClaims").Index(i), claim.Name, "must have either resourceClaimName or resourceClaimTemplateName")
		}
	}
	c.plain(specPath.Child("nodeName"), spec.NodeName)
	for i := range spec.Volumes {
		claim := spec.Volumes[i].PersistentVolumeClaim
		if claim != nil {
			c.plain(specPath.Child("volumes").Index(i).Child("persistentVolumeClaim", "claimName"), claim.ClaimName)
		}
	}
	if spec.Affinity != nil {
		c.affinity(specPath.Child("affinity"), spec.Affinity)
	}
}

func (c *checker) containers(list *field.Path, containers []corev1.Container) {
	for i := range containers {
		container := &containers[i]
		path := list.Index(i)
		c.resources(path.Child("resources"), &container.Resources)
		unsetOrOneOf(c, path.Child("restartPolicy"), ptr.Deref(container.RestartPolicy, ""),
			corev1.ContainerRestartPolicyAlways, corev1.ContainerRestartPolicyOnFailure, corev1.ContainerRestartPolicyNever)
		for j, port := range container.Ports {
			at := path.Child("ports").Index(j)
			c.within(at.Child("hostPort"), int64(port.HostPort), 0, 65535)
			unsetOrOneOf(c, at.Child("protocol"), port.Protocol, corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP)
		}
	}
}

func (c *checker) resources(path *field.Path, resources *corev1.ResourceRequirements) {
	c.podQuantities(path.Child("requests"), resources.Requests)
	c.podQuantities(path.Child("limits"), resources.Limits)
	for name, request := range resources.Requests {
		if limit, ok := resources.Limits[name]; ok && request.Cmp(limit) > 0 {
			c.invalid(path.Child("requests", string(name)), request.String(), "must not exceed the limit of "+limit.String())
		}
	}
}

func (c *checker) podQuantities(path *field.Path, list corev1.ResourceList) {
	c.quantities(path, list)
	for name, quantity := range list {
		text := string(name)
		switch {
		case name == corev1.ResourceCPU, name == corev1.ResourceMemory, name == corev1.ResourceEphemeralStorage:
		case strings.HasPrefix(text, corev1.ResourceHugePagesPrefix), strings.Contains(text, corev1.ResourceDefaultNamespacePrefix):
		case !strings.Contains(text, "/"):
			c.invalid(path, text, "must be cpu, memory, ephemeral-storage, hugepages-SIZE or a name with a domain, such as nvidia.com/gpu")
		case quantity.MilliValue()%1000 != 0:
			c.invalid(path.Child(text), quantity.String(), "must be a whole number")
		}
	}
}

func (c *checker) toleration(path *field.Path, toleration *corev1.Toleration) {
	unsetOrOneOf(c, path.Child("operator"), toleration.Operator,
		corev1.TolerationOpEqual, corev1.TolerationOpExists, corev1.TolerationOpGt, corev1.TolerationOpLt)
	unsetOrOneOf(c, path.Child("effect"), toleration.Effect, taintEffects...)
	c.plain(path, toleration.Key, toleration.Value)
	exists := toleration.Operator == corev1.TolerationOpExists
	compares := toleration.Operator == corev1.TolerationOpGt || toleration.Operator == corev1.TolerationOpLt
	number, _ := strconv.ParseInt(toleration.Value, 10, 64)
	switch {
	case compares && strconv.FormatInt(number, 10) != toleration.Value:
		c.invalid(path.Child("value"), toleration.Value, "must be a 64-bit integer, with no plus sign or leading zero, when operator is Gt or Lt")
	case exists && toleration.Value != "":
		c.invalid(path.Child("value"), toleration.Value, "must be empty when operator is Exists")
	case !exists && toleration.Key == "":
		c.invalid(path.Child("operator"), string(toleration.Operator), "must be Exists when key is empty")
	}
}

func (c *checker) spread(path *field.Path, constraint *corev1.TopologySpreadConstraint) {
	c.within(path.Child("maxSkew"), int64(constraint.MaxSkew), 1, noLimit)
	c.within(path.Child("minDomains"), int64(ptr.Deref(constraint.MinDomains, 1)), 1, noLimit)
	c.require(path.Child("topologyKey"), constraint.TopologyKey != "")
	c.plain(path.Child("topologyKey"), constraint.TopologyKey)
	c.labelSelector(path.Child("labelSelector"), constraint.LabelSelector)
	oneOf(c, path.Child("whenUnsatisfiable"), constraint.WhenUnsatisfiable, corev1.DoNotSchedule, corev1.ScheduleAnyway)
	policies := []corev1.NodeInclusionPolicy{corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore}
	unsetOrOneOf(c, path.Child("nodeAffinityPolicy"), ptr.Deref(constraint.NodeAffinityPolicy, ""), policies...)
	unsetOrOneOf(c, path.Child("nodeTaintsPolicy"), ptr.Deref(constraint.NodeTaintsPolicy, ""), policies...)
}

func (c *checker) affinity(path *field.Path, affinity *corev1.Affinity) {
	node := affinity.NodeAffinity
	if node != nil {
		c.nodeSelector(path.Child("nodeAffinity", requiredTerms), node.RequiredDuringSchedulingIgnoredDuringExecution)
		preferred := path.Child("nodeAffinity", preferredTerms)
		for i, term := range node.PreferredDuringSchedulingIgnoredDuringExecution {
			c.within(preferred.Index(i).Child("weight"), int64(term.Weight), 1, 100)
			c.nodeSelectorTerm(preferred.Index(i).Child("preference"), &term.Preference)
		}
	}
	together := affinity.PodAffinity
	if together != nil {
		c.podTerms(path.Child("podAffinity"), together.RequiredDuringSchedulingIgnoredDuringExecution, together.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	apart := affinity.PodAntiAffinity
	if apart != nil {
		c.podTerms(path.Child("podAntiAffinity"), apart.RequiredDuringSchedulingIgnoredDuringExecution, apart.PreferredDuringSchedulingIgnoredDuringExecution)
	}
}

func (c *checker) podTerms(path *field.Path, required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
	for i := range required {
		c.podTerm(path.Child(requiredTerms).Index(i), &required[i])
	}
	for i := range preferred {
		at := path.Child(preferredTerms).Index(i)
		c.within(at.Child("weight"), int64(preferred[i].Weight), 1, 100)
		c.podTerm(at.Child("podAffinityTerm"), &preferred[i].PodAffinityTerm)
	}
}

func (c *checker) podTerm(path *field.Path, term *corev1.PodAffinityTerm) {
	c.require(path.Child("topologyKey"), term.TopologyKey != "")
	c.plain(path.Child("topologyKey"), term.TopologyKey)
	c.labelSelector(path.Child("labelSelector"), term.LabelSelector)
	c.labelSelector(path.Child("namespaceSelector"), term.NamespaceSelector)
}
