package dynamicresources

import (
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// PreScore prefers the nodes on which the pod's firstAvailable requests get their earlier alternatives.
func (*plugin) PreScore(in framework.Input) framework.Scoring {
	// Without an answer, either every claim is allocated and all nodes get 0, or no node is feasible yet.
	f, _ := in.OwnFilter.(*filter)
	if f == nil || f.answer == nil || !in.Cluster.Behaviours.DRAPrioritizedList {
		return framework.Scoring{}
	}
	if !slices.ContainsFunc(f.demand.claims, claim.hasAlternatives) && !slices.ContainsFunc(f.allocated, allocatedClaim.hasAlternatives) {
		return framework.Scoring{}
	}
	s := &scorer{filter: f, byAllocation: make([]int64, len(f.picks))}
	for _, c := range f.allocated {
		for _, request := range c.value.Spec.Devices.Requests {
			s.base += points(request, func(name string) bool {
				return slices.ContainsFunc(c.value.Status.Allocation.Devices.Results, func(r resourcev1.DeviceRequestAllocationResult) bool { return r.Request == name })
			})
		}
	}
	for i, picks := range f.picks {
		s.byAllocation[i] = f.demand.points(picks)
		s.best = max(s.best, s.byAllocation[i])
	}
	return framework.Scoring{Scorer: s, Scale: framework.MoreIsBest}
}

func (c claim) hasAlternatives() bool {
	return slices.ContainsFunc(c.value.Spec.Devices.Requests, func(r resourcev1.DeviceRequest) bool { return len(r.FirstAvailable) > 0 })
}

// points gives a request 8 for its first alternative, 7 for its second, and so on. An exact request gets none.
func points(request resourcev1.DeviceRequest, allocated func(name string) bool) int64 {
	for i := range request.FirstAvailable {
		if allocated(request.Name + "/" + request.FirstAvailable[i].Name) {
			return int64(max(resourcev1.FirstAvailableDeviceRequestMaxSize-i, 0))
		}
	}
	return 0
}

func (d *demand) points(picks []pick) (sum int64) {
	for i, c := range d.claims {
		for _, request := range c.value.Spec.Devices.Requests {
			sum += points(request, func(name string) bool {
				return slices.ContainsFunc(picks, func(p pick) bool { return p.claim == i && p.request == name })
			})
		}
	}
	return sum
}

type scorer struct {
	filter       *filter
	base         int64   // the points of the claims that are allocated already
	byAllocation []int64 // the points of each of the answer's allocations
	best         int64   // the most of those
}

func (s *scorer) Score(nodes cluster.Set, scores []int64) {
	for i, node := range nodes.All() {
		scores[i] = s.base + s.pointsOn(node)
	}
}

func (s *scorer) pointsOn(node *cluster.Node) int64 {
	index := s.filter.allocationOn(node)
	if index < 0 {
		return 0
	}
	return s.byAllocation[index]
}

func (s *scorer) HasTopScore(node *cluster.Node) bool { return s.pointsOn(node) == s.best }

func (s *scorer) Explain(node *cluster.Node) string {
	index := s.filter.allocationOn(node)
	if index < 0 {
		return ""
	}
	var alternatives []string
	for _, p := range s.filter.picks[index] {
		if strings.Contains(p.request, "/") && !slices.Contains(alternatives, p.request) {
			alternatives = append(alternatives, p.request)
		}
	}
	if len(alternatives) == 0 {
		return ""
	}
	return "would get " + strings.Join(alternatives, ", ")
}
