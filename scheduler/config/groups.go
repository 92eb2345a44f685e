package config

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"
)

// The plugins that kube-scheduler has only for groups. In Berth the core does their work.
const (
	gangScheduling    = "GangScheduling"
	topologyPlacement = "TopologyPlacementGenerator"
	podGroupPodsCount = "PodGroupPodsCount"
)

var groupPlugins = []string{gangScheduling, topologyPlacement, podGroupPodsCount}

// Groups is what a profile says of groups of pods.
type Groups struct {
	// These are the weights of the two scores of a topology domain. Zero leaves a score out.
	PodsCountWeight, FitWeight int64
	// Preempts says that podGroupPostFilter has DefaultPreemption. The profile's postFilter must have it too.
	Preempts bool
}

var defaultGroups = Groups{PodsCountWeight: 1, FitWeight: 1, Preempts: true}

// groups reads the extension points that only groups use. It takes the plugins that are only for groups out of the others.
func (r *resolver) groups(path *field.Path, in *configv1.Plugins) Groups {
	r.checkGroupPoint(path.Child("placementGenerate"), in.PlacementGenerate, topologyPlacement)
	r.checkGroupPoint(path.Child("placementScore"), in.PlacementScore, resourcesFit, podGroupPodsCount)
	r.checkGroupPoint(path.Child("podGroupPostFilter"), in.PodGroupPostFilter, defaultPreemption, dynamicResources)
	groups := Groups{
		PodsCountWeight: weightAt(in.PlacementScore, in.MultiPoint, podGroupPodsCount),
		FitWeight:       weightAt(in.PlacementScore, in.MultiPoint, resourcesFit),
		Preempts:        weightAt(in.PodGroupPostFilter, in.MultiPoint, defaultPreemption) > 0,
	}
	// Where the release lacks a point, an Epoch could not record what the file says of it.
	if !r.knowsField("placementScore") {
		groups.PodsCountWeight = defaultGroups.PodsCountWeight
		groups.FitWeight = defaultGroups.FitWeight
	}
	if !r.knowsField("podGroupPostFilter") {
		groups.Preempts = defaultGroups.Preempts
	}
	r.dropGroupPlugins(path.Child("multiPoint"), &in.MultiPoint)
	r.dropGroupPlugins(path.Child("preEnqueue"), &in.PreEnqueue)
	r.dropGroupPlugins(path.Child("permit"), &in.Permit)
	return groups
}

func (r *resolver) checkGroupPoint(path *field.Path, set configv1.PluginSet, known ...string) {
	for i, plugin := range set.Enabled {
		if !slices.Contains(known, plugin.Name) {
			r.noEffect(path.Child("enabled").Index(i), "Berth has no such plugin at this extension point")
		}
	}
	r.warnIfDisabled(path, set)
}

func (r *resolver) warnIfDisabled(path *field.Path, set configv1.PluginSet) {
	for i, plugin := range set.Disabled {
		if r.isGroupPlugin(plugin) && plugin.Name != podGroupPodsCount {
			r.noEffect(path.Child("disabled").Index(i), "Berth always keeps to a group's minimum and topology")
		}
	}
}

func (r *resolver) isGroupPlugin(plugin configv1.Plugin) bool {
	return slices.Contains(groupPlugins, plugin.Name) && !r.catalog.Has(plugin.Name)
}

func (r *resolver) dropGroupPlugins(path *field.Path, set *configv1.PluginSet) {
	r.warnIfDisabled(path, *set)
	set.Enabled = slices.DeleteFunc(slices.Clone(set.Enabled), r.isGroupPlugin)
	set.Disabled = slices.DeleteFunc(slices.Clone(set.Disabled), r.isGroupPlugin)
}

// weightAt returns a plugin's weight at a point for groups, or 0 if it is disabled there. A multiPoint
// that disables "*" leaves it on, since such a file lists the plugins of a release that had no groups.
func weightAt(point, multiPoint configv1.PluginSet, name string) int64 {
	weightIn := func(list []configv1.Plugin) int64 {
		return int64(max(ptr.Deref(list[pluginIndex(list, name)].Weight, 0), 1))
	}
	switch {
	case hasPlugin(point.Enabled, name):
		return weightIn(point.Enabled)
	case hasPlugin(point.Disabled, name) || hasPlugin(point.Disabled, everyPlugin):
		return 0
	case hasPlugin(multiPoint.Enabled, name):
		return weightIn(multiPoint.Enabled)
	case hasPlugin(multiPoint.Disabled, name):
		return 0
	default:
		return 1
	}
}

// addTo spells out the points that differ from the default.
func (g Groups) addTo(points map[string]configv1.PluginSet) {
	defaultWeights := g.PodsCountWeight == defaultGroups.PodsCountWeight && g.FitWeight == defaultGroups.FitWeight
	if !defaultWeights {
		set := inheritNothing()
		for _, score := range []Weighted{{Name: resourcesFit, Weight: g.FitWeight}, {Name: podGroupPodsCount, Weight: g.PodsCountWeight}} {
			if score.Weight > 0 {
				set.Enabled = append(set.Enabled, configv1.Plugin{Name: score.Name, Weight: new(int32(score.Weight))})
			}
		}
		points["placementScore"] = set
	}
	if !g.Preempts {
		points["podGroupPostFilter"] = inheritNothing()
	}
}
