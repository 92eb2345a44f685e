package explain

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/lists"
	"github.com/berth-scheduler/berth/replay/words"
)

// ErrNotFound marks the error for a pod, event or node that the log does not hold.
var ErrNotFound = errors.New("not found")

func notFound(format string, args ...any) error {
	return errors.Mark(errors.Newf(format, args...), ErrNotFound)
}

var annotation = regexp.MustCompile(`^(?:berth/decision[:=] ?)?([0-9]+)(?::([0-9a-f]+))?$`)

var ownerKinds = map[string]string{
	"deploy": "Deployment", "deployment": "Deployment", "rs": "ReplicaSet", "replicaset": "ReplicaSet",
	"sts": "StatefulSet", "statefulset": "StatefulSet", "ds": "DaemonSet", "daemonset": "DaemonSet",
	"job": "Job", "cj": "CronJob", "cronjob": "CronJob", "rc": "ReplicationController", "replicationcontroller": "ReplicationController",
	"po": "Pod", "pod": "Pod",
}

// KindNamed returns the kind of controller, or Pod, for which kubectl takes a word such as sts or deployments.apps. Any other gives "".
func KindNamed(word string) string {
	word, _, _ = strings.Cut(strings.ToLower(word), ".")
	return cmp.Or(ownerKinds[word], ownerKinds[strings.TrimSuffix(word, "s")])
}

// match is the pods that a target names, oldest first.
type match struct {
	pods     []store.Pod
	byOwner  bool
	owner    store.Owner       // the controller, if byOwner
	selected bool              // by a pattern or a selector
	group    eventlog.GroupKey // the group, if the target names one
	pinned   types.UID         // the one that is meant, if the target says
	event    eventlog.Event    // the decision or verdict that is meant, if the target says
}

// Find returns the pods that a name, UID, owner or group stands for, oldest first, and the query that
// found them. With ErrNotFound it returns a query for each thing that the target may mean.
func (x *Explainer) Find(ctx context.Context, target, namespace string) ([]store.Pod, []store.Query, error) {
	index, err := store.OpenPods(ctx, x.log)
	if err != nil {
		return nil, nil, err
	}
	if members := x.membersOf(ctx, index, Request{Target: target, Namespace: namespace}); len(members) > 0 {
		return members, nil, nil
	}
	found, query, err := search(ctx, index, target, namespace)
	if err != nil {
		return nil, interpretations(target, namespace), err
	}
	return found, []store.Query{query}, nil
}

func (q *lookup) find(ctx context.Context) (match, error) {
	index, err := store.OpenPods(ctx, q.log)
	if err != nil {
		return match{}, err
	}
	if t, isGroup := parseGroupTarget(q.Target, q.Namespace); isGroup {
		found, err := q.findGroup(ctx, index, t)
		if errors.Is(err, ErrNotFound) { // pg is a valid namespace too
			if named, err := q.findNamed(ctx, index); err == nil {
				return named, nil
			}
		}
		return found, err
	}
	if q.selects() {
		return q.findSelected(ctx, index)
	}
	parts := annotation.FindStringSubmatch(q.Target)
	if parts == nil || q.timeless {
		return q.findNamed(ctx, index)
	}
	found, err := q.findEvent(ctx, index, parts[1], parts[2])
	if errors.Is(err, ErrNotFound) && parts[1] == q.Target { // a number is a valid name too
		if named, err := q.findNamed(ctx, index); !errors.Is(err, ErrNotFound) {
			return named, err
		}
	}
	return found, err
}

func (q *lookup) findNamed(ctx context.Context, index *store.Pods) (match, error) {
	pods, query, err := search(ctx, index, q.Target, q.Namespace)
	if err != nil {
		return match{}, err
	}
	if pods[0].First > q.horizon.Seq {
		return match{}, notFound("%s did not exist yet at %s: it first appears at event %d", q.Target, q.horizon, pods[0].First)
	}
	if query.UID != "" {
		return q.incarnations(ctx, index, pods[0].Ref)
	}
	pods, err = oneNamespace(q.Target, q.born(pods))
	if err != nil || query.Owner.Name == "" {
		return match{pods: pods}, err
	}
	return match{pods: pods, byOwner: true, owner: namedOwner(query, pods[len(pods)-1])}, nil
}

// born drops the pods that came after the horizon.
func (q *lookup) born(pods []store.Pod) []store.Pod {
	return slices.DeleteFunc(pods, func(pod store.Pod) bool { return pod.First > q.horizon.Seq })
}

// incarnations matches one pod exactly, together with the others that have had its name.
func (q *lookup) incarnations(ctx context.Context, index *store.Pods, ref eventlog.Ref) (match, error) {
	pods, err := index.Find(ctx, store.Query{Namespace: ref.Namespace, Name: ref.Name})
	return match{pods: q.born(pods), pinned: ref.UID}, err
}

