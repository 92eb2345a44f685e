package incident

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/replay/internal/disruption"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/replay/words"
	"github.com/berth-scheduler/berth/scheduler"
)

// fullShare is the part of a resource from which a node counts as full, even if no pod is turned away.
const fullShare = 0.9

// nodeTeller puts a node's story together.
type nodeTeller struct {
	NodeRequest
	history   *nodeHistory
	state     *projector.State
	scratch   *simulate.Scratch // nil if there is trouble
	trouble   error
	explainer *explain.Explainer // nil without a log
	story     NodeStory
}

func (t *nodeTeller) answer(ctx context.Context, node *corev1.Node) []string {
	sentences := []string{t.stateSentence(node)}
	switch {
	case t.trouble != nil:
		sentences = append(sentences, "Its room and the pending pods cannot be judged: "+t.trouble.Error())
	case node == nil && len(t.story.Pods) > 0:
		sentences = append(sentences, fmt.Sprintf("Its name is still on %s, which the pod garbage collector removes", words.Plural(len(t.story.Pods), "pod")))
	case node != nil:
		sentences = append(sentences, t.roomSentences(ctx, node)...)
	}
	sentences = append(sentences, t.movesSentence(), t.refusalSentence())
	sentences = slices.DeleteFunc(sentences, func(s string) bool { return s == "" })
	for i := range sentences {
		sentences[i] = strings.TrimSuffix(sentences[i], ".") + "."
	}
	return sentences
}

func (t *nodeTeller) stateSentence(node *corev1.Node) string {
	var text string
	since := " since "
	switch t.story.State {
	case NodeGone:
		text = "Deleted"
		since = " at "
	case NodeDown:
		text = "Down (" + whyDown(node) + ")"
		if node.Spec.Unschedulable {
			text = "Cordoned, and down (" + whyDown(node) + ")"
		}
	case NodeCordoned:
		text = "Cordoned"
	default:
		why := census.Unusable(node)
		if why != "" {
			return "Out of service (" + why + ")" + t.whereClause()
		}
		text = "In service"
	}
	entered := t.history.entered
	if entered.Seq != 0 {
		text += since + words.Clock(entered.Time, t.story.At.Time)
	}
	return text + t.whereClause()
}

func (t *nodeTeller) whereClause() string {
	nodes := nodeSet{t.Name: t.story.Place}
	where := nodes.where(nil)
	if where != "" {
		return "," + where
	}
	return ""
}

// whyDown names the condition that shows a node to be down. The taint may come first, or be put on by hand.
func whyDown(node *corev1.Node) string {
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue {
			return "Ready=" + string(c.Status)
		}
	}
	return "by its taints"
}

// roomSentences say how full the node is, and why.
func (t *nodeTeller) roomSentences(ctx context.Context, node *corev1.Node) []string {
	movable := 0
	terminating := 0
	for _, row := range t.story.Pods {
		pod := t.state.Pod(row.Key)
		if pod.Terminating() {
			terminating++
		} else if !staysWithNode(pod.Value) {
			movable++
		}
	}
	holds := "It holds " + words.Plural(len(t.story.Pods), "pod")
	if terminating > 0 {
		holds += fmt.Sprintf(", %s of them terminating", outOf(terminating, len(t.story.Pods)))
	}
	tightest := t.tightest()
	lacksRoom := slices.ContainsFunc(t.story.TurnsAway, func(r Refusal) bool { return r.lacksRoom })
	switch {
	case t.story.State == NodeDown && terminating > 0:
		return []string{holds + "; no kubelet confirms their end, so they stay until the node returns, is deleted or is tainted out-of-service"}
	case t.story.State != NodeUsable && len(t.story.Pods) == 0:
		return []string{"It is empty, and takes no new pods while it is " + string(t.story.State)}
	case t.story.State != NodeUsable:
		return []string{holds + ", and takes no new ones while it is " + string(t.story.State), t.drainSentence()}
	case tightest.Share() >= fullShare:
		return []string{"It is full: " + t.useText(tightest), holds}
	case lacksRoom && tightest.Share() >= 0.5:
		return []string{"It is too full for pods that wait: " + t.useText(tightest), holds}
	case movable > 0:
		return []string{holds + ", and has room: " + freeText(tightest), taintSentence(node)}
	case len(t.story.Pods) > 0:
		holds = "It is as good as empty, with " + words.Plural(len(t.story.Pods), "pod") + ", none of which a drain would have to move"
	default:
		holds = "It is empty"
	}
	return []string{holds, taintSentence(node), t.passedOver(ctx)}
}

