package live

import (
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/cockroachdb/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/binder"
)

const (
	fullWindow = 256
	// smallestWindow keeps decisions sharing frames even under a very low rate limit.
	smallestWindow = 8
	maxWarnings    = 64
)

// clients share no rate limit, so that a burst of bindings starves neither the lease nor a scrape.
type clients struct {
	main    kubernetes.Interface // for bindings, other writes and watches
	aside   kubernetes.Interface // for the watches that need a connection of their own
	events  kubernetes.Interface
	lease   kubernetes.Interface
	queries kubernetes.Interface // for token reviews and the cluster's identity
	version kubernetes.Interface // for the API server's release
	poster  binder.Poster
}

func newClients(o *Options, count transport.WrapperFunc) (clients, error) {
	if o.Cluster == nil {
		if o.Client == nil {
			return clients{}, errors.New("live.Options needs a Cluster or a Client")
		}
		return clients{main: o.Client, aside: o.Client, events: o.Client, lease: o.Client, queries: o.Client, version: o.Client}, nil
	}
	connection := o.Config.ClientConnection
	if kind := connection.ContentType; kind != runtime.ContentTypeProtobuf && kind != runtime.ContentTypeJSON {
		return clients{}, errors.Newf("the client's content type is %q: want %s or %s", kind, runtime.ContentTypeProtobuf, runtime.ContentTypeJSON)
	}
	base := rest.CopyConfig(o.Cluster)
	base.QPS = connection.QPS
	base.Burst = int(connection.Burst)
	base.ContentType = connection.ContentType
	base.AcceptContentTypes = connection.AcceptContentTypes
	base.DisableCompression = true // as in kube-scheduler: it costs the API server more time than it saves
	base.Wrap(count)
	if base.WarningHandler == nil && base.WarningHandlerWithContext == nil {
		base.WarningHandler = &warnings{logger: o.Logger, seen: cache.NewLRUExpireCache(maxWarnings)}
	}
	var failure error
	configFor := func(role string, timeout time.Duration) *rest.Config {
		c := rest.CopyConfig(base)
		c.UserAgent = "berth/" + scheduler.Version() + " " + role
		c.Timeout = timeout
		return c
	}
	build := func(c *rest.Config) kubernetes.Interface {
		client, err := kubernetes.NewForConfig(c)
		if err != nil {
			failure = errors.Wrapf(err, "making a client for %s", base.Host)
		}
		return client
	}
	main := configFor("scheduler", 0)
	events := configFor("events", 0)
	main.Wrap(func(next http.RoundTripper) http.RoundTripper { return noResends{next: next} })
	version := withOwnConnection(configFor("version", 0))
	version.QPS = -1 // its one caller sets its own pace
	version.Wrap(func(next http.RoundTripper) http.RoundTripper { return newConnections{next: next} })
	c := clients{
		main: o.Client, aside: o.Client, events: build(events), queries: build(configFor("queries", 0)),
		lease: build(configFor("leader-election", o.Config.LeaderElection.RenewDeadline.Duration/2)), version: build(version),
	}
	if c.main == nil {
		c.main = build(main)
		c.aside = build(withOwnConnection(configFor("recorder", 0)))
	}
	if failure != nil {
		return clients{}, failure
	}
	c.poster = binder.Clients{Bindings: c.main, Events: c.events}
	if o.Client == nil && connection.ContentType == runtime.ContentTypeProtobuf {
		forBindings, _ := c.main.CoreV1().RESTClient().(*rest.RESTClient) // which is what NewForConfig makes
		forEvents, _ := c.events.EventsV1().RESTClient().(*rest.RESTClient)
		c.poster = directPoster{bindings: newRoute(forBindings, main), events: newRoute(forEvents, events)}
	}
	return c, nil
}

// withOwnConnection gives a client a connection of its own: client-go shares one only among those with its default dialer.
func withOwnConnection(c *rest.Config) *rest.Config {
	const timeout = 30 * time.Second // as in that dialer
	if c.Dial == nil {
		c.Dial = (&net.Dialer{Timeout: timeout, KeepAlive: timeout}).DialContext
	}
	return c
}

// noResends keeps client-go from repeating a write after a server error, which it does unasked if the error
// comes with Retry-After. It then shows only the last answer, and a refusal there would hide that the first may land.
type noResends struct{ next http.RoundTripper }

func (t noResends) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err == nil && request.Method != http.MethodGet && response.StatusCode >= http.StatusInternalServerError {
		response.Header.Del("Retry-After")
	}
	return response, err
}

// WrappedRoundTripper lets client-go reach the connections.
func (t noResends) WrappedRoundTripper() http.RoundTripper { return t.next }

// newConnections closes the connection after each request, so that a load balancer spreads the requests over all its servers.
type newConnections struct{ next http.RoundTripper }

func (t newConnections) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Close = true
	return t.next.RoundTrip(request)
}

// WrappedRoundTripper lets client-go reach the connections.
func (t newConnections) WrappedRoundTripper() http.RoundTripper { return t.next }

// window is how far the core may run ahead of the binder: about half a second
// of what the rate limit lets through, which is then the most that an urgent pod waits.
func (c clients) window() int {
	client, ok := c.main.CoreV1().RESTClient().(*rest.RESTClient)
	if !ok || client == nil || client.GetRateLimiter() == nil {
		return fullWindow
	}
	return int(min(max(client.GetRateLimiter().QPS()/2, smallestWindow), fullWindow))
}

// warnings logs each of the API server's warnings once an hour. An Endpoints lock, for one, gets a warning with every
// renewal.
type warnings struct {
	logger *slog.Logger
	seen   *cache.LRUExpireCache
}

func (w *warnings) HandleWarningHeader(_ int, _, text string) {
	if _, seen := w.seen.Get(text); !seen {
		w.seen.Add(text, true, time.Hour)
		w.logger.Warn("the API server warns", "warning", text)
	}
}
