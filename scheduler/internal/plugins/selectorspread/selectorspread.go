// Package selectorspread spreads the pods of a Service or controller over
// nodes and zones, as a Policy's SelectorSpreadPriority did. It is off by default.
package selectorspread

import (
	"fmt"
	"slices"

	"k8s.io/component-helpers/node/topology"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/match"
)

// zoneWeight is the zone's share of the score. The rest is the node's own.
const zoneWeight = 2.0 / 3.0

// Name is the plugin's name in a configuration.
const Name = "SelectorSpread"

type plugin struct{}

// New returns the plugin.
func New(framework.Settings) (framework.Plugin, error) { return plugin{}, nil }

// Scope keeps no results, since a node's score depends on the pods of other nodes in its zone.
func (plugin) Scope() framework.Scope { return framework.Everything }

func (plugin) PreScore(in framework.Input) framework.Scoring {
	if len(in.Pod.Value.Spec.TopologySpreadConstraints) > 0 {
		return framework.Scoring{}
	}
	counts := scorer{}
	if selector, ok := match.DefaultSelector(in.Cluster, in.Pod, false); ok {
		for count := range in.Cluster.CountByNode(selector, in.Pod.Namespace) {
			counts[count.Node] += int64(count.Live)
		}
	}
	return framework.Scoring{Scorer: counts}
}

// scorer counts, by node, the pods that belong to the same Services and controller.
type scorer map[*cluster.Node]int64

func (s scorer) Score(nodes cluster.Set, scores []int64) {
	zones := make([]string, len(scores))
	inZone := map[string]int64{}
	var fullestZone int64
	for i, node := range nodes.All() {
		scores[i] = s[node]
		zones[i] = topology.GetZoneKey(node.Object)
		if zones[i] != "" {
			inZone[zones[i]] += scores[i]
			fullestZone = max(fullestZone, inZone[zones[i]])
		}
	}
	fullestNode := slices.Max(scores)
	for i := range scores {
		score := emptiness(scores[i], fullestNode)
		if zones[i] != "" {
			// Each conversion rounds a product, which keeps a CPU from fusing it with the addition.
			score = float64(score*(1-zoneWeight)) + float64(zoneWeight*emptiness(inZone[zones[i]], fullestZone))
		}
		scores[i] = int64(score)
	}
}

func emptiness(count, fullest int64) float64 {
	if fullest == 0 {
		return framework.MaxScore
	}
	return float64(framework.MaxScore * (float64(fullest-count) / float64(fullest)))
}

func (s scorer) Explain(node *cluster.Node) string {
	return fmt.Sprintf("had %d of its peers", s[node])
}
