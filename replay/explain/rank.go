package explain

import (
	"cmp"
	"slices"

	"github.com/berth-scheduler/berth/scheduler"
)

// preference is the plugin that scores what a pod's author asked for.
const preference = "NodeAffinity"

// Ranking is an attempt's nodes in the order in which they matter.
type Ranking struct {
	Feasible []*scheduler.NodeReport // the chosen one, then by score
	Rejected []*scheduler.NodeReport // the nearest miss first
	NotAsked []*scheduler.NodeReport // those that pass every plugin, and were not shown to the extenders
}

// Rank orders nodes, which are sorted by name. chosen may be empty.
func Rank(nodes []scheduler.NodeReport, chosen string) Ranking {
	var r Ranking
	for i := range nodes {
		switch node := &nodes[i]; {
		case node.NotAsked:
			r.NotAsked = append(r.NotAsked, node)
		case !node.Feasible:
			r.Rejected = append(r.Rejected, node)
		case node.Name == chosen:
			r.Feasible = slices.Insert(r.Feasible, 0, node)
		default:
			r.Feasible = append(r.Feasible, node)
		}
	}
	rest := r.Feasible
	if len(rest) > 0 && rest[0].Name == chosen {
		rest = rest[1:]
	}
	slices.SortStableFunc(rest, func(a, b *scheduler.NodeReport) int { return cmp.Compare(b.Total, a.Total) })
	slices.SortStableFunc(r.Rejected, scheduler.CompareMisses)
	return r
}

// Favourite returns the node that the pod's preferred node affinity ranks highest, or nil if the winner is such a node.
func (r Ranking) Favourite() *scheduler.NodeReport {
	if len(r.Feasible) == 0 {
		return nil
	}
	favourite := slices.MaxFunc(r.Feasible, func(a, b *scheduler.NodeReport) int { return cmp.Compare(a.Scores[preference], b.Scores[preference]) })
	if favourite == r.Feasible[0] {
		return nil
	}
	return favourite
}

func (a *Attempt) node(name string) *scheduler.NodeReport { return scheduler.NodeNamed(a.Nodes, name) }
