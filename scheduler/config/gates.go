package config

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
)

// Gates are the feature gates that Berth acts on.
type Gates struct {
	DynamicResourceAllocation         bool
	DRAAdminAccess                    bool
	DRAPrioritizedList                bool
	DRASchedulerFilterTimeout         bool
	PodLevelResources                 bool
	InPlacePodVerticalScaling         bool
	VolumeAttributesClass             bool
	MatchLabelKeysInPodTopologySpread bool
	SchedulerPopFromBackoffQ          bool
	StorageCapacityScoring            bool
	DefaultPodTopologySpread          bool

	// An Epoch lists these only when they are on, so a new gate leaves the bytes of an older release's Epoch as they were.
	NominatedNodeNameForExpectation         bool `json:",omitempty"`
	NodeDeclaredFeatures                    bool `json:",omitempty"`
	InPlacePodLevelResourcesVerticalScaling bool `json:",omitempty"`
	VolumeLimitScaling                      bool `json:",omitempty"`
	TaintTolerationComparisonOperators      bool `json:",omitempty"`
	DRAExtendedResource                     bool `json:",omitempty"`
	DRADeviceTaints                         bool `json:",omitempty"`
	DRADeviceTaintRules                     bool `json:",omitempty"`
	DRAPartitionableDevices                 bool `json:",omitempty"`
	DRAConsumableCapacity                   bool `json:",omitempty"`
	DRAFractionalCapacityRange              bool `json:",omitempty"`
	DRADeviceBindingConditions              bool `json:",omitempty"`
}

// gate is one feature gate and the releases in which it changed. An empty release means "in none so far".
type gate struct {
	name  string
	value *bool // its field in Gates, or nil if Berth does not act on it

	added   string // the first release that has the gate; empty if the oldest has it already
	on      string // the first release in which it is on by default
	locked  string // the first release in which kube-scheduler refuses to turn it off
	removed string // the first release in which kube-scheduler refuses its name

	// offIsSafe lets a locked gate be turned off all the same, because the pods that need the feature then stay pending.
	// Without any other locked feature Berth would misjudge what the cluster does, so those stay on.
	offIsSafe bool
	// alwaysOn says that the gate only makes the API server serve a field, which Berth honours wherever it finds it.
	alwaysOn bool
	// needs is the gate without which this one is off. It must come earlier in the table.
	needs *bool
}

// table is the one list of gates. Its entries point into g.
func (g *Gates) table() []gate {
	dra := &g.DynamicResourceAllocation
	return []gate{
		{name: "DefaultPodTopologySpread", value: &g.DefaultPodTopologySpread, on: "1.34"},
		{name: "MatchLabelKeysInPodTopologySpread", value: &g.MatchLabelKeysInPodTopologySpread, on: "1.34"},
		{name: "SchedulerPopFromBackoffQ", value: &g.SchedulerPopFromBackoffQ, on: "1.34"},
		{name: "NominatedNodeNameForExpectation", value: &g.NominatedNodeNameForExpectation, on: "1.35"},
		{name: "NodeDeclaredFeatures", value: &g.NodeDeclaredFeatures, added: "1.35", on: "1.36", locked: "1.37"},
		{name: "TaintTolerationComparisonOperators", value: &g.TaintTolerationComparisonOperators, added: "1.35"},

		{name: "PodLevelResources", value: &g.PodLevelResources, on: "1.34"},
		{name: "InPlacePodVerticalScaling", value: &g.InPlacePodVerticalScaling, on: "1.34", locked: "1.35"},
		{name: "InPlacePodLevelResourcesVerticalScaling", value: &g.InPlacePodLevelResourcesVerticalScaling, added: "1.35", on: "1.36", needs: &g.PodLevelResources},

		{name: "VolumeAttributesClass", value: &g.VolumeAttributesClass, on: "1.34", locked: "1.36"},
		{name: "StorageCapacityScoring", value: &g.StorageCapacityScoring, on: "1.37"},
		{name: "VolumeLimitScaling", value: &g.VolumeLimitScaling, added: "1.35", on: "1.37"},

		{name: "DynamicResourceAllocation", value: dra, on: "1.34", locked: "1.35", offIsSafe: true},
		{name: "DRAAdminAccess", value: &g.DRAAdminAccess, on: "1.34", locked: "1.36", offIsSafe: true},
		{name: "DRAPrioritizedList", value: &g.DRAPrioritizedList, on: "1.34", locked: "1.37", offIsSafe: true},
		{name: "DRASchedulerFilterTimeout", value: &g.DRASchedulerFilterTimeout, on: "1.34"},
		{name: "DRAExtendedResource", value: &g.DRAExtendedResource, on: "1.36", locked: "1.37", offIsSafe: true, needs: dra},
		{name: "DRADeviceTaints", value: &g.DRADeviceTaints, on: "1.36", needs: dra},
		{name: "DRADeviceTaintRules", value: &g.DRADeviceTaintRules, added: "1.35", on: "1.37", needs: &g.DRADeviceTaints},
		{name: "DRAPartitionableDevices", value: &g.DRAPartitionableDevices, on: "1.36", needs: dra},
		{name: "DRAConsumableCapacity", value: &g.DRAConsumableCapacity, on: "1.36", needs: dra},
		{name: "DRAFractionalCapacityRange", value: &g.DRAFractionalCapacityRange, added: "1.37", on: "1.37", needs: &g.DRAConsumableCapacity},
		{name: "DRADeviceBindingConditions", value: &g.DRADeviceBindingConditions, on: "1.36", needs: dra},

		{name: "GenericWorkload", alwaysOn: true},
		{name: "GangScheduling", alwaysOn: true},
		{name: "TopologyAwareWorkloadScheduling", alwaysOn: true},
		{name: "PodGroupPreemptionPolicy", alwaysOn: true},
		{name: "WorkloadWithJob", alwaysOn: true},

		{name: "CSIMigrationPortworx", removed: "1.36"},
		{name: "SidecarContainers", removed: "1.37"},
		{name: "SchedulerQueueingHints", removed: "1.37"},
	}
}