func search(ctx context.Context, index *store.Pods, target, namespace string) ([]store.Pod, store.Query, error) {
	queries := interpretations(target, namespace)
	if len(queries) == 0 {
		return nil, store.Query{}, errors.WithHint(notFound("%q names no pod", target),
			"give NAME, NAMESPACE/NAME, a UID, a decision's number, or an owner such as deploy/NAME")
	}
	for _, query := range queries {
		if pods, err := index.Find(ctx, query); err != nil || len(pods) > 0 {
			return pods, query, err
		}
	}
	return nil, store.Query{}, unknownPod(ctx, index, target, queries[0])
}

// interpretations lists what a target may mean, the likeliest first: "job/x" may also be a pod in the namespace "job".
func interpretations(target, namespace string) (list []store.Query) {
	parts := strings.Split(target, "/")
	name := parts[len(parts)-1]
	switch {
	case slices.Contains(parts, "") || len(parts) > 3:
		return nil
	case len(parts) == 1:
		return []store.Query{{Namespace: namespace, Name: name}, {UID: types.UID(name)}, {Namespace: namespace, Owner: store.Owner{Name: name}}}
	case len(parts) == 3:
		namespace = parts[0]
	}
	kind := KindNamed(parts[len(parts)-2])
	if kind == "Pod" {
		list = []store.Query{{Namespace: namespace, Name: name}}
	} else if kind != "" {
		list = []store.Query{{Namespace: namespace, Owner: store.Owner{Kind: kind, Name: name}}}
	}
	if len(parts) == 2 {
		return append(list, store.Query{Namespace: parts[0], Name: name}, store.Query{Namespace: parts[0], Owner: store.Owner{Name: name}},
			store.Query{Namespace: namespace, Owner: store.Owner{Kind: parts[0], Name: name}})
	}
	return list
}

// oneNamespace keeps the pods of the namespace that is meant.
func oneNamespace(target string, pods []store.Pod) ([]store.Pod, error) {
	namespaces := lists.Map(pods, func(pod store.Pod) string { return pod.Namespace })
	slices.Sort(namespaces)
	namespaces = slices.Compact(namespaces)
	namespace := onlyNamespace(namespaces, "")
	if namespace == "" {
		return nil, inSeveralNamespaces(target, namespaces)
	}
	return slices.DeleteFunc(pods, func(pod store.Pod) bool { return pod.Namespace != namespace }), nil
}

func inSeveralNamespaces(target string, namespaces []string) error {
	targets := lists.Map(namespaces, func(namespace string) string { return namespace + "/" + target })
	err := notFound("%s is in several namespaces: %s", target, words.Some(namespaces, 8))
	return WithMeant(errors.WithHint(err, "choose one with -n"), targets)
}

func (q *lookup) findEvent(ctx context.Context, index *store.Pods, number, hash string) (match, error) {
	seq, err := strconv.ParseUint(number, 10, 64)
	if err != nil || seq == 0 {
		return match{}, notFound("no event has the number %s", number)
	}
	chunk, err := q.chunk(ctx, seq)
	switch {
	case err != nil:
		return match{}, err
	case seq > q.horizon.Seq:
		return match{}, notFound("event %d had not happened yet at %s", seq, q.horizon)
	case !strings.HasPrefix(chunk.Frame.Hash.String(), hash):
		return match{}, errors.WithHint(notFound("event %d of this log is in a frame with the hash %s, not %s", seq, chunk.Frame.Hash, hash),
			"the pod was bound from another log, or this one was altered: see 'berth verify --cluster'")
	}
	e := chunk.Events[seq-chunk.Frame.First]
	if outcome, ok := e.Body.(*eventlog.Outcome); ok {
		e, err = q.event(ctx, outcome.Decision)
		if err != nil {
			return match{}, err
		}
	}
	if header, ok := e.Body.(*eventlog.GroupDecision); ok {
		return q.findRun(ctx, index, e.Seq, header)
	}
	ref, isAttempt := subject(e.Body)
	if ref.Name == "" {
		return match{}, errors.WithHint(notFound("event %d (%s) is about no pod", seq, e.Body.Type()),
			"'berth log --type Decision' lists the decisions")
	}
	found, err := q.incarnations(ctx, index, ref)
	if isAttempt {
		found.event = e
	}
	return found, err
}

func subject(body eventlog.Body) (pod eventlog.Ref, isAttempt bool) {
	switch body := body.(type) {
	case *eventlog.Decision:
		return body.Pod, body.Action != eventlog.ActionWithdraw
	case *eventlog.Verdict:
		return body.Pod, true
	case *eventlog.Deferral:
		return body.Pod, false
	case *eventlog.Answer:
		return body.Pod, false
	case *eventlog.Observed:
		if body.Kind == eventlog.KindPod {
			return body.Ref, false
		}
	}
	return eventlog.Ref{}, false
}
