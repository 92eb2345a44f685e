package dynamicresources

import (
	"context"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/dynamic-resource-allocation/structured"

	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// grace is the time for each node once a question has used up its timeout,
// so that one hard node does not hide the easy ones after it.
const grace = 20 * time.Millisecond

// expressions is built on first use: most clusters never pay for a CEL environment.
var expressions = sync.OnceValue(func() *cel.Cache { return cel.NewCache(256, cel.Features{}) })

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

// settle gives every node of the question a verdict. The first error ends it.
func (a *allocator) settle(ctx context.Context, q *question) error {
	limited, cancel := ctx, func() {}
	if a.timeout > 0 {
		limited, cancel = context.WithTimeout(ctx, a.timeout)
	}
	defer cancel()
	for i := range q.nodes {
		in := &q.nodes[i]
		if in.settled {
			continue
		}
		key := inputs{q.demand.hash, in.hash, in.used}
		if in.verdict, in.settled = q.memory.get(key); in.settled {
			continue
		}
		var err error
		if in.verdict, err = a.search(limited, q.demand, in); in.verdict.reason == reasonTimeout {
			brief, cancel := context.WithTimeout(ctx, min(grace, a.timeout))
			in.verdict, err = a.search(brief, q.demand, in)
			cancel()
		}
		switch {
		case ctx.Err() != nil:
			return errors.Wrap(context.Cause(ctx), "allocating devices")
		case err != nil:
			return err
		case in.verdict.reason != reasonTimeout:
			q.memory.put(key, in.verdict)
		}
	}
	return nil
}

// search runs the allocator on one node's slices and used devices alone.
func (a *allocator) search(ctx context.Context, d *demand, in *inquiry) (verdict, error) {
	used, next := sets.New[structured.DeviceID](), 0
	for _, s := range in.reached {
		for _, id := range s.ids {
			if in.used[next] != 0 {
				used.Insert(id)
			}
			next++
		}
	}
	claims := make([]*resourcev1.ResourceClaim, len(d.claims))
	for i, c := range d.claims {
		claims[i] = c.value
	}
	library, err := structured.NewAllocator(ctx, a.features, structured.AllocatedState{AllocatedDevices: used}, d.classes, in.pools, expressions())
	if err != nil {
		return verdict{}, errors.WithStack(err)
	}
	switch allocations, err := library.Allocate(ctx, in.node, claims); {
	case err == nil && len(allocations) == len(claims):
		return verdict{picks: encodePicks(in.node.Name, allocations)}, nil
	case err == nil:
		return verdict{}, nil
	case ctx.Err() != nil:
		return verdict{reason: reasonTimeout}, nil //nolint:nilerr // running out of time refuses the node, and is no error
	case errors.Is(err, structured.ErrFailedAllocationOnNode):
		return verdict{reason: reasonInvalidPool}, nil
	default:
		return verdict{}, errors.WithStack(err)
	}
}
