package tenant

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/replay/words"
)

var endings = map[explain.Fate]string{
	explain.Finished:  "Finished",
	explain.Preempted: "Preempted, by no decision in this log,",
	explain.Drained:   "Evicted by a drain of its node",
	explain.Evicted:   "Evicted",
	explain.Deleted:   "Deleted",
}

// evictors are by the reason of the pod's DisruptionTarget condition.
var evictors = map[string]string{
	"EvictionByEvictionAPI":  "It was evicted through the Eviction API, and not preempted.",
	"DeletionByTaintManager": "Its node had a NoExecute taint that it did not tolerate.",
	"DeletionByPodGC":        "Its node was gone or out of service.",
	"TerminationByKubelet":   "The kubelet stopped it, as on node pressure or shutdown.",
}

var refusals = map[eventlog.Refusal]string{
	eventlog.RefusalUnsupported: "it needs a feature that Berth lacks",
	eventlog.RefusalSetAside:    "an earlier attempt for it ran too long or failed",
	eventlog.RefusalDeviceClass: "it needs devices of a class that is not enabled for Berth",
	eventlog.RefusalTooLarge:    "it is past a limit on a pod's size",
	eventlog.RefusalGroup:       "its group is missing, short of members or invalid",
}

func (v *view) answer() []string {
	switch v.story.Fate {
	case explain.Bound, explain.Binding:
		return v.placed()
	case explain.Pending:
		return append(v.pending(), v.heldUp()...)
	case explain.Gated:
		if gates := journal.Gates(v.pod); len(gates) > 0 {
			return []string{"Gated, so not tried: it waits for " + strings.Join(gates, ", ") + "."}
		}
		return append([]string{"Gated, so not tried: it waits for something that it needs, such as a resource claim or its group."}, v.gang()...)
	case explain.Foreign:
		return append([]string{"It waits for the scheduler " + v.pod.Spec.SchedulerName + ", and Berth does not place it."}, v.nearestMiss()...)
	case explain.Untried:
		return slices.Concat([]string{"Not tried yet."}, v.gang(), v.nearestMiss())
	default:
		return v.ended()
	}
}

func (v *view) ended() []string {
	if d := v.facts.Marked; d != nil && v.story.Fate == explain.Preempted {
		return []string{fmt.Sprintf("Preempted from %s at %s by %s.", d.Node, words.Timestamp(v.facts.Since), v.preemptor(d))}
	}
	when := "at " + words.Timestamp(v.facts.Since)
	if v.facts.Unwatched {
		when = "before " + words.Timestamp(v.facts.Since) + ", while nothing was recording"
	}
	list := []string{endings[v.story.Fate] + " " + when + "."}
	if evictor, ok := evictors[journal.Disruption(v.pod)]; ok {
		list = append(list, evictor)
	}
	switch d := v.facts.Tried; {
	case v.facts.Node != "":
		return append(list, "It had been bound to "+v.facts.Node+".")
	case d != nil:
		return append(list, fmt.Sprintf("It was last tried at %s: %s.", words.Timestamp(v.story.Time), v.result(d)))
	}
	return append(list, "It never had a node.")
}

func (v *view) placed() []string {
	node := v.facts.Node
	list := []string{"Bound to " + node + "."}
	if v.story.Fate == explain.Binding {
		list = append([]string{"Being bound to " + node + "."}, v.heldUp()...)
	}
	if d := v.facts.Tried; d == nil || d.Action != eventlog.ActionBind || d.Node != node {
		list = append(list, "The log has no decision by which Berth put it there.")
	} else {
		list = append(list, v.scores()...)
	}
	if d := v.facts.Preempting; d != nil {
		list = append(list, fmt.Sprintf("It preempted %s on %s.", v.victims(d), d.Node))
	}
	if d := v.facts.Marked; d != nil {
		list = append(list, "It was picked as a victim for "+v.preemptor(d)+", but it has not been evicted.")
	}
	return list
}

