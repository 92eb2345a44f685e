package volumezone

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

// zoneLabel is a label that places a volume. A node that lacks a beta label is asked for its successor.
type zoneLabel struct{ key, successor string }

var zoneLabels = [...]zoneLabel{
	{key: corev1.LabelTopologyZone},
	{key: corev1.LabelTopologyRegion},
	{key: corev1.LabelFailureDomainBetaZone, successor: corev1.LabelTopologyZone},
	{key: corev1.LabelFailureDomainBetaRegion, successor: corev1.LabelTopologyRegion},
}

func (l zoneLabel) of(node *cluster.Node) (string, bool) {
	value, ok := node.Object.Labels[l.key]
	if !ok && l.successor != "" {
		value, ok = node.Object.Labels[l.successor]
	}
	return value, ok
}

// zone is one label of one volume.
type zone struct {
	label         zoneLabel
	values        []string
	volume, claim string
}

func zonesOf(volume *corev1.PersistentVolume, claim string) (zones []zone) {
	for _, label := range zoneLabels {
		list, ok := volume.Labels[label.key]
		if !ok {
			continue
		}
		// A volume in several zones lists them as "a__b". A list with an empty entry is ignored, as kube-scheduler does.
		values := strings.Split(list, "__")
		for i := range values {
			values[i] = strings.TrimSpace(values[i])
		}
		if !slices.Contains(values, "") {
			zones = append(zones, zone{label: label, values: values, volume: volume.Name, claim: claim})
		}
	}
	return zones
}

// filter's code is minus one for the first zone, minus two for the second, and so on.
type filter struct {
	zones  []zone
	passes *storage.NodeCache[bool] // nil until the first Sift
}

func (f *filter) Check(node *cluster.Node) framework.Code {
	for i := range f.zones {
		if !f.zones[i].admits(node) {
			return framework.Code(-1 - i)
		}
	}
	return framework.Pass
}

func (z *zone) admits(node *cluster.Node) bool {
	if value, ok := z.label.of(node); ok {
		return slices.Contains(z.values, value)
	}
	return !hasZoneLabel(node)
}

func (f *filter) RejectionKey() string {
	var key []byte
	for _, z := range f.zones {
		key = fmt.Appendf(key, "zone %s %q", z.label.key, z.values)
	}
	return string(key)
}

func (f *filter) Sift(nodes cluster.Set) []int32 {
	if f.passes == nil {
		f.passes = storage.CacheByNode[bool](nodes.Cluster, f.RejectionKey(), 0)
	}
	check := func(slot int32) bool { return f.Check(nodes.Nodes[slot]) == framework.Pass }
	return cluster.Keep(nodes.Slots, func(slot int32) bool { return f.passes.Get(slot, check) })
}

// hasZoneLabel is false for a node with no zone or region at all, as in a cluster of one zone. Such a node takes any volume.
func hasZoneLabel(node *cluster.Node) bool {
	return slices.ContainsFunc(zoneLabels[:], func(label zoneLabel) bool {
		_, ok := node.Object.Labels[label.key]
		return ok
	})
}

func (*filter) Reasons(framework.Code) []string {
	return []string{"node(s) had no available volume zone"}
}

func (f *filter) Explain(node *cluster.Node, code framework.Code) framework.Detail {
	z := f.zones[-1-code]
	has := "no such label"
	if value, ok := z.label.of(node); ok {
		has = fmt.Sprintf("%q", value)
	}
	wanted := z.label.key + "=" + strings.Join(z.values, " or ")
	return framework.Detail{
		Text:   fmt.Sprintf("claim %s: volume %s is in %s; the node has %s", z.claim, z.volume, wanted, has),
		Fix:    "use a node with " + wanted,
		Effort: 2, // data does not move with an edit
	}
}
