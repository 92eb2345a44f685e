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
}

func (g *Gates) byName() map[string]*bool {
	return map[string]*bool{
		"DynamicResourceAllocation":         &g.DynamicResourceAllocation,
		"DRAAdminAccess":                    &g.DRAAdminAccess,
		"DRAPrioritizedList":                &g.DRAPrioritizedList,
		"DRASchedulerFilterTimeout":         &g.DRASchedulerFilterTimeout,
		"PodLevelResources":                 &g.PodLevelResources,
		"InPlacePodVerticalScaling":         &g.InPlacePodVerticalScaling,
		"VolumeAttributesClass":             &g.VolumeAttributesClass,
		"MatchLabelKeysInPodTopologySpread": &g.MatchLabelKeysInPodTopologySpread,
		"SchedulerPopFromBackoffQ":          &g.SchedulerPopFromBackoffQ,
		"StorageCapacityScoring":            &g.StorageCapacityScoring,
		"DefaultPodTopologySpread":          &g.DefaultPodTopologySpread,
	}
}

func defaultGates() Gates {
	var g Gates
	for _, on := range g.byName() {
		*on = true
	}
	g.StorageCapacityScoring = false
	return g
}

// String gives the gates that differ from their defaults, as --feature-gates takes them.
func (g Gates) String() string {
	defaults := defaultGates()
	usual := defaults.byName()
	actual := g.byName()
	var changed []string
	for _, name := range slices.Sorted(maps.Keys(actual)) {
		if *actual[name] != *usual[name] {
			changed = append(changed, fmt.Sprintf("%s=%t", name, *actual[name]))
		}
	}
	return strings.Join(changed, ",")
}

// parseGates reads "A=true,B=false". The last mention of a gate wins.
func parseGates(list string) (gates Gates, warnings []string, err error) {
	gates = defaultGates()
	known := gates.byName()
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		if item == "" {
			continue
		}
		name, value, _ := strings.Cut(item, "=")
		name = strings.TrimSpace(name)
		on, err := strconv.ParseBool(strings.TrimSpace(value))
		if err != nil || name == "" {
			return Gates{}, nil, errors.Newf("--feature-gates: %q is neither Name=true nor Name=false", item)
		}
		if gate, ok := known[name]; ok {
			*gate = on
		} else {
			warnings = appendNew(warnings, fmt.Sprintf("--feature-gates: %q has no effect in Berth", name))
		}
	}
	return gates, warnings, nil
}
