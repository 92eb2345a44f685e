package tenant

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

var founded = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// history writes a log with the real core.
type history struct {
	*testing.T
	*simulate.Scratch
	log       *eventlog.Memory
	recording *store.Recording
}

func newHistory(t *testing.T, objects ...eventlog.Object) *history {
	scratch, err := simulate.NewScratch(projector.New(), scheduler.Options{})
	h := &history{T: t, Scratch: scratch, log: &eventlog.Memory{}}
	h.check(err)
	h.recording = store.NewRecording(h.log, eventlog.Position{})
	h.Sink = func(e eventlog.Event) error { return h.recording.Add(t.Context(), e) }
	h.check(h.Begin(config.Default(config.Catalog{}), objects))
	return h
}

func (h *history) check(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *history) schedule(objects ...eventlog.Object) {
	h.Now = h.Now.Add(time.Minute)
	for _, object := range objects {
		h.Put(object)
	}
	h.Settle(h.Context(), func(*eventlog.Decision) {})
}

func (h *history) ask(namespace Namespace, pod string) (*Explanation, error) {
	h.Helper()
	h.check(h.Err())
	h.check(h.recording.Flush(h.Context()))
	return Explain(h.Context(), h.log, scheduler.Options{}, Question{Namespace: namespace, Pod: pod})
}

func meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID("uid-" + name), CreationTimestamp: metav1.NewTime(founded.Add(time.Hour))}
}

func node(name, cpu string) *corev1.Node {
	room := corev1.ResourceList{"cpu": resource.MustParse(cpu), "pods": resource.MustParse("110")}
	n := &corev1.Node{ObjectMeta: meta("", name), Status: corev1.NodeStatus{Allocatable: room}}
	n.Labels = map[string]string{corev1.LabelHostname: name}
	return n
}

func pod(namespace, name, cpu string) *corev1.Pod {
	requests := corev1.ResourceList{"cpu": resource.MustParse(cpu)}
	return &corev1.Pod{ObjectMeta: meta(namespace, name), Spec: corev1.PodSpec{
		SchedulerName: "berth", Containers: []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Requests: requests}}},
	}}
}
