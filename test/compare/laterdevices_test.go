package compare

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	partitionDriver = "partitions.example.com"
	sharedDriver    = "nic.example.com"
)

// offerClaims adds the claims, and has some probes use one or two of them in place of their own.
func (s *scenario) offerClaims(percent int, claims ...*resourcev1.ResourceClaim) {
	if len(claims) == 0 {
		return
	}
	for _, claim := range claims {
		s.add(claim)
	}
	for _, pod := range s.probes {
		if !s.leaning(devices, percent) {
			continue
		}
		pod.Namespace = "default"
		pod.Spec.ResourceClaims = nil
		first := s.IntN(len(claims))
		for i := range min(len(claims), pick(s.dice, 1, 1, 2)) {
			name := claims[(first+i)%len(claims)].Name
			pod.Spec.ResourceClaims = append(pod.Spec.ResourceClaims, corev1.PodResourceClaim{Name: name, ResourceClaimName: &name})
		}
	}
}

// claimFor asks for devices of a class that have no socket to match.
func (s *scenario) claimFor(request *resourcev1.ExactDeviceRequest) *resourcev1.ResourceClaim {
	claim := s.resourceClaim(resourcev1.DeviceRequest{Exactly: request})
	claim.Spec.Devices.Constraints = nil
	return claim
}

func (s *scenario) addRankedRequests() {
	var claims []*resourcev1.ResourceClaim
	for range 3 {
		var request resourcev1.DeviceRequest
		for count := s.between(2, 4); count > 0; count-- {
			request.FirstAvailable = append(request.FirstAvailable,
				resourcev1.DeviceSubRequest{Name: fmt.Sprint("take-", count), DeviceClassName: "gpu", Count: int64(count)})
		}
		claims = append(claims, s.resourceClaim(request))
	}
	// A claim that is allocated already counts in the score with the alternative that it got.
	held := s.claimHolding("gpu", "", resourcev1.DeviceRequestAllocationResult{Driver: gpuDriver, Pool: "fabric", Device: "ranked"})
	held.Spec.Devices.Requests = claims[0].DeepCopy().Spec.Devices.Requests
	held.Status.Allocation.NodeSelector = nil
	held.Status.Allocation.Devices.Results[0].Request = "gpus/take-1"
	s.offerClaims(30, append(claims, held)...)
}

// addExtendedResources has GPUs stand in for the accelerators on nodes that have none, and some probes ask for them by class.
func (s *scenario) addExtendedResources() {
	for class := range each[*resourcev1.DeviceClass](s) {
		if s.chance(60) {
			class.Spec.ExtendedResourceName = new(accelerator)
		}
	}
	for _, pod := range s.probes {
		if !s.leaning(devices, 25) {
			continue
		}
		if s.chance(70) {
			pod.Spec.ResourceClaims = nil
		}
		name := corev1.ResourceName(pick(s.dice, accelerator, accelerator, resourcev1.ResourceDeviceClassPrefix+"gpu"))
		asking := func(container string) corev1.Container {
			limits := corev1.ResourceList{name: s.quantity(1, 2, "")}
			return corev1.Container{Name: container, Image: "example/small:1", Resources: corev1.ResourceRequirements{Limits: limits}}
		}
		pod.Spec.Containers = append(pod.Spec.Containers, asking("asks"))
		for i := range pick(s.dice, 0, 0, 1, 2) {
			container := asking(fmt.Sprint("asks-first-", i))
			if s.chance(40) {
				container.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
			}
			pod.Spec.InitContainers = append(pod.Spec.InitContainers, container)
		}
	}
}

// addPartitions makes pools whose devices draw on one counter. A pool lies on one node or on two.
func (s *scenario) addPartitions() {
	s.addDeviceClass("partition", partitionDriver)
	memory := func(low, high int) map[string]resourcev1.Counter {
		return map[string]resourcev1.Counter{"memory": {Value: s.quantity(low, high, "Gi")}}
	}
	for _, node := range s.nodeNames() {
		if !s.leaning(devices, 70) {
			continue
		}
		spec := resourcev1.ResourceSliceSpec{Driver: partitionDriver, Pool: resourcev1.ResourcePool{Name: node, ResourceSliceCount: 2}}
		spansNodes := s.chance(30)
		if spansNodes {
			spec.PerDeviceNodeSelection = new(true)
		} else {
			spec.NodeName = &node
		}
		counters := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: node + "-counters"}, Spec: spec}
		counters.Spec.SharedCounters = []resourcev1.CounterSet{{Name: "card", Counters: memory(50, 90)}}
		parts := &resourcev1.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: node + "-partitions"}, Spec: spec}
		for i := range s.between(2, 4) {
			device := resourcev1.Device{
				Name:             fmt.Sprint("part-", i),
				ConsumesCounters: []resourcev1.DeviceCounterConsumption{{CounterSet: "card", Counters: memory(15, 50)}},
			}
			if spansNodes {
				device.NodeName = new(pick(s.dice, node, s.nodes[0].Name))
			}
			parts.Spec.Devices = append(parts.Spec.Devices, device)
		}
		s.add(counters, parts)
		if s.chance(50) {
			s.add(s.claimHolding("partition", node, resourcev1.DeviceRequestAllocationResult{Driver: partitionDriver, Pool: node, Device: "part-0"}))
		}
	}
	var claims []*resourcev1.ResourceClaim
	for count := range int64(3) {
		claims = append(claims, s.claimFor(&resourcev1.ExactDeviceRequest{DeviceClassName: "partition", Count: 1 + count}))
	}
	s.offerClaims(20, claims...)
}

