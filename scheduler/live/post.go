package live

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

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

// maxRefusal bounds how much of a refusal's body is read.
const maxRefusal = 64 << 10

var encoder = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)

// directPoster does what client-go's Pods.Bind and Events.Create do, and is kept for its speed alone. It uses a
// client's connections, credentials and rate limit, but not its request builder, and it decodes only refusals. Every
// pod needs both requests, so on the benchmark "mixed" that saves just over a tenth of the scheduler's CPU time. If it
// ever saves less, binder.Clients should replace it.
type directPoster struct{ bindings, events *route }

func (p directPoster) Bind(ctx context.Context, binding *corev1.Binding) error {
	binding.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Binding"}
	return p.bindings.post(ctx, url.PathEscape(binding.Namespace)+"/pods/"+url.PathEscape(binding.Name)+"/binding", binding)
}

func (p directPoster) CreateEvent(ctx context.Context, event *eventsv1.Event) error {
	event.TypeMeta = metav1.TypeMeta{APIVersion: "events.k8s.io/v1", Kind: "Event"}
	return p.events.post(ctx, url.PathEscape(event.Namespace)+"/events", event)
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
	return &route{client: client, prefix: root.String() + "/namespaces/", config: config}
}

// post sends a request once. The binder must see every answer, since only all of them together prove that nothing was written.
func (r *route) post(ctx context.Context, path string, object runtime.Object) error {
	body, err := runtime.Encode(encoder, object)
	if err != nil {
		return errors.WithStack(err)
	}
	if limiter := r.client.GetRateLimiter(); limiter != nil {
		if err := limiter.Wait(ctx); err != nil {
			return errors.Wrap(err, "waiting for the client's rate limit")
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.prefix+path, bytes.NewReader(body))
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
		return refusalIn(response)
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

// refusalIn returns the error that client-go would make of a response.
func refusalIn(response *http.Response) error {
	body, err := io.ReadAll(io.LimitReader(response.Body, maxRefusal))
	if err != nil {
		return errors.Wrapf(err, "reading the reason for %q", response.Status)
	}
	decoded, _, _ := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
	if status, ok := decoded.(*metav1.Status); ok && status.Status == metav1.StatusFailure {
		return apierrors.FromObject(status)
	}
	// This is a proxy's answer. Its words may end up on the pod, so they are cut short.
	const shown = 512
	text := "unknown"
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/") {
		text = strings.ToValidUTF8(strings.TrimSpace(string(body[:min(len(body), shown)])), "")
	}
	retryAfter, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	return apierrors.NewGenericServerResponse(response.StatusCode, http.MethodPost, schema.GroupResource{}, "", text, retryAfter, true)
}
