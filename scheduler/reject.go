package scheduler

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// histogram counts the rejected nodes by status, so that each status becomes text only once, however many nodes have it.
type histogram struct {
	statuses   []status
	nodes      []int // in the order of statuses
	rejections []eventlog.Rejection
}

func (h *histogram) count(s status) {
	i := slices.Index(h.statuses, s)
	if i < 0 {
		i = len(h.statuses)
		h.statuses = append(h.statuses, s)
		h.nodes = append(h.nodes, 0)
	}
	h.nodes[i]++
}

// add counts nodes under a reason that is text already. If two plugins give the
// same reason, the lower name is kept, so that the order of the nodes does not matter.
func (h *histogram) add(plugin, reason string, nodes int) {
	if i := slices.IndexFunc(h.rejections, func(r eventlog.Rejection) bool { return r.Reason == reason }); i >= 0 {
		r := &h.rejections[i]
		r.Nodes += nodes
		r.Plugin = min(r.Plugin, plugin)
	} else if nodes > 0 && reason != "" {
		h.rejections = append(h.rejections, eventlog.Rejection{Plugin: plugin, Reason: reason, Nodes: nodes})
	}
}

// finish turns the statuses into rejections, and returns kube-scheduler's sentence.
// Like kube-scheduler it sorts the reasons as text, so that 10 comes before 2.
func (h *histogram) finish(allNodes int) string {
	for i, s := range h.statuses {
		for _, reason := range s.reasons() {
			h.add(s.by.name, reason, h.nodes[i])
		}
	}
	text := func(r eventlog.Rejection) string { return strconv.Itoa(r.Nodes) + " " + r.Reason }
	slices.SortFunc(h.rejections, func(a, b eventlog.Rejection) int { return strings.Compare(text(a), text(b)) })
	parts := make([]string, len(h.rejections))
	for i, r := range h.rejections {
		parts[i] = text(r)
	}
	return unavailable(allNodes, strings.Join(parts, ", "))
}

func unavailable(allNodes int, reasons string) string {
	if reasons != "" {
		reasons = " " + reasons + "."
	}
	return fmt.Sprintf("0/%d nodes are available:%s", allNodes, reasons)
}

// narrowedOut is the reason for the nodes that a PreFilter left out.
func narrowedOut(by *filterPlugin) string {
	return "node(s) didn't satisfy plugin(s) [" + by.name + "]"
}

// rejectAll ends an attempt in which a PreFilter rejected every node.
func (a *attempt) rejectAll(by *filterPlugin, reason string) {
	all := len(a.Cluster.Nodes)
	a.blockers.add(by)
	a.rejectedAll = &eventlog.Rejection{Plugin: by.name, Reason: reason, Nodes: all}
	a.decision.Rejections = []eventlog.Rejection{*a.rejectedAll}
	a.postFilter(unavailable(all, reason), nil, nil)
}

// reject ends an attempt in which no node is feasible. It filters the nodes again
// to learn why, because choose keeps no reasons, which a pod that fits does not need.
func (a *attempt) reject() {
	a.loadFilterColumns(framework.NodePods)
	var h histogram
	open := unanswered{devices: a.unanswered[:0]}
	a.resolvable = a.resolvable[:0]
	for _, node := range a.candidates.All() {
		result := a.checkWithNominees(node)
		if result.code.Resolvable() {
			a.resolvable = append(a.resolvable, node)
			a.dryRunPods += len(node.Pods)
		}
		open.note(node, result)
		h.count(result)
	}
	a.unanswered = open.devices
	asked := a.ask(&open)
	if asked {
		return
	}
	all := len(a.Cluster.Nodes)
	if a.narrowedBy != nil {
		a.blockers.add(a.narrowedBy)
		h.add(a.narrowedBy.name, narrowedOut(a.narrowedBy), all-len(a.candidates.Slots))
	}
	message := h.finish(all)
	a.decision.Rejections = h.rejections
	a.postFilter(message, h.statuses, a.resolvable)
}

// postFilter runs the PostFilter plugins and then preemption, and completes the message with what they say.
func (a *attempt) postFilter(message string, statuses []status, resolvable []*cluster.Node) {
	a.decision.Action = eventlog.ActionReject
	losesNomination := !a.profile.hasPostFilter && a.Cluster.Behaviours.ClearsNominationWithoutPostFilter
	if a.Pod.Nominated != nil && !losesNomination {
		a.decision.Node = a.Pod.Nominated.Name // the pod keeps its nomination, unless preemption decides otherwise
	}
	a.blockers.addAll(statuses)
	parts := a.runPostFilters(statuses)
	if a.profile.preempts {
		failure, isError := a.preempt(resolvable)
		switch d := a.decision; {
		case isError:
			parts = []string{"preemption: " + failure}
		case failure != "":
			parts = append(parts, "preemption: "+failure)
		case d.Action == eventlog.ActionPreempt && a.Cluster.Behaviours.AnnouncesPreemption:
			parts = []string{fmt.Sprintf("preemption: found a potential placement for pod on node %s, preempting %d victims", d.Node, len(d.Victims))}
		default:
			parts = nil
		}
	}
	if len(parts) > 0 {
		message += " " + strings.Join(parts, ", ")
	}
	if a.decision.Action != eventlog.ActionError {
		a.decision.Message = message
	}
}

// runPostFilters lets the filters that are PostFilters add to the decision, and returns their parts of the message.
func (a *attempt) runPostFilters(statuses []status) (parts []string) {
	for i := range a.filters {
		f := &a.filters[i]
		if post, ok := f.Filter.(framework.PostFilter); ok && f.postFilters {
			part := post.PostFilter(codesOf(f, statuses), a.decision)
			if part != "" {
				parts = append(parts, part)
			}
		}
	}
	return parts
}

// codesOf returns the distinct codes with which one filter rejected nodes, sorted.
func codesOf(f *filter, statuses []status) (codes []framework.Code) {
	for _, s := range statuses {
		if s.by == f {
			codes = append(codes, s.code)
		}
	}
	slices.Sort(codes)
	return codes
}
