package config

import (
	"cmp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/validation/field"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"
)

const everyPlugin = "*"

var removedPlugins = []string{"EBSLimits", "GCEPDLimits", "AzureDiskLimits", "CinderLimits"}

// slot ties an extension point to its place in a file and in a Profile.
type slot struct {
	point Points
	name  string
	set   *configv1.PluginSet
	list  *[]string // nil if a Profile has no plain list for it
}

func slots(in *configv1.Plugins, p *Profile) []slot {
	return []slot{
		{PointPreEnqueue, "preEnqueue", &in.PreEnqueue, &p.PreEnqueue},
		{pointQueueSort, "queueSort", &in.QueueSort, nil},
		{PointPreFilter, "preFilter", &in.PreFilter, &p.PreFilter},
		{PointFilter, "filter", &in.Filter, &p.Filter},
		{PointPostFilter, "postFilter", &in.PostFilter, &p.PostFilter},
		{PointPreScore, "preScore", &in.PreScore, &p.PreScore},
		{PointScore, "score", &in.Score, nil},
		{PointReserve, "reserve", &in.Reserve, &p.Reserve},
		{pointPermit, "permit", &in.Permit, nil},
		{PointPreBind, "preBind", &in.PreBind, &p.PreBind},
		{PointBind, "bind", &in.Bind, &p.Bind},
		{PointPostBind, "postBind", &in.PostBind, &p.PostBind},
	}
}

// plugins fills the lists of p.
func (r *resolver) plugins(path *field.Path, in configv1.Plugins, p *Profile) {
	r.checkSet(path, slot{point: ^Points(0), name: "multiPoint", set: &in.MultiPoint})
	multi := r.multiPoint(in.MultiPoint)
	for _, s := range slots(&in, p) {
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
				p.Score = append(p.Score, Weighted{plugin.Name, int64(cmp.Or(ptr.Deref(plugin.Weight, 0), 1))})
			} else if s.list != nil {
				*s.list = append(*s.list, plugin.Name)
			}
		}
	}
}

func (r *resolver) checkSet(path *field.Path, s slot) {
	path = path.Child(s.name)
	for i, given := range s.set.Enabled {
		at := path.Child("enabled").Index(i)
		plugin, exists := r.catalog.find(given.Name)
		switch {
		case !exists && slices.Contains(removedPlugins, given.Name):
			r.failf(at, "plugin %q was removed from Kubernetes; %s does its work", given.Name, volumeLimits)
		case !exists:
			r.failf(at, "plugin %q does not exist", given.Name)
			r.missing = appendNew(r.missing, given.Name)
		case plugin.Points&s.point == 0:
			r.failf(at, "plugin %q does not extend %s", given.Name, s.name)
		case has(s.set.Enabled[:i], given.Name):
			r.failf(at, "plugin %q is enabled twice", given.Name)
		case plugin.Points&s.point&PointScore != 0 && ptr.Deref(given.Weight, 0) < 0:
			r.failf(at.Child("weight"), "%d is negative", *given.Weight)
		case r.gatedOff(given.Name):
			r.noEffect(at, "the gate DynamicResourceAllocation is off")
		}
	}
	for i, given := range s.set.Disabled {
		if _, exists := r.catalog.find(given.Name); !exists && given.Name != everyPlugin {
			r.noEffect(path.Child("disabled").Index(i), "there is no plugin "+strconv.Quote(given.Name))
		}
	}
}

func (r *resolver) gatedOff(name string) bool {
	return name == dynamicResources && !r.gates.DynamicResourceAllocation
}

// multiPoint merges a profile's multiPoint into the default set. An entry that names a default
// takes its place, and its weight even if it states none.
func (r *resolver) multiPoint(set configv1.PluginSet) []configv1.Plugin {
	var merged []configv1.Plugin
	for _, p := range r.catalog.all() {
		if p.Default && !has(set.Disabled, p.Name) && !has(set.Disabled, everyPlugin) {
			merged = append(merged, configv1.Plugin{Name: p.Name, Weight: &p.Weight})
		}
	}
	for _, p := range set.Enabled {
		if i := position(merged, p.Name); i >= 0 {
			merged[i] = p
		} else {
			merged = append(merged, p)
		}
	}
	return merged
}

// expand orders one point's plugins: its own entries that override multiPoint,
// then the rest of multiPoint, then its other entries.
func (r *resolver) expand(s slot, multi []configv1.Plugin) []configv1.Plugin {
	inherited := slices.DeleteFunc(slices.Clone(multi), func(p configv1.Plugin) bool {
		plugin, _ := r.catalog.find(p.Name)
		return plugin.Points&s.point == 0 || has(s.set.Disabled, p.Name) || has(s.set.Disabled, everyPlugin)
	})
	var first, last []configv1.Plugin
	for _, p := range s.set.Enabled {
		if i := position(inherited, p.Name); i >= 0 {
			first, inherited = append(first, p), slices.Delete(inherited, i, i+1)
		} else {
			last = append(last, p)
		}
	}
	return slices.DeleteFunc(slices.Concat(first, inherited, last), func(p configv1.Plugin) bool { return r.gatedOff(p.Name) })
}

func position(list []configv1.Plugin, name string) int {
	return slices.IndexFunc(list, func(p configv1.Plugin) bool { return p.Name == name })
}

func has(list []configv1.Plugin, name string) bool { return position(list, name) >= 0 }