// ChangedGates gives the gates that differ from the defaults of c's release, as --feature-gates takes them.
func (c *Config) ChangedGates() string {
	changed := c.Gates.changed(c.Release)
	var items []string
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		items = append(items, fmt.Sprintf("%s=%t", name, changed[name]))
	}
	return strings.Join(items, ",")
}

// changed returns the values that differ from a release's defaults.
func (g Gates) changed(release string) map[string]bool {
	changed := map[string]bool{}
	for _, entry := range g.table() {
		if entry.value != nil && *entry.value != Reached(release, entry.on) {
			changed[entry.name] = *entry.value
		}
	}
	return changed
}

// parseGates reads "A=true,B=false". The last mention of a gate wins.
func parseGates(list string) (map[string]bool, error) {
	asked := map[string]bool{}
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		if item == "" {
			continue
		}
		name, value, _ := strings.Cut(item, "=")
		name = strings.TrimSpace(name)
		on, err := strconv.ParseBool(strings.TrimSpace(value))
		if err != nil || name == "" {
			return nil, errors.Newf("--feature-gates: %q is neither Name=true nor Name=false", item)
		}
		asked[name] = on
	}
	return asked, nil
}

// resolveGates lays the values that were asked for over a release's defaults. Where kube-scheduler would refuse to
// start, it gives a warning, because an upgrade of the API server changes the release under a running Berth.
func resolveGates(asked map[string]bool, release string) (gates Gates, warnings []string) {
	table := gates.table()
	for _, entry := range table {
		if entry.value != nil {
			*entry.value = Reached(release, entry.on)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(asked)) {
		entry := gate{name: name}
		at := slices.IndexFunc(table, func(known gate) bool { return known.name == name })
		if at >= 0 {
			entry = table[at]
		}
		warning := entry.set(asked[name], release)
		if warning != "" {
			warnings = append(warnings, fmt.Sprintf("--feature-gates: %q %s", name, warning))
		}
	}
	var dependants []string
	for _, entry := range table {
		if entry.needs != nil && *entry.value && !*entry.needs {
			*entry.value = false
			dependants = append(dependants, entry.name)
		}
	}
	if len(dependants) > 0 {
		warnings = append(warnings, "--feature-gates: these need a gate that is off, and so are off too: "+strings.Join(dependants, ", "))
	}
	return gates, warnings
}

// set gives the gate the value that was asked for, if the release allows that. It returns a warning, or "".
func (g gate) set(on bool, release string) string {
	lockedOn := !on && Reached(release, g.locked)
	switch {
	case Reached(release, g.removed):
		return "was removed in Kubernetes " + g.removed + ", and has no effect in Berth"
	case g.alwaysOn && on:
		return ""
	case g.value == nil:
		return "has no effect in Berth"
	case g.added != "" && !Reached(release, g.added):
		return "has no effect before Kubernetes " + g.added + ", and the rules are those of " + release
	case lockedOn && !g.offIsSafe:
		return "cannot be turned off from Kubernetes " + g.locked + ", and stays on"
	}
	*g.value = on
	if lockedOn {
		return "cannot be turned off in kube-scheduler from Kubernetes " + g.locked + "; Berth turns it off, and pods that need it stay pending"
	}
	return ""
}
