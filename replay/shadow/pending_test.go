package shadow

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Berth rejects a pod and hands over. A node joins before it is back as a shadow.
func TestASchedulerThatTakesOverFromBerthGetsTimeForItsPendingPods(t *testing.T) {
	for wait, want := range map[time.Duration]Conclusion{time.Second: Same, 2 * patience: Different} {
		log := &eventlog.Memory{}
		recording := store.NewRecording(log, eventlog.Position{})
		s, err := simulate.NewScratch(projector.New(), scheduler.Options{})
		check(t, err)
		s.Sink = func(e eventlog.Event) error { return recording.Add(t.Context(), e) }
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", UID: "web"}}
		pod.Spec = corev1.PodSpec{SchedulerName: "berth", Containers: []corev1.Container{{Name: "main"}}}
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
		check(t, s.Begin(config.Default(config.Catalog{}), []eventlog.Object{pod}))
		s.Settle(t.Context(), func(*eventlog.Decision) {})

		first, _ := s.Core().State().Epoch()
		next := *first
		next.Mode = eventlog.ModeShadow
		s.Emit(&next)
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1", UID: "n1"}}
		node.Status.Allocatable = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("10")}
		s.Put(node)
		s.Emit(&eventlog.Synced{})
		s.Now = s.Now.Add(wait)
		last := s.Emit(&eventlog.Tick{})
		check(t, s.Err())
		check(t, recording.Flush(t.Context()))

		summary, err := Summarize(t.Context(), &source.Source{Kind: source.KindLog, Log: log}, Options{First: 1, Last: last})
		check(t, err)
		if summary.Conclusion != want || len(summary.Pending.Rest) != 1 {
			t.Errorf("after %s: %+v, want the verdict %q", wait, summary, want)
		}
	}
}
