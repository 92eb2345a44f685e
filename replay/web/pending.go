package web

import (
	"cmp"
	"context"
	"net/url"
	"slices"

	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/scheduler"
)

const (
	maxReasons   = 100
	podsOfReason = 8
)

// pending is the answer of /api/v1/pending.
type pending struct {
	moment
	Total  int       `json:"total"`
	Groups []*reason `json:"groups"` // the largest first
}

// reason is the pods that wait for the same thing.
type reason struct {
	Reason string           `json:"reason"`
	Count  int              `json:"count"`
	Pods   []census.Pending `json:"pods"` // the longest wait first
}

func (r *reading) pending(ctx context.Context, query url.Values) (*pending, error) {
	asked, err := pagingOf(query, 500, 5000)
	at, atErr := r.moment(ctx, query)
	if err := cmp.Or(err, atErr); err != nil {
		return nil, err
	}
	var pods []census.Pending
	if err := r.states.with(ctx, at.Seq, func(core *scheduler.Core) { pods = census.Take(core, at.AsOf, census.Filter{}).Pending }); err != nil {
		return nil, err
	}
	p := &pending{moment: at, Total: len(pods), Groups: groupByReason(pods)}
	for _, group := range p.Groups {
		shown := paging{limit: podsOfReason}
		if group.Reason == query.Get("reason") {
			shown = asked
		}
		group.Pods = cut(group.Pods, shown)
	}
	return p, nil
}

func groupByReason(pods []census.Pending) []*reason {
	groups := []*reason{}
	byReason := map[string]*reason{}
	gists := map[string]string{}
	for _, pod := range pods {
		if gists[pod.Reason] == "" {
			gists[pod.Reason] = census.Gist(pod.Reason)
		}
		text := gists[pod.Reason]
		if pod.NominatedNode != "" {
			text = "Nominated to a node, where victims have yet to leave"
		}
		if byReason[text] == nil && len(groups) >= maxReasons {
			text = "Other reasons"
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
