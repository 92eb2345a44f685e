package interpodaffinity

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

func (f *filter) Explain(node *cluster.Node, code framework.Code) framework.Detail {
	if code == failsAffinity {
		return f.explainAffinity(node)
	}
	all, format := &f.anti, "its anti-affinity shuns %s"
	if code == failsExisting {
		all, format = &f.existing, "shunned by the anti-affinity of %s"
	}
	culprits := all.culprits(node)
	var who string
	if len(culprits) > 0 {
		who = culprits[0]
	}
	if len(culprits) > 1 {
		who += fmt.Sprintf(" and %d more", len(culprits)-1)
	}
	return framework.Detail{Text: fmt.Sprintf(format, who), Fix: "move " + who, Effort: float64(len(culprits))}
}

func (f *filter) explainAffinity(node *cluster.Node) framework.Detail {
	var selectors []string
	for _, term := range f.terms.Affinity {
		selectors = append(selectors, term.String())
	}
	wanted := fmt.Sprintf("pod matching %q", strings.Join(slices.Compact(selectors), ","))
	for _, t := range f.affinity {
		domain := t.Domain[node.Slot]
		if domain < 0 {
			return framework.Detail{Text: "lacks the affinity label " + t.label, Fix: "label the node with " + t.label, Effort: 1}
		}
		if !t.occupied(node) {
			place := t.label + "=" + t.Values[domain]
			return framework.Detail{Text: "affinity: no " + wanted + " in " + place, Fix: "run a " + wanted + " in " + place, Effort: 1}
		}
	}
	return framework.Detail{}
}

// culprits names the counted pods in the node's domains, sorted.
func (all *tallies) culprits(node *cluster.Node) (names []string) {
	for _, t := range all.list {
		domain := t.Domain[node.Slot]
		if domain < 0 {
			continue
		}
		name := func(pods []*cluster.Pod) {
			for _, pod := range pods {
				if t.weightOf(pod) > 0 && !slices.Contains(node.Removed, pod) {
					names = append(names, fmt.Sprintf("%s in %s=%s", pod.Key, t.label, t.Values[domain]))
				}
			}
		}
		name(node.Added)
		for _, added := range t.counted {
			for _, spot := range added.spots.List {
				if spot.Node.Slot >= 0 && t.Domain[spot.Node.Slot] == domain {
					name(spot.Node.Pods)
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s scorer) Explain(node *cluster.Node) string {
	if sum := s.sum(int32(node.Slot)); sum != 0 {
		return fmt.Sprintf("had neighbours worth %+d", sum)
	}
	return ""
}
