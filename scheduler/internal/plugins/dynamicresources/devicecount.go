package dynamicresources

import (
	"cmp"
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

	unfit map[flaw]int // the other devices of the class
}

// flaw is why a device could not meet a request even if nothing were in use. The zero value is none.
type flaw struct {
	kind flawKind
	text string
}

// flawKind orders the flaws in an explanation.
type flawKind int

const (
	unselected flawKind = iota + 1
	incomplete
	unsupported
	tainted
	unsuited
)

func (f *filter) countDevices(option option, node *nodeDevices) deviceCount {
	c := deviceCount{unfit: map[flaw]int{}}
	class := f.demand.classes.find(option.DeviceClassName)
	for device := range node.devices() {
		// A device of another class is not worth a mention, unless the selector may have failed for lack of a feature.
		ofClass, err := f.allocator.match(class.Spec.Selectors, device)
		mayBeOfClass := ofClass || err != nil && device.slice.missing[device.index] != nil
		if !device.current() || !mayBeOfClass {
			continue
		}
		wanted, suits := f.allocator.consumption(option, device)
		found := f.flawOf(option, device)
		if found.kind == 0 && !suits {
			found = flaw{kind: unsuited, text: "that cannot give " + describeCapacity(option.Capacity)}
		}
		if found.kind != 0 {
			c.unfit[found]++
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

func (f *filter) flawOf(option option, device nodeDevice) flaw {
	detailed := f.cluster.Behaviours.ExplainsDeviceFaults
	missing := device.slice.missing[device.index]
	selected, err := f.allocator.match(option.Selectors, device)
	taint := slices.IndexFunc(device.Taints, func(t resourcev1.DeviceTaint) bool { return repels(t, option.Tolerations) })
	switch {
	case !selected && (err == nil || missing == nil):
		return flaw{kind: unselected, text: "ruled out by its selectors"}
	case !device.slice.complete():
		return flaw{kind: incomplete, text: "in a pool that lacks some of its slices"}
	case missing != nil && detailed:
		return flaw{kind: unsupported, text: "that would need the feature " + missing.gate}
	case missing != nil:
		return flaw{kind: unsupported, text: "with shared counters or binding conditions, which Berth does not support"}
	case taint < 0:
		return flaw{}
	case !detailed:
		return flaw{kind: tainted, text: "with a taint that it does not tolerate"}
	}
	text := "with the untolerated taint " + device.Taints[taint].String()
	if rule := device.slice.ruleOf(device.index, taint); rule != "" {
		text += " from DeviceTaintRule " + rule
	}
	return flaw{kind: tainted, text: text}
}

// notes says why devices of the class do not count as matching.
func (c deviceCount) notes() (notes []string) {
	inOrder := func(a, b flaw) int { return cmp.Or(cmp.Compare(a.kind, b.kind), strings.Compare(a.text, b.text)) }
	for _, found := range slices.SortedFunc(maps.Keys(c.unfit), inOrder) {
		notes = append(notes, devices(c.unfit[found])+" "+found.text)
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
