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
)

// Plugin is what a configuration needs to know of a plugin.
type Plugin struct {
	Name    string
	Points  Points
	Default bool  // whether profiles have it without asking
	Weight  int32 // of its scores in the default set; zero means 1
}

// inTreePlugins are in kube-scheduler's multiPoint order, which decides the reason that a node reports.
var inTreePlugins = []Plugin{
	{Name: schedulingGates, Points: PointPreEnqueue, Default: true},
	{Name: prioritySort, Points: pointQueueSort, Default: true},
	{Name: nodeConditions, Points: PointFilter},
	{Name: nodeUnschedulable, Points: PointFilter, Default: true},
	{Name: nodeName, Points: PointFilter, Default: true},
	{Name: taintToleration, Points: PointFilter | scoring, Default: true, Weight: 3},
	{Name: nodeAffinity, Points: filtering | scoring, Default: true, Weight: 2},
	{Name: nodePorts, Points: filtering, Default: true},
	{Name: resourcesFit, Points: filtering | scoring, Default: true, Weight: 1},
	{Name: volumeRestrictions, Points: filtering, Default: true},
	{Name: volumeLimits, Points: filtering, Default: true},
	{Name: volumeBinding, Points: filtering | scoring | binding, Default: true, Weight: 1},
	{Name: volumeZone, Points: filtering, Default: true},
	{Name: topologySpread, Points: filtering | scoring, Default: true, Weight: 2},
	{Name: interPodAffinity, Points: filtering | scoring, Default: true, Weight: 2},
	{Name: dynamicResources, Points: PointPreEnqueue | filtering | PointPostFilter | binding, Default: true},
	{Name: defaultPreemption, Points: PointPreEnqueue | PointPostFilter, Default: true},
	{Name: balancedAllocation, Points: scoring, Default: true, Weight: 1},
	{Name: imageLocality, Points: PointScore, Default: true, Weight: 1},
	{Name: selectorSpread, Points: scoring, Weight: 1},
	{Name: defaultBinder, Points: PointBind, Default: true},
}

// Catalog says which plugins a program has, and which of them are in the default set.
// The zero value is the in-tree set.
type Catalog struct {
	plugins []Plugin
}

// With returns a catalog that also has p, last, or in the place of a plugin of the same name.
func (c Catalog) With(p Plugin) Catalog {
	plugins := slices.Clone(c.all())
	if i := indexOf(plugins, p.Name); i >= 0 {
		plugins[i] = p
		return Catalog{plugins: plugins}
	}
	return Catalog{plugins: append(plugins, p)}
}

// Without returns a catalog whose default set lacks the named plugin. A profile can still enable it.
func (c Catalog) Without(name string) Catalog { return c.withDefault(name, false) }

// Has reports whether there is a plugin of that name, in the default set or not.
func (c Catalog) Has(name string) bool { return indexOf(c.all(), name) >= 0 }

func (c Catalog) withDefault(name string, on bool) Catalog {
	p, ok := c.find(name)
	if !ok {
		return c
	}
	p.Default = on
	return c.With(p)
}

func (c Catalog) all() []Plugin {
	if c.plugins == nil {
		return inTreePlugins
	}
	return c.plugins
}

func (c Catalog) find(name string) (Plugin, bool) {
	if i := indexOf(c.all(), name); i >= 0 {
		return c.all()[i], true
	}
	return Plugin{}, false
}

func indexOf(plugins []Plugin, name string) int {
	return slices.IndexFunc(plugins, func(p Plugin) bool { return p.Name == name })
}

func isInTree(name string) bool { return indexOf(inTreePlugins, name) >= 0 }
