package dynamicresources

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

func (*plugin) Wakes(in framework.Input, change *cluster.Change) bool {
	switch change.Kind {
	case eventlog.KindNode:
		return storage.Relabelled(change)
	case eventlog.KindResourceClaim:
		wasLeftover := extendedClaimOwner(projector.As[*resourcev1.ResourceClaim](change.Old)) == in.Pod.UID && in.Pod.UID != ""
		return wasLeftover || hasClaim(in.Pod, change.Key) || (mayFreeDevices(in.Cluster.State, change) && needsDevices(in))
	case eventlog.KindResourceSlice:
		// A deletion helps too, where it mends an invalid pool or shrinks what All means.
		return needsDevices(in)
	case eventlog.KindDeviceTaintRule:
		// A new rule only takes devices away.
		return change.Old != nil && in.Cluster.Behaviours.DRADeviceTaintRules && needsDevices(in)
	case eventlog.KindDeviceClass:
		return change.New != nil && slices.ContainsFunc(pendingRequests(in), func(o option) bool { return o.DeviceClassName == change.Key.Name })
	case eventlog.KindPod:
		return change.Key == in.Pod.Key || (bindingFailed(change) && needsDevices(in))
	default:
		return false
	}
}

func hasClaim(pod *cluster.Pod, claim eventlog.Key) bool {
	if claim.Namespace != pod.Namespace {
		return false
	}
	resolver := newNameResolver(pod.Value)
	return slices.ContainsFunc(pod.Value.Spec.ResourceClaims, func(c corev1.PodResourceClaim) bool {
		name, _, err := resolver.name(&c)
		return err == nil && name != nil && *name == claim.Name
	})
}

// needsDevices reports whether the pod may have anything to allocate.
func needsDevices(in framework.Input) bool {
	return len(pendingRequests(in)) > 0 || len(extendedResourcesOf(in)) > 0
}

// pendingRequests returns the requests of the pod's unallocated claims.
func pendingRequests(in framework.Input) (options []option) {
	claims, _ := claimsOf(in)
	for _, c := range claims {
		if c.value.Status.Allocation == nil {
			options = append(options, optionsOf(c.value.Spec.Devices.Requests...)...)
		}
	}
	return options
}

// mayFreeDevices reports whether a claim may have given devices up. A change does not
// say what was reserved before it, so a claim that now holds nothing counts.
func mayFreeDevices(state *projector.State, change *cluster.Change) bool {
	before, after := projector.As[*resourcev1.ResourceClaim](change.Old), projector.As[*resourcev1.ResourceClaim](change.New)
	switch {
	case before == nil:
		// If there is no claim now either, a binding was to create it.
		return (after == nil || extendedClaimOwner(after) != "") && len(state.Holders(eventlog.KindResourceClaim, change.Key)) == 0
	case after == nil || after.Status.Allocation == nil:
		return before.Status.Allocation != nil || len(state.Holders(eventlog.KindResourceClaim, change.Key)) == 0
	default:
		return before != after && before.Status.Allocation != nil && !equality.Semantic.DeepEqual(before.Status.Allocation, after.Status.Allocation)
	}
}

// bindingFailed reports whether the binding of a pod with claims failed. If another
// scheduler allocated the claim first, only this shows that the reserved devices are free.
func bindingFailed(change *cluster.Change) bool {
	before, after := change.Before, change.After
	return before != nil && before.Reserved != 0 && len(before.Value.Spec.ResourceClaims) > 0 && after != nil && after.Node == nil
}
