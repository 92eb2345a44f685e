package tenant

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/cockroachdb/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/scheduler"
)

// ErrNotFound is all that a tenant learns about a pod that never was, or that is someone else's.
var ErrNotFound = errors.New("the log has no such pod in this namespace")

// Namespace is the one that has a name now, as the API server tells it.
type Namespace struct {
	Name    string
	UID     types.UID
	Created time.Time
}

// Question asks about one pod.
type Question struct {
	Namespace Namespace
	// Pod is a name, a UID, or the number of a decision that placed or evicted the pod.
	Pod string
	// Node may name a node whose result is to be shown in any case.
	Node string
}

// Explain answers a question from a log. Any error but ErrNotFound may name other namespaces, and is not for the tenant.
func Explain(ctx context.Context, log eventlog.Log, options scheduler.Options, q Question) (*Explanation, error) {
	// The log's index would take an empty name, or one with a wildcard, as a pattern.
	if len(validation.IsDNS1123Label(q.Namespace.Name)) > 0 || len(validation.IsDNS1123Subdomain(q.Pod)) > 0 {
		return nil, ErrNotFound
	}
	l, err := newLookup(ctx, log, q.Namespace)
	if err != nil {
		return nil, err
	}
	pod, err := l.find(ctx, q.Pod)
	if err != nil {
		return nil, err
	}
	story, err := explain.New(log, options).Explain(ctx, explain.Request{Target: string(pod.UID), Namespace: pod.Namespace})
	if errors.Is(err, explain.ErrNotFound) {
		return nil, ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	ref := eventlog.RefOf(story.Facts.Pod)
	own, err := l.owns(ctx, ref, story.Facts.Pod.CreationTimestamp.Time)
	if err != nil {
		return nil, err
	}
	if !own || ref != pod {
		return nil, ErrNotFound
	}
	explanation := newView(story).explanation(q.Node)
	explanation.Others, err = l.others(ctx, story.Others)
	return explanation, err
}

// lookup finds the pods of one namespace.
type lookup struct {
	log       eventlog.Log
	namespace Namespace
	index     *store.Pods
	span      store.Range
	present   *projector.State // loaded when it is first needed
}

func newLookup(ctx context.Context, log eventlog.Log, namespace Namespace) (*lookup, error) {
	index, err := store.OpenPods(ctx, log)
	if err != nil {
		return nil, err
	}
	span, err := store.RangeOf(ctx, log)
	return &lookup{log: log, namespace: namespace, index: index, span: span}, err
}

// find returns the latest pod that the target stands for.
func (l *lookup) find(ctx context.Context, target string) (eventlog.Ref, error) {
	for _, query := range []store.Query{{Namespace: l.namespace.Name, Name: target}, {Namespace: l.namespace.Name, UID: types.UID(target)}} {
		pods, err := l.index.Find(ctx, query)
		if err != nil {
			return eventlog.Ref{}, err
		}
		if len(pods) > 0 {
			return pods[len(pods)-1].Ref, nil
		}
	}
	return l.findByDecision(ctx, target)
}

// findByDecision also looks among the victims, since a victim's Event gives the number of its preemptor's decision.
func (l *lookup) findByDecision(ctx context.Context, number string) (eventlog.Ref, error) {
	seq, err := strconv.ParseUint(number, 10, 64)
	if err != nil || seq <= l.span.Oldest.Seq || seq > l.span.Newest.Seq {
		return eventlog.Ref{}, ErrNotFound
	}
	frame, err := eventlog.Locate(ctx, l.log, seq)
	if err != nil {
		return eventlog.Ref{}, err
	}
	chunk, err := eventlog.ReadChunk(ctx, l.log, frame.Index)
	if err != nil {
		return eventlog.Ref{}, err
	}
	if d, ok := chunk.Events[seq-frame.First].Body.(*eventlog.Decision); ok {
		for _, pod := range slices.Concat([]eventlog.Ref{d.Pod}, d.Victims) {
			if pod.Namespace == l.namespace.Name {
				return pod, nil
			}
		}
	}
	return eventlog.Ref{}, ErrNotFound
}

// owns reports whether a pod was made in the tenant's namespace, and not in an earlier one of that name. The times of
// creation come first, because the log has pods and namespaces from separate watches, in no certain order.
func (l *lookup) owns(ctx context.Context, pod eventlog.Ref, created time.Time) (bool, error) {
	switch {
	case pod.Namespace != l.namespace.Name, created.Before(l.namespace.Created):
		return false, nil
	case created.After(l.namespace.Created):
		return true, nil
	}
	return l.ownsByLog(ctx, pod)
}

// ownsByLog decides for a pod that was made in the same second as the namespace. In doubt, it says no.
func (l *lookup) ownsByLog(ctx context.Context, ref eventlog.Ref) (_ bool, err error) {
	if l.present == nil {
		l.present, err = store.StateAt(ctx, l.log, l.span.Newest.Seq)
		if err != nil {
			return false, err
		}
	}
	key := eventlog.Key{Name: l.namespace.Name}
	namespace := l.present.Get(eventlog.KindNamespace, key)
	pods, err := l.index.Find(ctx, store.Query{Namespace: ref.Namespace, UID: ref.UID})
	if err != nil || len(pods) == 0 || namespace == nil || namespace.UID != l.namespace.UID {
		return false, err
	}
	pod := pods[0]
	if namespace.Since < pod.First {
		return true, nil
	}
	goneBefore := pod.Last < namespace.Since && l.present.PodOf(ref) == nil
	if goneBefore {
		return false, nil
	}
	then, err := store.StateAt(ctx, l.log, max(pod.First, l.span.Oldest.Seq))
	if err != nil {
		return false, err
	}
	earlier := then.Get(eventlog.KindNamespace, key)
	return earlier == nil || earlier.UID == l.namespace.UID, nil
}

func (l *lookup) others(ctx context.Context, all []explain.Other) (kept []Other, err error) {
	for _, other := range all[:min(len(all), maxOthers)] {
		own, err := l.owns(ctx, other.Ref, other.Created)
		if err != nil {
			return nil, err
		}
		if own {
			kept = append(kept, Other{UID: other.UID, Fate: other.Fate, Node: other.Node, Time: other.Time})
		}
	}
	return kept, nil
}
