package library

import (
	"net/http"
	"path"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// witness sees what passes through the embedding program's client and informers.
type witness struct {
	next http.RoundTripper

	mu       sync.Mutex
	requests map[string]int
	cached   map[runtime.Object]runtime.Object // with a copy from when it arrived
}

func (w *witness) RoundTrip(request *http.Request) (*http.Response, error) {
	verb, query := request.Method, request.URL.Query()
	switch {
	case query.Has("sendInitialEvents"):
		verb = "STREAM" // an informer's first try, which not every server supports
	case query.Has("watch"):
		verb = "WATCH"
	}
	w.mu.Lock()
	w.requests[verb+" "+path.Base(request.URL.Path)]++
	w.mu.Unlock()
	return w.next.RoundTrip(request)
}

func (w *witness) remember(item any) (any, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if object, ok := item.(runtime.Object); ok {
		w.cached[object] = object.DeepCopyObject()
	}
	return item, nil
}

func TestEmbeddingUsesTheCallersClientAndInformers(t *testing.T) {
	c := cluster.New(t)
	w := &witness{requests: map[string]int{}, cached: map[runtime.Object]runtime.Object{}}
	connection := rest.CopyConfig(c.Config)
	connection.Wrap(func(next http.RoundTripper) http.RoundTripper {
		w.next = next
		return w
	})
	client := kubernetes.NewForConfigOrDie(connection)
	factory := informers.NewSharedInformerFactoryWithOptions(client, 0, informers.WithTransform(w.remember))
	t.Cleanup(factory.Shutdown)
	factory.Core().V1().Pods().Informer()
	factory.Core().V1().Nodes().Informer()
	factory.Start(t.Context().Done())

	tainted := cluster.Node("a", "4", "8Gi")
	tainted.Spec.Taints = []corev1.Taint{{Key: "keep-out", Effect: corev1.TaintEffectNoSchedule}}
	c.Create(tainted)
	p := newProgram(t, c, scheduler.Registry{}.Without("TaintToleration").With(newLedger().define("Ledger")), "")
	p.Client, p.Informers = client, factory
	p.start()
	c.Create(secretive(cluster.Pod("fits", "1", "1Gi", "app=web")), secretive(cluster.Pod("huge", "64", "1Gi")))
	wantBound(t, c, "fits", "a")
	c.WaitPending("huge", "Insufficient cpu")
	p.stop()

	w.mu.Lock()
	defer w.mu.Unlock()
	for _, resource := range []string{"pods", "nodes", "persistentvolumes"} {
		if watches, streams := w.requests["WATCH "+resource], w.requests["STREAM "+resource]; max(watches, streams) != 1 {
			t.Errorf("%s were watched %d times and streamed %d times, want once", resource, watches, streams)
		}
	}
	if n := w.requests["POST binding"]; n != 1 {
		t.Errorf("%d bindings went through the caller's client, want 1", n)
	}
	for object, original := range w.cached {
		if !equality.Semantic.DeepEqual(object, original) {
			t.Errorf("an object in the caller's cache was changed from\n%v\nto\n%v", original, object)
		}
	}
}
