package live

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

const (
	maxRefusal     = 64 << 10
	longestRespite = 10 * time.Second
)

var encoder = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)

// leanPoster uses a client's connections, credentials and rate limit, but not its request builder,
// and decodes only refusals. In a burst those two would take a seventh of the scheduler's CPU time.
type leanPoster struct{ bindings, events *route }

func (p leanPoster) Bind(ctx context.Context, binding *corev1.Binding) error {
	binding.APIVersion, binding.Kind = "v1", "Binding"
	return p.bindings.post(ctx, binding.Namespace, "/pods/"+url.PathEscape(binding.Name)+"/binding", binding)
}

func (p leanPoster) Tell(ctx context.Context, event *eventsv1.Event) error {
	event.APIVersion, event.Kind = "events.k8s.io/v1", "Event"
	return p.events.post(ctx, event.Namespace, "/events", event)
}

// route leads to one API group.
type route struct {
	client *rest.RESTClient
	prefix string
	config *rest.Config
}

func newRoute(client *rest.RESTClient, config *rest.Config) *route {
	root := client.Post().URL()
	root.RawQuery = ""
	return &route{client, root.String() + "/namespaces/", config}
}

func (r *route) post(ctx context.Context, namespace, path string, object runtime.Object) error {
	if limiter := r.client.GetRateLimiter(); limiter != nil {
		if err := limiter.Wait(ctx); err != nil {
			return errors.Wrap(err, "waiting for the client's rate limit")
		}
	}
	var body bytes.Buffer
	if err := encoder.Encode(object, &body); err != nil {
		return errors.WithStack(err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.prefix+url.PathEscape(namespace)+path, &body)
	if err != nil {
		return errors.WithStack(err)
	}
	request.Header = http.Header{"Content-Type": {runtime.ContentTypeProtobuf}, "Accept": {runtime.ContentTypeProtobuf}, "User-Agent": {r.config.UserAgent}}
	response, err := r.client.Client.Do(request)
	if err != nil {
		return errors.WithStack(err)
	}
	defer response.Body.Close()
	r.warn(ctx, response.Header["Warning"])
	if response.StatusCode/100 != 2 {
		return refusalIn(ctx, response)
	}
	_, _ = io.Copy(io.Discard, response.Body) // the write has landed; this only keeps the connection in use
	return nil
}

func (r *route) warn(ctx context.Context, headers []string) {
	warnings, _ := utilnet.ParseWarningHeaders(headers)
	for _, w := range warnings {
		if handler := r.config.WarningHandlerWithContext; handler != nil {
			handler.HandleWarningHeaderWithContext(ctx, w.Code, w.Agent, w.Text)
		} else {
			r.config.WarningHandler.HandleWarningHeader(w.Code, w.Agent, w.Text)
		}
	}
}

// refusalIn first waits for as long as the server asks, since the binder may send the request again at once.
func refusalIn(ctx context.Context, response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusal)) // the status code says enough
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	select {
	case <-ctx.Done():
	case <-time.After(min(time.Duration(seconds)*time.Second, longestRespite)):
	}
	decoded, _, _ := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
	if status, ok := decoded.(*metav1.Status); ok && status.Status == metav1.StatusFailure {
		return apierrors.FromObject(status)
	}
	const shown = 512 // of a proxy's page
	text := strings.ToValidUTF8(strings.TrimSpace(string(body[:min(len(body), shown)])), "")
	return apierrors.NewGenericServerResponse(response.StatusCode, http.MethodPost, schema.GroupResource{}, "", text, seconds, true)
}
