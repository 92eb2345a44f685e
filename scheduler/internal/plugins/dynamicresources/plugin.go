package dynamicresources

import (
	"cmp"
	"fmt"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/bindingconditions"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// Name is the plugin's name in a configuration.
const Name = "DynamicResources"

type plugin struct {
	allocator      *allocator
	bindingTimeout time.Duration // 0 if binding conditions are off
}

// New returns the plugin for one profile.
func New(settings framework.Settings) (framework.Plugin, error) {
	p := &plugin{allocator: newAllocator(settings)}
	if timeout := settings.Args.DynamicResources.BindingTimeout; timeout != nil {
		p.bindingTimeout = timeout.Duration
	}
	return p, nil
}

func (*plugin) Scope() framework.Scope { return framework.Everything }

// Gate holds a pod until all its claims exist.
func (*plugin) Gate(in framework.Input) string {
	if len(in.Pod.Value.Spec.ResourceClaims) == 0 {
		return ""
	}
	_, missing := claimsOf(in)
	return missing
}

func (p *plugin) PreFilter(in framework.Input) framework.Filtering {
	if !in.Cluster.MayNeedDevices(in.Pod) {
		return framework.Filtering{}
	}
	state := in.Cluster.State
	claims, missing := claimsOf(in)
	extended := extendedResourcesOf(in)
	if made := observedExtendedClaim(in); made.Object != nil {
		claims = append(claims, made)
		extended = nil
	}
	if missing != "" || len(claims)+len(extended) == 0 {
		return framework.Filtering{Reject: missing}
	}
	if len(extended) > maxExtendedResources {
		err := errors.Newf("device classes serve %d of the pod's resources, and at most %d are supported", len(extended), maxExtendedResources)
		return framework.Filtering{Err: err}
	}
	f := &filter{allocator: p.allocator, cluster: in.Cluster, pod: in.Pod}
	var unallocated []claim
	for _, c := range claims {
		if err := c.adoptAllocationOfMember(in); err != nil {
			return framework.Filtering{Err: err}
		}
		switch {
		case c.value.Status.Allocation != nil:
			allocated, err := newAllocatedClaim(c)
			if err != nil {
				return framework.Filtering{Err: err}
			}
			allocated.failure = p.bindingFailure(c, state.Time())
			f.allocated = append(f.allocated, allocated)
		case len(state.Holders(eventlog.KindResourceClaim, c.Key)) > 0:
			return framework.Filtering{Reject: fmt.Sprintf("resource claim %s is in the process of being allocated", c.Key)}
		default:
			unallocated = append(unallocated, c)
		}
	}
	if len(unallocated)+len(extended) == 0 {
		return f.filtering()
	}
	f.demand, missing = newDemand(state, unallocated)
	if missing != "" {
		return framework.Filtering{Reject: missing}
	}
	f.inventory = inventoryOf(in.Cluster)
	f.inventory.useSlices(sliceIndexOf(in.Cluster))
	if len(extended) > 0 {
		f.demand.addExtended(in.Pod.Ref, extended)
		f.extended = f.newExtendedChecks()
	}
	f.forGroup = len(in.GroupDevices) > 0
	if err := f.read(cmp.Or(in.Devices, f.answerAmong(in.GroupDevices))); err != nil {
		return framework.Filtering{Err: err}
	}
	return f.filtering()
}

// bindingFailure says why an allocated claim's devices will not become ready, or returns "".
func (p *plugin) bindingFailure(c claim, now time.Time) string {
	if p.bindingTimeout == 0 {
		return ""
	}
	status := bindingconditions.Of(c.value)
	switch {
	case status.Failure != nil:
		return fmt.Sprintf("device %s reports %s (%s)", status.Device, status.Failure.Type, status.Failure.Reason)
	case !status.Ready() && bindingconditions.Overdue(c.value, p.bindingTimeout, now):
		return fmt.Sprintf("device %s did not report %s within %s", status.Device, status.Awaited, p.bindingTimeout)
	default:
		return ""
	}
}
