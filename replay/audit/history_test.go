package audit

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/coverage"
	"github.com/berth-scheduler/berth/replay/source"
)

const region = "topology.kubernetes.io/region"

var trimmer = trim.NewTrimmer(nil)

// history writes a log as a scheduler would.
type history struct {
	testing.TB
	log       *eventlog.Memory
	recording *store.Recording
	state     *projector.State
	// frameEvents is the number of events in a frame.
	frameEvents uint64
	// manager is named on each change.
	manager string
	// afterEvent, if set, sees each event once it is logged.
	afterEvent func(eventlog.Event)
}

func newHistory(t testing.TB) *history {
	log := &eventlog.Memory{}
	return &history{TB: t, log: log, recording: store.NewRecording(log, eventlog.Position{}), state: projector.New(), frameEvents: 1}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// timeOf gives each event a second of its own.
func timeOf(seq uint64) time.Time {
	return time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(seq) * time.Second)
}

func (h *history) emit(body eventlog.Body) uint64 {
	e := eventlog.Event{Seq: h.state.Seq() + 1, Time: timeOf(h.state.Seq() + 1), Body: body}
	must(h, h.state.Apply(e))
	must(h, h.recording.Add(h.Context(), e))
	if e.Seq%h.frameEvents == 0 {
		must(h, h.recording.Flush(h.Context()))
	}
	if h.afterEvent != nil {
		h.afterEvent(e)
	}
	return e.Seq
}

func (h *history) epoch(revision uint32) uint64 {
	return h.emit(&eventlog.Epoch{Identity: fmt.Sprint("writer-", h.state.Seq()), Rules: revision, Mode: eventlog.ModeLive})
}

func (h *history) synced() uint64 { return h.emit(&eventlog.Synced{}) }

// put logs that an object was added or changed.
func (h *history) put(object eventlog.Object) uint64 {
	record, err := trimmer.Record(object)
	must(h, err)
	return h.putRecord(record)
}

// putSummary logs a pod as one of an overdrawn namespace.
func (h *history) putSummary(pod *corev1.Pod) uint64 {
	record, err := trimmer.Record(pod)
	must(h, err)
	record.Object, err = trim.SummarizePod(record.Object)
	must(h, err)
	return h.putRecord(record)
}

func (h *history) putRecord(record trim.Record) uint64 {
	observed := &eventlog.Observed{Kind: record.Kind, Op: eventlog.OpAdded, Ref: record.Ref, Version: h.state.Seq() + 1, Manager: h.manager, Object: record.Object}
	if old := h.state.Get(record.Kind, record.Key); old != nil {
		observed.Op = eventlog.OpChanged
		observed.Shorten(old.Raw())
	}
	return h.emit(observed)
}

func (h *history) delete(object eventlog.Object) uint64 {
	kind, _ := eventlog.KindOf(object)
	return h.emit(&eventlog.Observed{Kind: kind, Op: eventlog.OpDeleted, Ref: eventlog.RefOf(object), Version: h.state.Seq() + 1})
}

// schedule has Berth bind a pending pod, and returns its decision and the event that shows the pod bound.
func (h *history) schedule(pod *corev1.Pod, node string) (decision, bound uint64) {
	decision = h.emit(&eventlog.Decision{Pod: eventlog.RefOf(pod), Action: eventlog.ActionBind, Cause: eventlog.CauseArrived, Node: node})
	h.emit(&eventlog.Outcome{Decision: decision, Pod: eventlog.KeyOf(pod), Result: eventlog.ResultDone})
	pod.Spec.NodeName = node
	return decision, h.put(pod)
}

func (h *history) source() *source.Source {
	must(h, h.recording.Flush(h.Context()))
	return &source.Source{Kind: source.KindLog, Name: "history", Log: h.log}
}

// export returns the events first to last as a bundle.
func (h *history) export(first, last uint64) *source.Source {
	var bundle bytes.Buffer
	_, _, err := store.Export(h.Context(), h.source().Log, &bundle, first, last)
	must(h, err)
	path := filepath.Join(h.TempDir(), "slice.bundle")
	must(h, os.WriteFile(path, bundle.Bytes(), 0o600))
	src, err := source.OpenLog(h.Context(), path, stream.Remote{})
	must(h, err)
	h.Cleanup(src.Close)
	return src
}

func stretchOf(t testing.TB, src *source.Source, since, until string) Stretch {
	t.Helper()
	now := timeOf(1 << 30)
	first, last, err := src.Between(t.Context(), since, until, now)
	must(t, err)
	covered, err := coverage.OfStretch(t.Context(), src, first, last, since, until, now)
	must(t, err)
	return Stretch{First: first, Last: last, Coverage: covered}
}

func run(t testing.TB, src *source.Source, rules []*Rule, since, until string) *Report {
	t.Helper()
	report, err := Run(t.Context(), src, rules, stretchOf(t, src, since, until))
	must(t, err)
	return report
}

func exampleRules(t testing.TB) []*Rule {
	data, err := os.ReadFile("../../examples/audit/rules.yaml")
	must(t, err)
	rules, err := ParseRules("rules.yaml", data)
	must(t, err)
	return rules
}

// ruleOf compiles a rule that is named after its expression.
func ruleOf(t testing.TB, expression string) *Rule {
	t.Helper()
	rules, err := ParseRules("rules.yaml", fmt.Appendf(nil, "{name: %q, expression: %[1]q}", expression))
	must(t, err)
	return rules[0]
}

// meta takes labels as keys and values in turn.
func meta(namespace, name string, labels ...string) metav1.ObjectMeta {
	m := metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID("uid-" + name), Labels: map[string]string{}}
	for i := 0; i < len(labels); i += 2 {
		m.Labels[labels[i]] = labels[i+1]
	}
	return m
}

func newNode(name string, labels ...string) *corev1.Node {
	return &corev1.Node{ObjectMeta: meta("", name, labels...)}
}

func newNamespace(name string, labels ...string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: meta("", name, labels...)}
}

func newPod(namespace, name, node string, labels ...string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: meta(namespace, name, labels...), Spec: corev1.PodSpec{NodeName: node}}
}

func ownedBy(kind, name string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: name, UID: types.UID("uid-" + name), Controller: new(true)}}
}
