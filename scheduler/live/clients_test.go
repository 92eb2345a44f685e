package live

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/berth-scheduler/berth/scheduler/config"
)

func TestWatchesDoNotShareTheConnectionOfTheWrites(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write([]byte(r.RemoteAddr)) }))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	c, err := newClients(&Options{
		Cluster: &rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true}},
		Config:  config.Default(config.Catalog{}), Logger: slog.Default(),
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
	if bindings, events, watches := port(c.main), port(c.events), port(c.watches); bindings != events || watches == bindings {
		t.Errorf("bindings came from %s, Events from %s and watches from %s", bindings, events, watches)
	}
}
