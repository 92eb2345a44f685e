package interpodaffinity

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

func (f *filter) Explain(node *cluster.Node, code framework.Code) framework.Detail {
	if code == failsAffinity {
		return f.explainAffinity(node)
	}
	all := &f.anti
	format := "its anti-affinity shuns %s"
	if code == failsExisting {
		all = &f.existing
		format = "shunned by the anti-affinity of %s"
	}
	culprits, keys := all.culprits(node)
	var who string
	if len(culprits) > 0 {
		who = culprits[0]
	}
	if len(culprits) > 1 {
		who += fmt.Sprintf(" and %d more", len(culprits)-1)
	}
	return framework.Detail{Text: fmt.Sprintf(format, who), Fix: "move " + who, Effort: float64(len(culprits)), Cause: framework.Cause{Pods: keys}}
}

func (f *filter) explainAffinity(node *cluster.Node) framework.Detail {
	var selectors []string
	for _, term := range f.terms.Affinity {
		selectors = append(selectors, term.String())
	}
	wanted := fmt.Sprintf("pod matching %q", strings.Join(slices.Compact(selectors), ","))
	for _, counts := range f.affinity {
		domain := counts.Domain[node.Slot]
		if domain < 0 {
			return framework.Detail{Text: "lacks the affinity label " + counts.label, Fix: "label the node with " + counts.label, Effort: 1}
		}
		if !counts.occupied(node) {
			place := counts.label + "=" + counts.Values[domain]
			return framework.Detail{Text: "affinity: no " + wanted + " in " + place, Fix: "run a " + wanted + " in " + place, Effort: 1}
		}
	}
	return framework.Detail{}
}

// culprits names the counted pods in the node's domains, sorted, and also gives their keys.
func (all *countsByLabel) culprits(node *cluster.Node) (names []string, keys []eventlog.Key) {
	for _, counts := range all.list {
		domain := counts.Domain[node.Slot]
		if domain < 0 {
			continue
		}
		name := func(pods []*cluster.Pod) {
			for _, pod := range pods {
				if counts.weightOf(pod) > 0 && !slices.Contains(node.Removed, pod) {
					names = append(names, fmt.Sprintf("%s in %s=%s", pod.Key, counts.label, counts.Values[domain]))
					keys = append(keys, pod.Key)
				}
			}
		}
		name(node.Added)
		for _, added := range counts.counted {
			for _, count := range added.byNode.List {
				if count.Node.Slot >= 0 && counts.Domain[count.Node.Slot] == domain {
					name(count.Node.Pods)
				}
			}
		}
	}
	slices.Sort(names)
	slices.SortFunc(keys, eventlog.Key.Compare)
	return slices.Compact(names), slices.Compact(keys)
}

func (s scorer) Explain(node *cluster.Node) string {
	if sum := s.sum(int32(node.Slot)); sum != 0 {
		return fmt.Sprintf("had neighbours worth %+d", sum)
	}
	return ""
}
