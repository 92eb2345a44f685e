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

// outside is the code that Berth calls and cannot replay: extenders, the device
// allocator, and the binding steps of an embedding program. It is safe for concurrent use.
type outside struct {
	extenders    *extender.Set
	hooks        *custom.Hooks
	recorder     *recorder.Recorder
	callsOnBinds bool
}

func newOutside(cfg *config.Config, registry scheduler.Registry, rec *recorder.Recorder) (*outside, error) {
	hooks, err := registry.Plugins().Hooks(cfg)
	if err != nil {
		return nil, err
	}
	extenders, err := extender.New(cfg.Extenders)
	if err != nil {
		return nil, err
	}
	o := &outside{extenders: extenders, hooks: hooks, recorder: rec, callsOnBinds: registry.Plugins().Hooked(cfg)}
	for i := range cfg.Extenders {
		o.callsOnBinds = o.callsOnBinds || cfg.Extenders[i].BindVerb != ""
	}
	return o, nil
}

// keepWhole reports whether anything is to be shown untrimmed objects.
func keepWhole(cfg *config.Config, registry scheduler.Registry) bool {
	return len(cfg.Extenders) > 0 || registry.Plugins().Hooked(cfg)
}

func (o *outside) close() { o.extenders.Close() }

// answer gives an error, or a reply for every node asked about: the core would ask again about one without.
func (o *outside) answer(ctx context.Context, q *scheduler.Question) *eventlog.Answer {
	if q.Topic == eventlog.TopicDevices {
		return q.Allocate(ctx)
	}
	pod := o.pod(q.Pod)
	switch {
	case pod == nil:
		return &eventlog.Answer{Pod: q.Pod, Topic: q.Topic, Error: "pod does not exist any more"}
	case q.Topic == eventlog.TopicPreempt:
		return o.preempt(ctx, pod, q.Candidates)
	default:
		return o.filter(ctx, pod, q.Nodes)
	}
}

func (o *outside) filter(ctx context.Context, pod *corev1.Pod, names []string) *eventlog.Answer {
	var nodes []*corev1.Node
	var gone []eventlog.NodeAnswer
	for _, name := range names {
		if node, ok := o.recorder.Node(name); ok {
			nodes = append(nodes, node)
		} else {
			gone = append(gone, eventlog.NodeAnswer{Name: name, Reply: eventlog.ReplyUnresolvable, Reason: "node(s) were deleted"})
		}
	}
	return completed(o.extenders.Filter(ctx, pod, nodes), gone)
}

func (o *outside) preempt(ctx context.Context, pod *corev1.Pod, candidates []scheduler.Candidate) *eventlog.Answer {
	var offered []extender.Candidate
	var gone []eventlog.NodeAnswer
	residents := map[string][]eventlog.Ref{}
	for _, c := range candidates {
		residents[c.Node] = c.Pods
		if victims := o.pods(c.Victims); len(victims) > 0 {
			offered = append(offered, extender.Candidate{Node: c.Node, Victims: victims, Violations: c.Violations})
		} else {
			gone = append(gone, eventlog.NodeAnswer{Name: c.Node, Reply: eventlog.ReplyRefused})
		}
	}
	return completed(o.extenders.Preempt(ctx, pod, offered, func(node string) []*corev1.Pod { return o.pods(residents[node]) }), gone)
}

// completed adds replies for what was deleted after the question was put. The
// deletion is on its way to the log, and wakes the pod.
func completed(answer *eventlog.Answer, gone []eventlog.NodeAnswer) *eventlog.Answer {
	if answer.Error == "" && len(gone) > 0 {
		answer.Nodes = append(answer.Nodes, gone...)
		slices.SortFunc(answer.Nodes, func(a, b eventlog.NodeAnswer) int { return strings.Compare(a.Name, b.Name) })
	}
	return answer
}

// pod returns that incarnation of a pod untrimmed, or nil.
func (o *outside) pod(ref eventlog.Ref) *corev1.Pod {
	if pod, ok := o.recorder.Pod(ref.Key); ok && pod.UID == ref.UID {
		return pod
	}
	return nil
}

func (o *outside) pods(refs []eventlog.Ref) (pods []*corev1.Pod) {
	for _, ref := range refs {
		if pod := o.pod(ref); pod != nil {
			pods = append(pods, pod)
		}
	}
	return pods
}
