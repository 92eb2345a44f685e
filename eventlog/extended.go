package eventlog

import (
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog/wire"
)

// ExtendedClaim is the ResourceClaim that a scheduler makes for those of a pod's extended resources that a DeviceClass serves.
type ExtendedClaim struct {
	Name     string                                    `json:"name"`
	Requests []ExtendedRequest                         `json:"requests,omitempty"`
	Mappings []corev1.ContainerExtendedResourceRequest `json:"mappings,omitempty"` // which container uses which request
}

// ExtendedRequest asks for some devices of one class.
type ExtendedRequest struct {
	Name  string `json:"name"`
	Class string `json:"class"`
	Count int64  `json:"count"`
}

// IsExtended reports whether one of the decision's Claims is the one for the pod's extended resources.
func (d *Decision) IsExtended(claim Key) bool {
	return d.Extended != nil && claim == Key{Namespace: d.Pod.Namespace, Name: d.Extended.Name}
}

// Object returns the claim as it is created for a pod.
func (e *ExtendedClaim) Object(pod Ref) *resourcev1.ResourceClaim {
	claim := &resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{
		Namespace:       pod.Namespace,
		Name:            e.Name,
		Annotations:     map[string]string{resourcev1.ExtendedResourceClaimAnnotation: "true"},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID, Controller: new(true)}},
	}}
	for _, r := range e.Requests {
		exactly := &resourcev1.ExactDeviceRequest{DeviceClassName: r.Class, AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: r.Count}
		claim.Spec.Devices.Requests = append(claim.Spec.Devices.Requests, resourcev1.DeviceRequest{Name: r.Name, Exactly: exactly})
	}
	return claim
}

// PodStatus returns what the pod's status must say for the kubelet to find the devices. It is nil if e is.
func (e *ExtendedClaim) PodStatus() *corev1.PodExtendedResourceClaimStatus {
	if e == nil {
		return nil
	}
	return &corev1.PodExtendedResourceClaimStatus{ResourceClaimName: e.Name, RequestMappings: e.Mappings}
}

// Code writes or reads the claim.
func (e *ExtendedClaim) Code(c *wire.Coder) {
	wire.String(c, &e.Name)
	wire.List(c, &e.Requests, func(c *wire.Coder, r *ExtendedRequest) {
		wire.String(c, &r.Name)
		wire.String(c, &r.Class)
		wire.Int(c, &r.Count)
	})
	wire.List(c, &e.Mappings, func(c *wire.Coder, m *corev1.ContainerExtendedResourceRequest) {
		wire.String(c, &m.ContainerName)
		wire.String(c, &m.ResourceName)
		wire.String(c, &m.RequestName)
	})
}

// codeExtended stores a nil claim as one without a name.
func codeExtended(c *wire.Coder, claim **ExtendedClaim) {
	stored := *claim
	if stored == nil {
		stored = &ExtendedClaim{}
	}
	stored.Code(c)
	if c.Reading() && stored.Name != "" {
		*claim = stored
	}
}
