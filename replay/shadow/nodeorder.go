package shadow

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/lists"
)

// nodeOrders are the orders in which kube-scheduler may go through the nodes. Each gives a node's place by its name.
type nodeOrders []map[string]int

// nodeOrdersOf returns the order of a kube-scheduler that listed the nodes at its start, and, if that differs, of one that saw each come.
func nodeOrdersOf(state *projector.State) nodeOrders {
	nodes := slices.Collect(state.Objects(eventlog.KindNode))
	listed := interleaveZones(nodes)
	slices.SortStableFunc(nodes, func(a, b *projector.Object) int {
		return cmp.Or(a.Value().GetCreationTimestamp().Compare(b.Value().GetCreationTimestamp().Time), cmp.Compare(a.Since, b.Since))
	})
	watched := interleaveZones(nodes)
	if maps.Equal(listed, watched) {
		return nodeOrders{listed}
	}
	return nodeOrders{listed, watched}
}

// interleaveZones takes one node of each zone in turn, as kube-scheduler does.
func interleaveZones(nodes []*projector.Object) map[string]int {
	zones := lists.GroupBy(nodes, zoneOf)
	places := make(map[string]int, len(nodes))
	for turn := 0; len(places) < len(nodes); turn++ {
		for _, zone := range zones {
			if turn < len(zone) {
				place := len(places)
				places[zone[turn].Name] = place
			}
		}
	}
	return places
}

func zoneOf(node *projector.Object) string {
	labels := node.Value().GetLabels()
	return cmp.Or(labels[corev1.LabelFailureDomainBetaRegion], labels[corev1.LabelTopologyRegion]) + "/" +
		cmp.Or(labels[corev1.LabelFailureDomainBetaZone], labels[corev1.LabelTopologyZone])
}

// rearranges reports whether a change of a node changes the orders.
func rearranges(c *change) bool {
	return c.before == nil || c.after == nil || zoneOf(c.before) != zoneOf(c.after)
}

// arrange returns the indexes of the nodes in one order. A node that the order lacks has just come, and is the last.
func arrange(nodes []string, places map[string]int) []int {
	const empty = -1
	indexes := slices.Repeat([]int{empty}, len(places))
	for i, name := range nodes {
		if place, known := places[name]; known {
			indexes[place] = i
		} else {
			indexes = append(indexes, i)
		}
	}
	return slices.DeleteFunc(indexes, func(i int) bool { return i == empty })
}
