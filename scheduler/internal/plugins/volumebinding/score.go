package volumebinding

import (
	"math/bits"
	"slices"

	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

func (p *plugin) PreScore(in framework.Input) framework.Scoring {
	if len(p.shape) == 0 || len(in.Pod.Value.Spec.Volumes) == 0 {
		return framework.Scoring{}
	}
	claims, _ := usableClaims(in)
	f, err := newFilter(in, claims)
	if err != nil || len(f.delayed) == 0 {
		return framework.Scoring{Err: err}
	}
	return framework.Scoring{Scorer: &scorer{filter: f, shape: p.shape}}
}

// scorer rates how much of each class's storage on a node the pod would take.
type scorer struct {
	filter *filter
	shape  []configv1.UtilizationShapePoint
	shares []share
}

type share struct {
	class               string
	requested, capacity int64
}

func (s *scorer) Score(nodes cluster.Set, scores []int64) {
	for i, node := range nodes.All() {
		scores[i] = 0
		if s.measure(node); len(s.shares) == 0 {
			continue
		}
		var sum int64
		for _, share := range s.shares {
			sum += framework.Interpolate(s.shape, share.utilization())
		}
		classes := int64(len(s.shares))
		scores[i] = (2*sum + classes) / (2 * classes)
	}
}

// measure weighs the volumes that were matched, or with no match the pools that would be drawn on.
func (s *scorer) measure(node *cluster.Node) {
	f := s.filter
	s.shares = s.shares[:0]
	if failed, _ := f.settle(node); failed != 0 {
		return
	}
	static := slices.ContainsFunc(f.matches, func(v *volume) bool { return v != nil })
	for i, d := range f.delayed {
		if v := f.matches[i]; v != nil {
			s.request(d).capacity += v.size
		} else if !static && d.metered {
			s.request(d).capacity = roomiest(d.pools, node.Object.Labels).capacity // claims of one class share the pool
		}
	}
}

func (s *scorer) request(d *delayed) *share {
	i := slices.IndexFunc(s.shares, func(of share) bool { return of.class == d.class.Name })
	if i < 0 {
		i, s.shares = len(s.shares), append(s.shares, share{class: d.class.Name})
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

func (s *scorer) Explain(node *cluster.Node) (text string) {
	s.measure(node)
	for i, share := range s.shares {
		lead := ", "
		if i == 0 {
			lead = "would use "
		}
		text += lead + storage.Size(share.requested) + " of " + storage.Size(share.capacity) + " in class " + share.class
	}
	return text
}
