package live

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/berth-scheduler/berth/scheduler/binder"
	"github.com/berth-scheduler/berth/scheduler/config"
)

type reaction struct {
	code        int
	kind, reply string
	header      [2]string
}

func (r reaction) fromAPIServer() bool { return strings.HasPrefix(r.kind, "application/") }

// exchange is what a server and a caller see of one request.
type exchange struct {
	path, agent, token, kind, body string
	code                           int32
	reason                         metav1.StatusReason
	failed, warned, quoted         bool
	requests                       int
}

func TestTheDirectPosterActsAsClientGoDoes(t *testing.T) {
	conflict := apierrors.NewConflict(corev1.Resource("pods/binding"), "p", errors.New("it is bound")).Status()
	conflict.APIVersion, conflict.Kind = "v1", "Status"
	refusal, err := runtime.Encode(encoder, &conflict)
	if err != nil {
		t.Fatal(err)
	}
	meta := metav1.ObjectMeta{Namespace: "shop", Name: "p"}
	bind := func(p binder.Poster) error { return p.Bind(t.Context(), &corev1.Binding{ObjectMeta: meta}) }
	tell := func(p binder.Poster) error { return p.CreateEvent(t.Context(), &eventsv1.Event{ObjectMeta: meta}) }
	for _, r := range []reaction{
		{code: http.StatusCreated, kind: runtime.ContentTypeJSON, reply: `{}`},
		{code: http.StatusConflict, kind: runtime.ContentTypeProtobuf, reply: string(refusal)},
		{code: http.StatusConflict, kind: "text/plain", reply: "cut", header: [2]string{"Content-Length", "100"}},
		{code: http.StatusForbidden, kind: runtime.ContentTypeJSON, reply: `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Forbidden","code":403}`},
		{code: http.StatusForbidden, kind: "text/plain", reply: "no entry", header: [2]string{"Retry-After", "0"}},
		{code: http.StatusForbidden, kind: "image/png", reply: "no entry"},
		{code: http.StatusTooManyRequests, kind: "text/plain", reply: "Too many requests", header: [2]string{"Retry-After", "0"}},
		{code: http.StatusBadGateway, kind: "text/html", reply: "no upstream"},
		{code: http.StatusBadGateway, kind: "text/html", reply: "no upstream", header: [2]string{"Retry-After", "0"}},
	} {
		for _, request := range []func(binder.Poster) error{bind, tell} {
			direct, typed := perform(t, r, request, true), perform(t, r, request, false)
			if direct.requests != 1 || typed.requests != 1 && strings.HasSuffix(typed.path, "/binding") {
				t.Errorf("on %d: %d requests, and %d with client-go", r.code, direct.requests, typed.requests)
			}
			typed.requests = 1 // client-go may repeat an Event, whose name makes that harmless
			if direct != typed || direct.warned != r.fromAPIServer() || direct.failed == (r.code == http.StatusCreated) {
				t.Errorf("on %d:\n%#v, and with client-go\n%#v", r.code, direct, typed)
			}
		}
	}
}

func perform(t *testing.T, r reaction, request func(binder.Poster) error, direct bool) exchange {
	requests := make(chan exchange, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, got *http.Request) {
		body, _ := io.ReadAll(got.Body)
		requests <- exchange{path: got.RequestURI, agent: got.UserAgent(), token: got.Header.Get("Authorization"), kind: got.Header.Get("Content-Type"), body: string(body)}
		w.Header().Set("Content-Type", r.kind)
		if r.fromAPIServer() {
			w.Header().Set("Warning", `299 - "take care"`)
		}
		if r.header[0] != "" {
			w.Header().Set(r.header[0], r.header[1])
		}
		w.WriteHeader(r.code)
		_, _ = io.WriteString(w, r.reply)
	}))
	defer server.Close()
	var said strings.Builder
	c, err := newClients(&Options{
		Cluster: &rest.Config{Host: server.URL + "/behind/a/proxy", BearerToken: "token"},
		Config:  config.Default(config.Catalog{}), Logger: slog.New(slog.NewTextHandler(&said, nil)),
	}, nil)
	if _, isDirect := c.poster.(directPoster); err != nil || !isDirect {
		t.Fatalf("the poster is a %T: %v", c.poster, err)
	}
	if !direct {
		c.poster = binder.Clients{Bindings: c.main, Events: c.events}
	}
	err = request(c.poster)
	seen := <-requests
	if status := apierrors.APIStatus(nil); errors.As(err, &status) {
		seen.code, seen.reason = status.Status().Code, status.Status().Reason
	}
	seen.requests, seen.failed, seen.quoted = 1+len(requests), err != nil, err != nil && strings.Contains(err.Error(), r.reply)
	seen.warned = strings.Contains(said.String(), "take care")
	return seen
}
