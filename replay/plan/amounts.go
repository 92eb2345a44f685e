package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// amounts has a number for each resource of a gauge.
type amounts []float64

func (a amounts) add(other amounts, factor float64) {
	for i := range a {
		a[i] += factor * other[i]
	}
}

func (a amounts) covers(other amounts) bool {
	for i := range a {
		if other[i] > 0 && other[i] > a[i] {
			return false
		}
	}
	return true
}

func (a amounts) dot(other amounts) (sum float64) {
	for i := range a {
		sum += a[i] * other[i]
	}
	return sum
}

// gauge measures a player's pods and nodes. Its sums guide searches and bound their results, and never place a pod.
type gauge struct {
	player    *player
	resources []corev1.ResourceName
	weights   amounts // turn amounts into one size
	bySpec    map[*projector.Spec]amounts
}

// newGauge measures the resources that the nodes have, and weighs each by how scarce it is among the player's own.
func newGauge(p *player, nodes []*corev1.Node) *gauge {
	names := sets.New[corev1.ResourceName]()
	for _, node := range nodes {
		names.Insert(slices.Collect(maps.Keys(node.Status.Allocatable))...)
	}
	g := &gauge{player: p, bySpec: map[*projector.Spec]amounts{}}
	if p.alwaysFilters("NodeResourcesFit") {
		g.resources = slices.DeleteFunc(sets.List(names), p.mayExceed)
	}
	g.weights = g.zero()
	capacity := g.zero()
	demand := g.zero()
	for _, node := range p.state.Nodes() {
		allocatable, requested := g.split(p.Core().Use(node.Name))
		capacity.add(allocatable, 1)
		demand.add(requested, 1)
	}
	for i := range g.weights {
		if capacity[i] > 0 {
			inUse := demand[i] / capacity[i]
			g.weights[i] = inUse * inUse * inUse / capacity[i]
		}
	}
	return g
}

// on returns the same gauge for another copy of the cluster.
func (g *gauge) on(p *player) *gauge {
	return &gauge{player: p, resources: g.resources, weights: g.weights, bySpec: map[*projector.Spec]amounts{}}
}

func (g *gauge) zero() amounts { return make(amounts, len(g.resources)) }

func (g *gauge) requests(pod *projector.Pod) amounts {
	if known, found := g.bySpec[pod.Spec]; found {
		return known
	}
	requests := g.player.Core().Requests(pod.Key)
	requests[corev1.ResourcePods] = 1
	measured := g.zero()
	for i, name := range g.resources {
		measured[i] = float64(requests[name])
	}
	g.bySpec[pod.Spec] = measured
	return measured
}

// amountsOf is for a pod that is not in the state.
func (g *gauge) amountsOf(requests corev1.ResourceList) amounts {
	measured := g.zero()
	for i, name := range g.resources {
		measured[i] = new(requests[name]).AsApproximateFloat64()
		if name == corev1.ResourceCPU {
			measured[i] = float64(requests.Cpu().MilliValue())
		}
	}
	return measured
}

func (g *gauge) size(pod *projector.Pod) float64 { return g.requests(pod).dot(g.weights) }

func (g *gauge) largestFirst(a, b *projector.Pod) int { return cmp.Compare(g.size(b), g.size(a)) }

func (g *gauge) split(use scheduler.NodeUse) (allocatable, requested amounts) {
	allocatable = g.zero()
	requested = g.zero()
	for _, one := range use.WithPods() {
		i := slices.Index(g.resources, one.Name)
		if i >= 0 {
			allocatable[i] = float64(one.Allocatable)
			requested[i] = float64(one.Requested)
		}
	}
	return allocatable, requested
}

func (g *gauge) free(node string) amounts {
	free, requested := g.split(g.player.Core().Use(node))
	for i := range free {
		free[i] = max(free[i]-requested[i], 0)
	}
	return free
}

func (p *player) alwaysFilters(plugin string) bool {
	for _, profile := range p.Core().Config().Profiles {
		if !slices.Contains(profile.Filter, plugin) {
			return false
		}
	}
	return true
}

// mayExceed reports whether pods can get more of a resource than their node's status offers. That is so if a profile
// ignores the resource, or if devices can stand in for it.
func (p *player) mayExceed(resource corev1.ResourceName) bool {
	if !config.IsExtendedResource(resource) {
		return false
	}
	group, _, _ := strings.Cut(string(resource), "/")
	for _, profile := range p.Core().Config().Profiles {
		args := profile.Args.Fit
		if slices.Contains(args.IgnoredResources, string(resource)) || slices.Contains(args.IgnoredResourceGroups, group) {
			return true
		}
	}
	for class := range p.state.Objects(eventlog.KindDeviceClass) {
		if ptr.Deref(projector.As[*resourcev1.DeviceClass](class).Spec.ExtendedResourceName, "") == string(resource) {
			return true
		}
	}
	return false
}
