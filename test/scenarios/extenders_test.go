package scenarios

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
)

const twoExtenders = `
extenders:
- {urlPrefix: "http://localhost/slow", filterVerb: filter, managedResources: [{name: example.com/slow, ignoredByScheduler: true}]}
- {urlPrefix: "http://localhost/other", filterVerb: filter, managedResources: [{name: example.com/other, ignoredByScheduler: true}]}
`

// extendedWorld has a live log, and keeps each question open until the test answers it.
type extendedWorld struct {
	*world
	t         *testing.T
	questions []*scheduler.Question
}

func newExtendedWorld(t *testing.T, revision uint32, nodes int, configuration string) *extendedWorld {
	core, err := scheduler.New(projector.New(), scheduler.Options{NoSafetyNet: true})
	must(t, err)
	w := &world{Scratch: simulate.TakeOver(core, scheduler.Registry{}), log: &eventlog.Memory{}}
	w.Now = uniformWorld(t, 0).Now
	w.recording = store.NewRecording(w.log, eventlog.Position{})
	w.Sink = func(e eventlog.Event) error { return w.recording.Add(t.Context(), e) }
	settings := loadConfig(t, &datadriven.TestData{Input: configuration + twoExtenders})
	w.Emit(&eventlog.Epoch{Rules: revision, Mode: eventlog.ModeLive, Config: settings.Encode()})
	w.Emit(&eventlog.Synced{})
	for i := range nodes {
		w.Put(uniformNode(i))
	}
	return &extendedWorld{world: w, t: t}
}

// add creates a pod for nodes of 16 cpu. If its name begins with that of an extender, it needs that extender.
func (w *extendedWorld) add(name string, cpu int, priority int32) {
	pod := sizedPod(name, cpu*1000, 1)
	pod.Spec.SchedulerName = corev1.DefaultSchedulerName
	pod.Spec.Priority = &priority
	pod.Spec.PreemptionPolicy = new(corev1.PreemptNever)
	for _, extender := range []string{"slow", "other"} {
		if strings.HasPrefix(name, extender) {
			pod.Spec.Containers[0].Resources.Requests[corev1.ResourceName("example.com/"+extender)] = resource.MustParse("1")
		}
	}
	w.Put(pod)
}

// run takes steps as the writer does, until no pod is ready.
func (w *extendedWorld) run() {
	for {
		step, ok := w.next()
		must(w.t, w.Err())
		if !ok {
			return
		}
		if step.Deferral != nil {
			w.Emit(step.Deferral)
		}
		if step.Question != nil {
			w.questions = append(w.questions, step.Question)
		}
		if step.Group != nil && !step.Repeat {
			w.logRun(w.t, step.Group, false)
		}
		if step.Decision != nil && !step.Repeat {
			w.CarryOut(w.Emit(step.Decision))
		}
	}
}

// answer replies to the oldest question, and returns it.
func (w *extendedWorld) answer(approves func(node string) bool) *scheduler.Question {
	question := w.questions[0]
	w.questions = w.questions[1:]
	answer := &eventlog.Answer{}
	for _, node := range question.Nodes {
		reply := eventlog.NodeAnswer{Name: node, Reply: eventlog.ReplyApproved}
		if !approves(node) {
			reply = eventlog.NodeAnswer{Name: node, Reply: eventlog.ReplyUnresolvable, Reason: "no"}
		}
		answer.Nodes = append(answer.Nodes, reply)
	}
	question.Complete(answer)
	if pod := w.state().Pod(question.Pod.Key); pod != nil && pod.Pending() {
		w.Emit(answer)
	}
	w.run()
	return question
}

func anyNode(string) bool { return true }

func only(node string) func(string) bool { return func(name string) bool { return name == node } }

func (w *extendedWorld) pod(name string) *projector.Pod {
	return w.state().Pod(eventlog.Key{Namespace: "default", Name: name})
}

func (w *extendedWorld) remove(name string) { w.Delete(eventlog.KindPod, w.pod(name).Key) }

