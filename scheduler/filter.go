package scheduler

import (
	"slices"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/column"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// filter is a check that has something to say about this pod.
type filter struct {
	*check
	framework.Filter
	key    string
	column *column.Column // once loaded, for a local filter
}

// verdict is the first filter that a node fails. The zero value passes.
type verdict struct {
	by   *filter
	code framework.Code
}

// reasons also covers a filter that fails on a trial, which rules out that node and does not end the attempt.
func (v verdict) reasons() []string {
	switch v.code {
	case framework.Abort:
		return []string{"node(s) made the plugin " + v.by.name + " fail"}
	case framework.Unanswered:
		return []string{"node(s) were not asked about"}
	default:
		return v.by.Reasons(v.code)
	}
}

// preFilter is false if it ends the attempt.
func (a *attempt) preFilter() bool {
	a.scratch.filterings = append(a.scratch.filterings[:0], a.plan.filterings...)
	filterings := a.scratch.filterings
	for i, check := range a.profile.checks {
		if !check.local() {
			filterings[i] = check.plugin.PreFilter(a.Input)
		}
		switch f := &filterings[i]; {
		case f.Err != nil:
			a.abort("running PreFilter plugin %q", check.name, f.Err.Error())
			return false
		case f.Reject != "" && (check.preFilters || f.Filter == nil):
			a.quotation = Quotation(f.Quotation)
			a.rejectOutright(check, f.Reject)
			return false
		case f.Only != nil && check.preFilters:
			a.narrow(check, f.Only)
		}
	}
	for _, i := range a.profile.filterOrder {
		if f := &filterings[i]; f.Filter != nil {
			a.filters = append(a.filters, filter{check: a.profile.checks[i], Filter: f.Filter, key: f.Key})
		}
	}
	return a.addExtenders()
}

// narrow skips the caches: a column for the one node of a DaemonSet's pod would be all waste.
func (a *attempt) narrow(by *check, names []string) {
	a.narrower, a.columns, a.candidates.Slots = by, nil, nil
	for _, name := range names {
		if node := a.Cluster.Node(name); node != nil {
			a.candidates.Slots = append(a.candidates.Slots, int32(node.Slot))
		}
	}
}

func (a *attempt) loadFilters() {
	for i := range a.filters {
		if f := &a.filters[i]; a.columns != nil && f.local() {
			f.column = a.columns.Get(column.Key{Owner: f.id, Input: f.key}, f.scope, column.Codes{Filter: f.Filter})
		}
	}
}

// copyOf returns slots that the attempt may narrow, until the next call.
func (a *attempt) copyOf(slots []int32) []int32 {
	a.slots = append(a.slots[:0], slots...)
	return a.slots
}

// sweep narrows slots in place to the feasible ones, one filter at a time. It keeps their order.
func (a *attempt) sweep(slots []int32) cluster.Set {
	for i := range a.filters {
		switch f := &a.filters[i]; {
		case f.column == nil:
			slots = a.sift(f, slots)
		case f.column.NonZero > 0:
			slots = f.column.Sift(slots)
		}
	}
	if len(slots) > 0 && a.facesNominees() {
		slots = slices.DeleteFunc(slots, func(slot int32) bool {
			crowded := a.withNominees(a.Cluster.Nodes[slot])
			return crowded != nil && a.check(crowded).code != framework.Pass
		})
	}
	return cluster.Set{Cluster: a.Cluster, Slots: slots}
}

func (a *attempt) sift(f *filter, slots []int32) []int32 {
	if bulk, ok := f.Filter.(framework.BulkFilter); ok {
		return bulk.Sift(cluster.Set{Cluster: a.Cluster, Slots: slots})
	}
	passed := slots[:0]
	var aborted *cluster.Node
	for _, slot := range slots {
		node := a.Cluster.Nodes[slot]
		if code := f.Check(node); code == framework.Pass {
			passed = append(passed, slot)
		} else if code == framework.Abort && (aborted == nil || node.Name < aborted.Name) {
			aborted = node
		}
	}
	if aborted != nil {
		a.abort("running %q filter plugin", f.name, f.Explain(aborted, framework.Abort).Text)
		return passed[:0]
	}
	return passed
}

// judge gives one node's verdict: with the nominees that the pod must leave room for, and then without.
func (a *attempt) judge(node *cluster.Node) verdict {
	if crowded := a.withNominees(node); crowded != nil {
		if v := a.check(crowded); v.code != framework.Pass {
			a.blockers.nominees = true
			return v
		}
	}
	return a.check(node)
}

// check runs the filters in order. The extenders have no say on a node from which pods were removed.
func (a *attempt) check(node *cluster.Node) verdict {
	for i := range a.filters {
		f := &a.filters[i]
		var code framework.Code
		switch {
		case f.column != nil && (f.scope == framework.NodeObject || !node.Altered()):
			code = framework.Code(f.column.Values[node.Slot])
		case f.check != extenders || node == a.Cluster.Nodes[node.Slot]:
			code = f.Check(node)
		}
		if code != framework.Pass {
			return verdict{f, code}
		}
	}
	return verdict{}
}

func yieldsTo(pod, nominee *cluster.Pod) bool {
	return nominee.Priority >= pod.Priority && nominee.Key != pod.Key
}

func (a *attempt) facesNominees() bool {
	for node := range a.Cluster.Nominated() {
		if slices.ContainsFunc(node.Nominees, func(nominee *cluster.Pod) bool { return yieldsTo(a.Pod, nominee) }) {
			return true
		}
	}
	return false
}

// withNominees returns the node with those nominees on it that are at least as important as the pod, or nil if it has none.
func (a *attempt) withNominees(node *cluster.Node) (crowded *cluster.Node) {
	for _, nominee := range node.Nominees {
		if !yieldsTo(a.Pod, nominee) {
			continue
		}
		if crowded == nil {
			a.trial.Reset(node)
			crowded = &a.trial.Node
		}
		a.trial.Add(nominee)
	}
	return crowded
}
