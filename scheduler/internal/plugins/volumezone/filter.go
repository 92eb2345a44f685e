package volumezone

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// zoneLabel is a label that places a volume. A node that lacks a beta label is asked for its successor.
type zoneLabel struct{ key, successor string }

var zoneLabels = [...]zoneLabel{
	{corev1.LabelTopologyZone, ""},
	{corev1.LabelTopologyRegion, ""},
	{corev1.LabelFailureDomainBetaZone, corev1.LabelTopologyZone},
	{corev1.LabelFailureDomainBetaRegion, corev1.LabelTopologyRegion},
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
		values := strings.Split(list, "__")
		for i := range values {
			values[i] = strings.TrimSpace(values[i])
		}
		if !slices.Contains(values, "") {
			zones = append(zones, zone{label, values, volume.Name, claim})
		}
	}
	return zones
}

// filter's code is minus one for the first zone, minus two for the second, and so on.
type filter []zone

func (f filter) Check(node *cluster.Node) framework.Code {
	for i := range f {
		if value, ok := f[i].label.of(node); !ok && placed(node) || ok && !slices.Contains(f[i].values, value) {
			return framework.Code(-1 - i)
		}
	}
	return framework.Pass
}

// placed is false for a node with no zone or region at all, as in a cluster of one zone.
func placed(node *cluster.Node) bool {
	return slices.ContainsFunc(zoneLabels[:], func(label zoneLabel) bool {
		_, ok := node.Object.Labels[label.key]
		return ok
	})
}

func (filter) Reasons(framework.Code) []string {
	return []string{"node(s) had no available volume zone"}
}

func (f filter) Explain(node *cluster.Node, code framework.Code) framework.Detail {
	z, has := f[-1-code], "no such label"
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