// want checks where pods are, given as "pod=node", and which pods have a question out.
func (w *extendedWorld) want(placements, asking string) {
	w.t.Helper()
	for placement := range strings.FieldsSeq(placements) {
		name, node, _ := strings.Cut(placement, "=")
		if got := w.pod(name).Node(); got != node {
			w.t.Fatalf("%s is on %q, want %q", name, got, node)
		}
	}
	var got []string
	for _, question := range w.questions {
		got = append(got, question.Pod.Name)
	}
	if !slices.Equal(got, strings.Fields(asking)) {
		w.t.Fatalf("there are questions about %v, want %q", got, asking)
	}
}

func (w *extendedWorld) verify() {
	w.t.Helper()
	must(w.t, w.recording.Flush(w.t.Context()))
	result, err := replay.Verify(w.t.Context(), w.log, replay.VerifyOptions{})
	must(w.t, err)
	if !result.OK {
		w.t.Fatalf("%+v", result.Problem)
	}
}

func TestExtendersAreAskedAboutAShareThatWidens(t *testing.T) {
	for _, c := range []struct {
		revision      uint32
		nodes         int
		configuration string
		want          []int
	}{
		{revision: 2, nodes: 99, want: []int{99}},
		{revision: 2, nodes: 150, want: []int{100, 50}},
		{revision: 2, nodes: 1000, want: []int{420, 580}},
		{revision: 2, nodes: 1000, configuration: "percentageOfNodesToScore: 1", want: []int{100, 300, 600}},
		{revision: 2, nodes: 300, configuration: "percentageOfNodesToScore: 1\nprofiles: [{percentageOfNodesToScore: 100}]", want: []int{300}},
		{revision: 1, nodes: 300, want: []int{300}},
	} {
		w := newExtendedWorld(t, c.revision, c.nodes, c.configuration)
		w.add("slow", 1, 0)
		w.run()
		var sizes []int
		for len(w.questions) > 0 {
			sizes = append(sizes, len(w.answer(only("")).Nodes))
		}
		if diff := cmp.Diff(c.want, sizes); diff != "" {
			t.Errorf("%+v: %s", c, diff)
		}
		if message := w.pod("slow").Last.Message; !strings.Contains(message, fmt.Sprintf("available: %d no.", c.nodes)) {
			t.Errorf("%+v: the message is %q", c, message)
		}
		w.verify()
	}
}

func TestTheShareIsTheBestRankedAndTheReportNamesTheRest(t *testing.T) {
	w := newExtendedWorld(t, 2, 150, "")
	for i := range 50 {
		w.add(fmt.Sprint("plain", i), 8, 0)
	}
	w.add("slow", 1, 0)
	w.run()
	question := w.questions[0]
	answer := &eventlog.Answer{}
	for _, node := range question.Nodes {
		answer.Nodes = append(answer.Nodes, eventlog.NodeAnswer{Name: node, Reply: eventlog.ReplyApproved})
	}
	question.Complete(answer)
	logged := []uint64{w.Emit(answer)}
	report, err := w.Core().Explain(question.Pod.Key, w.Core().LoggedAnswers(question.Pod.Key, logged))
	must(t, err)
	halfFull := map[string]bool{}
	for i := range 50 {
		halfFull[w.pod(fmt.Sprint("plain", i)).Node()] = true
	}
	for _, node := range report.Nodes {
		if node.NotAsked != halfFull[node.Name] || node.Feasible == node.NotAsked {
			t.Errorf("half full: %v, and the report says %+v", halfFull[node.Name], node)
		}
	}
}

func TestOnlyAnExtendersOwnPodsWaitForIt(t *testing.T) {
	w := newExtendedWorld(t, 2, 1, "")
	w.add("slow1", 1, 5)
	w.add("slow2", 1, 5)
	w.add("other", 1, 0)
	w.add("plain", 1, 0)
	w.run()
	w.want("plain=n0", "slow1 other")
	w.add("slow3", 1, 9)
	w.run()
	w.answer(anyNode)
	w.want("slow1=n0", "other slow3")
	w.answer(anyNode)
	w.remove("slow3")
	w.run()
	w.want("other=n0", "slow3 slow2")
	w.verify()
}

