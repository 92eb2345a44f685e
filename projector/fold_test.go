package projector

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
)

// folder checks after every event that the tracked changes and a restore both give the state's digest.
type folder struct {
	*State
	t      *testing.T
	stored map[string][]byte
}

func newFolder(t *testing.T) *folder {
	f := &folder{New(), t, map[string][]byte{}}
	f.TrackChanges()
	f.emit(&eventlog.Epoch{Mode: eventlog.ModeLive})
	f.emit(&eventlog.Synced{})
	return f
}

func (f *folder) try(body eventlog.Body) error {
	return f.Apply(eventlog.Event{Seq: f.Seq() + 1, Time: time.Unix(int64(f.Seq()), 0).UTC(), Body: body})
}

func (f *folder) emit(body eventlog.Body) uint64 {
	f.t.Helper()
	if err := f.try(body); err != nil {
		f.t.Fatal(err)
	}
	for _, change := range f.TakeChanges() {
		if f.stored[string(change.Key)] = change.Value; change.Value == nil {
			delete(f.stored, string(change.Key))
		}
	}
	var entries []Entry
	for _, key := range slices.Sorted(maps.Keys(f.stored)) {
		entries = append(entries, Entry{[]byte(key), f.stored[key]})
	}
	restored, err := Restore(slices.Values(entries))
	if err != nil || restored.Digest() != f.Digest() {
		f.t.Fatalf("after event %d the stored changes do not give the state: %v", f.Seq(), err)
	}
	return f.Seq()
}

func ref(name string) eventlog.Ref {
	return eventlog.Ref{Key: eventlog.Key{Name: name}, UID: types.UID("uid-" + name)}
}

func (f *folder) see(kind eventlog.Kind, name string, version uint64, object eventlog.Object) {
	f.t.Helper()
	o := &eventlog.Observed{Kind: kind, Op: eventlog.OpDeleted, Ref: ref(name), Version: version}
	if object != nil {
		if o.Op = eventlog.OpChanged; f.Get(kind, o.Key) == nil {
			o.Op = eventlog.OpAdded
		}
		object.SetName(name)
		var err error
		if o.Object, err = object.Marshal(); err != nil {
			f.t.Fatal(err)
		}
	}
	f.emit(o)
}

func (f *folder) pod(name, node string) {
	f.t.Helper()
	f.see(eventlog.KindPod, name, f.Seq(), &corev1.Pod{Spec: corev1.PodSpec{NodeName: node}})
}

func (f *folder) want(name, node string, open int) {
	f.t.Helper()
	if got := f.Pod(ref(name).Key).Node(); got != node || f.OpenCount() != open {
		f.t.Fatalf("%s counts on %q with %d open decisions, want %q with %d", name, got, f.OpenCount(), node, open)
	}
}

func (f *folder) bind(name, node string, volumes ...eventlog.VolumeChoice) uint64 {
	return f.emit(&eventlog.Decision{Pod: ref(name), Action: eventlog.ActionBind, Cause: eventlog.CauseArrived, Node: node, Volumes: volumes})
}

func TestRoomIsHeldUntilThereIsEvidence(t *testing.T) {
	t.Run("outcome first", func(t *testing.T) {
		f := newFolder(t)
		f.pod("p", "")
		f.emit(&eventlog.Outcome{Decision: f.bind("p", "a"), Result: eventlog.ResultDone})
		f.pod("p", "") // a late delta
		f.want("p", "a", 1)
		f.pod("p", "a")
		f.want("p", "a", 0)
	})
	t.Run("observed first, and elsewhere", func(t *testing.T) {
		f := newFolder(t)
		f.pod("p", "")
		seq := f.bind("p", "a")
		f.pod("p", "b")
		f.want("p", "b", 1)
		f.emit(&eventlog.Outcome{Decision: seq, Result: eventlog.ResultMoot})
		f.want("p", "b", 0)
	})
	t.Run("a withdrawal alone frees nothing", func(t *testing.T) {
		f := newFolder(t)
		f.pod("p", "")
		seq := f.bind("p", "a")
		f.emit(&eventlog.Decision{Pod: ref("p"), Action: eventlog.ActionWithdraw, Cause: eventlog.CauseEpoch, Withdraws: seq})
		f.want("p", "a", 1)
		f.emit(&eventlog.Outcome{Decision: seq, Result: eventlog.ResultFailed})
		f.want("p", "", 0)
	})
	t.Run("etcd is restored to before the binding", func(t *testing.T) {
		f := newFolder(t)
		f.pod("p", "")
		f.emit(&eventlog.Outcome{Decision: f.bind("p", "a"), Result: eventlog.ResultDone})
		f.emit(&eventlog.Synced{Kinds: []eventlog.SyncedKind{{Kind: eventlog.KindPod, Version: 1, Restored: true}}})
		if f.want("p", "", 0); f.Highest(eventlog.KindPod) != 1 {
			t.Error("the highest version did not go back")
		}
	})
}

