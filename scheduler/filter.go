package scheduler

import (
	"slices"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/column"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// filter is a filter plugin that has been prepared for this attempt's pod, and did not skip it.
type filter struct {
	*filterPlugin
	framework.Filter
	key    string
	within []int32        // Filtering.Within
	column *column.Column // its cached codes, if it is local and the cache has them
	loaded bool           // the cache was asked for them
	pooled bool           // it gives one code to all nodes of a pool, apart from the exceptions of the search
}

// status is the result of filtering one node: the first filter that rejected it, and why. The zero value is a pass.
type status struct {
	by   *filter
	code framework.Code
}

func (s status) passed() bool { return s.code == framework.Pass }

// reasons returns the words for the pod's message. A filter that aborts during a
// dry run of preemption rules out only that node, so Abort needs words too.
func (s status) reasons() []string {
	switch s.code {
	case framework.Abort:
		return []string{"node(s) made the plugin " + s.by.name + " fail"}
	case framework.Unanswered:
		return []string{"node(s) were not asked about"}
	default:
		return s.by.Reasons(s.code)
	}
}

// preFilter prepares the filters. It returns false if that ended the attempt.
func (a *attempt) preFilter() bool {
	a.filterings = append(a.filterings[:0], a.localFilterings...)
	for i, p := range a.profile.filters {
		if !p.local() {
			a.filterings[i] = p.plugin.PreFilter(a.Input)
		}
		switch f := &a.filterings[i]; {
		case f.Err != nil:
			a.abort("running PreFilter plugin %q", p.name, f.Err.Error())
			return false
		case f.Reject != "" && (p.preFilters || f.Filter == nil):
			a.quotation = Quotation(f.Quotation)
			a.rejectAll(p, f.Reject)
			return false
		case f.Only != nil && p.preFilters:
			a.narrow(p, f.Only)
		}
	}
	for _, i := range a.profile.filterOrder {
		if f := &a.filterings[i]; f.Filter != nil {
			a.filters = append(a.filters, filter{filterPlugin: a.profile.filters[i], Filter: f.Filter, key: f.Key, within: f.Within})
		}
	}
	return a.addExtenders()
}

// narrow limits the attempt to the named nodes. It turns the columns off,
// because results for all nodes would be wasted on a DaemonSet's pod, which names one.
func (a *attempt) narrow(by *filterPlugin, names []string) {
	a.narrowedBy = by
	a.columns = nil
	a.candidates.Slots = nil
	for _, name := range names {
		if node := a.Cluster.Node(name); node != nil {
			a.candidates.Slots = append(a.candidates.Slots, int32(node.Slot))
		}
	}
}

// loadFilterColumns sets the columns of the filters of one scope, if the cache has them.
func (a *attempt) loadFilterColumns(scope framework.Scope) {
	for i := range a.filters {
		if f := &a.filters[i]; a.columns != nil && f.scope == scope && !f.loaded {
			f.loaded = true
			f.column = a.columns.Get(column.Key{Owner: f.id, Input: f.key}, f.scope, column.Codes{Filter: f.Filter})
		}
	}
}

// copyOf returns a copy of the slots that the caller may change. It is valid until the next call.
func (a *attempt) copyOf(slots []int32) []int32 {
	a.slots = append(a.slots[:0], slots...)
	return a.slots
}

// feasible returns those of the slots that pass every filter. It overwrites slots, and keeps their order.
// It takes one filter at a time over all nodes, which is much quicker than one node at a time over all filters.
func (a *attempt) feasible(slots []int32) cluster.Set {
	for i := range a.filters {
		switch f := &a.filters[i]; {
		case f.column == nil:
			slots = a.sift(f, slots)
		case f.column.NonZero > 0:
			slots = f.column.Sift(slots)
		}
	}
	if len(slots) > 0 && a.yieldsToAnyNominee() {
		slots = slices.DeleteFunc(slots, func(slot int32) bool {
			fuller := a.withNominees(a.Cluster.Nodes[slot])
			return fuller != nil && !a.check(fuller).passed()
		})
	}
	return cluster.Set{Cluster: a.Cluster, Slots: slots}
}

// sift keeps, in place, the slots that pass one filter. If the filter aborts on several
// nodes, the error is that of the lowest name, so that it does not depend on the slots.
func (a *attempt) sift(f *filter, slots []int32) []int32 {
	if bulk, ok := f.Filter.(framework.BulkFilter); ok {
		return bulk.Sift(cluster.Set{Cluster: a.Cluster, Slots: slots})
	}
	passed := slots[:0]
	var aborted *cluster.Node
	for _, slot := range slots {
		node := a.Cluster.Nodes[slot]
		code := f.Check(node)
		if code == framework.Pass {
			passed = append(passed, slot)
		} else if code == framework.Abort && (aborted == nil || node.Name < aborted.Name) {
			aborted = node
		}
	}
	if aborted != nil {
		a.abort("running %q filter plugin", f.name, f.Explain(aborted, framework.Abort).Text)
		return nil
	}
	return passed
}

// checkWithNominees filters one node twice, as kube-scheduler does: with the nominated pods that the pod must
// leave room for, and then without them, because they may never come and so cannot satisfy an affinity.
// If the first check fails, it adds the nominees to the pod's blockers.
func (a *attempt) checkWithNominees(node *cluster.Node) status {
	if len(node.Nominees) == 0 {
		return a.check(node)
	}
	fuller := a.withNominees(node)
	if fuller != nil {
		if result := a.check(fuller); !result.passed() {
			a.blockers.nominees = true
			return result
		}
	}
	return a.check(node)
}

// check runs the filters in order on a node, or on a copy of one with other pods.
func (a *attempt) check(node *cluster.Node) status {
	for i := range a.filters {
		f := &a.filters[i]
		var code framework.Code
		switch {
		case f.column != nil && (f.scope == framework.NodeObject || !node.Altered()):
			code = framework.Code(f.column.Values[node.Slot])
		case f.filterPlugin == extenders && node != a.Cluster.Nodes[node.Slot]:
			// The extenders saw only the real node, so they have no say on a copy.
		default:
			code = f.Check(node)
		}
		if code != framework.Pass {
			return status{by: f, code: code}
		}
	}
	return status{}
}

// yieldsTo reports whether a pod must leave room for a pod that is nominated to a node.
func yieldsTo(pod, nominee *cluster.Pod) bool {
	return nominee.Priority >= pod.Priority && nominee.Key != pod.Key
}

func (a *attempt) yieldsToAnyNominee() bool {
	for node := range a.Cluster.Nominated() {
		if slices.ContainsFunc(node.Nominees, func(nominee *cluster.Pod) bool { return yieldsTo(a.Pod, nominee) }) {
			return true
		}
	}
	return false
}

// withNominees returns a copy of the node that also holds the nominees to which
// the pod yields, or nil if there are none. The copy is valid until the next call.
func (a *attempt) withNominees(node *cluster.Node) (fuller *cluster.Node) {
	for _, nominee := range node.Nominees {
		if !yieldsTo(a.Pod, nominee) {
			continue
		}
		if fuller == nil {
			a.nodeCopy.Reset(node)
			fuller = &a.nodeCopy.Node
		}
		a.nodeCopy.Add(nominee)
	}
	return fuller
}
