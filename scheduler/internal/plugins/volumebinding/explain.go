package volumebinding

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

// moveData is the effort of a fix that no single edit makes.
const moveData = 2

func (f *filter) Explain(node *cluster.Node, _ framework.Code) framework.Detail {
	var first framework.Detail
	boundConflict, b := f.checkBound(node)
	if boundConflict != 0 {
		first = f.explainBound(node, b)
	}
	delayedConflict, d := f.findVolumes(node)
	if delayedConflict == 0 || boundConflict == untranslatable {
		return first
	}
	second := f.explainDelayed(node, d, delayedConflict)
	if boundConflict == 0 {
		return second
	}
	return framework.Detail{Text: first.Text + "; " + second.Text, Fix: first.Fix + ", and " + second.Fix, Effort: first.Effort + second.Effort}
}

func (f *filter) explainBound(node *cluster.Node, b *boundClaim) framework.Detail {
	nodes, err := b.affinityOn(f.cluster, node)
	switch {
	case b.missing:
		text := fmt.Sprintf("claim %s is bound to volume %s, which does not exist", b.name, b.volume)
		return framework.Detail{Text: text, Fix: "restore volume " + b.volume, Effort: 1}
	case err != nil:
		return framework.Detail{Text: err.Error()}
	default:
		text := fmt.Sprintf("claim %s is bound to volume %s, which needs a node with %s", b.name, b.volume, nodes)
		return framework.Detail{Text: text, Fix: "use a node with " + nodes.String(), Effort: moveData}
	}
}

func (f *filter) explainDelayed(node *cluster.Node, d *delayedClaim, failed conflict) framework.Detail {
	if d.selected && d.selectedNode != node.Name {
		text := fmt.Sprintf("claim %s is being provisioned for node %s", d.Name, d.selectedNode)
		return framework.Detail{Text: text, Fix: "use node " + d.selectedNode, Effort: moveData}
	}
	size := storage.Size(d.size)
	class := d.class.Name
	text := fmt.Sprintf("claim %s wants %s of class %s: ", d.Name, size, class)
	if v := d.prebound; v != nil {
		text += fmt.Sprintf("volume %s is kept for it, and needs a node with %s", v.Name, v.affinity)
		return framework.Detail{Text: text, Fix: "use a node with " + v.affinity.String(), Effort: moveData}
	}
	if !d.hasProvisioner() {
		fix := fmt.Sprintf("add a volume of class %s with at least %s on this node", class, size)
		return framework.Detail{Text: text + f.passedOver(node, d) + ", and the class has no provisioner", Fix: fix, Effort: 1}
	}
	if failed == noVolume {
		text += "the class provisions only for nodes with " + d.allowed.String()
		return framework.Detail{Text: text, Fix: "add this node's topology to class " + class, Effort: 1}
	}
	room := d.capacityAt(int32(node.Slot))
	if room == nil {
		text += fmt.Sprintf("driver %s has published no capacity for this node", d.class.Provisioner)
		return framework.Detail{Text: text, Fix: fmt.Sprintf("free %s of class %s", size, class), Effort: 1}
	}
	return framework.Detail{
		Text:   text + fmt.Sprintf("capacity %s has room for %s", room.key, storage.Size(room.largest)),
		Fix:    fmt.Sprintf("free %s of class %s", storage.Size(d.size-room.largest), class),
		Effort: float64(d.size-room.largest) / float64(d.size),
	}
}

// passedOver counts the volumes of the claim's class that a node reaches, by what is wrong with them,
// and names the largest of each.
func (f *filter) passedOver(node *cluster.Node, d *delayedClaim) string {
	if f.allVolumes == nil {
		f.allVolumes = classIndex[*volume]{}
		for _, v := range volumeIndexOf(f.cluster).byName {
			f.allVolumes.add(f.cluster, v.class, v, v.affinity)
		}
	}
	byReason := map[string][]*volume{}
	for list := range f.allVolumes[d.class.Name].near(node.Object.Labels) {
		for _, v := range list {
			if v.affinity.matches(node.Object.Labels) {
				reason := whyPassedOver(d, v)
				byReason[reason] = with(byReason[reason], v)
			}
		}
	}
	if len(byReason) == 0 {
		return "the node reaches no such volume"
	}
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		volumes := byReason[reason]
		largest := volumes[len(volumes)-1]
		example := largest.Name + ", " + storage.Size(largest.size)
		if len(volumes) > 1 {
			example = "such as " + example
		}
		if !largest.free() {
			example += ", for " + largest.owner.String()
		}
		parts = append(parts, fmt.Sprintf("%d %s (%s)", len(volumes), reason, example))
	}
	return "the node reaches " + strings.Join(parts, ", ")
}

func whyPassedOver(d *delayedClaim, v *volume) string {
	switch {
	case !v.free() && !owns(d.ref, v.owner) && v.Spec.ClaimRef == nil:
		return "reserved"
	case !v.free() && !owns(d.ref, v.owner):
		return "claimed"
	case v.size < d.size:
		return "too small"
	case d.mismatch(v) != "":
		return d.mismatch(v)
	case d.selected:
		return "passed over since the claim has a selected node"
	default:
		return "needed by the pod's other claims"
	}
}
