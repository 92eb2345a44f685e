package recorder

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"testing"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// line is a client's way to a real API server, which a test can cut, hold up, or lead to another server.
type line struct {
	t      *testing.T
	client kubernetes.Interface

	mu        sync.Mutex
	host      string
	transport http.RoundTripper // nil while cut
	hangUps   []context.CancelFunc
	deaf      bool // watches that open now hear nothing
	expired   bool // the next watch of pods finds its version compacted away
	podWatch  int
}

func newLine(t *testing.T, to *rest.Config) *line {
	l := &line{t: t}
	l.connect(to)
	var err error
	l.client, err = kubernetes.NewForConfig(&rest.Config{Host: to.Host, Transport: l, QPS: -1})
	must(t, err)
	return l
}

// connect ends all requests, and sends those to come to this server, or nowhere if it is nil.
func (l *line) connect(to *rest.Config) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, hangUp := range l.hangUps {
		hangUp()
	}
	if l.hangUps, l.transport = nil, nil; to == nil {
		return
	}
	address, err := url.Parse(to.Host)
	must(l.t, err)
	l.host = address.Host
	l.transport, err = rest.TransportFor(to)
	must(l.t, err)
}

func (l *line) set(flag *bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	*flag = true
}

func (l *line) podWatches() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.podWatch
}

func (l *line) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, hangUp := context.WithCancel(request.Context())
	request = request.Clone(ctx)
	query := request.URL.Query()
	watch := query.Has("watch") && !query.Has("sendInitialEvents") && strings.HasSuffix(request.URL.Path, "/pods")

	l.mu.Lock()
	transport, deaf, expired := l.transport, watch && l.deaf, watch && l.expired
	l.hangUps, request.URL.Host, request.Host = append(l.hangUps, hangUp), l.host, ""
	if watch && transport != nil {
		l.podWatch, l.expired = l.podWatch+1, false
	}
	l.mu.Unlock()

	switch {
	case transport == nil:
		return nil, syscall.ECONNREFUSED
	case expired:
		return &http.Response{StatusCode: http.StatusGone, Body: io.NopCloser(strings.NewReader("")), Request: request}, nil
	case deaf:
		silence, writer := io.Pipe()
		context.AfterFunc(ctx, func() { _ = writer.Close() })
		header := http.Header{"Content-Type": {"application/json"}}
		return &http.Response{StatusCode: http.StatusOK, Header: header, Body: silence, Request: request}, nil
	}
	return transport.RoundTrip(request)
}
