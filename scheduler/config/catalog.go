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

// stock is in kube-scheduler's multiPoint order, which decides the reason that a node reports.
var stock = []Plugin{
	{schedulingGates, PointPreEnqueue, true, 0},
	{prioritySort, pointQueueSort, true, 0},
	{nodeConditions, PointFilter, false, 0},
	{nodeUnschedulable, PointFilter, true, 0},
	{nodeName, PointFilter, true, 0},
	{taintToleration, PointFilter | scoring, true, 3},
	{nodeAffinity, filtering | scoring, true, 2},
	{nodePorts, filtering, true, 0},
	{resourcesFit, filtering | scoring, true, 1},
	{volumeRestrictions, filtering, true, 0},
	{volumeLimits, filtering, true, 0},
	{volumeBinding, filtering | scoring | binding, true, 1},
	{volumeZone, filtering, true, 0},
	{topologySpread, filtering | scoring, true, 2},
	{interPodAffinity, filtering | scoring, true, 2},
	{dynamicResources, PointPreEnqueue | filtering | PointPostFilter | binding, true, 0},
	{defaultPreemption, PointPreEnqueue | PointPostFilter, true, 0},
	{balancedAllocation, scoring, true, 1},
	{imageLocality, PointScore, true, 1},
	{selectorSpread, scoring, false, 1},
	{defaultBinder, PointBind, true, 0},
}

// Catalog says which plugins a program has, and which of them are in the default set.
// The zero value is the stock set.
type Catalog struct {
	plugins []Plugin
}

// With returns a catalog that also has p, last, or in the place of a plugin of the same name.
func (c Catalog) With(p Plugin) Catalog {
	plugins := slices.Clone(c.all())
	if i := indexOf(plugins, p.Name); i >= 0 {
		plugins[i] = p
		return Catalog{plugins}
	}
	return Catalog{append(plugins, p)}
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
		return stock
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

func isStock(name string) bool { return indexOf(stock, name) >= 0 }
