package writer

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/recorder"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/binder"
	"github.com/berth-scheduler/berth/scheduler/config"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runUntil does a Writer's work on a virtual clock, which moves only to where the Writer asks.
func runUntil(t *testing.T, w *Writer, now *time.Time, end time.Time) {
	for now.Before(end) {
		work, err := w.Step()
		must(t, err)
		if work.Append != nil {
			must(t, work.Append.Run(t.Context()))
			w.Acknowledge(work.Append)
		}
		for _, task := range work.Tasks {
			task.Run(t.Context())
			w.Finish(task)
		}
		if work.Append == nil && len(work.Tasks) == 0 && !work.More {
			*now = binder.Earlier(work.Due, end)
		}
	}
}

func TestALongPendingPodIsNeverWithoutAnEvent(t *testing.T) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "p", UID: "p"}, Spec: corev1.PodSpec{SchedulerName: "berth"}}
	object, err := pod.Marshal()
	must(t, err)
	client, state, now := fake.NewClientset(pod), projector.New(), time.Unix(1e9, 0)
	w, err := New(Options{
		State: state, Log: &eventlog.Memory{}, Now: func() time.Time { return now }, Binder: binder.Options{Client: client}, Kinds: []eventlog.Kind{eventlog.KindPod},
		Epoch: eventlog.Epoch{Mode: eventlog.ModeLive, Rules: scheduler.Rules, Config: config.Default(config.Catalog{}).Encode()},
	})
	must(t, err)
	ref := eventlog.Ref{Key: eventlog.Key{Namespace: pod.Namespace, Name: pod.Name}, UID: pod.UID}
	w.Observe(recorder.Item{View: &recorder.View{Kind: eventlog.KindPod, Records: []trim.Record{{Kind: eventlog.KindPod, Ref: ref, Object: object}}}})
	runUntil(t, w, &now, now.Add(time.Minute))

	logged, told := state.Seq(), 1
	for hour := range 3 {
		runUntil(t, w, &now, now.Add(time.Hour))
		events, err := client.EventsV1().Events(pod.Namespace).List(t.Context(), metav1.ListOptions{})
		must(t, err)
		if fresh := len(events.Items) - told; fresh < 1 || fresh > 3 {
			t.Errorf("hour %d had %d Events", hour, fresh)
		}
		told = len(events.Items)
	}
	if state.Seq() != logged {
		t.Errorf("the reminders took the log from event %d to %d", logged, state.Seq())
	}
}
