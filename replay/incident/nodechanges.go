package incident

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berth-scheduler/berth/projector"
)

// nodeWatcher tells what happens to nodes.
type nodeWatcher struct {
	query    *Query
	timeline *timeline
	all      nodeSet // every node that has existed during the walk
	// joining holds the new nodes that have not been ready yet. That is no loss, and its end is no recovery.
	joining map[string]bool
}

func (w *nodeWatcher) begin(state *projector.State) {
	w.all = nodesOf(state)
	w.joining = map[string]bool{}
}

func nodesOf(state *projector.State) nodeSet {
	nodes := nodeSet{}
	for _, node := range state.Nodes() {
		nodes[node.Name] = placeOf(node)
	}
	return nodes
}

func (w *nodeWatcher) see(s *step) {
	name := s.observed.Name
	before := projector.As[*corev1.Node](s.old)
	after := projector.As[*corev1.Node](s.object)
	if after != nil && (before == nil || !maps.Equal(before.Labels, after.Labels)) {
		w.all[name] = placeOf(after)
	}
	if s.listing || !w.query.Node.Matches(name) {
		return
	}
	note := func(topic Topic, key string) {
		w.timeline.add(topic, key, occurrence{Moment: s.moment(), late: s.late(), node: name, place: w.all[name]})
	}
	switch {
	case before == nil:
		note(TopicNodesAdded, "")
		w.joining[name] = isDown(after)
	case after == nil:
		note(TopicNodesDeleted, "")
	case w.joining[name]:
		w.joining[name] = isDown(after)
	default:
		compareNodes(before, after, note)
	}
}

func compareNodes(before, after *corev1.Node, note func(topic Topic, key string)) {
	toggled := func(was, is bool, on, off Topic) {
		if is && !was {
			note(on, "")
		} else if was && !is {
			note(off, "")
		}
	}
	toggled(isDown(before), isDown(after), TopicNodesLost, TopicNodesRecovered)
	toggled(before.Spec.Unschedulable, after.Spec.Unschedulable, TopicNodesCordoned, TopicNodesUncordoned)
	were := taintKeys(before)
	are := taintKeys(after)
	for _, taint := range are {
		if !slices.Contains(were, taint) {
			note(TopicNodesTainted, taint)
		}
	}
	for _, taint := range were {
		if !slices.Contains(are, taint) {
			note(TopicNodesUntainted, taint)
		}
	}
	if !maps.Equal(before.Labels, after.Labels) {
		note(TopicNodesEdited, "relabelled")
	}
	if !equality.Semantic.DeepEqual(before.Status.Allocatable, after.Status.Allocatable) {
		note(TopicNodesEdited, "resized")
	}
}

// taintKeys names a node's taints, but not those that only repeat its state. It leaves out a value that is
// a number, since the Cluster Autoscaler puts the time there, which would give each node a line of its own.
func taintKeys(node *corev1.Node) (list []string) {
	for _, taint := range node.Spec.Taints {
		if repeatsState(taint) {
			continue
		}
		if strings.Trim(taint.Value, "0123456789") == "" {
			taint.Value = ""
		}
		list = append(list, taint.ToString())
	}
	return list
}
