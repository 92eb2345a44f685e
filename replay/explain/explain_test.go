package explain

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

var defaults = config.Default(config.Catalog{}).Encode()

func TestTiesAndLowerScores(t *testing.T) {
	h := newHistory(t, &eventlog.Memory{}, node("a", "8"), node("b", "8"), node("c", "2"))
	h.schedule(pod("p", "1"))
	h.expect(Request{Target: "p", Node: "b"}, Bound, "Bound to a, in a tie at", "Not b: it lost a tie")
	if answer := h.expect(Request{Target: "uid-p", Node: "c"}, Bound, "Not c: it was feasible, but scored").Answer; len(answer) > 1 {
		t.Errorf("nothing has changed since, yet the answer is %q", answer)
	}
	h.schedule(node("big", "64"))
	h.expect(Request{Target: "default/p", Node: "big"}, Bound, "Since then big was added; today it would go to big.", "had not joined")
	if _, err := h.ask(Request{Target: "p", Node: "d"}); !errors.Is(err, ErrNotFound) {
		t.Errorf("an unknown node gave %v", err)
	}
}

func TestAPendingPodIsWokenByWhatChanged(t *testing.T) {
	cordoned := node("a", "4")
	cordoned.Spec.Unschedulable = true
	h := newHistory(t, &eventlog.Memory{}, cordoned)
	h.schedule(pod("p", "1"))
	rejected := h.expect(Request{Target: "p"}, Pending, "waits for a node to be uncordoned", "The nearest miss is a (cordoned)")
	h.schedule(node("a", "4"))
	life := h.expect(Request{Target: "p"}, Bound, "the only node").Life
	if step := life[2]; step.Woken != fmt.Sprintf("event %d, Node a changed: uncordoned", step.WokenBy) {
		t.Errorf("the life is %+v", life)
	}
	h.expect(Request{Target: "p", At: rejected.Sequence}, Pending, "Pending since")
	h.expect(Request{Target: strconv.FormatUint(rejected.Sequence, 10)}, Bound, "it fitted nowhere")
}

func TestPodsThatWereNotTried(t *testing.T) {
	h := newHistory(t, &eventlog.Memory{}, node("a", "4"))
	h.takeOver(eventlog.ModeLive, defaults)
	h.schedule(pod("gated", "1", func(p *corev1.Pod) { p.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "quota"}} }),
		pod("theirs", "1", func(p *corev1.Pod) { p.Spec.SchedulerName = "other" }),
		pod("static", "1", func(p *corev1.Pod) { p.Spec.NodeName = "a" }))
	h.Put(pod("new", "9"))
	h.expect(Request{Target: "gated"}, Gated, "quota", "would go to a")
	h.expect(Request{Target: "theirs"}, Foreign, "its schedulerName is other, and Berth serves berth")
	h.expect(Request{Target: "static"}, Bound, "It was on a already")
	h.expect(Request{Target: "new"}, Untried, "Not tried yet", "would fit nowhere")
	h.Delete(eventlog.KindPod, key("new"))
	h.expect(Request{Target: "new"}, Deleted, "never tried")
}

func TestAPodThatAWebhookHoldsNamesIt(t *testing.T) {
	h := newHistory(t, &eventlog.Memory{}, node("a", "4"))
	h.takeOver(eventlog.ModeLive, defaults)
	h.Put(pod("held", "1"))
	held := h.Core().State().Pod(key("held")).Ref
	bind := func() uint64 {
		h.Emit(&eventlog.Decision{Pod: held, Action: eventlog.ActionBind, Cause: eventlog.CauseArrived, Node: "a"})
		return h.Core().State().Seq()
	}
	h.Emit(&eventlog.Outcome{Decision: bind(), Pod: held.Key, Result: eventlog.ResultFailed, Webhook: "first", Error: "first is dead"})
	h.expect(Request{Target: "held"}, Pending, "first is dead")
	again := bind()
	h.expect(Request{Target: "held"}, Binding, "An earlier attempt failed: first is dead")
	h.Emit(&eventlog.Progress{Decision: again, Pod: held, Step: eventlog.StepBlocked, Webhook: "second", Error: "second says no"})
	h.expect(Request{Target: "held"}, Binding, "it is held up: second says no")

	h.Emit(&eventlog.Pause{Namespace: "default", Webhook: "second", Message: "second says no"})
	h.Put(pod("new", "1"))
	h.expect(Request{Target: "new"}, Pending, "waiting for its turn", `the admission webhook "second"`)
}

