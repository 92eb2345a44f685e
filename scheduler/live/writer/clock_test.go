package writer

import (
	"context"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/recorder"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/binder"
	"github.com/berth-scheduler/berth/scheduler/config"
)

func TestRetriesGoOnWhileTheClockIsBehindTheLog(t *testing.T) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "p", UID: "p"}, Spec: corev1.PodSpec{SchedulerName: "berth"}}
	object, err := pod.Marshal()
	must(t, err)
	// The pod's condition cannot be written, so it is tried again after each backoff.
	client := fake.NewClientset(pod)
	client.PrependReactor("patch", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, nil, apierrors.NewBadRequest("no")
	})
	state, now, attempts := projector.New(), time.Unix(1e9, 0), 0
	start := func() *Writer {
		w, err := New(Options{
			State: state, Position: eventlog.Position{Seq: state.Seq()}, Log: discardedLog{}, Now: func() time.Time { return now },
			Binder: binder.Options{Client: client}, Kinds: []eventlog.Kind{eventlog.KindPod},
			Epoch:     eventlog.Epoch{Mode: eventlog.ModeLive, Rules: scheduler.Rules, Config: config.Default(config.Catalog{}).Encode()},
			Attempted: func(*scheduler.Step, time.Duration) { attempts++ },
		})
		must(t, err)
		ref := eventlog.Ref{Key: eventlog.Key{Namespace: pod.Namespace, Name: pod.Name}, UID: pod.UID}
		w.Observe(recorder.Item{View: &recorder.View{Kind: eventlog.KindPod, Records: []trim.Record{{Kind: eventlog.KindPod, Ref: ref, Object: object}}}})
		return w
	}
	wantRetries := func(when string, w *Writer) {
		attempts = 0
		runUntil(t, w, &now, now.Add(2*time.Minute))
		if attempts < 10 {
			t.Errorf("%s, two minutes had %d attempts, with a backoff of at most ten seconds", when, attempts)
		}
	}

	w := start()
	wantRetries("with a sound clock", w)
	now = now.Add(-time.Hour)
	wantRetries("after the clock was set back", w)
	wantRetries("under a new writer whose clock is behind", start())
	now = now.Add(2 * time.Hour)
	wantRetries("after the clock was set forward", start())
}

type discardedLog struct{}

func (discardedLog) Append(context.Context, eventlog.Frame) error { return nil }
