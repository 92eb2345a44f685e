package incident

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/explain"
)

func (h *history) expectNode(name, at string, phrases ...string) *NodeStory {
	h.Helper()
	story, err := ExplainNode(h.Context(), h.source(), NodeRequest{Name: name, At: at, Now: h.Now})
	h.check(err)
	answer := strings.Join(story.Answer, " ")
	for _, phrase := range phrases {
		if !strings.Contains(answer, phrase) {
			h.Errorf("the answer for %s lacks %q: %s", name, phrase, answer)
		}
	}
	return story
}

func TestANodeSaysWhyItIsFullOrEmpty(t *testing.T) {
	reserved := node("b1", "4")
	reserved.Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}
	h := newHistory(t, &eventlog.Memory{}, node("a1", "4"), reserved)
	h.after(time.Minute, pod("web-1", "1900m", deployed("x")), pod("web-2", "1900m", deployed("x")), pod("big", "4"))
	full := h.expectNode("a1", "", "It is full: 200m of 4 cpu free, and the most goes to shop/web (3800m).", "It turns away 1 pending pod.")
	if refusal := full.TurnsAway[0]; refusal.Command != "berth explain pod/big -n shop --node a1" || refusal.Plugins[0] != "NodeResourcesFit" {
		t.Errorf("the refusal is %+v", refusal)
	}
	h.expectNode("b1", "", "It is empty. It takes only pods that tolerate gpu:NoSchedule.", "2 pods went to other nodes", "Not b1: untolerated taint")

	h.Delete(eventlog.KindPod, key("big"))
	h.after(time.Minute, node("c1", "4"))
	h.expectNode("c1", "", "In service since 00:02:", "It is empty. No pod has been bound elsewhere since")

	before := strconv.FormatUint(h.Core().State().Seq(), 10)
	h.Delete(eventlog.KindNode, eventlog.Key{Name: "a1"})
	h.expectNode("a1", "", "Deleted at 00:02:", "in zone a, pool main", "Its name is still on 2 pods")
	h.expectNode("a1", before, "It is full")

	if _, err := ExplainNode(t.Context(), h.source(), NodeRequest{Name: "c1", At: "3"}); !errors.Is(err, explain.ErrNotFound) {
		t.Errorf("a node that had not joined yet gives %v", err)
	}
}

func TestACordonedNodeNamesTheBudgetThatHoldsUpItsDrain(t *testing.T) {
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: meta("web"),
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}},
		Status:     policyv1.PodDisruptionBudgetStatus{CurrentHealthy: 1, DesiredHealthy: 2, ExpectedPods: 2},
	}
	h := newHistory(t, &eventlog.Memory{}, node("a1", "4"), budget, pod("api-1", "1", on("a1")), pod("web-1", "1", deployed("x"), on("a1")))
	h.editNode("a1", cordon)
	h.expectNode("a1", "", "A drain cannot evict shop/web-1 for its disruption budget web (1 healthy, needs 2).")
}

func TestANodeOfALongLogIsToldFromItsRecentEvents(t *testing.T) {
	h := newHistory(t, &eventlog.Memory{}, node("a1", "4"), node("b1", "1"))
	h.Delete(eventlog.KindNode, eventlog.Key{Name: "b1"})
	h.after(time.Minute, pod("early", "1"))
	before := h.Core().State().Seq()
	h.after(time.Minute, pod("late", "1"))
	ask := func(name string) *NodeStory {
		story, err := ExplainNodeRecently(t.Context(), h.source(), NodeRequest{Name: name, Now: h.Now}, h.Core().State().Seq()-before)
		h.check(err)
		return story
	}
	story := ask("a1")
	notes := strings.Join(story.Coverage.Notes, " ")
	if len(story.Moves) != 1 || len(story.Pods) != 2 || !strings.Contains(notes, "--at "+strconv.FormatUint(before, 10)+" tells of the time before") {
		t.Errorf("the story is %+v, with the notes %q", story, notes)
	}
	if gone := ask("b1"); gone.State != NodeGone {
		t.Errorf("a node that was deleted earlier is %s", gone.State)
	}
}