func TestAShadowReconstructs(t *testing.T) {
	h := newHistory(t, &eventlog.Memory{}, node("big", "16"), node("small", "2"), node("tiny", "100m"))
	h.takeOver(eventlog.ModeShadow, defaults)
	for _, c := range [][2]string{{"big", "Berth agrees on big"}, {"small", "Berth would have chosen big"}, {"tiny", "Berth rejects that node (cpu: wants 1"}} {
		h.Put(pod(c[0], "1"))
		h.expect(Request{Target: c[0]}, Foreign, "reconstruction")
		verdict, err := h.Core().Judge(key(c[0]), c[0])
		h.check(err)
		h.Emit(verdict)
		h.Put(pod(c[0], "1", func(p *corev1.Pod) { p.Spec.NodeName = c[0] }))
		if story := h.expect(Request{Target: c[0]}, Bound, "reconstruction", c[1]); story.Node != c[0] || story.Check != Matched {
			t.Errorf("node %s, check %s", story.Node, story.Check)
		}
	}
}

func TestIncarnationsAndOwners(t *testing.T) {
	h := newHistory(t, &eventlog.Memory{}, node("a", "64"))
	db := ownedBy("StatefulSet", "db")
	h.schedule(pod("db-0", "1", db))
	h.schedule(pod("db-0", "1", db, func(p *corev1.Pod) { p.UID = "second" }))
	if story := h.expect(Request{Target: "db-0"}, Bound); story.UID != "second" || len(story.Others) != 1 || story.Others[0].Fate != Deleted {
		t.Errorf("UID %s, others %+v", story.UID, story.Others)
	}
	h.expect(Request{Target: "uid-db-0"}, Deleted, "a plain delete")
	h.schedule(pod("db-huge", "100", db))
	for i := range maxLives + 5 {
		h.schedule(pod(fmt.Sprint("db-", i+1), "1", db))
	}
	for _, target := range []string{"sts/db", "statefulsets.apps/db", "default/sts/db", "db"} {
		if story := h.expect(Request{Target: target}, Pending); len(story.Others)+story.MoreOthers != maxLives+7 {
			t.Errorf("%s: %d and %d others", target, len(story.Others), story.MoreOthers)
		}
	}
	h.schedule(pod("x", "1", func(p *corev1.Pod) { p.Namespace = "one" }), pod("x", "1", func(p *corev1.Pod) { p.Namespace, p.UID = "two", "x" }))
	h.expect(Request{Target: "x", Namespace: "two"}, Bound)
	for _, target := range []string{"x", "deploy/db", "", "a/b/c/d", "0", "1", "99999", "99999999999999999999999"} {
		if _, err := h.ask(Request{Target: target}); !errors.Is(err, ErrNotFound) {
			t.Errorf("%q gave %v", target, err)
		}
	}
}

func TestTheRecordStandsWhateverIsRecomputed(t *testing.T) {
	h := newHistory(t, &eventlog.Memory{}, node("big", "16"), node("small", "2"))
	h.Put(pod("forged", "1"))
	d, _, err := h.Core().Decide(key("forged"), nil)
	h.check(err)
	d.Node = "small"
	h.CarryOut(h.Emit(d))
	if story := h.expect(Request{Target: "forged"}, Bound, "Bound to small.", "does NOT match", "would go to big"); story.Check != Differs || story.Node != "small" {
		t.Errorf("check %s, node %s", story.Check, story.Node)
	}

	h.Delete(eventlog.KindPod, key("forged"))
	h.schedule(pod("p", "1"))
	h.options.Config, err = config.Decode(&eventlog.Epoch{Config: bytes.ReplaceAll(defaults, []byte("LeastAllocated"), []byte("MostAllocated"))}, config.Catalog{})
	h.check(err)
	h.expect(Request{Target: "p"}, Bound, "Bound to big.", "With the given configuration it would go to small")

	h.options.Config = nil
	emit := h.Sink
	h.Sink = func(e eventlog.Event) error {
		if epoch, ok := e.Body.(*eventlog.Epoch); ok {
			e.Body = &eventlog.Epoch{Rules: epoch.Rules + 1, Mode: epoch.Mode, Config: epoch.Config}
		}
		return emit(e)
	}
	h.takeOver(eventlog.ModeLive, defaults)
	h.schedule(pod("later", "1"), pod("huge", "99"))
	h.expect(Request{Target: "later"}, Bound, "Bound to big.", "cannot be recomputed", "rules revision")
	h.expect(Request{Target: "huge", Node: "big"}, Pending, "2 Insufficient cpu", "cannot be recomputed")
}

