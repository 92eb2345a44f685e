package dynamicresources

import (
	"context"
	"time"
	"unique"

	"github.com/cockroachdb/errors"
	"k8s.io/dynamic-resource-allocation/structured"

	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// grace is the time for each node once a question has used up its timeout,
// so that one hard node does not hide the easy ones after it.
const grace = 20 * time.Millisecond

// allocator runs Kubernetes' allocator, on any number of goroutines.
type allocator struct {
	matcher
	features      structured.Features
	namesFeatures bool          // a refusal names the missing feature of a device
	timeout       time.Duration // 0: none
}

func newAllocator(settings framework.Settings) *allocator {
	b := &settings.Behaviours
	a := &allocator{matcher: newMatcher(b), namesFeatures: b.NamesDeviceFeatures, features: structured.Features{
		AdminAccess:            b.DRAAdminAccess,
		PrioritizedList:        b.DRAPrioritizedList,
		PartitionableDevices:   b.DRAPartitionableDevices,
		ConsumableCapacity:     b.DRAConsumableCapacity,
		DeviceBindingAndStatus: b.DRADeviceBindingConditions,
		// An API server with taints off stores none, so honouring them changes nothing there.
		DeviceTaints: true,
		// Without ConsumableCapacity this only selects the implementation that tries pools by name.
		// The default one tries them in map order.
		FractionalCapacityRange: b.DRAFractionalCapacityRange || !b.DRAConsumableCapacity,
	}}
	if timeout := settings.Args.DynamicResources.FilterTimeout; timeout != nil {
		a.timeout = timeout.Duration
	}
	return a
}

// run gives every node of the question a result. The first error ends it, unless the question takes errors by node.
func (a *allocator) run(ctx context.Context, q *question) error {
	limited := ctx
	if a.timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, a.timeout)
		defer cancel()
	}
	q.cache.fill(q)
	for i := range q.nodes {
		node := &q.nodes[i]
		if node.known() {
			continue
		}
		found, err := a.search(limited, q.demand, node)
		if found.reason == reasonTimeout {
			brief, cancel := context.WithTimeout(ctx, min(grace, a.timeout))
			found, err = a.search(brief, q.demand, node)
			cancel()
		}
		if ctx.Err() != nil {
			return errors.Wrap(context.Cause(ctx), "allocating devices")
		}
		if err != nil && q.errorsByNode {
			// The text names the claim, so it is not kept for like claims.
			node.result = unique.Make(result{reason: reasonErrorPrefix + err.Error()})
			continue
		}
		if err != nil {
			return err
		}
		node.result = unique.Make(found)
		if found.reason != reasonTimeout {
			q.cache.put(q.demand, node)
		}
	}
	return nil
}

// search runs the allocator on one node's slices and used devices alone.
func (a *allocator) search(ctx context.Context, d *demand, node *nodeResult) (result, error) {
	claims, classes := guardedInputs(d.claimsFor(node.lacked), d.classes)
	library, err := structured.NewAllocator(ctx, a.features, node.allocatedState(), classes, node.pools, a.expressions())
	if err != nil {
		return result{}, errors.WithStack(err)
	}
	allocations, err := library.Allocate(ctx, node.object, claims)
	switch {
	case err == nil && len(allocations) == len(claims):
		return result{picks: encodePicks(node.name, allocations)}, nil
	case err == nil:
		if missing := a.featureInTheWay(d.claimsFor(node.lacked), d.classes, node.nodeDevices); missing != nil {
			return result{reason: missing.reason()}, nil
		}
		return result{}, nil
	case ctx.Err() != nil:
		return result{reason: reasonTimeout}, nil //nolint:nilerr // running out of time refuses the node, and is no error
	case errors.Is(err, structured.ErrFailedAllocationOnNode):
		return result{reason: reasonInvalidPool}, nil
	default:
		return result{}, errors.WithStack(err)
	}
}
