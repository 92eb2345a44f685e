package explain

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/filter"
)

// groupTarget is a target such as podgroup/train or ml/pg/train.
type groupTarget struct {
	kinds     []eventlog.Kind
	namespace string
	name      filter.Pattern
}

func parseGroupTarget(target, namespace string) (groupTarget, bool) {
	parts := strings.Split(target, "/")
	if len(parts) == 3 {
		namespace = parts[0]
		parts = parts[1:]
	}
	if len(parts) != 2 || parts[1] == "" {
		return groupTarget{}, false
	}
	kinds := eventlog.ParseKinds(parts[0])
	return groupTarget{kinds: kinds, namespace: namespace, name: filter.Pattern(parts[1])}, len(kinds) > 0 && kinds[0].IsGroup()
}

func (t groupTarget) matches(key eventlog.GroupKey) bool {
	return slices.Contains(t.kinds, key.Kind) && (t.namespace == "" || t.namespace == key.Namespace) && t.name.Matches(key.Name)
}

// groupMembers has the pods of each group that a target matches.
type groupMembers map[eventlog.GroupKey]map[eventlog.Ref]bool

// findGroup matches the members of a group. There may be none.
func (q *lookup) findGroup(ctx context.Context, index *store.Pods, t groupTarget) (match, error) {
	groups, err := q.groupsMatching(ctx, t)
	if err != nil {
		return match{}, err
	}
	key, err := q.oneGroup(groups, t)
	if err != nil {
		return match{}, err
	}
	pods, err := index.Find(ctx, store.Query{Namespace: key.Namespace, Name: "*"})
	pods = slices.DeleteFunc(pods, func(pod store.Pod) bool { return !groups[key][pod.Ref] })
	return match{pods: pods, selected: true, group: key}, err
}

// groupsMatching takes the members at the horizon. If there are none, it takes those that there ever were, which takes a fold of the log.
func (q *lookup) groupsMatching(ctx context.Context, t groupTarget) (groupMembers, error) {
	state, err := q.present(ctx)
	if err != nil {
		return nil, err
	}
	groups := groupMembers{}
	hasMembers := false
	note := func(pod *projector.Pod) {
		if pod == nil || pod.Group == nil || !t.matches(pod.Group.Key) {
			return
		}
		if groups[pod.Group.Key] == nil {
			groups[pod.Group.Key] = map[eventlog.Ref]bool{}
		}
		groups[pod.Group.Key][pod.Ref] = true
		hasMembers = true
	}
	for _, group := range state.Groups() {
		if t.matches(group.Key) {
			groups[group.Key] = nil
		}
		for pod := range group.Members() {
			note(pod)
		}
	}
	if !hasMembers {
		err = q.eachPodVersion(ctx, note)
	}
	return groups, err
}

// oneGroup chooses the namespace as for a pod. Of several groups in it, it takes the one with most members.
func (q *lookup) oneGroup(groups groupMembers, t groupTarget) (eventlog.GroupKey, error) {
	keys := slices.SortedFunc(maps.Keys(groups), eventlog.GroupKey.Compare)
	if len(keys) == 0 {
		names := map[string]string{}
		for _, group := range q.atHorizon.Groups() {
			names[group.Key.Namespace+"/podgroup/"+group.Key.Name] = group.Key.Name
		}
		return eventlog.GroupKey{}, suggestNames(errors.Newf("no PodGroup matches %q", q.Target), string(t.name), names)
	}
	var namespaces []string
	for _, key := range keys {
		namespaces = append(namespaces, key.Namespace)
	}
	namespaces = slices.Compact(namespaces)
	namespace := onlyNamespace(namespaces, t.namespace)
	if namespace == "" {
		return eventlog.GroupKey{}, inSeveralNamespaces(q.Target, namespaces)
	}
	keys = slices.DeleteFunc(keys, func(key eventlog.GroupKey) bool { return key.Namespace != namespace })
	return slices.MaxFunc(keys, func(a, b eventlog.GroupKey) int { return len(groups[a]) - len(groups[b]) }), nil
}

// withoutMembers answers for a group that never had a pod.
func (q *lookup) withoutMembers(ctx context.Context, key eventlog.GroupKey) (*Story, error) {
	g := q.gang(ctx, key)
	if g == nil {
		return nil, errors.Newf("the group %s has no pods, and this program cannot run the log's rules", key.Key)
	}
	g.Answer = append(q.gangAnswer(g), "No pod names it yet.")
	s := q.storyWithoutPod(g.Answer)
	s.Gang = g
	return s, nil
}

// findRun matches the first Decision after a header. If there is none, the question is about the group as it stood then.
func (q *lookup) findRun(ctx context.Context, index *store.Pods, seq uint64, header *eventlog.GroupDecision) (match, error) {
	if header.Count > 0 && seq < q.horizon.Seq {
		found, err := q.findEvent(ctx, index, strconv.FormatUint(seq+1, 10), "")
		found.group = header.Group
		return found, err
	}
	q.At = seq
	if err := q.setHorizon(ctx); err != nil {
		return match{}, err
	}
	key := header.Group
	return q.findGroup(ctx, index, groupTarget{kinds: []eventlog.Kind{key.Kind}, namespace: key.Namespace, name: filter.Pattern(key.Name)})
}

// membersOf returns nil unless the request names a group that has had members.
func (x *Explainer) membersOf(ctx context.Context, index *store.Pods, request Request) []store.Pod {
	t, isGroup := parseGroupTarget(request.Target, request.Namespace)
	if !isGroup {
		return nil
	}
	q := &lookup{Explainer: x, Request: request}
	if err := q.setHorizon(ctx); err != nil {
		return nil
	}
	found, _ := q.findGroup(ctx, index, t) // The search for a pod of that name gives the error.
	return found.pods
}
