package compare

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const gpuDriver = "gpu.example.com"

// addDevices gives most nodes GPUs, of which claims already hold a few, and makes claims for the probes.
func (s *scenario) addDevices() {
	s.addDeviceClass("gpu", gpuDriver)
	for _, node := range s.nodeNames() {
		if s.chance(25) {
			continue
		}
		slice := &resourcev1.ResourceSlice{
			ObjectMeta: metav1.ObjectMeta{Name: node},
			Spec:       resourcev1.ResourceSliceSpec{Driver: gpuDriver, NodeName: &node, Pool: resourcev1.ResourcePool{Name: node, ResourceSliceCount: 1}},
		}
		for i := range s.between(1, 4) {
			slice.Spec.Devices = append(slice.Spec.Devices, resourcev1.Device{
				Name: fmt.Sprint("gpu-", i),
				Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{
					"model": {StringValue: new(pick(s.dice, "old", "new"))}, "socket": {IntValue: new(s.Int64N(2))},
				},
				Capacity: map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{"memory": {Value: s.quantity(16, 80, "Gi")}},
			})
		}
		s.add(slice)
		if s.chance(35) {
			s.add(s.heldClaim(node))
		}
	}
	for range 14 {
		s.add(s.resourceClaim(s.deviceRequest()))
	}
}

func (s *scenario) addDeviceClass(name, driver string) {
	s.add(&resourcev1.DeviceClass{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       resourcev1.DeviceClassSpec{Selectors: cel(`device.driver == "` + driver + `"`)},
	})
}

func cel(expression string) []resourcev1.DeviceSelector {
	return []resourcev1.DeviceSelector{{CEL: &resourcev1.CELDeviceSelector{Expression: expression}}}
}

func (s *scenario) resourceClaim(request resourcev1.DeviceRequest) *resourcev1.ResourceClaim {
	claim := &resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("gpus-", len(s.resourceClaims))}}
	request.Name = "gpus"
	claim.Spec.Devices.Requests = []resourcev1.DeviceRequest{request}
	if s.chance(25) {
		claim.Spec.Devices.Constraints = []resourcev1.DeviceConstraint{{MatchAttribute: new(resourcev1.FullyQualifiedName(gpuDriver + "/socket"))}}
	}
	s.resourceClaims = append(s.resourceClaims, claim.Name)
	return claim
}

func (s *scenario) deviceRequest() resourcev1.DeviceRequest {
	selectors := func() []resourcev1.DeviceSelector {
		return pick(s.dice, nil,
			cel(`device.attributes["`+gpuDriver+`"].model == "new"`),
			cel(`device.capacity["`+gpuDriver+`"].memory.compareTo(quantity("48Gi")) >= 0`))
	}
	switch s.IntN(5) {
	case 0:
		return resourcev1.DeviceRequest{Exactly: &resourcev1.ExactDeviceRequest{
			DeviceClassName: "gpu", Selectors: selectors(), AllocationMode: resourcev1.DeviceAllocationModeAll,
		}}
	case 1:
		return resourcev1.DeviceRequest{FirstAvailable: []resourcev1.DeviceSubRequest{
			{Name: "many", DeviceClassName: "gpu", Selectors: selectors(), Count: 3},
			{Name: "few", DeviceClassName: "gpu", Selectors: selectors(), Count: 1 + s.Int64N(2)},
		}}
	}
	return resourcev1.DeviceRequest{Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: "gpu", Selectors: selectors(), Count: 1 + s.Int64N(3)}}
}

// heldClaim has the node's first GPU, for a consumer that keeps it from being deallocated.
func (s *scenario) heldClaim(node string) *resourcev1.ResourceClaim {
	return s.claimHolding("gpu", node, resourcev1.DeviceRequestAllocationResult{Driver: gpuDriver, Pool: node, Device: "gpu-0"})
}

func (s *scenario) claimHolding(class, node string, result resourcev1.DeviceRequestAllocationResult) *resourcev1.ResourceClaim {
	claim := s.resourceClaim(resourcev1.DeviceRequest{Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: class}})
	result.Request = "gpus"
	claim.Status.ReservedFor = []resourcev1.ResourceClaimConsumerReference{{Resource: "pods", Name: "holder", UID: "holder"}}
	claim.Status.Allocation = &resourcev1.AllocationResult{
		NodeSelector: nodesWith(corev1.LabelHostname, node),
		Devices:      resourcev1.DeviceAllocationResult{Results: []resourcev1.DeviceRequestAllocationResult{result}},
	}
	return claim
}

func (s *scenario) claimDevices(pod *corev1.Pod) {
	pod.Namespace = "default"
	first := s.IntN(len(s.resourceClaims))
	for i := range pick(s.dice, 1, 1, 2) {
		name := s.resourceClaims[(first+i)%len(s.resourceClaims)]
		pod.Spec.ResourceClaims = append(pod.Spec.ResourceClaims, corev1.PodResourceClaim{Name: name, ResourceClaimName: &name})
	}
}
