package library

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/binder"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

func TestExtendersFilterPrioritizeAndBind(t *testing.T) {
	c := cluster.New(t)
	s := newService(t)
	serve(s, "filter", func(_ context.Context, args extenderv1.ExtenderArgs) extenderv1.ExtenderFilterResult {
		if !isWhole(args.Pod) || args.Nodes.Items[0].Annotations["rack"] != "r1" {
			t.Errorf("the extender got trimmed objects: %v", args)
		}
		if args.Pod.Name == "unloved" {
			return refusing(args, "a", "b", "c")
		}
		return refusing(args, "a")
	})
	serve(s, "prioritize", preferring("c"))
	var binds atomic.Int32
	serve(s, "bind", func(ctx context.Context, args extenderv1.ExtenderBindingArgs) (result extenderv1.ExtenderBindingResult) {
		if binds.Add(1) == 1 {
			return extenderv1.ExtenderBindingResult{Error: "not just now"}
		}
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: args.PodName, UID: args.PodUID}, Target: corev1.ObjectReference{Name: args.Node}}
		if err := c.Client.CoreV1().Pods(args.PodNamespace).Bind(ctx, binding, metav1.CreateOptions{}); err != nil {
			t.Error(err)
		}
		return result
	})
	for _, name := range []string{"a", "b", "c"} {
		c.Create(annotated(cluster.Node(name, "4", "8Gi"), "rack", "r1"))
	}
	s.startBerth(c, ` [{urlPrefix: "URL", filterVerb: filter, prioritizeVerb: prioritize, weight: 5, bindVerb: bind}]`)

	c.Create(secretive(cluster.Pod("p", "1", "")), secretive(cluster.Pod("unloved", "1", "")))
	wantBound(t, c, "p", "c")
	if n := binds.Load(); n != 2 || c.GetPod("p").Annotations[binder.DecisionAnnotation] == "" {
		t.Errorf("the extender was asked to bind %d times, want 2; annotations: %v", n, c.GetPod("p").Annotations)
	}
	c.WaitPending("unloved", "0/3 nodes are available: 3 node(s) were out of favour.")
}

func TestRoomIsHeldWhileAnExtenderThatTimedOutMayStillBind(t *testing.T) {
	c, release := cluster.New(t), make(chan struct{})
	s := newService(t)
	var calls atomic.Int32
	serve(s, "bind", func(_ context.Context, args extenderv1.ExtenderBindingArgs) (result extenderv1.ExtenderBindingResult) {
		if args.PodName == "late" {
			// The first call outlasts its caller, and later ones are refused. No refusal says anything about the first.
			if calls.Add(1) > 1 {
				return extenderv1.ExtenderBindingResult{Error: "still busy"}
			}
			select {
			case <-release:
			case <-t.Context().Done():
				return result
			}
		}
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: args.PodName, UID: args.PodUID}, Target: corev1.ObjectReference{Name: args.Node}}
		if err := c.Client.CoreV1().Pods(args.PodNamespace).Bind(t.Context(), binding, metav1.CreateOptions{}); err != nil {
			result.Error = err.Error()
		}
		return result
	})
	c.Create(cluster.Node("a", "2", "8Gi"), cluster.Pod("late", "2", ""))
	berth := s.startBerth(c, ` [{urlPrefix: "URL", bindVerb: bind, httpTimeout: 500ms}]`)
	c.WaitPending("late", "still busy")

	// The next leader knows of the first call only from the log.
	berth.Kill()
	c.Create(cluster.Pod("rival", "2", ""))
	before := calls.Load()
	berth.Start()
	c.Eventually(func() error {
		if n := calls.Load() - before; n < 2 {
			return errors.Newf("the new leader has asked the extender %d times", n)
		}
		return nil
	})
	c.WaitPending("rival", "Insufficient cpu")
	close(release)
	wantBound(t, c, "late", "a")
}

