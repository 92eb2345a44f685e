package scenarios

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// Each of these pods gets another answer in revision 2 than in revision 1.
const podsOfTwoAnswers = `
- {kind: Node, metadata: {name: a, labels: {zone: a}}, status: {allocatable: {cpu: 16}}}
- {kind: Node, metadata: {name: b, labels: {zone: b}}, status: {allocatable: {cpu: 2}}}
- {kind: Pod, metadata: {name: resident}, spec: {nodeName: a}}
- kind: Pod
  metadata: {name: spread}
  spec:
    requests: {cpu: 4}
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {}}]
- kind: Pod
  metadata: {name: member}
  spec: {schedulingGroup: {podGroupName: gang}}
  status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}
`

// newWorldOfRevision is a world whose first Epoch has an older rules revision.
func newWorldOfRevision(t *testing.T, revision uint32) *world {
	scratch, err := simulate.NewScratch(projector.New(), scheduler.Options{})
	must(t, err)
	w := &world{Scratch: scratch, log: &eventlog.Memory{}}
	w.recording = store.NewRecording(w.log, eventlog.Position{})
	w.Sink = func(e eventlog.Event) error { return w.recording.Add(t.Context(), e) }
	w.Emit(&eventlog.Epoch{Rules: revision, Mode: eventlog.ModeSimulated, Config: config.Default(config.Catalog{}).Encode()})
	w.Emit(&eventlog.Synced{})
	return w
}

func wantVerified(t *testing.T, log eventlog.Log, options replay.VerifyOptions) {
	t.Helper()
	result, err := replay.Verify(t.Context(), log, options)
	must(t, err)
	if !result.OK {
		t.Errorf("the log does not verify: %+v", result.Problem)
	}
}

func TestALogChangesItsRulesAtAnEpoch(t *testing.T) {
	w := newWorldOfRevision(t, 1)
	for _, object := range readObjects(t, podsOfTwoAnswers, w.state()) {
		w.Put(object)
	}
	before := w.settle(t, false)
	if len(before) != 2 || before[0].Action != eventlog.ActionReject || before[1].Action != eventlog.ActionReject || before[1].Refusal != 0 {
		t.Fatalf("revision 1 should reject both pods, and mark neither: %+v", before)
	}

	w.restart(config.Default(config.Catalog{}))
	_, upgrade := w.state().Epoch()
	after := w.settle(t, false)
	if len(after) != 2 || after[0].Node != "a" || after[1].Refusal != eventlog.RefusalGroup {
		t.Fatalf("revision 2 should bind one pod, and correct the other's reason: %+v", after)
	}

	events := eventsOf(t, w)
	wantVerified(t, w.log, replay.VerifyOptions{})
	// Another configuration leaves each Epoch its own rules.
	wantVerified(t, w.log, replay.VerifyOptions{Core: scheduler.Options{Config: config.Default(config.Catalog{})}})

	// The same decisions under the other revision are wrong.
	relabelled := slices.Clone(events)
	relabelled[upgrade-1].Body = events[0].Body
	wantProblem(t, rewritten(t, relabelled), replay.VerifyOptions{}, upgrade+2, "is not what the rules give")
}

func TestRevisionsOnlyRise(t *testing.T) {
	w := newWorldOfRevision(t, 2)
	seq := w.Emit(&eventlog.Epoch{Rules: 1, Mode: eventlog.ModeSimulated, Config: w.Core().Config().Encode()})
	wantProblem(t, rewritten(t, eventsOf(t, w)), replay.VerifyOptions{}, seq, "revisions only rise")
}

func TestRulesOfALaterProgramAreNamedAndAreNoDamage(t *testing.T) {
	for want, epoch := range map[string]*eventlog.Epoch{
		"rules revision 3": {Rules: 3, Mode: eventlog.ModeLive},
		"Kubernetes 1.99":  {Rules: 2, Release: "1.99", Mode: eventlog.ModeLive},
	} {
		_, err := replay.Verify(t.Context(), rewritten(t, []eventlog.Event{{Seq: 1, Body: epoch}}), replay.VerifyOptions{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that names %s", err, want)
		}
	}
}

func TestVerifyComparesMessagesOnlyUpToALibrarysError(t *testing.T) {
	invalid := &metav1.LabelSelector{MatchLabels: map[string]string{"app": "not a value"}}
	for ownWords, spoil := range map[string]func(*corev1.PodSpec){
		"parsing pod: ": func(spec *corev1.PodSpec) {
			terms := []corev1.PodAffinityTerm{{TopologyKey: "zone", LabelSelector: invalid}}
			spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}}
		},
		`running PreFilter plugin "PodTopologySpread": `: func(spec *corev1.PodSpec) {
			spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
				{MaxSkew: 1, TopologyKey: "zone", WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: invalid},
			}
		},
	} {
		for revision := uint32(1); revision <= scheduler.Rules; revision++ {
			w := newWorldOfRevision(t, revision)
			w.Put(readObjects(t, "- {kind: Node, metadata: {name: a}, status: {allocatable: {cpu: 1}}}", w.state())[0])
			pod := sizedPod("p", 1, 1)
			spoil(&pod.Spec)
			w.Put(pod)
			decision, _, err := w.Core().Decide(keyOf(eventlog.KindPod, "p"), nil)
			must(t, err)
			verdict, err := w.Core().Judge(keyOf(eventlog.KindPod, "p"), "a")
			must(t, err)
			if !strings.Contains(decision.Message, ownWords) {
				t.Fatalf("the message %q lacks %q", decision.Message, ownWords)
			}
			events := eventsOf(t, w)
			next := uint64(len(events)) + 1

			otherLibrary := strings.NewReplacer("Invalid value", "bad value")
			otherRule := strings.NewReplacer(ownWords, "something else: ")
			for i := range 2 {
				logWith := func(words *strings.Replacer) eventlog.Log {
					body := reworded(decision, verdict, words)[i]
					return rewritten(t, append(slices.Clone(events), eventlog.Event{Seq: next, Time: w.Now, Body: body}))
				}
				wantVerified(t, logWith(otherLibrary), replay.VerifyOptions{})
				wantProblem(t, logWith(otherRule), replay.VerifyOptions{}, next, "is not what the rules give")
			}
		}
	}
}

// reworded returns copies of a decision and a verdict with their texts changed.
func reworded(decision *eventlog.Decision, verdict *eventlog.Verdict, words *strings.Replacer) [2]eventlog.Body {
	d, v := *decision, *verdict
	d.Message = words.Replace(d.Message)
	d.Rejections = slices.Clone(d.Rejections)
	for i := range d.Rejections {
		d.Rejections[i].Reason = words.Replace(d.Rejections[i].Reason)
	}
	v.Reason = words.Replace(v.Reason)
	return [2]eventlog.Body{&d, &v}
}
