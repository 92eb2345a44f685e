package api

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/live/certificate"
)

const (
	readTimeout = 10 * time.Second
	idleTimeout = 90 * time.Second
	// writeTimeout frees a request whose reader has stalled.
	writeTimeout = time.Minute
)

// Options are what Serve needs.
type Options struct {
	// Client must be allowed to watch the ConfigMap extension-apiserver-authentication, create SubjectAccessReviews and get namespaces.
	Client kubernetes.Interface
	// Open opens the log for one read. It may fail for any length of time.
	Open        func(context.Context) (*source.Source, error)
	Core        scheduler.Options
	Certificate certificate.Source
	// Workers is how many explanations are worked out at once. Each holds a few copies of the cluster's state.
	Workers int
	Logger  *slog.Logger
}

type server struct {
	Options
	proxy  atomic.Pointer[frontProxy]
	limits *limits
}

// Serve serves the API with TLS until ctx ends.
func Serve(ctx context.Context, listener net.Listener, options Options) error {
	s := &server{Options: options, limits: newLimits(options.Workers)}
	web := &http.Server{
		Handler: s.routes(), ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
		// The kubelet's probes have no certificate, so the routes check it and the handshake does not.
		TLSConfig: &tls.Config{GetCertificate: options.Certificate, ClientAuth: tls.RequestClientCert, MinVersion: tls.VersionTLS12},
		ErrorLog:  slog.NewLogLogger(options.Logger.Handler(), slog.LevelWarn),
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return watchFrontProxy(ctx, options.Client, &s.proxy, options.Logger) })
	group.Go(func() error {
		if err := web.ServeTLS(listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
			return errors.WithStack(err)
		}
		return nil
	})
	<-ctx.Done()
	return errors.Join(web.Close(), group.Wait())
}

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /livez", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if s.proxy.Load() == nil {
			http.Error(w, "waiting for the ConfigMap "+authenticationConfigMap, http.StatusServiceUnavailable)
		}
	})
	mux.HandleFunc("GET "+root, s.serveDiscovery)
	mux.HandleFunc(root+"/namespaces/{namespace}/"+Resource+"/{name}", s.serveRead)
	mux.HandleFunc(root+"/namespaces/{namespace}/"+Resource, s.serveRead)
	mux.HandleFunc(root+"/"+Resource, s.serveRead)
	return mux
}

func (s *server) serveDiscovery(w http.ResponseWriter, r *http.Request) {
	if _, err := s.proxy.Load().authenticate(r); err != nil {
		s.Logger.Warn("discovery was refused", "remote", r.RemoteAddr, "err", err.Error())
		writeStatus(w, errUnauthorized)
		return
	}
	writeJSON(w, http.StatusOK, discovery)
}

func writeStatus(w http.ResponseWriter, refusal *apierrors.StatusError) {
	status := refusal.Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	if status.Details != nil && status.Details.RetryAfterSeconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(status.Details.RetryAfterSeconds)))
	}
	writeJSON(w, int(status.Code), status)
}

func writeJSON[T any](w http.ResponseWriter, code int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(value) // it fails only if the asker has gone
}