// addSharedDevices makes network cards, most of which give out their bandwidth in shares, under every kind of policy.
func (s *scenario) addSharedDevices() {
	s.addDeviceClass("nic", sharedDriver)
	type amounts = map[resourcev1.QualifiedName]resource.Quantity
	for i, node := range s.nodeNames() {
		if !s.leaning(devices, 80) {
			continue
		}
		slice := &resourcev1.ResourceSlice{
			ObjectMeta: metav1.ObjectMeta{Name: node + "-nics"},
			Spec:       resourcev1.ResourceSliceSpec{Driver: sharedDriver, NodeName: &node, Pool: resourcev1.ResourcePool{Name: node, ResourceSliceCount: 1}},
		}
		for port := range s.between(1, 2) {
			device := resourcev1.Device{
				Name:       fmt.Sprint("nic-", port),
				Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{"port": {IntValue: new(int64(port))}},
			}
			bandwidth := resourcev1.DeviceCapacity{Value: s.quantity(8, 12, "G")}
			if port == 0 || s.chance(50) {
				device.AllowMultipleAllocations = new(true)
				bandwidth.RequestPolicy = s.requestPolicy()
			}
			device.Capacity = map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{"bandwidth": bandwidth}
			slice.Spec.Devices = append(slice.Spec.Devices, device)
		}
		s.add(slice)
		for share := range s.between(0, 2) {
			s.add(s.claimHolding("nic", node, resourcev1.DeviceRequestAllocationResult{
				Driver: sharedDriver, Pool: node, Device: "nic-0",
				ShareID:          new(types.UID(fmt.Sprintf("00000000-0000-4000-8000-%06d%06d", i, share))),
				ConsumedCapacity: amounts{"bandwidth": s.quantity(2, 4, "G")},
			}))
		}
	}
	var claims []*resourcev1.ResourceClaim
	for range 5 {
		request := &resourcev1.ExactDeviceRequest{DeviceClassName: "nic", Count: pick[int64](s.dice, 1, 1, 2)}
		if s.chance(80) {
			request.Capacity = &resourcev1.CapacityRequirements{Requests: amounts{"bandwidth": s.quantity(1000, 9000, "M")}}
		}
		claim := s.claimFor(request)
		if s.chance(30) {
			claim.Spec.Devices.Requests = append(claim.Spec.Devices.Requests, resourcev1.DeviceRequest{Name: "more", Exactly: request.DeepCopy()})
		}
		if s.chance(30) {
			claim.Spec.Devices.Constraints = []resourcev1.DeviceConstraint{{DistinctAttribute: new(resourcev1.FullyQualifiedName(sharedDriver + "/port"))}}
		}
		claims = append(claims, claim)
	}
	s.offerClaims(20, claims...)
}

// breakPool has one device consume from a counter set that its pool lacks.
func (s *scenario) breakPool() {
	if s.chance(60) {
		return
	}
	for slice := range each[*resourcev1.ResourceSlice](s) {
		if slice.Spec.Driver == partitionDriver && len(slice.Spec.Devices) > 0 {
			slice.Spec.Devices[1].ConsumesCounters[0].CounterSet = "unknown"
			return
		}
	}
}

func (s *scenario) requestPolicy() *resourcev1.CapacityRequestPolicy {
	two, four, eight := resource.MustParse("2G"), resource.MustParse("4G"), resource.MustParse("8G")
	return pick(s.dice, nil,
		&resourcev1.CapacityRequestPolicy{Default: &two, ValidValues: []resource.Quantity{two, four, eight}},
		&resourcev1.CapacityRequestPolicy{Default: &four, ValidRange: &resourcev1.CapacityRequestPolicyRange{Min: &two, Max: &eight, Step: &two}},
		&resourcev1.CapacityRequestPolicy{Default: &two, ValidRange: &resourcev1.CapacityRequestPolicyRange{Min: &two}})
}

