package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/replay/words"
)

// The reasons of a DisruptionTarget condition that the API does not export.
const (
	byEvictionAPI  = "EvictionByEvictionAPI"
	byTaintManager = "DeletionByTaintManager"
	byPodGC        = "DeletionByPodGC"
)

// victim tells of the preemption that evicted the pod.
func (c *podCase) victim() []string {
	p := c.preemption
	d := decisionOf(c.marked)
	preemptor := d.Pod.String()
	if p.run != nil {
		preemptor = fmt.Sprintf("the gang %s, to make room for %s", p.run.Group.Key, d.Pod.Name)
	}
	line := fmt.Sprintf("Evicted from %s at %s for %s", cmp.Or(c.node(), d.Node), c.clock(p.Time), preemptor)
	if p.Check != Matched {
		return append([]string{line + ", by preemption."}, c.mismatch(p)...)
	}
	list := []string{sentence("%s (priority %d over %d)%s", line, c.preemptor, corev1helpers.PodPriority(c.last), p.shortfall("which lacked", "as"))}
	if c.node() != "" && c.node() != d.Node {
		list = append(list, sentence("The room was needed on %s, and its group is disrupted only as a whole", d.Node))
	}
	others := slices.DeleteFunc(slices.Clone(d.Victims), func(v eventlog.Ref) bool { return v == c.Ref })
	if len(others) > 0 {
		list = append(list, sentence("Preempted with it: %s", words.Some(journal.Names(others), 3)))
	}
	return append(list, p.passedOver()...)
}

// evictionPending tells of a preemption that chose the pod as a victim, but has not evicted it.
func (c *podCase) evictionPending() []string {
	if d := decisionOf(c.marked); d != nil {
		return []string{sentence("At %s it was picked as a victim for %s, but it has not been evicted", c.clock(c.marked.Time), d.Pod.Key)}
	}
	return nil
}

// requeuing tells a pending pod of the preemption that took its room before it was bound.
func (c *podCase) requeuing() []string {
	if d := decisionOf(c.requeued); d != nil {
		return []string{sentence("At %s it lost its room on %s to %s. It was not bound yet, so it was requeued and not deleted", c.clock(c.requeued.Time), d.Node, d.Pod.Key)}
	}
	return nil
}

// end tells how a pod ended, other than by Berth's preemption.
func (c *podCase) end(fate Fate) string {
	where := c.when()
	if c.node() != "" {
		where = "from " + c.node() + " " + where
	}
	switch reason := journal.Disruption(c.last); {
	case fate == Finished:
		return sentence("Finished %s, in the phase %s", c.when(), c.last.Status.Phase)
	case fate == Preempted:
		return sentence("Preempted %s, by no decision in this log: another scheduler did it, or the log begins too late", where)
	case fate == Drained:
		return sentence("Drained %s: the node was cordoned, and the pod was evicted through the Eviction API, not preempted", where)
	case fate == Deleted && c.unwatched:
		return sentence("Deleted %s, so the log cannot tell a drain from a plain delete", where)
	case fate == Deleted:
		return sentence("Deleted %s: a plain delete, not a preemption or a drain", where)
	case reason == byEvictionAPI:
		return sentence("Evicted %s through the Eviction API, as a descheduler or an autoscaler does; the node was not cordoned", where)
	case reason == byTaintManager:
		return sentence("Evicted %s by the taint manager, for a NoExecute taint on the node", where)
	case reason == byPodGC:
		return sentence("Removed %s by the pod garbage collector: the node was gone or out of service", where)
	case reason == corev1.PodReasonTerminationByKubelet || reason == "":
		return sentence("Evicted %s by the kubelet, as on node pressure or shutdown", where)
	default:
		return sentence("Evicted %s, for the reason %s", where, reason)
	}
}

// when gives the time of the pod's end. If a starting scheduler found the pod already gone, only a bound on it is known.
func (c *podCase) when() string {
	switch e := c.fateEvent(); {
	case c.timeless || e.Body == nil:
		return "at an unknown time"
	case c.unwatched:
		return "before " + c.clock(e.Time) + ", while nothing was recording"
	default:
		return "at " + c.clock(e.Time)
	}
}

// since says what has changed about the nodes that mattered to a binding, and where the pod would go today.
func (c *podCase) since() []string {
	then, now := c.attempt, c.today
	if then.Node == "" || then.Check != Matched || then.run != nil { // a member alone says nothing of where its gang would go
		return nil
	}
	if now == nil || now.Check == Failed || len(now.Notes) > 0 {
		return nil
	}
	mattered := []string{now.Node, then.Node}
	if favourite := Rank(then.Nodes, then.Node).Favourite(); favourite != nil {
		mattered = append(mattered, favourite.Name)
	}
	var changes []string
	for i, name := range mattered {
		if change := c.nodeChange(name); change != "" && !slices.Contains(mattered[:i], name) {
			changes = append(changes, change)
		}
	}
	switch today := c.whereToday(); {
	case len(changes) > 0:
		return []string{sentence("Since then %s; today it would %s", strings.Join(changes, "; "), today)}
	case now.Node != then.Node && !c.tiedToday():
		return []string{sentence("The cluster has changed since; today it would %s", today)}
	}
	return nil
}

func (c *podCase) tiedToday() bool {
	old, best := c.today.node(c.attempt.Node), c.today.node(c.today.Node)
	return old != nil && best != nil && old.Feasible && old.Total == best.Total
}

func (c *podCase) whereToday() string {
	switch now := c.today; {
	case now.Node == c.attempt.Node:
		return "still go to " + now.Node
	case c.tiedToday():
		return "go to " + now.Node + ", in a tie with " + c.attempt.Node
	case now.Node != "":
		return "go to " + now.Node
	case len(now.Victims) > 0:
		return "have to preempt on " + now.NominatedNode
	}
	return "fit nowhere"
}

func (c *podCase) nodeChange(name string) string {
	switch before, after := c.nodesThen[name], c.nodesNow[name]; {
	case before == nil && after == nil:
		return ""
	case before == nil:
		return name + " was added"
	case after == nil:
		return name + " was deleted"
	default:
		if changes := journal.Changes(before, after); len(changes) > 0 {
			return name + " changed (" + words.Some(changes, 3) + ")"
		}
		return ""
	}
}
