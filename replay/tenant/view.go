package tenant

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/replay/lists"
	"github.com/berth-scheduler/berth/scheduler"
)

// These bound the size of an explanation.
const (
	maxNodes  = 5 // that fit, and as many that do not
	maxSteps  = 30
	maxOthers = 5
	namedPods = 3 // in a sentence
)

// view is a story as its pod's namespace may see it.
type view struct {
	story *explain.Story
	facts *explain.Facts
	pod   *corev1.Pod
	// attempt is one of the pod's own whose results on the nodes can be trusted, or nil.
	attempt *explain.Attempt
}

func newView(story *explain.Story) *view {
	v := &view{story: story, facts: &story.Facts, pod: story.Facts.Pod}
	a := &story.Attempt
	if v.facts.Node == "" && story.Evidence != nil {
		a = story.Evidence
	}
	if a.Pod == eventlog.KeyOf(v.pod).String() && (a.Check == explain.Matched || a.Check == explain.Unrecorded) {
		v.attempt = a
	}
	return v
}

func (v *view) explanation(askedNode string) *Explanation {
	e := &Explanation{
		ObjectMeta: metav1.ObjectMeta{Namespace: v.pod.Namespace, Name: v.pod.Name, UID: v.pod.UID, CreationTimestamp: v.pod.CreationTimestamp},
		Fate:       v.story.Fate, Node: v.facts.Node, Priority: v.story.Priority, Requests: journal.Requests(v.pod),
		Sequence: v.story.Sequence, Time: v.story.Time, AsOf: v.story.At.Time,
		Advice: v.advice(),
	}
	if d := v.facts.Marked; d != nil && e.Fate == explain.Preempted {
		e.PreemptedBy = new(v.pods(d.Pod.Key))
	}
	if d := v.facts.Preempting; d != nil {
		e.Victims = new(v.victims(d))
	}
	if d := v.facts.Tried; d != nil {
		e.Reasons = v.reasons(d)
	}
	e.Answer = append(v.answer(), v.adviceSentences(e.Advice)...)
	e.Nodes, e.MoreNodes = v.nodes(askedNode)
	e.Life, e.MoreSteps = v.life()
	return e
}

// pods is the only way by which another pod gets into an explanation.
func (v *view) pods(keys ...eventlog.Key) (pods Pods) {
	for _, key := range keys {
		if key.Namespace == v.pod.Namespace {
			pods.Names = append(pods.Names, key.Name)
		} else {
			pods.InOtherNamespaces++
		}
	}
	return pods
}

func (v *view) victims(d *eventlog.Decision) Pods {
	keys := lists.Map(d.Victims, func(victim eventlog.Ref) eventlog.Key { return victim.Key })
	return v.pods(keys...)
}

// preemptor words the pod of a decision that took this pod's room.
func (v *view) preemptor(d *eventlog.Decision) string {
	if own := v.pods(d.Pod.Key).Names; len(own) > 0 {
		return own[0] + ", which has a higher priority"
	}
	return "a pod of higher priority in another namespace"
}

func (p Pods) String() string {
	parts := slices.Clone(p.Names[:min(len(p.Names), namedPods)])
	if more := len(p.Names) - len(parts); more > 0 {
		parts = append(parts, fmt.Sprintf("%d more of this namespace", more))
	}
	switch {
	case p.InOtherNamespaces == 1:
		parts = append(parts, "a pod in another namespace")
	case p.InOtherNamespaces > 1:
		parts = append(parts, fmt.Sprintf("%d pods outside this namespace", p.InOtherNamespaces))
	}
	return strings.Join(parts, ", ")
}

func (v *view) ranking() explain.Ranking {
	if v.attempt == nil {
		return explain.Ranking{}
	}
	return explain.Rank(v.attempt.Nodes, v.attempt.Node)
}

func (v *view) nodes(asked string) (nodes []Node, more int) {
	ranking := v.ranking()
	for _, group := range [][]*scheduler.NodeReport{ranking.Feasible, ranking.Rejected, ranking.NotAsked} {
		for i, report := range group {
			if i < maxNodes || report.Name == asked {
				nodes = append(nodes, v.node(report))
			} else {
				more++
			}
		}
	}
	return nodes, more
}

func (v *view) node(report *scheduler.NodeReport) Node {
	node := Node{Name: report.Name, Feasible: report.Feasible, Reasons: v.objections(report), Total: report.Total, Scores: map[string]int64{}}
	for _, plugin := range scorePlugins {
		if score, ok := report.Scores[plugin]; ok {
			node.Scores[plugin] = score
		}
	}
	return node
}
