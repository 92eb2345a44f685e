package extender

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

// Candidate is a node on which evicting Victims would make room.
type Candidate struct {
	Node       string
	Victims    []*corev1.Pod
	Violations int // broken disruption budgets
}

// Preempt passes the candidates through each interested extender in turn. An extender may drop a
// candidate, or name other victims among podsOn its node. An Answer with an Error has no Nodes.
func (s *Set) Preempt(ctx context.Context, pod *corev1.Pod, candidates []Candidate, podsOn func(node string) []*corev1.Pod) *eventlog.Answer {
	answer := &eventlog.Answer{Pod: eventlog.RefOf(pod), Topic: eventlog.TopicPreempt}
	left := map[string]Candidate{}
	replies := map[string]eventlog.NodeAnswer{}
	for _, candidate := range candidates {
		left[candidate.Node] = candidate
		replies[candidate.Node] = eventlog.NodeAnswer{Name: candidate.Node, Reply: eventlog.ReplyRefused}
	}
	for _, c := range s.clients {
		if c.PreemptVerb == "" || len(left) == 0 || !Interested(&c.Extender, pod) {
			continue
		}
		if kept, err := c.preempt(ctx, pod, left, podsOn); err == nil {
			left = kept
		} else if !c.passOver(ctx, pod, err) {
			answer.Error = err.Error()
			return answer
		}
	}
	for node, candidate := range left {
		reply := eventlog.NodeAnswer{Name: node, Reply: eventlog.ReplyApproved, Violations: candidate.Violations}
		for _, victim := range candidate.Victims {
			reply.Victims = append(reply.Victims, eventlog.RefOf(victim))
		}
		replies[node] = reply
	}
	answer.Nodes = byName(replies)
	return answer
}

func (c *client) preempt(ctx context.Context, pod *corev1.Pod, asked map[string]Candidate, podsOn func(string) []*corev1.Pod) (map[string]Candidate, error) {
	var reply extenderv1.ExtenderPreemptionResult
	if err := c.call(ctx, c.PreemptVerb, c.preemptionArgs(pod, asked), &reply); err != nil {
		return nil, err
	}
	kept := map[string]Candidate{}
	for _, node := range slices.Sorted(maps.Keys(reply.NodeNameToMetaVictims)) {
		named := reply.NodeNameToMetaVictims[node]
		if _, ok := asked[node]; !ok {
			return nil, c.invalidf("claims a node %q which is not a candidate", node)
		}
		if named == nil || len(named.Pods) == 0 {
			if c.Ignorable {
				continue
			}
			return nil, c.invalidf("expected at least one victim pod on node %q", node)
		}
		victims, err := c.findVictims(node, named.Pods, slices.Concat(asked[node].Victims, podsOn(node)))
		if err != nil {
			return nil, err
		}
		kept[node] = Candidate{Node: node, Victims: victims, Violations: int(max(named.NumPDBViolations, 0))}
	}
	return kept, nil
}

func (c *client) findVictims(node string, named []*extenderv1.MetaPod, pods []*corev1.Pod) ([]*corev1.Pod, error) {
	var victims []*corev1.Pod
	for _, meta := range named {
		if meta == nil {
			return nil, c.invalidf("names a victim with no UID on node %q", node)
		}
		i := slices.IndexFunc(pods, func(p *corev1.Pod) bool { return string(p.UID) == meta.UID })
		if i < 0 {
			return nil, c.invalidf("claims to preempt pod (UID: %q) on node %q, but the pod is not found on that node", meta.UID, node)
		}
		if !slices.Contains(victims, pods[i]) {
			victims = append(victims, pods[i])
		}
	}
	return victims, nil
}

func (c *client) preemptionArgs(pod *corev1.Pod, candidates map[string]Candidate) extenderv1.ExtenderPreemptionArgs {
	if !c.NodeCacheCapable {
		whole := map[string]*extenderv1.Victims{}
		for node, candidate := range candidates {
			whole[node] = &extenderv1.Victims{Pods: candidate.Victims, NumPDBViolations: int64(candidate.Violations)}
		}
		return extenderv1.ExtenderPreemptionArgs{Pod: pod, NodeNameToVictims: whole}
	}
	brief := map[string]*extenderv1.MetaVictims{}
	for node, candidate := range candidates {
		victims := &extenderv1.MetaVictims{NumPDBViolations: int64(candidate.Violations)}
		for _, victim := range candidate.Victims {
			victims.Pods = append(victims.Pods, &extenderv1.MetaPod{UID: string(victim.UID)})
		}
		brief[node] = victims
	}
	return extenderv1.ExtenderPreemptionArgs{Pod: pod, NodeNameToMetaVictims: brief}
}