func (v *view) scores() []string {
	feasible := v.ranking().Feasible
	switch len(feasible) {
	case 0:
		return nil
	case 1:
		return []string{"That was the only node that fitted."}
	}
	chosen, next := feasible[0], feasible[1]
	return []string{fmt.Sprintf("Of the %d nodes that fitted, it scored %d, and the best other, %s, scored %d.", len(feasible), chosen.Total, next.Name, next.Total)}
}

func (v *view) pending() []string {
	list := []string{"Pending."}
	if d := v.facts.Tried; d != nil {
		list = []string{fmt.Sprintf("Pending; last tried at %s: %s.", words.Timestamp(v.story.Time), v.result(d))}
	}
	list = append(list, v.gang()...)
	if d := v.facts.Requeued; d != nil {
		list = append(list, fmt.Sprintf("Before it was bound, it lost its room on %s to %s.", d.Node, v.preemptor(d)))
	}
	if v.facts.Nominated != "" {
		return append(list, "It is nominated for "+v.facts.Nominated+", and waits for room there.")
	}
	return append(list, v.nearestMiss()...)
}

// gang gives only numbers, since a group's message may quote any plugin. A pod's group is in its own namespace.
func (v *view) gang() []string {
	g := v.story.Gang
	if g == nil || g.Namespace != v.pod.Namespace {
		return nil
	}
	waits := "It waits for its gang " + g.Name
	p := g.Placement
	switch {
	case g.State == census.GroupMissing:
		return []string{"It waits for its PodGroup " + g.Name + ", which does not exist, or which Berth may not list."}
	case g.Lacking == 0:
		return nil
	case g.Ready < g.Lacking || p != nil && p.Reason == eventlog.GroupTooFewMembers:
		return []string{fmt.Sprintf("%s, which needs %d pods, and too few are ready.", waits, g.Minimum)}
	case g.State == census.GroupPreempting:
		return []string{waits + ", whose victims are still terminating."}
	case p != nil && (p.Reason == eventlog.GroupNoRoom || p.Reason == eventlog.GroupNeverFits):
		return []string{fmt.Sprintf("%s, which needs %d pods; %d fit.", waits, p.Minimum, p.Counted+p.Fit)}
	default:
		return []string{waits + ", whose pods are placed together."}
	}
}

// result words one of the pod's own decisions.
func (v *view) result(d *eventlog.Decision) string {
	if refusal, ok := refusals[d.Refusal]; ok {
		return "it was refused whatever the node, since " + refusal
	}
	switch d.Action {
	case eventlog.ActionBind:
		return d.Node + " was chosen"
	case eventlog.ActionPreempt:
		return fmt.Sprintf("it preempted %s on %s", v.victims(d), d.Node)
	case eventlog.ActionReject:
		return v.rejection(d)
	default:
		return "the attempt failed with an error, which an administrator can read"
	}
}

func (v *view) rejection(d *eventlog.Decision) string {
	var parts []string
	for _, r := range v.reasons(d) {
		parts = append(parts, fmt.Sprintf("%d %s", r.Nodes, r.Reason))
	}
	if len(parts) == 0 {
		return "it could not be placed"
	}
	return "no node fitted (" + strings.Join(parts, ", ") + ")"
}

func (v *view) nearestMiss() []string {
	ranking := v.ranking()
	if len(ranking.Rejected) == 0 || len(ranking.Feasible) > 0 {
		return nil
	}
	node := ranking.Rejected[0]
	return []string{fmt.Sprintf("The nearest miss is %s (%s).", node.Name, strings.Join(v.objections(node), "; "))}
}

func (v *view) heldUp() []string {
	if !v.facts.HeldUp {
		return nil
	}
	return []string{"Writes for it, or for its namespace's pods, are being refused, as by an admission webhook. An administrator can read the message."}
}