func TestPodsOlderThanTheLog(t *testing.T) {
	h := newHistory(t, &eventlog.Memory{}, node("a", "4"))
	h.recording.SnapshotEvery = 1
	h.schedule(pod("old", "3"), pod("stuck", "9"))
	_, at, err := store.Nearest(t.Context(), h.log, store.End)
	h.check(err)
	h.schedule(pod("urgent", "3", func(p *corev1.Pod) { p.Spec.Priority = new(int32(10)) }))
	h.check(h.log.Purge(t.Context(), at.Frame+1))
	h.expect(Request{Target: "old"}, Preempted, "Evicted from a", "(priority 10 over 0), which lacked 2 cpu")
	h.expect(Request{Target: "urgent"}, Bound, "nominated node", "it preempted default/old")
	if life := h.expect(Request{Target: "stuck", At: at.Seq}, Pending, "before the log begins").Life; life[0].What != "seen" {
		t.Errorf("the life is %+v", life)
	}
}

func TestDecisionsThatWereOpenWhenTheLogBegins(t *testing.T) {
	h := newHistory(t, &eventlog.Memory{}, node("a", "4"), node("b", "1"))
	h.schedule(pod("low", "4"))
	var open []uint64
	for _, p := range []*corev1.Pod{pod("small", "1"), pod("urgent", "4", func(p *corev1.Pod) { p.Spec.Priority = new(int32(10)) })} {
		h.Put(p)
		d, _, err := h.Core().Decide(key(p.Name), nil)
		h.check(err)
		open = append(open, h.Emit(d))
	}
	h.recording.SnapshotEvery = 1
	h.checkpoint()
	_, at, err := store.Nearest(t.Context(), h.log, store.End)
	h.check(err)
	for _, seq := range open {
		h.CarryOut(seq)
	}
	h.check(h.recording.Flush(t.Context()))
	h.check(h.log.Purge(t.Context(), at.Frame+1))
	h.expect(Request{Target: "small", At: at.Seq}, Binding, "Being bound to b")
	if story := h.expect(Request{Target: "small"}, Bound, "Bound to b.", "older than the log"); story.Sequence != open[0] || story.Today.Check == Failed {
		t.Errorf("decision %d, and today %+v", story.Sequence, story.Today)
	}
	h.expect(Request{Target: "low", At: at.Seq}, Bound, "picked as a victim for default/urgent")
	h.expect(Request{Target: "low"}, Preempted, "Evicted from a", "for default/urgent")
	h.expect(Request{Target: "urgent", At: at.Seq}, Pending, "it preempted default/low on a")
}

func TestWhatAPodWaitsForFollowsTheReason(t *testing.T) {
	h := newHistory(t, &eventlog.Memory{}, node("a", "4"), node("b", "4"))
	h.schedule(pod("p", "1", func(p *corev1.Pod) {
		p.Spec.Volumes = []corev1.Volume{{Name: "v"}}
		p.Spec.Volumes[0].PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}
	}))
	h.expect(Request{Target: "p"}, Pending, `fitted: persistentvolumeclaim "data" not found. It waits for its claim to be created.`)
	claim := &corev1.PersistentVolumeClaim{}
	claim.Namespace, claim.Name, claim.UID = "default", "data", "data"
	h.schedule(claim)
	h.expect(Request{Target: "p"}, Pending, "fitted: pod has unbound immediate PersistentVolumeClaims. It waits for its claim to be bound")
}

func TestADeleteFoundByAReconcileThatSpansFrames(t *testing.T) {
	h := newHistory(t, &eventlog.Memory{}, node("a", "4"))
	h.schedule(pod("p", "1"))
	h.Emit(&eventlog.Epoch{Identity: "test", Rules: scheduler.Rules, Mode: eventlog.ModeLive, Config: defaults})
	h.Delete(eventlog.KindPod, key("p"))
	h.check(h.recording.Flush(t.Context()))
	h.Emit(&eventlog.Synced{})
	h.expect(Request{Target: "p"}, Deleted, "while nothing was recording, so the log cannot tell")
}

