package dynamicresources

import (
	"context"
	"fmt"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	"k8s.io/dynamic-resource-allocation/structured"

	"github.com/berth-scheduler/berth/eventlog"
)

// deviceCount counts a node's devices for one request. It is for explanations only: no decision reads it.
type deviceCount struct {
	matching int
	taken    []structured.DeviceID // of the matching

	unselected, tainted, unsupported, incomplete int
}

func (f *filter) countDevices(option option, node *nodeDevices) (c deviceCount) {
	class := f.demand.classes.find(option.DeviceClassName)
	for _, from := range node.reached {
		if from.Spec.Pool.Generation != from.pool.generation {
			continue
		}
		complete := from.complete()
		for i := range from.Spec.Devices {
			device := &from.Spec.Devices[i]
			switch {
			case !selects(class.Spec.Selectors, from.Spec.Driver, device):
				// A device of another class is not worth a mention.
			case !selects(option.Selectors, from.Spec.Driver, device):
				c.unselected++
			case !complete:
				c.incomplete++
			case len(device.ConsumesCounters)+len(device.BindingConditions) > 0:
				c.unsupported++
			case !tolerates(option.Tolerations, device.Taints):
				c.tainted++
			default:
				c.matching++
				if !option.admin && f.inventory.inUse(from.ids[i]) {
					c.taken = append(c.taken, from.ids[i])
				}
			}
		}
	}
	return c
}

// notes says why devices of the class do not count as matching.
func (c deviceCount) notes() (notes []string) {
	note := func(count int, why string) {
		if count > 0 {
			notes = append(notes, devices(count)+" "+why)
		}
	}
	note(c.unselected, "ruled out by its selectors")
	note(c.incomplete, "in a pool that lacks some of its slices")
	note(c.unsupported, "with shared counters or binding conditions, which Berth does not support")
	note(c.tainted, "with a taint that it does not tolerate")
	return notes
}

// complete reports whether all slices of this one's pool and generation are there.
func (s *slice) complete() bool {
	var count int64
	for _, member := range s.pool.slices {
		if member.Spec.Pool.Generation == s.Spec.Pool.Generation {
			count++
		}
	}
	return count == s.Spec.Pool.ResourceSliceCount
}

// selects reports whether a device matches all selectors. An expression that fails does not match.
func selects(selectors []resourcev1.DeviceSelector, driver string, device *resourcev1.Device) bool {
	for _, selector := range selectors {
		if selector.CEL == nil {
			return false
		}
		compiled := expressions().GetOrCompile(guard(selector.CEL.Expression))
		if compiled.Error != nil {
			return false
		}
		input := cel.Device{Driver: driver, Attributes: device.Attributes, Capacity: device.Capacity}
		if matches, _, err := compiled.DeviceMatches(context.Background(), input); err != nil || !matches {
			return false
		}
	}
	return true
}

func tolerates(tolerations []resourcev1.DeviceToleration, taints []resourcev1.DeviceTaint) bool {
	for _, taint := range taints {
		repels := taint.Effect == resourcev1.DeviceTaintEffectNoSchedule || taint.Effect == resourcev1.DeviceTaintEffectNoExecute
		if repels && !slices.ContainsFunc(tolerations, func(t resourcev1.DeviceToleration) bool { return resourceclaim.ToleratesTaint(t, taint) }) {
			return false
		}
	}
	return true
}

// taken returns the devices in use that a node reaches.
func (f *filter) taken(node *nodeDevices) (ids []structured.DeviceID) {
	for _, s := range node.reached {
		for _, id := range s.ids {
			if s.Spec.Pool.Generation == s.pool.generation && f.inventory.inUse(id) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// holdersShown keeps an explanation to a line or two.
const holdersShown = 8

// listHolders says which claim has each of these devices in use.
func (f *filter) listHolders(ids []structured.DeviceID) string {
	var claims []eventlog.Key
	names := map[eventlog.Key][]string{}
	for _, id := range ids {
		claim := slices.MinFunc(f.inventory.holders[id], eventlog.Key.Compare)
		if names[claim] == nil {
			claims = append(claims, claim)
		}
		names[claim] = append(names[claim], id.Device.String())
	}
	var parts []string
	for _, claim := range claims[:min(len(claims), holdersShown)] {
		parts = append(parts, fmt.Sprintf("%s held by %s", strings.Join(names[claim], ", "), f.describe(claim)))
	}
	if len(claims) > holdersShown {
		parts = append(parts, fmt.Sprintf("others by %d more", len(claims)-holdersShown))
	}
	return strings.Join(parts, "; ")
}
