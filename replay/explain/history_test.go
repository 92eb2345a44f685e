package explain

import (
	"strings"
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

// history writes a log with the real core.
type history struct {
	testing.TB
	*simulate.Scratch
	log       eventlog.Store
	recording *store.Recording
	options   scheduler.Options // of the reader
}

func newHistory(tb testing.TB, log eventlog.Store, objects ...eventlog.Object) *history {
	tb.Helper()
	scratch, err := simulate.NewScratch(projector.New(), scheduler.Options{})
	h := &history{TB: tb, Scratch: scratch, log: log, recording: store.NewRecording(log, eventlog.Position{})}
	h.check(err)
	h.Sink = func(e eventlog.Event) error { return h.recording.Add(tb.Context(), e) }
	h.check(h.Begin(config.Default(config.Catalog{}), objects))
	return h
}

func (h *history) check(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *history) takeOver(mode eventlog.Mode, settings []byte) {
	h.Emit(&eventlog.Epoch{Identity: "test", Rules: scheduler.Rules, Mode: mode, Config: settings})
	h.Emit(&eventlog.Synced{})
}

func (h *history) schedule(objects ...eventlog.Object) {
	h.Now = h.Now.Add(time.Minute)
	for _, object := range objects {
		h.Put(object)
	}
	h.Settle(h.Context(), func(*eventlog.Decision) {})
	h.checkpoint()
}

func (h *history) checkpoint() {
	checkpoint, err := h.recording.Checkpoint(h.Context(), h.Core().State())
	if h.check(err); checkpoint != nil {
		h.Emit(checkpoint)
	}
}

func (h *history) ask(request Request) (*Story, error) {
	h.Helper()
	h.check(h.Err())
	h.check(h.recording.Flush(h.Context()))
	return New(h.log, h.options).Explain(h.Context(), request)
}

func (h *history) expect(request Request, fate Fate, phrases ...string) *Story {
	h.Helper()
	story, err := h.ask(request)
	h.check(err)
	answer := strings.Join(story.Answer, " ") + " " + story.WhyNot
	h.Log(answer)
	for _, phrase := range phrases {
		if !strings.Contains(answer, phrase) {
			h.Errorf("%+v: the answer lacks %q", request, phrase)
		}
	}
	if story.Fate != fate {
		h.Errorf("%+v: the fate is %s, want %s", request, story.Fate, fate)
	}
	return story
}

func node(name, cpu string) *corev1.Node {
	room := corev1.ResourceList{"cpu": resource.MustParse(cpu), "memory": resource.MustParse("64Gi"), "pods": resource.MustParse("110")}
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}, Status: corev1.NodeStatus{Allocatable: room}}
}

func pod(name, cpu string, edits ...func(*corev1.Pod)) *corev1.Pod {
	p := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, UID: types.UID("uid-" + name)},
		Spec: corev1.PodSpec{SchedulerName: "berth", Containers: []corev1.Container{{
			Name: "main", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse(cpu)}},
		}}},
	}
	for _, edit := range edits {
		edit(p)
	}
	return p
}

func key(name string) eventlog.Key { return eventlog.Key{Namespace: "default", Name: name} }

func ownedBy(kind, name string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{Kind: kind, Name: name, Controller: new(true)}}
	}
}
