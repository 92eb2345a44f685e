package recorder

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"reflect"

	"github.com/cockroachdb/errors"
	schedulingv1alpha3 "k8s.io/api/scheduling/v1alpha3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/quantity"
)

// groupClient reads a kind of PodGroup as JSON. It needs nothing but a clientset, which is all that an embedding
// program may bring. Unlike a generated client it survives a malformed object, which a CRD's schema may let through.
type groupClient struct {
	client  *rest.RESTClient // nil in a fake clientset
	kind    eventlog.Kind
	version schema.GroupVersion
	logger  *slog.Logger
}

func newGroupClient(client kubernetes.Interface, kind eventlog.Kind, logger *slog.Logger) groupClient {
	restClient, _ := client.CoreV1().RESTClient().(*rest.RESTClient)
	return groupClient{client: restClient, kind: kind, version: kind.Resource().GroupVersion(), logger: logger}
}

// builtInGroups reads Kubernetes' own PodGroups. A server may serve them only as v1alpha3, which has the same fields.
func builtInGroups(client kubernetes.Interface, logger *slog.Logger) *endpoint {
	beta := typed(client.SchedulingV1beta1().PodGroups(metav1.NamespaceAll))
	alpha := newGroupClient(client, eventlog.KindPodGroup, logger)
	alpha.version = schedulingv1alpha3.SchemeGroupVersion
	return &endpoint{
		list: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := beta.list(ctx, options)
			if apierrors.IsNotFound(err) {
				return alpha.List(ctx, options)
			}
			return list, err
		},
		watch: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			watcher, err := beta.watch(ctx, options)
			if apierrors.IsNotFound(err) {
				return alpha.Watch(ctx, options)
			}
			return watcher, err
		},
	}
}

func (c groupClient) request(options *metav1.ListOptions) *rest.Request {
	request := c.client.Get().AbsPath("apis", c.version.Group, c.version.Version, c.kind.Resource().Resource)
	return request.VersionedParams(options, scheme.ParameterCodec).SetHeader("Accept", runtime.ContentTypeJSON)
}

// List leaves malformed objects out.
func (c groupClient) List(ctx context.Context, options metav1.ListOptions) (*metav1.List, error) {
	if c.client == nil {
		return nil, errAbsent
	}
	result := c.request(&options).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	body, _ := result.Raw()
	var page metav1.List
	if err := json.Unmarshal(body, &page); err != nil {
		return nil, errors.WithStack(err)
	}
	list := &metav1.List{ListMeta: page.ListMeta}
	for _, item := range page.Items {
		if object, wellFormed := c.decode(item.Raw); wellFormed {
			list.Items = append(list.Items, runtime.RawExtension{Object: object})
		}
	}
	return list, nil
}

// Watch reports an object that has become malformed as deleted.
func (c groupClient) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	body, err := c.request(&options).Stream(ctx)
	if err != nil {
		return nil, err
	}
	events := &groupEvents{groupClient: c, body: body, decoder: json.NewDecoder(body)}
	return watch.NewStreamWatcher(events, apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")), nil
}

// decode gives of a malformed object only what identifies it, which the API server has validated.
func (c groupClient) decode(document []byte) (_ eventlog.Object, wellFormed bool) {
	object := c.kind.New()
	err := json.Unmarshal(quantity.ShortenJSON(document, reflect.TypeOf(object).Elem()), object)
	if err == nil {
		return object, true
	}
	var partial metav1.PartialObjectMetadata
	_ = json.Unmarshal(document, &partial)
	c.logger.Warn("this PodGroup is malformed, so its pods wait as if it did not exist",
		"kind", c.kind.String(), "name", partial.Namespace+"/"+partial.Name, "error", err.Error())
	object = c.kind.New()
	object.SetNamespace(partial.Namespace)
	object.SetName(partial.Name)
	object.SetUID(partial.UID)
	object.SetResourceVersion(partial.ResourceVersion)
	return object, false
}

// groupEvents is the watch.Decoder of a groupClient.
type groupEvents struct {
	groupClient
	body    io.Closer
	decoder *json.Decoder
}

func (e *groupEvents) Decode() (watch.EventType, runtime.Object, error) {
	var event metav1.WatchEvent
	if err := e.decoder.Decode(&event); err != nil {
		return "", nil, err // unwrapped, since the watcher compares it with io.EOF
	}
	if event.Type == string(watch.Error) {
		status := &metav1.Status{}
		return watch.Error, status, errors.WithStack(json.Unmarshal(event.Object.Raw, status))
	}
	object, wellFormed := e.decode(event.Object.Raw)
	if !wellFormed {
		return watch.Deleted, object, nil
	}
	return watch.EventType(event.Type), object, nil
}

func (e *groupEvents) Close() { _ = e.body.Close() }
