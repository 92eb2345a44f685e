package writer

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	configv1 "k8s.io/kube-scheduler/config/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/recorder"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/binder"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/internal/extender"
)

// askingWriter is a Writer with an HTTP extender that is sent whole nodes, and approves them all.
type askingWriter struct {
	*Writer
	tb        testing.TB
	extenders *extender.Set
	nodes     map[string]*corev1.Node
	version   int
	bound     int

	calls, sentBytes atomic.Int64
	logBytes         int
}

func newAskingWriter(tb testing.TB, revision uint32, nodes int) *askingWriter {
	w := &askingWriter{tb: tb, nodes: map[string]*corev1.Node{}}
	server := httptest.NewServer(http.HandlerFunc(w.approveAll))
	tb.Cleanup(server.Close)
	settings := config.Default(config.Catalog{})
	settings.Extenders = []configv1.Extender{{URLPrefix: server.URL, FilterVerb: "filter", HTTPTimeout: metav1.Duration{Duration: time.Minute}}}
	var err error
	w.extenders, err = extender.New(settings.Extenders)
	w.check(err)
	tb.Cleanup(w.extenders.Close)
	kinds := []eventlog.Kind{eventlog.KindPod, eventlog.KindNode}
	w.Writer, err = New(Options{
		State: projector.New(), Kinds: kinds, Log: &eventlog.Memory{}, Now: time.Now,
		Epoch:  eventlog.Epoch{Rules: revision, Mode: eventlog.ModeLive, Config: settings.Encode()},
		Binder: binder.Options{Window: 1 << 20}, // its tasks are never run
		Logged: func(e eventlog.Event) {
			if d, ok := e.Body.(*eventlog.Decision); ok && d.Action == eventlog.ActionBind {
				w.bound++
			}
		},
	})
	w.check(err)
	for _, kind := range kinds {
		w.Observe(recorder.Item{View: &recorder.View{Kind: kind}})
	}
	for i := range nodes {
		node := nodeWithImages(i)
		w.nodes[node.Name] = node
		w.see(node)
	}
	w.stepToRest(nil)
	w.logBytes = 0
	return w
}

// nodeWithImages returns a node of about 5 KB as JSON, as real ones are.
func nodeWithImages(number int) *corev1.Node {
	name := fmt.Sprintf("ip-10-%d-%d-%d.ec2.internal", number%7, number*37%251, number)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}}
	node.Status.Allocatable = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("110")}
	for i := range 40 {
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: []string{fmt.Sprintf("example.com/app@sha256:%064d", i)}, SizeBytes: 1e8})
	}
	return node
}

func (w *askingWriter) approveAll(reply http.ResponseWriter, request *http.Request) {
	w.calls.Add(1)
	w.sentBytes.Add(request.ContentLength)
	var args extenderv1.ExtenderArgs
	if err := json.NewDecoder(request.Body).Decode(&args); err != nil {
		w.tb.Error(err)
	}
	if err := json.NewEncoder(reply).Encode(extenderv1.ExtenderFilterResult{Nodes: args.Nodes}); err != nil {
		w.tb.Error(err)
	}
}

func (w *askingWriter) check(err error) {
	w.tb.Helper()
	if err != nil {
		w.tb.Fatal(err)
	}
}

func (w *askingWriter) see(object eventlog.Object) {
	w.version++
	object.SetResourceVersion(strconv.Itoa(w.version))
	record, err := trim.NewTrimmer(nil).Record(object)
	w.check(err)
	w.Observe(recorder.Item{Record: record})
}

// schedule creates a pod, and returns when its binding is in the log.
func (w *askingWriter) schedule() {
	name := fmt.Sprint("pod-", w.version)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, UID: types.UID(name)}}
	pod.Spec.SchedulerName = w.Core().Config().Profiles[0].Name
	before := w.bound
	w.see(pod)
	w.stepToRest(pod)
	if w.bound != before+1 {
		w.tb.Fatalf("%s was not bound", name)
	}
}

// stepToRest takes steps until one has neither a frame nor a question.
func (w *askingWriter) stepToRest(pod *corev1.Pod) {
	for {
		w.next.urgent = true
		work, err := w.Step()
		w.check(err)
		if work.Append == nil && len(work.Questions) == 0 {
			return
		}
		if work.Append != nil {
			w.check(work.Append.Run(w.tb.Context()))
			for _, frame := range work.Append.frames {
				w.logBytes += len(frame.Data)
			}
			w.Acknowledge(work.Append)
		}
		for _, question := range work.Questions {
			var nodes []*corev1.Node
			for _, name := range question.Nodes {
				nodes = append(nodes, w.nodes[name])
			}
			w.Answer(question, w.extenders.Filter(w.tb.Context(), pod, nodes))
		}
	}
}

// BenchmarkExtender schedules pods on 5,000 nodes. Its time includes the extender's own, which reads and echoes the nodes.
func BenchmarkExtender(b *testing.B) {
	for _, revision := range []uint32{1, 2} {
		b.Run(fmt.Sprint("revision=", revision), func(b *testing.B) {
			w := newAskingWriter(b, revision, 5000)
			w.schedule() // the first attempt lays the cluster out
			for b.Loop() {
				w.schedule()
			}
			b.ReportMetric(float64(w.sentBytes.Load())/float64(w.calls.Load()), "sent-B/call")
			b.ReportMetric(float64(w.logBytes)/float64(w.bound), "log-B/pod")
		})
	}
}

func TestACallHoldsAShareOfTheNodes(t *testing.T) {
	var sent []int64
	for _, revision := range []uint32{1, 2} {
		w := newAskingWriter(t, revision, 200)
		w.schedule()
		sent = append(sent, w.sentBytes.Load())
	}
	if share := float64(sent[1]) / float64(sent[0]); share < 0.49 || share > 0.51 {
		t.Errorf("the calls had %v bytes, and the second should have 100 of the 200 nodes", sent)
	}
}
