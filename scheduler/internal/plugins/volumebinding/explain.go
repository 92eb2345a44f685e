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
	var detail framework.Detail
	if failed, b := f.checkBound(node); failed != 0 {
		if detail = f.explainBound(node, b); failed == untranslatable {
			return detail
		}
	}
	failed, d := f.settle(node)
	if failed == 0 {
		return detail
	}
	second := f.explainDelayed(node, d, failed)
	if detail.Text == "" {
		return second
	}
	return framework.Detail{Text: detail.Text + "; " + second.Text, Fix: detail.Fix + ", and " + second.Fix, Effort: detail.Effort + second.Effort}
}

func (f *filter) explainBound(node *cluster.Node, b *binding) framework.Detail {
	switch r, err := b.reachOn(f.cluster, node); {
	case b.missing:
		text := fmt.Sprintf("claim %s is bound to volume %s, which does not exist", b.claim, b.volume)
		return framework.Detail{Text: text, Fix: "restore volume " + b.volume, Effort: 1}
	case err != nil:
		return framework.Detail{Text: err.Error()}
	default:
		text := fmt.Sprintf("claim %s is bound to volume %s, which needs a node with %s", b.claim, b.volume, r)
		return framework.Detail{Text: text, Fix: "use a node with " + r.String(), Effort: moveData}
	}
}

func (f *filter) explainDelayed(node *cluster.Node, d *delayed, failed fault) framework.Detail {
	if d.selected && d.selectedNode != node.Name {
		text := fmt.Sprintf("claim %s is being provisioned for node %s", d.Name, d.selectedNode)
		return framework.Detail{Text: text, Fix: "use node " + d.selectedNode, Effort: moveData}
	}
	size, class := storage.Size(d.size), d.class.Name
	text := fmt.Sprintf("claim %s wants %s of class %s: ", d.Name, size, class)
	if v := d.promised; v != nil {
		text += fmt.Sprintf("volume %s is kept for it, and needs a node with %s", v.Name, v.reach)
		return framework.Detail{Text: text, Fix: "use a node with " + v.reach.String(), Effort: moveData}
	}
	if !d.hasProvisioner() {
		fix := fmt.Sprintf("add a volume of class %s with at least %s on this node", class, size)
		return framework.Detail{Text: text + f.passedOver(node, d) + ", and the class has no provisioner", Fix: fix, Effort: 1}
	}
	if failed == noVolume {
		text += "the class provisions only for nodes with " + d.allowed.String()
		return framework.Detail{Text: text, Fix: "add this node's topology to class " + class, Effort: 1}
	}
	p := roomiest(d.pools, node.Object.Labels)
	if p == nil {
		text += fmt.Sprintf("driver %s has published no capacity for this node", d.class.Provisioner)
		return framework.Detail{Text: text, Fix: fmt.Sprintf("free %s of class %s", size, class), Effort: 1}
	}
	return framework.Detail{
		Text:   text + fmt.Sprintf("capacity %s has room for %s", p.key, storage.Size(p.largest)),
		Fix:    fmt.Sprintf("free %s of class %s", storage.Size(d.size-p.largest), class),
		Effort: float64(d.size-p.largest) / float64(d.size),
	}
}

// passedOver counts the volumes of the claim's class that a node reaches, by what is wrong with them, and names the largest of each.
func (f *filter) passedOver(node *cluster.Node, d *delayed) string {
	byFlaw := map[string][]*volume{}
	for list := range stockOf(f.cluster).all[d.class.Name].near(node.Object.Labels) {
		for _, v := range list {
			if v.reach.covers(node.Object.Labels) {
				flaw := describeFlaw(d, v)
				byFlaw[flaw] = with(byFlaw[flaw], v)
			}
		}
	}
	if len(byFlaw) == 0 {
		return "the node reaches no such volume"
	}
	var parts []string
	for _, flaw := range slices.Sorted(maps.Keys(byFlaw)) {
		volumes := byFlaw[flaw]
		largest := volumes[len(volumes)-1]
		example := largest.Name + ", " + storage.Size(largest.size)
		if len(volumes) > 1 {
			example = "such as " + example
		}
		if !largest.free() {
			example += ", for " + largest.owner.String()
		}
		parts = append(parts, fmt.Sprintf("%d %s (%s)", len(volumes), flaw, example))
	}
	return "the node reaches " + strings.Join(parts, ", ")
}

func describeFlaw(d *delayed, v *volume) string {
	switch flaw := d.flaw(v); {
	case !v.free() && !owns(d.ref, v.owner) && v.Spec.ClaimRef == nil:
		return "reserved"
	case !v.free() && !owns(d.ref, v.owner):
		return "claimed"
	case flaw != "":
		return flaw
	case d.selected:
		return "passed over since the claim has a selected node"
	default:
		return "needed by the pod's other claims"
	}
}
