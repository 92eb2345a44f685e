package incident

import (
	"fmt"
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
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// history writes a log with the real core.
type history struct {
	testing.TB
	*simulate.Scratch
	log       eventlog.Store
	recording *store.Recording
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

// after lets time pass, puts the objects, and schedules.
func (h *history) after(wait time.Duration, objects ...eventlog.Object) {
	h.Now = h.Now.Add(wait)
	for _, object := range objects {
		h.Put(object)
	}
	h.Settle(h.Context(), func(*eventlog.Decision) {})
}

func (h *history) editNode(name string, edit func(*corev1.Node)) {
	node := h.Core().State().Node(name).DeepCopy()
	edit(node)
	h.Put(node)
}

func (h *history) editPod(name string, edits ...func(*corev1.Pod)) {
	pod := h.Core().State().Pod(key(name)).Value.DeepCopy()
	for _, edit := range edits {
		edit(pod)
	}
	h.Put(pod)
}

func (h *history) source() *source.Source {
	h.Helper()
	h.check(h.Err())
	h.check(h.recording.Flush(h.Context()))
	return &source.Source{Kind: source.KindLog, Log: h.log}
}

func (h *history) summarize(query Query, limit int) *Summary {
	h.Helper()
	query.Now = h.Now
	summary, err := Summarize(h.Context(), h.source(), SummaryRequest{Query: query, Limit: limit})
	h.check(err)
	return summary
}

func texts(lines []Line) (list []string) {
	for _, line := range lines {
		list = append(list, line.Text)
	}
	return list
}

func key(name string) eventlog.Key { return eventlog.Key{Namespace: "shop", Name: name} }

func meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID("uid-" + name)}
}

// node takes its zone from the first letter of its name.
func node(name, cpu string) *corev1.Node {
	room := corev1.ResourceList{"cpu": resource.MustParse(cpu), "memory": resource.MustParse("64Gi"), "pods": resource.MustParse("110")}
	labels := map[string]string{corev1.LabelTopologyZone: name[:1], "eks.amazonaws.com/nodegroup": "main"}
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Labels: labels}, Status: corev1.NodeStatus{Allocatable: room}}
}

func ready(status corev1.ConditionStatus) func(*corev1.Node) {
	return func(node *corev1.Node) {
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status}}
	}
}

func cordon(node *corev1.Node) { node.Spec.Unschedulable = true }

// pod takes its label app from its name, up to the first dash.
func pod(name, cpu string, edits ...func(*corev1.Pod)) *corev1.Pod {
	p := &corev1.Pod{ObjectMeta: meta(name), Spec: corev1.PodSpec{SchedulerName: "berth", Containers: []corev1.Container{{
		Name: "main", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse(cpu)}},
	}}}}
	app, _, _ := strings.Cut(name, "-")
	p.Labels = map[string]string{"app": app}
	for _, edit := range edits {
		edit(p)
	}
	return p
}

func controller(kind, name string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{Kind: kind, Name: name, UID: types.UID("uid-" + name), Controller: new(true)}}
}

func ownedBy(kind string) func(*corev1.Pod) {
	return func(p *corev1.Pod) { p.OwnerReferences = controller(kind, p.Labels["app"]) }
}

func deployed(hash string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.OwnerReferences = controller(kindReplicaSet, fmt.Sprint(p.Labels["app"], "-", hash))
		p.Labels["pod-template-hash"] = hash
	}
}

func on(node string) func(*corev1.Pod) { return func(p *corev1.Pod) { p.Spec.NodeName = node } }

func terminating(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.Unix(4e9, 0)) }

func disrupted(reason string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: reason}}
	}
}

func failed(reason string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Status.Phase = corev1.PodFailed
		p.Status.Reason = reason
	}
}
