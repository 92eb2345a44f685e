package volumebinding

import (
	"math/bits"
	"slices"
	"strings"

	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

func (p *plugin) PreScore(in framework.Input) framework.Scoring {
	if len(p.shape) == 0 || len(in.Pod.Value.Spec.Volumes) == 0 {
		return framework.Scoring{}
	}
	f, err := filterFor(in)
	// Kubernetes does not skip the other pods, but it gives them 0 on every node, which comes to the same.
	if err != nil || len(f.delayed) == 0 {
		return framework.Scoring{Err: err}
	}
	return framework.Scoring{Scorer: &scorer{filter: f, shape: p.shape}, Key: f.scoreKey()}
}

func filterFor(in framework.Input) (*filter, error) {
	if prepared, ok := in.OwnFilter.(*cachingFilter); ok {
		return prepared.filter, nil
	}
	claims, _ := usableClaims(in)
	return newFilter(in.Cluster, claims)
}

// scorer rates how much of each class's storage on a node the pod would take.
type scorer struct {
	filter *filter
	shape  []configv1.UtilizationShapePoint
	shares []share
}

// share is how much the pod requests of one class, and out of how much.
type share struct {
	class               string
	requested, capacity int64
}

func (s *scorer) Score(nodes cluster.Set, scores []int64) {
	for i, node := range nodes.All() {
		scores[i] = 0
		s.measure(node)
		if len(s.shares) == 0 {
			continue
		}
		var sum int64
		for _, share := range s.shares {
			sum += framework.Interpolate(s.shape, share.utilization())
		}
		classes := int64(len(s.shares))
		scores[i] = (2*sum + classes) / (2 * classes) // the mean, rounded to the nearest
	}
}

// measure weighs the volumes that were matched, or with no match the capacities that would be drawn on.
func (s *scorer) measure(node *cluster.Node) {
	f := s.filter
	s.shares = s.shares[:0]
	failed, _ := f.findVolumes(node)
	if failed != 0 {
		return
	}
	static := slices.ContainsFunc(f.matches, func(v *volume) bool { return v != nil })
	for i, d := range f.delayed {
		if v := f.matches[i]; v != nil {
			share := s.addRequest(d)
			share.capacity += v.size
		} else if !static && d.tracksCapacity {
			share := s.addRequest(d)
			share.capacity = d.capacityByNode.Get(int32(node.Slot), d.capacityAt).total // claims of one class draw on the same capacity
		}
	}
}

// addRequest adds a claim's size to the share of its class, and returns that share.
func (s *scorer) addRequest(d *delayedClaim) *share {
	i := slices.IndexFunc(s.shares, func(of share) bool { return of.class == d.class.Name })
	if i < 0 {
		i = len(s.shares)
		s.shares = append(s.shares, share{class: d.class.Name})
	}
	s.shares[i].requested += d.size
	return &s.shares[i]
}

// utilization is a percentage. A hundred times a size in bytes need not fit in 64 bits.
func (s share) utilization() int64 {
	if s.requested < 0 || s.requested >= s.capacity {
		return 100
	}
	high, low := bits.Mul64(uint64(s.requested), 100)
	percent, _ := bits.Div64(high, low, uint64(s.capacity))
	return int64(percent)
}

func (s *scorer) Explain(node *cluster.Node) string {
	s.measure(node)
	if len(s.shares) == 0 {
		return ""
	}
	var parts []string
	for _, share := range s.shares {
		parts = append(parts, storage.Size(share.requested)+" of "+storage.Size(share.capacity)+" in class "+share.class)
	}
	return "would use " + strings.Join(parts, ", ")
}