func TestManagedResourcesIgnorableAndTimeouts(t *testing.T) {
	c := cluster.New(t)
	s := newService(t)
	serve(s, "dongles/filter", func(_ context.Context, args extenderv1.ExtenderArgs) extenderv1.ExtenderFilterResult {
		if args.Nodes != nil || args.Pod.Name != "dongle" {
			t.Errorf("an extender that caches nodes and manages dongles got %v", args)
		}
		return refusing(args, "a")
	})
	serve(s, "mute/filter", func(ctx context.Context, _ extenderv1.ExtenderArgs) struct{} { return <-ctx.Done() })
	c.Create(cluster.Node("a", "64", "64Gi"), cluster.Node("b", "2", "2Gi"))
	s.startBerth(c, `
- {urlPrefix: "URL/dongles", filterVerb: filter, nodeCacheCapable: true, managedResources: [{name: example.com/dongle, ignoredByScheduler: true}]}
- {urlPrefix: "URL/mute", filterVerb: filter, httpTimeout: 50ms, managedResources: [{name: example.com/needed, ignoredByScheduler: true}]}
- {urlPrefix: "URL/mute", filterVerb: filter, httpTimeout: 50ms, ignorable: true}
- {urlPrefix: "URL/missing", filterVerb: filter, ignorable: true}`)
	wanting := func(name string) *corev1.Pod {
		pod := cluster.Pod(name, "1", "1Gi")
		pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceName("example.com/" + name): resource.MustParse("1")}
		return pod
	}
	c.AllowOvercommit("b") // of dongles, which only the extender counts
	c.Create(wanting("needed"), wanting("dongle"), cluster.Pod("plain", "1", "1Gi"))
	c.WaitPending("needed", "failed filter with extender at URL "+s.url+"/mute/filter")
	wantBound(t, c, "dongle", "b")
	wantBound(t, c, "plain", "a")
}

func TestAnExtenderChoosesAmongPreemptions(t *testing.T) {
	c := cluster.New(t)
	s := newService(t)
	serve(s, "preempt", func(_ context.Context, args extenderv1.ExtenderPreemptionArgs) extenderv1.ExtenderPreemptionResult {
		offered := args.NodeNameToVictims["b"]
		if offered == nil {
			return extenderv1.ExtenderPreemptionResult{}
		}
		if !isWhole(offered.Pods[0]) {
			t.Errorf("the extender got a trimmed victim: %v", offered.Pods[0])
		}
		kept := &extenderv1.MetaVictims{Pods: []*extenderv1.MetaPod{{UID: string(offered.Pods[0].UID)}}}
		return extenderv1.ExtenderPreemptionResult{NodeNameToMetaVictims: map[string]*extenderv1.MetaVictims{"b": kept}}
	})
	c.Create(cluster.PriorityClass("urgent", 1000), cluster.Node("a", "2", "8Gi"), cluster.Node("b", "2", "8Gi"),
		on("a", secretive(cluster.Pod("on-a", "2", ""))), on("b", secretive(cluster.Pod("on-b", "2", ""))))
	s.startBerth(c, ` [{urlPrefix: "URL", preemptVerb: preempt}]`)
	c.Create(urgent(cluster.Pod("p", "2", "")))
	waitEvicted(c, "on-b")
	wantBound(t, c, "p", "b")
	if c.GetPod("on-a").DeletionTimestamp != nil {
		t.Error("a victim that the extender spared was evicted")
	}
}

// holding makes the filter's first reply wait until release is closed, and returns a wait for that question.
func holding(c *cluster.Cluster, s *service, release <-chan struct{}) (asked func()) {
	var questions atomic.Int32
	serve(s, "filter", func(ctx context.Context, args extenderv1.ExtenderArgs) extenderv1.ExtenderFilterResult {
		if questions.Add(1) == 1 {
			select {
			case <-release:
			case <-ctx.Done():
			}
		}
		return refusing(args)
	})
	serve(s, "prioritize", preferring("a"))
	return func() {
		c.Eventually(func() error {
			if n := questions.Load(); n != 1 {
				return errors.Newf("%d questions were put, want 1", n)
			}
			return nil
		})
	}
}

