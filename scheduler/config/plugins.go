package config

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/validation/field"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"
)

const everyPlugin = "*"

var removedPlugins = []string{"EBSLimits", "GCEPDLimits", "AzureDiskLimits", "CinderLimits"}

// extensionPoint ties a point to its place in a file and in a Profile.
type extensionPoint struct {
	point Points
	name  string
	set   *configv1.PluginSet
	list  *[]string // nil if a Profile has no plain list for it
}

func extensionPoints(in *configv1.Plugins, p *Profile) []extensionPoint {
	return []extensionPoint{
		{point: PointPreEnqueue, name: "preEnqueue", set: &in.PreEnqueue, list: &p.PreEnqueue},
		{point: pointQueueSort, name: "queueSort", set: &in.QueueSort},
		{point: PointPreFilter, name: "preFilter", set: &in.PreFilter, list: &p.PreFilter},
		{point: PointFilter, name: "filter", set: &in.Filter, list: &p.Filter},
		{point: PointPostFilter, name: "postFilter", set: &in.PostFilter, list: &p.PostFilter},
		{point: PointPreScore, name: "preScore", set: &in.PreScore, list: &p.PreScore},
		{point: PointScore, name: "score", set: &in.Score},
		{point: PointReserve, name: "reserve", set: &in.Reserve, list: &p.Reserve},
		{point: pointPermit, name: "permit", set: &in.Permit},
		{point: PointPreBind, name: "preBind", set: &in.PreBind, list: &p.PreBind},
		{point: PointBind, name: "bind", set: &in.Bind, list: &p.Bind},
		{point: PointPostBind, name: "postBind", set: &in.PostBind, list: &p.PostBind},
	}
}

// plugins fills the lists of p.
func (r *resolver) plugins(path *field.Path, in configv1.Plugins, p *Profile) {
	p.Groups = r.groups(path, &in)
	r.checkSet(path, extensionPoint{point: ^Points(0), name: "multiPoint", set: &in.MultiPoint})
	multi := r.multiPoint(in.MultiPoint)
	for _, s := range extensionPoints(&in, p) {
		r.checkSet(path, s)
		list := r.expand(s, multi)
		switch {
		case len(list) == 0 && s.point == pointQueueSort:
			r.failf(path.Child(s.name), "needs the plugin %s", prioritySort)
		case len(list) == 0 && s.point == PointBind:
			r.failf(path.Child(s.name), "needs a plugin, such as %s", defaultBinder)
		}
		for _, plugin := range list {
			if s.point == PointScore {
				p.Score = append(p.Score, Weighted{Name: plugin.Name, Weight: int64(max(ptr.Deref(plugin.Weight, 0), 1))})
			} else if s.list != nil {
				*s.list = append(*s.list, plugin.Name)
			}
		}
	}
	r.checkDeclaredFeatures(path, in, p)
}

// checkDeclaredFeatures warns of a profile that has lost the filter without naming it. A file that
// disables "*" and lists the plugins of an older release does so, and would bind pods that cannot start.
func (r *resolver) checkDeclaredFeatures(path *field.Path, in configv1.Plugins, p *Profile) {
	if !r.gates.NodeDeclaredFeatures {
		return
	}
	disabledByName := hasPlugin(in.MultiPoint.Disabled, declaredFeatures) || hasPlugin(in.Filter.Disabled, declaredFeatures)
	switch {
	case !r.catalog.isInTree(declaredFeatures):
		r.warn(nil, "this program's own plugin "+declaredFeatures+" takes the place of the one in Kubernetes "+r.release)
	case r.defaultPoints(declaredFeatures) != 0 && !slices.Contains(p.Filter, declaredFeatures) && !disabledByName:
		r.warn(path, "leaves out "+declaredFeatures+", so a pod may go to a node that lacks a feature it needs; enable the plugin, or disable it by name")
	}
}

