package podgroup

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
)

// These are how a pod names its custom group, and its role in a Volcano group.
const (
	CoschedulingLabel = "scheduling.x-k8s.io/pod-group"
	VolcanoAnnotation = "scheduling.k8s.io/group-name"
	RoleKey           = "volcano.sh/task-spec"
)

// VolcanoScheduler is the scheduler name that a Berth must serve in order to admit Volcano's groups.
const VolcanoScheduler = "volcano"

// Model is what the rules read of a group, whichever API it comes from.
type Model struct {
	// Minimum is how many members must be placed together. It is at least 1.
	Minimum int
	// RoleMinimums says how many of those must have each role.
	RoleMinimums map[string]int32
	// MinResources must be free in the cluster before the minimum is placed.
	MinResources corev1.ResourceList
	// TopologyKey is the node label of which all members must have one value, or "".
	TopologyKey string

	// Priority, if set, must be that of every member.
	Priority *int32
	// PriorityClassName gives a Volcano group its priority while it has no pods.
	PriorityClassName string
	NeverPreempts     bool
	// DisruptsAll says that to preempt one member is to preempt them all.
	DisruptsAll bool

	// AwaitsAdmission says that a Volcano group is not Inqueue yet, so that its controller makes no pods.
	AwaitsAdmission bool

	// Parent and HasClaims are what Berth cannot schedule.
	Parent    string
	HasClaims bool
	// Ignored names the fields that are set and that Berth does not honour.
	Ignored []string
}

// Of returns the model of a PodGroup of any of the three APIs, or nil for any other object.
func Of(object runtime.Object) *Model {
	switch group := object.(type) {
	case *schedulingv1beta1.PodGroup:
		return ofBuiltIn(&group.Spec)
	case *CoschedulingPodGroup:
		return ofCustom(&group.Spec)
	case *VolcanoPodGroup:
		return ofVolcano(group)
	default:
		return nil
	}
}

func ofBuiltIn(spec *schedulingv1beta1.PodGroupSpec) *Model {
	m := &Model{
		Minimum:       1,
		Priority:      new(ptr.Deref(spec.Priority, 0)),
		NeverPreempts: string(ptr.Deref(spec.PreemptionPolicy, "")) == string(corev1.PreemptNever),
		DisruptsAll:   spec.DisruptionMode != nil && spec.DisruptionMode.All != nil,
		Parent:        ptr.Deref(spec.ParentCompositePodGroupName, ""),
		HasClaims:     len(spec.ResourceClaims) > 0,
	}
	if gang := spec.SchedulingPolicy.Gang; gang != nil {
		m.Minimum = max(1, int(gang.MinCount))
	}
	if constraints := spec.SchedulingConstraints; constraints != nil && len(constraints.Topology) > 0 {
		m.TopologyKey = constraints.Topology[0].Key
	}
	return m
}

func ofCustom(spec *CustomSpec) *Model {
	m := &Model{Minimum: max(1, int(spec.MinMember))}
	if len(spec.MinResources) > 0 {
		m.MinResources = corev1.ResourceList{}
	}
	// Volcano's Jobs write the names of a ResourceQuota beside the plain ones.
	for name, amount := range spec.MinResources {
		plain, isRequest := strings.CutPrefix(string(name), corev1.DefaultResourceRequestsPrefix)
		_, statedPlainly := spec.MinResources[corev1.ResourceName(plain)]
		onlyForQuota := strings.HasPrefix(plain, "limits.") || strings.HasPrefix(plain, "count/") || isRequest && statedPlainly
		if !onlyForQuota {
			m.MinResources[corev1.ResourceName(plain)] = amount
		}
	}
	return m
}

func ofVolcano(group *VolcanoPodGroup) *Model {
	spec := &group.Spec
	m := ofCustom(spec)
	m.PriorityClassName = spec.PriorityClassName
	m.AwaitsAdmission = group.Status.Phase == "" || group.Status.Phase == "Pending"

	inRoles := 0
	for _, minimum := range spec.MinTaskMember {
		inRoles += int(minimum)
	}
	// As in Volcano, roles that add up to more than the whole are left out.
	if inRoles <= int(spec.MinMember) {
		m.RoleMinimums = spec.MinTaskMember
	} else {
		m.Ignored = append(m.Ignored, "spec.minTaskMember")
	}
	if spec.Queue != "" && spec.Queue != "default" {
		m.Ignored = append(m.Ignored, "spec.queue")
	}
	if spec.NetworkTopology != nil {
		m.Ignored = append(m.Ignored, "spec.networkTopology")
	}
	if len(spec.SubGroupPolicy) > 0 {
		m.Ignored = append(m.Ignored, "spec.subGroupPolicy")
	}
	return m
}

// RoleOf returns a pod's role in a Volcano group, or "".
func RoleOf(pod *corev1.Pod) string { return cmp.Or(pod.Annotations[RoleKey], pod.Labels[RoleKey]) }
