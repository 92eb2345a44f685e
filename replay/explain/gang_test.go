package explain

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/podgroup"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

var trainMeta = metav1.ObjectMeta{Namespace: "default", Name: "train", UID: types.UID("uid-train")}

func customGang(minimum int32) *podgroup.CoschedulingPodGroup {
	group := &podgroup.CoschedulingPodGroup{}
	group.ObjectMeta = trainMeta
	group.Spec.MinMember = minimum
	return group
}

func labelled(p *corev1.Pod) { p.Labels = map[string]string{podgroup.CoschedulingLabel: "train"} }

func rackGang(minimum int32) *schedulingv1beta1.PodGroup {
	group := &schedulingv1beta1.PodGroup{ObjectMeta: trainMeta}
	group.Spec.SchedulingPolicy.Gang = &schedulingv1beta1.GangSchedulingPolicy{MinCount: minimum}
	group.Spec.SchedulingConstraints = &schedulingv1beta1.PodGroupSchedulingConstraints{Topology: []schedulingv1beta1.TopologyConstraint{{Key: "rack"}}}
	return group
}

func inRackGang(p *corev1.Pod) {
	p.Spec.SchedulingGroup = &corev1.PodSchedulingGroup{PodGroupName: new("train")}
}

func rackNode(name, cpu string) *corev1.Node {
	n := node(name, cpu)
	n.Labels = map[string]string{"rack": name[:1]}
	return n
}

func runningOn(node string) func(*corev1.Pod) { return func(p *corev1.Pod) { p.Spec.NodeName = node } }

func important(p *corev1.Pod) { p.Spec.Priority = new(int32(100)) }

// expectEveryDecisionMatches also checks that the log verifies.
func (h *history) expectEveryDecisionMatches() {
	h.Helper()
	h.check(h.recording.Flush(h.Context()))
	for e, err := range eventlog.Events(h.Context(), h.log, eventlog.Position{}) {
		h.check(err)
		if decisionOf(e) == nil {
			continue
		}
		story, err := h.ask(Request{Target: fmt.Sprint(e.Seq)})
		h.check(err)
		if story.Check != Matched {
			h.Errorf("event %d: %s %s: %v", e.Seq, story.Check, story.Trouble, story.Answer)
		}
	}
	verification, err := replay.Verify(h.Context(), h.log, replay.VerifyOptions{})
	h.check(err)
	if !verification.OK {
		h.Errorf("the log does not verify: %v", verification.Problem)
	}
}

func TestAGangIsExplainedWhileItWaitsAndAfterItIsGone(t *testing.T) {
	h := newHistory(t, &eventlog.Memory{}, rackNode("a1", "4"), rackNode("b1", "4"), rackNode("b2", "4"), rackGang(3))
	h.expect(Request{Target: "pg/train"}, Uncreated, "has a minimum of 3", "No pod names it yet")
	h.schedule(pod("w0", "3", inRackGang), pod("w1", "3", inRackGang), pod("w2", "3", inRackGang))
	story := h.expect(Request{Target: "podgroup/train"}, Pending, "default/train needs 3 pods; 2 fit. The other 1 lacks cpu. Closest: rack b with 2.")
	if d := story.Gang.Domains; len(d) != 2 || d[0].Value != "b" || d[0].Members != 2 || d[1].Members != 1 {
		t.Errorf("the domains are %+v", d)
	}
	waiting := h.Core().State().Seq()

	h.schedule(rackNode("b3", "4"))
	h.expect(Request{Target: "default/podgroup/train"}, Bound, "placed 3 pods of default/train at once in rack b, the only one of 2 with room")
	h.expect(Request{Target: "w0", Node: "a1"}, Bound, "Not a1: outside its gang's rack, b")
	h.expect(Request{Target: "w0", At: waiting}, Pending, "3 pods; 2 fit")
	h.expectEveryDecisionMatches()

	for _, name := range []string{"w0", "w1", "w2"} {
		h.Delete(eventlog.KindPod, key(name))
	}
	h.Delete(eventlog.KindPodGroup, key("train"))
	h.expect(Request{Target: "pg/train"}, Deleted, "in rack b", "are gone")
	if _, err := h.ask(Request{Target: "pg/trian"}); err == nil {
		t.Error("an unknown group was explained")
	}
}

func TestAdviceForAMemberPlacesItsWholeGang(t *testing.T) {
	h := newHistory(t, &eventlog.Memory{}, node("n1", "4"), node("n2", "4"), customGang(5))
	for i := range 5 {
		h.schedule(pod(fmt.Sprint("w", i), "3", labelled))
	}
	// With 1 less cpu this member would fit beside another, but only four of the five would.
	story := h.expect(Request{Target: "w0"}, Pending, "With 3 more nodes like n1 the gang default/train fits.", "With a minimum of 2 the gang",
		"With 2 less cpu (in all 5 pending pods with this spec) the gang default/train fits.")
	if len(story.Advice) != 3 {
		t.Errorf("the advice is %+v", story.Advice)
	}
}

