package explain

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/filter"
)

// selects reports whether the request names its pods by a pattern or a selector, and so may mean many.
func (q *lookup) selects() bool {
	return !q.Labels.Empty() || filter.Pattern(q.Target).HasWildcard()
}

// findSelected matches the pods of a request that selects them. Without a target, it takes any name.
func (q *lookup) findSelected(ctx context.Context, index *store.Pods) (match, error) {
	target := cmp.Or(q.Target, "*")
	pods, _, err := search(ctx, index, target, q.Namespace)
	if err != nil {
		return match{}, err
	}
	pods = q.born(pods)
	if !q.Labels.Empty() {
		pods, err = q.labelled(ctx, pods)
		target += " with the labels " + q.Labels.String()
	}
	if err == nil && len(pods) == 0 {
		err = notFound("up to %s, no pod matches %s", q.horizon, target)
	}
	return match{pods: pods, selected: true}, err
}

// labelled keeps the pods that match the selector at the horizon. If none does, it keeps those that ever did, which
// takes a fold of the log, since no index has labels.
func (q *lookup) labelled(ctx context.Context, pods []store.Pod) ([]store.Pod, error) {
	matched := map[eventlog.Ref]bool{}
	note := func(pod *projector.Pod) {
		if pod != nil && q.Labels.Matches(pod.Value.Labels) {
			matched[pod.Ref] = true
		}
	}
	state, err := q.present(ctx)
	if err != nil {
		return nil, err
	}
	for pod := range state.Pods() {
		note(pod)
	}
	if !slices.ContainsFunc(pods, func(pod store.Pod) bool { return matched[pod.Ref] }) {
		err = q.eachPodVersion(ctx, note)
	}
	return slices.DeleteFunc(pods, func(pod store.Pod) bool { return !matched[pod.Ref] }), err
}

// eachPodVersion visits every version of every pod up to the horizon. A deleted pod is nil.
func (q *lookup) eachPodVersion(ctx context.Context, visit func(*projector.Pod)) error {
	state, start, err := store.Oldest(ctx, q.log)
	if err != nil {
		return err
	}
	for pod := range state.Pods() {
		visit(pod)
	}
	for e, err := range eventlog.Events(ctx, q.log, start) {
		if err != nil || e.Seq > q.horizon.Seq {
			return err
		}
		if err := state.Apply(e); err != nil {
			return err
		}
		if o, ok := e.Body.(*eventlog.Observed); ok && o.Kind == eventlog.KindPod {
			visit(state.Pod(o.Key))
		}
	}
	return nil
}
