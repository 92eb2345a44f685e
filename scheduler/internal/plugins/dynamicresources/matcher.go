package dynamicresources

import (
	"context"
	"sync"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/cel"

	"github.com/berth-scheduler/berth/scheduler/config"
)

// maxExpressions is how many selectors are kept in their compiled form.
const maxExpressions = 256

// These are built on first use: most clusters never pay for a CEL environment.
var (
	plainExpressions   = lazyExpressions(cel.Features{})
	sharingExpressions = lazyExpressions(cel.Features{EnableConsumableCapacity: true})
)

func lazyExpressions(features cel.Features) func() *cel.Cache {
	return sync.OnceValue(func() *cel.Cache { return cel.NewCache(maxExpressions, features) })
}

// matcher runs selectors outside the allocator, on any goroutine.
type matcher struct{ expressions func() *cel.Cache }

func newMatcher(behaviours *config.Behaviours) matcher {
	if behaviours.DRAConsumableCapacity {
		return matcher{expressions: sharingExpressions}
	}
	return matcher{expressions: plainExpressions}
}

// match reports whether a device matches all selectors.
func (m matcher) match(selectors []resourcev1.DeviceSelector, device nodeDevice) (bool, error) {
	input := cel.Device{
		Driver: device.slice.Spec.Driver, AllowMultipleAllocations: device.AllowMultipleAllocations,
		Attributes: device.Attributes, Capacity: device.Capacity,
	}
	for _, selector := range selectors {
		if selector.CEL == nil {
			return false, nil
		}
		compiled := m.expressions().GetOrCompile(guard(selector.CEL.Expression))
		if compiled.Error != nil {
			return false, compiled.Error
		}
		matches, _, err := compiled.DeviceMatches(context.Background(), input)
		if err != nil || !matches {
			return false, err
		}
	}
	return true, nil
}