func TestTheSearchOverrulesTheScores(t *testing.T) {
	// The large pod scores best on the large node, which the two small ones need.
	h := newHistory(t, &eventlog.Memory{}, node("large", "6"), node("small", "4"), customGang(3))
	h.schedule(pod("head", "4", labelled), pod("w0", "3", labelled), pod("w1", "3", labelled))
	h.expect(Request{Target: "head", Node: "large"}, Bound, "Bound to small, though large scored more", "overruled the scores", "Not large: it scored")
	h.expectEveryDecisionMatches()
}

func TestAPodThatAHoldKeptOutNamesTheGang(t *testing.T) {
	h := newHistory(t, &eventlog.Memory{}, node("n1", "4"), node("n2", "4"), pod("old", "2", runningOn("n1")), customGang(2))
	h.takeOver(eventlog.ModeLive, config.Default(config.Catalog{}).Encode())
	h.schedule(pod("w0", "4", labelled), pod("w1", "4", labelled))
	h.schedule()
	h.Now = h.Now.Add(-time.Minute + time.Second)
	h.schedule(pod("small", "1"))
	h.expect(Request{Target: "small"}, Pending, "It is kept off n1 and n2, where room is held for the gang default/train.")
	h.expect(Request{Target: "pg/train"}, Pending, "Room is held for it as pods leave", "The hold ends at")

	h.Now = h.Now.Add(-time.Minute + 20*time.Second)
	h.Delete(eventlog.KindPod, key("old"))
	h.schedule()
	h.schedule(node("n3", "4"))
	h.expect(Request{Target: "w0"}, Bound, "the gang default/train")
	h.expectEveryDecisionMatches()
}

func TestAGangPreemptsOnlyWhatAnExtenderApproves(t *testing.T) {
	h := newHistory(t, &eventlog.Memory{})
	file := filepath.Join(t.TempDir(), "config.yaml")
	h.check(os.WriteFile(file, []byte(`
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles: [{schedulerName: berth}]
extenders: [{urlPrefix: "http://extender.invalid", preemptVerb: preempt}]`), 0o600))
	settings, err := config.Load(config.Source{File: file}, config.Catalog{})
	h.check(err)
	core, err := scheduler.New(h.Core().State(), scheduler.Options{NoSafetyNet: true})
	h.check(err)
	sink := h.Sink
	h.Scratch = simulate.TakeOver(core, scheduler.Registry{})
	h.Sink = sink
	protected := []string{"n1", "n2"}
	h.Respond = func(_ context.Context, q *scheduler.Question) *eventlog.Answer {
		answer := &eventlog.Answer{}
		for _, c := range q.Candidates {
			reply := eventlog.NodeAnswer{Name: c.Node, Reply: eventlog.ReplyApproved, Victims: c.Victims}
			if slices.Contains(protected, c.Node) {
				reply = eventlog.NodeAnswer{Name: c.Node, Reply: eventlog.ReplyRefused}
			}
			answer.Nodes = append(answer.Nodes, reply)
		}
		q.Complete(answer)
		return answer
	}
	h.takeOver(eventlog.ModeLive, settings.Encode())
	for _, name := range []string{"n1", "n2", "n3"} {
		h.schedule(node(name, "4"), pod("on-"+name, "4", runningOn(name)))
	}
	h.schedule(customGang(2), pod("w0", "4", labelled, important), pod("w1", "4", labelled, important))
	h.expect(Request{Target: "pg/train"}, Pending, "The extenders did not approve the victims")
	h.expect(Request{Target: "on-n3"}, Bound)

	h.schedule(node("n4", "4"), pod("on-n4", "4", runningOn("n4")))
	h.schedule()
	h.expect(Request{Target: "pg/train"}, Bound, "2 placed")
	h.expect(Request{Target: "on-n3"}, Preempted, "Evicted from n3", "for the gang default/train", "evicts 2 pods in all")
	h.expect(Request{Target: "on-n1"}, Bound)
	h.expect(Request{Target: "on-n2"}, Bound)
	h.expectEveryDecisionMatches()
}

func TestAShadowJudgesAMemberWithItsGang(t *testing.T) {
	scratch, err := simulate.NewScratch(projector.New(), scheduler.Options{})
	h := &history{TB: t, Scratch: scratch}
	h.check(err)
	objects := []eventlog.Object{rackNode("a1", "64"), rackNode("b1", "4"), rackNode("b2", "4"), rackGang(2), pod("w0", "3", inRackGang)}
	h.check(h.Begin(config.Default(config.Catalog{}), objects))
	judge := func(pod, node string, want eventlog.Agreement, reason string) {
		t.Helper()
		v, err := h.Core().Judge(key(pod), node)
		h.check(err)
		if v.Agreement != want || !strings.Contains(v.Reason, reason) {
			t.Errorf("%s on %s: %+v, want %s", pod, node, v, want)
		}
	}
	judge("w0", "b1", eventlog.AgreementInfeasible, "needs 2 pods")
	h.Put(pod("w1", "3", inRackGang))
	judge("w0", "b1", eventlog.AgreementTop, "") // though a1 would score more for a lone pod
	h.Put(pod("w0", "3", inRackGang, runningOn("b1")))
	judge("w1", "b2", eventlog.AgreementTop, "")
	judge("w1", "a1", eventlog.AgreementInfeasible, "outside the gang's topology domain")
}