func (r *resolver) checkSet(path *field.Path, s extensionPoint) {
	path = path.Child(s.name)
	for i, given := range s.set.Enabled {
		at := path.Child("enabled").Index(i)
		plugin, exists := r.catalog.find(given.Name)
		laterRelease := r.catalog.releaseThatAdds(given.Name, s.point)
		gate := r.gateThatIsOff(given.Name)
		switch {
		case !exists && slices.Contains(removedPlugins, given.Name):
			r.failf(at, "plugin %q was removed from Kubernetes; %s does its work", given.Name, volumeLimits)
		case !exists:
			r.failf(at, "plugin %q does not exist", given.Name)
			r.missing = appendNew(r.missing, given.Name)
		case plugin.Points&s.point == 0 && laterRelease == "":
			r.failf(at, "plugin %q does not extend %s", given.Name, s.name)
		case hasPlugin(s.set.Enabled[:i], given.Name):
			r.failf(at, "plugin %q is enabled twice", given.Name)
		case plugin.Points&s.point&PointScore != 0 && ptr.Deref(given.Weight, 0) < 0:
			r.negativeWeight(at.Child("weight"), given)
		case laterRelease != "":
			r.needsRelease(at, laterRelease)
			if plugin.Points == 0 { // In a log of this release, it can only have been a custom plugin.
				r.missing = appendNew(r.missing, given.Name)
			}
		case gate != "":
			r.noEffect(at, "the gate "+gate+" is off")
		}
	}
	for i, given := range s.set.Disabled {
		if !r.catalog.Has(given.Name) && given.Name != everyPlugin {
			r.noEffect(path.Child("disabled").Index(i), "there is no plugin "+strconv.Quote(given.Name))
		}
	}
}

// negativeWeight refuses the weight, unless the plugin had no score in the oldest release. The weight
// meant nothing then, so a file that has it must still load, and the score gets the weight 1.
func (r *resolver) negativeWeight(path *field.Path, given configv1.Plugin) {
	plugin, _ := r.catalog.forRelease(OldestRelease()).find(given.Name)
	if plugin.Points&PointScore == 0 {
		r.noEffect(path, "it is negative")
	} else {
		r.failf(path, "%d is negative", *given.Weight)
	}
}

// gateThatIsOff returns the feature gate that keeps a plugin out of every profile, or "".
func (r *resolver) gateThatIsOff(plugin string) string {
	switch {
	case plugin == dynamicResources && !r.gates.DynamicResourceAllocation:
		return "DynamicResourceAllocation"
	case plugin == declaredFeatures && !r.gates.NodeDeclaredFeatures && r.catalog.isInTree(plugin):
		return "NodeDeclaredFeatures"
	default:
		return ""
	}
}

// multiPoint merges a profile's multiPoint into the default set. An entry that names a default plugin takes that
// plugin's position. It also replaces its weight, even if it states none.
func (r *resolver) multiPoint(set configv1.PluginSet) []configv1.Plugin {
	var merged []configv1.Plugin
	for _, p := range r.catalog.all() {
		if p.Default && !hasPlugin(set.Disabled, p.Name) && !hasPlugin(set.Disabled, everyPlugin) {
			merged = append(merged, configv1.Plugin{Name: p.Name, Weight: &p.Weight})
		}
	}
	for _, p := range set.Enabled {
		i := pluginIndex(merged, p.Name)
		if i >= 0 {
			merged[i] = p
		} else {
			merged = append(merged, p)
		}
	}
	return merged
}

// expand orders one point's plugins: its own entries that override multiPoint,
// then the rest of multiPoint, then its other entries.
func (r *resolver) expand(s extensionPoint, multi []configv1.Plugin) []configv1.Plugin {
	inherited := slices.DeleteFunc(slices.Clone(multi), func(p configv1.Plugin) bool {
		return hasPlugin(s.set.Disabled, p.Name) || hasPlugin(s.set.Disabled, everyPlugin)
	})
	var first, last []configv1.Plugin
	for _, p := range s.set.Enabled {
		i := pluginIndex(inherited, p.Name)
		if i >= 0 {
			first = append(first, p)
			inherited = slices.Delete(inherited, i, i+1)
		} else {
			last = append(last, p)
		}
	}
	return slices.DeleteFunc(slices.Concat(first, inherited, last), func(p configv1.Plugin) bool {
		plugin, _ := r.catalog.find(p.Name)
		return plugin.Points&s.point == 0 || r.gateThatIsOff(p.Name) != ""
	})
}

func pluginIndex(list []configv1.Plugin, name string) int {
	return slices.IndexFunc(list, func(p configv1.Plugin) bool { return p.Name == name })
}

func hasPlugin(list []configv1.Plugin, name string) bool { return pluginIndex(list, name) >= 0 }
