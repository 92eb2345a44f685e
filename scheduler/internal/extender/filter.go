package extender

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

// scoreScale stretches an extender's 0 to 10 over a plugin's 0 to 100.
const scoreScale = 10

// filterReply is an ExtenderFilterResult of whose nodes only the names are kept.
type filterReply struct {
	Nodes struct {
		Items []struct {
			Metadata struct{ Name string }
		}
	}
	NodeNames                               *[]string
	FailedNodes, FailedAndUnresolvableNodes map[string]string
	Error                                   string
}

// Filter passes the nodes through each interested extender in turn, and has the survivors
// scored if there are several. An Answer with an Error has no Nodes.
func (s *Set) Filter(ctx context.Context, pod *corev1.Pod, nodes []*corev1.Node) *eventlog.Answer {
	answer := &eventlog.Answer{Pod: eventlog.RefOf(pod), Topic: eventlog.TopicFilter}
	replies := map[string]eventlog.NodeAnswer{}
	for _, c := range s.clients {
		if c.FilterVerb == "" || len(nodes) == 0 || !Interested(&c.Extender, pod) {
			continue
		}
		refused, err := c.filter(ctx, pod, nodes)
		if err != nil && !c.passOver(ctx, pod, err) {
			answer.Error = err.Error()
			return answer
		}
		maps.Copy(replies, refused)
		nodes = slices.DeleteFunc(slices.Clone(nodes), func(n *corev1.Node) bool {
			_, gone := refused[n.Name]
			return gone
		})
	}
	scores := s.prioritize(ctx, pod, nodes)
	if err := ctx.Err(); err != nil {
		answer.Error = err.Error()
		return answer
	}
	for _, node := range nodes {
		replies[node.Name] = eventlog.NodeAnswer{Name: node.Name, Reply: eventlog.ReplyApproved, Score: scores[node.Name]}
	}
	answer.Nodes = byName(replies)
	return answer
}

// filter returns the answers for the nodes that the extender did not keep.
func (c *client) filter(ctx context.Context, pod *corev1.Pod, nodes []*corev1.Node) (map[string]eventlog.NodeAnswer, error) {
	var reply filterReply
	if err := c.call(ctx, c.FilterVerb, c.args(pod, nodes), &reply); err != nil {
		return nil, err
	}
	if reply.Error != "" {
		return nil, c.failure(reply.Error)
	}
	refused := make(map[string]eventlog.NodeAnswer, len(nodes))
	for _, node := range nodes {
		a := eventlog.NodeAnswer{Name: node.Name, Reply: eventlog.ReplyUnresolvable}
		if reason, ok := reply.FailedAndUnresolvableNodes[node.Name]; ok {
			a.Reason = c.clean(reason)
		} else if reason, ok := reply.FailedNodes[node.Name]; ok {
			a.Reply = eventlog.ReplyRefused
			a.Reason = c.clean(reason)
		}
		refused[node.Name] = a
	}
	var kept []string
	if c.NodeCacheCapable && reply.NodeNames != nil {
		kept = *reply.NodeNames
		for _, name := range kept {
			if _, asked := refused[name]; !asked {
				return nil, c.invalidf("claims a filtered node %q which is not found in the input node list", name)
			}
		}
	} else {
		for _, item := range reply.Nodes.Items {
			kept = append(kept, item.Metadata.Name)
		}
	}
	for _, name := range kept {
		delete(refused, name)
	}
	return refused, nil
}

// prioritize asks all extenders at once. One that fails adds nothing, ignorable or not.
func (s *Set) prioritize(ctx context.Context, pod *corev1.Pod, nodes []*corev1.Node) map[string]int64 {
	lists := make([]extenderv1.HostPriorityList, len(s.clients))
	var calls sync.WaitGroup
	for i, c := range s.clients {
		if c.PrioritizeVerb == "" || len(nodes) < 2 || !Interested(&c.Extender, pod) {
			continue
		}
		calls.Go(func() {
			if err := c.call(ctx, c.PrioritizeVerb, c.args(pod, nodes), &lists[i]); err != nil {
				lists[i] = nil
				slog.WarnContext(ctx, "going on without an extender's scores", "pod", eventlog.RefOf(pod).String(), "error", err.Error())
			}
		})
	}
	calls.Wait()
	scores := map[string]int64{}
	for i, list := range lists {
		for _, host := range list {
			scores[host.Host] += host.Score * s.clients[i].Weight * scoreScale
		}
	}
	return scores
}

func (c *client) args(pod *corev1.Pod, nodes []*corev1.Node) extenderv1.ExtenderArgs {
	if c.NodeCacheCapable {
		names := make([]string, len(nodes))
		for i, node := range nodes {
			names[i] = node.Name
		}
		return extenderv1.ExtenderArgs{Pod: pod, NodeNames: &names}
	}
	list := &corev1.NodeList{Items: make([]corev1.Node, len(nodes))}
	for i, node := range nodes {
		list.Items[i] = *node
	}
	return extenderv1.ExtenderArgs{Pod: pod, Nodes: list}
}

func byName(replies map[string]eventlog.NodeAnswer) []eventlog.NodeAnswer {
	var sorted []eventlog.NodeAnswer
	for _, name := range slices.Sorted(maps.Keys(replies)) {
		sorted = append(sorted, replies[name])
	}
	return sorted
}