// drainSentence names a pod that a disruption budget keeps on a cordoned node, which is what a drain that hangs waits for.
func (t *nodeTeller) drainSentence() string {
	if t.story.State != NodeCordoned {
		return ""
	}
	for _, row := range t.story.Pods {
		pod := t.state.Pod(row.Key)
		budget := disruption.Blocker(t.state, pod)
		if budget != nil && !staysWithNode(pod.Value) {
			return fmt.Sprintf("A drain cannot evict %s for its disruption budget %s (%d healthy, needs %d)",
				pod.Key, budget.Name, budget.Status.CurrentHealthy, budget.Status.DesiredHealthy)
		}
	}
	return ""
}

func taintSentence(node *corev1.Node) string {
	var taints []string
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule {
			taints = append(taints, taint.ToString())
		}
	}
	if len(taints) == 0 {
		return ""
	}
	return "It takes only pods that tolerate " + words.Series(taints)
}

// passedOver asks explain why the last pod to be bound went to another node.
func (t *nodeTeller) passedOver(ctx context.Context) string {
	if t.explainer == nil || t.history.partial {
		return ""
	}
	if t.history.passedOver == 0 {
		return "No pod has been bound elsewhere since it last got one or came into service, and Kubernetes does not move running pods"
	}
	text := fmt.Sprintf("Since it last got a pod or came into service, %s went to other nodes", words.Plural(t.history.passedOver, "pod"))
	request := explain.Request{Target: strconv.FormatUint(t.history.lastPassed, 10), At: t.history.lastPassed, Node: t.Name}
	if story, err := t.explainer.Explain(ctx, request); err == nil && story.WhyNot != "" {
		text += fmt.Sprintf(", the last being %s. %s", story.Pod, story.WhyNot)
	}
	return text
}

// tightest returns the resource of which the largest share is taken. Room for pods counts as one.
func (t *nodeTeller) tightest() scheduler.ResourceUse {
	return slices.MaxFunc(t.story.Use.WithPods(), func(a, b scheduler.ResourceUse) int { return cmp.Compare(a.Share(), b.Share()) })
}

func freeText(r scheduler.ResourceUse) string {
	return fmt.Sprintf("%s of %s %s free", amountText(r.Name, census.Free(r)), amountText(r.Name, r.Allocatable), r.Name)
}

// amountText is exact for cpu. It rounds bytes down to whole Mi, so that it never shows more room than there is.
func amountText(name corev1.ResourceName, value int64) string {
	const mebibyte = 1 << 20
	switch {
	case name == corev1.ResourceCPU:
		return resource.NewMilliQuantity(value, resource.DecimalSI).String()
	case value >= mebibyte && census.InBytes(name):
		return resource.NewQuantity(value-value%mebibyte, resource.BinarySI).String()
	default:
		return strconv.FormatInt(value, 10)
	}
}

func (t *nodeTeller) useText(r scheduler.ResourceUse) string {
	return freeText(r) + ", and the most goes to " + t.largestUsers(r.Name)
}

func (t *nodeTeller) largestUsers(name corev1.ResourceName) string {
	taken := map[string]int{}
	for _, row := range t.story.Pods {
		amount := row.Requests[name]
		if name == corev1.ResourcePods {
			amount = 1
		}
		if amount > 0 {
			taken[workloadOf(t.state.Pod(row.Key).Value).String()] += int(amount)
		}
	}
	var parts []string
	for _, share := range sharesOf(taken) {
		parts = append(parts, fmt.Sprintf("%s (%s)", share.Name, amountText(name, int64(share.Count))))
	}
	return some(parts)
}

func (t *nodeTeller) movesSentence() string {
	byWords := map[string]int{}
	for _, move := range t.story.Moves {
		if move.Eviction != nil {
			byWords[causeWords[move.Eviction.Cause]]++
		}
	}
	var parts []string
	for _, share := range sharesOf(byWords) {
		parts = append(parts, words.Plural(share.Count, "pod")+" "+share.Name)
	}
	if len(parts) == 0 {
		return ""
	}
	return "The log shows " + words.Series(parts) + " here"
}

func (t *nodeTeller) refusalSentence() string {
	pods := 0
	for _, refusal := range t.story.TurnsAway {
		pods += len(refusal.Pods)
	}
	if pods == 0 {
		return ""
	}
	return "It turns away " + words.Plural(pods, "pending pod")
}
