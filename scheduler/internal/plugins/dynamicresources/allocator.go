package dynamicresources

import (
	"context"
	"sync"
	"time"
	"unique"

	"github.com/cockroachdb/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/dynamic-resource-allocation/structured"

	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// grace is the time for each node once a question has used up its timeout,
// so that one hard node does not hide the easy ones after it.
const grace = 20 * time.Millisecond

// maxExpressions is how many selectors are kept in their compiled form.
const maxExpressions = 256

// expressions is built on first use: most clusters never pay for a CEL environment.
var expressions = sync.OnceValue(func() *cel.Cache { return cel.NewCache(maxExpressions, cel.Features{}) })

// allocator runs Kubernetes' allocator, on any number of goroutines.
type allocator struct {
	features structured.Features
	timeout  time.Duration // 0: none
}

func newAllocator(settings framework.Settings) *allocator {
	a := &allocator{features: structured.Features{
		AdminAccess:     settings.Behaviours.DRAAdminAccess,
		PrioritizedList: settings.Behaviours.DRAPrioritizedList,
		// An API server with taints off stores none, so honouring them changes nothing there.
		DeviceTaints: true,
		// This does nothing without ConsumableCapacity, except that it selects the
		// implementation that tries pools by name. The default one tries them in map order.
		FractionalCapacityRange: true,
	}}
	if timeout := settings.Args.DynamicResources.FilterTimeout; timeout != nil {
		a.timeout = timeout.Duration
	}
	return a
}

// run gives every node of the question a result. The first error ends it.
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
		found, err := a.search(limited, q.demand, node.nodeDevices)
		if found.reason == reasonTimeout {
			brief, cancel := context.WithTimeout(ctx, min(grace, a.timeout))
			found, err = a.search(brief, q.demand, node.nodeDevices)
			cancel()
		}
		if ctx.Err() != nil {
			return errors.Wrap(context.Cause(ctx), "allocating devices")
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
func (a *allocator) search(ctx context.Context, d *demand, node *nodeDevices) (result, error) {
	used := sets.New[structured.DeviceID]()
	for i, id := range node.ids {
		if node.used[i] != 0 {
			used.Insert(id)
		}
	}
	claims, classes := d.guardedInputs()
	library, err := structured.NewAllocator(ctx, a.features, structured.AllocatedState{AllocatedDevices: used}, classes, node.pools, expressions())
	if err != nil {
		return result{}, errors.WithStack(err)
	}
	allocations, err := library.Allocate(ctx, node.object, claims)
	switch {
	case err == nil && len(allocations) == len(claims):
		return result{picks: encodePicks(node.name, allocations)}, nil
	case err == nil:
		return result{}, nil
	case ctx.Err() != nil:
		return result{reason: reasonTimeout}, nil //nolint:nilerr // running out of time refuses the node, and is no error
	case errors.Is(err, structured.ErrFailedAllocationOnNode):
		return result{reason: reasonInvalidPool}, nil
	default:
		return result{}, errors.WithStack(err)
	}
}
