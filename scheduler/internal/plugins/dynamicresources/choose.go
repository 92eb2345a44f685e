package dynamicresources

import (
	"slices"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// Choose records every claim of the pod, with the devices of those that it allocates.
func (f *filter) Choose(node *cluster.Node, decision *eventlog.Decision) {
	for _, c := range f.allocated {
		decision.Claims = append(decision.Claims, c.choice())
	}
	if f.demand == nil {
		return
	}
	picks := f.picks[f.reply(node).Allocation]
	for i, c := range f.demand.claims {
		own := slices.DeleteFunc(slices.Clone(picks), func(p pick) bool { return p.claim != i })
		allocation, err := f.allocation(c, own, f.inventory.devicesOf(node)).Marshal()
		if err != nil {
			panic(errors.NewAssertionErrorWithWrappedErrf(err, "an allocation holds only strings and numbers"))
		}
		choice := c.choice()
		choice.Allocation = allocation
		decision.Claims = append(decision.Claims, choice)
	}
}

// allocation rebuilds what an Answer leaves out. Of the configuration it keeps
// only a mark for each request whose class has some: the binder fetches that.
func (f *filter) allocation(c claim, picks []pick, node *nodeDevices) *resourcev1.AllocationResult {
	var result resourcev1.AllocationResult
	var from []*slice
	for _, option := range optionsOf(c.value.Spec.Devices.Requests...) {
		before := len(result.Devices.Results)
		for _, p := range picks {
			if p.request != option.Name {
				continue
			}
			s, _ := node.find(&p)
			device := resourcev1.DeviceRequestAllocationResult{
				Request: p.request, Driver: p.driver, Pool: s.Spec.Pool.Name, Device: p.device, Tolerations: option.Tolerations,
			}
			if p.admin {
				device.AdminAccess = new(true)
			}
			result.Devices.Results = append(result.Devices.Results, device)
			from = append(from, s)
		}
		if len(result.Devices.Results) > before && len(f.demand.classes.find(option.DeviceClassName).Spec.Config) > 0 {
			result.Devices.Config = append(result.Devices.Config, resourcev1.DeviceAllocationConfiguration{
				Source: resourcev1.AllocationConfigSourceClass, Requests: []string{option.Name},
			})
		}
	}
	result.NodeSelector = commonNodes(from)
	return &result
}

// commonNodes selects the nodes that reach all the slices; nil is every node.
func commonNodes(from []*slice) *corev1.NodeSelector {
	var all corev1.NodeSelectorTerm
	for _, s := range from {
		if s.Spec.NodeName != nil {
			all = corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{
				{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{*s.Spec.NodeName}},
			}}
			break
		}
		if s.Spec.NodeSelector == nil {
			continue
		}
		for _, term := range s.Spec.NodeSelector.NodeSelectorTerms { // the allocator accepts only one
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
