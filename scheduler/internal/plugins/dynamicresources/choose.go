package dynamicresources

import (
	"fmt"
	"slices"

	"github.com/cockroachdb/errors"
	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// Choose records every claim of the pod, with the devices of those that it allocates.
func (f *filter) Choose(node *cluster.Node, decision *eventlog.Decision) {
	for _, c := range f.allocated {
		decision.Claims = append(decision.Claims, c.choice())
	}
	index := f.allocationOn(node)
	if index < 0 {
		return
	}
	inputs := f.inputsOf(node)
	for i, claim := range f.demand.claimsFor(inputs.lacked) {
		var choice eventlog.ClaimChoice
		if i < len(f.demand.claims) {
			choice = f.demand.claims[i].choice()
		} else {
			decision.Extended = f.demand.extended.claim(inputs.lacked)
			decision.Extended.Name = extendedClaimName(f.pod, node.Name, f.answer.Allocations[index])
			choice.Claim.Key = eventlog.Key{Namespace: f.pod.Namespace, Name: decision.Extended.Name}
		}
		own := slices.DeleteFunc(slices.Clone(f.picks[index]), func(p pick) bool { return p.claim != i })
		var err error
		choice.Allocation, err = f.allocation(claim, choice, own, inputs.nodeSlices).Marshal()
		if err != nil {
			panic(errors.NewAssertionErrorWithWrappedErrf(err, "an allocation holds only strings and numbers"))
		}
		decision.Claims = append(decision.Claims, choice)
	}
}

// allocation rebuilds what an Answer leaves out. Of the configuration it keeps
// only a mark for each request whose class has some: the binder fetches that.
func (f *filter) allocation(claim *resourcev1.ResourceClaim, choice eventlog.ClaimChoice, picks []pick, node *nodeSlices) *resourcev1.AllocationResult {
	var result resourcev1.AllocationResult
	var chosen []nodeDevice
	for _, option := range optionsOf(claim.Spec.Devices.Requests...) {
		before := len(result.Devices.Results)
		for i := range picks {
			p := &picks[i]
			if p.request != option.Name {
				continue
			}
			device, _ := node.find(p)
			r := f.deviceResult(p, device)
			r.Tolerations = option.Tolerations
			if p.shared {
				r.ShareID = new(shareID(choice, i))
			}
			result.Devices.Results = append(result.Devices.Results, r)
			chosen = append(chosen, device)
		}
		if len(result.Devices.Results) > before && len(f.demand.classes.find(option.DeviceClassName).Spec.Config) > 0 {
			result.Devices.Config = append(result.Devices.Config, resourcev1.DeviceAllocationConfiguration{
				Source: resourcev1.AllocationConfigSourceClass, Requests: []string{option.Name},
			})
		}
	}
	result.NodeSelector = f.commonNodes(chosen, node.object.Name)
	return &result
}

func (f *filter) deviceResult(p *pick, device nodeDevice) resourcev1.DeviceRequestAllocationResult {
	r := resourcev1.DeviceRequestAllocationResult{Request: p.request, Driver: p.driver, Pool: device.slice.Spec.Pool.Name, Device: p.device}
	if p.admin {
		r.AdminAccess = new(true)
	}
	if len(p.consumed) > 0 {
		r.ConsumedCapacity = capacities{}
	}
	for _, c := range p.consumed {
		r.ConsumedCapacity[c.name] = c.amount
	}
	if f.cluster.Behaviours.DRADeviceBindingConditions {
		r.BindingConditions = device.BindingConditions
		r.BindingFailureConditions = device.BindingFailureConditions
	}
	return r
}

// shareID is a UUID for one device of one allocation of a claim. The allocator draws a random one, which no replay could repeat.
func shareID(choice eventlog.ClaimChoice, device int) types.UID {
	name := fmt.Appendf(nil, "%s %s %d %d", choice.Claim.Key, choice.Claim.UID, choice.Version, device)
	return types.UID(uuid.NewSHA1(uuid.NameSpaceURL, name).String())
}

// commonNodes selects the nodes that can use all the devices; nil is every node.
func (f *filter) commonNodes(devices []nodeDevice, chosen string) *corev1.NodeSelector {
	var all corev1.NodeSelectorTerm
	for _, device := range devices {
		name, selector := device.slice.Spec.NodeName, device.slice.Spec.NodeSelector
		if device.slice.deviceReach != nil {
			name = device.NodeName
			selector = device.NodeSelector
		}
		if name != nil || f.cluster.Behaviours.DRADeviceBindingConditions && ptr.Deref(device.BindsToNode, false) {
			all = corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{
				{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{chosen}},
			}}
			break
		}
		if selector == nil {
			continue
		}
		for _, term := range selector.NodeSelectorTerms { // the allocator accepts only one
			all.MatchExpressions = union(all.MatchExpressions, term.MatchExpressions)
			all.MatchFields = union(all.MatchFields, term.MatchFields)
		}
	}
	if len(all.MatchExpressions)+len(all.MatchFields) == 0 {
		return nil
	}
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{all}}
}

func union(have, more []corev1.NodeSelectorRequirement) []corev1.NodeSelectorRequirement {
	for _, r := range more {
		same := func(other corev1.NodeSelectorRequirement) bool {
			return other.Key == r.Key && other.Operator == r.Operator && slices.Equal(other.Values, r.Values)
		}
		if !slices.ContainsFunc(have, same) {
			have = append(have, r)
		}
	}
	return have
}
