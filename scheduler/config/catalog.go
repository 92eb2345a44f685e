package config

import "slices"

// Points is a set of extension points.
type Points uint16

// The extension points.
const (
	PointPreEnqueue Points = 1 << iota
	pointQueueSort
	PointPreFilter
	PointFilter
	PointPostFilter
	PointPreScore
	PointScore
	PointReserve
	pointPermit
	PointPreBind
	PointBind
	PointPostBind

	filtering = PointPreFilter | PointFilter
	scoring   = PointPreScore | PointScore
	binding   = PointReserve | PointPreBind
)

const (
	schedulingGates    = "SchedulingGates"
	prioritySort       = "PrioritySort"
	nodeConditions     = "NodeConditions"
	nodeUnschedulable  = "NodeUnschedulable"
	nodeName           = "NodeName"
	taintToleration    = "TaintToleration"
	nodeAffinity       = "NodeAffinity"
	nodePorts          = "NodePorts"
	resourcesFit       = "NodeResourcesFit"
	volumeRestrictions = "VolumeRestrictions"
	volumeLimits       = "NodeVolumeLimits"
	volumeBinding      = "VolumeBinding"
	volumeZone         = "VolumeZone"
	topologySpread     = "PodTopologySpread"
	interPodAffinity   = "InterPodAffinity"
	dynamicResources   = "DynamicResources"
	defaultPreemption  = "DefaultPreemption"
	balancedAllocation = "NodeResourcesBalancedAllocation"
	imageLocality      = "ImageLocality"
	selectorSpread     = "SelectorSpread"
	defaultBinder      = "DefaultBinder"
	declaredFeatures   = "NodeDeclaredFeatures"
)

// Plugin is what a configuration needs to know of a plugin.
type Plugin struct {
	Name    string
	Points  Points
	Default bool  // whether profiles have it without asking
	Weight  int32 // of its scores in the default set; zero means 1

	custom bool // whether an embedding program added it
}

// inTreePlugins are in kube-scheduler's multiPoint order, which decides the reason that a node reports.
// They have the extension points of the newest release.
var inTreePlugins = []Plugin{
	{Name: schedulingGates, Points: PointPreEnqueue, Default: true},
	{Name: prioritySort, Points: pointQueueSort, Default: true},
	{Name: nodeConditions, Points: PointFilter},
	{Name: nodeUnschedulable, Points: filtering, Default: true},
	{Name: nodeName, Points: filtering, Default: true},
	{Name: taintToleration, Points: filtering | scoring, Default: true, Weight: 3},
	{Name: nodeAffinity, Points: filtering | scoring, Default: true, Weight: 2},
	{Name: nodePorts, Points: filtering, Default: true},
	{Name: resourcesFit, Points: filtering | scoring, Default: true, Weight: 1},
	{Name: volumeRestrictions, Points: filtering, Default: true},
	{Name: volumeLimits, Points: filtering, Default: true},
	{Name: volumeBinding, Points: filtering | scoring | binding, Default: true, Weight: 1},
	{Name: volumeZone, Points: filtering, Default: true},
	{Name: topologySpread, Points: filtering | scoring, Default: true, Weight: 2},
	{Name: interPodAffinity, Points: filtering | scoring, Default: true, Weight: 2},
	{Name: dynamicResources, Points: PointPreEnqueue | filtering | PointPostFilter | PointScore | binding, Default: true, Weight: 2},
	{Name: defaultPreemption, Points: PointPreEnqueue | PointPostFilter, Default: true},
	{Name: balancedAllocation, Points: scoring, Default: true, Weight: 1},
	{Name: imageLocality, Points: PointScore, Default: true, Weight: 1},
	{Name: selectorSpread, Points: scoring, Weight: 1},
	{Name: defaultBinder, Points: PointBind, Default: true},
	{Name: declaredFeatures, Points: filtering, Default: true},
}

// addedPoints are the extension points that in-tree plugins gained after the oldest release.
// A plugin that gained all of its points is a new one.
var addedPoints = []struct {
	release string
	plugin  string
	points  Points
}{
	{release: "1.35", plugin: declaredFeatures, points: filtering},
	{release: "1.35", plugin: dynamicResources, points: PointScore},
	{release: "1.37", plugin: nodeUnschedulable, points: PointPreFilter},
	{release: "1.37", plugin: nodeName, points: PointPreFilter},
	{release: "1.37", plugin: taintToleration, points: PointPreFilter},
}

// Catalog says which plugins a program has, and which of them are in the default set.
// The zero value is the in-tree set.
type Catalog struct {
	plugins []Plugin
}

// With returns a catalog that also has the custom plugin p, last. It replaces any plugin of the same name.
func (c Catalog) With(p Plugin) Catalog {
	p.custom = true
	plugins := slices.DeleteFunc(slices.Clone(c.all()), func(other Plugin) bool { return other.Name == p.Name })
	return Catalog{plugins: append(plugins, p)}
}

// Without returns a catalog whose default set lacks the named plugin. A profile can still enable it.
func (c Catalog) Without(name string) Catalog { return c.withDefault(name, false) }

// Has reports whether there is a plugin of that name, in the default set or not.
func (c Catalog) Has(name string) bool { return indexOf(c.all(), name) >= 0 }

// Taken reports whether a custom plugin must not have that name. The names of plugins that
// are newer than the oldest release are free, since a program may have used them first.
func (c Catalog) Taken(name string) bool {
	p, _ := c.forRelease(OldestRelease()).find(name)
	return p.Points != 0
}

func (c Catalog) withDefault(name string, on bool) Catalog {
	plugins := slices.Clone(c.all())
	i := indexOf(plugins, name)
	if i >= 0 {
		plugins[i].Default = on
	}
	return Catalog{plugins: plugins}
}

// forRelease returns the catalog as a release has it. A plugin that the release lacks is left with no extension point.
func (c Catalog) forRelease(release string) Catalog {
	plugins := slices.Clone(c.all())
	for _, added := range addedPoints {
		if !Reached(release, added.release) && c.isInTree(added.plugin) {
			plugins[indexOf(plugins, added.plugin)].Points &^= added.points
		}
	}
	// These two changed places. No answer depends on it, but `berth config` shows the order.
	if Reached(release, "1.37") {
		i := indexOf(plugins, nodeUnschedulable)
		j := indexOf(plugins, nodeName)
		plugins[i], plugins[j] = plugins[j], plugins[i]
	}
	return Catalog{plugins: plugins}
}

// releaseThatAdds returns the release that gives a plugin one of the points, if it has none of them in this catalog, or else "".
func (c Catalog) releaseThatAdds(name string, points Points) string {
	p, _ := c.find(name)
	if p.custom || p.Points&points != 0 {
		return ""
	}
	for _, added := range addedPoints {
		if added.plugin == name && added.points&points != 0 {
			return added.release
		}
	}
	return ""
}

func (c Catalog) all() []Plugin {
	if c.plugins == nil {
		return inTreePlugins
	}
	return c.plugins
}

func (c Catalog) find(name string) (Plugin, bool) {
	i := indexOf(c.all(), name)
	if i < 0 {
		return Plugin{}, false
	}
	return c.all()[i], true
}

func indexOf(plugins []Plugin, name string) int {
	return slices.IndexFunc(plugins, func(p Plugin) bool { return p.Name == name })
}

func (c Catalog) isInTree(name string) bool {
	p, exists := c.find(name)
	return exists && !p.custom
}
