package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/replay/lists"
	"github.com/berth-scheduler/berth/replay/words"
	"github.com/berth-scheduler/berth/scheduler"
)

// namedAlternatives bounds how many reasons an answer gives for passing other nodes over.
const namedAlternatives = 3

// shortfall says what kept a preemptor from its node, as a clause. The clause begins with lacked
// if the node was only short of resources, and with other if not.
func (a *Attempt) shortfall(lacked, other string) string {
	node := a.node(a.decision.Node)
	switch {
	case node == nil || len(node.Failures) == 0:
		return ""
	case len(node.Failures) == 1 && node.Failures[0].Lacks != "":
		return ", " + lacked + " " + node.Failures[0].Lacks
	}
	return ", " + other + " it did not fit (" + node.Objections() + ")"
}

// passedOver says why a preemption took none of the other nodes, beginning with those that came closest.
func (a *Attempt) passedOver() (list []string) {
	if a.Group != nil {
		return []string{sentence("That is part of the cheapest plan that was found for the gang %s, which evicts %s in all", a.Group.Group.Key, words.Plural(len(a.Group.Victims), "pod"))}
	}
	reasonOf := PreemptionOutcome
	if len(a.Nodes) > 2*namedAlternatives { // among many nodes, names and numbers would keep like reasons apart
		reasonOf = generalOutcome
	}
	others := slices.DeleteFunc(Candidates(a.Nodes, a.decision.Node), func(node *scheduler.NodeReport) bool { return node.Name == a.decision.Node })
	groups := lists.GroupBy(others, reasonOf)
	for _, alike := range groups[:min(len(groups), namedAlternatives)] {
		names := lists.Map(alike, func(node *scheduler.NodeReport) string { return node.Name })
		list = append(list, sentence("Not %s: %s", words.Some(names, 2), reasonOf(alike[0])))
	}
	return list
}

// Candidates orders the rejected nodes by how close a preemption came to taking them: the chosen one, those whose
// victims would break a budget, others with victims, those where no eviction was enough, and those that it skipped.
func Candidates(nodes []scheduler.NodeReport, chosen string) []*scheduler.NodeReport {
	tier := func(node *scheduler.NodeReport) int {
		switch p := node.Preemption; {
		case node.Name == chosen:
			return 0
		case p == nil:
			return 4
		case len(p.Budgets) > 0:
			return 1
		case len(p.Victims) > 0:
			return 2
		}
		return 3
	}
	list := Rank(nodes, "").Rejected
	slices.SortStableFunc(list, func(a, b *scheduler.NodeReport) int { return cmp.Compare(tier(a), tier(b)) })
	return list
}

// PreemptionOutcome says what evicting pods on a rejected node would have done.
func PreemptionOutcome(node *scheduler.NodeReport) string {
	switch p := node.Preemption; {
	case p == nil:
		return "evicting cannot help (" + node.Objections() + ")"
	case len(p.Victims) == 0:
		return p.Why
	case p.Why == "" && len(p.Budgets) > 0:
		return fmt.Sprintf("evict %s, though that breaks %s", words.Some(journal.Names(p.Victims), 3), budgets(p))
	case p.Why == "":
		return "evict " + words.Some(journal.Names(p.Victims), 3)
	case len(p.Budgets) > 0 && strings.Contains(p.Why, "budget"):
		return "that would break " + budgets(p)
	default:
		return fmt.Sprintf("that choice %s (%s)", p.Why, words.Some(journal.Names(p.Victims), 3))
	}
}

// generalOutcome is PreemptionOutcome without the names and numbers, so that many nodes can share it.
func generalOutcome(node *scheduler.NodeReport) string {
	switch p := node.Preemption; {
	case p == nil:
		return "evicting cannot help (" + strings.TrimPrefix(strings.Join(node.Reasons, ", "), "node(s) ") + ")"
	case len(p.Victims) == 0:
		general, _, cut := strings.Cut(p.Why, ", ")
		if cut {
			return general + ", it would not fit"
		}
		return general
	case len(p.Budgets) == 0:
		return "that choice " + p.Why
	}
	return PreemptionOutcome(node)
}

func budgets(p *scheduler.Preemption) string {
	list := lists.Map(p.Budgets, eventlog.Key.String)
	if len(list) == 1 {
		return "the budget " + list[0]
	}
	return "the budgets " + words.Some(list, 3)
}
