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

// histogram counts nodes by verdict. A verdict becomes text once, however many nodes have it.
type histogram struct {
	verdicts []verdict
	nodes    []int
	bars     []eventlog.Rejection
}

func (h *histogram) count(v verdict) {
	i := slices.Index(h.verdicts, v)
	if i < 0 {
		i = len(h.verdicts)
		h.verdicts, h.nodes = append(h.verdicts, v), append(h.nodes, 0)
	}
	h.nodes[i]++
}

func (h *histogram) add(plugin, reason string, nodes int) {
	if i := slices.IndexFunc(h.bars, func(r eventlog.Rejection) bool { return r.Reason == reason }); i >= 0 {
		h.bars[i].Nodes += nodes
		h.bars[i].Plugin = min(h.bars[i].Plugin, plugin)
	} else if nodes > 0 && reason != "" {
		h.bars = append(h.bars, eventlog.Rejection{Plugin: plugin, Reason: reason, Nodes: nodes})
	}
}

// finish fills in the bars, and returns kube-scheduler's sentence. It sorts as text, so 10 comes before 2.
func (h *histogram) finish(allNodes int) string {
	for i, v := range h.verdicts {
		for _, reason := range v.reasons() {
			h.add(v.by.name, reason, h.nodes[i])
		}
	}
	text := func(r eventlog.Rejection) string { return strconv.Itoa(r.Nodes) + " " + r.Reason }
	slices.SortFunc(h.bars, func(a, b eventlog.Rejection) int { return strings.Compare(text(a), text(b)) })
	parts := make([]string, len(h.bars))
	for i, bar := range h.bars {
		parts[i] = text(bar)
	}
	return unavailable(allNodes, strings.Join(parts, ", "))
}

func unavailable(allNodes int, reasons string) string {
	if reasons != "" {
		reasons = " " + reasons + "."
	}
	return fmt.Sprintf("0/%d nodes are available:%s", allNodes, reasons)
}

func narrowedOut(by *check) string { return "node(s) didn't satisfy plugin(s) [" + by.name + "]" }

func (a *attempt) rejectOutright(by *check, reason string) {
	all := len(a.Cluster.Nodes)
	a.blockers.add(by)
	a.outright = &eventlog.Rejection{Plugin: by.name, Reason: reason, Nodes: all}
	a.decision.Rejections = []eventlog.Rejection{*a.outright}
	a.postFilter(unavailable(all, reason), nil, nil)
}

// reject runs when no node is feasible.
func (a *attempt) reject() {
	var h histogram
	a.curable = a.curable[:0]
	var open unanswered
	for _, node := range a.candidates.All() {
		v := a.judge(node)
		if v.code > 0 {
			a.curable = append(a.curable, node)
			a.podsOnCurable += len(node.Pods)
		}
		open.note(node, v)
		h.count(v)
	}
	if a.ask(&open) {
		return
	}
	all := len(a.Cluster.Nodes)
	if a.narrower != nil {
		a.blockers.add(a.narrower)
		h.add(a.narrower.name, narrowedOut(a.narrower), all-len(a.candidates.Slots))
	}
	message := h.finish(all)
	a.decision.Rejections = h.bars
	a.postFilter(message, h.verdicts, a.curable)
}

func (a *attempt) postFilter(message string, verdicts []verdict, curable []*cluster.Node) {
	a.decision.Action = eventlog.ActionReject
	if a.Pod.Nominated != nil {
		a.decision.Node = a.Pod.Nominated.Name
	}
	a.blockers.addAll(verdicts)
	var parts []string
	for i := range a.filters {
		f := &a.filters[i]
		if post, ok := f.Filter.(framework.PostFilter); ok && f.postFilters {
			parts = append(parts, post.PostFilter(codesOf(f, verdicts), a.decision))
		}
	}
	if a.profile.preempts {
		failure := a.preempt(curable)
		if failure == "" {
			parts = nil
		} else {
			parts = append(parts, "preemption: "+failure)
		}
	}
	if parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" }); len(parts) > 0 {
		message += " " + strings.Join(parts, ", ")
	}
	if a.decision.Action != eventlog.ActionError {
		a.decision.Message = message
	}
}

func codesOf(f *filter, verdicts []verdict) (codes []framework.Code) {
	for _, v := range verdicts {
		if v.by == f {
			codes = append(codes, v.code)
		}
	}
	slices.Sort(codes)
	return codes
}
