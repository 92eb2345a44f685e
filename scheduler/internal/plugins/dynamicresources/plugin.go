package dynamicresources

import (
	"fmt"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// Name is the plugin's name in a configuration.
const Name = "DynamicResources"

type plugin struct{ allocator *allocator }

// New returns the plugin for one profile.
func New(settings framework.Settings) (framework.Plugin, error) {
	return &plugin{allocator: newAllocator(settings)}, nil
}

func (*plugin) Scope() framework.Scope { return framework.Everything }

// Gate holds a pod until all its claims exist.
func (*plugin) Gate(in framework.Input) string {
	if len(in.Pod.Value.Spec.ResourceClaims) == 0 {
		return ""
	}
	_, missing := claimsOf(in.Cluster.State, in.Pod)
	return missing
}

func (p *plugin) PreFilter(in framework.Input) framework.Filtering {
	if len(in.Pod.Value.Spec.ResourceClaims) == 0 {
		return framework.Filtering{}
	}
	state := in.Cluster.State
	claims, missing := claimsOf(state, in.Pod)
	if len(claims) == 0 {
		return framework.Filtering{Reject: missing}
	}
	f := &filter{allocator: p.allocator, cluster: in.Cluster, pod: in.Pod}
	var unallocated []claim
	for _, c := range claims {
		switch {
		case c.value.Status.Allocation != nil:
			allocated, err := newAllocatedClaim(c)
			if err != nil {
				return framework.Filtering{Err: err}
			}
			f.allocated = append(f.allocated, allocated)
		case len(state.Holders(eventlog.KindResourceClaim, c.Key)) > 0:
			return framework.Filtering{Reject: fmt.Sprintf("resource claim %s is in the process of being allocated", c.Key)}
		default:
			unallocated = append(unallocated, c)
		}
	}
	if len(unallocated) == 0 {
		return framework.Filtering{Filter: f, Within: f.fewNodes()}
	}
	f.demand, missing = newDemand(state, unallocated)
	if missing != "" {
		return framework.Filtering{Reject: missing}
	}
	f.inventory = inventoryOf(in.Cluster)
	f.inventory.useSlices(sliceIndexOf(in.Cluster))
	if err := f.read(in.Devices); err != nil {
		return framework.Filtering{Err: err}
	}
	return framework.Filtering{Filter: f, Within: f.fewNodes()}
}
