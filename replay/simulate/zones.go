package simulate

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
)

// zones counts unready nodes as the node lifecycle controller does. It stops evicting where so many nodes are
// silent that the fault is more likely to be the network's.
type zones struct {
	nodes  map[string]zoneMember
	counts map[zoneKey]zoneCount
	ready  int // in all zones
}

// zoneKey is the same for all nodes that have no such labels.
type zoneKey struct{ region, zone string }

type zoneMember struct {
	zone  zoneKey
	ready bool
}

type zoneCount struct{ ready, unready int }

func newZones() zones {
	return zones{nodes: map[string]zoneMember{}, counts: map[zoneKey]zoneCount{}}
}

func zoneOf(node *corev1.Node) zoneKey {
	return zoneKey{
		region: cmp.Or(node.Labels[corev1.LabelFailureDomainBetaRegion], node.Labels[corev1.LabelTopologyRegion]),
		zone:   cmp.Or(node.Labels[corev1.LabelFailureDomainBetaZone], node.Labels[corev1.LabelTopologyZone]),
	}
}

// follow takes a node's new version, which is nil if it is gone.
func (z *zones) follow(name string, node *corev1.Node) {
	if old, known := z.nodes[name]; known {
		z.count(old, -1)
		delete(z.nodes, name)
	}
	if node == nil {
		return
	}
	if _, excluded := node.Labels["node.kubernetes.io/exclude-disruption"]; !excluded {
		member := zoneMember{zone: zoneOf(node), ready: readiness(node) == corev1.ConditionTrue}
		z.nodes[name] = member
		z.count(member, +1)
	}
}

func (z *zones) count(member zoneMember, sign int) {
	count := z.counts[member.zone]
	if member.ready {
		count.ready += sign
		z.ready += sign
	} else {
		count.unready += sign
	}
	z.counts[member.zone] = count
}

// evictsFrom reports whether the controller, with its default flags, would ever taint a silent node for eviction.
func (z *zones) evictsFrom(node *corev1.Node) bool {
	const leastUnready, unhealthyPercent, largeZone = 3, 55, 50
	count := z.counts[zoneOf(node)]
	size := count.ready + count.unready
	partlyDown := count.ready > 0 && count.unready >= leastUnready && 100*count.unready >= unhealthyPercent*size
	return z.ready > 0 && (!partlyDown || size > largeZone)
}

// WholeZones returns those of the named nodes whose zone has several nodes, all of which are named.
func (m *Model) WholeZones(names []string) (whole []string) {
	named := map[zoneKey]int{}
	z := &m.indexed().zones
	for _, name := range names {
		named[z.nodes[name].zone]++
	}
	for _, name := range names {
		zone := z.nodes[name].zone
		size := z.counts[zone].ready + z.counts[zone].unready
		if zone.zone != "" && size > 1 && named[zone] == size {
			whole = append(whole, name)
		}
	}
	return whole
}