func TestAVictimsStoryNamesThePreemptorWhereItAnswersForIt(t *testing.T) {
	h := newHistory(t, &eventlog.Memory{}, node("a", "4"), node("b", "1"))
	h.schedule(pod("low", "3"))
	h.schedule(pod("urgent", "3", func(p *corev1.Pod) { p.Spec.Priority = new(int32(10)) }))
	h.expect(Request{Target: "low", Node: "b"}, Preempted, "This is about default/urgent, which preempted it. Not b:")
	file := filepath.Join(t.TempDir(), "config.yaml")
	h.check(os.WriteFile(file, []byte(`{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration,
  profiles: [{schedulerName: berth, plugins: {multiPoint: {disabled: [{name: DefaultPreemption}]}}}]}`), 0o600))
	var err error
	h.options.Config, err = config.Load(config.Source{File: file}, config.Catalog{})
	h.check(err)
	h.expect(Request{Target: "low"}, Preempted, "With the given configuration default/urgent would fit nowhere")
}

func TestANumberThatIsNoPodsEventMayBeAName(t *testing.T) {
	h := newHistory(t, &eventlog.Memory{}, node("a", "4"))
	h.schedule(pod("123", "1"), pod("1", "9"))
	h.expect(Request{Target: "123"}, Bound)
	h.expect(Request{Target: "1"}, Pending)
}

func TestAFinishedPodOfAManifestRanOnItsNode(t *testing.T) {
	done := pod("done", "1", func(p *corev1.Pod) { p.Spec.NodeName, p.Status.Phase = "a", corev1.PodSucceeded })
	x, err := OfObjects(t.Context(), []eventlog.Object{node("a", "4"), done}, config.Default(config.Catalog{}), scheduler.Registry{})
	if err != nil {
		t.Fatal(err)
	}
	if story, err := x.Explain(t.Context(), Request{Target: "done"}); err != nil || !strings.HasPrefix(story.Answer[1], "Ran on a") {
		t.Errorf("%+v, %v", story, err)
	}
}

func TestAVictimThatWasNotBoundYetIsNotToldAsEvicted(t *testing.T) {
	h := newHistory(t, &eventlog.Memory{}, node("a", "2"), &storagev1.StorageClass{
		ObjectMeta:  metav1.ObjectMeta{Name: "disk", UID: "disk"},
		Provisioner: "disk.example.com", VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	})
	h.Put(&corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "data", UID: "data"},
		Spec:       corev1.PersistentVolumeClaimSpec{StorageClassName: new("disk")},
	})
	h.Emit(&eventlog.Epoch{Rules: scheduler.Rules, Release: "1.36", Mode: eventlog.ModeSimulated, Config: defaults})
	h.Emit(&eventlog.Synced{})
	h.Put(pod("db", "2", func(p *corev1.Pod) {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}
		p.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: source}}
	}))
	step, _ := h.Core().Next()
	h.Emit(step.Decision) // and it stays open
	h.schedule(pod("urgent", "2", func(p *corev1.Pod) { p.Spec.Priority = new(int32(100)) }))

	h.expect(Request{Target: "db"}, Pending, "lost its room on a to default/urgent", "requeued and not deleted")
	h.expect(Request{Target: "urgent"}, Bound, "preempted default/db on a", "default/db, not yet bound, is requeued and not deleted")
}

func TestAPodThatLostItsNominationDoesNotShowIt(t *testing.T) {
	h := newHistory(t, &eventlog.Memory{}, node("a", "4"))
	h.schedule(pod("low", "4"))
	for i, name := range []string{"first", "second"} {
		h.Put(pod(name, "4", func(p *corev1.Pod) { p.Spec.Priority = new(int32(10 + i)) }))
		d, _, err := h.Core().Decide(key(name), nil)
		h.check(err)
		h.Emit(d)
	}
	story := h.expect(Request{Target: "first"}, Pending, "it lost its nomination for a to default/second")
	if answer := strings.Join(story.Answer, " "); story.NominatedNode != "" || strings.Contains(answer, "It is nominated") {
		t.Errorf("nominated to %q: %s", story.NominatedNode, answer)
	}
	h.expect(Request{Target: "second"}, Pending, "It is nominated for a")
}

func TestAPodThatBerthNeverPlacedIsNotToldAsChosen(t *testing.T) {
	h := newHistory(t, &eventlog.Memory{}, node("a", "4"), node("b", "8"))
	h.schedule(pod("static", "1", func(p *corev1.Pod) { p.Spec.NodeName = "a" }))
	h.expect(Request{Target: "static", Node: "b"}, Bound, "Berth made no such decision, so this is recomputed. b is the node that Berth's rules would choose.")
}