func TestAVolumeIsHeldUntilTheWrittenVersionIsSeen(t *testing.T) {
	f, pv := newFolder(t), eventlog.Key{Name: "pv"}
	held := func() bool { return len(f.Holders(eventlog.KindPersistentVolume, pv)) > 0 }
	f.pod("p", "")
	f.see(eventlog.KindPersistentVolume, "pv", 10, &corev1.PersistentVolume{})
	seq := f.bind("p", "a", eventlog.VolumeChoice{Claim: ref("data"), Volume: "pv"})
	if f.see(eventlog.KindPersistentVolume, "pv", 11, &corev1.PersistentVolume{}); !held() {
		t.Fatal("an unrelated edit freed the volume")
	}
	f.emit(&eventlog.Outcome{Decision: seq, Result: eventlog.ResultFailed, Written: []eventlog.Write{{Kind: eventlog.KindPersistentVolume, Key: pv, Version: 13}}})
	if f.see(eventlog.KindPersistentVolume, "pv", 12, &corev1.PersistentVolume{}); !held() || !f.Awaits(eventlog.KindPersistentVolume, pv) {
		t.Fatal("a version from before the write freed the volume")
	}
	f.see(eventlog.KindPersistentVolume, "pv", 13, &corev1.PersistentVolume{})
	if f.want("p", "", 0); held() {
		t.Fatal("the written version did not end the reservation")
	}
}

func TestVictimsAreMarkedFromTheDecisionOn(t *testing.T) {
	f := newFolder(t)
	f.pod("evicted", "a")
	f.pod("spared", "a")
	f.pod("p", "")
	terminating := func(name string) bool { return f.Pod(ref(name).Key).Terminating() }
	seq := f.emit(&eventlog.Decision{Pod: ref("p"), Action: eventlog.ActionPreempt, Cause: eventlog.CauseArrived, Node: "a", Victims: []eventlog.Ref{ref("evicted"), ref("spared")}})
	if !terminating("evicted") || !terminating("spared") || f.Pod(ref("p").Key).Nominated != "a" {
		t.Fatal("the decision did not mark its victims and nominate its node")
	}
	f.emit(&eventlog.Outcome{Decision: seq, Result: eventlog.ResultFailed, Written: []eventlog.Write{{Kind: eventlog.KindPod, Key: ref("evicted").Key}}})
	if !terminating("evicted") || terminating("spared") {
		t.Fatal("only the victim that was deleted should stay marked")
	}
	f.see(eventlog.KindPod, "evicted", 20, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: new(metav1.Unix(1, 0))}, Spec: corev1.PodSpec{NodeName: "a"}})
	f.want("evicted", "a", 0)
}

func TestOnlyAConflictLeavesAPreemptorItsNomination(t *testing.T) {
	for result, want := range map[eventlog.Result]string{eventlog.ResultConflict: "a", eventlog.ResultFailed: ""} {
		f := newFolder(t)
		f.pod("p", "")
		f.emit(&eventlog.Decision{Pod: ref("p"), Action: eventlog.ActionPreempt, Cause: eventlog.CauseArrived, Node: "a"})
		f.emit(&eventlog.Outcome{Decision: f.bind("p", "a"), Result: result})
		if got := f.Pod(ref("p").Key).Nominated; got != want {
			t.Errorf("after a binding that ended in %s the pod is nominated to %q, want %q", result, got, want)
		}
	}
}

func TestTheStateSaysWhetherABindingMayHaveGoneWithoutAVersion(t *testing.T) {
	f := newFolder(t)
	f.pod("p", "")
	seq := f.bind("p", "a")
	f.emit(&eventlog.Progress{Decision: seq, Pod: ref("p"), Step: eventlog.StepBindByUID})
	if !f.Open(seq).ByUID {
		t.Error("the decision is not marked")
	}
	f.emit(&eventlog.Progress{Decision: seq, Pod: ref("p"), Step: eventlog.StepGiveUp})
	if open := f.Open(seq); open.ByUID || !open.Withdrawn {
		t.Errorf("after it was given up the decision is %+v", open)
	}
	f.want("p", "a", 1)
}