const patientExtender = ` [{urlPrefix: "URL", filterVerb: filter, prioritizeVerb: prioritize, weight: 5, httpTimeout: 5m}]`

func TestRecordingGoesOnAndTheApprovedNodeIsCheckedAgain(t *testing.T) {
	c, release := cluster.New(t), make(chan struct{})
	s := newService(t)
	asked := holding(c, s, release)
	c.Create(cluster.Node("a", "2", "8Gi"), cluster.Node("b", "4", "8Gi"))
	b := s.startBerth(c, patientExtender)
	c.Create(cluster.Pod("p", "2", ""))
	asked()
	c.Create(cluster.Pod("next", "1", ""), on("a", cluster.Pod("squatter", "2", "")))
	waitLogged(c, b.DataDir, "the pod that came meanwhile", func(o *eventlog.Observed) bool { return o.Name == "squatter" })
	asked() // and still about no other pod
	close(release)
	wantBound(t, c, "p", "b")
	wantBound(t, c, "next", "b")
}

func TestASlowExtenderHoldsUpOnlyItsOwnPods(t *testing.T) {
	c := cluster.New(t)
	s := newService(t)
	release := make(chan struct{})
	asked := holding(c, s, release)
	c.Create(cluster.PriorityClass("urgent", 1000))
	for i := range 103 {
		node := cluster.Node(fmt.Sprintf("n%03d", i), "4", "8Gi")
		node.Status.Allocatable["example.com/dongle"] = resource.MustParse("1")
		c.Create(node)
	}
	b := s.startBerth(c, ` [{urlPrefix: "URL", filterVerb: filter, httpTimeout: 5m, managedResources: [{name: example.com/dongle}]}]`)
	for _, name := range []string{"first", "second"} {
		pod := urgent(cluster.Pod(name, "1", ""))
		pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{"example.com/dongle": resource.MustParse("1")}
		c.Create(pod)
	}
	asked()
	c.Create(cluster.Pod("plain", "1", ""))
	wantBound(t, c, "plain", "n000")
	asked() // and still about no other pod
	wantExplained := func(text string, args ...string) {
		t.Helper()
		output := c.CheckLog(b.DataDir).Run(append([]string{"explain"}, args...)...).Stdout
		if !strings.Contains(strings.Join(strings.Fields(output), " "), text) {
			t.Errorf("want %q in:\n%s", text, output)
		}
	}
	wantExplained("default/second waits for the extenders", "second")

	close(release)
	wantBound(t, c, "first", "n001")
	wantBound(t, c, "second", "n002")
	wantExplained("100 of 103 nodes feasible, 3 not asked about", "first")
	wantExplained("Not n102: passes every plugin, but the extenders were not asked about it", "first", "--node", "n102")
}

func TestARestartVoidsTheQuestion(t *testing.T) {
	c := cluster.New(t)
	s := newService(t)
	asked := holding(c, s, nil)
	c.Create(cluster.Node("a", "2", "8Gi"), cluster.Node("b", "4", "8Gi"))
	b := s.startBerth(c, patientExtender)
	c.Create(cluster.Pod("p", "1", ""))
	asked()
	b.Kill()
	b.Start()
	wantBound(t, c, "p", "a")
	answers := waitLogged(c, b.DataDir, "an Answer", func(*eventlog.Answer) bool { return true })
	epochs := waitLogged(c, b.DataDir, "an Epoch", func(*eventlog.Epoch) bool { return true })
	if len(answers) != 1 || answers[0].Seq < epochs[len(epochs)-1].Seq {
		t.Errorf("want one Answer, after the last Epoch; got %v and %v", answers, epochs)
	}
}
