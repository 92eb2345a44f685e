package live

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

func clientsAt(t *testing.T, qps float32) clients {
	t.Helper()
	o := Options{Cluster: &rest.Config{Host: "https://127.0.0.1:1"}, Config: config.Default(scheduler.Registry{}.Catalog())}
	o.Config.ClientConnection.QPS = qps
	c, err := newClients(&o, func(next http.RoundTripper) http.RoundTripper { return next })
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestTheWindowFollowsTheRateLimit(t *testing.T) {
	for qps, want := range map[float32]int{1: smallestWindow, 50: 25, 5000: fullWindow, -1: fullWindow} {
		if got := clientsAt(t, qps).window(); got != want {
			t.Errorf("at %v requests a second the window is %d, want %d", qps, got, want)
		}
	}
}

func TestBindingsStarveNeitherEventsNorTheLease(t *testing.T) {
	c := clientsAt(t, 0.001)
	bindings := c.main.CoreV1().RESTClient().GetRateLimiter()
	for spent := false; !spent; {
		spent = !bindings.TryAccept()
	}
	for name, client := range map[string]kubernetes.Interface{"events": c.events, "lease": c.lease, "queries": c.queries} {
		if !client.CoreV1().RESTClient().GetRateLimiter().TryAccept() {
			t.Errorf("the %s client shares the bindings' limit", name)
		}
	}
	if lease, _ := c.lease.CoordinationV1().RESTClient().(*rest.RESTClient); lease.Client.Timeout.Seconds() != 5 {
		t.Errorf("the lease's timeout is %v, want half of the renew deadline", lease.Client.Timeout)
	}
}

func TestOnlyTheClientAsideHasAConnectionOfItsOwn(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write([]byte(r.RemoteAddr)) }))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	c, err := newClients(&Options{
		Cluster: &rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true}},
		Config:  config.Default(config.Catalog{}),
	}, nil)
	if err != nil {
		t.Fatal(err)
	}
	port := func(client kubernetes.Interface) string {
		from, err := client.CoreV1().RESTClient().Get().DoRaw(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return string(from)
	}
	if bindings, events, aside := port(c.main), port(c.events), port(c.aside); bindings != events || aside == bindings {
		t.Errorf("bindings came from %s, Events from %s and the client aside from %s", bindings, events, aside)
	}
}

func TestAWriteIsNotRepeatedUnseenAfterAServerError(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(http.StatusGatewayTimeout)
	}))
	defer server.Close()
	c, err := newClients(&Options{Cluster: &rest.Config{Host: server.URL}, Config: config.Default(config.Catalog{})}, nil)
	if err != nil {
		t.Fatal(err)
	}
	_, err = c.main.ResourceV1().ResourceClaims("shop").Patch(t.Context(), "gpu", types.MergePatchType, []byte("{}"), metav1.PatchOptions{})
	if err == nil || requests.Load() != 1 {
		t.Errorf("%d requests were sent, with the error %v", requests.Load(), err)
	}
}