func TestAPodYieldsTheLastRoomOfOneThatIsAskedAbout(t *testing.T) {
	w := newExtendedWorld(t, 2, 1, "")
	w.add("slow", 8, 5)
	w.add("large", 9, 5)
	w.add("small", 4, 0)
	w.run()
	w.want("large= small=n0", "slow")
	w.answer(anyNode)
	w.want("slow=n0 large=", "")

	w.add("slow2", 4, 0)
	w.run()
	w.add("urgent", 4, 1)
	w.run()
	w.want("urgent=n0", "slow2")
	w.verify()
}

func TestAPodLosesItsRoomOnlyOnce(t *testing.T) {
	w := newExtendedWorld(t, 2, 2, "")
	w.add("slow", 16, 0)
	w.add("first", 16, 0)
	w.run()
	w.want("first=n0", "slow")
	w.answer(only("n0"))
	w.want("slow=", "")

	// This makes n0 the node that was chosen longest ago, and so the next pod's choice.
	w.add("passing", 1, 0)
	w.run()
	w.remove("passing")
	w.remove("first")
	w.Now = w.Now.Add(w.Core().Config().MaxBackoff)
	w.run()
	w.add("second", 16, 0)
	w.run()
	w.want("second=", "slow")
	w.answer(only("n0"))
	w.want("slow=n0 second=n1", "")
	w.verify()
}

func TestAPausedNamespaceHoldsUpNoLine(t *testing.T) {
	w := newExtendedWorld(t, 2, 1, "")
	w.add("slow1", 1, 0)
	w.add("slow2", 1, 0)
	neighbour := w.pod("slow1").Value.DeepCopy()
	neighbour.ObjectMeta = meta("neighbour", "slow3")
	w.Put(neighbour)
	w.run()
	w.Emit(&eventlog.Pause{Namespace: "default"})
	w.answer(anyNode)
	w.want("slow1=", "slow3")
}

func TestVerifyChecksDeferrals(t *testing.T) {
	w := newExtendedWorld(t, 2, 1, "")
	w.add("slow", 1, 5)
	w.add("plain", 1, 0)
	w.run()
	events := eventsOf(t, w.world)
	i := slices.IndexFunc(events, func(e eventlog.Event) bool { return e.Body.Type() == eventlog.TypeDeferral })
	for _, forged := range []*eventlog.Deferral{
		{Pod: w.pod("plain").Ref},
		{Pod: w.pod("plain").Ref, YieldsTo: w.pod("slow").Ref},
	} {
		events[i].Body = forged
		wantProblem(t, rewritten(t, events), replay.VerifyOptions{}, events[i].Seq, "no reason to wait")
	}
	events[i].Body = &eventlog.Tick{}
	wantProblem(t, rewritten(t, events), replay.VerifyOptions{}, events[i+1].Seq, "was ready and had not been")
}

func TestNoPodIsForgottenWhileExtendersAnswerLate(t *testing.T) {
	for seed := range seeds(t, 40) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := newExtendedWorld(t, 2, 3, "")
		approves := func(node string) bool { return node != "n2" }
		var names []string
		for i := range 150 {
			switch action := random.IntN(10); {
			case action < 4:
				names = append(names, fmt.Sprint([]string{"slow", "other", "plain"}[random.IntN(3)], i))
				w.add(names[len(names)-1], 1+random.IntN(16), random.Int32N(2))
			case action < 7 && len(names) > 0:
				j := random.IntN(len(names))
				w.remove(names[j])
				names = slices.Delete(names, j, j+1)
			case len(w.questions) > 0:
				w.answer(approves)
			}
			w.run()
		}
		// Once bound pods keep leaving, every pod must get its turn.
		for rounds := 0; len(names) > 0; rounds++ {
			if rounds == 200 {
				t.Fatalf("seed %d: %v are still pending", seed, names)
			}
			for _, name := range slices.Clone(names) {
				if !w.pod(name).Pending() {
					w.remove(name)
					names = slices.DeleteFunc(names, func(other string) bool { return other == name })
				}
			}
			w.Now = w.Now.Add(w.Core().Config().MaxBackoff)
			w.run()
			for len(w.questions) > 0 {
				w.answer(approves)
			}
		}
		w.verify()
	}
}