// addBindingConditions makes the GPUs of some nodes need attaching. Where a claim holds one, that may be done, failed or awaited.
func (s *scenario) addBindingConditions() {
	attached, failed := []string{"Attached"}, []string{"Failed"}
	for slice := range each[*resourcev1.ResourceSlice](s) {
		if slice.Spec.Driver != gpuDriver || s.chance(60) {
			continue
		}
		for i := range slice.Spec.Devices {
			device := &slice.Spec.Devices[i]
			device.BindingConditions = attached
			device.BindingFailureConditions = failed
			device.BindsToNode = new(s.chance(50))
		}
	}
	var claims []*resourcev1.ResourceClaim
	for i := range 5 {
		result := resourcev1.DeviceRequestAllocationResult{
			Driver: gpuDriver, Pool: "fabric", Device: fmt.Sprint("gpu-", i), BindingConditions: attached, BindingFailureConditions: failed,
		}
		claim := s.claimHolding("gpu", "", result)
		claim.Status.Allocation.NodeSelector = nodesWith(corev1.LabelTopologyZone, some(s.dice, zones...)...)
		// One time is past even for the virtual clock of `berth fit`, and the other is to come for both schedulers.
		claim.Status.Allocation.AllocationTimestamp = new(metav1.Date(pick(s.dice, 1999, 2199), 1, 1, 0, 0, 0, 0, time.UTC))
		claim.Status.Devices = []resourcev1.AllocatedDeviceStatus{{
			Driver: result.Driver, Pool: result.Pool, Device: result.Device,
			Conditions: []metav1.Condition{{
				Type: pick(s.dice, attached[0], failed[0]), Status: pick(s.dice, metav1.ConditionTrue, metav1.ConditionTrue, metav1.ConditionFalse),
				Reason: "Reported", LastTransitionTime: metav1.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC),
			}},
		}}
		claims = append(claims, claim)
	}
	s.offerClaims(20, claims...)
}

func (s *scenario) deviceTaint() resourcev1.DeviceTaint {
	return resourcev1.DeviceTaint{
		Key: pick(s.dice, taintKeys...), Value: pick(s.dice, "a", "b"),
		Effect: pick(s.dice, resourcev1.DeviceTaintEffectNoSchedule, resourcev1.DeviceTaintEffectNoExecute, resourcev1.DeviceTaintEffectNone),
	}
}

func (s *scenario) addDeviceTaints() {
	for slice := range each[*resourcev1.ResourceSlice](s) {
		for i := range slice.Spec.Devices {
			if s.chance(20) {
				slice.Spec.Devices[i].Taints = []resourcev1.DeviceTaint{s.deviceTaint()}
			}
		}
	}
	for claim := range each[*resourcev1.ResourceClaim](s) {
		request := &claim.Spec.Devices.Requests[0]
		if request.Exactly != nil {
			request.Exactly.Tolerations = s.deviceTolerations()
		}
		for i := range request.FirstAvailable {
			request.FirstAvailable[i].Tolerations = s.deviceTolerations()
		}
	}
}

func (s *scenario) deviceTolerations() []resourcev1.DeviceToleration {
	if s.chance(55) {
		return nil
	}
	key := pick(s.dice, taintKeys...)
	toleration := pick(s.dice,
		resourcev1.DeviceToleration{Key: key, Operator: resourcev1.DeviceTolerationOpExists},
		resourcev1.DeviceToleration{Key: key, Value: "a"},
		resourcev1.DeviceToleration{Operator: resourcev1.DeviceTolerationOpExists})
	toleration.Effect = pick(s.dice, "", "", resourcev1.DeviceTaintEffectNoSchedule)
	return []resourcev1.DeviceToleration{toleration}
}

func (s *scenario) addDeviceTaintRules() {
	for i := range s.between(1, 3) {
		node := pick(s.dice, s.nodeNames()...)
		selector := pick(s.dice, nil,
			&resourcev1.DeviceTaintSelector{Pool: &node},
			&resourcev1.DeviceTaintSelector{Driver: new(gpuDriver), Pool: &node},
			&resourcev1.DeviceTaintSelector{Driver: new(gpuDriver), Device: new("gpu-1")},
			&resourcev1.DeviceTaintSelector{Device: new("part-1")})
		s.add(&resourcev1.DeviceTaintRule{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("rule-", i)},
			Spec:       resourcev1.DeviceTaintRuleSpec{DeviceSelector: selector, Taint: s.deviceTaint()},
		})
	}
}