func TestAPreemptorThatAWebhookStoppedKeepsItsNominationOnlyIfItMadeRoom(t *testing.T) {
	for nominated, written := range map[string][]eventlog.Write{"": nil, "a": {{Kind: eventlog.KindPod, Key: ref("victim").Key}}} {
		f := newFolder(t)
		f.pod("p", "")
		f.pod("victim", "a")
		seq := f.emit(&eventlog.Decision{Pod: ref("p"), Action: eventlog.ActionPreempt, Cause: eventlog.CauseArrived, Node: "a", Victims: []eventlog.Ref{ref("victim")}})
		f.emit(&eventlog.Outcome{Decision: seq, Pod: ref("p").Key, Result: eventlog.ResultFailed, Webhook: "guard", Written: written})
		if got := f.Pod(ref("p").Key).Nominated; got != nominated {
			t.Errorf("with the evictions %v the pod is nominated for %q", written, got)
		}
	}
}

func TestAnObservedNominationCountsOnlyAtFirstSight(t *testing.T) {
	f := newFolder(t)
	for _, node := range []string{"a", "b"} {
		f.see(eventlog.KindPod, "p", f.Seq(), &corev1.Pod{Status: corev1.PodStatus{NominatedNodeName: node}})
	}
	if got := f.Pod(ref("p").Key).Nominated; got != "a" {
		t.Errorf("nominated to %q", got)
	}
}

func TestLikePodsShareOneSpecUntilTheLastIsGone(t *testing.T) {
	f := newFolder(t)
	f.pod("p", "a")
	f.pod("q", "")
	if f.Pod(ref("p").Key).Spec != f.Pod(ref("q").Key).Spec {
		t.Error("pods that differ only in their node have two specs")
	}
	f.see(eventlog.KindPod, "p", 9, nil)
	if f.see(eventlog.KindPod, "q", 10, nil); len(f.specs.byBytes) != 0 {
		t.Error("a spec outlived its pods")
	}
}

func TestAnImpossibleEventChangesNothing(t *testing.T) {
	f := newFolder(t)
	f.pod("bound", "a")
	before := f.Digest()
	for want, body := range map[string]eventlog.Body{
		"is not pending":     &eventlog.Decision{Pod: ref("bound"), Action: eventlog.ActionBind, Node: "b"},
		"is not open":        &eventlog.Decision{Action: eventlog.ActionWithdraw, Withdraws: 1},
		"cannot be added":    &eventlog.Observed{Kind: eventlog.KindPod, Op: eventlog.OpAdded, Ref: ref("bound")},
		"cannot be deleted":  &eventlog.Observed{Kind: eventlog.KindNode, Op: eventlog.OpDeleted, Ref: ref("absent")},
		`decoding Pod "bad"`: &eventlog.Observed{Kind: eventlog.KindPod, Op: eventlog.OpAdded, Ref: ref("bad"), Object: []byte{0x0a, 0x7f}},
	} {
		if err := f.try(body); err == nil || !strings.Contains(err.Error(), want) || f.Digest() != before {
			t.Errorf("got %v, want %q and no change", err, want)
		}
	}
}

func TestADeltaIsExpandedAndANewVersionAloneRewritesNoObject(t *testing.T) {
	f := newFolder(t)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"large": strings.Repeat("x", 10_000)}}}
	f.see(eventlog.KindPod, "p", 1, pod)
	key := ref("p").Key
	change := func(version uint64) *eventlog.Observed {
		o := &eventlog.Observed{Kind: eventlog.KindPod, Op: eventlog.OpChanged, Ref: ref("p"), Version: version, Manager: "editor"}
		o.Object, _ = pod.Marshal()
		o.Shorten(f.Pod(key).Raw())
		o.Object = nil // as a reader gets it
		return o
	}

	f.emit(change(2))
	f.emit(change(3))
	restored, err := Restore(f.Entries())
	if err != nil || restored.Pod(key).Version != 3 || restored.Pod(key).Manager != "editor" {
		t.Fatalf("the newest version is not restored: %v", err)
	}
	pod.Spec.NodeName = "a"
	f.emit(change(4))
	if got := f.Pod(key); got.Node() != "a" || got.Version != 4 || len(got.Value.Labels["large"]) != 10_000 {
		t.Errorf("after a delta the pod is on %q at version %d", got.Node(), got.Version)
	}
	f.emit(change(5))
	f.see(eventlog.KindPod, "p", 6, nil)

	f.see(eventlog.KindPod, "p", 7, pod)
	broken := change(8)
	broken.Delta = []byte{0, 0xff, 0x7f, 0}
	if err := f.try(broken); err == nil || f.Pod(key).Version != 7 {
		t.Errorf("a delta that does not fit its object gave %v", err)
	}
	if err := f.try(change(8)); err != nil {
		t.Fatal(err)
	}
	for _, entry := range f.TakeChanges() {
		if len(entry.Value) > 100 {
			t.Errorf("a new version alone changed an entry of %d bytes", len(entry.Value))
		}
	}
}
