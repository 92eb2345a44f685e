package recorder_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/recorder"
	"github.com/berth-scheduler/berth/eventlog/trim"
)

// podLog is a Known of pods alone.
type podLog struct {
	*recorder.Reconciler
	t       *testing.T
	pods    map[eventlog.Key]*eventlog.Observed
	highest uint64
	awaited string
	lines   []string
}

func newPodLog(t *testing.T, version uint64, records ...trim.Record) *podLog {
	l := &podLog{t: t, pods: map[eventlog.Key]*eventlog.Observed{}}
	l.newEpoch()
	l.Reconcile(pods(version, records...))
	l.lines = nil
	return l
}

func (l *podLog) newEpoch() {
	l.Reconciler = recorder.NewReconciler(l, func(o *eventlog.Observed) {
		l.lines = append(l.lines, fmt.Sprintf("%s %s %d", o.Op, o.UID, o.Version))
		l.pods[o.Key], l.highest = o, max(l.highest, o.Version)
		if o.Op == eventlog.OpDeleted {
			delete(l.pods, o.Key)
		}
	})
}

func (l *podLog) Lookup(_ eventlog.Kind, key eventlog.Key) (types.UID, uint64, []byte, bool) {
	if o, ok := l.pods[key]; ok {
		return o.UID, o.Version, o.Object, true
	}
	return "", 0, nil, false
}

func (l *podLog) Len(kind eventlog.Kind) int { return len(l.Keys(kind)) }

func (l *podLog) Keys(eventlog.Kind) []eventlog.Key {
	return slices.SortedFunc(maps.Keys(l.pods), eventlog.Key.Compare)
}

func (l *podLog) Highest(eventlog.Kind) uint64 { return l.highest }

func (l *podLog) Reserved(eventlog.Kind, eventlog.Key) bool { return false }

func (l *podLog) Awaits(_ eventlog.Kind, key eventlog.Key) bool { return key.Name == l.awaited }

func (l *podLog) expect(want ...string) {
	l.t.Helper()
	if diff := cmp.Diff(want, l.lines); diff != "" {
		l.t.Error(diff)
	}
	l.lines = nil
}

func pods(version uint64, records ...trim.Record) recorder.View {
	return recorder.View{Kind: eventlog.KindPod, Version: version, Records: records}
}

// pod names the pod by the first letter of its UID.
func pod(t *testing.T, uid string, version int, edits ...func(*corev1.Pod)) trim.Record {
	p := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: uid[:1], Labels: map[string]string{"app": "web"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "web:1"}}},
	}
	p.UID, p.ResourceVersion = types.UID(uid), strconv.Itoa(version)
	for _, edit := range edits {
		edit(p)
	}
	record, err := trim.NewTrimmer(nil).Record(p)
	if err != nil {
		t.Fatal(err)
	}
	return record
}

func at(second int64) *metav1.Time { return new(metav1.NewTime(time.Unix(second, 0))) }

func gone(record trim.Record) trim.Record {
	record.Deleted = true
	return record
}

func relabelled(p *corev1.Pod) { p.Labels["app"] = "other" }

func created(second int64) func(*corev1.Pod) {
	return func(p *corev1.Pod) { p.CreationTimestamp = *at(second) }
}

func TestReconcileLogsOnlyWhatDiffersDeletionsFirst(t *testing.T) {
	l := newPodLog(t, 5, pod(t, "a", 1), pod(t, "b", 2), pod(t, "c", 3), pod(t, "d", 4), pod(t, "e", 5))
	l.newEpoch()
	l.awaited = "e"
	l.Reconcile(pods(20, pod(t, "e", 14), pod(t, "d2", 13), pod(t, "b", 12, relabelled), pod(t, "a", 11)))
	l.expect("deleted c 20", "deleted d 20", "changed b 12", "added d2 13", "changed e 14")
}

func TestBacklogKeepsItsOrder(t *testing.T) {
	l := newPodLog(t, 1)
	l.Reconcile(pods(9, pod(t, "a", 2, created(200)), pod(t, "b", 8, created(100)), pod(t, "c", 7, created(100))))
	l.expect("added c 7", "added b 8", "added a 2")
}

func TestOlderViewNeedsARestore(t *testing.T) {
	l := newPodLog(t, 50, pod(t, "a", 40), pod(t, "b", 50))
	l.newEpoch()
	old := pods(10, pod(t, "a", 4))
	if l.Reconcile(old) {
		t.Error("an old view was accepted")
	}
	l.Observe(pod(t, "c", 60))
	l.expect()
	if old.Restored = true; !l.Reconcile(old) {
		t.Error("a restored view was refused")
	}
	l.Observe(pod(t, "c", 11))
	l.expect("deleted b 10", "changed a 4", "added c 11")
}

func TestObserve(t *testing.T) {
	l := newPodLog(t, 10, pod(t, "a", 1))
	l.Observe(pod(t, "b", 10))
	l.Observe(pod(t, "a", 12))
	l.Observe(pod(t, "a", 11, relabelled))
	l.Observe(gone(pod(t, "x", 13)))
	l.expect()
	l.awaited = "a"
	l.Observe(pod(t, "a", 14))
	l.Observe(pod(t, "a2", 15))
	l.Observe(pod(t, "b", 0))
	l.Observe(gone(pod(t, "a", 0)))
	l.expect("changed a 14", "deleted a 15", "added a2 15", "added b 0")
}

func TestDeletionKeepsALastChange(t *testing.T) {
	terminating := func(p *corev1.Pod) { p.DeletionTimestamp, p.Generation = at(9), 2 }
	preempted := func(p *corev1.Pod) {
		p.Status.Conditions = append(p.Status.Conditions, corev1.PodCondition{Type: corev1.DisruptionTarget, Status: "True"})
	}
	l := newPodLog(t, 10, pod(t, "a", 1), pod(t, "b", 2))
	l.Observe(gone(pod(t, "a", 11, terminating)))
	l.Observe(gone(pod(t, "b", 12, terminating, preempted)))
	l.expect("deleted a 11", "changed b 12", "deleted b 12")
}