func TestAdviceForAnEarlierAttemptIsTriedOnTheClusterOfThatTime(t *testing.T) {
	h := newHistory(t, &eventlog.Memory{}, node("a", "4"))
	h.schedule(pod("p", "4500m"))
	rejected := h.expect(Request{Target: "p"}, Pending, "With 500m less cpu it goes to a.")
	h.schedule(node("a", "8"))
	h.expect(Request{Target: strconv.FormatUint(rejected.Sequence, 10)}, Bound, "as it was then", "With 500m less cpu it goes to a.")
}

func TestAWorkloadThatIsNotRecordedSaysSo(t *testing.T) {
	h := newHistory(t, &eventlog.Memory{}, node("a", "4"))
	h.schedule(pod("web-1-a", "3", ownedBy("ReplicaSet", "web-1")), pod("web-1-b", "3", ownedBy("ReplicaSet", "web-1")))
	h.expect(Request{Target: "deploy/web"}, Pending, "Deployment default/web: 1 placed, 1 pending", "How many it wants is not known",
		"Pending: 1 like web-1-b (Insufficient cpu).", "default/web-1-b: Pending since")
}

func TestAnOldLogsManagerIsNamedOnlyIfItChanged(t *testing.T) {
	for rules, named := range map[uint32]bool{1: false, scheduler.Rules: true} {
		log := &eventlog.Memory{}
		scratch, err := simulate.NewScratch(projector.New(), scheduler.Options{})
		h := &history{TB: t, Scratch: scratch, log: log, recording: store.NewRecording(log, eventlog.Position{})}
		h.check(err)
		h.Sink = func(e eventlog.Event) error { return h.recording.Add(t.Context(), e) }
		h.Emit(&eventlog.Epoch{Rules: rules, Mode: eventlog.ModeSimulated, Config: defaults})
		h.Emit(&eventlog.Synced{})
		put := func(kind eventlog.Kind, object eventlog.Object, labels map[string]string) {
			object.SetLabels(labels)
			raw, err := object.Marshal()
			h.check(err)
			h.PutRecord(trim.Record{Kind: kind, Ref: eventlog.RefOf(object), Manager: "kubelet", Object: raw})
			h.schedule()
		}
		p := pod("p", "1", func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{"pool": "a"} })
		put(eventlog.KindNode, node("a", "4"), nil)
		put(eventlog.KindPod, p, nil)
		put(eventlog.KindPod, p, map[string]string{"app": "web"})
		put(eventlog.KindNode, node("a", "4"), p.Spec.NodeSelector)
		var changes []string
		for _, step := range h.expect(Request{Target: "p"}, Bound).Life {
			if step.What == "changed" || step.What == "chosen" {
				changes = append(changes, step.Text+step.Woken)
			}
		}
		for _, change := range changes {
			if strings.Contains(change, "by kubelet") != named || len(changes) != 2 {
				t.Errorf("rules revision %d: %q", rules, changes)
			}
		}
	}
}

func TestAJobWantsNoMorePodsThanItHasWorkFor(t *testing.T) {
	succeeded := func(p *corev1.Pod) {
		p.Spec.NodeName = "a"
		p.Status.Phase = corev1.PodSucceeded
	}
	for want, spec := range map[string]batchv1.JobSpec{
		"3 wanted, 1 placed, 0 pending, 2 never created": {Parallelism: new(int32(3)), Completions: new(int32(10))},
		"2 wanted, 1 placed, 0 pending, 1 never created": {Parallelism: new(int32(3)), Completions: new(int32(3))},
		"1 wanted, 1 placed, 0 pending, 0 never created": {Parallelism: new(int32(3))},
		"0 wanted, 1 placed, 0 pending, 0 never created": {Parallelism: new(int32(3)), Suspend: new(true)},
	} {
		job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "etl", UID: "etl"}, Spec: spec}
		h := newHistory(t, &eventlog.Memory{}, node("a", "8"), job, pod("done", "1", ownedBy("Job", "etl"), succeeded))
		h.schedule(pod("busy", "1", ownedBy("Job", "etl")))
		h.expect(Request{Target: "job/etl"}, Bound, want+", 0 stuck terminating, 1 finished")
	}
}

func TestAPodWaitsForADeadNodeAndNotForItsTaintToBeLifted(t *testing.T) {
	dead := node("b", "4")
	dead.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule}}
	h := newHistory(t, &eventlog.Memory{}, node("a", "1"), dead)
	h.schedule(pod("p", "2"))
	h.expect(Request{Target: "p"}, Pending, "It waits for room on a node, or for a node to be back in service.")
}
