package dynamicresources

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	"k8s.io/dynamic-resource-allocation/structured"

	"github.com/berth-scheduler/berth/eventlog"
)

// shortagesShown keeps an explanation short where many devices lack counters or capacity.
const shortagesShown = 2

// deviceCount counts a node's devices for one request. It is for explanations only: no decision reads it.
type deviceCount struct {
	matching int
	// Of the matching devices, some are taken, and some are exhausted because they lack counters or capacity.
	taken     []structured.DeviceID
	exhausted int
	shortages []string // of the first few of those

	unfit map[string]int // the other devices of the class, by what rules them out
}

func (f *filter) countDevices(option option, node *nodeDevices) deviceCount {
	c := deviceCount{unfit: map[string]int{}}
	class := f.demand.classes.find(option.DeviceClassName)
	for device := range node.devices() {
		// A device of another class is not worth a mention, unless the selector may have failed for lack of a feature.
		ofClass, err := f.allocator.match(class.Spec.Selectors, device)
		mayBeOfClass := ofClass || err != nil && device.slice.missing[device.index] != nil
		if !device.current() || !mayBeOfClass {
			continue
		}
		wanted, suits := f.allocator.consumption(option, device)
		why := f.whyUnfit(option, device)
		if why == "" && !suits {
			why = "that cannot give " + describeCapacity(option.Capacity)
		}
		if why != "" {
			c.unfit[why]++
			continue
		}
		c.matching++
		if !option.admin && node.used[device.at]&takenWhole != 0 {
			c.taken = append(c.taken, device.id())
		} else if shortage := f.shortage(device, wanted); shortage != "" {
			c.exhausted++
			if c.exhausted <= shortagesShown {
				c.shortages = append(c.shortages, shortage)
			}
		}
	}
	return c
}

// whyUnfit says why a device could not meet a request even if nothing were in use, or returns "".
func (f *filter) whyUnfit(option option, device nodeDevice) string {
	if missing := device.slice.missing[device.index]; missing != nil {
		return "that would need the feature " + missing.gate
	}
	if !f.allocator.selects(option.Selectors, device) {
		return "ruled out by its selectors"
	}
	if !device.slice.complete() {
		return "in a pool that lacks some of its slices"
	}
	for i, taint := range device.Taints {
		if !repels(taint, option.Tolerations) {
			continue
		}
		why := "with the untolerated taint " + taint.String()
		if rule := device.slice.ruleOf(device.index, i); rule != "" {
			why += " from DeviceTaintRule " + rule
		}
		return why
	}
	return ""
}

// notes says why devices of the class do not count as matching.
func (c deviceCount) notes() (notes []string) {
	for _, why := range slices.Sorted(maps.Keys(c.unfit)) {
		notes = append(notes, devices(c.unfit[why])+" "+why)
	}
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

func repels(taint resourcev1.DeviceTaint, tolerations []resourcev1.DeviceToleration) bool {
	effective := taint.Effect == resourcev1.DeviceTaintEffectNoSchedule || taint.Effect == resourcev1.DeviceTaintEffectNoExecute
	return effective && !slices.ContainsFunc(tolerations, func(t resourcev1.DeviceToleration) bool { return resourceclaim.ToleratesTaint(t, taint) })
}

// taken returns the devices in use that a node reaches.
func (f *filter) taken(node *nodeDevices) (ids []structured.DeviceID) {
	for device := range node.devices() {
		if device.current() && f.inventory.inUse(device.id()) {
			ids = append(ids, device.id())
		}
	}
	return ids
}

// holdersShown keeps an explanation to a line or two.
const holdersShown = 8

// listHolders says which claims have each of these devices in use.
func (f *filter) listHolders(ids []structured.DeviceID) string {
	var claims []eventlog.Key
	names := map[eventlog.Key][]string{}
	for _, id := range ids {
		for _, claim := range f.inventory.claimsOn(id) {
			if names[claim] == nil {
				claims = append(claims, claim)
			}
			names[claim] = append(names[claim], id.Device.String())
		}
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
