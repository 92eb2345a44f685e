package incident

import (
	"context"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/lists"
	"github.com/berth-scheduler/berth/replay/manifest"
	"github.com/berth-scheduler/berth/scheduler"
)

// mostTries bounds the kinds of pending pod that are tried, since each try looks at every node.
const mostTries = 200

// Refusal is the pending pods of one workload that a node turns away for one reason.
type Refusal struct {
	Workload Workload `json:"workload"`
	Pods     []string `json:"pods"` // namespace/name
	Reason   string   `json:"reason"`
	Plugins  []string `json:"plugins"`
	Link

	lacksRoom bool // and nothing else
}

// likePods are pending pods that get the same answer from a node.
type likePods struct {
	workload Workload
	spec     *projector.Spec
}

// findRefusals tries one of each kind of pending pod through the core, and keeps what it says of this node.
func (t *nodeTeller) findRefusals(ctx context.Context) {
	for i, pods := range t.pendingByKind() {
		if i >= mostTries {
			t.story.NotTried += len(pods)
			continue
		}
		report, err := t.scratch.Explain(ctx, pods[0].Key)
		if err != nil {
			t.story.NotTried += len(pods)
			continue
		}
		node := scheduler.NodeNamed(report.Nodes, t.Name)
		if node != nil && len(node.Failures) > 0 {
			t.addRefusal(pods, node.Failures)
		}
	}
	slices.SortStableFunc(t.story.TurnsAway, func(a, b Refusal) int { return len(b.Pods) - len(a.Pods) })
}

// pendingByKind returns the largest group first. It leaves out the pods that are made for another node.
func (t *nodeTeller) pendingByKind() [][]*projector.Pod {
	pending := t.state.PodsWhere(func(pod *projector.Pod) bool {
		isForOtherNode := staysWithNode(pod.Value) && manifest.PinnedNode(pod.Value) != t.Name
		return pod.Pending() && !pod.Terminating() && !isForOtherNode
	})
	groups := lists.GroupBy(pending, func(pod *projector.Pod) likePods {
		return likePods{workload: workloadOf(pod.Value), spec: pod.Spec}
	})
	slices.SortStableFunc(groups, func(a, b []*projector.Pod) int { return len(b) - len(a) })
	return groups
}

func (t *nodeTeller) addRefusal(pods []*projector.Pod, failures []scheduler.Failure) {
	r := Refusal{Workload: workloadOf(pods[0].Value), lacksRoom: len(failures) == 1 && failures[0].Plugin == "NodeResourcesFit"}
	var details []string
	for _, failure := range failures {
		r.Plugins = append(r.Plugins, failure.Plugin)
		details = append(details, failure.Detail)
		if failure.Plugin == "NodeAffinity" {
			break // the pod is meant for other nodes, so the room on this one is beside the point
		}
	}
	r.Reason = strings.Join(details, "; ")
	i := slices.IndexFunc(t.story.TurnsAway, func(other Refusal) bool { return other.Workload == r.Workload && other.Reason == r.Reason })
	if i < 0 {
		i = len(t.story.TurnsAway)
		target := explainTarget(kindPod, pods[0].Key, 0)
		target.Node = t.Name
		if t.At != "" {
			target.At = t.story.At.Seq
		}
		r.Link = t.Shell.link(target)
		t.story.TurnsAway = append(t.story.TurnsAway, r)
	}
	for _, pod := range pods {
		t.story.TurnsAway[i].Pods = append(t.story.TurnsAway[i].Pods, pod.String())
	}
}
