package web

import (
	"cmp"
	"context"
	"net/url"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/words"
	"github.com/berth-scheduler/berth/scheduler"
)

const (
	maxReasons        = 100
	podsOfReason      = 8
	reasonsOfWorkload = 20
	podsOfWorkload    = 3 // for each of its reasons
	workloadsListed   = 50
	otherReasons      = "Other reasons"
)

// pending is the answer of /api/v1/pending. All of it is of the pods that the query's filters keep.
type pending struct {
	moment
	Total       int       `json:"total"`
	Groups      []*reason `json:"groups"` // by what all nodes say, the largest first
	LongestWait string    `json:"longestWait"`

	// Pods is a part of the whole list, if the query names a reason. Otherwise Workloads is a part of the workloads, the largest first.
	Pods          []waiting          `json:"pods,omitempty"`
	Reasons       []*reason          `json:"reasons"` // as in berth explain, across workloads and without their pods
	Workloads     []*waitingWorkload `json:"workloads"`
	WorkloadCount int                `json:"workloadCount"`
}

// waiting is a pending pod, with its wait as the commands write it.
type waiting struct {
	census.Pending
	Wait string `json:"wait"`
}

// reason is the pods that wait for the same thing.
type reason struct {
	Reason string    `json:"reason"`
	Count  int       `json:"count"`
	Pods   []waiting `json:"pods"` // the longest wait first
}

// waitingWorkload is a workload's pending pods. Those of a namespace that have no controller count as one, without kind or name.
type waitingWorkload struct {
	census.WorkloadName
	Count   int       `json:"count"`
	Reasons []*reason `json:"reasons"` // as in berth explain, the largest first

	pods []waiting
}

func (r *reading) pending(ctx context.Context, query url.Values) (*pending, error) {
	asked, err := pagingOf(query, 500, 5000)
	at, atErr := r.moment(ctx, query)
	if err := cmp.Or(err, atErr); err != nil {
		return nil, err
	}
	var all []census.Pending
	if err := r.states.with(ctx, at.Seq, func(core *scheduler.Core) { all = census.Take(core, at.AsOf, census.Filter{}).Pending }); err != nil {
		return nil, err
	}
	why := remembering((*census.Pending).Why)
	pods := filterWaiting(all, query, why)
	p := &pending{moment: at, Total: len(pods), Groups: groupByReason(pods, remembering(gistOf), maxReasons), Workloads: []*waitingWorkload{}}
	p.Reasons = groupByReason(pods, why, maxReasons)
	for _, group := range p.Reasons {
		group.Pods = []waiting{}
	}
	if len(pods) > 0 {
		p.LongestWait = pods[0].Wait
	}
	for _, group := range p.Groups {
		shown := paging{limit: podsOfReason}
		if group.Reason == query.Get("reason") {
			shown = asked
			p.Pods = cut(group.Pods, asked)
		}
		group.Pods = cut(group.Pods, shown)
	}
	if query.Has("why") {
		p.Pods = cut(pods, asked)
	} else if !query.Has("reason") {
		p.listWorkloads(pods, why, asked.offset)
	}
	return p, nil
}

// filterWaiting applies ?namespace=, ?why=, which may be * for any reason, and ?workload=, which is KIND/NAME, or "-" for the pods that have no controller.
func filterWaiting(all []census.Pending, query url.Values, why func(*census.Pending) string) (pods []waiting) {
	allows := func(parameter, value string) bool { return !query.Has(parameter) || query.Get(parameter) == value }
	for i := range all {
		pod := &all[i]
		workload := "-"
		if pod.Workload.Name != "" {
			workload = pod.Workload.Kind + "/" + pod.Workload.Name
		}
		if allows("namespace", pod.Namespace) && allows("workload", workload) && (query.Get("why") == "*" || allows("why", why(pod))) {
			pods = append(pods, waiting{Pending: *pod, Wait: words.Wait(pod.WaitSeconds)})
		}
	}
	return pods
}

func (p *pending) listWorkloads(pods []waiting, why func(*census.Pending) string, offset int) {
	byName := map[census.WorkloadName]*waitingWorkload{}
	for _, pod := range pods {
		name := pod.Workload
		name.Namespace = pod.Namespace
		if byName[name] == nil {
			byName[name] = &waitingWorkload{WorkloadName: name}
			p.Workloads = append(p.Workloads, byName[name])
		}
		byName[name].Count++
		byName[name].pods = append(byName[name].pods, pod)
	}
	slices.SortStableFunc(p.Workloads, func(a, b *waitingWorkload) int { return b.Count - a.Count })
	p.WorkloadCount = len(p.Workloads)
	p.Workloads = cut(p.Workloads, paging{offset: offset, limit: workloadsListed})
	for _, w := range p.Workloads {
		w.Reasons = groupByReason(w.pods, why, reasonsOfWorkload)
		for _, group := range w.Reasons {
			group.Pods = cut(group.Pods, paging{limit: podsOfWorkload})
		}
	}
}

func gistOf(pod *census.Pending) string {
	if pod.NominatedNode != "" {
		return "Nominated to a node, where victims have yet to leave"
	}
	return census.Gist(pod.Reason)
}

// remembering words each reason once, since that takes regular expressions and thousands of pods may share one.
func remembering(word func(*census.Pending) string) func(*census.Pending) string {
	type cause struct {
		reason    string
		nominated bool
		group     eventlog.GroupKey
	}
	known := map[cause]string{}
	return func(pod *census.Pending) string {
		key := cause{reason: pod.Reason, nominated: pod.NominatedNode != "", group: pod.Group}
		if known[key] == "" {
			known[key] = word(pod)
		}
		return known[key]
	}
}

// groupByReason gathers the reasons beyond the most in one more group.
func groupByReason(pods []waiting, word func(*census.Pending) string, most int) []*reason {
	groups := []*reason{}
	byReason := map[string]*reason{}
	for _, pod := range pods {
		text := word(&pod.Pending)
		if byReason[text] == nil && len(groups) >= most {
			text = otherReasons
		}
		group := byReason[text]
		if group == nil {
			group = &reason{Reason: text}
			groups = append(groups, group)
			byReason[text] = group
		}
		group.Count++
		group.Pods = append(group.Pods, pod)
	}
	slices.SortStableFunc(groups, func(a, b *reason) int { return cmp.Compare(b.Count, a.Count) })
	return groups
}
