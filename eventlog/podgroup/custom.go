package podgroup

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/cockroachdb/errors"
	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The versions in which the two custom resources are served.
var (
	CoschedulingVersion = schema.GroupVersion{Group: "scheduling.x-k8s.io", Version: "v1alpha1"}
	VolcanoVersion      = schema.GroupVersion{Group: "scheduling.volcano.sh", Version: "v1beta1"}
)

// CoschedulingPodGroup is the coscheduling plugin's PodGroup.
type CoschedulingPodGroup struct {
	Custom `json:",inline"`
}

// VolcanoPodGroup is Volcano's PodGroup.
type VolcanoPodGroup struct {
	Custom `json:",inline"`
}

// DeepCopyObject implements runtime.Object.
func (g *CoschedulingPodGroup) DeepCopyObject() runtime.Object {
	return &CoschedulingPodGroup{Custom: g.deepCopy()}
}

// DeepCopyObject implements runtime.Object.
func (g *VolcanoPodGroup) DeepCopyObject() runtime.Object {
	return &VolcanoPodGroup{Custom: g.deepCopy()}
}

// Custom has the fields of both custom resources, under the names that they have in JSON.
type Custom struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   CustomSpec   `json:"spec"`
	Status CustomStatus `json:"status,omitzero"`
}

// CustomSpec is the spec of a custom PodGroup.
type CustomSpec struct {
	MinMember    int32               `json:"minMember,omitempty"`
	MinResources corev1.ResourceList `json:"minResources,omitempty"`

	// This is the coscheduling plugin's. It bounds a wait at Permit, which Berth does not have.
	ScheduleTimeoutSeconds *int32 `json:"scheduleTimeoutSeconds,omitempty"`

	// These are Volcano's.
	MinTaskMember     map[string]int32 `json:"minTaskMember,omitempty"`
	Queue             string           `json:"queue,omitempty"`
	PriorityClassName string           `json:"priorityClassName,omitempty"`
	NetworkTopology   *NetworkTopology `json:"networkTopology,omitempty"`
	SubGroupPolicy    []SubGroupPolicy `json:"subGroupPolicy,omitempty"`
}

// NetworkTopology refers to Volcano's HyperNodes.
type NetworkTopology struct {
	Mode               string `json:"mode,omitempty"`
	HighestTierAllowed int32  `json:"highestTierAllowed,omitempty"`
	HighestTierName    string `json:"highestTierName,omitempty"`
}

// SubGroupPolicy divides a Volcano group.
type SubGroupPolicy struct {
	Name            string                `json:"name,omitempty"`
	SubGroupSize    int32                 `json:"subGroupSize,omitempty"`
	MinSubGroups    int32                 `json:"minSubGroups,omitempty"`
	LabelSelector   *metav1.LabelSelector `json:"labelSelector,omitempty"`
	MatchLabelKeys  []string              `json:"matchLabelKeys,omitempty"`
	NetworkTopology *NetworkTopology      `json:"networkTopology,omitempty"`
}

// CustomStatus is the status of a custom PodGroup.
type CustomStatus struct {
	Phase      string      `json:"phase,omitempty"`
	Conditions []Condition `json:"conditions,omitempty"`

	Running           int32       `json:"running,omitempty"`
	Succeeded         int32       `json:"succeeded,omitempty"`
	Failed            int32       `json:"failed,omitempty"`
	OccupiedBy        string      `json:"occupiedBy,omitempty"`
	ScheduleStartTime metav1.Time `json:"scheduleStartTime,omitzero"`
}

// Condition is a condition of a Volcano group.
type Condition struct {
	Type               string      `json:"type,omitempty"`
	Status             string      `json:"status,omitempty"`
	Reason             string      `json:"reason,omitempty"`
	Message            string      `json:"message,omitempty"`
	TransitionID       string      `json:"transitionID,omitempty"`
	LastTransitionTime metav1.Time `json:"lastTransitionTime,omitzero"`
}

func (g *Custom) deepCopy() Custom {
	copied := *g
	g.DeepCopyInto(&copied.ObjectMeta)
	copied.Status.Conditions = slices.Clone(g.Status.Conditions)
	spec := &copied.Spec
	spec.MinResources = spec.MinResources.DeepCopy()
	spec.ScheduleTimeoutSeconds = copyOf(spec.ScheduleTimeoutSeconds)
	spec.MinTaskMember = maps.Clone(spec.MinTaskMember)
	spec.NetworkTopology = copyOf(spec.NetworkTopology)
	spec.SubGroupPolicy = slices.Clone(spec.SubGroupPolicy)
	for i := range spec.SubGroupPolicy {
		policy := &spec.SubGroupPolicy[i]
		policy.LabelSelector = policy.LabelSelector.DeepCopy()
		policy.MatchLabelKeys = slices.Clone(policy.MatchLabelKeys)
		policy.NetworkTopology = copyOf(policy.NetworkTopology)
	}
	return copied
}

func copyOf[T any](value *T) *T {
	if value == nil {
		return nil
	}
	return new(*value)
}

// The fields of the stored protobuf message, numbered as in every Kubernetes kind.
const fieldMetadata, fieldSpec, fieldStatus = 1, 2, 3

// Marshal gives the form that the log stores. The metadata is Kubernetes' protobuf. The spec and the status are
// JSON, which is the only encoding that a custom resource has.
func (g *Custom) Marshal() ([]byte, error) {
	metadata, errMetadata := g.ObjectMeta.Marshal()
	spec, errSpec := json.Marshal(g.Spec)
	status, errStatus := json.Marshal(g.Status)
	data := appendField(nil, fieldMetadata, metadata)
	data = appendField(data, fieldSpec, spec)
	return appendField(data, fieldStatus, status), errors.Join(errMetadata, errSpec, errStatus)
}

func appendField(message []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), value)
}

// Unmarshal reads what Marshal wrote.
func (g *Custom) Unmarshal(data []byte) error {
	for len(data) > 0 {
		number, kind, tagSize := protowire.ConsumeTag(data)
		if tagSize < 0 || kind != protowire.BytesType {
			return errors.New("a PodGroup has a damaged field")
		}
		value, size := protowire.ConsumeBytes(data[tagSize:])
		if size < 0 {
			return errors.WithStack(protowire.ParseError(size))
		}
		if err := g.unmarshalField(number, value); err != nil {
			return errors.WithStack(err)
		}
		data = data[tagSize+size:]
	}
	return nil
}

func (g *Custom) unmarshalField(number protowire.Number, value []byte) error {
	switch number {
	case fieldMetadata:
		return g.ObjectMeta.Unmarshal(value)
	case fieldSpec:
		return json.Unmarshal(value, &g.Spec)
	case fieldStatus:
		return json.Unmarshal(value, &g.Status)
	default:
		return nil
	}
}
