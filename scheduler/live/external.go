package live

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/recorder"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/internal/custom"
	"github.com/berth-scheduler/berth/scheduler/internal/extender"
)

// external is the code that Berth calls and cannot replay: extenders, the device
// allocator, and the binding steps of an embedding program. It is safe for concurrent use.
type external struct {
	extenders    *extender.Set
	hooks        *custom.Hooks
	recorder     *recorder.Recorder
	callsOnBinds bool
}

func newExternal(cfg *config.Config, registry scheduler.Registry, rec *recorder.Recorder) (*external, error) {
	hooks, err := registry.Plugins().Hooks(cfg)
	if err != nil {
		return nil, err
	}
	extenders, err := extender.New(cfg.Extenders)
	if err != nil {
		return nil, err
	}
	e := &external{extenders: extenders, hooks: hooks, recorder: rec, callsOnBinds: registry.Plugins().Hooked(cfg)}
	for i := range cfg.Extenders {
		e.callsOnBinds = e.callsOnBinds || cfg.Extenders[i].BindVerb != ""
	}
	return e, nil
}

// keepWhole reports whether anything is to be shown untrimmed objects.
func keepWhole(cfg *config.Config, registry scheduler.Registry) bool {
	return len(cfg.Extenders) > 0 || registry.Plugins().Hooked(cfg)
}

func (e *external) close() { e.extenders.Close() }

// answer asks the allocator or the extenders. The result holds an error, or a reply for every node in the question,
// since the core would ask again about a node that had none.
func (e *external) answer(ctx context.Context, q *scheduler.Question) *eventlog.Answer {
	if q.Topic == eventlog.TopicDevices {
		return q.Allocate(ctx)
	}
	pod := e.pod(q.Pod)
	switch {
	case pod == nil:
		return &eventlog.Answer{Pod: q.Pod, Topic: q.Topic, Error: "pod does not exist any more"}
	case q.Topic == eventlog.TopicPreempt:
		return e.preempt(ctx, pod, q.Candidates)
	default:
		return e.filter(ctx, pod, q.Nodes)
	}
}

func (e *external) filter(ctx context.Context, pod *corev1.Pod, names []string) *eventlog.Answer {
	var nodes []*corev1.Node
	var gone []eventlog.NodeAnswer
	for _, name := range names {
		if node, ok := e.recorder.Node(name); ok {
			nodes = append(nodes, node)
		} else {
			gone = append(gone, eventlog.NodeAnswer{Name: name, Reply: eventlog.ReplyUnresolvable, Reason: "node(s) were deleted"})
		}
	}
	return withDeletedNodes(e.extenders.Filter(ctx, pod, nodes), gone)
}

func (e *external) preempt(ctx context.Context, pod *corev1.Pod, candidates []scheduler.Candidate) *eventlog.Answer {
	var candidatesToSend []extender.Candidate
	var gone []eventlog.NodeAnswer
	podsOnNode := map[string][]eventlog.Ref{}
	for _, c := range candidates {
		podsOnNode[c.Node] = c.Pods
		if victims := e.pods(c.Victims); len(victims) > 0 {
			candidatesToSend = append(candidatesToSend, extender.Candidate{Node: c.Node, Victims: victims, Violations: c.Violations})
		} else {
			gone = append(gone, eventlog.NodeAnswer{Name: c.Node, Reply: eventlog.ReplyRefused})
		}
	}
	return withDeletedNodes(e.extenders.Preempt(ctx, pod, candidatesToSend, func(node string) []*corev1.Pod { return e.pods(podsOnNode[node]) }), gone)
}

// withDeletedNodes adds replies for what was deleted after the question was put. The
// deletion is on its way to the log, and wakes the pod.
func withDeletedNodes(answer *eventlog.Answer, gone []eventlog.NodeAnswer) *eventlog.Answer {
	if answer.Error == "" && len(gone) > 0 {
		answer.Nodes = append(answer.Nodes, gone...)
		slices.SortFunc(answer.Nodes, func(a, b eventlog.NodeAnswer) int { return strings.Compare(a.Name, b.Name) })
	}
	return answer
}

// pod returns the untrimmed pod with that name and UID, or nil.
func (e *external) pod(ref eventlog.Ref) *corev1.Pod {
	if pod, ok := e.recorder.Pod(ref.Key); ok && pod.UID == ref.UID {
		return pod
	}
	return nil
}

func (e *external) pods(refs []eventlog.Ref) (pods []*corev1.Pod) {
	for _, ref := range refs {
		if pod := e.pod(ref); pod != nil {
			pods = append(pods, pod)
		}
	}
	return pods
}
